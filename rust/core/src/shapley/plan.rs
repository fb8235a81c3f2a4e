//! Trees as a list of steps that every row takes alike, so that rows can fill the vector lanes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::game::Game;
use super::quadrature::{self, Point};
use crate::ensemble::{Rule, Split, Tree};
use crate::memory::Room;

/// The first lanes of inputs take the answers to tests of sets, one for each fork of a bough. Those of sums take
/// what nobody asked for.
pub const SPARE_LANES: u32 = 3;
/// Keeps a pull from being zero, which is how later splits on its feature know that a row has left the path.
const LEAST_PULL: f64 = 1e-100;

/// One lane of inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    pub feature: usize,
    pub zero_is_missing: bool,
    /// For sets, which 64 of the feature's codes are given, as one bit each. See [`code_of`].
    pub word: Option<u32>,
}

/// A missing value has the code 0, and a level its number from 1.
#[inline(always)]
pub fn code_of(level: Option<u32>) -> (u32, u64) {
    let code = level.map_or(0, |level| u64::from(level) + 1);
    ((code / 64) as u32, 1 << (code % 64))
}

/// A split, with its children swapped so that the first is a leaf only if both are.
pub struct Fork {
    /// A row passes the test if its input, with this sign bit flipped, is at most the threshold.
    pub sign: u64,
    pub threshold: f64,
    /// The chance of the first child if the feature is unknown.
    pub share: f64,
    /// How knowing the feature changes that chance, for a row that passes the test and for one that fails.
    pub pulls: [f64; 2],
    pub leaves: [f64; 2],
    /// The depth of the last split above it on the same feature, or [`NOWHERE`].
    pub earlier_depth: u32,
    /// The pull, at that split, of the rows that have followed the path.
    pub earlier_pull: f64,
    /// Which of its walk's runs of [`Trust`] it uses. The first is for a feature that is new to the path.
    pub trust: u32,
    pub input: u32,
    pub sum: u32,
    pub depth: u32,
    /// For a set, its span of [`Plan::words`]. A row passes if it has one of their bits.
    pub words: [u32; 2],
    /// Whether it is its parent's second child.
    pub is_second: bool,
}

/// The chance that a feature is known, given that a row has followed the path so far, and its slope.
#[derive(Clone, Copy)]
pub struct Trust {
    pub chance: f64,
    pub slope: f64,
}

impl Trust {
    /// If the feature is unknown, a row follows the path's splits on it with the chance `share`.
    fn after(share: f64, point: &Point) -> Self {
        let inverse = 1.0 / (point.chance + share * (1.0 - point.chance));
        Self { chance: point.chance * inverse, slope: share * inverse * inverse }
    }
}

/// The last split on a feature along the current path.
#[derive(Clone, Copy)]
struct Earlier {
    /// The product of the shares that the path has taken on this feature.
    share: f64,
    pull: f64,
    depth: u32,
}

pub const NOWHERE: u32 = u32::MAX;
const FIRST: Earlier = Earlier { share: 1.0, pull: 0.0, depth: NOWHERE };

/// A twig is a fork of two leaves, and a bough has only twigs and leaves as children. Its twigs follow it among
/// the forks. "One" and "two" count the children that are forks.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    TestSet,
    Twig,
    BoughOfOne,
    BoughOfTwo,
    DownOne,
    DownTwo,
    UpOne,
    UpTwo,
}

pub struct Walk {
    pub steps: Range<usize>,
    pub points: Range<usize>,
    /// Where its trusts begin: in runs, each with one for every point.
    pub trusts: usize,
}

#[derive(Default)]
pub struct Plan {
    /// One for each tree.
    pub walks: Vec<Walk>,
    /// Each with its fork.
    pub steps: Vec<(Step, u32)>,
    pub forks: Vec<Fork>,
    /// A lane of inputs, and bits of it.
    pub words: Vec<(u32, u64)>,
    pub points: Vec<Point>,
    pub trusts: Vec<Trust>,
    /// With their lanes, in the order of the table.
    pub inputs: Vec<(Input, u32)>,
    /// The result's columns, with their lanes of sums.
    pub places: Vec<(usize, u32)>,
    pub n_levels: usize,
}

impl Plan {
    /// Adds the step up from a fork, or if the fork is a bough, makes all its steps one.
    fn leave(&mut self, up: Step, fork: u32) {
        let (bough, n_below) = if up == Step::UpOne { (Step::BoughOfOne, 1) } else { (Step::BoughOfTwo, 2) };
        if self.forks.len() > fork as usize + 1 + n_below {
            self.steps.push((up, fork));
            return;
        }
        for _ in 0..=n_below {
            let last = self.steps.iter().rposition(|&(step, _)| step != Step::TestSet);
            last.map(|last| self.steps.remove(last));
        }
        self.steps.push((bough, fork));
    }
}

enum Task {
    Enter {
        node: usize,
        depth: u32,
        is_second: bool,
        n_features: usize,
    },
    /// Records what a feature's next split finds above it.
    Note(usize, Earlier),
    Leave(Step, u32),
}

pub struct Planner {
    plan: Plan,
    inputs: FxHashMap<Input, u32>,
    places: FxHashMap<usize, u32>,
    rules: FxHashMap<usize, Range<usize>>,
    /// By feature, on the current path.
    earlier: Vec<Earlier>,
    tasks: Vec<Task>,
    /// The earlier share behind each run of trusts in the current walk.
    shares: Vec<f64>,
}

impl Planner {
    pub fn new(n_features: usize) -> Self {
        Self {
            plan: Plan::default(),
            inputs: FxHashMap::default(),
            places: FxHashMap::default(),
            rules: FxHashMap::default(),
            earlier: crate::memory::filled(FIRST, n_features),
            tasks: Vec::new(),
            shares: Vec::new(),
        }
    }

    /// Adds `factor` times a game. `fixed` is a feature that is no player, and whether it is always known or
    /// never. `place` gives the result's column for a feature's value, if that is wanted.
    pub fn add(
        &mut self,
        tree: &Tree,
        game: &Game,
        factor: f64,
        fixed: Option<(usize, bool)>,
        place: impl Fn(usize) -> Option<usize>,
    ) {
        if game.value(0).is_some() {
            return;
        }
        let (first_step, mut most_features) = (self.plan.steps.len(), 0);
        let n_forks = self.plan.forks.len() + tree.n_nodes() / 2;
        self.plan.forks.with_room(n_forks);
        self.plan.steps.with_room(3 * n_forks);
        self.shares.push(1.0);
        self.tasks.push(Task::Enter { node: 0, depth: 0, is_second: false, n_features: 0 });
        while let Some(task) = self.tasks.pop() {
            let (node, depth, is_second, n_features) = match task {
                Task::Enter { node, depth, is_second, n_features } => (node, depth, is_second, n_features),
                Task::Note(feature, earlier) => {
                    self.earlier[feature] = earlier;
                    continue;
                }
                Task::Leave(step, fork) => {
                    self.plan.leave(step, fork);
                    continue;
                }
            };
            let Some((split, children)) = tree.split(node).zip(tree.children(node)) else { continue };
            let values = children.map(|child| game.value(child));
            let first = usize::from(values[0].is_some());
            let (sides, shares) = ([first, 1 - first], game.shares(node));
            let mut pulls = [shares[1 - first].max(LEAST_PULL), -shares[first].max(LEAST_PULL)];
            let above = self.earlier[split.feature];
            let n_features = n_features + usize::from(above.depth == NOWHERE);
            most_features = most_features.max(n_features);
            self.plan.n_levels = self.plan.n_levels.max(depth as usize + 2);

            let mut earlier_share = above.share;
            match fixed {
                // With no other way to have got here, the feature is certain to be known.
                Some((feature, true)) if feature == split.feature => earlier_share = 0.0,
                Some((feature, false)) if feature == split.feature => pulls = [0.0; 2],
                _ => {}
            }
            let is_new = above.depth == NOWHERE && earlier_share == 1.0;
            let trust = if is_new { 0 } else { self.shares.len() as u32 };
            self.shares.extend((!is_new).then_some(earlier_share));
            let index = self.plan.forks.len() as u32;
            let mut fork = Fork {
                sign: 0,
                threshold: 0.0,
                share: shares[first],
                pulls,
                leaves: sides.map(|side| factor * values[side].unwrap_or(0.0)),
                earlier_depth: above.depth,
                earlier_pull: above.pull,
                trust,
                input: index % SPARE_LANES,
                sum: place(split.feature).map_or(0, |place| lane_of(&mut self.places, place)),
                depth,
                words: [0; 2],
                is_second,
            };
            if self.write_test(&split, &mut fork) != first {
                fork.pulls.reverse();
            }
            self.plan.forks.push(fork);

            let n_below = values.iter().filter(|value| value.is_none()).count();
            if matches!(split.rule, Rule::Among { .. }) {
                self.plan.steps.push((Step::TestSet, index));
            }
            self.plan.steps.push(([Step::Twig, Step::DownOne, Step::DownTwo][n_below], index));
            if n_below > 0 {
                let up = if n_below == 1 { Step::UpOne } else { Step::UpTwo };
                self.tasks.extend([Task::Leave(up, index), Task::Note(split.feature, above)]);
            }
            for child in (0..n_below).rev() {
                let (side, is_second) = (sides[child], child == 1);
                let taken = Earlier { share: above.share * shares[side], pull: pulls[child], depth };
                self.tasks.extend([
                    Task::Enter { node: children[side], depth: depth + 1, is_second, n_features },
                    Task::Note(split.feature, taken),
                ]);
            }
        }
        self.end_walk(first_step, quadrature::points_for(most_features));
    }

    fn end_walk(&mut self, first_step: usize, n_points: usize) {
        let plan = &mut self.plan;
        let points = self.rules.entry(n_points).or_insert_with(|| {
            plan.points.extend(quadrature::rule(n_points));
            plan.points.len() - n_points..plan.points.len()
        });
        let trusts = plan.trusts.len();
        plan.walks.push(Walk { steps: first_step..plan.steps.len(), points: points.clone(), trusts });
        plan.trusts.with_room(trusts + self.shares.len() * n_points);
        for share in self.shares.drain(..) {
            plan.trusts.extend(plan.points[points.clone()].iter().map(|point| Trust::after(share, point)));
        }
    }

    /// Restates [`Tree::side`] as one comparison, and returns the side of the rows that pass it.
    fn write_test(&mut self, split: &Split, fork: &mut Fork) -> usize {
        let input = Input { feature: split.feature, zero_is_missing: split.zero_is_missing, word: None };
        match split.rule {
            // A missing value fails every comparison, so the test is for the side that it does not take.
            Rule::AtMost(threshold) => {
                fork.input = lane_of(&mut self.inputs, input);
                (fork.sign, fork.threshold) = match split.missing_left {
                    false => (0, threshold),
                    true if threshold == f64::INFINITY => (0, f64::NAN),
                    true => (1 << 63, (-threshold).next_down()),
                };
                usize::from(split.missing_left)
            }
            Rule::Among { levels, left } => {
                let words = &mut self.plan.words;
                let (start, mut last) = (words.len(), None);
                words.with_room(start + levels.len() + 1);
                let missing = (split.missing_left == left).then_some(None);
                for (word, bit) in missing.into_iter().chain(levels.iter().copied().map(Some)).map(code_of) {
                    if last.replace(word) != Some(word) {
                        words.push((lane_of(&mut self.inputs, Input { word: Some(word), ..input }), 0));
                    }
                    let end = words.len() - 1;
                    words[end].1 |= bit;
                }
                fork.words = [start as u32, words.len() as u32];
                usize::from(!left)
            }
        }
    }

    /// The plan of the games so far. The planner is then empty again.
    pub fn finish(&mut self) -> Plan {
        self.rules.clear();
        self.plan.inputs.extend(self.inputs.drain());
        self.plan.inputs.sort_unstable();
        self.plan.places.extend(self.places.drain());
        self.plan.places.sort_unstable();
        std::mem::take(&mut self.plan)
    }
}

/// Lanes are numbered as they are first asked for, after the spare ones.
fn lane_of<K: Eq + std::hash::Hash>(lanes: &mut FxHashMap<K, u32>, key: K) -> u32 {
    let next = lanes.len() as u32 + SPARE_LANES;
    *lanes.entry(key).or_insert(next)
}
