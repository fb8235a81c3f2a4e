//! The inner loop of the linear statistic: a dense feature against a response of one channel.

use pulp::{Simd, WithSimd};

use super::subset::{PADDING, Subset, add_lanes};
use crate::data::Score;

/// The same lanes at every vector width, so that all of them round alike.
type Chunk = [f64; PADDING];

/// Gives the weighted sums of the score's first four powers, and of its first two times the response. Without
/// `CURVED`, those of the higher powers stay zero.
pub struct Moments<'a, T, const CURVED: bool> {
    pub scores: &'a [T],
    pub subset: &'a Subset,
    pub weighted: &'a [f64],
}

impl<T: Score, const CURVED: bool> WithSimd for Moments<'_, T, CURVED> {
    type Output = ([f64; 4], [f64; 2]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { scores, subset, weighted } = self;
        // Measured from one of its own scores, a constant feature is exactly zero and sums lose no digits.
        let origin = simd.splat_f64s(scores[subset.padded_rows[0] as usize].known());
        let mut sums = [[simd.splat_f64s(0.0); 6]; PADDING];
        let rows = subset.padded_rows.as_chunks::<PADDING>().0;
        let (weights, weighted) =
            (subset.weights.as_chunks::<PADDING>().0, weighted.as_chunks::<PADDING>().0);
        for ((rows, weights), weighted) in rows.iter().zip(weights).zip(weighted) {
            let mut stored = [scores[0]; PADDING];
            (0..PADDING).for_each(|lane| stored[lane] = scores[rows[lane] as usize]);
            let gathered: Chunk = std::array::from_fn(|lane| stored[lane].known());
            let [gathered, weights, weighted] =
                [registers::<S>(&gathered), registers::<S>(weights), registers::<S>(weighted)];
            for part in 0..PADDING / S::F64_LANES {
                let score = simd.sub_f64s(gathered[part], origin);
                let (first, straight) =
                    (simd.mul_f64s(weights[part], score), simd.mul_f64s(weighted[part], score));
                let second = simd.mul_f64s(first, score);
                let (third, curved) = (simd.mul_f64s(second, score), simd.mul_f64s(straight, score));
                let terms = [first, second, straight, third, simd.mul_f64s(third, score), curved];
                for term in 0..if CURVED { 6 } else { 3 } {
                    sums[part][term] = simd.add_f64s(sums[part][term], terms[term]);
                }
            }
        }
        let mut totals = [0.0; 6];
        for term in 0..if CURVED { 6 } else { 3 } {
            let mut lanes = [0.0; PADDING];
            for (part, register) in S::as_mut_simd_f64s(&mut lanes).0.iter_mut().enumerate() {
                *register = sums[part][term];
            }
            totals[term] = add_lanes(lanes);
        }
        let [first, second, straight, third, fourth, curved] = totals;
        ([first, second, third, fourth], [straight, curved])
    }
}

#[inline(always)]
fn registers<S: Simd>(lanes: &Chunk) -> &[S::f64s] {
    S::as_simd_f64s(lanes).0
}
