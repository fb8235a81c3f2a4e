//! A tree as a list of nodes, the root first.

use std::hint::select_unpredictable;

const MISSING_RIGHT: u32 = 1;
const ZERO_IS_MISSING: u32 = 2;
const SET_LEFT: u32 = 4;
const SET_RIGHT: u32 = 8;
const SET: u32 = SET_LEFT | SET_RIGHT;
/// The set has a level of 32 or more, and so must be searched.
const LONG_SET: u32 = 16;

const MOST_MEASURED_DEPTH: usize = 8;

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
    /// A threshold's bits, or the start of a set of levels and then its bits, or the length of a long one.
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
    /// The most splits on a path, if that is known.
    pub(super) depth: Option<usize>,
}

impl Tree {
    /// A tree of `n_nodes` leaves, of which only the root is reached.
    pub fn with_leaves(n_nodes: usize) -> Self {
        Self {
            nodes: (0..n_nodes.max(1)).map(Node::leaf).collect(),
            levels: Vec::new(),
            last_feature: 0,
            is_plain: true,
            depth: None,
        }
    }

    pub fn n_nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Splits a leaf into two new ones, and returns them, left first.
    pub fn grow(&mut self, leaf: usize, split: Split) -> [usize; 2] {
        debug_assert!(self.children(leaf).is_none(), "only a leaf can grow");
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
                debug_assert!(levels.is_sorted());
                let bits = levels.iter().fold(0, |bits, &level| bits | 1u32.checked_shl(level).unwrap_or(0));
                let is_long = bits.count_ones() as usize != levels.len();
                let span = (self.levels.len() as u64) << 32
                    | if is_long { levels.len() as u64 } else { bits.into() };
                self.levels.extend(levels);
                (span, (u32::from(is_long) * LONG_SET) | if left { SET_LEFT } else { SET_RIGHT })
            }
        };
        let missing = u32::from(!split.missing_left) * MISSING_RIGHT;
        let flags = kind | missing | (u32::from(split.zero_is_missing) * ZERO_IS_MISSING);
        self.last_feature = self.last_feature.max(split.feature);
        self.depth = None;
        self.is_plain &= flags <= MISSING_RIGHT;
        self.nodes[node] = Node {
            operand,
            children: children.map(|child| child as u32),
            feature: split.feature as u32,
            flags,
        };
    }

    /// Moves a split by [`Rule::AtMost`].
    pub(crate) fn set_threshold(&mut self, node: usize, threshold: f64) {
        debug_assert!(matches!(self.split(node), Some(Split { rule: Rule::AtMost(_), .. })));
        self.nodes[node].operand = threshold.to_bits();
    }

    /// Lets routing take a shallow tree in one go. Nodes must not form a cycle.
    pub(super) fn measure_depth(&mut self) {
        let (mut level, mut depth) = (vec![0], 0);
        while depth <= MOST_MEASURED_DEPTH {
            level = level.iter().filter_map(|&node| self.children(node)).flatten().collect();
            if level.is_empty() {
                self.depth = Some(depth);
                return;
            }
            depth += 1;
        }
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

    /// The nodes that the root reaches, level by level.
    pub(super) fn breadth_first(&self) -> Vec<usize> {
        let (mut order, mut next) = (vec![0], 0);
        while let Some(&node) = order.get(next) {
            order.extend(self.children(node).into_iter().flatten());
            next += 1;
        }
        order
    }

    /// Calls `visit` with each number after which a split's side changes, ascending.
    #[inline(always)]
    pub(super) fn for_each_flip(&self, index: usize, mut visit: impl FnMut(f64)) {
        let node = &self.nodes[index];
        if node.flags <= MISSING_RIGHT {
            return visit(f64::from_bits(node.operand));
        }
        let mut edges = vec![0f64.next_down(), 0.0];
        if node.flags & SET == 0 {
            edges.push(f64::from_bits(node.operand));
        } else {
            let ends = |&level: &u32| [f64::from(level).next_down(), (f64::from(level) + 1.0).next_down()];
            edges.extend(self.set(node).iter().flat_map(ends));
        }
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        edges.retain(|&edge| self.side_of(node, edge) != self.side_of(node, edge.next_up()));
        edges.into_iter().for_each(visit);
    }

    /// A bound on the flips of all splits.
    pub(super) fn most_flips(&self) -> usize {
        self.n_nodes() / 2 * if self.is_plain { 1 } else { 3 } + 2 * self.levels.len()
    }

    fn set(&self, node: &Node) -> &[u32] {
        let low = node.operand as u32;
        let length = if node.flags & LONG_SET == 0 { low.count_ones() } else { low };
        &self.levels[(node.operand >> 32) as usize..][..length as usize]
    }

    /// The side that a value of the node's feature takes: 0 for left, 1 for right.
    #[inline(always)]
    pub fn side(&self, node: usize, value: f64) -> usize {
        self.side_of(&self.nodes[node], value)
    }

    #[inline(always)]
    pub(super) fn side_of(&self, node: &Node, value: f64) -> usize {
        if value.is_nan() | (node.flags & (ZERO_IS_MISSING | LONG_SET) != 0) {
            return self.unusual_side(node, value);
        }
        let listed =
            (value >= 0.0) & (u64::from(node.operand as u32) >> (value.min(32.0) as u8 % 64) & 1 == 1);
        let by_set = listed == (node.flags & SET_RIGHT != 0);
        select_unpredictable(node.flags & SET == 0, value > f64::from_bits(node.operand), by_set).into()
    }

    #[inline(never)]
    fn unusual_side(&self, node: &Node, value: f64) -> usize {
        if value.is_nan() || (node.flags & ZERO_IS_MISSING != 0 && value == 0.0) {
            return node.missing_side();
        } else if node.flags & SET == 0 {
            return node.plain_side(value);
        }
        let listed = value >= 0.0 && self.set(node).binary_search(&(value as u32)).is_ok();
        usize::from(listed == (node.flags & SET_RIGHT != 0))
    }
}
