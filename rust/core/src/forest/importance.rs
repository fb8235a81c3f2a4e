//! Permutation importance: the rise in a tree's out-of-bag loss when one feature takes other rows' values.

use rustc_hash::FxHashMap;

use super::Forest;
use super::conditioning::Conditioning;
use super::draws::{Draw, Draws};
use crate::data::{Response, Table};
use crate::ensemble::{Leaves, Tree};
use crate::inference::Data;
use crate::memory;
use crate::parallel::Job;
use crate::{Result, ensure};

/// Rows, or their groups, are dealt into this many folds. The folds' disagreement measures the sampling error.
const FOLDS: usize = 32;
const TREES_PER_WAVE: usize = 256;
/// Conditional importance tests each used feature against every other one, in every row.
const MOST_CONDITIONING_WORK: f64 = 5e11;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Importance {
    pub mean: f64,
    /// From the choice of rows and from the finite number of trees.
    pub standard_error: f64,
}

/// One entry a feature. With `conditional`, values come only from rows that agree on related features.
/// The loss is squared error, each channel's times its entry of `channel_weights`. The job counts trees.
pub fn permutation_importance(
    forest: Forest,
    table: &Table,
    draws: &Draws,
    channel_weights: &[f64],
    conditional: Option<&Data>,
    job: &Job,
) -> Result<Vec<Importance>> {
    ensure!(table.n_rows() == draws.n_rows(), "importance needs the training rows");
    ensure!(channel_weights.len() == forest.width, "the forest and its response disagree");
    let conditioning =
        conditional.map_or(Ok(Vec::new()), |data| condition_all(forest.trees, data, draws, job))?;
    let measure =
        Measure { table, draws, channel_weights, conditioning, row_weights: row_weights(draws), job };

    let (mut folds, mut squares) =
        (memory::filled([0.0; FOLDS], table.n_features()), vec![0.0; table.n_features()]);
    let mut n_trees = 0.0;
    for first in (0..forest.trees.len()).step_by(TREES_PER_WAVE) {
        let wave = first..forest.trees.len().min(first + TREES_PER_WAVE);
        let tree = |draw: &mut Draw, index: usize| {
            measure.tree(index, &forest.trees[index], &forest.leaves[index], draw)
        };
        for rises in job.map_with(wave, Draw::default, tree)?.into_iter().flatten() {
            n_trees += 1.0;
            for (feature, rise) in rises {
                folds[feature].iter_mut().zip(rise).for_each(|(sum, part)| *sum += part);
                squares[feature] += rise.iter().sum::<f64>().powi(2);
            }
        }
    }
    ensure!(
        n_trees > 0.0,
        "No tree left any row out, so importance cannot be measured. Lower sample_fraction."
    );

    let n_folds = FOLDS.min(draws.sample.n_groups().unwrap_or(draws.n_rows()));
    let summary = |(folds, squares): (&[f64; FOLDS], &f64)| {
        let (mean, count) = (folds.iter().sum::<f64>() / n_trees, n_folds as f64);
        let deviations = folds[..n_folds].iter().map(|sum| (sum / n_trees - mean / count).powi(2));
        let by_rows = deviations.sum::<f64>() * count / (count - 1.0).max(1.0);
        let by_trees = (squares / n_trees - mean * mean).max(0.0) / f64::max(n_trees - 1.0, 1.0);
        Importance { mean, standard_error: (by_rows + by_trees).sqrt() }
    };
    Ok(folds.iter().zip(&squares).map(summary).collect())
}

fn condition_all(trees: &[Tree], data: &Data, draws: &Draws, job: &Job) -> Result<Vec<Option<Conditioning>>> {
    let mut used = vec![false; data.features.len()];
    for tree in trees {
        (0..tree.n_nodes()).filter_map(|node| tree.split(node)).for_each(|split| used[split.feature] = true);
    }
    let n_used = used.iter().filter(|&&used| used).count();
    ensure!(
        n_used as f64 * used.len() as f64 * draws.n_rows() as f64 <= MOST_CONDITIONING_WORK,
        "Conditional importance compares {n_used} used features with all {} in {} rows, which is past the limit of \
         {MOST_CONDITIONING_WORK:e} for their product. Refit on the features with the largest plain importance.",
        used.len(),
        draws.n_rows()
    );
    job.map(0..used.len(), |feature| match used[feature] {
        true => job.alone(|job| Conditioning::new(data, feature, &draws.units, job)),
        false => Ok(None),
    })
}

/// A balanced forest is judged as if its classes were equally common.
fn row_weights(draws: &Draws) -> Vec<f64> {
    let mut weights =
        draws.sample.weights.weighting().weights.map_or_else(|| vec![1.0; draws.n_rows()], <[f64]>::to_vec);
    if let Some(classes) = draws.balanced_classes() {
        let mut sizes = vec![0.0; draws.target.width()];
        draws.units.iter().for_each(|&row| sizes[classes[row as usize] as usize] += 1.0);
        weights.iter_mut().zip(classes).for_each(|(weight, &class)| *weight /= sizes[class as usize]);
    }
    weights
}

struct Measure<'a, 'b> {
    table: &'a Table<'b>,
    draws: &'a Draws<'a>,
    channel_weights: &'a [f64],
    conditioning: Vec<Option<Conditioning>>,
    row_weights: Vec<f64>,
    job: &'a Job<'a>,
}

/// A feature, and its rise in mean loss by fold.
type Rise = (usize, [f64; FOLDS]);

impl Measure<'_, '_> {
    /// The rise for each feature that the tree uses, or nothing if it left no row out.
    fn tree(&self, index: usize, tree: &Tree, leaves: &Leaves, draw: &mut Draw) -> Result<Option<Vec<Rise>>> {
        self.draws.draw(index, draw);
        memory::expect(32 * self.table.n_rows());
        let rows: Vec<usize> =
            (0..self.table.n_rows()).filter(|&row| self.draws.is_out_of_bag(draw, row)).collect();
        let total: f64 = rows.iter().map(|&row| self.row_weights[row]).sum();
        let mut reached = vec![0; rows.len()];
        tree.route(self.table, rows.len(), |i| rows[i], |i, leaf| reached[i] = leaf);
        let losses: Vec<f64> =
            rows.iter().zip(&reached).map(|(&row, &leaf)| self.loss(leaves, leaf, row)).collect();

        let (mut stream, mut donors, mut rises) = (self.draws.stream(index, 2), Vec::new(), Vec::new());
        for (feature, affected) in rows_by_feature(tree, &reached) {
            self.job.check()?;
            let conditioning = self.conditioning.get(feature).and_then(Option::as_ref);
            donors.clear();
            donors.extend(affected.iter().map(|&i| rows[i as usize]).map(|row| {
                let cell =
                    conditioning.map_or(&self.draws.units[..], |conditioning| conditioning.around(row));
                [row, cell[stream.below(cell.len())] as usize]
            }));
            let mut rise = [0.0; FOLDS];
            tree.route_swapped(
                self.table,
                donors.len(),
                |i| donors[i],
                Some(feature),
                |i, leaf| {
                    let row = donors[i][0];
                    let fold = self.draws.sample.groups.map_or(row, |groups| groups[row] as usize) % FOLDS;
                    rise[fold] +=
                        self.row_weights[row] * (self.loss(leaves, leaf, row) - losses[affected[i] as usize]);
                },
            );
            rises.push((feature, rise.map(|sum| sum / total)));
        }
        self.job.advance(1);
        Ok((!rows.is_empty()).then_some(rises))
    }

    /// The squared error, less the target's own square, which no prediction changes.
    #[inline(always)]
    fn loss(&self, leaves: &Leaves, leaf: usize, row: usize) -> f64 {
        let mut loss = 0.0;
        leaves.visit(leaf, |channel, predicted| {
            let actual = match self.draws.target {
                Response::Classes { labels, count: ..=2 } => f64::from(labels[row]),
                Response::Classes { labels, .. } => f64::from(labels[row] as usize == channel),
                Response::Numbers { values, width } => values[row * width + channel],
                Response::Effects(effects) => effects.values[row],
            };
            loss += self.channel_weights[channel] * predicted * (predicted - 2.0 * actual);
        });
        loss
    }
}

/// Each feature of the tree, and the positions in `reached` whose path tests it. Only those can change leaf.
fn rows_by_feature(tree: &Tree, reached: &[usize]) -> Vec<(usize, Vec<u32>)> {
    let (mut slots, mut affected) = (FxHashMap::default(), Vec::new());
    // By node: its parent, and the slot of the feature that the parent tests.
    let mut above = vec![(0, 0); tree.n_nodes()];
    for node in 0..tree.n_nodes() {
        if let Some((split, children)) = tree.split(node).zip(tree.children(node)) {
            let slot = *slots.entry(split.feature).or_insert_with(|| {
                affected.push((split.feature, Vec::new()));
                affected.len() - 1
            });
            children.into_iter().for_each(|child| above[child] = (node, slot));
        }
    }
    for (position, &leaf) in reached.iter().enumerate() {
        let mut node = leaf;
        while node != 0 {
            let (parent, slot) = above[node];
            if affected[slot].1.last() != Some(&(position as u32)) {
                affected[slot].1.push(position as u32);
            }
            node = parent;
        }
    }
    affected
}
