//! How a model's outputs change when one feature moves: the local effects of Apley and Zhu.

use crate::data::Table;
use crate::ensemble::{Outputs, Tree};
use crate::parallel::Job;
use crate::{Result, ensure, memory};

const BLOCK: usize = 256;

/// Rows by outputs: the outputs with `feature` at a row's second value in `moves`, less those at its first.
pub fn changes(
    trees: &[Tree],
    outputs: &Outputs,
    table: &Table,
    feature: usize,
    moves: &[[f64; 2]],
    job: &Job,
) -> Result<Vec<f64>> {
    outputs.check(trees)?;
    ensure!(moves.len() == table.n_rows(), "each row needs one move");
    let width = outputs.base.len();
    let leading = job.map(trees, |tree| Ok(leads_to(tree, feature)))?;
    let mut changes = memory::zeros::<f64>(moves.len() * width);
    job.map(changes.chunks_mut(BLOCK * width).enumerate(), |(index, changes)| {
        for ((tree, leaves), leads) in trees.iter().zip(outputs.leaves.iter()).zip(&leading) {
            if !leads[0] {
                continue;
            }
            job.check()?;
            for (row, changes) in (index * BLOCK..).zip(changes.chunks_mut(width)) {
                let next = |node: usize, moved: f64| {
                    let (tested, children) = (tree.split(node)?.feature, tree.children(node)?);
                    Some(
                        children[tree
                            .side(node, if tested == feature { moved } else { table.value(row, tested) })],
                    )
                };
                // The two versions of most rows never part, which shows once no split on the feature is left.
                let mut ends = [0; 2];
                while ends[0] == ends[1] && leads[ends[0]] {
                    ends = [0, 1].map(|end| next(ends[0], moves[row][end]).unwrap_or(ends[0]));
                }
                if ends[0] != ends[1] {
                    for ((mut node, moved), sign) in ends.into_iter().zip(moves[row]).zip([-1.0, 1.0]) {
                        while let Some(child) = next(node, moved) {
                            node = child;
                        }
                        leaves.visit(node, |output, value| changes[output] += sign * value);
                    }
                }
            }
        }
        for changes in changes.chunks_mut(width) {
            changes.iter_mut().zip(&outputs.scale).for_each(|(change, scale)| *change *= scale);
        }
        Ok(())
    })?;
    Ok(changes)
}

/// By node, whether it or one below it splits on the feature.
fn leads_to(tree: &Tree, feature: usize) -> Vec<bool> {
    let mut parents = memory::filled(None, tree.n_nodes());
    for node in 0..tree.n_nodes() {
        tree.children(node).into_iter().flatten().for_each(|child| parents[child] = Some(node));
    }
    let mut leads = memory::filled(false, tree.n_nodes());
    for node in
        (0..tree.n_nodes()).filter(|&node| tree.split(node).is_some_and(|split| split.feature == feature))
    {
        let mut next = Some(node);
        while let Some(node) = next.filter(|&node| !leads[node]) {
            (leads[node], next) = (true, parents[node]);
        }
    }
    leads
}
