//! Takes a tile of rows through a plan.
//!
//! If each feature is known with the chance t, a row goes to a fork's first child with the chance
//! `share + pull × trust(t)`. On the way down, each fork gets the chance of reaching it. On the way up, that is
//! replaced by its expected value, and its feature earns `pull × reach × slope(t) × (first − second)`. The sum
//! of this over the points of a quadrature rule is the Shapley value.
//!
//! Lanes never mix and every multiply-add is fused, so all widths give the same bits.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::plan::{Fork, NOWHERE, Plan, SPARE, Step};
use super::quadrature::Point;
use super::tile::{Lane, ROWS, Tile};
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// More points take several passes, which keeps the path in the nearest cache.
const MOST_POINTS: usize = 6;
pub const LANES_PER_LEVEL: usize = 2 * MOST_POINTS + 1;
const STEPS_BETWEEN_CHECKS: usize = 20_000;

pub fn run(width: Width, plan: &Plan, tile: &mut Tile, job: &Job) -> Result<()> {
    let mut unchecked = 0;
    for walk in &plan.walks {
        let (steps, points) = (&plan.steps[walk.steps.clone()], &plan.points[walk.points.clone()]);
        for points in points.chunks(points.len().div_ceil(points.len().div_ceil(MOST_POINTS))) {
            match points.len() {
                1 => width.dispatch(Pass::<1> { plan, steps, points, tile }),
                2 => width.dispatch(Pass::<2> { plan, steps, points, tile }),
                3 => width.dispatch(Pass::<3> { plan, steps, points, tile }),
                4 => width.dispatch(Pass::<4> { plan, steps, points, tile }),
                5 => width.dispatch(Pass::<5> { plan, steps, points, tile }),
                _ => width.dispatch(Pass::<MOST_POINTS> { plan, steps, points, tile }),
            }
            unchecked += steps.len();
            if unchecked > STEPS_BETWEEN_CHECKS {
                job.check()?;
                unchecked = 0;
            }
        }
    }
    Ok(())
}

/// What is kept at one depth of the path.
#[derive(Clone, Copy)]
#[repr(C)]
struct Level<const POINTS: usize> {
    /// For a first and a second child, at each point: its reach, and once it is done its expected value.
    children: [[Lane; POINTS]; 2],
    /// Of the one of them that is on the path. Zero for rows that have left the path on its feature before.
    pulls: Lane,
}

// SAFETY: it consists of lanes alone.
unsafe impl<const POINTS: usize> Zeroable for Level<POINTS> {}
// SAFETY: as above.
unsafe impl<const POINTS: usize> Pod for Level<POINTS> {}

struct Pass<'a, const POINTS: usize> {
    plan: &'a Plan,
    steps: &'a [Step],
    points: &'a [Point],
    tile: &'a mut Tile,
}

impl<const POINTS: usize> WithSimd for Pass<'_, POINTS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { plan, steps, points, tile } = self;
        let path: &mut [Level<POINTS>] =
            bytemuck::cast_slice_mut(&mut tile.path[..plan.n_levels * (2 * POINTS + 1)]);
        let n_vectors = tile.n_rows.min(ROWS).div_ceil(S::F64_LANES);
        for (reach, point) in path[0].children[0].iter_mut().zip(points) {
            reach.0 = [point.weight; ROWS];
        }
        let (inputs, sums) = (&mut tile.inputs[..], &mut tile.sums[..]);
        let chances = from_fn(|at| points[at].chance);
        let mut walker = Walker { simd, n_vectors, chances, words: &plan.words, inputs, sums, path };
        macro_rules! take {
            ($method:ident, $fork:ident, $below:literal) => {{
                let fork = &plan.forks[$fork as usize];
                match fork.is_repeat {
                    true => walker.$method::<$below, true>(fork),
                    false => walker.$method::<$below, false>(fork),
                }
            }};
        }
        for &step in steps {
            match step {
                Step::Twig(fork) => take!(up, fork, 0),
                Step::DownOne(fork) => take!(down, fork, 1),
                Step::DownTwo(fork) => take!(down, fork, 2),
                Step::UpOne(fork) => take!(up, fork, 1),
                Step::UpTwo(fork) => take!(up, fork, 2),
            }
        }
    }
}

struct Walker<'a, S, const POINTS: usize> {
    simd: S,
    n_vectors: usize,
    chances: [f64; POINTS],
    words: &'a [(u32, u64)],
    inputs: &'a mut [Lane],
    sums: &'a mut [Lane],
    path: &'a mut [Level<POINTS>],
}

#[inline(always)]
fn get<S: Simd>(lane: &Lane, vector: usize) -> S::f64s {
    S::as_simd_f64s(&lane.0).0[vector]
}

#[inline(always)]
fn set<S: Simd>(lane: &mut Lane, vector: usize, value: S::f64s) {
    S::as_mut_simd_f64s(&mut lane.0).0[vector] = value;
}

impl<S: Simd, const POINTS: usize> Walker<'_, S, POINTS> {
    /// Shares the fork's reach among the `BELOW` children that are forks.
    #[inline(always)]
    fn down<const BELOW: usize, const REPEAT: bool>(&mut self, fork: &Fork) {
        let (simd, (trusts, _)) = (self.simd, self.trusts_and_slopes::<REPEAT>(fork));
        self.test_set(fork);
        let (above, [here, below, ..]) = self.path.split_at_mut(fork.depth as usize) else { unreachable!() };
        let test = Test::new::<REPEAT, POINTS>(simd, fork, self.inputs, above);
        let (own, share) = (&here.children[usize::from(fork.is_second)], simd.splat_f64s(fork.share));
        for vector in 0..self.n_vectors.min(ROWS / S::F64_LANES) {
            let pull = test.pull(vector);
            set::<S>(&mut here.pulls, vector, pull);
            for point in 0..POINTS {
                let reach = get::<S>(&own[point], vector);
                let first =
                    simd.mul_f64s(reach, simd.mul_add_f64s(pull, simd.splat_f64s(trusts[point]), share));
                set::<S>(&mut below.children[0][point], vector, first);
                if BELOW == 2 {
                    set::<S>(&mut below.children[1][point], vector, simd.sub_f64s(reach, first));
                }
            }
        }
    }

    /// Credits the fork's feature, and leaves its expected value in place of its reach.
    #[inline(always)]
    fn up<const BELOW: usize, const REPEAT: bool>(&mut self, fork: &Fork) {
        let (simd, (trusts, slopes)) = (self.simd, self.trusts_and_slopes::<REPEAT>(fork));
        if BELOW == 0 {
            self.test_set(fork);
        }
        let (above, [here, below, ..]) = self.path.split_at_mut(fork.depth as usize) else { unreachable!() };
        let test = (BELOW == 0).then(
            #[inline(always)]
            || Test::new::<REPEAT, POINTS>(simd, fork, self.inputs, above),
        );
        let (own, share) = (&mut here.children[usize::from(fork.is_second)], simd.splat_f64s(fork.share));
        let (sums, leaves) = (&mut self.sums[fork.sum as usize], fork.leaves);
        for vector in 0..self.n_vectors.min(ROWS / S::F64_LANES) {
            let pull = match &test {
                Some(test) => test.pull(vector),
                None => get::<S>(&here.pulls, vector),
            };
            let mut gain = simd.splat_f64s(0.0);
            for point in 0..POINTS {
                let first = if BELOW > 0 {
                    get::<S>(&below.children[0][point], vector)
                } else {
                    simd.splat_f64s(leaves[0])
                };
                let second = if BELOW > 1 {
                    get::<S>(&below.children[1][point], vector)
                } else {
                    simd.splat_f64s(leaves[1])
                };
                let (gap, trust) = (simd.sub_f64s(first, second), simd.splat_f64s(trusts[point]));
                let steep = if REPEAT { simd.mul_f64s(gap, simd.splat_f64s(slopes[point])) } else { gap };
                gain = simd.mul_add_f64s(get::<S>(&own[point], vector), steep, gain);
                let value = match BELOW {
                    // The same, in an order that leaves all but one operation outside the loop.
                    0 => simd.mul_add_f64s(
                        pull,
                        simd.mul_f64s(trust, gap),
                        simd.mul_add_f64s(share, gap, second),
                    ),
                    _ => simd.mul_add_f64s(simd.mul_add_f64s(pull, trust, share), gap, second),
                };
                set::<S>(&mut own[point], vector, value);
            }
            set::<S>(sums, vector, simd.mul_add_f64s(pull, gain, get::<S>(sums, vector)));
        }
    }

    /// At each point, the chance that the feature is known given the path so far, and that chance's slope.
    #[inline(always)]
    fn trusts_and_slopes<const REPEAT: bool>(&self, fork: &Fork) -> ([f64; POINTS], [f64; POINTS]) {
        let (mut trusts, mut slopes, share) = (self.chances, [1.0; POINTS], fork.earlier.share);
        if REPEAT {
            for (trust, slope) in trusts.iter_mut().zip(&mut slopes) {
                let inverse = 1.0 / (*trust + share * (1.0 - *trust));
                (*trust, *slope) = (*trust * inverse, share * inverse * inverse);
            }
        }
        (trusts, slopes)
    }

    /// Turns the test of a set into that of a threshold at zero.
    #[inline(always)]
    fn test_set(&mut self, fork: &Fork) {
        if fork.input == SPARE {
            let mut found = [0; ROWS];
            for &(lane, bits) in &self.words[fork.words[0] as usize..fork.words[1] as usize] {
                for (found, cell) in found.iter_mut().zip(&self.inputs[lane as usize].0) {
                    *found |= cell.to_bits() & bits;
                }
            }
            for (cell, found) in self.inputs[SPARE as usize].0.iter_mut().zip(found) {
                *cell = if found == 0 { 1.0 } else { 0.0 };
            }
        }
    }
}

/// A fork's test, in registers.
struct Test<'a, S: Simd> {
    simd: S,
    input: &'a Lane,
    sign: S::f64s,
    threshold: S::f64s,
    pulls: [S::f64s; 2],
    /// The pulls at the last split on the same feature, and that of the rows which followed the path there.
    earlier: Option<(&'a Lane, S::f64s)>,
}

impl<'a, S: Simd> Test<'a, S> {
    #[inline(always)]
    fn new<const REPEAT: bool, const POINTS: usize>(
        simd: S,
        fork: &Fork,
        inputs: &'a [Lane],
        above: &'a [Level<POINTS>],
    ) -> Self {
        let earlier = match REPEAT && fork.earlier.depth != NOWHERE {
            true => Some((&above[fork.earlier.depth as usize].pulls, simd.splat_f64s(fork.earlier.pull))),
            false => None,
        };
        Self {
            simd,
            input: &inputs[fork.input as usize],
            sign: simd.splat_f64s(f64::from_bits(fork.sign)),
            threshold: simd.splat_f64s(fork.threshold),
            pulls: [simd.splat_f64s(fork.pulls[0]), simd.splat_f64s(fork.pulls[1])],
            earlier,
        }
    }

    #[inline(always)]
    fn pull(&self, vector: usize) -> S::f64s {
        let simd = self.simd;
        let signed = simd.xor_f64s(get::<S>(self.input, vector), self.sign);
        let passes = simd.less_than_or_equal_f64s(signed, self.threshold);
        let pull = simd.select_f64s(passes, self.pulls[0], self.pulls[1]);
        match self.earlier {
            Some((pulls, followed)) => simd.select_f64s(
                simd.equal_f64s(get::<S>(pulls, vector), followed),
                pull,
                simd.splat_f64s(0.0),
            ),
            None => pull,
        }
    }
}
