//! A tree as a list of nodes, the root first.

use crate::{Result, ensure};

const MISSING_RIGHT: u32 = 1;
const ZERO_IS_MISSING: u32 = 2;
const SET_LEFT: u32 = 4;
const SET_RIGHT: u32 = 8;
const SET: u32 = SET_LEFT | SET_RIGHT;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule<'a> {
    /// Values up to the threshold go left.
    AtMost(f64),
    /// The listed levels, ascending, go to one side, and every other value to the other.
    Among { levels: &'a [u32], left: bool },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Split<'a> {
    pub feature: usize,
    pub rule: Rule<'a>,
    pub missing_left: bool,
    pub zero_is_missing: bool,
}

/// A leaf is its own child on both sides, so that routing needs no test for it.
#[derive(Debug, Clone, Copy)]
pub struct Node {
    /// A threshold's bits, or the start and length of a set of levels.
    operand: u64,
    pub(super) children: [u32; 2],
    pub(super) feature: u32,
    flags: u32,
}

impl Node {
    fn leaf(index: usize) -> Self {
        Self { operand: 0, children: [index as u32; 2], feature: 0, flags: 0 }
    }

    #[inline(always)]
    pub(super) fn plain_side(&self, value: f64) -> usize {
        let right = value > f64::from_bits(self.operand);
        if value.is_nan() | f64::from_bits(self.operand).is_nan() {
            self.missing_side()
        } else {
            usize::from(right)
        }
    }

    /// Out of line, so that the common case costs one comparison.
    #[cold]
    #[inline(never)]
    fn missing_side(&self) -> usize {
        (self.flags & MISSING_RIGHT) as usize
    }
}

#[derive(Debug, Clone)]
pub struct Tree {
    pub(super) nodes: Vec<Node>,
    levels: Vec<u32>,
    pub(super) last_feature: usize,
    /// No node has a set of levels, or reads zero as missing.
    pub(super) is_plain: bool,
}

impl Tree {
    /// A tree of `n_nodes` leaves, of which only the root is reached.
    pub fn with_leaves(n_nodes: usize) -> Self {
        Self {
            nodes: (0..n_nodes.max(1)).map(Node::leaf).collect(),
            levels: Vec::new(),
            last_feature: 0,
            is_plain: true,
        }
    }

    pub fn n_nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Splits a leaf into two new ones, and returns them, left first.
    pub fn grow(&mut self, leaf: usize, split: Split) -> [usize; 2] {
        let children = [self.nodes.len(), self.nodes.len() + 1];
        self.nodes.extend(children.map(Node::leaf));
        self.connect(leaf, split, children);
        children
    }

    pub(crate) fn connect(&mut self, node: usize, split: Split, children: [usize; 2]) {
        assert!(children.iter().all(|&child| child < self.nodes.len()), "a child is outside the tree");
        let (operand, kind) = match split.rule {
            Rule::AtMost(threshold) => (threshold.to_bits(), 0),
            Rule::Among { levels, left } => {
                let span = (self.levels.len() as u64) << 32 | levels.len() as u64;
                self.levels.extend(levels);
                (span, if left { SET_LEFT } else { SET_RIGHT })
            }
        };
        let missing = u32::from(!split.missing_left) * MISSING_RIGHT;
        let flags = kind | missing | (u32::from(split.zero_is_missing) * ZERO_IS_MISSING);
        self.last_feature = self.last_feature.max(split.feature);
        self.is_plain &= flags <= MISSING_RIGHT;
        self.nodes[node] = Node {
            operand,
            children: children.map(|child| child as u32),
            feature: split.feature as u32,
            flags,
        };
    }

    /// Left first, or nothing for a leaf.
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        Some(self.nodes[node].children.map(|child| child as usize)).filter(|children| children[0] != node)
    }

    pub fn split(&self, node: usize) -> Option<Split<'_>> {
        self.children(node)?;
        let node = &self.nodes[node];
        Some(Split {
            feature: node.feature as usize,
            rule: match node.flags & SET {
                0 => Rule::AtMost(f64::from_bits(node.operand)),
                side => Rule::Among { levels: self.set(node), left: side == SET_LEFT },
            },
            missing_left: node.flags & MISSING_RIGHT == 0,
            zero_is_missing: node.flags & ZERO_IS_MISSING != 0,
        })
    }

    fn set(&self, node: &Node) -> &[u32] {
        &self.levels[(node.operand >> 32) as usize..][..node.operand as u32 as usize]
    }

    /// The side that a value of the node's feature takes: 0 for left, 1 for right.
    #[inline(always)]
    pub fn side(&self, node: usize, value: f64) -> usize {
        self.side_of(&self.nodes[node], value)
    }

    #[inline(always)]
    pub(super) fn side_of(&self, node: &Node, value: f64) -> usize {
        let missing_right = node.flags & MISSING_RIGHT != 0;
        if node.flags > MISSING_RIGHT {
            if value.is_nan() || (node.flags & ZERO_IS_MISSING != 0 && value == 0.0) {
                return usize::from(missing_right);
            }
            if node.flags & SET != 0 {
                let listed = value >= 0.0 && self.set(node).binary_search(&(value as u32)).is_ok();
                return usize::from(listed == (node.flags & SET_RIGHT != 0));
            }
        }
        node.plain_side(value)
    }
}

/// Trees as plain arrays with one entry a node, tree after tree: the form that is exchanged and saved.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeArrays {
    pub tree_sizes: Vec<u32>,
    /// -1 for a leaf.
    pub feature: Vec<i32>,
    /// Positions within the tree, -1 for a leaf.
    pub left: Vec<i32>,
    pub right: Vec<i32>,
    pub threshold: Vec<f64>,
    /// The sum of: 1, missing values go right; 2, zero is missing; 4 or 8, the node's set goes left or right.
    pub flags: Vec<u8>,
    /// One entry for each node that has a set.
    pub set_sizes: Vec<u32>,
    pub set_levels: Vec<u32>,
}

impl NodeArrays {
    pub fn from_trees(trees: &[Tree]) -> Self {
        let mut arrays = Self::default();
        for tree in trees {
            arrays.tree_sizes.push(tree.n_nodes() as u32);
            for (index, node) in tree.nodes.iter().enumerate() {
                let inner = |value: u32| if tree.children(index).is_some() { value as i32 } else { -1 };
                arrays.feature.push(inner(node.feature));
                arrays.left.push(inner(node.children[0]));
                arrays.right.push(inner(node.children[1]));
                arrays.flags.push(node.flags as u8);
                let has_set = node.flags & SET != 0;
                arrays.threshold.push(if has_set { 0.0 } else { f64::from_bits(node.operand) });
                if has_set {
                    arrays.set_sizes.push(tree.set(node).len() as u32);
                    arrays.set_levels.extend(tree.set(node));
                }
            }
        }
        arrays
    }

    /// Checks everything that routing relies on, so that no input can make it loop or read out of bounds.
    pub fn to_trees(&self, n_features: usize) -> Result<Vec<Tree>> {
        let total: usize = self.tree_sizes.iter().map(|&size| size as usize).sum();
        let lengths =
            [self.feature.len(), self.left.len(), self.right.len(), self.threshold.len(), self.flags.len()];
        ensure!(lengths == [total; 5], "the node arrays differ in length");
        ensure!(self.set_levels.len() <= u32::MAX as usize, "the trees hold too many levels");
        let (mut set_sizes, mut set_levels) = (self.set_sizes.iter(), &self.set_levels[..]);
        let (mut trees, mut first) = (Vec::new(), 0);
        for (number, size) in self.tree_sizes.iter().map(|&size| size as usize).enumerate() {
            ensure!(size > 0, "tree {number} has no nodes");
            let mut tree = Tree::with_leaves(size);
            // With one parent a node and none for the root, no walk from the root can return.
            let mut has_parent = vec![false; size];
            has_parent[0] = true;
            for (node, at) in (first..first + size).enumerate().filter(|&(_, at)| self.feature[at] != -1) {
                let place = format_args!("node {node} of tree {number}");
                let (feature, flags) = (self.feature[at] as usize, u32::from(self.flags[at]));
                ensure!(feature < n_features, "{place} tests an unknown feature");
                ensure!(flags < SET, "{place} has an unknown kind of split");
                let children = [self.left[at] as usize, self.right[at] as usize];
                for child in children {
                    ensure!(child < size, "{place} has a child that does not exist");
                    ensure!(!has_parent[child] && child != node, "{place} closes a cycle or shares a child");
                    has_parent[child] = true;
                }
                let rule = if flags & SET == 0 {
                    ensure!(!self.threshold[at].is_nan(), "{place} has no threshold");
                    Rule::AtMost(self.threshold[at])
                } else {
                    let count = set_sizes.next().map_or(usize::MAX, |&count| count as usize);
                    ensure!(count <= set_levels.len(), "{place} lacks its set of levels");
                    let levels;
                    (levels, set_levels) = set_levels.split_at(count);
                    ensure!(levels.is_sorted(), "{place} has an unsorted set of levels");
                    Rule::Among { levels, left: flags & SET_LEFT != 0 }
                };
                let (missing_left, zero_is_missing) =
                    (flags & MISSING_RIGHT == 0, flags & ZERO_IS_MISSING != 0);
                tree.connect(node, Split { feature, rule, missing_left, zero_is_missing }, children);
            }
            trees.push(tree);
            first += size;
        }
        Ok(trees)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Tree {
        let mut tree = Tree::with_leaves(1);
        let split = |feature, rule| Split { feature, rule, missing_left: false, zero_is_missing: false };
        let [left, _] = tree.grow(0, split(0, Rule::AtMost(1.5)));
        tree.grow(left, split(1, Rule::Among { levels: &[0, 3], left: true }));
        tree
    }

    #[test]
    fn values_take_the_stated_side() {
        let tree = example();
        assert_eq!([1.5, 1.6, f64::NAN].map(|value| tree.side(0, value)), [0, 1, 1]);
        assert_eq!([0.0, 3.0, 2.0, -1.0, f64::NAN].map(|value| tree.side(1, value)), [0, 0, 1, 1, 1]);
    }

    #[test]
    fn arrays_round_trip() {
        let arrays = NodeArrays::from_trees(&[example(), Tree::with_leaves(1), example()]);
        assert_eq!(NodeArrays::from_trees(&arrays.to_trees(2).unwrap()), arrays);
    }

    #[test]
    fn damaged_arrays_are_refused() {
        let damages: [fn(&mut NodeArrays); 6] = [
            |arrays| arrays.left[1] = 0,
            |arrays| arrays.right[0] = 9,
            |arrays| arrays.right[1] = -1,
            |arrays| arrays.feature[0] = 2,
            |arrays| arrays.set_sizes[0] = 3,
            |arrays| arrays.tree_sizes[0] = 4,
        ];
        for damage in damages {
            let mut arrays = NodeArrays::from_trees(&[example()]);
            damage(&mut arrays);
            assert!(arrays.to_trees(2).is_err());
        }
    }
}
