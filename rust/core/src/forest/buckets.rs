//! A counting sort that keeps its buckets.

use std::ops::Range;

use crate::memory;

/// Items sorted into buckets, each in the order given.
pub struct Buckets {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Buckets {
    pub fn new(n_buckets: usize, pairs: impl DoubleEndedIterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; n_buckets + 1];
        pairs.clone().for_each(|(bucket, _)| starts[bucket as usize] += 1);
        (0..n_buckets).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        let mut items = memory::zeros(starts[n_buckets] as usize);
        for (bucket, item) in pairs.rev() {
            starts[bucket as usize] -= 1;
            items[starts[bucket as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// Where a bucket lies among the items of all.
    #[inline]
    pub fn span(&self, bucket: usize) -> Range<usize> {
        self.starts[bucket] as usize..self.starts[bucket + 1] as usize
    }

    #[inline]
    pub fn get(&self, bucket: usize) -> &[u32] {
        &self.items[self.span(bucket)]
    }
}
