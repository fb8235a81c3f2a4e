//! Sends a table's rows down many trees, by whichever kernel suits their size.

mod bitsets;
mod compact;
mod costs;
mod cuts;

use std::ops::{Deref, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use self::bitsets::Bitsets;
use self::compact::Compact;
use self::costs::Costs;
use self::cuts::Cuts;
use super::Tree;
use super::walk::{rows_per_block, walk_across};
use crate::data::Table;
use crate::parallel::Job;
use crate::{Result, ensure, memory};

const MOST_LEAVES: usize = 2_000_000_000;
/// Fewer rows than this cannot hide each other's waits for memory, so their trees are walked together.
const FEWEST_ROWS_BY_TREE: usize = 8;
/// A compact tree is loaded once a block, so blocks are as large as these allow.
const COMPACT_ROWS: usize = 8192;
const COMPACT_CELLS: usize = 1 << 22;
/// Trees whose leaves fill one cache line of a row.
const TREES_PER_LINE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    /// Walks the trees as they are, and so needs no setup.
    Flat,
    Compact,
    Bitsets,
}

/// Trees, with the forms of them that route faster. Each is made once it would have repaid its setup.
pub struct Ensemble {
    trees: Vec<Tree>,
    costs: Costs,
    only: Option<Kernel>,
    /// The nanoseconds that calls so far have lost for want of a setup.
    lost: AtomicU64,
    cuts: OnceLock<Cuts>,
    compact: OnceLock<Compact>,
    bitsets: OnceLock<Bitsets>,
}

impl From<Vec<Tree>> for Ensemble {
    fn from(trees: Vec<Tree>) -> Self {
        let (lost, cuts, compact, bitsets) = Default::default();
        Self { costs: Costs::of(&trees), trees, only: None, lost, cuts, compact, bitsets }
    }
}

impl Deref for Ensemble {
    type Target = [Tree];

    fn deref(&self) -> &[Tree] {
        &self.trees
    }
}

impl Ensemble {
    /// The same trees held to one kernel, for tests.
    pub fn with_kernel(self, kernel: Kernel) -> Self {
        Self { only: Some(kernel), ..self }
    }

    fn kernel(&self, table: &Table) -> Kernel {
        let time = |kernel| self.costs.routing(kernel, table);
        let fastest = |admit: &dyn Fn(Kernel) -> bool| {
            let kernels = [Kernel::Compact, Kernel::Bitsets].into_iter().filter(|&kernel| admit(kernel));
            kernels.fold(Kernel::Flat, |best, kernel| if time(kernel) < time(best) { kernel } else { best })
        };
        let best = fastest(&|kernel| self.costs.allows(kernel));
        let ready = fastest(&|kernel| match kernel {
            Kernel::Compact => self.compact.get().is_some(),
            _ => self.bitsets.get().is_some(),
        });
        let loss = (time(ready) - time(best)) as u64;
        let repaid = self.lost.fetch_add(loss, Relaxed).saturating_add(loss) as f64 >= self.costs.setup();
        self.only.unwrap_or(if repaid { best } else { ready })
    }

    pub fn router<'a, 'b>(&'a self, table: &'a Table<'b>, job: &'a Job) -> Result<Router<'a, 'b>> {
        assert!(self.iter().all(|tree| tree.last_feature < table.n_features()), "the table lacks a feature");
        let cuts = || once(&self.cuts, || Cuts::new(self, job));
        let share = table.n_rows().div_ceil(job.threads()).max(1);
        let (method, block_rows) = match self.kernel(table) {
            Kernel::Flat => (Method::Flat, rows_per_block(self, table, job)),
            Kernel::Compact => {
                let cuts = cuts()?;
                let most = (COMPACT_CELLS / cuts.by_slot.len().max(1)).min(COMPACT_ROWS);
                let compact = once(&self.compact, || Compact::new(self, cuts, job))?;
                (Method::Compact(cuts, compact), share.div_ceil(share.div_ceil(most)))
            }
            Kernel::Bitsets => {
                let cuts = cuts()?;
                (Method::Bitsets(cuts, once(&self.bitsets, || Bitsets::new(self, cuts, job))?), bitsets::ROWS)
            }
        };
        Ok(Router { trees: self, table, job, method, block_rows })
    }

    /// The leaf that each row reaches in each tree, row after row.
    pub fn apply(&self, table: &Table, job: &Job) -> Result<Vec<i32>> {
        let (n_rows, n_trees) = (table.n_rows(), self.len());
        ensure!(
            n_rows * n_trees <= MOST_LEAVES,
            "{n_rows} rows in {n_trees} trees are past the limit of {MOST_LEAVES} leaves in one call. Apply the \
             rows in parts."
        );
        let mut leaves = memory::zeros(n_rows * n_trees);
        self.router(table, job)?
            .for_blocks(&mut leaves, n_trees, |block, leaves| block.by_row(leaves, |_, leaf| leaf as i32))?;
        Ok(leaves)
    }
}

/// No lock is held while it is made, so Ctrl-C and `fork` cannot leave one stuck.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

#[derive(Clone, Copy)]
enum Method<'a> {
    Flat,
    Compact(&'a Cuts, &'a Compact),
    Bitsets(&'a Cuts, &'a Bitsets),
}

pub struct Router<'a, 'b> {
    trees: &'a [Tree],
    table: &'a Table<'b>,
    job: &'a Job<'a>,
    method: Method<'a>,
    block_rows: usize,
}

#[derive(Default)]
struct Scratch {
    reached: Vec<u32>,
    compact: compact::Scratch,
    bitsets: bitsets::Scratch,
}

impl Router<'_, '_> {
    /// For work that keeps something for each row and tree.
    pub fn with_at_most(self, rows: usize) -> Self {
        Self { block_rows: self.block_rows.min(rows), ..self }
    }

    /// Runs `work` on each block of rows, with its part of `out`, which has `width` items a row.
    pub fn for_blocks<T: Send>(
        &self,
        out: &mut [T],
        width: usize,
        work: impl Fn(Block, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        assert_eq!(out.len(), self.table.n_rows() * width);
        let parts = out.chunks_mut(self.block_rows * width.max(1)).enumerate();
        self.job.map_with(parts, Scratch::default, |scratch, (index, out)| {
            let rows = index * self.block_rows..index * self.block_rows + out.len() / width;
            work(Block { router: self, rows, scratch }, out)
        })?;
        Ok(())
    }
}

pub struct Block<'r, 'a, 'b> {
    router: &'r Router<'a, 'b>,
    pub rows: Range<usize>,
    scratch: &'r mut Scratch,
}

impl Block<'_, '_, '_> {
    /// Calls `visit(tree, leaves)` for each tree in order, with the leaf of each row.
    pub fn by_tree(self, mut visit: impl FnMut(usize, &[u32])) -> Result<()> {
        let (Router { trees, table, job, method, .. }, rows) = (self.router, self.rows);
        let Scratch { reached, compact, bitsets } = self.scratch;
        match method {
            Method::Flat if rows.len() < FEWEST_ROWS_BY_TREE => {
                walk_across(trees, table, rows.clone(), reached);
                reached.chunks(rows.len()).enumerate().for_each(|(tree, leaves)| visit(tree, leaves));
                return Ok(());
            }
            Method::Flat => (),
            Method::Compact(cuts, kernel) => kernel.load(cuts, table, rows.clone(), compact),
            Method::Bitsets(cuts, kernel) => kernel.load(cuts, table, rows.clone(), bitsets),
        }
        reached.resize(rows.len(), 0);
        for (number, tree) in trees.iter().enumerate() {
            if number % 64 == 63 {
                job.check()?;
            }
            match method {
                Method::Flat => {
                    tree.route(table, rows.len(), |i| rows.start + i, |i, leaf| reached[i] = leaf as u32)
                }
                Method::Compact(_, kernel) => kernel.route(number, compact, reached),
                Method::Bitsets(_, kernel) => kernel.route(number, bitsets, reached),
            }
            debug_assert!(reached.iter().all(|&leaf| tree.children(leaf as usize).is_none()));
            visit(number, reached);
        }
        Ok(())
    }

    /// Fills `out` with `item(tree, leaf)`, row after row.
    pub fn by_row<T>(self, out: &mut [T], item: impl Fn(usize, usize) -> T) -> Result<()> {
        let (n_trees, n_rows) = (self.router.trees.len(), self.rows.len());
        // The padding keeps the trees' leaves from competing for the same sets of the cache.
        let (stride, mut waiting) = (n_rows + TREES_PER_LINE, Vec::new());
        self.by_tree(|tree, leaves| {
            waiting.extend_from_slice(leaves);
            waiting.extend([0; TREES_PER_LINE]);
            if (tree + 1) % TREES_PER_LINE == 0 || tree + 1 == n_trees {
                let first = tree - tree % TREES_PER_LINE;
                for (row, out) in out.chunks_exact_mut(n_trees).enumerate() {
                    for (offset, out) in out[first..=tree].iter_mut().enumerate() {
                        *out = item(first + offset, waiting[offset * stride + row] as usize);
                    }
                }
                waiting.clear();
            }
        })
    }
}
