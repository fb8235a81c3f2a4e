//! Tests one number against a response under strata and groups, with p-values that hold far into the tail.
//!
//! The statistic is a sum of products. Without groups its terms are rows, exchangeable within their stratum.
//! With them, the groups' means are terms within their stratum, and rows are further terms within their group.

use std::f64::consts::LN_2;
use std::ops::Range;

use super::saddlepoint::{Histogram, log_normal_tail, log_one_tail};
use super::student::log_two_tails;
use crate::{Result, ensure};

/// Nearer to its mean than this many standard deviations, the statistic is taken as normal.
const CENTRAL: f64 = 1.5;
/// Least squares would weigh differences within groups without bound as the groups agree more, and their
/// noise would drown an effect between groups.
const MOST_WEIGHT_WITHIN: f64 = 2.0;

/// A response's scores, with the strata and groups under which they are tested. A group lies in one stratum.
#[derive(Debug, Clone, Default)]
pub struct Adjusted {
    scores: Vec<f64>,
    strata: Vec<u32>,
    groups: Vec<u32>,
    /// All rows, by stratum and then by group.
    order: Vec<u32>,
}

impl Adjusted {
    pub fn new(scores: Vec<f64>, strata: Option<Vec<u32>>, groups: Option<Vec<u32>>) -> Result<Self> {
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        let (strata, groups) = (strata.unwrap_or(vec![0; order.len()]), groups.unwrap_or(order.clone()));
        let numbered = |codes: &[u32]| {
            codes.len() == scores.len() && codes.iter().all(|&code| (code as usize) < scores.len())
        };
        ensure!(numbered(&strata) && numbered(&groups), "strata and groups must number each row from 0");
        ensure!(scores.iter().all(|score| score.abs() < 1e100), "the scores must be finite");
        order.sort_by_key(|&row| (strata[row as usize], groups[row as usize]));
        Ok(Self { scores, strata, groups, order })
    }

    pub fn scores(&self) -> &[f64] {
        &self.scores
    }

    pub fn strata(&self) -> &[u32] {
        &self.strata
    }

    /// Without groups, each row is its own.
    pub fn groups(&self) -> &[u32] {
        &self.groups
    }

    /// The scores around their stratum's mean.
    pub fn centred(&self) -> Vec<f64> {
        let mut centred = self.scores.clone();
        for rows in self.order.chunk_by(|&a, &b| self.strata[a as usize] == self.strata[b as usize]) {
            let mean = rows.iter().map(|&row| self.scores[row as usize]).sum::<f64>() / rows.len() as f64;
            rows.iter().for_each(|&row| centred[row as usize] -= mean);
        }
        centred
    }

    /// The response's distribution under shuffling, among the rows that pass `keep`.
    pub fn among(&self, keep: impl Fn(usize) -> bool) -> Shuffling {
        let rows: Vec<u32> = self.order.iter().copied().filter(|&row| keep(row as usize)).collect();
        let key = |at: usize| (self.strata[rows[at] as usize], self.groups[rows[at] as usize]);
        let units = runs(rows.len(), key);
        let strata = runs(units.len(), |unit| key(units[unit].start).0);
        let scores: Vec<f64> = rows.iter().map(|&row| self.scores[row as usize]).collect();

        let (agreement, varies_within) = agreement(&scores, &units, &strata);
        let precision = |unit: &Range<usize>| unit.len() as f64 / (1.0 + (unit.len() - 1) as f64 * agreement);
        let mut spans = strata.clone();
        if varies_within {
            spans.extend(units.iter().map(|unit| units.len() + unit.start..units.len() + unit.end));
        }
        let mut shuffling = Shuffling {
            precisions: units.iter().map(precision).collect(),
            weight_within: varies_within.then(|| (1.0 / (1.0 - agreement)).min(MOST_WEIGHT_WITHIN)),
            rows,
            units,
            n_strata: strata.len(),
            spans,
            terms: Vec::new(),
            draws: Vec::new(),
        };
        shuffling.terms = shuffling.terms_of(&scores);
        let draws = |span: &Range<usize>| {
            let (terms, size) = (&shuffling.terms[span.clone()], span.len() as f64);
            let variance = squares(terms) / (size - 1.0).max(1.0);
            (variance, Histogram::new(terms, variance * size))
        };
        shuffling.draws = shuffling.spans.iter().map(draws).collect();
        shuffling
    }
}

/// A response on some rows, against which any number of features can be tested.
pub struct Shuffling {
    rows: Vec<u32>,
    /// The places in `rows` of each group.
    units: Vec<Range<usize>>,
    /// Of each unit's mean, relative to one row's.
    precisions: Vec<f64>,
    /// None if the response never varies within a group.
    weight_within: Option<f64>,
    /// The terms that are shuffled together: the first `n_strata` spans hold units, and the rest rows.
    spans: Vec<Range<usize>>,
    n_strata: usize,
    terms: Vec<f64>,
    /// For each span, the variance and the distribution of one term.
    draws: Vec<(f64, Histogram)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Association {
    /// The statistic in standard deviations. It is positive if the response rises with the feature.
    pub z: f64,
    /// Of the one tail on the statistic's side.
    pub log_tail: f64,
}

impl Association {
    pub fn log_two_tails(self) -> f64 {
        (self.log_tail + LN_2).min(0.0)
    }
}

impl Shuffling {
    /// `feature` gives a row's value. There is no test if it or the response never varies within a stratum.
    pub fn test(&self, feature: impl Fn(usize) -> f64) -> Option<Association> {
        let values: Vec<f64> = self.rows.iter().map(|&row| feature(row as usize)).collect();
        let terms = self.terms_of(&values);
        let spreads: Vec<f64> = self.spans.iter().map(|span| squares(&terms[span.clone()])).collect();
        let variance: f64 = spreads.iter().zip(&self.draws).map(|(spread, draw)| spread * draw.0).sum();
        if variance <= 1e-20 * squares(&terms) * squares(&self.terms) || variance == 0.0 {
            return None;
        }
        let sum: f64 = terms.iter().zip(&self.terms).map(|(x, y)| x * y).sum();
        let z = sum / variance.sqrt();
        let mut log_tail = log_normal_tail(z);
        if z.abs() > CENTRAL {
            let strata: Vec<_> = (self.spans.iter().zip(&spreads).zip(&self.draws))
                .filter(|((_, spread), draw)| **spread * draw.0 > 0.0)
                .map(|((span, &spread), draw)| (Histogram::new(&terms[span.clone()], spread), &draw.1))
                .collect();
            log_tail = log_one_tail(&strata, sum, variance);
        }
        if self.weight_within.is_some() {
            log_tail = log_tail.max(self.log_tail_between_groups(&terms, sum));
        }
        Some(Association { z, log_tail })
    }

    /// Rows of a group need not be exchangeable: they may form a series, or the slope may differ from group
    /// to group. So the statistic must also stand out from the scatter of the groups' own slopes.
    fn log_tail_between_groups(&self, terms: &[f64], sum: f64) -> f64 {
        let own = |(unit, rows): (usize, &Range<usize>)| {
            let places = [unit].into_iter().chain(self.units.len() + rows.start..self.units.len() + rows.end);
            places.fold([0.0; 2], |[sum, weight], at| {
                [sum + terms[at] * self.terms[at], weight + terms[at] * terms[at]]
            })
        };
        let groups: Vec<_> = self.units.iter().enumerate().map(own).collect();
        let (total, mut variance, mut concentration) = (squares(terms), 0.0, 0.0);
        for [own_sum, weight] in groups {
            let share = weight / total;
            variance += (own_sum - share * sum).powi(2) / (1.0 - share).max(1e-9);
            concentration += share * share;
        }
        log_two_tails(sum / variance.sqrt(), 1.0 / concentration - 1.0) - LN_2
    }

    /// Each unit's mean around its stratum's, and then each row around its unit's, scaled to like variances.
    fn terms_of(&self, values: &[f64]) -> Vec<f64> {
        let means: Vec<f64> = self.units.iter().map(|unit| mean(&values[unit.clone()])).collect();
        let mut terms = Vec::with_capacity(means.len() + values.len());
        for stratum in &self.spans[..self.n_strata] {
            let (means, precisions) = (&means[stratum.clone()], &self.precisions[stratum.clone()]);
            let offset =
                means.iter().zip(precisions).map(|(mean, weight)| weight * (mean - means[0])).sum::<f64>()
                    / precisions.iter().sum::<f64>();
            terms.extend(
                means.iter().zip(precisions).map(|(mean, weight)| (mean - means[0] - offset) * weight.sqrt()),
            );
        }
        if let Some(scale) = self.weight_within.map(f64::sqrt) {
            for (unit, mean) in self.units.iter().zip(means) {
                terms.extend(values[unit.clone()].iter().map(|value| (value - mean) * scale));
            }
        }
        terms
    }
}

/// The spans of `0..count` over which `key` stays the same.
fn runs<K: PartialEq>(count: usize, key: impl Fn(usize) -> K) -> Vec<Range<usize>> {
    let starts: Vec<_> = (0..=count).filter(|&at| at == 0 || at == count || key(at) != key(at - 1)).collect();
    starts.windows(2).map(|ends| ends[0]..ends[1]).collect()
}

/// Of equal values, exactly that value.
fn mean(values: &[f64]) -> f64 {
    values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

/// The correlation of the scores within units, and whether they vary within any.
fn agreement(scores: &[f64], units: &[Range<usize>], strata: &[Range<usize>]) -> (f64, bool) {
    let scatter = |rows: Range<usize>| {
        let centre = mean(&scores[rows.clone()]);
        scores[rows].iter().map(|score| (score - centre).powi(2)).sum::<f64>()
    };
    let within: f64 = units.iter().filter(|unit| unit.len() > 1).cloned().map(scatter).sum();
    let total: f64 =
        strata.iter().map(|span| scatter(units[span.start].start..units[span.end - 1].end)).sum();
    if within <= 1e-18 * total {
        return (1.0, false);
    }
    let per_row = |squares: f64, means: usize| squares / (scores.len() - means) as f64;
    ((1.0 - per_row(within, units.len()) / per_row(total, strata.len())).clamp(0.0, 1.0), true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;

    fn log_choose(n: usize, k: usize) -> f64 {
        (0..k).map(|at| libm::log((n - at) as f64 / (at + 1) as f64)).sum()
    }

    #[test]
    fn the_tail_of_a_sparse_table_is_near_the_exact_one() {
        let (n, marked, drawn) = (500, 25, 20);
        let chance =
            |k| libm::exp(log_choose(marked, k) + log_choose(n - marked, drawn - k) - log_choose(n, drawn));
        let adjusted =
            Adjusted::new((0..n).map(|row| f64::from(row < marked)).collect(), None, None).unwrap();
        for found in [4, 6, 9] {
            let is_drawn = |row| f64::from((marked - found..marked - found + drawn).contains(&row));
            let ours = libm::exp(adjusted.among(|_| true).test(is_drawn).unwrap().log_tail);
            let mid_p = (found..=drawn).map(chance).sum::<f64>() - chance(found) / 2.0;
            assert!(ours > 0.7 * mid_p && ours < 20.0 * mid_p, "{ours} against {mid_p}");
        }
    }

    #[test]
    fn copies_of_a_row_in_its_group_add_no_evidence() {
        let mut stream = Seed(1).stream();
        let (x, y): (Vec<f64>, Vec<f64>) = (0..80)
            .map(|_| (stream.uniform(), stream.uniform()))
            .map(|(x, noise)| (x, x + 2.0 * noise))
            .unzip();
        let single =
            Adjusted::new(y.clone(), None, None).unwrap().among(|_| true).test(|row| x[row]).unwrap();
        let people: Vec<u32> = (0..80).flat_map(|person| vec![person; 1 + person as usize % 7]).collect();
        let repeated =
            Adjusted::new(people.iter().map(|&at| y[at as usize]).collect(), None, Some(people.clone()));
        let copied = repeated.unwrap().among(|_| true).test(|row| x[people[row] as usize]).unwrap();
        assert!(single.z > 3.0 && (single.log_tail - copied.log_tail).abs() < 1e-6);
    }

    #[test]
    fn a_feature_that_only_marks_strata_has_no_test() {
        let strata = (0..40).map(|row| row / 10).collect();
        let adjusted = Adjusted::new((0..40).map(f64::from).collect(), Some(strata), None).unwrap();
        assert_eq!(adjusted.among(|_| true).test(|row| (row / 10) as f64 / 3.0), None);
    }
}
