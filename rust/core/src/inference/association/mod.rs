//! Tests one number against a response under strata and groups, with p-values that hold far into the tail.
//!
//! The statistic is a sum of products. Without groups its terms are rows, exchangeable within their stratum.
//! With them, the groups' means are terms within their stratum, and rows are further terms within their group.

mod regression;

use std::array::from_fn;
use std::f64::consts::LN_2;
use std::ops::Range;

pub use regression::{Regression, Slope};

use super::saddlepoint::{Histogram, log_normal_tail, log_one_tail};
use super::student::log_two_tails;
use crate::memory::{Room, collected};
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
            roots: units.iter().map(|unit| precision(unit).sqrt()).collect(),
            weight_within: varies_within.then(|| (1.0 / (1.0 - agreement)).min(MOST_WEIGHT_WITHIN)),
            rows,
            units,
            n_strata: strata.len(),
            spans,
            terms: Vec::new(),
            draws: Vec::new(),
        };
        shuffling.terms = shuffling.terms_of(scores);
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
    /// The square root of the precision of each unit's mean, relative to one row's.
    roots: Vec<f64>,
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
        self.test_terms(&self.terms_by_row(feature)).map(|(test, ..)| test)
    }

    /// With the sum of products and its variance.
    fn test_terms(&self, terms: &[f64]) -> Option<(Association, f64, f64)> {
        let spreads: Vec<f64> = self.spans.iter().map(|span| squares(&terms[span.clone()])).collect();
        let variance: f64 = spreads.iter().zip(&self.draws).map(|(spread, draw)| spread * draw.0).sum();
        if variance <= 1e-20 * spreads.iter().sum::<f64>() * squares(&self.terms) || variance == 0.0 {
            return None;
        }
        let sum = dot(terms, &self.terms);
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
            log_tail = log_tail.max(self.log_tail_between_groups(terms, sum));
        }
        Some((Association { z, log_tail }, sum, variance))
    }

    /// Rows of a group need not be exchangeable: they may form a series, or the slope may differ from group
    /// to group. So the statistic must also stand out from the scatter of the groups' own slopes.
    fn log_tail_between_groups(&self, terms: &[f64], sum: f64) -> f64 {
        let groups =
            self.by_unit(|at| terms[at] * self.terms[at]).zip(self.by_unit(|at| terms[at] * terms[at]));
        let (total, mut variance, mut concentration) = (squares(terms), 0.0, 0.0);
        for (own_sum, weight) in groups {
            let share = weight / total;
            variance += (own_sum - share * sum).powi(2) / (1.0 - share).max(1e-9);
            concentration += share * share;
        }
        // A feature that varies in one group alone has no scatter, and no degrees of freedom but for rounding.
        let freedom = if concentration < 1.0 - 1e-9 { 1.0 / concentration - 1.0 } else { 0.0 };
        log_two_tails((sum / variance.sqrt()).clamp(-1e12, 1e12), freedom) - LN_2
    }

    /// For each unit, the sum of `value` over the places of its terms.
    fn by_unit(&self, value: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        let (first, varies) = (self.units.len(), self.weight_within.is_some());
        self.units.iter().enumerate().map(move |(unit, rows)| {
            value(unit) + if varies { (first + rows.start..first + rows.end).map(&value).sum() } else { 0.0 }
        })
    }

    fn terms_by_row(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        self.terms_of(collected(self.rows.iter().map(|&row| value(row as usize))))
    }

    /// Each unit's mean around its stratum's, and then each row around its unit's, scaled to like variances.
    fn terms_of(&self, mut values: Vec<f64>) -> Vec<f64> {
        let strata = &self.spans[..self.n_strata];
        if self.units.len() == values.len() {
            for stratum in strata {
                let centre = mean(&values[stratum.clone()]);
                values[stratum.clone()].iter_mut().for_each(|value| *value -= centre);
            }
            return values;
        }
        let means = collected(self.units.iter().map(|unit| mean(&values[unit.clone()])));
        let mut terms = Vec::new();
        terms.with_room(means.len() + values.len());
        for stratum in strata {
            let (means, roots) = (&means[stratum.clone()], &self.roots[stratum.clone()]);
            let gaps = || means.iter().map(|mean| mean - means[0]).zip(roots);
            let offset = gaps().map(|(gap, root)| gap * root * root).sum::<f64>() / squares(roots);
            terms.extend(gaps().map(|(gap, root)| (gap - offset) * root));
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
    values[0] + sum_of(values, values, |value, _| value - values[0]) / values.len() as f64
}

fn squares(values: &[f64]) -> f64 {
    dot(values, values)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

/// In a fixed number of lanes, so that it is quick and yet the same on any processor.
#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    if a.is_empty() {
        return rest;
    }
    let add = |sums: [f64; 8], (a, b): (&[f64; 8], &[f64; 8])| from_fn(|at| sums[at] + term(a[at], b[at]));
    a.iter().zip(b).fold([0.0; 8], add).iter().sum::<f64>() + rest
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
    fn a_trend_in_one_group_alone_is_no_evidence() {
        for size in 20..60 {
            let scores = (0..size).map(|row| f64::from(row).sqrt()).collect();
            let adjusted = Adjusted::new(scores, None, Some(vec![0; size as usize])).unwrap();
            assert!(adjusted.among(|_| true).test(|row| row as f64 / 7.0).unwrap().log_two_tails() > -0.01);
        }
    }

    #[test]
    fn a_feature_that_only_marks_strata_has_no_test() {
        let strata = (0..40).map(|row| row / 10).collect();
        let adjusted = Adjusted::new((0..40).map(f64::from).collect(), Some(strata), None).unwrap();
        assert_eq!(adjusted.among(|_| true).test(|row| (row / 10) as f64 / 3.0), None);
    }
}
