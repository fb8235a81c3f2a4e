//! Trees as plain arrays: the form that is exchanged and saved.

use super::{Rule, Split, Tree};
use crate::{Result, ensure};

/// One entry a node, tree after tree. A leaf has -1 as its feature, and its other entries mean nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeArrays {
    pub tree_sizes: Vec<u32>,
    pub feature: Vec<i32>,
    /// Positions within the tree.
    pub left: Vec<i32>,
    pub right: Vec<i32>,
    pub threshold: Vec<f64>,
    pub missing_left: Vec<bool>,
    pub zero_is_missing: Vec<bool>,
    /// The node tests a set of levels, and not its threshold.
    pub has_set: Vec<bool>,
    pub set_goes_left: Vec<bool>,
    /// One entry for each node that has a set.
    pub set_sizes: Vec<u32>,
    pub set_levels: Vec<u32>,
}

impl NodeArrays {
    pub fn from_trees(trees: &[Tree]) -> Self {
        let mut arrays = Self::default();
        for tree in trees {
            arrays.tree_sizes.push(tree.n_nodes() as u32);
            for node in 0..tree.n_nodes() {
                let split = tree.split(node);
                let [left, right] =
                    tree.children(node).map_or([-1; 2], |pair| pair.map(|child| child as i32));
                let (threshold, set_goes_left) = match split.map(|split| split.rule) {
                    None => (0.0, None),
                    Some(Rule::AtMost(threshold)) => (threshold, None),
                    Some(Rule::Among { levels, left }) => {
                        arrays.set_sizes.push(levels.len() as u32);
                        arrays.set_levels.extend(levels);
                        (0.0, Some(left))
                    }
                };
                arrays.feature.push(split.map_or(-1, |split| split.feature as i32));
                arrays.left.push(left);
                arrays.right.push(right);
                arrays.threshold.push(threshold);
                arrays.missing_left.push(split.is_some_and(|split| split.missing_left));
                arrays.zero_is_missing.push(split.is_some_and(|split| split.zero_is_missing));
                arrays.has_set.push(set_goes_left.is_some());
                arrays.set_goes_left.push(set_goes_left == Some(true));
            }
        }
        arrays
    }

    /// Checks everything that routing relies on, so that no input can make it loop or read out of bounds.
    pub fn to_trees(&self, n_features: usize) -> Result<Vec<Tree>> {
        let total: usize = self.tree_sizes.iter().map(|&size| size as usize).sum();
        let numbers = [self.feature.len(), self.left.len(), self.right.len(), self.threshold.len()];
        let marks = [&self.missing_left, &self.zero_is_missing, &self.has_set, &self.set_goes_left];
        ensure!([numbers, marks.map(Vec::len)] == [[total; 4]; 2], "the node arrays differ in length");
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
                let feature = self.feature[at] as usize;
                ensure!(feature < n_features, "{place} tests an unknown feature");
                let children = [self.left[at] as usize, self.right[at] as usize];
                for child in children {
                    ensure!(child < size, "{place} has a child that does not exist");
                    ensure!(!has_parent[child] && child != node, "{place} closes a cycle or shares a child");
                    has_parent[child] = true;
                }
                let rule = if !self.has_set[at] {
                    ensure!(!self.threshold[at].is_nan(), "{place} has no threshold");
                    Rule::AtMost(self.threshold[at])
                } else {
                    let count = set_sizes.next().map_or(usize::MAX, |&count| count as usize);
                    ensure!(count <= set_levels.len(), "{place} lacks its set of levels");
                    let levels;
                    (levels, set_levels) = set_levels.split_at(count);
                    ensure!(levels.is_sorted(), "{place} has an unsorted set of levels");
                    Rule::Among { levels, left: self.set_goes_left[at] }
                };
                let (missing_left, zero_is_missing) = (self.missing_left[at], self.zero_is_missing[at]);
                tree.connect(node, Split { feature, rule, missing_left, zero_is_missing }, children);
            }
            tree.measure_depth();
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
