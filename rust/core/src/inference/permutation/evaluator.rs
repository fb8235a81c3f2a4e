//! Evaluates a run of forms on one batch of shuffles.

use pulp::{Simd, WithSimd};

use super::form::QuadraticForm;
use super::grid::{PerShuffle, ShuffleGrid};
use super::products::Products;
use crate::simd::Width;

/// Products in an evaluator, so that they stay in the second-level cache.
const MOST_PRODUCTS: usize = 1024;
/// Keeps a shuffle that leaves the response constant in a feature's known rows from dividing by zero.
const SMALLEST_VARIANCE: f32 = 1e-4;

pub struct Evaluator<'a> {
    forms: &'a [&'a QuadraticForm],
    channels: usize,
    main: Products<'a>,
    variances: Products<'a>,
}

#[derive(Default)]
pub struct Scratch {
    tile: Vec<PerShuffle>,
    main: Vec<PerShuffle>,
    variances: Vec<PerShuffle>,
}

impl<'a> Evaluator<'a> {
    pub fn divide(forms: &'a [&'a QuadraticForm], channels: usize) -> Vec<&'a [&'a QuadraticForm]> {
        let (mut runs, mut start, mut products) = (Vec::new(), 0, 0);
        for (index, form) in forms.iter().enumerate() {
            products += form.vectors.len() * channels;
            if products >= MOST_PRODUCTS || index + 1 == forms.len() {
                runs.push(&forms[start..=index]);
                (start, products) = (index + 1, 0);
            }
        }
        runs
    }

    pub fn new(forms: &'a [&'a QuadraticForm], channels: usize) -> Self {
        let main = Products::new(forms.iter().flat_map(|form| &form.vectors));
        let variances =
            Products::new(forms.iter().flat_map(|form| &form.variance).map(|variance| &variance.vector));
        Self { forms, channels, main, variances }
    }

    /// Calls `found(statistics)` for each form in turn. The grid's last channel is the energy if any
    /// form has a [`KnownVariance`](super::form::KnownVariance).
    pub fn evaluate(
        &self,
        width: Width,
        grid: &ShuffleGrid,
        order: &[u32],
        scratch: &mut Scratch,
        found: impl FnMut(&PerShuffle),
    ) {
        width.dispatch(Evaluation { evaluator: self, grid, order, scratch, found });
    }
}

struct Evaluation<'a, F> {
    evaluator: &'a Evaluator<'a>,
    grid: &'a ShuffleGrid,
    order: &'a [u32],
    scratch: &'a mut Scratch,
    found: F,
}

impl<F: FnMut(&PerShuffle)> WithSimd for Evaluation<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (Evaluator { forms, channels, main, variances }, scratch) = (self.evaluator, self.scratch);
        for (products, out, channels) in
            [(main, &mut scratch.main, *channels), (variances, &mut scratch.variances, channels + 1)]
        {
            let length = channels * products.n_slots();
            out.resize(length.max(out.len()), PerShuffle::ZERO);
            for (channel, out) in out[..length].chunks_mut(products.n_slots().max(1)).enumerate() {
                products.compute(simd, &self.grid.channels[channel], self.order, &mut scratch.tile, out);
            }
        }

        let add_square = |sum: f32, value: f32| sum + value * value;
        let (mut slots, mut variance_slots) = (&main.slots[..], variances.slots.iter());
        for form in *forms {
            let own;
            (own, slots) = slots.split_at(form.vectors.len());
            let product =
                |vector: usize, channel: usize| &scratch.main[channel * main.n_slots() + own[vector]];
            let mut statistics = PerShuffle::ZERO;
            if let Some(whitening) = &form.whitening {
                for row in whitening {
                    let mut component = PerShuffle::ZERO;
                    for &(column, factor) in row {
                        let product = product(column / channels, column % channels);
                        component.update(product, |sum, value| sum + factor as f32 * value);
                    }
                    statistics.update(&component, add_square);
                }
            } else {
                for vector in 0..own.len() {
                    for channel in 0..*channels {
                        statistics.update(product(vector, channel), add_square);
                    }
                }
            }
            if let Some(variance) = &form.variance
                && let Some(slot) = variance_slots.next()
            {
                let product = |channel: usize| &scratch.variances[channel * variances.n_slots() + slot];
                let mut ratios = PerShuffle::ZERO;
                for channel in 0..*channels {
                    ratios.update(product(channel), add_square);
                }
                statistics
                    .update(&ratios, |statistic, squares| (statistic - variance.centring * squares).max(0.0));
                ratios.update(product(*channels), |squares, energy| {
                    variance.constant + variance.by_energy * energy - variance.by_mean * squares
                });
                statistics.update(&ratios, |statistic, ratio| statistic / ratio.max(SMALLEST_VARIANCE));
            }
            (self.found)(&statistics);
        }
    }
}
