//! Averages the trees, always in their order, so that sums round alike on any number of threads.

use std::ops::Range;

use super::Forest;
use super::draws::{Draw, Draws};
use crate::data::Table;
use crate::ensemble::rows_per_block;
use crate::memory;
use crate::parallel::Job;
use crate::{Result, ensure};

/// `forest.width` numbers a row. The job counts rows.
pub fn predict(forest: Forest, table: &Table, job: &Job) -> Result<Vec<f64>> {
    average(forest, table, job, |_, block, rows| {
        if rows.is_empty() {
            rows.extend(block.map(|row| row as u32));
        }
    })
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
    average(forest, table, job, |tree, block, rows| {
        rows.resize(block.len(), 0);
        let mut count = 0;
        for row in block {
            rows[count] = row as u32;
            count += (masks[tree][row / 64] >> (row % 64) & 1) as usize;
        }
        rows.truncate(count);
    })
}

/// `select(tree, block, rows)` updates the block's rows that the tree predicts, which start out empty.
fn average(
    forest: Forest,
    table: &Table,
    job: &Job,
    select: impl Fn(usize, Range<usize>, &mut Vec<u32>) + Sync,
) -> Result<Vec<f64>> {
    let (width, block) = (forest.width, rows_per_block(forest.trees, table, job));
    let mut means = memory::zeros(table.n_rows() * width);
    job.map(means.chunks_mut(block * width).enumerate(), |(index, sums)| {
        let (first, mut rows, mut counts) = (index * block, Vec::new(), vec![0u32; sums.len() / width]);
        let mut reached = Vec::new();
        for (number, (tree, leaves)) in forest.trees.iter().zip(forest.leaves).enumerate() {
            select(number, first..first + counts.len(), &mut rows);
            if rows.len() >= 256 {
                job.check()?;
            }
            reached.resize(rows.len(), 0);
            tree.route(table, rows.len(), |i| rows[i] as usize, |i, leaf| reached[i] = leaf as u32);
            for (&row, &leaf) in rows.iter().zip(&reached) {
                let offset = row as usize - first;
                counts[offset] += 1;
                leaves.visit(leaf as usize, |channel, value| sums[offset * width + channel] += value);
            }
        }
        for (sums, &count) in sums.chunks_mut(width).zip(&counts) {
            sums.iter_mut().for_each(|sum| *sum /= f64::from(count));
        }
        job.advance(counts.len());
        Ok(())
    })?;
    Ok(means)
}
