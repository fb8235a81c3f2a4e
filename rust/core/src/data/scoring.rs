//! Turns a table's columns into scores.

use ndarray::{ArrayViewMut1, Axis};

use super::{Column, Feature, Keyed, Score, Sorter, Store, Table, Values};
use crate::memory::{self, Room};
use crate::parallel::Job;
use crate::{Error, Result};

/// A column of a sparse matrix stays sparse unless one row in this many has an entry.
const ROWS_PER_ENTRY_TO_STAY_SPARSE: usize = 16;
const FEATURES_PER_ITEM: usize = 16;
/// A table that lies row after row, and has more cells than this, is copied a few columns at a time.
const CACHED_CELLS: usize = 1 << 17;
const MOST_COPIED_CELLS: usize = 1 << 20;
const ROWS_COPIED_TOGETHER: usize = 256;

/// Scores every feature: by twice its mid-rank where `ranked` says so, and otherwise by its value.
pub fn score_features(
    table: &Table,
    ranked: &[bool],
    frequencies: Option<&[f64]>,
    job: &Job,
) -> Result<Vec<Feature>> {
    crate::ensure!(ranked.len() == table.n_features(), "each feature needs a kind of score");
    let total = frequencies.map_or(table.n_rows() as f64, |frequencies| frequencies.iter().sum());
    let by_row = match table.values() {
        Values::Dense(values) if values.len() > CACHED_CELLS && values.strides()[1] == 1 => Some(values),
        _ => None,
    };
    let per_item = match by_row {
        Some(_) => (table.n_features() / job.threads())
            .min(MOST_COPIED_CELLS / table.n_rows())
            .clamp(1, FEATURES_PER_ITEM),
        None => (table.n_features() / (8 * job.threads())).clamp(1, FEATURES_PER_ITEM),
    };
    let scratch = || (Scorer::default(), Vec::new());
    let parts = job.map_with((0..ranked.len()).step_by(per_item), scratch, |(scorer, copies), first| {
        let (features, n_rows) = (first..ranked.len().min(first + per_item), table.n_rows());
        // Neighbouring columns share their cache lines, which are then loaded once.
        if let Some(values) = by_row {
            copies.with_room(per_item * n_rows).resize(per_item * n_rows, 0.0);
            for (number, rows) in values.axis_chunks_iter(Axis(0), ROWS_COPIED_TOGETHER).enumerate() {
                for (feature, copy) in features.clone().zip(copies.chunks_exact_mut(n_rows)) {
                    let copy = &mut copy[number * ROWS_COPIED_TOGETHER..][..rows.nrows()];
                    ArrayViewMut1::from(copy).assign(&rows.column(feature));
                }
            }
        }
        let shorter = table.reborrow();
        let score = |feature: usize| {
            job.check()?;
            let column = match by_row {
                Some(_) => Column::Dense(copies[(feature - first) * n_rows..][..n_rows].into()),
                None => shorter.column(feature),
            };
            scorer.score(table, feature, column, ranked[feature], frequencies, total)
        };
        features.map(score).collect::<Result<Vec<_>>>()
    })?;
    Ok(parts.into_iter().flatten().collect())
}

/// Works on the cells that are neither zero nor missing, so zeros cost nothing to rank.
#[derive(Default)]
struct Scorer {
    rows: Vec<u32>,
    values: Vec<f64>,
    missing: Vec<u32>,
    sorter: Sorter,
}

impl Scorer {
    fn score(
        &mut self,
        table: &Table,
        feature: usize,
        column: Column,
        ranked: bool,
        frequencies: Option<&[f64]>,
        total: f64,
    ) -> Result<Feature> {
        let levels = table.levels(feature);
        match column {
            Column::Dense(values) => self.read((0..values.len()).map(|row| (row as u32, values[row]))),
            Column::Sparse { rows, values } => self.read(rows.iter().copied().zip(values.iter().copied())),
        }
        // The score of zero, and a bound on the scores if they are whole numbers.
        let (zero, bound) = match levels {
            Some(count) if self.values.iter().all(|value| (0.0..count as f64).contains(value)) => {
                (0.0, count as f64)
            }
            Some(_) => {
                return Err(Error::Feature { index: feature, problem: "holds an unknown level".into() });
            }
            None if ranked => (self.rank(frequencies, total), 2.0 * total),
            None => {
                self.rescale();
                (0.0, f64::INFINITY)
            }
        };
        let n_rows = table.n_rows();
        let few = (self.rows.len() + self.missing.len()) * ROWS_PER_ENTRY_TO_STAY_SPARSE < n_rows;
        let store = match bound {
            _ if few && matches!(column, Column::Sparse { .. }) => self.sparse(zero),
            ..65_535.0 => Store::Small(self.dense(zero, n_rows)),
            ..2e9 => Store::Large(self.dense(zero, n_rows)),
            _ => Store::Real(self.dense(zero, n_rows)),
        };
        Ok(Feature { store, levels, has_missing: !self.missing.is_empty() })
    }

    #[inline(always)]
    fn read(&mut self, cells: impl ExactSizeIterator<Item = (u32, f64)>) {
        self.rows.with_room(cells.len()).resize(cells.len(), 0);
        self.values.with_room(cells.len()).resize(cells.len(), 0.0);
        self.missing.clear();
        let (rows, values, mut count) = (&mut self.rows[..], &mut self.values[..], 0);
        for (row, value) in cells {
            (rows[count], values[count]) = (row, value);
            count += usize::from(value.abs() > 0.0);
            if value.is_nan() {
                self.missing.push(row);
            }
        }
        self.rows.truncate(count);
        self.values.truncate(count);
    }

    /// Replaces the values by their scores, and returns the score of zero.
    fn rank(&mut self, frequencies: Option<&[f64]>, total: f64) -> f64 {
        let frequency = |row: &u32| frequencies.map_or(1.0, |frequencies| frequencies[*row as usize]);
        let zeros = match frequencies {
            Some(_) => total - self.rows.iter().chain(&self.missing).map(frequency).sum::<f64>(),
            None => total - (self.rows.len() + self.missing.len()) as f64,
        };
        let negatives = self.values.iter().filter(|&&value| value < 0.0).count();
        let sorted = self.sorter.by_value(&self.values);
        let mut assign = |items: &[Keyed], mut below: f64| {
            for ties in items.chunk_by(|a, b| a.key() == b.key()) {
                let tied: f64 = match frequencies {
                    Some(_) => ties.iter().map(|item| frequency(&self.rows[item.position()])).sum(),
                    None => ties.len() as u32 as f64,
                };
                ties.iter().for_each(|item| self.values[item.position()] = 2.0 * below + tied);
                below += tied;
            }
            below
        };
        let below_zero = assign(&sorted[..negatives], 0.0);
        assign(&sorted[negatives..], below_zero + zeros);
        2.0 * below_zero + zeros
    }

    /// Scales by a power of two, which loses nothing, so that squares neither overflow nor vanish.
    fn rescale(&mut self) {
        let largest = self.values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let factor = libm::exp2(f64::from((100 - libm::ilogb(largest)).min(1000)));
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    fn dense<T: Score>(&self, zero: f64, n_rows: usize) -> Vec<T> {
        let mut scores = memory::filled(T::of(zero), n_rows);
        self.rows.iter().zip(&self.values).for_each(|(&row, &score)| scores[row as usize] = T::of(score));
        self.missing.iter().for_each(|&row| scores[row as usize] = T::of(f64::NAN));
        scores
    }

    fn sparse(&self, zero: f64) -> Store {
        let known = self.rows.iter().zip(&self.values).map(|(&row, score)| (row, score - zero));
        let mut entries: Vec<_> = known.chain(self.missing.iter().map(|&row| (row, f64::NAN))).collect();
        entries.sort_by_key(|&(row, _)| row);
        let (rows, scores) = entries.into_iter().unzip();
        Store::Sparse { rows, scores }
    }
}
