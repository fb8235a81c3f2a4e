//! Tests whether the mean response over two features' levels is the sum of an effect of each.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Observations;
use super::bits::{keep, members};
use super::factors::Factors;
use crate::inference::chi_square::log_tail;

/// Log p-values against additive effects on each scale. A number has only the first, given for both.
#[derive(Debug, Clone, Copy, Default)]
pub struct Additivity {
    pub of_means: f64,
    pub of_log_odds: f64,
}

impl Additivity {
    /// Effects that add on either scale are no interaction.
    pub fn log_p(self) -> f64 {
        self.of_means.max(self.of_log_odds)
    }
}

/// The rows by their two levels and their band of blocks and covariates. Each vector has an entry a cell.
#[derive(Default)]
struct Cells {
    first: Vec<usize>,
    second: Vec<usize>,
    /// The pair of levels.
    pair: Vec<usize>,
    band: Vec<usize>,
    counts: Vec<f64>,
    means: Vec<f64>,
    /// Each row with its cell.
    rows: Vec<(usize, usize)>,
}

/// Tests among `rows`, where `features` gives the two features' levels.
///
/// An F test trusts one pooled variance, which a rare class or a skewed response belies. So the statistic is
/// also worked out with each pair of levels' own variance, and the smaller of the two counts.
pub fn additivity(data: &Observations, rows: &[u64], features: [Range<usize>; 2]) -> Additivity {
    let cells = Cells::new(data, rows, features);
    let Cells { first, second, pair, band, counts, means, .. } = &cells;
    let (n_pairs, n_bands) =
        (pair.last().map_or(0, |last| last + 1), band.iter().max().map_or(0, |last| last + 1));
    let n_additive = cells.additive_rank();
    let (df, spare) =
        (n_pairs - n_additive, cells.rows.len().saturating_sub(n_additive + n_bands.max(1) - 1));
    if df == 0 || spare <= df {
        return Additivity::default();
    }
    let (additive, joint) = (Factors::new(&[first, second, band]), Factors::new(&[pair, band]));
    let misfit = |weights: &[f64]| {
        let (fitted, mut gaps) =
            (additive.least_squares(means, weights), joint.least_squares(means, weights));
        gaps.iter_mut().zip(&fitted).for_each(|(gap, fitted)| *gap -= fitted);
        (weights.iter().zip(&gaps).map(|(weight, gap)| weight * gap * gap).sum::<f64>(), fitted, gaps)
    };
    let (explained, fitted, gaps) = misfit(counts);
    let residual = |&(row, cell): &(usize, usize)| data.response.values[row] - fitted[cell];
    let mut by_pair = vec![[0.0; 2]; n_pairs];
    for row in &cells.rows {
        let [count, squares] = by_pair[pair[row.1]];
        by_pair[pair[row.1]] = [count + 1.0, squares + residual(row).powi(2)];
    }
    let pooled = by_pair.iter().map(|[_, squares]| squares).sum::<f64>() / spare as f64;
    if pooled < 1e-12 {
        return Additivity::default();
    }
    // One more row of the pooled variance keeps a pair without any from weighing endlessly.
    let precision = |(count, &pair): (&f64, &usize)| {
        let [size, squares] = by_pair[pair];
        count * (size + 1.0) / (squares + pooled) * spare as f64 / (cells.rows.len() - n_additive) as f64
    };
    let robust = misfit(&counts.iter().zip(pair).map(precision).collect::<Vec<_>>()).0;

    let scores = cells.rows.iter().map(|row| (row.0, gaps[row.1] * residual(row)));
    let inflation = data.design.as_ref().map_or(1.0, |design| inflation(scores, design.adjusted.groups()));
    let of_means = log_tail(robust.min(explained / pooled) / inflation, df);
    if !data.response.classes {
        return Additivity { of_means, of_log_odds: of_means };
    }
    let deviance = additive.logistic_deviance(means, counts) - joint.logistic_deviance(means, counts);
    Additivity { of_means, of_log_odds: log_tail(deviance / inflation, df) }
}

/// By what factor the rows' agreement within groups raises the variance of the sum of their `scores`.
fn inflation(scores: impl Iterator<Item = (usize, f64)>, groups: &[u32]) -> f64 {
    let (mut sums, mut independent) = (vec![0.0; groups.len()], f64::MIN_POSITIVE);
    for (row, score) in scores {
        sums[groups[row] as usize] += score;
        independent += score * score;
    }
    (sums.iter().map(|sum| sum * sum).sum::<f64>() / independent).max(1.0)
}

impl Cells {
    fn new(data: &Observations, rows: &[u64], [first, second]: [Range<usize>; 2]) -> Self {
        let (mut cells, mut of_first, mut of_both) = (Self::default(), rows.to_vec(), rows.to_vec());
        let (mut bands, mut places) = (FxHashMap::default(), FxHashMap::default());
        for (a, level) in first.enumerate() {
            of_first.copy_from_slice(rows);
            keep(&mut of_first, data.sets.get(level));
            for (b, level) in second.clone().enumerate() {
                of_both.copy_from_slice(&of_first);
                keep(&mut of_both, data.sets.get(level));
                let pair = cells.pair.last().map_or(0, |last| last + 1);
                places.clear();
                for row in members(&of_both) {
                    let band = data.design.as_ref().map_or(0, |design| design.bands[row]);
                    let cell = *places.entry(band).or_insert_with(|| {
                        let n_bands = bands.len();
                        cells.open(a, b, pair, *bands.entry(band).or_insert(n_bands))
                    });
                    cells.counts[cell] += 1.0;
                    cells.means[cell] += data.response.values[row];
                    cells.rows.push((row, cell));
                }
            }
        }
        cells.means.iter_mut().zip(&cells.counts).for_each(|(sum, count)| *sum /= count);
        cells
    }

    fn open(&mut self, first: usize, second: usize, pair: usize, band: usize) -> usize {
        self.first.push(first);
        self.second.push(second);
        self.pair.push(pair);
        self.band.push(band);
        self.counts.push(0.0);
        self.means.push(0.0);
        self.pair.len() - 1
    }

    /// The free effects of an additive model: the edges of a forest that spans the levels, joined by cells.
    fn additive_rank(&self) -> usize {
        let offset = self.first.last().map_or(0, |last| last + 1);
        let mut parents: Vec<usize> =
            (0..offset + self.second.iter().max().map_or(0, |last| last + 1)).collect();
        let mut joins = |&(&a, &b): &(&usize, &usize)| {
            let [a, b] = [a, offset + b].map(|mut level| {
                while parents[level] != level {
                    (parents[level], level) = (parents[parents[level]], parents[level]);
                }
                level
            });
            parents[a] = b;
            a != b
        };
        self.first.iter().zip(&self.second).filter(|levels| joins(levels)).count()
    }
}
