//! Orders rows by a key, with a radix sort where that beats comparisons.

use crate::memory::Room;
use crate::simd::Width;

/// A position and the key that orders it, in one word.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Keyed(u64);

impl Keyed {
    #[inline(always)]
    pub fn new(key: u32, position: usize) -> Self {
        Self(u64::from(key) << 32 | position as u64)
    }

    #[inline(always)]
    pub fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

const FEWEST_FOR_RADIX: usize = 96;
const MOST_DIGIT_BITS: u32 = 11;

#[derive(Default)]
pub struct Sorter {
    items: Vec<Keyed>,
    spare: Vec<Keyed>,
    starts: Vec<u32>,
}

impl Sorter {
    /// The positions of `keys`, by key and then by position.
    pub fn by_key(&mut self, keys: impl Iterator<Item = u32>) -> &mut [Keyed] {
        self.spare.clear();
        self.spare
            .with_room(keys.size_hint().0)
            .extend(keys.enumerate().map(|(position, key)| Keyed::new(key, position)));
        let (spare, extremes) = (&mut self.spare[..], (u32::MAX, 0));
        let (low, high) = Width::chosen().specialise(
            #[inline(always)]
            |_| spare.iter().fold(extremes, |(low, high), item| (item.key().min(low), item.key().max(high))),
        );

        // Abundances are mostly zeros, so the lowest key is set aside and only the rest is sorted.
        self.items.with_room(spare.len()).resize(spare.len(), Keyed::default());
        let (items, mut lowest, mut rest) = (&mut self.items[..], 0, 0);
        for index in 0..spare.len() {
            let item = spare[index];
            (items[lowest], spare[rest]) = (item, item);
            lowest += usize::from(item.key() == low);
            rest += usize::from(item.key() != low);
        }
        let (unsorted, sorted) = (&mut spare[..rest], &mut items[lowest..]);
        if rest < FEWEST_FOR_RADIX {
            sorted.copy_from_slice(unsorted);
            sorted.sort_unstable();
        } else {
            radix_sort(unsorted, sorted, &mut self.starts, low, high);
        }
        &mut self.items
    }

    /// The positions of `values`, none of them NaN, in ascending order. Equal values get equal keys.
    pub fn by_value(&mut self, values: &[f64]) -> &[Keyed] {
        // Adding zero makes the two zeros one.
        let bits = |value: f64| {
            let bits = (value + 0.0).to_bits();
            bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
        };
        let (low, high) = Width::chosen().vectorize(
            #[inline(always)]
            || {
                values
                    .iter()
                    .fold((u64::MAX, 0), |(low, high), &value| (bits(value).min(low), bits(value).max(high)))
            },
        );
        let shift = 32u32.saturating_sub(high.wrapping_sub(low).leading_zeros());
        let items = self.by_key(values.iter().map(|&value| ((bits(value) - low) >> shift) as u32));

        let mut key = 0;
        for run in items.chunk_by_mut(|a, b| a.key() == b.key()) {
            key += 1;
            if let [only] = run {
                *only = Keyed::new(key, only.position());
                continue;
            }
            run.sort_by_key(|item| bits(values[item.position()]));
            let mut previous = values[run[0].position()];
            for item in run {
                key += u32::from(values[item.position()] != previous);
                previous = values[item.position()];
                *item = Keyed::new(key, item.position());
            }
        }
        items
    }
}

fn radix_sort(unsorted: &mut [Keyed], sorted: &mut [Keyed], starts: &mut Vec<u32>, low: u32, high: u32) {
    let bits = (high - low).ilog2() + 1;
    let passes = bits.div_ceil((unsorted.len().ilog2() + 1).min(MOST_DIGIT_BITS));
    let digit_bits = bits.div_ceil(passes);
    let digit = |item: &Keyed, pass: u32| {
        (((item.key() - low) >> (pass * digit_bits)) & ((1 << digit_bits) - 1)) as usize
    };
    starts.clear();
    starts.resize((passes as usize) << digit_bits, 0);
    // Counted three to a sweep, the digits' increments take turns, and equal ones need not wait for each other.
    let starts = &mut starts[..];
    for first in (0..passes).step_by(3) {
        for item in unsorted.iter() {
            for pass in [first, first + 1, first + 2] {
                if pass < passes {
                    starts[((pass as usize) << digit_bits) + digit(item, pass)] += 1;
                }
            }
        }
    }
    let (mut from, mut to) = (unsorted, sorted);
    for (pass, starts) in (0..).zip(starts.chunks_exact_mut(1 << digit_bits)) {
        let mut total = 0;
        for start in starts.iter_mut() {
            (*start, total) = (total, total + *start);
        }
        for item in from.iter() {
            let start = &mut starts[digit(item, pass)];
            to[*start as usize] = *item;
            *start += 1;
        }
        (from, to) = (to, from);
    }
    if passes.is_multiple_of(2) {
        to.copy_from_slice(from);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;

    #[test]
    fn agrees_with_a_comparison_sort() {
        let (mut stream, mut sorter) = (Seed(1).stream(), Sorter::default());
        for length in [0, 1, 5, 200, 5000] {
            for (levels, scale, offset) in [(3, 1.0, -1.0), (900, 1e-13, 1.0), (1 << 40, 1e200, -1e211)] {
                let mut values: Vec<_> =
                    (0..length).map(|_| stream.below(levels) as f64 * scale + offset).collect();
                values.extend([-0.0, 0.0, -1e300].iter().take(length));
                let mut expected: Vec<_> = (0..values.len()).collect();
                expected.sort_by(|&a, &b| values[a].partial_cmp(&values[b]).unwrap());
                let sorted = sorter.by_value(&values);
                assert_eq!(sorted.iter().map(|item| item.position()).collect::<Vec<_>>(), expected);
                for pair in sorted.windows(2) {
                    let equal = values[pair[0].position()] == values[pair[1].position()];
                    assert_eq!(pair[0].key() == pair[1].key(), equal);
                }
            }
        }
    }
}
