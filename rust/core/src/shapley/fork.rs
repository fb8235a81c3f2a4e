//! The arithmetic of one fork, for one vector of rows.
//!
//! If each feature is known with the chance t, a row goes to a fork's first child with the chance
//! `share + pull × trust(t)`. On the way down, each fork gets the chance of reaching it. On the way up, that is
//! replaced by its expected value, and its feature earns `pull × reach × slope(t) × (first − second)`. The sum
//! of this over the points of a quadrature rule is the Shapley value.
//!
//! Lanes never mix and every multiply-add is fused, so all widths give the same bits.

use std::cell::Cell;

use pulp::Simd;

/// Cells, because the forks of one step may share a feature, and so a lane.
pub type Vectors<'a, S> = &'a [Cell<<S as Simd>::f64s>];

/// An array with a vector for each point. A closure might not be inlined, and would lose the instruction set.
macro_rules! each {
    ($point:ident => $value:expr) => {{
        let mut values: [S::f64s; POINTS] = [bytemuck::Zeroable::zeroed(); POINTS];
        for ($point, value) in values.iter_mut().enumerate() {
            *value = $value;
        }
        values
    }};
}
pub(super) use each;

/// A [`Fork`](super::plan::Fork) in registers. Without `REPEAT`, its feature is new to the path.
pub struct Ready<'a, S: Simd, const POINTS: usize, const REPEAT: bool> {
    pub simd: S,
    pub inputs: Vectors<'a, S>,
    pub sums: Vectors<'a, S>,
    pub earlier_pulls: Vectors<'a, S>,
    pub earlier_pull: S::f64s,
    pub sign: S::f64s,
    pub threshold: S::f64s,
    pub share: S::f64s,
    pub pulls: [S::f64s; 2],
    pub leaves: [S::f64s; 2],
    pub trusts: [S::f64s; POINTS],
    pub slopes: [S::f64s; POINTS],
}

impl<S: Simd, const POINTS: usize, const REPEAT: bool> Ready<'_, S, POINTS, REPEAT> {
    #[inline(always)]
    pub fn pull(&self, vector: usize) -> S::f64s {
        let simd = self.simd;
        let signed = simd.xor_f64s(self.inputs[vector].get(), self.sign);
        let passes = simd.less_than_or_equal_f64s(signed, self.threshold);
        let pull = simd.select_f64s(passes, self.pulls[0], self.pulls[1]);
        if !REPEAT {
            return pull;
        }
        let has_followed = simd.equal_f64s(self.earlier_pulls[vector].get(), self.earlier_pull);
        simd.select_f64s(has_followed, pull, simd.splat_f64s(0.0))
    }

    /// The reach of each child.
    #[inline(always)]
    pub fn divide(&self, pull: S::f64s, reach: [S::f64s; POINTS]) -> [[S::f64s; POINTS]; 2] {
        let first = each!(point => self.simd.mul_f64s(reach[point], self.chance_of_first(pull, point)));
        [first, each!(point => self.simd.sub_f64s(reach[point], first[point]))]
    }

    /// Credits the feature, and gives the expected value from those of the children.
    #[inline(always)]
    pub fn join(
        &self,
        vector: usize,
        pull: S::f64s,
        reach: [S::f64s; POINTS],
        first: [S::f64s; POINTS],
        second: [S::f64s; POINTS],
    ) -> [S::f64s; POINTS] {
        let gaps = each!(point => self.simd.sub_f64s(first[point], second[point]));
        self.credit(vector, pull, reach, gaps);
        each!(point => self.simd.mul_add_f64s(self.chance_of_first(pull, point), gaps[point], second[point]))
    }

    /// The same for two leaves, in an order that leaves most of the work outside the loop over rows.
    #[inline(always)]
    pub fn twig(&self, vector: usize, reach: [S::f64s; POINTS]) -> [S::f64s; POINTS] {
        let (simd, pull) = (self.simd, self.pull(vector));
        let gap = simd.sub_f64s(self.leaves[0], self.leaves[1]);
        let mean = simd.mul_add_f64s(self.share, gap, self.leaves[1]);
        self.credit(vector, pull, reach, [gap; POINTS]);
        each!(point => simd.mul_add_f64s(pull, simd.mul_f64s(self.trusts[point], gap), mean))
    }

    #[inline(always)]
    fn chance_of_first(&self, pull: S::f64s, point: usize) -> S::f64s {
        self.simd.mul_add_f64s(pull, self.trusts[point], self.share)
    }

    #[inline(always)]
    fn credit(&self, vector: usize, pull: S::f64s, reach: [S::f64s; POINTS], gaps: [S::f64s; POINTS]) {
        let simd = self.simd;
        let gaps = if REPEAT { each!(point => simd.mul_f64s(gaps[point], self.slopes[point])) } else { gaps };
        let mut gain = simd.mul_f64s(reach[0], gaps[0]);
        for point in 1..POINTS {
            gain = simd.mul_add_f64s(reach[point], gaps[point], gain);
        }
        self.sums[vector].set(simd.mul_add_f64s(pull, gain, self.sums[vector].get()));
    }
}
