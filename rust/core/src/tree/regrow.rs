//! Grows a tree again on subsamples, to see which splits return.

use std::ops::Range;

use super::{TreeOptions, grow};
use crate::Result;
use crate::data::Sample;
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
    job.map(indexes, |index| {
        let rows = subsample(&data.sample, data.table.n_rows(), fraction, index, seed);
        crate::ensure!(!rows.is_empty(), "groups must be numbered without gaps");
        let grown = job.alone(|job| grow(data, rows, options, seed.child(index).child(1), job))?;
        job.advance(1);
        Ok(grown.tree)
    })
}

/// The rows on which [`regrow`] grows the tree of this index.
pub fn subsample(sample: &Sample, n_rows: usize, fraction: f64, index: usize, seed: Seed) -> Vec<u32> {
    let n_units = sample.n_groups().unwrap_or(n_rows);
    let n_drawn = ((fraction * n_units as f64).round() as usize).clamp(1, n_units);
    let mut drawn: Vec<bool> = (0..n_units).map(|unit| unit < n_drawn).collect();
    seed.child(index).child(0).stream().shuffle(&mut drawn);
    let unit = |row: u32| sample.groups.map_or(row, |groups| groups[row as usize]) as usize;
    (0..n_rows as u32).filter(|&row| drawn[unit(row)]).collect()
}
