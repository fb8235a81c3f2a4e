//! The indicators of one predictor with many levels. A row has at most one, so they need no columns.

use super::design::Design;
use super::lanes::{Block, LANES};
use super::separation::Separation;
use crate::linalg::{dot, subtract};
use crate::memory;

/// Each row's slot: the position of its indicator, and after those one for missing values and one for the
/// first level.
#[derive(Clone)]
pub struct Factor {
    /// What each indicator is where the value is missing.
    fills: Vec<f64>,
    pub slots: Vec<u32>,
}

impl Factor {
    pub fn new(fills: Vec<f64>, n_rows: usize) -> Self {
        let slots = memory::filled(fills.len() as u32 + 1, n_rows.next_multiple_of(LANES));
        Self { fills, slots }
    }

    pub fn n_indicators(&self) -> usize {
        self.fills.len()
    }

    pub fn n_slots(&self) -> usize {
        self.fills.len() + 2
    }

    /// What each slot adds to the log-odds.
    pub fn effects(&self, coefs: &[f64]) -> Vec<f64> {
        [coefs, &[dot(coefs, &self.fills), 0.0]].concat()
    }

    /// The slots of a band's rows.
    #[inline(always)]
    pub fn bands(&self) -> &[[u32; LANES]] {
        self.slots.as_chunks().0
    }

    /// Adds each row's indicators, times its value in `by_row`, to `totals`.
    pub fn add_rows(&self, design: &Design, by_row: &[Block], totals: &mut [f64]) {
        let mut sums = vec![0.0; self.n_slots()];
        for ((band, slots), values) in design.bands().zip(self.bands()).zip(by_row) {
            (0..LANES).for_each(|lane| sums[slots[lane] as usize] += band[0].0[lane] * values.0[lane]);
        }
        subtract(totals, -1.0, &sums);
        subtract(totals, -sums[self.n_indicators()], &self.fills);
    }

    /// Whether only one class has some level.
    pub fn separation(&self, design: &Design) -> Option<Separation> {
        let mut classes = vec![[false; 2]; self.n_slots()];
        for (band, slots) in design.bands().zip(self.bands()) {
            for (&sign, &slot) in band[0].0.iter().zip(slots).filter(|(sign, _)| **sign != 0.0) {
                classes[slot as usize][usize::from(sign > 0.0)] = true;
            }
        }
        classes.remove(self.n_indicators());
        classes.iter().any(|[absent, present]| absent != present).then_some(Separation::Clean)
    }
}
