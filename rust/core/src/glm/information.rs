//! The information matrix of a draw, factorised.
//!
//! The block of a [`Factor`] is diagonal. Eliminating it leaves the products of the other terms, each measured
//! from its mean in the row's level, so the work grows only linearly with the levels. Missing values count as
//! one more level here. That changes the steps to a maximum of the likelihood, and not the maximum.

use super::design::Design;
use super::factor::Factor;
use super::lanes::{Block, LANES};
use crate::Result;
use crate::linalg::{Cholesky, dot, subtract};
use crate::parallel::Job;
use crate::simd::Width;

/// A departure from a level's mean of this share of the value is rounding.
const ROUNDING: f64 = 1e-12;

pub struct Information {
    pub columns: Cholesky,
    pub levels: Option<Levels>,
}

/// By slot of the factor.
pub struct Levels {
    /// Of the diagonal, and 0 for a slot without an indicator or without rows.
    pub reciprocals: Vec<f64>,
    /// One row of the columns' weighted means a slot.
    means: Vec<f64>,
    /// The design less those means.
    pub centred: Design,
}

impl Information {
    pub fn zeros(design: &Design) -> Self {
        let levels = design.factor.as_ref().map(|factor| Levels {
            reciprocals: vec![0.0; factor.n_slots()],
            means: vec![0.0; factor.n_slots() * design.n_terms],
            centred: design.clone(),
        });
        Self { columns: Cholesky::zeros(design.n_terms), levels }
    }

    /// Tells whether all the `free` terms can be estimated. `precisions` are those of a prior, if any.
    pub fn update(
        &mut self,
        design: &Design,
        weights: &[Block],
        precisions: &[f64],
        free: &[bool],
        width: Width,
        job: &Job,
    ) -> Result<bool> {
        let Self { columns, levels } = self;
        let size = design.n_terms;
        columns.matrix.fill(0.0);
        if let Some((levels, factor)) = levels.as_mut().zip(design.factor.as_ref()) {
            let precisions = precisions.get(size..).unwrap_or_default();
            levels.update(design, factor, weights, precisions);
            levels.centred.add_products(weights, &mut columns.matrix, width, job)?;
            for (means, precision) in levels.means.chunks_exact(size).zip(precisions) {
                let lines = columns.matrix.chunks_exact_mut(size).zip(means);
                lines.for_each(|(line, mean)| subtract(line, -precision * mean, means));
            }
        } else {
            design.add_products(weights, &mut columns.matrix, width, job)?;
        }
        columns.diagonal().zip(precisions).for_each(|(cell, precision)| *cell += precision);
        columns.factorise(&free[..size], width);
        Ok(self.kept().eq(free.iter().copied()))
    }

    pub fn kept(&self) -> impl Iterator<Item = bool> {
        let indicators =
            self.levels.iter().flat_map(|levels| &levels.reciprocals[..levels.reciprocals.len() - 2]);
        self.columns.kept().chain(indicators.map(|&reciprocal| reciprocal > 0.0))
    }

    pub fn log_determinant(&self) -> f64 {
        let levels = self.levels.iter().flat_map(|levels| &levels.reciprocals).filter(|&&value| value > 0.0);
        self.columns.log_determinant() - levels.map(|&value| libm::log(value)).sum::<f64>()
    }

    pub fn divide(&mut self, divisor: f64) {
        let levels = self.levels.iter_mut().flat_map(|levels| &mut levels.reciprocals);
        self.columns.reciprocals.iter_mut().chain(levels).for_each(|reciprocal| *reciprocal *= divisor);
    }

    /// Replaces a right-hand side by the solution, which is 0 for the terms left out.
    pub fn solve(&self, vector: &mut [f64]) {
        let Some(Levels { reciprocals, means, .. }) = &self.levels else { return self.columns.solve(vector) };
        let (columns, indicators) = vector.split_at_mut(self.columns.reciprocals.len());
        let means = means.chunks_exact(columns.len());
        indicators.iter().zip(means.clone()).for_each(|(&value, means)| subtract(columns, value, means));
        self.columns.solve(columns);
        for ((value, means), reciprocal) in indicators.iter_mut().zip(means).zip(reciprocals) {
            *value = *value * reciprocal - dot(means, columns);
        }
    }
}

impl Levels {
    fn update(&mut self, design: &Design, factor: &Factor, weights: &[Block], precisions: &[f64]) {
        let Self { reciprocals, means, centred } = self;
        let size = design.n_terms;
        means.fill(0.0);
        for ((band, slots), weights) in design.bands().zip(factor.bands()).zip(weights) {
            for lane in 0..LANES {
                let weight = weights.0[lane] * band[0].0[lane];
                let sums = means[slots[lane] as usize * size..][..size].iter_mut();
                sums.zip(band).for_each(|(sum, block)| *sum += weight * block.0[lane]);
            }
        }
        for (slot, (means, reciprocal)) in means.chunks_exact_mut(size).zip(reciprocals).enumerate() {
            let total = means[0] + precisions.get(slot).unwrap_or(&0.0);
            *reciprocal = if total > 0.0 && slot <= factor.n_indicators() { total.recip() } else { 0.0 };
            means.iter_mut().for_each(|mean| *mean *= *reciprocal);
        }
        for ((band, slots), out) in design.bands().zip(factor.bands()).zip(centred.bands_mut()) {
            for lane in 0..LANES {
                let means = &means[slots[lane] as usize * size..][..size];
                for ((out, block), mean) in out.iter_mut().zip(band).zip(means) {
                    let departure = block.0[lane] - band[0].0[lane] * mean;
                    out.0[lane] = if departure.abs() > ROUNDING * mean.abs() { departure } else { 0.0 };
                }
            }
        }
    }
}
