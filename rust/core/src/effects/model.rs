//! Generalised least squares, given the variances between and within articles.

use super::reml;
use super::rows::{Rows, gram};
use crate::linalg::{dot, subtract};
use crate::simd::Width;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Heterogeneity {
    pub between: f64,
    pub within: f64,
}

/// The inverse of the effects' covariance V. An article's part of V is a diagonal plus a constant, so Sherman
/// and Morrison's formula inverts it in linear time.
#[derive(Clone)]
pub struct Precision {
    /// By row: one over its sampling variance and the variance within articles.
    pub weights: Vec<f64>,
    /// By article: the sum of its weights.
    pub totals: Vec<f64>,
    /// By article: the share of that sum which the variance between articles leaves to its mean.
    pub shares: Vec<f64>,
}

impl Precision {
    fn new(rows: &Rows, Heterogeneity { between, within }: Heterogeneity) -> Self {
        let weights: Vec<f64> = rows.variances.iter().map(|variance| 1.0 / (variance + within)).collect();
        let totals = rows.sums(weights.iter().copied());
        let shares = totals.iter().map(|total| 1.0 / (1.0 + between * total)).collect();
        Self { weights, totals, shares }
    }

    /// V⁻¹ times a vector.
    pub fn times(&self, rows: &Rows, vector: &[f64]) -> Vec<f64> {
        let mut means = rows.products(&self.weights, vector);
        means.iter_mut().zip(&self.totals).for_each(|(mean, total)| *mean /= total);
        let each = |((&article, weight), value): ((&u32, &f64), &f64)| {
            let (mean, share) = (means[article as usize], self.shares[article as usize]);
            weight * ((value - mean) + share * mean)
        };
        rows.articles.iter().zip(&self.weights).zip(vector).map(each).collect()
    }
}

#[derive(Clone)]
pub struct Fit {
    pub heterogeneity: Heterogeneity,
    pub precision: Precision,
    /// The terms in their order, made orthonormal under V⁻¹; and V⁻¹ times each of them.
    pub basis: Vec<Vec<f64>>,
    pub weighted_basis: Vec<Vec<f64>>,
    /// V⁻¹ times the residuals.
    pub scores: Vec<f64>,
    /// The residuals' sum of squares under V⁻¹.
    pub squares: f64,
    /// Of the last term's coefficient, if the model is true.
    pub standard_error: f64,
    /// The restricted one, up to a constant.
    pub log_likelihood: f64,
}

impl Fit {
    pub fn new(rows: &Rows, heterogeneity: Heterogeneity) -> Self {
        let precision = Precision::new(rows, heterogeneity);
        let weighted: Vec<_> = rows.terms.iter().map(|term| precision.times(rows, term)).collect();
        let mut factors = gram(&rows.terms, &weighted);
        factors.factorise(&vec![true; weighted.len()], Width::chosen());
        let whitening = factors.whitening();
        let combined = |columns: &[Vec<f64>]| -> Vec<Vec<f64>> {
            let one = |parts: &Vec<(usize, f64)>| {
                let mut sum = vec![0.0; rows.len()];
                parts.iter().for_each(|&(term, factor)| subtract(&mut sum, -factor, &columns[term]));
                sum
            };
            whitening.iter().map(one).collect()
        };
        let mut fit = Self {
            heterogeneity,
            basis: combined(&rows.terms),
            weighted_basis: combined(&weighted),
            precision,
            scores: Vec::new(),
            squares: 0.0,
            standard_error: factors.reciprocals[weighted.len() - 1].sqrt(),
            log_likelihood: 0.0,
        };
        let residuals = fit.residuals(rows.values.clone());
        fit.scores = fit.precision.times(rows, &residuals);
        fit.squares = dot(&residuals, &fit.scores);
        let log_precision = log_product(&fit.precision.weights) + log_product(&fit.precision.shares);
        fit.log_likelihood = (log_precision - factors.log_determinant() - fit.squares) / 2.0;
        fit
    }

    /// What the terms leave of a vector.
    pub fn residuals(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (term, weighted) in self.basis.iter().zip(&self.weighted_basis) {
            let slope = dot(weighted, &vector);
            subtract(&mut vector, slope, term);
        }
        vector
    }

    /// By term and article, for a `contrast` from which the terms are gone: how far fitting that term draws the
    /// article's part of the contrast towards zero. The squares are what its variance loses.
    pub fn leverages(&self, rows: &Rows, contrast: &[f64]) -> Vec<Vec<f64>> {
        self.weighted_basis.iter().map(|weighted| rows.products(weighted, contrast)).collect()
    }
}

/// A logarithm costs as much as many products.
fn log_product(numbers: &[f64]) -> f64 {
    let of_chunk = |chunk: &[f64]| match chunk.iter().product::<f64>() {
        product if (1e-200..1e200).contains(&product) => libm::log(product),
        _ => chunk.iter().map(|&number| libm::log(number)).sum(),
    };
    numbers.chunks(16).map(of_chunk).sum()
}

/// Some rows, and the fit of the highest restricted likelihood.
#[derive(Clone)]
pub struct Model {
    pub rows: Rows,
    pub fit: Fit,
}

impl Model {
    pub fn new(rows: Rows) -> Self {
        Self { fit: reml::maximise(&rows), rows }
    }

    /// For a test, which is valid under any weights, and so can spare the cost of refitting many terms.
    pub fn roughly(rows: Rows) -> Self {
        Self { fit: reml::approach(&rows), rows }
    }

    /// By row, its weight in the mean.
    pub fn weights(&self) -> Vec<f64> {
        let Precision { weights, shares, .. } = &self.fit.precision;
        self.rows.articles.iter().zip(weights).map(|(&article, own)| own * shares[article as usize]).collect()
    }

    /// Whether the terms leave more than rounding errors of the effects.
    pub fn varies(&self) -> bool {
        let weights = self.fit.precision.weights.iter().zip(&self.rows.values);
        self.fit.squares > 1e-24 * weights.map(|(weight, value)| weight * value * value).sum::<f64>()
    }
}
