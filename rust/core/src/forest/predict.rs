//! Averages the trees.

use std::ops::Range;

use super::Forest;
use super::draws::{Draw, Draws};
use crate::data::Table;
use crate::ensemble::{every_row, sum_leaves};
use crate::memory;
use crate::parallel::Job;
use crate::{Result, ensure};

/// `forest.width` numbers a row. The job counts rows.
pub fn predict(forest: Forest, table: &Table, job: &Job) -> Result<Vec<f64>> {
    average(forest, table, job, every_row)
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

fn average(
    forest: Forest,
    table: &Table,
    job: &Job,
    select: impl Fn(usize, Range<usize>, &mut Vec<u32>) + Sync,
) -> Result<Vec<f64>> {
    let divide = |sums: &mut [f64], count| sums.iter_mut().for_each(|sum| *sum /= f64::from(count));
    sum_leaves(forest.trees, forest.leaves, forest.width, table, job, select, divide)
}
