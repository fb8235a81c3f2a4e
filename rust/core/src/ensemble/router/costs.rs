//! Rough times of the kernels, in nanoseconds. They only choose among kernels that give the same leaves.

use super::{Kernel, bitsets, compact};
use crate::data::{Table, Values};
use crate::ensemble::Tree;

/// Beyond these, the sets of one block would take over 64 MiB, or positions over 32 bits.
const MOST_ROW_SETS: usize = 1 << 20;
const MOST_CUTS: usize = 1 << 30;

/// What the times depend on. Counts of features and cuts are upper bounds.
pub struct Costs {
    n_trees: usize,
    n_splits: usize,
    most_leaves: usize,
    n_features: usize,
    n_cuts: usize,
    /// The sum over the trees of a row's likely depth.
    depth: f64,
}

impl Costs {
    pub fn of(trees: &[Tree]) -> Self {
        let splits = || trees.iter().map(|tree| tree.n_nodes() / 2);
        let (n_splits, n_columns) = (splits().sum(), trees.iter().map(|tree| tree.last_feature + 1).max());
        Self {
            n_trees: trees.len(),
            n_splits,
            most_leaves: splits().max().unwrap_or(0) + 1,
            n_features: n_columns.unwrap_or(0).min(n_splits),
            n_cuts: trees.iter().map(Tree::most_flips).sum(),
            depth: splits().map(|splits| 1.3 * (splits as f64 + 1.0).log2()).sum(),
        }
    }

    pub fn allows(&self, kernel: Kernel) -> bool {
        let (n_features, n_cuts, few_cuts) = (self.n_features, self.n_cuts, self.n_cuts <= MOST_CUTS);
        match kernel {
            Kernel::Flat => true,
            Kernel::Compact => {
                few_cuts && compact::Compact::most_columns(n_features, n_cuts) <= compact::MOST_COLUMNS
            }
            Kernel::Bitsets => {
                few_cuts
                    && self.most_leaves.max(n_features) <= bitsets::MOST_NUMBERED
                    && self.row_sets() <= MOST_ROW_SETS
            }
        }
    }

    fn row_sets(&self) -> usize {
        self.n_cuts.min(bitsets::ROWS * self.n_features)
    }

    /// Of preparing a kernel, once.
    pub fn setup(&self) -> f64 {
        80.0 * self.n_splits as f64
            + 15.0 * self.n_cuts as f64
            + 300.0 * (self.n_trees + self.n_features) as f64
    }

    pub fn routing(&self, kernel: Kernel, table: &Table) -> f64 {
        let [rows, trees, splits, features, cuts] =
            [table.n_rows(), self.n_trees, self.n_splits, self.n_features, self.n_cuts]
                .map(|count| count as f64);
        let is_sparse = matches!(table.values(), Values::Sparse(_));
        let search = if is_sparse { 0.5 } else { 1.0 + 0.3 * (2.0 + cuts / features.max(1.0)).log2() };
        // Sets of levels are searched, and what outgrows the cache comes from memory.
        let by_levels = if self.n_cuts > self.n_splits { 2.0 } else { 1.0 };
        let beyond = |size: f64, cached: f64| 1.0 + (size / cached).min(1.0);
        match kernel {
            Kernel::Flat if is_sparse => 8.0 * rows * self.depth,
            Kernel::Flat => 1.6 * rows * self.depth * by_levels * beyond(splits / trees, 4000.0),
            Kernel::Compact => {
                let row = 0.6 * self.depth * by_levels + 2.0 * trees + features * (search + 2.0);
                rows * row + 200.0 * trees + splits
            }
            Kernel::Bitsets => {
                let steps = 2.8 * splits * beyond(splits, 400_000.0) + 0.5 * (cuts - splits);
                let block = steps + 60.0 * trees + 3.0 * self.row_sets() as f64;
                (rows / bitsets::ROWS as f64).ceil() * block
                    + rows * (0.8 * trees + features * (search + 2.0))
            }
        }
    }
}
