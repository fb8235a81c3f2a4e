//! A quick way to rule out subsets of a decision whose rows all have one response, as most deep leaves do.
//!
//! In such a lane a single row of another value is too many. One `or` tells which lanes hold a row, so a
//! dozen rows rule a subset out in all of them, however many rows it covers.

use std::ops::Range;

use super::Response;
use super::bits::rows_below;
use super::resamples::{Block, LANES, LaneSet, lanes_where};
use super::tally::Tally;

/// The lanes in which a decision's rows share one value, and the rows that are too far from it.
struct PureValue {
    lanes: LaneSet,
    /// The words in which they lie, and where those start among all values' counterexamples.
    words: Range<usize>,
    first: usize,
}

#[derive(Default)]
pub struct Purity {
    values: Vec<PureValue>,
    counterexamples: Vec<u64>,
    pub lanes: LaneSet,
}

impl Purity {
    /// Starts on a decision that has no error in `lanes`.
    #[inline(always)]
    pub fn reset(&mut self, lanes: LaneSet, decision: &Tally, tolerated: f32, response: &Response) {
        self.lanes = lanes;
        self.values.clear();
        self.counterexamples.clear();
        let mut left = lanes;
        while left != 0 {
            let value = decision.lane(left.trailing_zeros() as usize).mean();
            let mut gaps = [0.0; LANES];
            for (lane, gap) in gaps.iter_mut().enumerate() {
                let rows = decision.lane(lane);
                *gap = f32::from(rows.sum != value * rows.count);
            }
            let lanes = left & (left.wrapping_neg() & left | lanes_where(&gaps, |gap| gap == 0.0));
            let near = response.near(value, tolerated);
            let n_rows = response.values.len();
            let (start, end) = (
                if near.start == 0 { near.end } else { 0 },
                if near.end == n_rows { near.start } else { n_rows },
            );
            let words = start / 64..end.max(start).div_ceil(64);
            self.values.push(PureValue { lanes, words: words.clone(), first: self.counterexamples.len() });
            self.counterexamples
                .extend(words.map(|word| rows_below(near.start, word) | !rows_below(near.end, word)));
            left &= !lanes;
        }
    }

    /// Forgets the lanes that are no longer open.
    #[inline(always)]
    pub fn keep_to(&mut self, open: LaneSet) {
        self.values.retain(|value| value.lanes & open != 0);
    }

    /// Whether the rows in both `a` and `b` are sure to be too mixed in all these pure lanes.
    #[inline(always)]
    pub fn rules_out(&self, lanes: LaneSet, a: &[u64], b: &[u64], block: &Block) -> bool {
        for PureValue { lanes: own, words, first } in &self.values {
            let sets = [&a[words.clone()], &b[words.clone()], &self.counterexamples[*first..][..words.len()]];
            if own & lanes != 0 && any_survives(own & lanes, sets, &block.holders[words.clone()]) {
                return false;
            }
        }
        true
    }
}

/// Whether one of the lanes holds none of the rows that are in all three sets.
#[inline(always)]
fn any_survives(lanes: LaneSet, [a, b, c]: [&[u64]; 3], holders: &[[LaneSet; 65]]) -> bool {
    let (mut dead, mut skipped) = (!lanes, 0);
    // Two rows of each word, taken without a branch, nearly always settle it.
    let glance = holders.len().min(12);
    for (((a, b), c), holders) in a[..glance].iter().zip(b).zip(c).zip(holders) {
        let first = a & b & c;
        let second = first & first.wrapping_sub(1);
        dead |= holders[first.trailing_zeros() as usize] | holders[second.trailing_zeros() as usize];
        skipped |= second & second.wrapping_sub(1);
    }
    if dead != !0 {
        for at in if skipped == 0 { glance } else { 0 }..holders.len() {
            let mut rows = a[at] & b[at] & c[at];
            while rows != 0 {
                dead |= holders[at][rows.trailing_zeros() as usize];
                rows &= rows - 1;
            }
            if dead == !0 {
                break;
            }
        }
    }
    dead != !0
}
