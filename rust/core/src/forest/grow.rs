//! Grows the trees of a forest, each on one thread.

use std::ops::Range;

use super::draws::{Draw, Draws};
use super::leaves::{add_targets, prediction_width};
use super::quick::Columns;
use super::search::{Division, Search};
use super::thresholds::Distinct;
use crate::Result;
use crate::data::Weighting;
use crate::ensemble::{Leaves, Tree};
use crate::inference::Data;
use crate::memory::Room;
use crate::parallel::Job;
use crate::simd::Width;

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
    let distinct = job.map_with(&data.features[..], Default::default, |scratch, feature| {
        Ok(Distinct::new(feature, data.table.n_rows(), scratch))
    })?;
    let mut spare = Vec::new();
    let columns = Columns::new(&data.features, &mut spare);
    let grower = Grower { data, draws, options, distinct, job };
    let scratch = || (Scratch::default(), Search::new(data, &columns, options));
    job.map_with(indexes, scratch, |(scratch, search), index| {
        let grown = Width::chosen().vectorize(
            #[inline(always)]
            || grower.tree(index, scratch, search),
        );
        job.advance(1);
        grown
    })
}

struct Grower<'a, 'b> {
    data: &'a Data<'b>,
    draws: &'a Draws<'a>,
    options: ForestOptions,
    /// By feature.
    distinct: Vec<Distinct>,
    job: &'a Job<'a>,
}

#[derive(Default)]
struct Scratch {
    draw: Draw,
    weights: Vec<f64>,
    rows: Vec<u32>,
}

impl Grower<'_, '_> {
    #[inline(always)]
    fn tree(&self, index: usize, scratch: &mut Scratch, search: &mut Search) -> Result<(Tree, Leaves)> {
        let Scratch { draw, weights, rows } = scratch;
        self.draws.draw(index, draw);
        rows.with_room(draw.counts.len()).resize(draw.counts.len(), 0);
        let mut n_drawn = 0;
        for (row, &count) in draw.counts.iter().enumerate() {
            rows[n_drawn] = row as u32;
            n_drawn += usize::from(count > 0.0);
        }
        let rows = &mut rows[..n_drawn];
        let counts = draw.counts.iter().any(|&count| count > 1.0).then_some(&draw.counts[..]);
        let importances = self.data.sample.weights.importances();
        weights.clear();
        weights.with_room(importances.map_or(0, <[f64]>::len)).extend(
            importances.into_iter().flatten().zip(&draw.counts).map(|(weight, count)| weight * count),
        );
        let weighting = Weighting { weights: importances.map(|_| &weights[..]).or(counts), counts };
        search.start_tree();

        let (mut stream, target) = (self.draws.stream(index, 1), self.draws.target);
        let (mut tree, mut leaves, mut sums) =
            (Tree::with_leaves(1), Leaves::default(), vec![0.0; prediction_width(target)]);
        let (mut pending, mut gaps) = (vec![(0, 0..rows.len(), 0)], Vec::new());
        while let Some((node, span, depth)) = pending.pop() {
            let rows = &mut rows[span.clone()];
            if rows.len() >= SMALLEST_NODE_TO_POLL {
                self.job.check()?;
            }
            let is_open = depth < self.options.max_depth;
            let found = if is_open { search.divide(rows, weighting, &mut stream) } else { None };
            let Some(Division { feature, cut, n_left }) = found else {
                let weight = add_targets(rows, target, weighting, &mut sums);
                leaves.record(&tree, node, &mut sums, weight);
                continue;
            };
            let for_later = |left, right| {
                gaps.push((node, feature, left, right));
                0.0
            };
            let ([left, right], middle) =
                (tree.grow(node, cut.split(feature, for_later)), span.start + n_left);
            pending.extend([(right, middle..span.end, depth + 1), (left, span.start..middle, depth + 1)]);
        }
        // Looked up together, the thresholds' waits for memory overlap.
        let holders: Vec<usize> = gaps
            .iter()
            .map(|&(_, feature, left, right)| self.distinct[feature].row_between(left, right))
            .collect();
        for (&(node, feature, ..), row) in gaps.iter().zip(holders) {
            tree.set_threshold(node, self.data.table.value(row, feature));
        }
        leaves.complete_cover(&tree);
        // Copies have no spare capacity.
        Ok((tree.clone(), leaves.clone()))
    }
}
