//! Grows one tree, level by level.

use super::cut::{Cut, CutOptions, Cutter};
use crate::Result;
use crate::ensemble::Tree;
use crate::inference::linear::Known;
use crate::inference::{Data, Finding, Goal, TestOptions, search};
use crate::parallel::Job;
use crate::random::Seed;

const FEATURES_TO_TRY: usize = 2;
const MOST_EXHAUSTIVE_LEVELS: usize = 16;
/// Within blocks, moving a level means moving each of its rows, so large nodes search fewer levels in full.
const MOST_EXHAUSTIVE_MOVES: usize = 1 << 27;
/// Effects have one channel, so the order of the levels' means is nearly always best.
const MOST_EXHAUSTIVE_LEVELS_OF_EFFECTS: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct TreeOptions {
    pub test: TestOptions,
    pub alpha: f64,
    pub adjust: bool,
    pub min_samples_split: f64,
    pub min_samples_leaf: f64,
    pub min_leaf_fraction: f64,
    pub max_depth: usize,
    /// Keep every feature's finding in every node, and not only the one that splits it.
    pub keep_findings: bool,
}

/// Why a node is a leaf.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    TooFewRows,
    TooDeep,
    NothingToTest,
    NotSignificant,
    NoLegalCut,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NodeRecord {
    pub stop: Option<Stop>,
    /// Rows, counting their frequencies.
    pub size: f64,
    pub depth: usize,
    /// Strongest first.
    pub findings: Vec<Finding>,
}

/// Nodes are numbered depth first, left before right.
pub struct GrownTree {
    pub tree: Tree,
    pub nodes: Vec<NodeRecord>,
    /// The leaf of each row of the table, or 0 for one that the tree was not grown on.
    pub leaves: Vec<u32>,
}

/// Grows a tree on the ascending `rows`.
pub fn grow(data: &Data, rows: Vec<u32>, options: &TreeOptions, seed: Seed, job: &Job) -> Result<GrownTree> {
    let (mut tree, mut nodes, mut leaves) = (Tree::with_leaves(1), Vec::new(), vec![0; data.table.n_rows()]);
    let (mut level, mut depth) = (vec![rows], 0);
    while !level.is_empty() {
        let first = nodes.len();
        let outcomes = job.map(level.iter().enumerate(), |(offset, rows)| {
            examine(data, rows, depth, options, seed.child(first + offset), job)
        })?;
        let mut next = Vec::new();
        for (rows, (record, division)) in level.iter().zip(outcomes) {
            if let Some(Division { feature, cut, sides }) = division {
                let last_on_left = |score, _| {
                    let mut rows = sides[0].iter().map(|&row| row as usize);
                    let row = rows.find(|&row| data.features[feature].score(row) == score);
                    data.table.value(row.expect("a cut ends at one of its rows"), feature)
                };
                tree.grow(nodes.len(), cut.split(feature, last_on_left));
                next.extend(sides);
            } else {
                rows.iter().for_each(|&row| leaves[row as usize] = nodes.len() as u32);
            }
            nodes.push(record);
        }
        (level, depth) = (next, depth + 1);
    }
    Ok(depth_first(GrownTree { tree, nodes, leaves }))
}

struct Division {
    feature: usize,
    cut: Cut,
    sides: [Vec<u32>; 2],
}

fn examine(
    data: &Data,
    rows: &[u32],
    depth: usize,
    options: &TreeOptions,
    seed: Seed,
    job: &Job,
) -> Result<(NodeRecord, Option<Division>)> {
    let (subset, sample) = (data.subset(rows), &data.sample);
    let mut record = NodeRecord { stop: None, size: subset.size, depth, findings: Vec::new() };
    if depth >= options.max_depth {
        return Ok((NodeRecord { stop: Some(Stop::TooDeep), ..record }, None));
    } else if subset.size < options.min_samples_split.max(2.0 * options.min_samples_leaf) {
        return Ok((NodeRecord { stop: Some(Stop::TooFewRows), ..record }, None));
    }
    let min_leaf = options.min_samples_leaf.max((options.min_leaf_fraction * subset.size).ceil());
    let goal =
        Goal { alpha: options.alpha, adjust: options.adjust, min_leaf, rank_all: options.keep_findings };
    let mut findings = search(data, &subset, &options.test, Some(goal), seed, job)?;
    findings.sort_unstable_by(|a, b| a.by_strength(b, options.adjust));

    let affordable = sample.blocks.map(|_| (MOST_EXHAUSTIVE_MOVES / rows.len()).max(2).ilog2() as usize);
    let most_exhaustive_levels = match subset.model {
        Some(_) => MOST_EXHAUSTIVE_LEVELS_OF_EFFECTS,
        None => MOST_EXHAUSTIVE_LEVELS.min(affordable.unwrap_or(usize::MAX)),
    };
    let cut_options = CutOptions { min_leaf, most_exhaustive_levels, blocks: sample.blocks };
    let mut significant =
        findings.iter().take(FEATURES_TO_TRY).filter(|finding| finding.p(options.adjust) < options.alpha);
    let mut cutter = Cutter::default();
    let chosen = significant.find_map(|finding| {
        let (feature, mut known) = (&data.features[finding.feature], Known::default());
        let known = known.narrow(feature, &subset, sample.response, sample.weights.weighting())?;
        Some((*finding, cutter.cut(feature, known, cut_options)?))
    });
    record.stop = chosen.is_none().then(|| match findings.first() {
        None => Stop::NothingToTest,
        Some(best) if best.p(options.adjust) < options.alpha => Stop::NoLegalCut,
        Some(_) => Stop::NotSignificant,
    });
    record.findings =
        if options.keep_findings { findings } else { chosen.iter().map(|chosen| chosen.0).collect() };
    let Some((Finding { feature, .. }, cut)) = chosen else { return Ok((record, None)) };

    let mut left = rows.to_vec();
    let n_left = cutter.partition(&data.features[feature], &cut, &mut left);
    let right = left.split_off(n_left);
    Ok((record, Some(Division { feature, cut, sides: [left, right] })))
}

fn depth_first(grown: GrownTree) -> GrownTree {
    let (mut order, mut pending) = (Vec::new(), vec![0]);
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.extend(grown.tree.children(node).into_iter().flatten().rev());
    }
    let mut numbers = vec![0; order.len()];
    order.iter().enumerate().for_each(|(number, &node)| numbers[node] = number);
    let mut tree = Tree::with_leaves(order.len());
    for (node, &number) in numbers.iter().enumerate() {
        if let Some((split, children)) = grown.tree.split(node).zip(grown.tree.children(node)) {
            tree.connect(number, split, children.map(|child| numbers[child]));
        }
    }
    GrownTree {
        tree,
        nodes: order.iter().map(|&node| grown.nodes[node].clone()).collect(),
        leaves: grown.leaves.iter().map(|&leaf| numbers[leaf as usize] as u32).collect(),
    }
}
