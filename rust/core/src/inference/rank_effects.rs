//! The effect of the response on each feature's ranks: over all rows, and in each block.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::ops::Range;

use super::association::{Adjusted, Regression};
use super::saddlepoint::range_of;
use crate::data::{Sorter, Table};
use crate::memory::{filled, zeros};
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// Neighbouring columns share cache lines in a table that is stored by rows.
const FEATURES_PER_ITEM: usize = 8;

/// Of one feature on some rows. Without a slope to fit all are NaN; with a constant feature, its errors are 0.
///
/// In order: the slope of the ranks, its null and robust errors, the latter's degrees of freedom, the log
/// p-value, the slope of the base-2 logarithms, and the number of rows with a value. Then the share of rows in
/// which the feature is not zero: of all, of those with a response above zero, and of the rest.
pub type Effect = [f64; 10];

pub struct RankEffects<'a> {
    adjusted: &'a Adjusted,
    response: &'a [f64],
    blocks: &'a [u32],
    /// The rows of each block.
    members: Vec<Vec<u32>>,
    by_block: bool,
    /// For a feature without gaps.
    parts: Vec<Part>,
}

/// All rows, or those of one block.
struct Part {
    fit: Option<(Regression, Vec<f64>)>,
    /// How many have a response of zero or less, and how many one above.
    sizes: [f64; 2],
}

#[derive(Default)]
struct Scratch {
    values: Vec<f64>,
    ranks: Vec<f64>,
    /// The rows in which the feature is known and not zero, block after block, and where each block's end.
    found: Vec<u32>,
    ends: Vec<usize>,
    /// Its values in those rows, and later their logarithms.
    amounts: Vec<f64>,
    sorter: Sorter,
}

impl<'a> RankEffects<'a> {
    /// Features are ranked within `blocks`. `response` is that of `adjusted`, before its adjustment.
    pub fn new(
        adjusted: &'a Adjusted,
        response: &'a [f64],
        blocks: &'a [u32],
        by_block: bool,
    ) -> Result<Self> {
        let n_rows = adjusted.scores().len();
        ensure!(
            response.len() == n_rows
                && blocks.len() == n_rows
                && blocks.iter().all(|&at| (at as usize) < n_rows),
            "each row needs a response and a block"
        );
        let mut members = filled(Vec::new(), blocks.iter().max().map_or(0, |&last| last as usize + 1));
        blocks.iter().zip(0..).for_each(|(&block, row)| members[block as usize].push(row));
        let mut effects = Self { adjusted, response, blocks, members, by_block, parts: Vec::new() };
        effects.parts = effects.parts_among(|_| true);
        Ok(effects)
    }

    /// For each feature, the [`Effect`] over all rows, and then in each block if that was asked for.
    pub fn of(&self, table: &Table, features: Range<usize>, job: &Job) -> Result<Vec<f64>> {
        ensure!(
            table.n_rows() == self.response.len() && features.end <= table.n_features(),
            "the table does not fit the response"
        );
        let starts = features.clone().step_by(FEATURES_PER_ITEM);
        let items = job.map_with(starts, Scratch::default, |scratch, start| {
            let mut effects = Vec::new();
            for feature in start..features.end.min(start + FEATURES_PER_ITEM) {
                job.check()?;
                table.copy_column(feature, &mut scratch.values);
                self.measure(scratch, &mut effects);
                job.advance(1);
            }
            Ok(effects)
        })?;
        let mut figures = zeros(items.iter().map(|item| item.as_flattened().len()).sum());
        figures.iter_mut().zip(items.iter().flatten().flatten()).for_each(|(to, from)| *to = *from);
        Ok(figures)
    }

    fn parts_among(&self, is_known: impl Fn(usize) -> bool) -> Vec<Part> {
        let part = |block: Option<u32>| {
            let keep = |row| block.is_none_or(|block| self.blocks[row] == block) && is_known(row);
            let mut sizes = [0.0; 2];
            for row in (0..self.response.len()).filter(|&row| keep(row)) {
                sizes[usize::from(self.response[row] > 0.0)] += 1.0;
            }
            let fit = Regression::new(self.adjusted.among(keep), self.response).map(|regression| {
                let weights = regression.row_weights(self.response.len());
                (regression, weights)
            });
            Part { fit, sizes }
        };
        let blocks = 0..if self.by_block { self.members.len() as u32 } else { 0 };
        [None].into_iter().chain(blocks.map(Some)).map(part).collect()
    }

    fn measure(&self, scratch: &mut Scratch, effects: &mut Vec<Effect>) {
        let has_gaps = self.rank(scratch);
        take_logs(&mut scratch.amounts);
        let Scratch { values, ranks, found, ends, amounts: logs, .. } = &*scratch;
        let own = has_gaps.then(|| self.parts_among(|row| !values[row].is_nan()));
        for (at, Part { fit, sizes }) in own.as_ref().unwrap_or(&self.parts).iter().enumerate() {
            let span = if at == 0 { 0..found.len() } else { ends[at - 1]..ends[at] };
            let (found, logs) = (&found[span.clone()], &logs[span]);
            let above = found.iter().filter(|&&row| self.response[row as usize] > 0.0).count() as f64;
            let (size, count) = (sizes[0] + sizes[1], found.len() as f64);
            let mut effect = [f64::NAN; 10];
            effect[6..].copy_from_slice(&[size, count / size, above / sizes[1], (count - above) / sizes[0]]);
            if let Some((regression, weights)) = fit {
                let slope = if found.is_empty() { None } else { regression.slope(ranks) };
                let [estimate, null, robust, log_p] = slope.map_or([0.0; 4], |slope| {
                    [slope.estimate, slope.null_error, slope.robust_error, slope.test.log_two_tails()]
                });
                let folds = found.iter().zip(logs).map(|(&row, log)| weights[row as usize] * log).sum();
                effect[..6].copy_from_slice(&[
                    estimate,
                    null,
                    robust,
                    regression.degrees_of_freedom,
                    log_p,
                    folds,
                ]);
            }
            effects.push(effect);
        }
    }

    /// Mid-ranks within each block, as shares of its rows with a value. Zeros, which are most, need no sorting.
    /// Returns whether a value is missing.
    fn rank(&self, scratch: &mut Scratch) -> bool {
        let Scratch { values, ranks, found, ends, amounts, sorter } = scratch;
        if ranks.is_empty() {
            *ranks = zeros(values.len());
        }
        found.resize(values.len() + 1, 0);
        amounts.resize(values.len() + 1, 0.0);
        ends.clear();
        ends.push(0);
        let (mut end, mut has_gaps) = (0, false);
        for rows in &self.members {
            let (start, mut n_zeros) = (end, 0);
            for &row in rows {
                let value = values[row as usize];
                (found[end], amounts[end]) = (row, value);
                end += usize::from(value.abs() > 0.0);
                n_zeros += usize::from(value == 0.0);
            }
            let (found, amounts) = (&found[start..end], &amounts[start..end]);
            let (n_negative, size) =
                (amounts.iter().filter(|&&value| value < 0.0).count(), n_zeros + found.len());
            let share = |below: usize, ties: usize| (below as f64 + ties as f64 / 2.0) / size as f64;
            let of_zero = share(n_negative, n_zeros);
            rows.iter().for_each(|&row| ranks[row as usize] = of_zero);
            let mut seen = 0;
            for ties in sorter.by_value(amounts).chunk_by(|a, b| a.key() == b.key()) {
                let rank = share(seen + if seen < n_negative { 0 } else { n_zeros }, ties.len());
                ties.iter().for_each(|item| ranks[found[item.position()] as usize] = rank);
                seen += ties.len();
            }
            has_gaps |= size < rows.len();
            ends.push(end);
        }
        found.truncate(end);
        amounts.truncate(end);
        has_gaps
    }
}

/// Half of the least abundance stands in for zero, whose logarithm is then 0. NaN if any is negative.
fn take_logs(amounts: &mut [f64]) {
    let least = range_of(amounts).0;
    if least < 0.0 {
        return amounts.fill(f64::NAN);
    }
    Width::chosen().vectorize(
        #[inline(always)]
        || amounts.iter_mut().for_each(|amount| *amount = log2(1.0 + 2.0 * (*amount / least))),
    );
}

/// Of a number from 1 up. It has no branch, so it fills vector lanes, with the same bits at any width.
#[inline(always)]
fn log2(value: f64) -> f64 {
    let exponent = (value.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(value.to_bits() - (exponent << 52));
    // The series of 2 artanh, at no more than 0.172.
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0]
        .into_iter()
        .fold(0.0, |sum, odd| sum * (ratio * ratio) + 1.0 / odd);
    f64::from(exponent as i32) + 2.0 * LOG2_E * ratio * series
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_logarithm_is_the_library_s() {
        for value in (0..5000).map(|step| libm::pow(1.0137, f64::from(step))).chain([2.0, 3.0, 1e300]) {
            assert!((super::log2(value) - libm::log2(value)).abs() < 1e-13, "{value}");
        }
    }
}
