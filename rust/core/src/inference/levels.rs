//! The response summed over each level of an unordered feature.

use super::subset::Subset;

const NO_SLOT: u32 = u32::MAX;

/// Levels that occur get *slots*, in the order of their first rows, so absent levels cost nothing.
#[derive(Default)]
pub struct LevelSums {
    slot_of_level: Vec<u32>,
    pub levels: Vec<u32>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
    sums: Vec<f64>,
    n_channels: usize,
}

impl LevelSums {
    /// `codes` holds the level of each row of the subset, or NaN.
    pub fn fill(&mut self, subset: &Subset, codes: &[f64], n_levels: usize) {
        self.levels.drain(..).for_each(|level| self.slot_of_level[level as usize] = NO_SLOT);
        self.slot_of_level.resize(n_levels.max(self.slot_of_level.len()), NO_SLOT);
        self.weights.clear();
        self.counts.clear();
        self.sums.clear();
        self.n_channels = subset.n_channels();
        for (position, &code) in codes.iter().enumerate().filter(|(_, code)| !code.is_nan()) {
            let slot = &mut self.slot_of_level[code as u32 as usize];
            if *slot == NO_SLOT {
                *slot = self.levels.len() as u32;
                self.levels.push(code as u32);
                self.weights.push(0.0);
                self.counts.push(0.0);
                self.sums.resize(self.sums.len() + self.n_channels, 0.0);
            }
            let slot = *slot as usize;
            self.weights[slot] += subset.weights[position];
            self.counts[slot] += subset.counts[position];
            subset.accumulate(position, 1.0, &mut self.sums[slot * self.n_channels..][..self.n_channels]);
        }
    }

    pub fn n_slots(&self) -> usize {
        self.levels.len()
    }

    #[inline]
    pub fn sums(&self, slot: usize) -> &[f64] {
        &self.sums[slot * self.n_channels..][..self.n_channels]
    }

    /// The slot of one of the `codes` that filled it.
    #[inline]
    pub fn slot_of(&self, code: f64) -> usize {
        self.slot_of_level[code as usize] as usize
    }

    /// The positions in each slot, for the `codes` that filled it.
    pub fn members(&self, codes: &[f64]) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.n_slots()];
        for (position, &code) in codes.iter().enumerate().filter(|(_, code)| !code.is_nan()) {
            members[self.slot_of(code)].push(position as u32);
        }
        members
    }
}
