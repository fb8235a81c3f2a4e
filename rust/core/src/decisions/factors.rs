//! Fits a sum of effects of a few factors to the cells of a table.

use libm::{exp, log, log1p};

/// A fitted chance stays this many log-odds from certainty, so that pure cells keep some weight.
const MOST_LOG_ODDS: f64 = 14.0;

/// Each cell's level of each factor, numbered through all the factors.
pub struct Factors {
    levels: Vec<Vec<usize>>,
    n_levels: usize,
}

impl Factors {
    pub fn new(factors: &[&[usize]]) -> Self {
        let (mut levels, mut n_levels) = (Vec::new(), 0);
        for factor in factors {
            levels.push(factor.iter().map(|level| n_levels + level).collect());
            n_levels += factor.iter().max().map_or(0, |last| last + 1);
        }
        Self { levels, n_levels }
    }

    /// The fitted values of weighted least squares. Conjugate gradients need neither a matrix nor its rank.
    pub fn least_squares(&self, targets: &[f64], weights: &[f64]) -> Vec<f64> {
        let (totals, mut fitted) = (self.sums(|cell| weights[cell]), vec![0.0; targets.len()]);
        let (mut direction, mut last, mut first) = (vec![0.0; targets.len()], f64::INFINITY, 0.0_f64);
        for _ in 0..4 * self.n_levels + 10 {
            let mut means = self.sums(|cell| weights[cell] * (targets[cell] - fitted[cell]));
            let mut gradient = 0.0;
            for (mean, total) in means.iter_mut().zip(&totals).filter(|(_, total)| **total > 0.0) {
                gradient += *mean * *mean / total;
                *mean /= total;
            }
            first = first.max(gradient);
            if gradient <= 1e-18 * first + 1e-24 {
                break;
            }
            for (cell, step) in direction.iter_mut().enumerate() {
                *step = *step * gradient / last
                    + self.levels.iter().map(|factor| means[factor[cell]]).sum::<f64>();
            }
            let curvature: f64 =
                direction.iter().zip(weights).map(|(step, weight)| weight * step * step).sum();
            fitted.iter_mut().zip(&direction).for_each(|(value, step)| *value += step * gradient / curvature);
            last = gradient;
        }
        fitted
    }

    /// The least deviance of a logistic regression of each cell's share of its count, up to a constant.
    pub fn logistic_deviance(&self, shares: &[f64], counts: &[f64]) -> f64 {
        let deviance = |log_odds: &[f64]| -> f64 {
            let term = |((eta, share), count): ((&f64, &f64), &f64)| {
                2.0 * count * (eta.max(0.0) + log1p(exp(-eta.abs())) - share * eta)
            };
            log_odds.iter().zip(shares).zip(counts).map(term).sum()
        };
        let total: f64 = counts.iter().sum();
        let hits: f64 = shares.iter().zip(counts).map(|(share, count)| share * count).sum();
        let mut log_odds = vec![log((hits + 0.5) / (total - hits + 0.5)); shares.len()];
        let mut best = deviance(&log_odds);
        for _ in 0..50 {
            let working = |((eta, share), count): ((&f64, &f64), &f64)| {
                let chance = 1.0 / (1.0 + exp(-eta.clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS)));
                let variance = chance * (1.0 - chance);
                ((share - chance) / variance, count * variance)
            };
            let (misses, weights): (Vec<_>, Vec<_>) =
                log_odds.iter().zip(shares).zip(counts).map(working).unzip();
            let step = self.least_squares(&misses, &weights);
            let moved = |halvings| {
                let next: Vec<_> = log_odds
                    .iter()
                    .zip(&step)
                    .map(|(eta, step)| eta + step * 0.5_f64.powi(halvings))
                    .collect();
                Some((deviance(&next), next)).filter(|(deviance, _)| *deviance < best)
            };
            let Some((lower, next)) = (0..30).find_map(moved) else { break };
            let gain = best - lower;
            (best, log_odds) = (lower, next);
            if gain < 1e-3 {
                break;
            }
        }
        best
    }

    fn sums(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.n_levels];
        for factor in &self.levels {
            factor.iter().enumerate().for_each(|(cell, &level)| sums[level] += value(cell));
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_by_two() -> Factors {
        Factors::new(&[&[0, 0, 1, 1], &[0, 1, 0, 1]])
    }

    #[test]
    fn a_balanced_table_is_fitted_by_its_margins() {
        let fitted = two_by_two().least_squares(&[0.0, 0.0, 0.0, 4.0], &[3.0; 4]);
        assert!(
            fitted.iter().zip([-1.0, 1.0, 1.0, 3.0]).all(|(found, expected)| (found - expected).abs() < 1e-9)
        );
    }

    #[test]
    fn effects_that_add_in_log_odds_leave_no_deviance() {
        let (saturated, counts) = (Factors::new(&[&[0, 1, 2, 3]]), [500.0, 80.0, 200.0, 40.0]);
        let gap = |shares: &[f64]| {
            two_by_two().logistic_deviance(shares, &counts) - saturated.logistic_deviance(shares, &counts)
        };
        assert!(gap(&[-3.0, -1.0, -2.0, 0.0].map(|eta: f64| 1.0 / (1.0 + exp(-eta)))).abs() < 0.01);
        assert!(gap(&[0.0, 0.0, 0.0, 1.0]).abs() < 0.01);
        assert!(gap(&[0.1, 0.9, 0.9, 0.1]) > 100.0);
    }
}
