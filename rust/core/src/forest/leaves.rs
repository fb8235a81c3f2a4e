//! What a forest's leaves hold: the weighted mean of the target, and the weight of the rows that were drawn.

use super::Forest;
use super::draws::{Draw, Draws};
use crate::data::{Response, Table, Weighting};
use crate::ensemble::Leaves;
use crate::parallel::Job;
use crate::{Result, ensure};

/// Numbers in a prediction. Two classes need one: the share of the second.
pub fn prediction_width(target: Response) -> usize {
    if let Response::Classes { count: ..=2, .. } = target { 1 } else { target.width() }
}

/// Adds the rows' weighted targets to `sums`, and returns their weight.
pub(super) fn add_targets(rows: &[u32], target: Response, weighting: Weighting, sums: &mut [f64]) -> f64 {
    let mut total = 0.0;
    // In a register, a single sum does not wait for its own last store.
    let mut single = 0.0;
    for row in rows.iter().map(|&row| row as usize) {
        let weight = weighting.weights.map_or(1.0, |weights| weights[row]);
        total += weight;
        match target {
            Response::Classes { labels, count: ..=2 } => single += weight * f64::from(labels[row]),
            Response::Classes { labels, .. } => sums[labels[row] as usize] += weight,
            Response::Effects(effects) => single += weight * effects.values[row],
            Response::Numbers { values, width: 1 } => single += weight * values[row],
            Response::Numbers { values, width } => {
                sums.iter_mut().zip(&values[row * width..]).for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }
    sums[0] += single;
    total
}

/// The leaves with their cover, for a forest that was saved without it.
pub fn count_cover(forest: Forest, table: &Table, draws: &Draws, job: &Job) -> Result<Vec<Leaves>> {
    ensure!(table.n_rows() == draws.n_rows(), "the cover needs the training rows");
    let importances = draws.sample.weights.importances();
    job.map_with(forest.trees.iter().enumerate(), Draw::default, |draw, (index, tree)| {
        draws.draw(index, draw);
        let unset = |node| if tree.children(node).is_some() { f64::NAN } else { 0.0 };
        let mut cover: Vec<f64> = (0..tree.n_nodes()).map(unset).collect();
        let weight = |row: usize| draw.counts[row] * importances.map_or(1.0, |weights| weights[row]);
        tree.route(table, table.n_rows(), |row| row, |row, leaf| cover[leaf] += weight(row));
        Ok(forest.leaves[index].with_cover(tree, cover))
    })
}
