//! Turns features into levels, and levels into sets of rows.

use std::ops::Range;

use super::RowSets;
use crate::data::{Column, Table};
use crate::parallel::Job;
use crate::{Error, Result, ensure};

const MOST_LEVELS: usize = 5000;
/// The usual cut gets two thirds of a feature's share of the significance level. Its other cuts get the
/// rest, and are so alike that they count as about seven tests.
const CHOICES_OF_USUAL_CUT: f64 = 1.5;
const CHOICES_OF_OTHER_CUT: f64 = 20.0;

/// The values of one feature above `lower` and up to `upper`. For missing values every figure is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    pub feature: usize,
    pub lower: f64,
    pub upper: f64,
    /// Of the values that were seen.
    pub least: f64,
    pub median: f64,
    pub most: f64,
    /// How many tests a test of this level counts as, since the data chose its bounds.
    pub choices: f64,
}

#[derive(Clone)]
pub enum Cutting<'a> {
    /// At the median, which is zero for most taxa, unless the model suggests a better cut.
    Usual,
    /// With these numbers of rows below, as the model suggests.
    Chosen(Vec<usize>),
    Quantiles(usize),
    At(&'a [f64]),
    /// Every value is a level.
    None,
}

/// The levels of every feature in turn, ascending, with the missing one last.
pub fn cut(table: &Table, cuttings: &[Cutting], job: &Job) -> Result<Vec<Level>> {
    let levels = job.map(cuttings.iter().enumerate(), |(feature, cutting)| {
        let values = Sorted::of(table, feature);
        let mut levels = match cutting {
            Cutting::At(cuts) => values.bins(feature, cuts, 1.0),
            Cutting::Quantiles(bins) if values.needs_cutting() => {
                values.bins(feature, &values.quantiles(*bins), 1.0)
            }
            Cutting::Usual if values.needs_cutting() => {
                values.bins(feature, &values.quantiles(2), CHOICES_OF_USUAL_CUT)
            }
            Cutting::Chosen(places) if values.needs_cutting() => {
                let cuts: Vec<_> =
                    places.iter().map(|&below| values.at(below.clamp(1, values.len()) - 1)).collect();
                let possible = values.distinct().take(CHOICES_OF_OTHER_CUT as usize).count() as f64;
                values.bins(feature, &cuts, (3.0 * (possible - 2.0)).min(CHOICES_OF_OTHER_CUT))
            }
            _ => values.distinct().map(|value| Level::single(feature, value)).collect(),
        };
        if levels.len() > MOST_LEVELS {
            let problem = format!("has {} levels, and the limit is {MOST_LEVELS}", levels.len());
            return Err(Error::Feature { index: feature, problem });
        }
        levels.extend((values.len() < table.n_rows()).then(|| Level::single(feature, f64::NAN)));
        Ok(levels)
    })?;
    Ok(levels.concat())
}

impl Level {
    fn single(feature: usize, value: f64) -> Self {
        Self {
            feature,
            lower: value.next_down(),
            upper: value,
            least: value,
            median: value,
            most: value,
            choices: 1.0,
        }
    }
}

/// Calls `visit(row, value)` for the cells of a column that are not zero.
fn for_nonzero(table: &Table, feature: usize, mut visit: impl FnMut(usize, f64)) {
    let visit = |(row, &value): (usize, &f64)| {
        if value != 0.0 {
            visit(row, value);
        }
    };
    match table.column(feature) {
        Column::Dense(values) => values.iter().enumerate().for_each(visit),
        Column::Sparse { rows, values } => rows.iter().map(|&row| row as usize).zip(values).for_each(visit),
    }
}

/// A column's known values in order. Zeros are only counted, as most abundances are zero.
pub struct Sorted {
    nonzero: Vec<f64>,
    negatives: usize,
    zeros: usize,
}

impl Sorted {
    pub fn of(table: &Table, feature: usize) -> Self {
        let mut nonzero = Vec::new();
        for_nonzero(table, feature, |_, value| nonzero.push(value));
        let zeros = table.n_rows() - nonzero.len();
        nonzero.retain(|value| !value.is_nan());
        nonzero.sort_unstable_by(f64::total_cmp);
        Self { negatives: nonzero.partition_point(|&value| value < 0.0), nonzero, zeros }
    }

    pub fn len(&self) -> usize {
        self.nonzero.len() + self.zeros
    }

    fn at(&self, position: usize) -> f64 {
        match position.checked_sub(self.negatives) {
            None => self.nonzero[position],
            Some(beyond) if beyond < self.zeros => 0.0,
            Some(_) => self.nonzero[position - self.zeros],
        }
    }

    pub fn count_up_to(&self, bound: f64) -> usize {
        self.nonzero.partition_point(|&value| value <= bound) + if bound >= 0.0 { self.zeros } else { 0 }
    }

    fn distinct(&self) -> impl Iterator<Item = f64> {
        let value_at = |position| (position < self.len()).then(|| self.at(position));
        std::iter::successors(value_at(0), move |&value| value_at(self.count_up_to(value)))
    }

    fn needs_cutting(&self) -> bool {
        self.distinct().nth(2).is_some()
    }

    pub fn below_usual_cut(&self) -> Option<usize> {
        self.needs_cutting().then(|| self.count_up_to(self.quantiles(2)[0]))
    }

    /// NumPy's `closest_observation`, kept below the maximum. Needs two distinct values.
    fn quantiles(&self, bins: usize) -> Vec<f64> {
        let below_maximum = self.count_up_to(self.at(self.len() - 1).next_down());
        let order = |step| (self.len() as f64 * (step as f64 / bins as f64)).round_ties_even() as usize;
        (1..bins).map(|step| self.at(order(step).clamp(1, below_maximum) - 1)).collect()
    }

    /// An empty bin joins the next, and the last one is open-ended. Each bound was one of so many `choices`.
    fn bins(&self, feature: usize, cuts: &[f64], choices: f64) -> Vec<Level> {
        let (mut levels, mut start, mut lower) = (Vec::new(), 0, f64::NEG_INFINITY);
        for &cut in cuts.iter().chain(&[f64::INFINITY]) {
            let end = self.count_up_to(cut);
            if end > start {
                let upper = if end == self.len() { f64::INFINITY } else { cut };
                let median = self.at((start + end - 1) / 2).midpoint(self.at((start + end) / 2));
                levels.push(Level {
                    feature,
                    lower,
                    upper,
                    least: self.at(start),
                    median,
                    most: self.at(end - 1),
                    choices: choices.powi(i32::from(lower.is_finite()) + i32::from(upper.is_finite())),
                });
                (start, lower) = (end, upper);
            }
        }
        levels
    }
}

/// Levels in order of their features. A level's position is what a rule holds as a condition.
pub struct Levels(Vec<Level>);

impl Levels {
    pub fn new(levels: Vec<Level>) -> Result<Self> {
        ensure!(levels.is_sorted_by_key(|level| level.feature), "the levels are not in order of features");
        Ok(Self(levels))
    }

    pub fn all(&self) -> &[Level] {
        &self.0
    }

    pub fn of_feature(&self, feature: usize) -> Range<usize> {
        let count_below = |bound| self.0.partition_point(|level| level.feature < bound);
        count_below(feature)..count_below(feature.saturating_add(1))
    }

    /// The levels of the same feature as this one, itself included.
    pub fn siblings(&self, level: u32) -> Range<usize> {
        self.of_feature(self.0[level as usize].feature)
    }

    /// The rows of each level, with the table's row `i` numbered `places[i]`.
    pub fn row_sets(&self, table: &Table, places: &[u32], job: &Job) -> Result<RowSets> {
        let n_rows = table.n_rows();
        ensure!(places.len() == n_rows && places.iter().all(|&place| (place as usize) < n_rows), "bad order");
        ensure!(self.0.iter().all(|level| level.feature < table.n_features()), "a level lacks its column");
        let mut sets = RowSets::empty(self.0.len(), n_rows);
        let (width, everyone) = (sets.width(), sets.everyone());
        let mut rest = sets.words_mut();
        let features: Vec<_> = (self.0.chunk_by(|a, b| a.feature == b.feature))
            .map(|levels| (levels, rest.split_off_mut(..levels.len() * width).unwrap_or_default()))
            .collect();
        job.map(features, |(levels, words)| {
            let mut zeros = everyone.clone();
            for_nonzero(table, levels[0].feature, |row, value| {
                let (word, bit) = (places[row] as usize / 64, 1 << (places[row] % 64));
                zeros[word] &= !bit;
                if let Some(level) = find(levels, value) {
                    words[level * width + word] |= bit;
                }
            });
            if let Some(level) = find(levels, 0.0) {
                words[level * width..].iter_mut().zip(zeros).for_each(|(word, zeros)| *word |= zeros);
            }
            Ok(())
        })?;
        Ok(sets)
    }
}

/// Which of one feature's levels holds a value. New rows may have values that none holds.
fn find(levels: &[Level], value: f64) -> Option<usize> {
    if value.is_nan() {
        return Some(levels.len() - 1).filter(|&last| levels[last].upper.is_nan());
    }
    let at = levels.partition_point(|level| level.upper < value);
    levels.get(at).filter(|level| level.lower < value).map(|_| at)
}
