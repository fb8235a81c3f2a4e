//! Grows a tree again on subsamples, to see which splits return.

use std::ops::Range;

use super::{TreeOptions, grow};
use crate::Result;
use crate::ensemble::Tree;
use crate::inference::Data;
use crate::parallel::Job;
use crate::random::Seed;

/// One tree for each index, on this `fraction` of the groups, or of the rows if there are no groups.
pub fn regrow(
    data: &Data,
    options: &TreeOptions,
    fraction: f64,
    indexes: Range<usize>,
    seed: Seed,
    job: &Job,
) -> Result<Vec<Tree>> {
    let rows = data.all_rows();
    let unit_of_row = data.sample.groups.unwrap_or(&rows);
    let n_units = data.sample.n_groups().unwrap_or(rows.len());
    let n_drawn = ((fraction * n_units as f64).round() as usize).clamp(1, n_units);
    job.map(indexes, |index| {
        let mut drawn: Vec<bool> = (0..n_units).map(|unit| unit < n_drawn).collect();
        seed.child(index).child(0).stream().shuffle(&mut drawn);
        let rows: Vec<u32> =
            rows.iter().copied().filter(|&row| drawn[unit_of_row[row as usize] as usize]).collect();
        crate::ensure!(!rows.is_empty(), "groups must be numbered without gaps");
        let grown = job.alone(|job| grow(data, rows, options, seed.child(index).child(1), job))?;
        job.advance(1);
        Ok(grown.tree)
    })
}
