//! Quantiles of the training responses that share leaves with a row (Meinshausen 2006).

use super::buckets::Buckets;
use crate::data::{Sorter, Table};
use crate::ensemble::Tree;
use crate::memory;
use crate::parallel::Job;
use crate::simd::prefetch;
use crate::{Result, ensure};

const ROWS_PER_ITEM: usize = 512;

/// One value for each row of `table` and each of the `probabilities`. The job counts rows.
pub fn predict_quantiles(
    trees: &[Tree],
    training: &Table,
    response: &[f64],
    weights: Option<&[f64]>,
    table: &Table,
    probabilities: &[f64],
    job: &Job,
) -> Result<Vec<f64>> {
    let n_rows = training.n_rows();
    ensure!(
        response.len() == n_rows && !probabilities.is_empty(),
        "quantiles need one response and a probability"
    );
    let order = memory::collected(Sorter::default().by_value(response).iter().map(|item| item.position()));
    let weights: Option<Vec<f64>> = weights.map(|weights| order.iter().map(|&row| weights[row]).collect());
    let members = job.map_with(trees, Vec::new, |leaves, tree| {
        leaves.resize(n_rows, 0);
        tree.route(training, n_rows, |row| row, |row, leaf| leaves[row] = leaf as u32);
        Ok(Buckets::new(
            tree.n_nodes(),
            order.iter().enumerate().map(|(rank, &row)| (leaves[row], rank as u32)),
        ))
    })?;

    let mut quantiles = memory::filled(f64::NAN, table.n_rows() * probabilities.len());
    let scratch = || (memory::zeros::<f64>(n_rows), memory::zeros::<u32>(n_rows + 1), Sorter::default());
    let blocks = quantiles.chunks_mut(ROWS_PER_ITEM * probabilities.len()).enumerate();
    job.map_with(blocks, scratch, |(shares, touched, sorter), (index, quantiles)| {
        let count = quantiles.len() / probabilities.len();
        let mut leaves: Vec<&[u32]> = memory::filled(&[], count * trees.len());
        for (number, (tree, members)) in trees.iter().zip(&members).enumerate() {
            let reached = |i, leaf| leaves[i * trees.len() + number] = members.get(leaf);
            tree.route(table, count, |i| index * ROWS_PER_ITEM + i, reached);
        }
        for (leaves, quantiles) in leaves.chunks(trees.len()).zip(quantiles.chunks_mut(probabilities.len())) {
            job.check()?;
            let mut n_touched = 0;
            for (number, ranks) in leaves.iter().enumerate() {
                prefetch(leaves[(number + 12).min(leaves.len() - 1)]);
                let weight = |rank: &u32| weights.as_ref().map_or(1.0, |weights| weights[*rank as usize]);
                let scale =
                    1.0 / if weights.is_some() { ranks.iter().map(weight).sum() } else { ranks.len() as f64 };
                for rank in *ranks {
                    touched[n_touched] = *rank;
                    n_touched += usize::from(shares[*rank as usize] == 0.0);
                    shares[*rank as usize] += scale * weight(rank);
                }
            }
            let mut total = 0.0;
            let accumulate = |rank: usize| {
                total += std::mem::take(&mut shares[rank]);
                (total, rank)
            };
            let cumulative: Vec<_> = sorter
                .by_key(touched[..n_touched].iter().copied())
                .iter()
                .map(|item| item.key() as usize)
                .map(accumulate)
                .collect();
            for (quantile, probability) in quantiles.iter_mut().zip(probabilities) {
                let place =
                    cumulative.partition_point(|&(share, _)| share < probability * total * (1.0 - 1e-12));
                *quantile = cumulative.get(place).map_or(f64::NAN, |&(_, rank)| response[order[rank]]);
            }
        }
        job.advance(count);
        Ok(())
    })?;
    Ok(quantiles)
}
