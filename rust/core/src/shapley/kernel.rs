//! Takes a tile of rows through a plan.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;

use pulp::{Simd, WithSimd};

use super::fork::{Ready, Vectors, each};
use super::plan::{Fork, NOWHERE, Plan, Step, Trust, Walk};
use super::tile::{Lane, ROWS, Tile};
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// More points take several passes, which keeps the path in the nearest cache.
const MOST_POINTS: usize = 4;
/// Each depth of the path has the pulls of its fork, and a lane for each point of a first and a second child.
pub const LANES_PER_LEVEL: usize = 2 * MOST_POINTS + 1;
const STEPS_BETWEEN_CHECKS: usize = 20_000;

pub fn run(width: Width, plan: &Plan, tile: &mut Tile, job: &Job) -> Result<()> {
    let mut unchecked = 0;
    for walk in &plan.walks {
        let n_points = walk.points.len();
        let at_once = n_points.div_ceil(n_points.div_ceil(MOST_POINTS));
        for first in (0..n_points).step_by(at_once) {
            let passes: [_; MOST_POINTS] = [pass::<1>, pass::<2>, pass::<3>, pass::<4>];
            passes[at_once.min(n_points - first) - 1](width, plan, walk, first, tile);
            unchecked += walk.steps.len();
            if unchecked > STEPS_BETWEEN_CHECKS {
                job.check()?;
                unchecked = 0;
            }
        }
    }
    Ok(())
}

fn pass<const POINTS: usize>(width: Width, plan: &Plan, walk: &Walk, first: usize, tile: &mut Tile) {
    width.dispatch(Pass::<POINTS> { plan, walk, first, tile });
}

struct Pass<'a, const POINTS: usize> {
    plan: &'a Plan,
    walk: &'a Walk,
    /// Among the walk's points.
    first: usize,
    tile: &'a mut Tile,
}

impl<const POINTS: usize> WithSimd for Pass<'_, POINTS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // One aligned local aligns the whole frame. Otherwise each spilled vector straddles two cache lines.
        black_box(&mut MaybeUninit::<Lane>::uninit());
        let Self { plan, walk, first, tile } = self;
        let walker = Walker::<S, POINTS> {
            simd,
            n_vectors: tile.n_rows.min(ROWS).div_ceil(S::F64_LANES),
            trusts: &plan.trusts[walk.trusts + first..],
            n_points: walk.points.len(),
            inputs: vectors::<S>(&mut tile.inputs),
            sums: vectors::<S>(&mut tile.sums),
            path: vectors::<S>(&mut tile.path),
        };
        let (root, points) = (walker.slot(0, false), &plan.points[walk.points.start + first..][..POINTS]);
        for vector in 0..walker.n_vectors {
            walker.store(root, vector, each!(point => simd.splat_f64s(points[point].weight)));
        }
        macro_rules! take {
            ($method:ident, $below:literal, $forks:expr) => {{
                let forks: &[Fork] = &plan.forks[$forks];
                match forks.iter().any(|fork| fork.trust > 0) {
                    true => walker.$method::<$below, true>(forks),
                    false => walker.$method::<$below, false>(forks),
                }
            }};
        }
        for &(step, index) in &plan.steps[walk.steps.clone()] {
            let at = index as usize;
            match step {
                Step::TestSet => walker.test_set(&plan.forks[at], &plan.words),
                Step::Twig => take!(bough, 0, at..at + 1),
                Step::BoughOfOne => take!(bough, 1, at..at + 2),
                Step::BoughOfTwo => take!(bough, 2, at..at + 3),
                Step::DownOne => take!(down, 1, at..at + 1),
                Step::DownTwo => take!(down, 2, at..at + 1),
                Step::UpOne => take!(up, 1, at..at + 1),
                Step::UpTwo => take!(up, 2, at..at + 1),
            }
        }
    }
}

#[inline(always)]
fn vectors<S: Simd>(lanes: &mut [Lane]) -> Vectors<'_, S> {
    Cell::from_mut(bytemuck::cast_slice_mut(lanes)).as_slice_of_cells()
}

struct Walker<'a, S: Simd, const POINTS: usize> {
    simd: S,
    n_vectors: usize,
    trusts: &'a [Trust],
    n_points: usize,
    inputs: Vectors<'a, S>,
    sums: Vectors<'a, S>,
    path: Vectors<'a, S>,
}

#[allow(clippy::needless_range_loop, reason = "one index serves the pulls, the path and the tile")]
impl<'a, S: Simd, const POINTS: usize> Walker<'a, S, POINTS> {
    const VECTORS: usize = ROWS / S::F64_LANES;

    /// Shares a fork's reach among the `BELOW` children that are forks.
    #[inline(always)]
    fn down<const BELOW: usize, const REPEAT: bool>(&self, forks: &[Fork]) {
        let (fork, depth) = (self.prepare::<REPEAT>(&forks[0]), forks[0].depth);
        let (own, pulls) = (self.slot(depth, forks[0].is_second), self.pulls(depth));
        let children = [self.slot(depth + 1, false), self.slot(depth + 1, true)];
        for vector in 0..self.n_vectors.min(Self::VECTORS) {
            let pull = fork.pull(vector);
            pulls[vector].set(pull);
            let reaches = fork.divide(pull, self.load(own, vector));
            for child in 0..BELOW {
                self.store(children[child], vector, reaches[child]);
            }
        }
    }

    /// Credits a fork whose children are done, and leaves its expected value in place of its reach.
    #[inline(always)]
    fn up<const BELOW: usize, const REPEAT: bool>(&self, forks: &[Fork]) {
        let (fork, depth) = (self.prepare::<REPEAT>(&forks[0]), forks[0].depth);
        let (own, pulls) = (self.slot(depth, forks[0].is_second), self.pulls(depth));
        let children = [self.slot(depth + 1, false), self.slot(depth + 1, true)];
        for vector in 0..self.n_vectors.min(Self::VECTORS) {
            let first = self.load(children[0], vector);
            let second = if BELOW == 2 { self.load(children[1], vector) } else { [fork.leaves[1]; POINTS] };
            let values = fork.join(vector, pulls[vector].get(), self.load(own, vector), first, second);
            self.store(own, vector, values);
        }
    }

    /// Goes down and up a fork and its `BELOW` twigs in registers. Most forks are in such a bough, and stores
    /// are what limits the speed.
    #[inline(always)]
    fn bough<const BELOW: usize, const REPEAT: bool>(&self, forks: &[Fork]) {
        let (fork, depth) = (self.prepare::<REPEAT>(&forks[0]), forks[0].depth);
        let twigs = [self.prepare::<REPEAT>(&forks[BELOW.min(1)]), self.prepare::<REPEAT>(&forks[BELOW])];
        let (own, pulls) = (self.slot(depth, forks[0].is_second), self.pulls(depth));
        for vector in 0..self.n_vectors.min(Self::VECTORS) {
            let reach = self.load(own, vector);
            if BELOW == 0 {
                self.store(own, vector, fork.twig(vector, reach));
                continue;
            }
            let pull = fork.pull(vector);
            if REPEAT {
                pulls[vector].set(pull);
            }
            let reaches = fork.divide(pull, reach);
            let first = twigs[0].twig(vector, reaches[0]);
            let second =
                if BELOW == 2 { twigs[1].twig(vector, reaches[1]) } else { [fork.leaves[1]; POINTS] };
            self.store(own, vector, fork.join(vector, pull, reach, first, second));
        }
    }

    /// Writes an input that passes a threshold of zero for the rows that are in the fork's set.
    #[inline(always)]
    fn test_set(&self, fork: &Fork, words: &[(u32, u64)]) {
        let (simd, answers) = (self.simd, Self::lanes(self.inputs, fork.input as usize, 1));
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        answers[..self.n_vectors].iter().for_each(|answer| answer.set(one));
        for &(lane, bits) in &words[fork.words[0] as usize..fork.words[1] as usize] {
            let (cells, bits) = (Self::lanes(self.inputs, lane as usize, 1), simd.splat_u64s(bits));
            for (answer, cell) in answers[..self.n_vectors].iter().zip(cells) {
                let found = simd.and_u64s(simd.transmute_u64s_f64s(cell.get()), bits);
                answer.set(simd.select_f64s(simd.equal_u64s(found, simd.splat_u64s(0)), answer.get(), zero));
            }
        }
    }

    #[inline(always)]
    fn prepare<const REPEAT: bool>(&self, fork: &Fork) -> Ready<'a, S, POINTS, REPEAT> {
        let (simd, trusts) = (self.simd, &self.trusts[fork.trust as usize * self.n_points..][..POINTS]);
        // The path's first lane is all zeros, which is the pull that a fork without an earlier one looks for.
        let earlier = if fork.earlier_depth == NOWHERE { 0 } else { Self::level(fork.earlier_depth) };
        Ready {
            simd,
            inputs: Self::lanes(self.inputs, fork.input as usize, 1),
            sums: Self::lanes(self.sums, fork.sum as usize, 1),
            earlier_pulls: if REPEAT { Self::lanes(self.path, earlier, 1) } else { &[] },
            earlier_pull: simd.splat_f64s(fork.earlier_pull),
            sign: simd.splat_f64s(f64::from_bits(fork.sign)),
            threshold: simd.splat_f64s(fork.threshold),
            share: simd.splat_f64s(fork.share),
            pulls: [simd.splat_f64s(fork.pulls[0]), simd.splat_f64s(fork.pulls[1])],
            leaves: [simd.splat_f64s(fork.leaves[0]), simd.splat_f64s(fork.leaves[1])],
            trusts: each!(point => simd.splat_f64s(if REPEAT { trusts[point].chance } else { self.trusts[point].chance })),
            slopes: each!(point => simd.splat_f64s(trusts[point].slope)),
        }
    }

    #[inline(always)]
    fn lanes(all: Vectors<'a, S>, first: usize, count: usize) -> Vectors<'a, S> {
        &all[first * Self::VECTORS..][..count * Self::VECTORS]
    }

    #[inline(always)]
    fn level(depth: u32) -> usize {
        1 + depth as usize * (2 * POINTS + 1)
    }

    /// Zero for the rows that have left the path at an earlier split on the fork's feature.
    #[inline(always)]
    fn pulls(&self, depth: u32) -> Vectors<'a, S> {
        Self::lanes(self.path, Self::level(depth), 1)
    }

    /// A fork's reach at each point, and once it is done its expected value.
    #[inline(always)]
    fn slot(&self, depth: u32, is_second: bool) -> Vectors<'a, S> {
        Self::lanes(self.path, Self::level(depth) + 1 + POINTS * usize::from(is_second), POINTS)
    }

    #[inline(always)]
    fn load(&self, slot: Vectors<'a, S>, vector: usize) -> [S::f64s; POINTS] {
        each!(point => slot[vector * POINTS + point].get())
    }

    #[inline(always)]
    fn store(&self, slot: Vectors<'a, S>, vector: usize, values: [S::f64s; POINTS]) {
        for (point, value) in values.into_iter().enumerate() {
            slot[vector * POINTS + point].set(value);
        }
    }
}
