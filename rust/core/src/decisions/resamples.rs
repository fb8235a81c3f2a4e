//! Resamples, as a weight for every row. A block of them is laid side by side, in the lanes of vectors.

use std::ops::Range;

use crate::random::Seed;
use crate::{Result, ensure};

/// Resamples in a block: seven vectors of 16 floats, which hold the usual hundred.
pub const LANES: usize = 112;
/// The lanes, rounded up to whole vectors of bytes.
pub const PADDED: usize = 128;
/// Counts are exact in `f32` up to here.
const MOST_DRAWS: u64 = 1 << 24;

/// A set of lanes, one bit each.
pub type LaneSet = u128;

/// The lanes whose figure passes a test.
#[inline(always)]
pub fn lanes_where(figures: &[f32; LANES], test: impl Fn(f32) -> bool) -> LaneSet {
    let mut lanes = 0;
    for (part, figures) in figures.chunks_exact(16).enumerate() {
        let mut bits = 0u16;
        for (lane, &figure) in figures.iter().enumerate() {
            bits |= u16::from(test(figure)) << lane;
        }
        lanes |= LaneSet::from(bits) << (16 * part);
    }
    lanes
}

pub enum Draws {
    /// The units of each resample.
    Given(Vec<Vec<u32>>),
    /// Each resample draws `size` units with replacement from every stratum.
    Random { strata: Vec<Vec<u32>>, size: usize, count: usize, seed: Seed },
}

pub struct Resamples {
    /// What is drawn to draw each row: the row itself under another number, or its group.
    units: Vec<u32>,
    draws: Draws,
}

impl Resamples {
    pub fn new(units: Vec<u32>, draws: Draws) -> Result<Self> {
        let (Draws::Given(lists) | Draws::Random { strata: lists, .. }) = &draws;
        let known =
            |list: &Vec<u32>| !list.is_empty() && list.iter().all(|&unit| (unit as usize) < units.len());
        let sized = !matches!(draws, Draws::Random { size, .. } if size as u64 > MOST_DRAWS);
        ensure!(known(&units) && lists.iter().all(known) && sized, "the resamples are damaged");
        Ok(Self { units, draws })
    }

    pub fn parts(&self) -> (&[u32], &Draws) {
        (&self.units, &self.draws)
    }

    pub fn count(&self) -> usize {
        match &self.draws {
            Draws::Given(lists) => lists.len(),
            Draws::Random { count, .. } => *count,
        }
    }

    pub fn n_rows(&self) -> usize {
        self.units.len()
    }

    /// How often a resample holds each row.
    pub fn weights(&self, resample: usize) -> Result<Vec<u32>> {
        let mut drawn = vec![0; self.units.len()];
        match &self.draws {
            Draws::Given(lists) => lists[resample].iter().for_each(|&unit| drawn[unit as usize] += 1),
            Draws::Random { strata, size, seed, .. } => {
                let mut stream = seed.child(resample).stream();
                for stratum in strata {
                    (0..*size).for_each(|_| drawn[stratum[stream.below(stratum.len())] as usize] += 1);
                }
            }
        }
        let weights: Vec<u32> = self.units.iter().map(|&unit| drawn[unit as usize]).collect();
        let total: u64 = weights.iter().map(|&weight| u64::from(weight)).sum();
        ensure!(total <= MOST_DRAWS, "A resample holds {total} rows, and the limit is {MOST_DRAWS}.");
        Ok(weights)
    }

    /// Cuts a span of resamples into blocks of about equal size.
    pub fn blocks(&self, span: Range<usize>) -> impl Iterator<Item = Result<Block>> {
        let count = span.len().div_ceil(LANES);
        let edge = move |block| span.start + span.len() * block / count;
        (0..count).map(move |block| Block::new(self, edge(block)..edge(block + 1)))
    }
}

/// One byte of a row's weight in each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Bytes(pub [u8; PADDED]);

pub struct Block {
    pub resamples: Range<usize>,
    /// For each row, the lowest byte first. Only a weight above 255 calls for a second plane.
    pub planes: Vec<Vec<Bytes>>,
    /// For each word of a row set, the lanes that hold each of its rows, and then none.
    pub holders: Vec<[LaneSet; 65]>,
    /// So many rows' weights fit in a byte.
    rows_in_byte: usize,
}

impl Block {
    fn new(all: &Resamples, resamples: Range<usize>) -> Result<Self> {
        let blank = || crate::memory::filled(Bytes([0; PADDED]), all.n_rows());
        let (mut planes, mut holders) =
            (vec![blank()], crate::memory::filled([0; 65], all.n_rows().div_ceil(64)));
        for (lane, resample) in resamples.clone().enumerate() {
            for (row, weight) in all.weights(resample)?.into_iter().enumerate() {
                holders[row / 64][row % 64] |= LaneSet::from(weight > 0) << lane;
                while u64::from(weight) >> (8 * planes.len()) > 0 {
                    planes.push(blank());
                }
                planes
                    .iter_mut()
                    .zip(weight.to_le_bytes())
                    .for_each(|(plane, byte)| plane[row].0[lane] = byte);
            }
        }
        let heaviest = planes.iter().flatten().flat_map(|bytes| bytes.0).fold(1, u8::max);
        Ok(Self { resamples, planes, holders, rows_in_byte: usize::from(u8::MAX / heaviest) })
    }

    /// The lanes' totals of one plane over some rows, which must fit in 16 bits.
    #[inline(always)]
    pub fn short_count(&self, plane: &[Bytes], rows: &[u32]) -> [u16; PADDED] {
        let mut totals = [0u16; PADDED];
        for batch in rows.chunks(self.rows_in_byte) {
            let mut sums = [0u8; PADDED];
            for &row in batch {
                let bytes = &plane[row as usize].0;
                for lane in 0..PADDED {
                    sums[lane] += bytes[lane];
                }
            }
            for lane in 0..PADDED {
                totals[lane] += u16::from(sums[lane]);
            }
        }
        totals
    }

    /// The lanes' total weights over some rows.
    #[inline(always)]
    pub fn count(&self, rows: &[u32]) -> [f32; LANES] {
        let (mut totals, mut scale) = ([0.0; LANES], 1.0);
        for plane in &self.planes {
            // 257 full bytes fit in a 16-bit sum.
            for batch in rows.chunks(257 * self.rows_in_byte) {
                let sums = self.short_count(plane, batch);
                for lane in 0..LANES {
                    totals[lane] += scale * f32::from(sums[lane]);
                }
            }
            scale *= 256.0;
        }
        totals
    }

    /// The lanes' weighted sums of two figures over some rows.
    #[inline(always)]
    pub fn sum(
        &self,
        rows: &[u32],
        figures: &[[f64; 2]],
        first: &mut [f64; LANES],
        second: &mut [f64; LANES],
    ) {
        // As many sums as stay in registers.
        const STRIP: usize = LANES / 2;
        (*first, *second) = ([0.0; LANES], [0.0; LANES]);
        let mut scale = 1.0;
        for plane in &self.planes {
            for start in (0..self.resamples.len()).step_by(STRIP) {
                let (mut a, mut b) = ([0.0; STRIP], [0.0; STRIP]);
                for &row in rows {
                    let (bytes, [x, y]) =
                        (&plane[row as usize].0[start..start + STRIP], figures[row as usize]);
                    for lane in 0..STRIP {
                        a[lane] += f64::from(bytes[lane]) * x;
                        b[lane] += f64::from(bytes[lane]) * y;
                    }
                }
                let (first, second) = (&mut first[start..start + STRIP], &mut second[start..start + STRIP]);
                for lane in 0..STRIP {
                    first[lane] += scale * a[lane];
                    second[lane] += scale * b[lane];
                }
            }
            scale *= 256.0;
        }
    }
}
