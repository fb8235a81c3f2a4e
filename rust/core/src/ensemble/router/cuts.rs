//! Each feature's cuts in all of the trees. A value's rank among them decides every split exactly.

use std::ops::Range;

use crate::Result;
use crate::data::{Column, Table};
use crate::ensemble::Tree;
use crate::memory;
use crate::parallel::Job;
use crate::simd::Width;

const FAN: usize = 8;

/// Ascending cuts that fill one cache line.
#[repr(align(64))]
struct Line([f64; FAN]);

#[derive(Default)]
pub struct Ranks {
    pub ranks: Vec<u32>,
    values: Vec<f64>,
    spare: Vec<u32>,
}

/// The features that some tree tests have *slots*, in the order of their columns.
pub struct Cuts {
    slots: Vec<u32>,
    pub by_slot: Vec<FeatureCuts>,
}

pub struct FeatureCuts {
    feature: usize,
    /// A search tree from its root. The last level holds every cut, and each other the last of every line below.
    levels: Vec<Vec<Line>>,
    /// The rank of a missing value. The last cut is infinity, so no number has it.
    pub missing: u32,
}

/// A split, restated on ranks.
pub struct Test<'a> {
    pub slot: usize,
    /// The side of the lowest rank, and of a missing value.
    pub first_side: usize,
    pub missing_side: usize,
    /// Ascending: the ranks after which the side changes.
    pub flips: &'a mut Vec<u32>,
}

impl Cuts {
    pub fn new(trees: &[Tree], job: &Job) -> Result<Self> {
        let n_features = trees.iter().map(|tree| tree.last_feature + 1).max().unwrap_or(0);
        let mut cuts = memory::filled(Vec::new(), n_features);
        for tree in trees {
            job.check()?;
            for node in (0..tree.n_nodes()).filter(|&node| tree.children(node).is_some()) {
                let cuts = &mut cuts[tree.nodes[node].feature as usize];
                if cuts.is_empty() {
                    cuts.push(f64::INFINITY);
                }
                tree.for_each_flip(node, |cut| cuts.push(cut));
            }
        }
        let used: Vec<_> = cuts.into_iter().enumerate().filter(|(_, cuts)| !cuts.is_empty()).collect();
        let by_slot = job.map(used, |(feature, cuts)| Ok(FeatureCuts::new(feature, cuts)))?;
        let mut slots = memory::zeros(n_features);
        by_slot.iter().enumerate().for_each(|(slot, cuts)| slots[cuts.feature] = slot as u32);
        Ok(Self { slots, by_slot })
    }

    /// The node must be a split of one of the trees.
    pub fn test<'a>(&self, tree: &Tree, node: usize, flips: &'a mut Vec<u32>) -> Test<'a> {
        let slot = self.slots[tree.nodes[node].feature as usize] as usize;
        flips.clear();
        tree.for_each_flip(node, |cut| flips.push(self.by_slot[slot].rank_of(cut)));
        let [first_side, missing_side] = [f64::NEG_INFINITY, f64::NAN].map(|value| tree.side(node, value));
        Test { slot, first_side, missing_side, flips }
    }
}

impl FeatureCuts {
    fn new(feature: usize, mut cuts: Vec<f64>) -> Self {
        let order = |cut: &f64| cut.to_bits() as i64 ^ ((cut.to_bits() as i64 >> 63) & i64::MAX);
        cuts.sort_unstable_by_key(order);
        cuts.dedup();
        let (missing, mut levels) = (cuts.len() as u32, Vec::new());
        while levels.is_empty() || cuts.len() > 1 {
            cuts.resize(cuts.len().next_multiple_of(FAN), f64::INFINITY);
            let level = memory::collected(cuts.as_chunks().0.iter().map(|&cuts| Line(cuts)));
            cuts = level.iter().map(|line| line.0[FAN - 1]).collect();
            levels.insert(0, level);
        }
        Self { feature, levels, missing }
    }

    /// Replaces the contents of `out` by the rank of each of the rows: how many cuts lie below its value.
    pub fn rank(&self, table: &Table, rows: Range<usize>, out: &mut Ranks) {
        let Ranks { ranks, values, spare } = out;
        match table.column(self.feature) {
            Column::Dense(column) => {
                let column = column.slice_move(ndarray::s![rows]);
                if let Some(values) = column.as_slice() {
                    return self.search(values, ranks);
                }
                values.clear();
                values.extend((0..column.len()).map(|row| column[row]));
                self.search(values, ranks);
            }
            Column::Sparse { rows: listed, values } => {
                let [first, end] =
                    [rows.start, rows.end].map(|row| listed.partition_point(|&at| (at as usize) < row));
                self.search(&values[first..end], spare);
                ranks.clear();
                ranks.resize(rows.len(), self.rank_of(0.0));
                listed[first..end]
                    .iter()
                    .zip(spare)
                    .for_each(|(&row, rank)| ranks[row as usize - rows.start] = *rank);
            }
        }
    }

    fn rank_of(&self, number: f64) -> u32 {
        Width::chosen().specialise(
            #[inline(always)]
            |width| {
                let mut place = 0;
                for level in &self.levels {
                    place = Line::descend(level, place, number, width);
                }
                place
            },
        )
    }

    /// One level at a time, so that the searches' waits for memory overlap.
    fn search(&self, values: &[f64], ranks: &mut Vec<u32>) {
        ranks.clear();
        ranks.resize(values.len(), 0);
        Width::chosen().specialise(
            #[inline(always)]
            |width| {
                let ranks = &mut ranks[..];
                for level in self.levels.iter().map(Vec::as_slice) {
                    for (place, &value) in ranks.iter_mut().zip(values) {
                        *place = Line::descend(level, *place, value, width);
                    }
                }
                for (rank, value) in ranks.iter_mut().zip(values) {
                    *rank = if value.is_nan() { self.missing } else { *rank };
                }
            },
        );
    }
}

impl Line {
    #[inline(always)]
    fn descend(level: &[Self], place: u32, value: f64, width: Width) -> u32 {
        FAN as u32 * place + width.count_below(&level[place as usize].0, value)
    }
}
