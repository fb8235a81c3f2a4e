//! Tests several features in one pass over a node's rows. Small nodes then pay for one loop, not one a feature.

use pulp::{Simd, WithSimd};

use super::columns::{FEW_LEVELS, MOST_LINES, PER_LINE};
use crate::inference::linear::{Test, Tester, from_norm};
use crate::inference::subset::{PADDING, Subset, add_whole_lanes};
use crate::simd::prefetch_item;

/// Ordered features that are tested together, each in its own vector lane.
pub const LANES: usize = 8;
/// A row is asked for this many rows before its turn.
const ROWS_AHEAD: usize = 32;

/// For a response of one channel. Without `WEIGHTED`, every row must weigh 1.
#[derive(Clone, Copy)]
pub struct OrderedTests<'a, T, const WEIGHTED: bool, const BY_ROW: bool> {
    pub columns: [&'a [T]; LANES],
    /// With `BY_ROW`, the table that the columns lie in, and the length of its rows.
    pub by_row: &'a [i32],
    pub stride: usize,
    pub subset: &'a Subset,
}

impl<T: Copy + Into<i32>, const WEIGHTED: bool, const BY_ROW: bool> WithSimd
    for OrderedTests<'_, T, WEIGHTED, BY_ROW>
{
    type Output = [Test; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (Self { mut columns, by_row, subset, .. }, stride) = (self, if BY_ROW { self.stride } else { 1 });
        let Some((weighted, precision)) = subset.single_channel() else { return [Test::NONE; LANES] };
        // Equal lengths leave one check of bounds a row.
        let length = columns[0].len();
        (0..LANES).for_each(|lane| columns[lane] = &columns[lane][..length]);
        // Measured from one of its own scores, a constant feature is exactly zero and sums lose no digits.
        let (rows, mut sums) = (subset.rows(), [[simd.splat_f64s(0.0); 6]; LANES]);
        let origins = scores_at(&columns, rows[0] as usize * stride);
        for (position, ((&row, &weight), &response)) in
            rows.iter().zip(&subset.weights).zip(weighted).enumerate()
        {
            if BY_ROW && let Some(&ahead) = rows.get(position + ROWS_AHEAD) {
                let start = ahead as usize * stride;
                for line in (0..MOST_LINES).filter(|line| line * PER_LINE < stride) {
                    prefetch_item(by_row, start + line * PER_LINE);
                }
            }
            let scores = scores_at(&columns, row as usize * stride);
            let pairs = S::as_simd_f64s(&scores).0.iter().zip(S::as_simd_f64s(&origins).0);
            for (sums, (&score, &origin)) in sums.iter_mut().zip(pairs) {
                let score = simd.sub_f64s(score, origin);
                let first = if WEIGHTED { simd.mul_f64s(simd.splat_f64s(weight), score) } else { score };
                let (second, straight) =
                    (simd.mul_f64s(first, score), simd.mul_f64s(simd.splat_f64s(response), score));
                let third = simd.mul_f64s(second, score);
                let terms = [
                    first,
                    second,
                    third,
                    simd.mul_f64s(third, score),
                    straight,
                    simd.mul_f64s(straight, score),
                ];
                for term in 0..6 {
                    sums[term] = simd.add_f64s(sums[term], terms[term]);
                }
            }
        }
        let mut totals = [[0.0; LANES]; 6];
        for (term, totals) in totals.iter_mut().enumerate() {
            for (part, register) in S::as_mut_simd_f64s(totals).0.iter_mut().enumerate() {
                *register = sums[part][term];
            }
        }
        let ([first, second, third, fourth, straight, curved], mut tests) = (totals, [Test::NONE; LANES]);
        for lane in 0..LANES {
            tests[lane] = Tester::<true>::finish(
                subset,
                [first[lane], second[lane], third[lane], fourth[lane]],
                #[inline(always)]
                |a, b, _| (a * straight[lane] + b * curved[lane]).powi(2) * precision,
            );
        }
        tests
    }
}

#[inline(always)]
fn scores_at<T: Copy + Into<i32>>(columns: &[&[T]; LANES], at: usize) -> [f64; LANES] {
    let mut stored = [columns[0][at]; LANES];
    (0..LANES).for_each(|lane| stored[lane] = columns[lane][at]);
    std::array::from_fn(|lane| f64::from(stored[lane].into()))
}

/// By level: its weight, and its sum of the weighted response.
pub type ByLevel = [[f64; 2]; FEW_LEVELS];

/// Fills one table for each of `N` columns. Their additions take turns, so that none waits for the one before.
#[inline(never)]
pub fn sum_levels<const N: usize>(
    columns: &[&[u16]],
    subset: &Subset,
    weighted: &[f64],
    tables: &mut [ByLevel],
) {
    let (mut same, tables) = ([columns[0]; N], &mut tables[..N]);
    (0..N).for_each(|lane| same[lane] = &columns[lane][..columns[0].len()]);
    tables.fill([[0.0; 2]; FEW_LEVELS]);
    for ((&row, &weight), &response) in subset.rows().iter().zip(&subset.weights).zip(weighted) {
        for lane in 0..N {
            let sums = &mut tables[lane][usize::from(same[lane][row as usize]) % FEW_LEVELS];
            *sums = [sums[0] + weight, sums[1] + response];
        }
    }
}

/// `precision` is one over the response's sum of squares.
#[inline(always)]
pub fn test_levels(table: &ByLevel, n_levels: usize, precision: f64, size: f64) -> Test {
    let (mut explained, mut present) = ([0.0; PADDING], [0.0; PADDING]);
    for levels in &table.as_chunks::<PADDING>().0[..n_levels.div_ceil(PADDING)] {
        for lane in 0..PADDING {
            let [weight, sum] = levels[lane];
            explained[lane] += sum * sum / (weight + f64::MIN_POSITIVE);
            present[lane] += f64::from(weight > 0.0);
        }
    }
    let statistic = from_norm(add_whole_lanes(explained) * precision, 1.0, size);
    Test { statistic, df: add_whole_lanes(present) as usize - 1 }
}
