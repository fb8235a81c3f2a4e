//! Each feature's scores: mid-ranks, values or level numbers, in the narrowest type that holds them.

use super::{Column, Keyed, Sorter, Table};
use crate::parallel::Job;
use crate::{Error, Result};

/// A column of a sparse matrix stays sparse unless one row in this many has an entry.
const ROWS_PER_ENTRY_TO_STAY_SPARSE: usize = 16;
const FEATURES_PER_ITEM: usize = 16;

pub trait Score: Copy {
    /// The score, or NaN if it is missing.
    fn get(self) -> f64;
    /// The score, given that it is not missing.
    fn known(self) -> f64;
    fn of(score: f64) -> Self;
}

macro_rules! whole_score {
    ($($type:ty),*) => {$(
        impl Score for $type {
            #[inline(always)]
            fn get(self) -> f64 {
                if self == Self::MAX { f64::NAN } else { f64::from(self) }
            }
            #[inline(always)]
            fn known(self) -> f64 {
                f64::from(self)
            }
            #[inline(always)]
            fn of(score: f64) -> Self {
                if score.is_nan() { Self::MAX } else { score as Self }
            }
        }
    )*};
}
whole_score!(u16, i32);

impl Score for f64 {
    #[inline(always)]
    fn get(self) -> f64 {
        self
    }
    #[inline(always)]
    fn known(self) -> f64 {
        self
    }
    #[inline(always)]
    fn of(score: f64) -> Self {
        score
    }
}

pub enum Store {
    Small(Vec<u16>),
    Large(Vec<i32>),
    Real(Vec<f64>),
    /// Rows that are not listed score zero.
    Sparse {
        rows: Vec<u32>,
        scores: Vec<f64>,
    },
}

/// Evaluates `$dense` with `$scores` bound to a dense store of any type, or else the last arm.
#[macro_export]
macro_rules! match_store {
    ($store:expr, $scores:ident => $dense:expr, $($sparse:tt)+) => {
        match $store {
            $crate::data::Store::Small($scores) => $dense,
            $crate::data::Store::Large($scores) => $dense,
            $crate::data::Store::Real($scores) => $dense,
            $($sparse)+
        }
    };
}

pub struct Feature {
    pub store: Store,
    /// The number of levels, if the feature is unordered.
    pub levels: Option<usize>,
    pub has_missing: bool,
}

/// A feature's scores in some rows, less a common score, without the rows in which that leaves zero.
#[derive(Default)]
pub struct Entries {
    pub positions: Vec<u32>,
    /// NaN where missing.
    pub scores: Vec<f64>,
}

impl Entries {
    /// Takes the candidates that are marked, without a branch.
    #[inline(always)]
    fn keep(&mut self, candidates: impl ExactSizeIterator<Item = (u32, f64, bool)>) {
        self.positions.resize(candidates.len(), 0);
        self.scores.resize(candidates.len(), 0.0);
        let (positions, scores, mut count) = (&mut self.positions[..], &mut self.scores[..], 0);
        for (position, score, marked) in candidates {
            (positions[count], scores[count]) = (position, score);
            count += usize::from(marked);
        }
        self.positions.truncate(count);
        self.scores.truncate(count);
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.positions.iter().map(|&position| position as usize).zip(self.scores.iter().copied())
    }
}

impl Feature {
    /// Starts to load a sparse feature. Called for many in a row, their waits for memory overlap.
    #[inline(always)]
    pub fn warm(&self) {
        if let Store::Sparse { rows, scores } = &self.store {
            prefetch(rows);
            prefetch(scores);
        }
    }

    #[inline(always)]
    pub fn score(&self, row: usize) -> f64 {
        match_store!(&self.store, scores => scores[row].get(),
            Store::Sparse { rows, scores } => rows.binary_search(&(row as u32)).map_or(0.0, |entry| scores[entry]))
    }

    /// Replaces the contents of `out` by the score of each of the ascending `rows`.
    #[inline(always)]
    pub fn gather(&self, rows: &[u32], out: &mut Vec<f64>) {
        out.clear();
        match_store!(&self.store, scores => out.extend(rows.iter().map(|&row| scores[row as usize].get())),
            Store::Sparse { rows: listed, scores } => {
                out.resize(rows.len(), 0.0);
                intersect(rows, listed, |position, entry| out[position] = scores[entry]);
            }
        );
    }

    /// `places`, unless empty, gives each of `rows` its position, and anything to the table's other rows.
    #[inline]
    pub fn entries(&self, rows: &[u32], places: &[u32], out: &mut Entries) {
        match_store!(&self.store, scores => dense_entries(scores, rows, out),
            Store::Sparse { rows: listed, scores } if !places.is_empty() && listed.len() < 8 * rows.len() => {
                out.keep(listed.iter().zip(scores).map(|(&row, &score)| {
                    let position = places[row as usize].min(rows.len() as u32 - 1);
                    (position, score, rows[position as usize] == row)
                }));
            }
            Store::Sparse { rows: listed, scores } => {
                out.positions.clear();
                out.scores.clear();
                intersect(rows, listed, |position, entry| {
                    out.positions.push(position as u32);
                    out.scores.push(scores[entry]);
                });
            }
        );
    }

    /// The positions of `rows`, in none of which the feature is missing, in the order of their scores.
    pub fn sorted<'a>(&self, rows: &[u32], sorter: &'a mut Sorter, buffer: &mut Vec<f64>) -> &'a [Keyed] {
        match &self.store {
            Store::Small(scores) => sorter.by_key(rows.iter().map(|&row| u32::from(scores[row as usize]))),
            Store::Large(scores) => sorter.by_key(rows.iter().map(|&row| scores[row as usize] as u32)),
            Store::Real(_) | Store::Sparse { .. } => {
                self.gather(rows, buffer);
                sorter.by_value(buffer)
            }
        }
    }
}

/// Asks for the first few cache lines, where the processor has an instruction for it.
#[inline(always)]
fn prefetch<T>(items: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..4 {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        let offset = size_of_val(items).min(64 * line);
        // SAFETY: a prefetch reads nothing, and x86-64 always has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(items.as_ptr().cast::<i8>().wrapping_add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = items;
}

fn dense_entries<T: Score>(scores: &[T], rows: &[u32], out: &mut Entries) {
    // Any known score would do. One that most rows share leaves the fewest entries.
    let score = |row: &u32| scores[*row as usize].get();
    let glimpse: [f64; 9] = std::array::from_fn(|step| score(&rows[step * rows.len() / 9]));
    let commonest =
        glimpse.iter().max_by_key(|&value| glimpse.iter().filter(|&other| other == value).count());
    let common = commonest.copied().into_iter().chain(rows.iter().map(score)).find(|value| !value.is_nan());

    let common = common.unwrap_or(0.0);
    out.keep(
        rows.iter()
            .enumerate()
            .map(|(position, row)| (position as u32, score(row) - common, score(row) != common)),
    );
}

/// Calls `found(position, entry)` wherever `rows[position] == listed[entry]`. Both ascend; `rows` may repeat.
fn intersect(rows: &[u32], listed: &[u32], mut found: impl FnMut(usize, usize)) {
    if rows.len() <= listed.len() {
        for (position, row) in rows.iter().enumerate() {
            listed.binary_search(row).into_iter().for_each(|entry| found(position, entry));
        }
        return;
    }
    for (entry, row) in listed.iter().enumerate() {
        let first = rows.partition_point(|other| other < row);
        (first..rows.len())
            .take_while(|&position| rows[position] == *row)
            .for_each(|position| found(position, entry));
    }
}

/// Scores every feature: by twice its mid-rank where `ranked` says so, and otherwise by its value.
pub fn score_features(
    table: &Table,
    ranked: &[bool],
    frequencies: Option<&[f64]>,
    job: &Job,
) -> Result<Vec<Feature>> {
    crate::ensure!(ranked.len() == table.n_features(), "each feature needs a kind of score");
    let total = frequencies.map_or(table.n_rows() as f64, |frequencies| frequencies.iter().sum());
    let per_item = (table.n_features() / (8 * job.threads())).clamp(1, FEATURES_PER_ITEM);
    let parts = job.map_with((0..ranked.len()).step_by(per_item), Scorer::default, |scorer, first| {
        (first..ranked.len().min(first + per_item))
            .map(|feature| {
                job.check()?;
                scorer.score(table, feature, ranked[feature], frequencies, total)
            })
            .collect::<Result<Vec<_>>>()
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
        ranked: bool,
        frequencies: Option<&[f64]>,
        total: f64,
    ) -> Result<Feature> {
        let (column, levels) = (table.column(feature), table.levels(feature));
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
        self.rows.resize(cells.len(), 0);
        self.values.resize(cells.len(), 0.0);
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
        let zeros = total - self.rows.iter().chain(&self.missing).map(frequency).sum::<f64>();
        let negatives = self.values.iter().filter(|&&value| value < 0.0).count();
        let sorted = self.sorter.by_value(&self.values);
        let mut assign = |items: &[Keyed], mut below: f64| {
            for ties in items.chunk_by(|a, b| a.key() == b.key()) {
                let tied: f64 = ties.iter().map(|item| frequency(&self.rows[item.position()])).sum();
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
        let mut scores = vec![T::of(zero); n_rows];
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
