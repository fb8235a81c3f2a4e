//! What the leaves of one tree predict.

use crate::data::{Response, Weighting};
use crate::ensemble::Tree;
use crate::{Result, ensure};

/// Numbers in a prediction. Two classes need one: the share of the second.
pub fn prediction_width(target: Response) -> usize {
    if let Response::Classes { count: ..=2, .. } = target { 1 } else { target.width() }
}

/// For a prediction of one number, `values` has one entry a node. Otherwise each node has a span of `channels`
/// and `values`, so that a leaf pays only for the classes that it holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leaves {
    spans: Vec<[u32; 2]>,
    channels: Vec<u32>,
    values: Vec<f64>,
}

impl Leaves {
    /// Makes room for every node of the tree.
    pub(super) fn cover(&mut self, tree: &Tree, target: Response) {
        match prediction_width(target) {
            1 => self.values.resize(tree.n_nodes(), 0.0),
            _ => self.spans.resize(tree.n_nodes(), [0; 2]),
        }
    }

    /// Records the weighted mean of the target over a leaf's rows. `sums` holds zeros, before and after.
    pub(super) fn record(
        &mut self,
        leaf: usize,
        rows: &[u32],
        target: Response,
        weighting: Weighting,
        sums: &mut [f64],
    ) {
        let mut total = 0.0;
        for row in rows.iter().map(|&row| row as usize) {
            let weight = weighting.weights.map_or(1.0, |weights| weights[row]);
            total += weight;
            match target {
                Response::Classes { labels, count: ..=2 } => sums[0] += weight * f64::from(labels[row]),
                Response::Classes { labels, .. } => sums[labels[row] as usize] += weight,
                Response::Numbers { values, width } => {
                    sums.iter_mut()
                        .zip(&values[row * width..])
                        .for_each(|(sum, value)| *sum += weight * value);
                }
            }
        }
        if let [sum] = sums {
            self.values[leaf] = std::mem::take(sum) / total;
            return;
        }
        let start = self.values.len() as u32;
        for (channel, sum) in sums.iter_mut().enumerate().filter(|(_, sum)| **sum != 0.0) {
            self.channels.push(channel as u32);
            self.values.push(std::mem::take(sum) / total);
        }
        self.spans[leaf] = [start, self.values.len() as u32];
    }

    /// Calls `visit(channel, value)` for the parts of the leaf's prediction that may not be zero.
    #[inline(always)]
    pub(super) fn visit(&self, leaf: usize, mut visit: impl FnMut(usize, f64)) {
        match self.spans.get(leaf) {
            None => visit(0, self.values[leaf]),
            Some(&[start, end]) => {
                (start as usize..end as usize)
                    .for_each(|at| visit(self.channels[at] as usize, self.values[at]));
            }
        }
    }
}

/// The leaves of many trees as plain arrays: the form that is saved.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LeafArrays {
    /// By node, how many values it has. Empty for predictions of one number.
    pub sizes: Vec<u32>,
    pub channels: Vec<u32>,
    pub values: Vec<f64>,
}

impl LeafArrays {
    pub fn from_leaves(all: &[Leaves]) -> Self {
        let mut arrays = Self::default();
        for leaves in all {
            if leaves.spans.is_empty() {
                arrays.values.extend(&leaves.values);
            }
            for span in leaves.spans.iter().map(|&[start, end]| start as usize..end as usize) {
                arrays.sizes.push(span.len() as u32);
                arrays.channels.extend(&leaves.channels[span.clone()]);
                arrays.values.extend(&leaves.values[span]);
            }
        }
        arrays
    }

    pub fn to_leaves(&self, trees: &[Tree], width: usize) -> Result<Vec<Leaves>> {
        let n_nodes: usize = trees.iter().map(Tree::n_nodes).sum();
        let n_values: usize = self.sizes.iter().map(|&size| size as usize).sum();
        let expected = if width == 1 { [0, 0, n_nodes] } else { [n_nodes, n_values, n_values] };
        ensure!(
            [self.sizes.len(), self.channels.len(), self.values.len()] == expected
                && self.channels.iter().all(|&channel| (channel as usize) < width)
                && self.values.iter().all(|value| value.is_finite()),
            "the forest's leaves are damaged"
        );
        let (mut sizes, mut channels, mut values) =
            (self.sizes.iter(), self.channels.iter(), self.values.iter());
        let next_tree = |tree: &Tree| {
            let mut end = 0;
            let span = |&size: &u32| {
                end += size;
                [end - size, end]
            };
            let spans: Vec<_> = sizes.by_ref().take(tree.n_nodes()).map(span).collect();
            let count = if width == 1 { tree.n_nodes() } else { end as usize };
            let channels = channels.by_ref().take(count).copied().collect();
            Leaves { spans, channels, values: values.by_ref().take(count).copied().collect() }
        };
        Ok(trees.iter().map(next_tree).collect())
    }
}
