//! Portable random numbers: one stream for each seed and index.

use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// Names a stream, and through [`Seed::child`] any number of unrelated ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// Both halves are hashed, so neighbouring seeds share no children.
    pub fn child(self, index: usize) -> Self {
        let hash = |value| SplitMix64::seed_from_u64(value).next_u64();
        Self(hash(hash(self.0).rotate_left(23) ^ hash(!(index as u64))))
    }

    pub fn stream(self) -> Stream {
        Stream(Xoshiro256PlusPlus::seed_from_u64(self.0))
    }
}

#[derive(Clone)]
pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// A number in `0..bound`. The bias, `bound` in 2⁶⁴, is beyond detection.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> [u8; 8] {
        self.0.next_u64().to_le_bytes()
    }

    /// A number in `[0, 1)`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Moves a sample without replacement to the front of `items`, and returns it.
    #[inline]
    pub fn choose<'a, T>(&mut self, items: &'a mut [T], count: usize) -> &'a mut [T] {
        for position in 0..count {
            items.swap(position, position + self.below(items.len() - position));
        }
        &mut items[..count]
    }

    #[inline]
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.choose(items, items.len().saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;

    #[test]
    fn neighbouring_seeds_share_no_children() {
        let children: HashSet<_> = (0..100).flat_map(|s| (0..100).map(move |i| Seed(s).child(i).0)).collect();
        assert_eq!(children.len(), 10_000);
    }

    #[test]
    fn every_order_is_equally_likely() {
        let mut counts = HashMap::new();
        for index in 0..24_000 {
            let mut items = [0, 1, 2, 3];
            Seed(0).child(index).stream().shuffle(&mut items);
            *counts.entry(items).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 24);
        assert!(counts.values().all(|count| (880..1120).contains(count)));
    }
}
