//! Exact path-dependent Shapley values of trees, as integrals over the chance that a feature is known.
//! docs/methods/shapley.md derives the recurrences.

mod fork;
mod game;
mod kernel;
mod moves;
mod plan;
mod quadrature;
#[cfg(test)]
mod tests;
mod tile;

use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};
use rustc_hash::FxHashMap;

use crate::data::Table;
use crate::ensemble::{Outputs, Tree};
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};
use game::{Contents, Game};
use plan::{Plan, Planner};
use tile::{ROWS, Tile};

pub use moves::changes;

/// A model whose outputs can be shared out among its features.
pub struct Explainer<'a> {
    trees: &'a [Tree],
    outputs: &'a Outputs,
    width: Width,
}

/// One of a model's outputs, times a factor.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub output: usize,
    pub factor: f64,
}

/// What to compute, and where it goes among the result's columns.
pub struct Request<'a> {
    pub targets: &'a [Target],
    /// By feature, the column of its Shapley values.
    pub places: &'a [usize],
    /// Two features, and the column to which their interaction value is added.
    pub pairs: &'a [([usize; 2], usize)],
}

impl<'a> Explainer<'a> {
    pub fn new(trees: &'a [Tree], outputs: &'a Outputs) -> Result<Self> {
        outputs.check(trees)?;
        ensure!(outputs.median_weights.is_empty(), "a median of trees has no exact Shapley values");
        for leaves in outputs.leaves.iter() {
            ensure!(leaves.cover().len() == leaves.n_nodes(), "Shapley values need the cover of each node");
            ensure!(
                leaves.cover().iter().all(|&cover| cover >= 0.0),
                "Some nodes of this model have a negative weight in training, so it has no Shapley values."
            );
        }
        Ok(Self { trees, outputs, width: Width::chosen() })
    }

    /// Each output when no feature is known.
    pub fn base_values(&self) -> Vec<f64> {
        let (mut sums, mut pending) = (vec![0.0; self.outputs.base.len()], Vec::new());
        for (tree, leaves) in self.trees.iter().zip(self.outputs.leaves.iter()) {
            pending.push((0, 1.0));
            while let Some((node, chance)) = pending.pop() {
                match tree.children(node) {
                    None => leaves.visit(node, |output, value| sums[output] += chance * value),
                    Some(children) => {
                        let shares = game::shares(leaves.cover(), children);
                        pending.extend([0, 1].map(|side| (children[side], chance * shares[side])));
                    }
                }
            }
        }
        let outputs = self.outputs;
        (0..sums.len()).map(|output| outputs.base[output] + outputs.scale[output] * sums[output]).collect()
    }

    /// Adds to `result`, which is targets by columns by rows. The job counts rows.
    ///
    /// An interaction value is half of Shapley's interaction index, as in the shap package.
    pub fn explain(
        &self,
        request: &Request,
        table: &Table,
        mut result: ArrayViewMut3<f64>,
        job: &Job,
    ) -> Result<()> {
        let (n_targets, n_columns, n_rows) = result.dim();
        let n_features = table.n_features();
        ensure!(
            (n_targets, n_features, n_rows) == (request.targets.len(), request.places.len(), table.n_rows())
                && request.targets.iter().all(|target| target.output < self.outputs.base.len())
                && request.places.iter().all(|&place| place < n_columns)
                && request
                    .pairs
                    .iter()
                    .all(|&([a, b], at)| a != b && a.max(b) < n_features && at < n_columns),
            "the request does not match the model or the result"
        );
        let anchors = anchored(request.pairs);
        let contents: Vec<_> = (self.trees.iter().zip(self.outputs.leaves.iter()))
            .map(|(tree, leaves)| Contents::of(tree, leaves, !anchors.is_empty()))
            .collect();
        let (mut planner, mut game) = (Planner::new(n_features), Game::default());
        let mut stage = Stage { done: 0, count: n_targets * (1 + anchors.len()) };
        for (target, mut result) in request.targets.iter().zip(result.outer_iter_mut()) {
            let factor = target.factor * self.outputs.scale[target.output];
            let feeding = || (0..self.trees.len()).filter(|&at| contents[at].feeds(target.output));
            for at in feeding() {
                job.check()?;
                let (tree, leaves) = (&self.trees[at], &self.outputs.leaves[at]);
                game.set(tree, leaves, target.output, |_| game::BOTH);
                planner.add(tree, &game, factor, None, |feature| Some(request.places[feature]));
            }
            self.run(&planner.finish(), table, result.view_mut(), &mut stage, job)?;

            // An interaction is the change in a partner's value when the anchor goes from unknown to known.
            for (anchor, partners) in &anchors {
                let role = |feature| match feature == *anchor {
                    true => game::ANCHOR,
                    false if partners.contains_key(&feature) => game::PARTNER,
                    false => 0,
                };
                for at in feeding().filter(|&at| contents[at].tests(*anchor)) {
                    job.check()?;
                    let (tree, leaves) = (&self.trees[at], &self.outputs.leaves[at]);
                    game.set(tree, leaves, target.output, role);
                    for (known, half) in [(true, 0.5), (false, -0.5)] {
                        let place = |feature| partners.get(&feature).copied();
                        planner.add(tree, &game, half * factor, Some((*anchor, known)), place);
                    }
                }
                self.run(&planner.finish(), table, result.view_mut(), &mut stage, job)?;
            }
        }
        Ok(())
    }

    fn run(
        &self,
        plan: &Plan,
        table: &Table,
        mut result: ArrayViewMut2<f64>,
        stage: &mut Stage,
        job: &Job,
    ) -> Result<()> {
        let blocks = result.axis_chunks_iter_mut(Axis(1), ROWS).enumerate();
        job.map_with(
            blocks,
            || Tile::new(plan),
            |tile, (index, block)| {
                let n_rows = block.ncols();
                tile.load(plan, table, index * ROWS..index * ROWS + n_rows);
                kernel::run(self.width, plan, tile, job)?;
                tile.unload(plan, block);
                job.advance(stage.share_of(n_rows));
                Ok(())
            },
        )?;
        stage.done += 1;
        Ok(())
    }
}

/// Rows are passed over several times, but count once towards progress.
struct Stage {
    done: usize,
    count: usize,
}

impl Stage {
    fn share_of(&self, n_rows: usize) -> usize {
        n_rows * (self.done + 1) / self.count - n_rows * self.done / self.count
    }
}

/// Groups pairs under the one of their features that is in more of them, as each group costs a pass.
fn anchored(pairs: &[([usize; 2], usize)]) -> Vec<(usize, FxHashMap<usize, usize>)> {
    let mut degrees = FxHashMap::<usize, usize>::default();
    pairs.iter().flat_map(|pair| pair.0).for_each(|feature| *degrees.entry(feature).or_default() += 1);
    let mut ordered = pairs.to_vec();
    for (features, _) in &mut ordered {
        features.sort_by_key(|feature| (std::cmp::Reverse(degrees[feature]), *feature));
    }
    ordered.sort_unstable();
    let mut groups: Vec<(usize, FxHashMap<usize, usize>)> = Vec::new();
    for ([anchor, partner], place) in ordered {
        match groups.last_mut() {
            Some((last, partners)) if *last == anchor && !partners.contains_key(&partner) => {
                partners.insert(partner, place);
            }
            _ => groups.push((anchor, FxHashMap::from_iter([(partner, place)]))),
        }
    }
    groups
}
