//! The one fit that the bagged models scatter around: all rows, weighted as the draws weigh them.

use super::design::Design;
use super::lanes::Block;
use super::likelihood::{Fitted, Likelihood};
use super::terms::Terms;
use crate::Result;
use crate::linalg::{Cholesky, dot, subtract};
use crate::parallel::Job;
use crate::simd::Width;

/// Of the normal prior that keeps a separated term finite, in standardised units.
const PRIOR_DEVIATION: f64 = 5.0;
const MOST_STEPS: usize = 100;
const MOST_RETREATS: usize = 40;
/// The search ends within a hundredth of a standard error of the maximum.
const LEAST_GAIN: f64 = 1e-4;

/// The rows of one class, negated if they are absences, and the weight of each.
pub struct Class {
    pub design: Design,
    pub weight: f64,
}

impl Class {
    pub fn new(terms: &Terms, rows: &[usize], sign: f64, weight: f64) -> Self {
        let mut design = Design::zeros(rows.len(), terms.count());
        for (position, &row) in rows.iter().enumerate() {
            design.set_row(position, terms.row(row).map(|value| sign * value));
        }
        Self { design, weight }
    }
}

pub struct BalancedFit<'a> {
    classes: [Class; 2],
    fitted: [Fitted; 2],
    /// The prior's precision for each term.
    precisions: Vec<f64>,
    width: Width,
    job: &'a Job<'a>,
}

impl<'a> BalancedFit<'a> {
    /// Returns the fit and its coefficients. `bagged` is the mean of the models, and `precisions` their prior.
    pub fn new(
        classes: [Class; 2],
        bagged: &[f64],
        precisions: Option<&[f64]>,
        width: Width,
        job: &'a Job,
    ) -> Result<(Self, Vec<f64>)> {
        let fitted = [0, 1].map(|class| Fitted::new(&classes[class].design));
        let mut fit = Self { classes, fitted, precisions: vec![0.0; bagged.len()], width, job };
        fit.precisions = precisions.map_or_else(|| fit.prior(bagged), |given| Ok(given.to_vec()))?;
        let coefs = fit.maximise(bagged)?;
        Ok((fit, coefs))
    }

    /// The information with the prior's, factorised.
    pub fn information(&self) -> Result<Cholesky> {
        let mut information = self.products(self.classes.each_ref().map(|class| class.weight))?;
        information.factorise(&vec![true; self.precisions.len()], self.width);
        Ok(information)
    }

    /// The upper triangle of the score's variance if the model is true and the rows are independent.
    pub fn score_variance(&self) -> Result<Vec<f64>> {
        Ok(self.products([self.classes[0].weight * self.classes[1].weight; 2])?.matrix)
    }

    /// Wider for terms whose coefficients are rightly large: collinear ones, and those scaled by an outlier.
    fn prior(&mut self, bagged: &[f64]) -> Result<Vec<f64>> {
        let size = bagged.len();
        self.fitted.iter_mut().for_each(|fitted| fitted.weights.fill(Block::ONES));
        let mut factors = self.products([1.0; 2])?;
        let sums = factors.matrix.clone();
        factors.factorise(&vec![true; size], self.width);
        let inverse = factors.inverse();
        let precision = |term: usize| {
            let variation = sums[term * size + term] - sums[term] * sums[term] / sums[0];
            let inflation = (inverse[term * size + term] * variation).max(1.0);
            let excess = 2.0 * (bagged[term].abs() - PRIOR_DEVIATION).max(0.0);
            (inflation * PRIOR_DEVIATION * PRIOR_DEVIATION + excess * excess).recip()
        };
        Ok(std::iter::once(0.0).chain((1..size).map(precision)).collect())
    }

    /// Newton's method. It leaves `fitted` at the coefficients that it returns.
    fn maximise(&mut self, start: &[f64]) -> Result<Vec<f64>> {
        let zeros = vec![0.0; start.len()];
        let helps = self.evaluate(start).0 > self.evaluate(&zeros).0;
        let mut coefs = if helps { start.to_vec() } else { zeros };
        let (mut objective, mut gradient) = self.evaluate(&coefs);
        'search: for _ in 0..MOST_STEPS {
            self.job.check()?;
            let mut step = gradient.clone();
            self.information()?.solve(&mut step);
            if dot(&step, &gradient) < LEAST_GAIN {
                break;
            }
            for _ in 0..MOST_RETREATS {
                let next: Vec<_> = coefs.iter().zip(&step).map(|(coef, change)| coef + change).collect();
                let reached = self.evaluate(&next);
                if reached.0 > objective {
                    (coefs, (objective, gradient)) = (next, reached);
                    continue 'search;
                }
                step.iter_mut().for_each(|change| *change /= 2.0);
            }
            self.evaluate(&coefs);
            break;
        }
        Ok(coefs)
    }

    /// The penalised log-likelihood and its gradient.
    fn evaluate(&mut self, coefs: &[f64]) -> (f64, Vec<f64>) {
        let mut total: Vec<_> = coefs.iter().zip(&self.precisions).map(|(coef, by)| -coef * by).collect();
        let mut objective = 0.5 * dot(&total, coefs);
        for (Class { design, weight }, fitted) in self.classes.iter().zip(&mut self.fitted) {
            let mut gradient = vec![0.0; coefs.len()];
            let score = self.width.dispatch(Likelihood { design, coefs, fitted, gradient: &mut gradient });
            objective += weight * score.log_likelihood;
            subtract(&mut total, -weight, &gradient);
        }
        (objective, total)
    }

    /// XᵀWX with each class's variances times its factor, plus the prior's precisions.
    fn products(&self, factors: [f64; 2]) -> Result<Cholesky> {
        let mut sums = Cholesky::zeros(self.precisions.len());
        for ((class, fitted), factor) in self.classes.iter().zip(&self.fitted).zip(factors) {
            let scaled = |block: &Block| Block(block.0.map(|variance| variance * factor));
            let weights: Vec<_> = fitted.weights.iter().map(scaled).collect();
            class.design.add_products(&weights, &mut sums.matrix, self.width, self.job)?;
        }
        sums.diagonal().zip(&self.precisions).for_each(|(cell, precision)| *cell += precision);
        Ok(sums)
    }
}
