//! A mean, difference or slope, with a standard error that holds whatever the dependence within articles.

use super::model::{Fit, Heterogeneity, Model};
use super::rows::gram;
use crate::linalg::dot;

/// An article whose residuals keep less of its variance than this is fitted exactly, and tells nothing.
const LEAST_KEPT: f64 = 1e-9;

/// Of a model's last term, which is the mean if there is no other.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub heterogeneity: Heterogeneity,
    /// If the model is true.
    pub model_error: f64,
    /// From the spread between articles, with Satterthwaite's degrees of freedom.
    pub robust_error: f64,
    pub df: f64,
    /// The sampling variance of a typical effect (Higgins and Thompson 2002).
    pub typical_variance: f64,
    pub n_articles: usize,
}

impl Estimate {
    /// The model's standard error takes each variance as at least the `least`.
    pub fn of(model: &Model, least: Heterogeneity) -> Self {
        let Model { rows, fit } = model;
        let (contrast, weighted) =
            (&fit.basis[fit.basis.len() - 1], &fit.weighted_basis[fit.basis.len() - 1]);
        let shift = if rows.terms.len() == 1 { rows.origin } else { 0.0 };

        // Each article's square is raised by what the fit took from it, which is the aim of CR2.
        let mut leverages = fit.leverages(rows, contrast);
        let (variances, scores) = (rows.products(contrast, weighted), rows.products(contrast, &fit.scores));
        let (mut squares, mut mean, mut spread) = (0.0, 0.0, 0.0);
        for (article, (variance, score)) in variances.iter().zip(scores).enumerate() {
            let lost: f64 = leverages.iter().map(|term| term[article].powi(2)).sum();
            let kept = variance - lost;
            let factor = if kept > LEAST_KEPT * variance && kept > 0.0 { variance / kept } else { 0.0 };
            leverages.iter_mut().for_each(|term| term[article] *= factor.sqrt());
            squares += factor * score * score;
            mean += factor * kept;
            spread += factor * factor * (kept * kept - lost * lost);
        }
        let mut overlaps = gram(&leverages, &leverages);
        spread += 2.0 * dot(&overlaps.matrix, &overlaps.matrix);
        spread -= overlaps.diagonal().map(|cell| *cell * *cell).sum::<f64>();

        Self {
            value: fit.standard_error * dot(weighted, &rows.values) + shift,
            heterogeneity: fit.heterogeneity,
            model_error: fit.standard_error * variance_under(model, weighted, least).sqrt(),
            robust_error: fit.standard_error * squares.sqrt(),
            df: if mean > 0.0 { (mean * mean / spread).max(1.0) } else { 0.0 },
            typical_variance: typical_variance(&rows.variances),
            n_articles: rows.n_articles(),
        }
    }
}

/// Of the sum of the effects with these weights, which is 1 under the model's own variances.
fn variance_under(model: &Model, weights: &[f64], least: Heterogeneity) -> f64 {
    let Fit { heterogeneity: own, .. } = model.fit;
    let sums = model.rows.sums(weights.iter().copied());
    1.0 + (least.between - own.between).max(0.0) * dot(&sums, &sums)
        + (least.within - own.within).max(0.0) * dot(weights, weights)
}

fn typical_variance(variances: &[f64]) -> f64 {
    // The sum over pairs, which the square of the sum less the sum of squares would round away.
    let (mut total, mut pairs) = (0.0, 0.0);
    for weight in variances.iter().map(|variance| variance.recip()) {
        pairs += 2.0 * total * weight;
        total += weight;
    }
    if pairs > 0.0 { (variances.len() - 1) as f64 * total / pairs } else { variances[0] }
}
