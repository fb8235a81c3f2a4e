//! The variances between and within articles, by restricted maximum likelihood.

use super::model::{Fit, Heterogeneity};
use super::rows::Rows;
use crate::linalg::dot;

const MOST_STEPS: usize = 100;
const MOST_HALVINGS: usize = 30;
/// The search ends when a step promises less log-likelihood than this.
const LEAST_GAIN: f64 = 1e-11;
/// Below this promise, Newton's steps take over from Fisher's, which are safer from afar.
const NEAR: f64 = 0.5;
/// With fewer articles the likelihood may have several peaks, so the search starts from several places.
const MANY_ARTICLES: usize = 40;
const MOST_TERMS_REFITTED: usize = 8;

/// Between articles, and then within.
type Pair = [f64; 2];

pub fn maximise(rows: &Rows) -> Fit {
    let free = free_variances(rows);
    let spread = spread(rows);
    let mut best = climb(rows, free, [spread / 2.0; 2]);
    if rows.n_articles() < MANY_ARTICLES {
        let corners = [[0.0, 0.0], [spread, 0.0], [0.0, spread]];
        for start in &corners[..if free == [true; 2] { 3 } else { 1 }] {
            let other = climb(rows, free, *start);
            if other.log_likelihood > best.log_likelihood + 1e3 * LEAST_GAIN {
                best = other;
            }
        }
    }
    best
}

/// The nearest peak. With many terms, that of the residuals of a first fit.
pub fn approach(rows: &Rows) -> Fit {
    let (free, start) = (free_variances(rows), [spread(rows) / 2.0; 2]);
    if rows.terms.len() <= MOST_TERMS_REFITTED {
        return climb(rows, free, start);
    }
    let values = fit_at(rows, free, start).residuals(rows.values.clone());
    let plain = Rows { values, terms: rows.terms[..1].to_vec(), ..rows.clone() };
    Fit::new(rows, approach(&plain).heterogeneity)
}

/// Where each article has one row, only the sum can be told, and it counts as between articles.
fn free_variances(rows: &Rows) -> [bool; 2] {
    [rows.n_articles() > 1, rows.n_articles() < rows.len()]
}

fn spread(rows: &Rows) -> f64 {
    let mean = rows.values.iter().sum::<f64>() / rows.len() as f64;
    rows.values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / rows.len() as f64
}

fn fit_at(rows: &Rows, free: [bool; 2], variances: Pair) -> Fit {
    let [between, within] = [0, 1].map(|part| if free[part] { variances[part].max(0.0) } else { 0.0 });
    Fit::new(rows, Heterogeneity { between, within })
}

fn climb(rows: &Rows, free: [bool; 2], start: Pair) -> Fit {
    let mut fit = fit_at(rows, free, start);
    for _ in 0..MOST_STEPS {
        let at = [fit.heterogeneity.between, fit.heterogeneity.within];
        let slopes = Slopes::of(rows, &fit);
        let free_here = [0, 1].map(|part| free[part] && slopes.informative[part]);
        let (mut step, gain) = bounded_step(at, slopes.gradient, slopes.expected, free_here);
        if gain < LEAST_GAIN {
            break;
        } else if gain < NEAR {
            // A variance that stays at zero has no say in whether the likelihood is concave.
            let moving = [0, 1].map(|part| free_here[part] && step[part] != 0.0);
            if is_positive(slopes.observed, moving) {
                step = bounded_step(at, slopes.gradient, slopes.observed, moving).0;
            }
        }
        let shortened = |halvings: usize| {
            fit_at(rows, free, [0, 1].map(|part| at[part] + step[part] / (1 << halvings) as f64))
        };
        match (0..MOST_HALVINGS).map(shortened).find(|next| next.log_likelihood > fit.log_likelihood) {
            Some(next) => fit = next,
            None => break,
        }
    }
    fit
}

fn is_positive(matrix: [Pair; 2], parts: [bool; 2]) -> bool {
    let [[a, b], [_, d]] = matrix;
    (!parts[0] || a > 0.0) && (!parts[1] || d > 0.0) && (parts != [true; 2] || a * d - b * b > 1e-10 * a * d)
}

/// The step to the top of a quadratic, among those that leave no variance below zero, and what it gains.
fn bounded_step(at: Pair, gradient: Pair, curvature: [Pair; 2], free: [bool; 2]) -> (Pair, f64) {
    let gain = |step: Pair| dot(&gradient, &step) - dot(&curvature.map(|row| dot(&row, &step)), &step) / 2.0;
    if free == [true; 2] && is_positive(curvature, free) {
        let ([[a, b], [_, d]], [g, h]) = (curvature, gradient);
        let step = [d * g - b * h, a * h - b * g].map(|part| part / (a * d - b * b));
        if at[0] + step[0] >= 0.0 && at[1] + step[1] >= 0.0 {
            return (step, gain(step));
        }
    }
    // The top lies on an edge: one variance goes to zero, or cannot move.
    let mut best = ([0.0; 2], 0.0);
    for (part, other) in [(0, 1), (1, 0)].into_iter().filter(|&(part, _)| free[part]) {
        let mut step = [0.0; 2];
        step[other] = if free[other] { -at[other] } else { 0.0 };
        let slope = gradient[part] - curvature[part][other] * step[other];
        step[part] = (slope / curvature[part][part]).max(-at[part]);
        if gain(step) > best.1 {
            best = (step, gain(step));
        }
    }
    best
}

/// The derivatives of the restricted log-likelihood (Harville 1977).
struct Slopes {
    gradient: Pair,
    /// The information: Fisher's, and the negative second derivatives.
    expected: [Pair; 2],
    observed: [Pair; 2],
    /// False for a variance that the terms absorb, as when each article is a block.
    informative: [bool; 2],
}

impl Slopes {
    /// P is V⁻¹ without the terms, which is V⁻¹ − ZZ' for the weighted basis Z. A and B are derivatives of V.
    fn of(rows: &Rows, fit: &Fit) -> Self {
        let derivatives = |vector: &[f64]| -> [Vec<f64>; 2] {
            let sums = rows.sums(vector.iter().copied());
            [rows.articles.iter().map(|&article| sums[article as usize]).collect(), vector.to_vec()]
        };
        let (mut traces, whole) = traces(rows, fit);
        let mut double_traces = whole;
        for weighted in &fit.weighted_basis {
            let moved = derivatives(weighted);
            let solved = moved.each_ref().map(|vector| fit.precision.times(rows, vector));
            (0..2).for_each(|a| traces[a] -= dot(weighted, &moved[a]));
            each_pair(&mut double_traces, |a, b| -2.0 * dot(&moved[a], &solved[b]));
            for other in &fit.weighted_basis {
                let products = moved.each_ref().map(|vector| dot(other, vector));
                each_pair(&mut double_traces, |a, b| products[a] * products[b]);
            }
        }
        let moved = derivatives(&fit.scores);
        let solved = moved.each_ref().map(|vector| fit.precision.times(rows, &fit.residuals(vector.clone())));
        let expected = double_traces.map(|row| row.map(|trace| trace / 2.0));
        let mut observed = expected.map(|row| row.map(|cell| -cell));
        each_pair(&mut observed, |a, b| dot(&moved[a], &solved[b]));
        Self {
            gradient: [0, 1].map(|a| (dot(&fit.scores, &moved[a]) - traces[a]) / 2.0),
            informative: [0, 1].map(|a| double_traces[a][a] > 1e-13 * whole[a][a]),
            expected,
            observed,
        }
    }
}

/// Adds to a symmetric matrix.
fn each_pair(matrix: &mut [Pair; 2], term: impl Fn(usize, usize) -> f64) {
    [(0, 0), (0, 1), (1, 1)].into_iter().for_each(|(a, b)| matrix[a][b] += term(a, b));
    matrix[1][0] = matrix[0][1];
}

/// The traces of V⁻¹A, and of V⁻¹AV⁻¹B.
fn traces(rows: &Rows, fit: &Fit) -> (Pair, [Pair; 2]) {
    let precision = &fit.precision;
    let [squares, cubes] = [2, 3].map(|power| rows.sums(precision.weights.iter().map(|w| w.powi(power))));
    let (mut single, mut double) = ([0.0; 2], [[0.0; 2]; 2]);
    for (article, (&total, &share)) in precision.totals.iter().zip(&precision.shares).enumerate() {
        let (square, cube, pull) = (squares[article], cubes[article], fit.heterogeneity.between * share);
        single[0] += total * share;
        single[1] += total - pull * square;
        double[0][0] += (total * share).powi(2);
        double[0][1] += square * share * share;
        double[1][1] += square - 2.0 * pull * cube + (pull * square).powi(2);
    }
    double[1][0] = double[0][1];
    (single, double)
}
