//! The linear statistic within blocks, where it has no closed form.

use std::ops::Range;

use crate::linalg::{Cholesky, dot};
use crate::memory;

/// Units sorted by block, without the blocks that hold a single one, and their response centred in each.
pub struct Blocked {
    /// The unit at each place.
    pub units: Vec<u32>,
    pub spans: Vec<Range<usize>>,
    pub weights: Vec<f64>,
    /// By channel, then by place.
    pub response: Vec<Vec<f64>>,
    /// By block, the response's covariance matrix.
    covariances: Vec<f64>,
}

/// A feature's linear statistic, indexed by the feature's column and then by channel.
pub struct Moments {
    pub t: Vec<f64>,
    /// Of the covariance of `t`.
    pub factors: Cholesky,
    /// By block, the sum of squares of the feature's centred columns.
    pub squares: Vec<f64>,
}

impl Blocked {
    /// Every argument has one entry a unit; `response` has that for each channel.
    pub fn new(blocks: &[u32], weights: &[f64], counts: &[f64], response: &[Vec<f64>]) -> Self {
        memory::expect(blocks.len() * (24 + 16 * response.len()));
        let mut sorted: Vec<u32> = (0..blocks.len() as u32).collect();
        sorted.sort_by_key(|&unit| blocks[unit as usize]);
        let (mut units, mut spans, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        for block in sorted.chunk_by(|&a, &b| blocks[a as usize] == blocks[b as usize]) {
            let size: f64 = block.iter().map(|&unit| counts[unit as usize]).sum();
            if size > 1.0 {
                spans.push(units.len()..units.len() + block.len());
                units.extend(block);
                sizes.push(size);
            }
        }
        let weights = units.iter().map(|&unit: &u32| weights[unit as usize]).collect();
        let mut blocked = Self { units, spans, weights, response: Vec::new(), covariances: Vec::new() };
        blocked.response = response.iter().map(|channel| blocked.centre(channel)).collect();

        let weighted: Vec<_> = blocked.response.iter().map(|channel| blocked.weigh(channel)).collect();
        for (span, size) in blocked.spans.iter().zip(sizes) {
            let divisor = blocked.weights[span.clone()].iter().sum::<f64>() * (1.0 - 1.0 / size);
            for (a, b) in weighted.iter().flat_map(|a| blocked.response.iter().map(move |b| (a, b))) {
                blocked.covariances.push(dot(&a[span.clone()], &b[span.clone()]) / divisor);
            }
        }
        blocked
    }

    pub fn covariance(&self, block: usize) -> &[f64] {
        let size = self.response.len().pow(2);
        &self.covariances[block * size..][..size]
    }

    /// Takes one value a unit to one a place, centred in each block. Missing values become zero.
    pub fn centre(&self, by_unit: &[f64]) -> Vec<f64> {
        let mut values = memory::collected(self.units.iter().map(|&unit| by_unit[unit as usize]));
        for span in &self.spans {
            centre_known(&mut values[span.clone()], &self.weights[span.clone()]);
        }
        values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
        values
    }

    fn weigh(&self, values: &[f64]) -> Vec<f64> {
        memory::collected(values.iter().zip(&self.weights).map(|(value, weight)| value * weight))
    }

    /// For a feature's centred scores.
    pub fn moments(&self, scores: &[f64]) -> Moments {
        let (weighted, mut factors) = (self.weigh(scores), Cholesky::zeros(self.response.len()));
        let squares: Vec<_> =
            self.spans.iter().map(|span| dot(&weighted[span.clone()], &scores[span.clone()])).collect();
        for (block, squares) in squares.iter().enumerate() {
            let cells = factors.matrix.iter_mut().zip(self.covariance(block));
            cells.for_each(|(cell, covariance)| *cell += squares * covariance);
        }
        factors.factorise_covariance();
        Moments { t: self.response.iter().map(|channel| dot(&weighted, channel)).collect(), factors, squares }
    }
}

/// Subtracts the weighted mean of the values that are not NaN. Equal values become exactly zero.
pub fn centre_known(values: &mut [f64], weights: &[f64]) {
    let Some(&origin) = values.iter().find(|value| !value.is_nan()) else { return };
    let known = values.iter().zip(weights).filter(|(value, _)| !value.is_nan());
    let (sum, weight) = known
        .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * (value - origin), total + weight));
    values.iter_mut().for_each(|value| *value = (*value - origin) - sum / weight);
}
