//! Routes 512 rows at once through small trees, a bit a row. Every split is evaluated, at a few instructions
//! for all of the rows, so the work depends on neither the paths nor the depth.
//!
//! Number a tree's leaves from left to right, and let `G[j]` be the rows that reach leaf `j` or a later one. A
//! split over the leaves `low..high` that sends `middle..high` right has `G[middle] = G[high] | G[low] & right`.
//! Bit `b` of the Gray code of a row's leaf is the parity of the `G[j]` whose `j` ends in `b` zeros.

use std::ops::{BitXor, Range};

use bytemuck::{Pod, Zeroable, cast, cast_mut};

use super::cuts::{Cuts, Ranks};
use crate::Result;
use crate::data::Table;
use crate::ensemble::Tree;
use crate::memory::{self, Room};
use crate::parallel::Job;
use crate::simd::{Width, prefetch_all};

pub const ROWS: usize = 512;
/// Leaves and features are numbered in 16 bits.
pub const MOST_NUMBERED: usize = u16::MAX as usize - 1;

/// Row `r` is bit `r / 64` of byte `r % 64`, so that turning eight sets into bytes moves no bit to another byte.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct RowSet([u64; 8]);

impl RowSet {
    const NONE: Self = Self([0; 8]);
    const ALL: Self = Self([u64::MAX; 8]);

    #[inline(always)]
    fn insert(&mut self, row: usize) {
        cast_mut::<_, [u8; 64]>(self)[row % 64] |= 1 << (row / 64 % 8);
    }
}

impl BitXor for RowSet {
    type Output = Self;

    #[inline(always)]
    fn bitxor(mut self, other: Self) -> Self {
        (0..8).for_each(|word| self.0[word] ^= other.0[word]);
        self
    }
}

#[derive(Clone, Copy)]
struct Step {
    /// The position of the lowest rank that goes right. Missing values have the lowest rank of all.
    position: u32,
    /// One more than the feature's slot if missing values leave the side of that rank, and otherwise 0.
    missing: u16,
    low: u16,
    middle: u16,
    high: u16,
}

struct Program {
    /// Parents come before their children.
    steps: Vec<Step>,
    /// For each split that is no plain threshold, the positions at which its side changes.
    compounds: Vec<Vec<u32>>,
    /// By Gray code.
    leaves: Vec<u32>,
}

/// All features' ranks lie on one line of *positions*, after one position for each of a tree's compound splits.
pub struct Bitsets {
    programs: Vec<Program>,
    /// By slot, and one more: the position of rank 0, a multiple of 32.
    starts: Vec<u32>,
}

/// Which of 32 positions some row holds, and how many earlier ones are held.
#[derive(Clone, Copy, Default)]
struct Held {
    bits: u32,
    before: u32,
}

#[derive(Default)]
pub struct Scratch {
    ranks: Ranks,
    held: Vec<Held>,
    /// For each held position, the rows at or above it in its feature.
    at_least: Vec<RowSet>,
    missing: Vec<RowSet>,
    has_missing: bool,
    from_leaf: Vec<RowSet>,
}

impl Bitsets {
    pub fn new(trees: &[Tree], cuts: &Cuts, job: &Job) -> Result<Self> {
        assert!(cuts.by_slot.len() <= MOST_NUMBERED, "the trees test too many features");
        let most_compounds =
            trees.iter().filter(|tree| !tree.is_plain).map(Tree::n_nodes).max().unwrap_or(0) / 2;
        let mut starts = vec![most_compounds.next_multiple_of(32) as u32];
        for cuts in &cuts.by_slot {
            starts.push(starts[starts.len() - 1] + (cuts.missing + 1).next_multiple_of(32));
        }
        Ok(Self { programs: job.map(trees, |tree| Ok(Program::new(tree, cuts, &starts)))?, starts })
    }

    /// Prepares for at most [`ROWS`] rows.
    pub fn load(&self, cuts: &Cuts, table: &Table, rows: Range<usize>, scratch: &mut Scratch) {
        let Scratch { ranks, held, at_least, missing, has_missing, .. } = scratch;
        held.clear();
        held.extend((0..self.starts[0]).step_by(32).map(|before| Held { bits: u32::MAX, before }));
        at_least.clear();
        at_least.resize(self.starts[0] as usize, RowSet::NONE);
        missing.clear();
        missing.resize(1 + cuts.by_slot.len(), RowSet::NONE);
        *has_missing = false;
        for ((cuts, span), missing) in cuts.by_slot.iter().zip(self.starts.windows(2)).zip(&mut missing[1..])
        {
            cuts.rank(table, rows.clone(), ranks);
            held.resize(span[1] as usize / 32, Held::default());
            let held = &mut held[span[0] as usize / 32..];
            *has_missing |= Width::chosen().vectorize(
                #[inline(always)]
                || sort_rows(&mut ranks.ranks, cuts.missing, held, at_least, missing),
            );
        }
    }

    /// The leaf of each loaded row.
    pub fn route(&self, tree: usize, scratch: &mut Scratch, reached: &mut [u32]) {
        let program = &self.programs[tree];
        prefetch_all(&program.leaves);
        let [low, high]: [[u8; ROWS]; 2] = Width::chosen().vectorize(
            #[inline(always)]
            || cast(program.codes(scratch)),
        );
        let last = program.leaves.len() - 1;
        let (leaves, codes) = (&program.leaves[..=last], reached.iter_mut().zip(&low));
        if last < 256 {
            codes.for_each(|(leaf, &low)| *leaf = leaves[usize::from(low) & last]);
        } else {
            for ((leaf, &low), &high) in codes.zip(&high) {
                *leaf = leaves[usize::from(u16::from_le_bytes([low, high])) & last];
            }
        }
    }
}

/// Adds one feature's sets to `at_least`, and tells whether it is missing in some row.
#[inline(always)]
fn sort_rows(
    ranks: &mut [u32],
    top: u32,
    held: &mut [Held],
    at_least: &mut Vec<RowSet>,
    missing: &mut RowSet,
) -> bool {
    let has_missing = ranks.iter().fold(false, |found, &rank| found | (rank == top));
    if has_missing {
        for (row, rank) in ranks.iter_mut().enumerate().filter(|(_, rank)| **rank == top) {
            missing.insert(row);
            *rank = 0;
        }
    }
    // The top position ends the feature with an empty set.
    ranks.iter().chain([&top]).for_each(|&rank| held[rank as usize / 32].bits |= 1 << (rank % 32));
    let (first, mut end) = (at_least.len(), at_least.len());
    for word in held.iter_mut() {
        word.before = end as u32;
        end += word.bits.count_ones() as usize;
    }
    at_least.with_room(end).resize(end, RowSet::NONE);
    for (row, &rank) in ranks.iter().enumerate() {
        at_least[held[rank as usize / 32].next(rank)].insert(row);
    }
    let mut above = RowSet::NONE;
    for set in at_least[first..].iter_mut().rev() {
        above = above ^ *set;
        *set = above;
    }
    has_missing
}

impl Held {
    /// The number of the first held position from this one on.
    #[inline(always)]
    fn next(self, position: u32) -> usize {
        (self.before + (self.bits & ((1 << (position % 32)) - 1)).count_ones()) as usize
    }
}

impl Program {
    fn new(tree: &Tree, cuts: &Cuts, starts: &[u32]) -> Self {
        let (order, mut n_leaves) = (tree.breadth_first(), vec![1; tree.n_nodes()]);
        for &node in order.iter().rev() {
            n_leaves[node] = tree.children(node).map_or(1, |[left, right]| n_leaves[left] + n_leaves[right]);
        }
        assert!(n_leaves[0] <= MOST_NUMBERED, "the tree has too many leaves");
        let (mut steps, mut compounds) = (Vec::with_capacity(n_leaves[0] - 1), Vec::new());
        let mut leaves = memory::zeros(n_leaves[0].next_power_of_two());
        let (mut lows, mut flips) = (vec![0; tree.n_nodes()], Vec::new());
        for node in order {
            let low = lows[node];
            let Some([left, right]) = tree.children(node) else {
                leaves[low ^ (low >> 1)] = node as u32;
                continue;
            };
            (lows[left], lows[right]) = (low, low + n_leaves[left]);
            let test = cuts.test(tree, node, &mut flips);
            let start = starts[test.slot];
            let position = if let (0, &[flip]) = (test.first_side, &test.flips[..]) {
                start + flip + 1
            } else {
                let flips = test.flips.iter().map(|flip| start + flip + 1);
                compounds.push(flips.chain((test.first_side == 1).then_some(start)).collect());
                compounds.len() as u32 - 1
            };
            let missing = if test.missing_side == test.first_side { 0 } else { test.slot + 1 };
            let [missing, low, middle, high] =
                [missing, low, lows[right], low + n_leaves[node]].map(|n| n as u16);
            steps.push(Step { position, missing, low, middle, high });
        }
        Self { steps, compounds, leaves }
    }

    /// The low and the high byte of each row's Gray code.
    #[inline(always)]
    fn codes(&self, scratch: &mut Scratch) -> [[RowSet; 8]; 2] {
        for (number, flips) in self.compounds.iter().enumerate() {
            let mut right = RowSet::NONE;
            for &flip in flips {
                right = right ^ scratch.at_least[scratch.held[flip as usize / 32].next(flip)];
            }
            scratch.at_least[number] = right;
        }
        let n_leaves = self.steps.len() + 1;
        scratch.from_leaf.resize(scratch.from_leaf.len().max(n_leaves + 1), RowSet::NONE);
        (scratch.from_leaf[0], scratch.from_leaf[n_leaves]) = (RowSet::ALL, RowSet::NONE);
        if scratch.has_missing {
            self.run::<true>(scratch)
        } else {
            self.run::<false>(scratch)
        }

        let mut planes = [[RowSet::NONE; 8]; 2];
        for bit in 0..self.leaves.len().ilog2() as usize {
            let mut parity = RowSet::NONE;
            for &set in scratch.from_leaf[1 << bit..n_leaves].iter().step_by(2 << bit) {
                parity = parity ^ set;
            }
            planes[bit / 8][bit % 8] = parity;
        }
        for planes in &mut planes[..1 + usize::from(n_leaves > 256)] {
            exchange::<4>(planes, 0x0f0f_0f0f_0f0f_0f0f);
            exchange::<2>(planes, 0x3333_3333_3333_3333);
            exchange::<1>(planes, 0x5555_5555_5555_5555);
        }
        planes
    }

    #[inline(always)]
    fn run<const HAS_MISSING: bool>(&self, scratch: &mut Scratch) {
        let (held, at_least, missing) = (&scratch.held[..], &scratch.at_least[..], &scratch.missing[..]);
        let from_leaf = &mut scratch.from_leaf[..];
        for step in &self.steps {
            let mut set = at_least[held[step.position as usize / 32].next(step.position)];
            if HAS_MISSING {
                set = set ^ missing[usize::from(step.missing)];
            }
            let (low, high) = (from_leaf[usize::from(step.low)], from_leaf[usize::from(step.high)]);
            (0..8).for_each(|word| set.0[word] = high.0[word] | (low.0[word] & set.0[word]));
            from_leaf[usize::from(step.middle)] = set;
        }
    }
}

/// One of the three rounds that transpose each square of eight bits by eight sets.
#[inline(always)]
fn exchange<const SHIFT: usize>(sets: &mut [RowSet; 8], mask: u64) {
    for pair in 0..4 {
        let first = pair / SHIFT * 2 * SHIFT + pair % SHIFT;
        for word in 0..8 {
            let moved = ((sets[first].0[word] >> SHIFT) ^ sets[first + SHIFT].0[word]) & mask;
            sets[first + SHIFT].0[word] ^= moved;
            sets[first].0[word] ^= moved << SHIFT;
        }
    }
}
