//! One output of one tree, without the branches that make no difference to it.

use crate::ensemble::{Leaves, Tree};
use crate::memory::Room;

/// The roles of a feature. A leaf counts only if its path has both.
pub const ANCHOR: u8 = 1;
pub const PARTNER: u8 = 2;
pub const BOTH: u8 = ANCHOR | PARTNER;

/// The chance of each child when the split's feature is unknown.
pub fn shares(cover: &[f64], children: [usize; 2]) -> [f64; 2] {
    let total = cover[children[0]] + cover[children[1]];
    if total > 0.0 { children.map(|child| cover[child] / total) } else { [0.5; 2] }
}

#[derive(Default)]
pub struct Game {
    /// By node: the value of all the leaves below it, or NaN where they differ.
    values: Vec<f64>,
    /// By split, as from [`shares`].
    shares: Vec<[f64; 2]>,
    /// Nodes after their parents, with the roles on their paths.
    order: Vec<(usize, u8)>,
}

impl Game {
    pub fn set(&mut self, tree: &Tree, leaves: &Leaves, output: usize, role: impl Fn(usize) -> u8) {
        self.values.with_room(tree.n_nodes()).resize(tree.n_nodes(), 0.0);
        self.shares.with_room(tree.n_nodes()).resize(tree.n_nodes(), [0.0; 2]);
        self.order.with_room(tree.n_nodes()).clear();
        self.order.push((0, 0));
        let mut next = 0;
        while let Some(&(node, roles)) = self.order.get(next) {
            if let Some((split, children)) = tree.split(node).zip(tree.children(node)) {
                let roles = roles | role(split.feature);
                self.order.extend(children.map(|child| (child, roles)));
            }
            next += 1;
        }
        for &(node, roles) in self.order.iter().rev() {
            let mut value = 0.0;
            if let Some(children) = tree.children(node) {
                let [left, right] = children.map(|child| self.values[child]);
                value = if left == right { left } else { f64::NAN };
                self.shares[node] = shares(leaves.cover(), children);
            } else if roles == BOTH {
                leaves.visit(node, |own, part| value += if own == output { part } else { 0.0 });
            }
            self.values[node] = value;
        }
    }

    /// The node's value, if it is as good as a leaf.
    pub fn value(&self, node: usize) -> Option<f64> {
        Some(self.values[node]).filter(|value| !value.is_nan())
    }

    pub fn shares(&self, split: usize) -> [f64; 2] {
        self.shares[split]
    }
}

/// What a tree has to do with, so that most trees of a model with many outputs are skipped unread.
pub struct Contents {
    outputs: Vec<usize>,
    features: Vec<usize>,
}

impl Contents {
    /// Lists features only `with_features`.
    pub fn of(tree: &Tree, leaves: &Leaves, with_features: bool) -> Self {
        let (mut outputs, mut features) = (Vec::new(), Vec::new());
        for node in 0..tree.n_nodes() {
            leaves.visit(node, |output, _| {
                if outputs.last() != Some(&output) {
                    outputs.push(output);
                }
            });
            features.extend(tree.split(node).filter(|_| with_features).map(|split| split.feature));
        }
        for list in [&mut outputs, &mut features] {
            list.sort_unstable();
            list.dedup();
            list.shrink_to_fit();
        }
        Self { outputs, features }
    }

    pub fn feeds(&self, output: usize) -> bool {
        self.outputs.binary_search(&output).is_ok()
    }

    pub fn tests(&self, feature: usize) -> bool {
        self.features.binary_search(&feature).is_ok()
    }
}
