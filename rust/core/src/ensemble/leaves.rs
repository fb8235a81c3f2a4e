//! What the leaves of one tree predict, and how much training data reached each node.

use super::Tree;
use crate::simd::prefetch_all;
use crate::{Result, ensure};

/// Either each node has one of `values`, for the tree's one `output`. Or each has a span of `outputs` and
/// `values`, so that a leaf pays only for the classes that it holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leaves {
    output: usize,
    spans: Vec<[u32; 2]>,
    outputs: Vec<u32>,
    values: Vec<f64>,
    cover: Vec<f64>,
}

impl Leaves {
    /// Records the means of a leaf whose rows have these `sums` and this `weight`, and leaves zeros in `sums`.
    #[inline]
    pub(crate) fn record(&mut self, tree: &Tree, leaf: usize, sums: &mut [f64], weight: f64) {
        self.cover.resize(tree.n_nodes(), f64::NAN);
        self.cover[leaf] = weight;
        if let [sum] = sums {
            self.values.resize(tree.n_nodes(), 0.0);
            self.values[leaf] = std::mem::take(sum) / weight;
            return;
        }
        let start = self.values.len() as u32;
        for (output, sum) in sums.iter_mut().enumerate().filter(|(_, sum)| **sum != 0.0) {
            self.outputs.push(output as u32);
            self.values.push(std::mem::take(sum) / weight);
        }
        self.spans.resize(tree.n_nodes(), [0; 2]);
        self.spans[leaf] = [start, self.values.len() as u32];
    }

    /// Gives each split whose cover is NaN the sum of its children's.
    pub(crate) fn complete_cover(&mut self, tree: &Tree) {
        if !self.cover.iter().any(|cover| cover.is_nan()) {
            return;
        }
        for node in tree.breadth_first().into_iter().rev() {
            if let Some([left, right]) = tree.children(node).filter(|_| self.cover[node].is_nan()) {
                self.cover[node] = self.cover[left] + self.cover[right];
            }
        }
    }

    /// The same values with another cover, which may be NaN in the splits.
    pub(crate) fn with_cover(&self, tree: &Tree, cover: Vec<f64>) -> Self {
        let mut leaves = Self { cover, ..self.clone() };
        leaves.complete_cover(tree);
        leaves
    }

    /// By node: the training weight that reached it, by its library's own measure. Empty if that is unknown.
    pub fn cover(&self) -> &[f64] {
        &self.cover
    }

    pub fn n_nodes(&self) -> usize {
        if self.spans.is_empty() { self.values.len() } else { self.spans.len() }
    }

    /// If most leaves will be needed, memory gives them faster in order.
    pub(crate) fn expect_rows(&self, count: usize) {
        if 8 * count >= self.n_nodes() {
            prefetch_all(&self.values);
            prefetch_all(&self.spans);
            prefetch_all(&self.outputs);
        }
    }

    /// Adds each of the `reached` leaves to its row of `sums`, which has `width` outputs a row.
    pub(super) fn add_to(&self, sums: &mut [f64], width: usize, reached: &[u32]) {
        self.expect_rows(reached.len());
        let values = &self.values[..];
        if self.spans.is_empty() && width == 1 {
            sums.iter_mut().zip(reached).for_each(|(sum, &leaf)| *sum += values[leaf as usize]);
            return;
        }
        for (sums, &leaf) in sums.chunks_exact_mut(width).zip(reached) {
            self.visit(leaf as usize, |output, value| sums[output] += value);
        }
    }

    /// Calls `visit(output, value)` for the parts of the leaf's prediction that may not be zero.
    #[inline(always)]
    pub fn visit(&self, leaf: usize, mut visit: impl FnMut(usize, f64)) {
        match self.spans.get(leaf) {
            None => visit(self.output, self.values[leaf]),
            Some(&[start, end]) => {
                (start as usize..end as usize)
                    .for_each(|at| visit(self.outputs[at] as usize, self.values[at]));
            }
        }
    }
}

/// The leaves of many trees as plain arrays, tree after tree: the form that is exchanged and saved.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LeafArrays {
    /// By node, how many values it has. Empty where every node has one.
    pub sizes: Vec<u32>,
    /// The output of each value. Without `sizes`, that of each tree, or empty if there is only one.
    pub outputs: Vec<u32>,
    pub values: Vec<f64>,
    /// By node, or empty. A split may have NaN, for the sum of its children's.
    pub cover: Vec<f64>,
}

impl LeafArrays {
    pub fn from_leaves(all: &[Leaves]) -> Self {
        let mut arrays = Self::default();
        for leaves in all {
            arrays.cover.extend(&leaves.cover);
            if leaves.spans.is_empty() {
                arrays.outputs.push(leaves.output as u32);
                arrays.values.extend(&leaves.values);
            }
            for span in leaves.spans.iter().map(|&[start, end]| start as usize..end as usize) {
                arrays.sizes.push(span.len() as u32);
                arrays.outputs.extend(&leaves.outputs[span.clone()]);
                arrays.values.extend(&leaves.values[span]);
            }
        }
        arrays
    }

    /// Checks everything that prediction relies on.
    pub fn to_leaves(&self, trees: &[Tree], n_outputs: usize) -> Result<Vec<Leaves>> {
        let n_nodes: usize = trees.iter().map(Tree::n_nodes).sum();
        let n_values: usize = self.sizes.iter().map(|&size| size as usize).sum();
        let lengths = [self.sizes.len(), self.outputs.len(), self.values.len()];
        ensure!(
            [[0, 0, n_nodes], [0, trees.len(), n_nodes], [n_nodes, n_values, n_values]].contains(&lengths)
                && [0, n_nodes].contains(&self.cover.len())
                && n_outputs > 0
                && self.outputs.iter().all(|&output| (output as usize) < n_outputs),
            "the values of its leaves do not match its trees"
        );
        ensure!(self.values.iter().all(|value| value.is_finite()), "some of its leaves have no finite value");
        let (mut sizes, mut outputs) = (&self.sizes[..], &self.outputs[..]);
        let (mut values, mut cover) = (&self.values[..], &self.cover[..]);
        let next_tree = |tree: &Tree| {
            let mut leaves = Leaves { cover: take(&mut cover, tree.n_nodes()), ..Leaves::default() };
            let mut end = 0u32;
            for size in take(&mut sizes, tree.n_nodes()) {
                ensure!(end.checked_add(size).is_some(), "one of its trees has too many values");
                leaves.spans.push([end, end + size]);
                end += size;
            }
            if leaves.spans.is_empty() {
                leaves.output = take(&mut outputs, 1).first().map_or(0, |&output| output as usize);
                leaves.values = take(&mut values, tree.n_nodes());
            } else {
                (leaves.outputs, leaves.values) =
                    (take(&mut outputs, end as usize), take(&mut values, end as usize));
            }
            leaves.complete_cover(tree);
            ensure!(
                leaves.cover.iter().all(|cover| cover.is_finite()),
                "some of its nodes have no finite cover"
            );
            Ok(leaves)
        };
        trees.iter().map(next_tree).collect()
    }
}

/// The first `count` items, or none if there are none.
fn take<T: Clone>(items: &mut &[T], count: usize) -> Vec<T> {
    items.split_off(..count).unwrap_or_default().to_vec()
}
