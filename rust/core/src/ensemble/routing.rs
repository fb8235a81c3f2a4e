//! Sends rows down trees.

use super::Tree;
use crate::Result;
use crate::data::{Table, Values};
use crate::parallel::Job;

/// Rows that descend together, so that one's wait for memory overlaps with the others'.
const GROUP: usize = 16;

impl Tree {
    /// Calls `reached(i, leaf)` for each `i` in `0..count`, in order, where `value(i, feature)` gives the cells.
    #[inline(always)]
    pub fn descend(
        &self,
        count: usize,
        value: impl Fn(usize, usize) -> f64,
        mut reached: impl FnMut(usize, usize),
    ) {
        for first in (0..count).step_by(GROUP) {
            let mut group = [0; GROUP];
            let group = &mut group[..GROUP.min(count - first)];
            loop {
                let mut moved = 0;
                for (offset, at) in group.iter_mut().enumerate() {
                    let node = &self.nodes[*at as usize];
                    let next =
                        node.children[self.side_of(node, value(first + offset, node.feature as usize))];
                    moved |= next ^ *at;
                    *at = next;
                }
                if moved == 0 {
                    break;
                }
            }
            group.iter().enumerate().for_each(|(offset, &leaf)| reached(first + offset, leaf as usize));
        }
    }

    /// [`Tree::descend`] for the table's rows `row(0)` to `row(count - 1)`.
    #[inline(always)]
    pub fn route(
        &self,
        table: &Table,
        count: usize,
        row: impl Fn(usize) -> usize,
        reached: impl FnMut(usize, usize),
    ) {
        self.route_mixed(table, count, |i, _| row(i), reached);
    }

    /// The same where each cell may come from another row: `row(i, feature)`.
    #[inline(always)]
    pub fn route_mixed(
        &self,
        table: &Table,
        count: usize,
        row: impl Fn(usize, usize) -> usize,
        reached: impl FnMut(usize, usize),
    ) {
        match table.values() {
            Values::Dense(values) => {
                self.descend(count, |i, feature| values[[row(i, feature), feature]], reached)
            }
            Values::Sparse(values) => {
                self.descend(count, |i, feature| values.value(row(i, feature), feature), reached)
            }
        }
    }
}

/// Enough rows to repay loading a tree into the cache, and few enough to give every thread some.
pub fn rows_per_block(n_rows: usize, job: &Job) -> usize {
    n_rows.div_ceil(job.threads()).clamp(GROUP, 16_384)
}

/// The leaf that each row reaches in each tree, row after row.
pub fn apply(trees: &[Tree], table: &Table, job: &Job) -> Result<Vec<i32>> {
    let mut leaves = vec![0; table.n_rows() * trees.len()];
    let block = rows_per_block(table.n_rows(), job).min(2048);
    job.map(leaves.chunks_mut(block * trees.len().max(1)).enumerate(), |(index, leaves)| {
        let count = leaves.len() / trees.len();
        for (number, tree) in trees.iter().enumerate() {
            job.check()?;
            tree.route(
                table,
                count,
                |i| index * block + i,
                |i, leaf| leaves[i * trees.len() + number] = leaf as i32,
            );
        }
        Ok(())
    })?;
    Ok(leaves)
}
