//! Grows the trees of a forest, each on one thread.

use std::ops::Range;

use super::draws::{Draw, Draws};
use super::leaves::{add_targets, prediction_width};
use crate::Result;
use crate::data::{Column, Sorter, Table, Weighting};
use crate::ensemble::{Leaves, Tree};
use crate::inference::Data;
use crate::inference::linear::{Known, Test, Tester};
use crate::inference::subset::Subset;
use crate::memory::{self, Room};
use crate::parallel::Job;
use crate::random::Stream;
use crate::simd::Width;
use crate::tree::cut::{Cut, CutOptions, Cutter};

const MOST_EXHAUSTIVE_LEVELS: usize = 6;
/// A node draws further features while none can be cut, up to this many times `max_features`.
const MOST_ROUNDS: usize = 8;
const SMALLEST_NODE_TO_POLL: usize = 512;

#[derive(Debug, Clone, Copy)]
pub struct ForestOptions {
    pub max_features: usize,
    pub min_samples_split: f64,
    pub min_samples_leaf: f64,
    pub max_depth: usize,
}

/// The trees with these indexes. The job counts trees.
pub fn grow(
    data: &Data,
    draws: &Draws,
    options: ForestOptions,
    indexes: Range<usize>,
    job: &Job,
) -> Result<Vec<(Tree, Leaves)>> {
    let distinct = job.map_with(0..data.features.len(), Default::default, |scratch, feature| {
        Ok(distinct_values(&data.table, feature, scratch))
    })?;
    let grower = Grower { data, draws, options, distinct, job };
    job.map_with(indexes, Scratch::default, |scratch, index| {
        let grown = Width::chosen().vectorize(
            #[inline(always)]
            || grower.tree(index, scratch),
        );
        job.advance(1);
        grown
    })
}

struct Grower<'a, 'b> {
    data: &'a Data<'b>,
    draws: &'a Draws<'a>,
    options: ForestOptions,
    /// By ordered feature: its training values, ascending.
    distinct: Vec<Vec<f64>>,
    job: &'a Job<'a>,
}

#[derive(Default)]
struct Scratch {
    draw: Draw,
    weights: Vec<f64>,
    rows: Vec<u32>,
    search: Search,
}

#[derive(Default)]
struct Search {
    features: Vec<u32>,
    tests: Vec<(Test, usize)>,
    champions: Vec<(Test, usize)>,
    subset: Subset,
    known: Known,
    tester: Tester<true>,
    cutter: Cutter,
}

impl Grower<'_, '_> {
    #[inline(always)]
    fn tree(&self, index: usize, scratch: &mut Scratch) -> Result<(Tree, Leaves)> {
        let Scratch { draw, weights, rows, search } = scratch;
        self.draws.draw(index, draw);
        rows.clear();
        rows.with_room(draw.counts.len())
            .extend((0..draw.counts.len() as u32).filter(|&row| draw.counts[row as usize] > 0.0));
        let counts = draw.counts.iter().any(|&count| count > 1.0).then_some(&draw.counts[..]);
        let importances = self.data.sample.weights.importances();
        weights.clear();
        weights.with_room(importances.map_or(0, <[f64]>::len)).extend(
            importances.into_iter().flatten().zip(&draw.counts).map(|(weight, count)| weight * count),
        );
        let weighting = Weighting { weights: importances.map(|_| &weights[..]).or(counts), counts };
        search.features.clear();
        search.features.extend(0..self.data.features.len() as u32);

        let (mut stream, target) = (self.draws.stream(index, 1), self.draws.target);
        let (mut tree, mut leaves, mut sums) =
            (Tree::with_leaves(1), Leaves::default(), vec![0.0; prediction_width(target)]);
        let mut pending = vec![(0, 0..rows.len(), 0)];
        while let Some((node, span, depth)) = pending.pop() {
            let rows = &mut rows[span.clone()];
            if rows.len() >= SMALLEST_NODE_TO_POLL {
                self.job.check()?;
            }
            let found = if depth < self.options.max_depth {
                self.best_cut(rows, weighting, search, &mut stream)
            } else {
                None
            };
            let Some((feature, cut)) = found else {
                let weight = add_targets(rows, target, weighting, &mut sums);
                leaves.record(&tree, node, &mut sums, weight);
                continue;
            };
            let [left, right] =
                tree.grow(node, cut.split(feature, |left, right| self.threshold(feature, left, right)));
            let middle = span.start + search.cutter.partition(&self.data.features[feature], &cut, rows);
            pending.extend([(right, middle..span.end, depth + 1), (left, span.start..middle, depth + 1)]);
        }
        leaves.complete_cover(&tree);
        // Copies have no spare capacity.
        Ok((tree.clone(), leaves.clone()))
    }

    #[inline(always)]
    fn best_cut(
        &self,
        rows: &[u32],
        weighting: Weighting,
        search: &mut Search,
        stream: &mut Stream,
    ) -> Option<(usize, Cut)> {
        let Search { features, tests, champions, subset, known, tester, cutter } = search;
        let ForestOptions { max_features, min_samples_split, min_samples_leaf: min_leaf, .. } = self.options;
        let smallest = min_samples_split.max(2.0 * min_leaf);
        if weighting.counts.is_none() && (rows.len() as f64) < smallest {
            return None;
        }
        let response = self.data.sample.response;
        subset.fill(response, weighting, rows);
        if subset.size < smallest || subset.rank() == 0 {
            return None;
        }
        subset.locate_rows(&self.data.table);
        // For one channel and no bound on the sides, the best division lies along the levels' order.
        let order_suffices = subset.n_channels() == 1 && min_leaf <= 1.0;
        let most_exhaustive_levels = if order_suffices { 2 } else { MOST_EXHAUSTIVE_LEVELS };
        let cut_options = CutOptions { min_leaf, most_exhaustive_levels, blocks: None };
        for first in (0..features.len()).step_by(max_features.max(1)).take(MOST_ROUNDS) {
            let count = max_features.min(features.len() - first);
            tests.clear();
            let drawn = &*stream.choose(&mut features[first..], count);
            drawn.iter().for_each(|&index| self.data.features[index as usize].warm());
            for &index in drawn {
                let feature = &self.data.features[index as usize];
                if let Some(rows) = known.narrow(feature, subset, response, weighting)
                    && let Some(test) = tester.test(feature, rows)
                {
                    tests.push((test, index as usize));
                }
            }
            while let Some(place) = strongest(tests, champions) {
                let index = tests.remove(place).1;
                let feature = &self.data.features[index];
                if let Some(cut) =
                    cutter.cut(feature, known.narrow(feature, subset, response, weighting)?, cut_options)
                {
                    return Some((index, cut));
                }
            }
        }
        None
    }

    /// The training value halfway in rank between two rows' values, so that no change of scale moves it.
    #[inline(always)]
    fn threshold(&self, feature: usize, left: usize, right: usize) -> f64 {
        let values = &self.distinct[feature];
        let place = |row: usize| {
            let value = self.data.table.value(row, feature);
            // Without ties or weights, the rank is the place.
            let guess = (self.data.features[feature].score(row) / 2.0) as usize;
            if values.get(guess) == Some(&value) {
                guess
            } else {
                values.partition_point(|&other| other < value)
            }
        };
        values[place(left).midpoint(place(right))]
    }
}

/// The place of the smallest p-value. Of those that differ only by rounding, the first drawn.
#[inline(always)]
fn strongest(tests: &[(Test, usize)], champions: &mut Vec<(Test, usize)>) -> Option<usize> {
    // Tails are slow, so only the best test of each number of degrees of freedom gets one.
    champions.clear();
    for (place, &(test, _)) in tests.iter().enumerate() {
        match champions.iter_mut().find(|(champion, _)| champion.df == test.df) {
            Some(best) if test.statistic > best.0.statistic * (1.0 + 1e-9) + 1e-18 => *best = (test, place),
            Some(_) => (),
            None => champions.push((test, place)),
        }
    }
    if let [(_, place)] = champions[..] {
        return Some(place);
    }
    let tails = champions.iter().map(|(test, place)| (test.log_p(), *place));
    tails.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}

fn distinct_values(table: &Table, feature: usize, (sorter, values): &mut (Sorter, Vec<f64>)) -> Vec<f64> {
    match table.column(feature) {
        _ if table.levels(feature).is_some() => return Vec::new(),
        Column::Dense(_) => table.copy_column(feature, values),
        Column::Sparse { values: listed, .. } => {
            listed.clone_into(values);
            values.extend((listed.len() < table.n_rows()).then_some(0.0));
        }
    }
    values.retain(|value| !value.is_nan());
    let sorted = sorter.by_value(values);
    memory::expect(8 * sorted.len());
    sorted.chunk_by(|a, b| a.key() == b.key()).map(|ties| values[ties[0].position()]).collect()
}
