//! The best cut for a response of one channel, found without sorting the node.
//!
//! Rows are summed into bins by their key. Each bin's sums bound the statistic of any cut inside it, and only
//! the bins that could beat the best cut between bins are opened. The result is that of trying every cut.

use pulp::{Simd, WithSimd};

use crate::data::Sorter;
use crate::memory::Room;
use crate::simd::Width;
use crate::tree::cut::BETTER;

const LANES: usize = 16;
/// Up to this many items, comparing every pair in vectors is faster than binning or sorting.
const FEW: usize = 64;
const MOST_BINS: usize = 1024;

/// The weight of a node, and the least that a side must have, which is above 0.
#[derive(Clone, Copy)]
pub struct Sides {
    pub total: f64,
    pub min_leaf: f64,
}

impl Sides {
    /// Of the cut whose left side has this weight and sum, up to a constant factor. Negative if it is not legal.
    #[inline(always)]
    fn statistic(self, left: f64, sum: f64) -> f64 {
        let statistic = sum * sum / (left * (self.total - left));
        if (left >= self.min_leaf) & (self.total - left >= self.min_leaf) { statistic } else { -1.0 }
    }
}

/// Rows or runs of bins: each has a key, a whole weight, and a sum of the centred response.
#[derive(Default)]
struct Items {
    keys: Vec<f64>,
    weights: Vec<f64>,
    sums: Vec<f64>,
}

impl Items {
    #[inline(always)]
    fn clear(&mut self) {
        self.keys.clear();
        self.weights.clear();
        self.sums.clear();
    }

    #[inline(always)]
    fn push(&mut self, key: f64, weight: f64, sum: f64) {
        self.keys.push(key);
        self.weights.push(weight);
        self.sums.push(sum);
    }
}

/// Keys up to `limit` go left, and weigh `left`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prefix {
    pub limit: f64,
    pub left: f64,
}

#[derive(Default)]
pub struct Scanner {
    items: Items,
    /// The weight and the sum of the rows whose response is above the mean, and of those below.
    bins: Vec<[[f64; 2]; 2]>,
    /// Before each bin and after the last: the weight and the sum so far.
    edges: Vec<[f64; 2]>,
    is_open: Vec<bool>,
    positions: Vec<u32>,
    sorter: Sorter,
}

impl Scanner {
    /// The best legal cut of rows, and the first of several that differ only by rounding.
    #[inline(always)]
    pub fn best(
        &mut self,
        keys: &[u32],
        weights: &[f64],
        sums: &[f64],
        sides: Sides,
        width: Width,
    ) -> Option<Prefix> {
        if keys.len() <= FEW {
            let mut numbers = [f64::INFINITY; FEW];
            numbers.iter_mut().zip(keys).for_each(|(number, &key)| *number = f64::from(key as i32));
            return best_of_few(&numbers, &weights[..keys.len()], sums, sides, width);
        }
        self.condense(keys, weights, sums, sides);
        let Items { keys, weights, sums } = &mut self.items;
        if keys.len() <= FEW {
            keys.resize(FEW, f64::INFINITY);
            return best_of_few(keys, weights, sums, sides, width);
        }
        let (mut left, mut sum, mut to_beat, mut best) = (0.0, 0.0, -1.0, None);
        for pair in self.sorter.by_key(keys.iter().map(|&key| key as u32)).windows(2) {
            (left, sum) = (left + weights[pair[0].position()], sum + sums[pair[0].position()]);
            let statistic = sides.statistic(left, sum);
            if statistic > to_beat && pair[0].key() != pair[1].key() {
                (to_beat, best) = (BETTER * statistic, Some(Prefix { limit: pair[0].key().into(), left }));
            }
        }
        best
    }

    /// Leaves as items the rows of the bins that may hold the best cut, and each run of other bins as one.
    #[inline(always)]
    fn condense(&mut self, keys: &[u32], weights: &[f64], sums: &[f64], sides: Sides) {
        let Self { items, bins, edges, is_open, positions, .. } = self;
        let (low, high) = keys.iter().fold((u32::MAX, 0), |(low, high), &key| (key.min(low), key.max(high)));
        let wanted = (4 * keys.len().isqrt()).min(MOST_BINS) as u32;
        let shift = ((high - low) / wanted + 1).next_power_of_two().trailing_zeros();
        // Abundances are mostly zeros, so the lowest key has the first bin to itself.
        let offset = ((1u32 << shift) - 1).wrapping_sub(low);
        let bin_of = |key: u32| (key.wrapping_add(offset) >> shift) as usize;
        bins.clear();
        bins.resize(bin_of(high) + 1, [[0.0; 2]; 2]);
        let bins = &mut bins[..];
        for ((&key, weight), sum) in keys.iter().zip(weights).zip(sums) {
            let part = &mut bins[bin_of(key)][usize::from(sum.is_sign_negative())];
            *part = [part[0] + weight, part[1] + sum];
        }

        let mut edge = [0.0; 2];
        edges.clear();
        edges.push(edge);
        edges.extend(bins.iter().map(|[above, below]| {
            edge = [edge[0] + (above[0] + below[0]), edge[1] + (above[1] + below[1])];
            edge
        }));
        let to_beat =
            largest(edges.iter().map(|&[left, sum]| sides.statistic(left, sum))) / (BETTER * BETTER);
        let spread = |left: f64| {
            let left = if left > sides.min_leaf { left } else { sides.min_leaf };
            let right = sides.total - left;
            left.min(sides.total - sides.min_leaf)
                * if right > sides.min_leaf { right } else { sides.min_leaf }
        };
        is_open.clear();
        is_open.extend(bins.iter().zip(&edges[..]).zip(&edges[1..]).map(
            |(([above, below], before), after)| {
                // The sum is furthest out if all rows of one sign come first, and the spread is least at an end.
                let (high, low) = ((before[1] + above[1]).powi(2), (before[1] + below[1]).powi(2));
                let (first, last) = (spread(before[0] + 1.0), spread(after[0]));
                (if high > low { high } else { low }) >= to_beat * if first < last { first } else { last }
            },
        ));
        is_open[0] = false;

        if positions.len() < keys.len() {
            positions.with_room(keys.len()).resize(keys.len(), 0);
        }
        let (positions, is_open, mut count) = (&mut positions[..], &is_open[..], 0);
        for (position, &key) in keys.iter().enumerate() {
            positions[count] = position as u32;
            count += usize::from(is_open[bin_of(key)]);
        }
        items.clear();
        let (opened, room) =
            (positions[..count].iter().map(|&position| position as usize), count + bins.len());
        items.keys.with_room(room).extend(opened.clone().map(|at| f64::from(keys[at])));
        items.weights.with_room(room).extend(opened.clone().map(|at| weights[at]));
        items.sums.with_room(room).extend(opened.map(|at| sums[at]));
        items.push(low.into(), edges[1][0], edges[1][1]);
        let mut start = 1;
        for end in 1..=bins.len() {
            if is_open.get(end) != Some(&false) {
                let [weight, sum] = [0, 1].map(|part| edges[end][part] - edges[start][part]);
                if weight > 0.0 {
                    items.push(f64::from(low + ((end as u32 - 1) << shift)), weight, sum);
                }
                start = end + 1;
            }
        }
    }
}

/// Each item's left side is the sum over the items whose keys are no higher. `keys` go on with infinities to a
/// multiple of 16, and there are at most 64 items.
#[inline(always)]
pub fn best_of_few(
    keys: &[f64],
    weights: &[f64],
    sums: &[f64],
    sides: Sides,
    width: Width,
) -> Option<Prefix> {
    let padded = weights.len().next_multiple_of(LANES);
    let keys = &keys[..padded];
    let [lefts, statistics] = width.dispatch(EveryPair { keys, weights, sums, sides });
    let (lefts, statistics) = (&lefts[..padded], &statistics[..padded]);
    let least = largest(statistics.iter().copied()) / BETTER;
    // Positive numbers are in the order of their bits.
    let lightest =
        |(&statistic, left): (&f64, &f64)| left.to_bits() as i64 | (i64::from(statistic < least) * i64::MAX);
    let left = f64::from_bits(statistics.iter().zip(lefts).map(lightest).fold(i64::MAX, i64::min) as u64);
    let place =
        (0..padded).zip(lefts).map(|(at, &other)| if other == left { at } else { 0 }).fold(0, usize::max);
    (least >= 0.0).then(|| Prefix { limit: keys[place], left })
}

/// Gives the weight on the left and the statistic of the cut after each item.
struct EveryPair<'a> {
    keys: &'a [f64],
    weights: &'a [f64],
    sums: &'a [f64],
    sides: Sides,
}

impl WithSimd for EveryPair<'_> {
    type Output = [[f64; FEW]; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (Self { keys, weights, sums, sides }, zero) = (self, simd.splat_f64s(0.0));
        let [mut lefts, mut statistics] = [[0.0; FEW]; 2];
        let registers = S::as_mut_simd_f64s(&mut lefts).0.as_chunks_mut::<2>().0.iter_mut();
        let registers = registers.zip(S::as_mut_simd_f64s(&mut statistics).0.as_chunks_mut::<2>().0);
        let limits = S::as_simd_f64s(keys).0.as_chunks::<2>().0;
        for (limits, (lefts, totals)) in
            limits.iter().zip(registers).take(weights.len().div_ceil(2 * S::F64_LANES))
        {
            let (mut left, mut total) = ([zero; 2], [zero; 2]);
            for ((&key, &weight), &sum) in keys.iter().zip(weights).zip(sums) {
                for part in 0..2 {
                    let is_left = simd.less_than_or_equal_f64s(simd.splat_f64s(key), limits[part]);
                    left[part] =
                        simd.add_f64s(left[part], simd.select_f64s(is_left, simd.splat_f64s(weight), zero));
                    total[part] =
                        simd.add_f64s(total[part], simd.select_f64s(is_left, simd.splat_f64s(sum), zero));
                }
            }
            (*lefts, *totals) = (left, total);
        }
        statistics[..keys.len()]
            .iter_mut()
            .zip(&lefts)
            .for_each(|(sum, &left)| *sum = sides.statistic(left, *sum));
        [lefts, statistics]
    }
}

/// Of statistics, or -1. By their bits, which compilers put in vectors.
#[inline(always)]
fn largest(statistics: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(
        statistics.map(|value| value.to_bits() as i64).fold((-1f64).to_bits() as i64, i64::max) as u64
    )
}
