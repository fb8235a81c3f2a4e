//! The size of an association, and its standard errors.

use std::f64::consts::LN_2;

use libm::{exp, lgamma, log1p};

use super::{Association, Shuffling, dot, squares, sum_of};
use crate::memory::{collected, zeros};

/// How much a feature rises for each unit of the response.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Slope {
    pub estimate: f64,
    /// Its standard error if the feature is unrelated to the response.
    pub null_error: f64,
    /// And by the scatter of the groups around the slope, which holds for any slope.
    pub robust_error: f64,
    pub test: Association,
}

/// Fits slopes on a response as it was before its adjustment, and weighs the rows as the test does.
pub struct Regression {
    shuffling: Shuffling,
    /// The terms of that response, and their sum of products with the adjusted ones.
    response: Vec<f64>,
    information: f64,
    /// By unit: one over the share of its residual's variance that fitting leaves.
    inflations: Vec<f64>,
    /// Of the chance of any one shuffle.
    log_chance: f64,
    /// Of the robust error.
    pub degrees_of_freedom: f64,
}

impl Regression {
    /// None if the response never varies within a stratum.
    pub fn new(shuffling: Shuffling, response: &[f64]) -> Option<Self> {
        let (own, response) = (&shuffling.terms, shuffling.terms_by_row(|row| response[row]));
        let (information, total) = (dot(own, &response), squares(own));
        if information <= 1e-9 * squares(&response) {
            return None;
        }
        let shares = collected(shuffling.by_unit(|at| own[at] * own[at]).map(|sum| sum / total));
        let mut inflations = collected(shares.iter().copied());
        for stratum in &shuffling.spans[..shuffling.n_strata] {
            for unit in stratum.clone() {
                let between = own[unit] * own[unit] / total / shares[unit].max(f64::MIN_POSITIVE);
                inflations[unit] = 1.0 / (1.0 - shares[unit] - between / stratum.len() as f64).max(0.25);
            }
        }
        let degrees_of_freedom = (1.0 / squares(&shares) - 1.0).max(1.0);
        let tolerance = 1e-9 * total.sqrt();
        let log_chance =
            -shuffling.spans.iter().map(|span| log_orders(&own[span.clone()], tolerance)).sum::<f64>();
        Some(Self { shuffling, response, information, inflations, log_chance, degrees_of_freedom })
    }

    /// None if the feature varies only where the response does not.
    pub fn slope(&self, values: &[f64]) -> Option<Slope> {
        let (own, terms) = (&self.shuffling.terms, self.shuffling.terms_by_row(|row| values[row]));
        let (mut test, sum, variance) = self.shuffling.test_terms(&terms)?;
        // A smooth tail counts half of the shuffle that was observed. With few units the other half matters.
        let (smooth, half) = (test.log_tail, self.log_chance - LN_2);
        test.log_tail = (smooth.max(half) + log1p(exp(-(smooth - half).abs()))).max(self.log_chance);
        let estimate = sum / self.information;
        let mut misfits = terms;
        for ((term, own), response) in misfits.iter_mut().zip(own).zip(&self.response) {
            *term = own * (*term - estimate * response);
        }
        if self.shuffling.weight_within.is_some() {
            misfits = collected(self.shuffling.by_unit(|at| misfits[at]));
        }
        let scatter = sum_of(&misfits, &self.inflations, |sum, factor| factor * sum * sum);
        let [null_error, robust_error] = [variance, scatter].map(|part| part.sqrt() / self.information);
        Some(Slope { estimate, null_error, robust_error, test })
    }

    /// A slope is the sum over `n_rows` rows of their values times these.
    pub fn row_weights(&self, n_rows: usize) -> Vec<f64> {
        let Shuffling { rows, units, roots, weight_within, terms, .. } = &self.shuffling;
        let mut weights = zeros(n_rows);
        for (unit, places) in units.iter().enumerate() {
            for at in places.clone() {
                let within = weight_within.map_or(0.0, |weight| weight.sqrt() * terms[units.len() + at]);
                let between = terms[unit] * roots[unit] / places.len() as f64;
                weights[rows[at] as usize] = (between + within) / self.information;
            }
        }
        weights
    }
}

/// The log of the number of ways to order these values, of which those within `tolerance` are alike.
fn log_orders(values: &[f64], tolerance: f64) -> f64 {
    let mut sorted = collected(values.iter().copied());
    sorted.sort_unstable_by(f64::total_cmp);
    let ties = sorted.chunk_by(|a, b| b - a <= tolerance).map(|ties| lgamma(ties.len() as f64 + 1.0));
    lgamma(values.len() as f64 + 1.0) - ties.sum::<f64>()
}
