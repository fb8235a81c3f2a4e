//! The shuffled responses.
//!
//! The grid holds [`BATCH`] shuffles side by side. Reading its rows in a freshly shuffled order gives that
//! many new shuffles for the price of one. Any two shuffles of this grid are independent, so a p-value is as
//! precise as from separate draws. The observed order is the grid's first cell, and no different from the rest.

use std::ops::Range;

use crate::Result;
use crate::memory::Room;
use crate::parallel::Job;
use crate::random::Seed;

pub const BATCH: usize = 64;

/// One number for each of the shuffles that are evaluated together.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub struct PerShuffle(pub [f32; BATCH]);

impl PerShuffle {
    pub const ZERO: Self = Self([0.0; BATCH]);

    #[inline(always)]
    pub fn update(&mut self, other: &Self, combine: impl Fn(f32, f32) -> f32) {
        for lane in 0..BATCH {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
    }
}

pub struct ShuffleGrid {
    /// By channel, then by unit.
    pub channels: Vec<Vec<PerShuffle>>,
    strata: Vec<Range<usize>>,
    seed: Seed,
}

impl ShuffleGrid {
    /// `response` has one column a channel, and units move only within their stratum.
    pub fn new(response: &[Vec<f64>], strata: Vec<Range<usize>>, seed: Seed, job: &Job) -> Result<Self> {
        let mut grid = Self { channels: Vec::new(), strata, seed };
        let orders = job.map(0..BATCH, |lane| {
            let mut order = Vec::new();
            grid.lane_order(lane, &mut order);
            Ok(order)
        })?;
        grid.channels = job.map(response, |channel| {
            let values: Vec<f32> = channel.iter().map(|&value| value as f32).collect();
            let row =
                |unit: usize| PerShuffle(std::array::from_fn(|lane| values[orders[lane][unit] as usize]));
            let mut rows = Vec::new();
            rows.with_room(values.len());
            for first in (0..values.len()).step_by(4096) {
                job.check()?;
                rows.extend((first..values.len().min(first + 4096)).map(row));
            }
            Ok(rows)
        })?;
        Ok(grid)
    }

    /// The unit whose response each row of the grid holds in one lane.
    pub fn lane_order(&self, lane: usize, out: &mut Vec<u32>) {
        self.order(self.seed.child(0), lane, out);
    }

    /// The order in which a batch reads the grid's rows.
    pub fn batch_order(&self, batch: usize, out: &mut Vec<u32>) {
        self.order(self.seed.child(1), batch, out);
    }

    fn order(&self, family: Seed, index: usize, out: &mut Vec<u32>) {
        out.clear();
        out.extend(0..self.strata.last().map_or(0, |stratum| stratum.end as u32));
        if index > 0 {
            let mut stream = family.child(index).stream();
            self.strata.iter().for_each(|stratum| stream.shuffle(&mut out[stratum.clone()]));
        }
    }
}
