//! Evaluates a run of probes on one batch of shuffles.

use pulp::{Simd, WithSimd};

use super::panel::{Lanes, Panel};
use super::probe::Probe;
use super::products::Products;
use crate::simd::Width;

/// Products in a bank, so that they stay in the second-level cache.
const MOST_PRODUCTS: usize = 1024;
/// Keeps a shuffle that leaves the response constant in a feature's known rows from dividing by zero.
const SMALLEST_SPREAD: f32 = 1e-4;

pub struct Bank<'a> {
    probes: &'a [&'a Probe],
    channels: usize,
    main: Products<'a>,
    spreads: Products<'a>,
}

#[derive(Default)]
pub struct Scratch {
    tile: Vec<Lanes>,
    main: Vec<Lanes>,
    spreads: Vec<Lanes>,
}

impl<'a> Bank<'a> {
    pub fn divide(probes: &'a [&'a Probe], channels: usize) -> Vec<&'a [&'a Probe]> {
        let (mut runs, mut start, mut products) = (Vec::new(), 0, 0);
        for (index, probe) in probes.iter().enumerate() {
            products += probe.vectors.len() * channels;
            if products >= MOST_PRODUCTS || index + 1 == probes.len() {
                runs.push(&probes[start..=index]);
                (start, products) = (index + 1, 0);
            }
        }
        runs
    }

    pub fn new(probes: &'a [&'a Probe], channels: usize) -> Self {
        let main = Products::new(probes.iter().flat_map(|probe| &probe.vectors));
        let spreads =
            Products::new(probes.iter().flat_map(|probe| &probe.spread).map(|spread| &spread.vector));
        Self { probes, channels, main, spreads }
    }

    /// Calls `found(statistics)` for each probe in turn. The panel's last channel is the energy if any
    /// probe has a spread.
    pub fn evaluate(
        &self,
        width: Width,
        panel: &Panel,
        order: &[u32],
        scratch: &mut Scratch,
        found: impl FnMut(&Lanes),
    ) {
        width.dispatch(Evaluation { bank: self, panel, order, scratch, found });
    }
}

struct Evaluation<'a, F> {
    bank: &'a Bank<'a>,
    panel: &'a Panel,
    order: &'a [u32],
    scratch: &'a mut Scratch,
    found: F,
}

impl<F: FnMut(&Lanes)> WithSimd for Evaluation<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (Bank { probes, channels, main, spreads }, scratch) = (self.bank, self.scratch);
        for (products, out, channels) in
            [(main, &mut scratch.main, *channels), (spreads, &mut scratch.spreads, channels + 1)]
        {
            let length = channels * products.n_slots();
            out.resize(length.max(out.len()), Lanes::ZERO);
            for (channel, out) in out[..length].chunks_mut(products.n_slots().max(1)).enumerate() {
                products.compute(simd, &self.panel.channels[channel], self.order, &mut scratch.tile, out);
            }
        }

        let add_square = |sum: f32, value: f32| sum + value * value;
        let (mut slots, mut spread_slots) = (&main.slots[..], spreads.slots.iter());
        for probe in *probes {
            let own;
            (own, slots) = slots.split_at(probe.vectors.len());
            let product =
                |vector: usize, channel: usize| &scratch.main[channel * main.n_slots() + own[vector]];
            let mut statistics = Lanes::ZERO;
            if let Some(whitening) = &probe.whitening {
                for row in whitening {
                    let mut component = Lanes::ZERO;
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
            if let Some(spread) = &probe.spread
                && let Some(slot) = spread_slots.next()
            {
                let product = |channel: usize| &scratch.spreads[channel * spreads.n_slots() + slot];
                let mut ratios = Lanes::ZERO;
                for channel in 0..*channels {
                    ratios.update(product(channel), add_square);
                }
                statistics
                    .update(&ratios, |statistic, squares| (statistic - spread.centring * squares).max(0.0));
                ratios.update(product(*channels), |squares, energy| {
                    spread.constant + spread.by_energy * energy - spread.by_mean * squares
                });
                statistics.update(&ratios, |statistic, ratio| statistic / ratio.max(SMALLEST_SPREAD));
            }
            (self.found)(&statistics);
        }
    }
}
