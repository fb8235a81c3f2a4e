//! Trees as a list of steps that every row takes alike, so that rows can fill the vector lanes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::game::Game;
use super::quadrature::{self, Point};
use crate::ensemble::{Rule, Split, Tree};
use crate::memory::Room;

/// The lane of inputs that a test of a set writes its answer to, and the lane of sums that nobody reads.
pub const SPARE: u32 = 0;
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
    /// The last split above it on the same feature.
    pub earlier: Earlier,
    pub input: u32,
    pub sum: u32,
    pub depth: u32,
    /// For a set, its span of [`Plan::words`]. A row passes if it has one of their bits.
    pub words: [u32; 2],
    /// Whether it is its parent's second child.
    pub is_second: bool,
    pub is_repeat: bool,
}

#[derive(Clone, Copy)]
pub struct Earlier {
    /// The product of the shares that the path has taken on this feature.
    pub share: f64,
    /// The pull, at that split, of the rows that have followed the path.
    pub pull: f64,
    /// [`NOWHERE`] if there is no such split.
    pub depth: u32,
}

pub const NOWHERE: u32 = u32::MAX;
const FIRST: Earlier = Earlier { share: 1.0, pull: 0.0, depth: NOWHERE };

/// Steps are named by how many of the fork's children are forks too.
#[derive(Clone, Copy)]
pub enum Step {
    Twig(u32),
    DownOne(u32),
    DownTwo(u32),
    UpOne(u32),
    UpTwo(u32),
}

pub struct Walk {
    pub steps: Range<usize>,
    pub points: Range<usize>,
}

#[derive(Default)]
pub struct Plan {
    /// One for each tree.
    pub walks: Vec<Walk>,
    pub steps: Vec<Step>,
    pub forks: Vec<Fork>,
    /// A lane of inputs, and bits of it.
    pub words: Vec<(u32, u64)>,
    pub points: Vec<Point>,
    /// With their lanes, in the order of the table.
    pub inputs: Vec<(Input, u32)>,
    /// The result's columns, with their lanes of sums.
    pub places: Vec<(usize, u32)>,
    pub n_levels: usize,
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
    Leave(Step),
}

pub struct Planner {
    plan: Plan,
    inputs: FxHashMap<Input, u32>,
    places: FxHashMap<usize, u32>,
    rules: FxHashMap<usize, Range<usize>>,
    /// By feature, on the current path.
    earlier: Vec<Earlier>,
    tasks: Vec<Task>,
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
        self.plan.steps.with_room(2 * n_forks);
        self.tasks.push(Task::Enter { node: 0, depth: 0, is_second: false, n_features: 0 });
        while let Some(task) = self.tasks.pop() {
            let (node, depth, is_second, n_features) = match task {
                Task::Enter { node, depth, is_second, n_features } => (node, depth, is_second, n_features),
                Task::Note(feature, earlier) => {
                    self.earlier[feature] = earlier;
                    continue;
                }
                Task::Leave(step) => {
                    self.plan.steps.push(step);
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

            let mut earlier = above;
            match fixed {
                // With no other way to have got here, the feature is certain to be known.
                Some((feature, true)) if feature == split.feature => earlier.share = 0.0,
                Some((feature, false)) if feature == split.feature => pulls = [0.0; 2],
                _ => {}
            }
            let mut fork = Fork {
                sign: 0,
                threshold: 0.0,
                share: shares[first],
                pulls,
                leaves: sides.map(|side| factor * values[side].unwrap_or(0.0)),
                earlier,
                input: SPARE,
                sum: place(split.feature).map_or(SPARE, |place| lane_of(&mut self.places, place)),
                depth,
                words: [0; 2],
                is_second,
                is_repeat: earlier.depth != NOWHERE || earlier.share != 1.0,
            };
            if self.write_test(&split, &mut fork) != first {
                fork.pulls.reverse();
            }
            let index = self.plan.forks.len() as u32;
            self.plan.forks.push(fork);

            let n_below = values.iter().filter(|value| value.is_none()).count();
            let (down, up) = match n_below {
                0 => (Step::Twig(index), None),
                1 => (Step::DownOne(index), Some(Step::UpOne(index))),
                _ => (Step::DownTwo(index), Some(Step::UpTwo(index))),
            };
            self.plan.steps.push(down);
            if let Some(up) = up {
                self.tasks.extend([Task::Leave(up), Task::Note(split.feature, above)]);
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
        let points = self.rules.entry(quadrature::points_for(most_features)).or_insert_with_key(|&count| {
            self.plan.points.extend(quadrature::rule(count));
            self.plan.points.len() - count..self.plan.points.len()
        });
        self.plan.walks.push(Walk { steps: first_step..self.plan.steps.len(), points: points.clone() });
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

/// Lanes are numbered as they are first asked for, after the spare one.
fn lane_of<K: Eq + std::hash::Hash>(lanes: &mut FxHashMap<K, u32>, key: K) -> u32 {
    let next = lanes.len() as u32 + 1;
    *lanes.entry(key).or_insert(next)
}
