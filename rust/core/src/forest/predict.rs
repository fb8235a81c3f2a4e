//! Averages the trees.

use super::Forest;
use super::draws::{Draw, Draws};
use crate::data::Table;
use crate::ensemble::{rows_per_block, sum_leaves};
use crate::memory;
use crate::parallel::Job;
use crate::{Result, ensure};

/// `forest.width` numbers a row. The job counts rows.
pub fn predict(forest: Forest, table: &Table, job: &Job) -> Result<Vec<f64>> {
    let mut means = sum_leaves(forest.trees, forest.leaves, forest.width, table, job)?;
    means.iter_mut().for_each(|sum| *sum /= forest.trees.len() as f64);
    Ok(means)
}

/// The same over the trees that did not see the row. NaN where every tree did.
pub fn predict_out_of_bag(forest: Forest, table: &Table, draws: &Draws, job: &Job) -> Result<Vec<f64>> {
    ensure!(table.n_rows() == draws.n_rows(), "out-of-bag predictions need the training rows");
    let masks = job.map_with(0..forest.trees.len(), Draw::default, |draw, tree| {
        draws.draw(tree, draw);
        let mut mask = memory::zeros::<u64>(table.n_rows().div_ceil(64));
        (0..table.n_rows())
            .for_each(|row| mask[row / 64] |= u64::from(draws.is_out_of_bag(draw, row)) << (row % 64));
        Ok(mask)
    })?;
    let (block, width) = (rows_per_block(forest.trees, table, job), forest.width);
    let mut means = memory::zeros(table.n_rows() * width);
    job.map(means.chunks_mut(block * width).enumerate(), |(index, sums)| {
        let (first, mut counts) = (index * block, vec![0u32; sums.len() / width]);
        let mut offsets = vec![0; counts.len()];
        for ((tree, leaves), mask) in forest.trees.iter().zip(forest.leaves).zip(&masks) {
            job.check()?;
            let mut count = 0;
            for row in first..first + counts.len() {
                offsets[count] = row - first;
                count += (mask[row / 64] >> (row % 64) & 1) as usize;
            }
            leaves.expect_rows(count);
            let add = |i: usize, leaf| {
                counts[offsets[i]] += 1;
                leaves.visit(leaf, |output, value| sums[offsets[i] * width + output] += value);
            };
            tree.route(table, count, |i| first + offsets[i], add);
        }
        for (sums, count) in sums.chunks_mut(width).zip(counts) {
            sums.iter_mut().for_each(|sum| *sum /= f64::from(count));
        }
        Ok(())
    })?;
    Ok(means)
}
