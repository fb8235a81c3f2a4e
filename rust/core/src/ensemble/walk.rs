//! Sends rows down flat trees, by their values.

use std::ops::Range;

use super::Tree;
use crate::data::{Table, Values};
use crate::parallel::Job;
use crate::simd::{prefetch, prefetch_all};

const CACHED_CELLS: usize = 32_768;
const SHORT_ROW: usize = 32;

/// Rows that descend together, so that one's wait for memory overlaps with the others'.
const GROUP: usize = 64;
/// Levels between two checks for the rows that have arrived. A check costs as much as a level.
const STEPS: usize = 4;

#[derive(Clone, Copy, Default)]
struct Walker {
    /// The pair of rows, as offsets into a dense table or numbers in a sparse one.
    rows: [isize; 2],
    node: u32,
    slot: u32,
}

impl Tree {
    /// Calls `reached(i, leaf)` for the table's rows `row(0)` to `row(count - 1)`, in order.
    #[inline(always)]
    pub fn route(
        &self,
        table: &Table,
        count: usize,
        row: impl Fn(usize) -> usize,
        reached: impl FnMut(usize, usize),
    ) {
        self.route_swapped(table, count, |i| [row(i); 2], None, reached);
    }

    /// The same for pairs of rows: the second gives the `swapped` feature, and the first all others.
    #[inline(always)]
    pub fn route_swapped(
        &self,
        table: &Table,
        count: usize,
        rows: impl Fn(usize) -> [usize; 2],
        swapped: Option<usize>,
        reached: impl FnMut(usize, usize),
    ) {
        assert!(self.last_feature < table.n_features(), "the table lacks a feature that the tree tests");
        let source = move |rows: &[isize; 2], feature| rows[usize::from(Some(feature) == swapped)];
        match table.values() {
            Values::Dense(values) => {
                let (cells, row_stride, feature_stride) =
                    (values.as_ptr(), values.strides()[0], values.strides()[1]);
                // A deep tree reads most of a short row.
                let by_row =
                    values.as_slice().filter(|_| values.ncols() <= SHORT_ROW && self.depth.is_none());
                let checked = |i| {
                    let rows = rows(i);
                    assert!(rows[0].max(rows[1]) < values.nrows(), "a row is outside the table");
                    if let Some(cells) = by_row {
                        prefetch(&cells[rows[0] * values.ncols()..][..values.ncols()]);
                    }
                    rows.map(|row| row as isize * row_stride)
                };
                let value = move |starts: &[isize; 2], feature| {
                    // SAFETY: the row and the feature were checked above.
                    unsafe {
                        *cells.offset(source(starts, feature)).offset(feature as isize * feature_stride)
                    }
                };
                match self.is_plain {
                    true => self.descend::<true>(count, checked, value, reached),
                    false => self.descend::<false>(count, checked, value, reached),
                }
            }
            Values::Sparse(values) => {
                let value =
                    |rows: &[isize; 2], feature| values.value(source(rows, feature) as usize, feature);
                self.descend::<false>(count, |i| rows(i).map(|row| row as isize), value, reached);
            }
        }
    }

    /// Moves a group of rows down one level at a time, without a branch, and drops those that have arrived.
    #[inline(always)]
    fn descend<const PLAIN: bool>(
        &self,
        count: usize,
        rows: impl Fn(usize) -> [isize; 2],
        value: impl Fn(&[isize; 2], usize) -> f64,
        mut reached: impl FnMut(usize, usize),
    ) {
        let nodes = &self.nodes[..];
        if 8 * count >= nodes.len() {
            // Most nodes will be needed, and memory gives them faster in order.
            prefetch_all(nodes);
        }
        let (mut walkers, mut leaves) = ([Walker::default(); GROUP], [0; GROUP]);
        for first in (0..count).step_by(GROUP) {
            let size = GROUP.min(count - first);
            for (slot, walker) in walkers[..size].iter_mut().enumerate() {
                *walker = Walker { rows: rows(first + slot), node: 0, slot: slot as u32 };
            }
            let mut n_walking = size;
            while n_walking > 0 {
                for _ in 0..self.depth.unwrap_or(STEPS) {
                    for walker in &mut walkers[..n_walking] {
                        // SAFETY: the root exists, and `Tree::connect` admits only children that do.
                        let node = unsafe { nodes.get_unchecked(walker.node as usize) };
                        let value = value(&walker.rows, node.feature as usize);
                        walker.node = node.children
                            [if PLAIN { node.plain_side(value) } else { self.side_of(node, value) }];
                    }
                }
                if self.depth.is_some() {
                    walkers[..size].iter().zip(&mut leaves).for_each(|(walker, leaf)| *leaf = walker.node);
                    break;
                }
                let mut arrived = [false; GROUP];
                for (walker, arrived) in walkers[..n_walking].iter().zip(&mut arrived) {
                    *arrived = nodes[walker.node as usize].children[0] == walker.node;
                    leaves[walker.slot as usize] = walker.node;
                }
                let mut kept = 0;
                for place in 0..n_walking {
                    walkers[kept] = walkers[place];
                    kept += usize::from(!arrived[place]);
                }
                n_walking = kept;
            }
            debug_assert!(leaves[..size].iter().all(|&leaf| self.children(leaf as usize).is_none()));
            (0..size).for_each(|slot| reached(first + slot, leaves[slot] as usize));
        }
    }
}

/// Rows that stay in the cache while every tree passes over them, unless loading a tree costs more than that
/// saves, and few enough to give every thread some.
pub fn rows_per_block(trees: &[Tree], table: &Table, job: &Job) -> usize {
    let mean_nodes = trees.iter().map(Tree::n_nodes).sum::<usize>() / trees.len().max(1);
    let rows = (CACHED_CELLS / table.n_features().max(1)).max(mean_nodes).clamp(4 * GROUP, 16_384);
    rows.min(table.n_rows().div_ceil(job.threads())).max(GROUP)
}

/// The leaves of a few rows, tree after tree. Trees take the place of rows in a group.
pub(super) fn walk_across(trees: &[Tree], table: &Table, rows: Range<usize>, leaves: &mut Vec<u32>) {
    leaves.clear();
    leaves.resize(trees.len() * rows.len(), 0);
    for (trees, leaves) in trees.chunks(GROUP).zip(leaves.chunks_mut(GROUP * rows.len())) {
        for (offset, row) in rows.clone().enumerate() {
            let (mut walking, mut n_walking) = (std::array::from_fn::<_, GROUP, _>(|tree| tree), trees.len());
            while n_walking > 0 {
                let mut kept = 0;
                for place in 0..n_walking {
                    let number = walking[place];
                    let (tree, at) = (&trees[number], &mut leaves[number * rows.len() + offset]);
                    let node = &tree.nodes[*at as usize];
                    let next = node.children[tree.side_of(node, table.value(row, node.feature as usize))];
                    walking[kept] = number;
                    kept += usize::from(std::mem::replace(at, next) != next);
                }
                n_walking = kept;
            }
        }
    }
}
