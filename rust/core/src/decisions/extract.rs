//! Turns the paths of trees into rules over levels.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::bits::{contains, keep, members, remove};
use super::rules::{Fingerprints, Groups, MOST_CONDITIONS};
use super::{Budget, Levels, RowSets, Rules};
use crate::ensemble::Tree;
use crate::parallel::Job;
use crate::{Result, ensure};

/// What a column that the trees test has become.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    /// The feature whose medians take the branches.
    pub feature: usize,
    /// For a one-hot column, the feature's value at which it holds 1.
    pub hot: Option<f64>,
    /// The feature that rules name: the same one, or one with as many levels that stands in for it.
    pub named: usize,
}

#[derive(Default)]
pub struct Extracted {
    pub rules: Rules,
    pub multiplicity: Vec<f64>,
    /// If some paths were too long, the number of features that they were read to.
    pub cut_at: Option<usize>,
}

impl Extracted {
    fn push(&mut self, rule: &[u32], multiplicity: f64) {
        self.rules.push(rule);
        self.multiplicity.push(multiplicity);
    }

    /// Equal rules become one, in order of first appearance: neighbours share most of their subsets.
    fn merge(parts: &[Self], sets: &RowSets, job: &Job) -> Result<Self> {
        let all: Vec<_> = parts.iter().flat_map(|part| part.rules.iter().zip(&part.multiplicity)).collect();
        let prints = Fingerprints::new(sets.n_sets());
        let groups = Groups::new(all.len(), |at| prints.of(all[at].0.iter().copied()), job)?;
        let mut merged = Self { cut_at: parts.iter().find_map(|part| part.cut_at), ..Self::default() };
        for group in groups.iter() {
            merged.push(all[group[0] as usize].0, group.iter().map(|&at| all[at as usize].1).sum());
        }
        Ok(merged)
    }
}

/// The distinct rules of all trees. Fails as soon as the trees have given too many.
pub fn extract(
    trees: &[Tree],
    sources: &[Source],
    levels: &Levels,
    sets: &RowSets,
    budget: Budget,
    job: &Job,
) -> Result<Extracted> {
    ensure!(levels.all().len() == sets.n_sets(), "each level needs one set of rows");
    let read_to = |length| {
        let (found, most) = (AtomicUsize::new(0), budget.rules);
        let parts = job.map(trees, |tree| {
            let part = Walk { tree, sources, levels, sets, length }.rules(job)?;
            ensure!(
                found.fetch_add(part.rules.len(), Relaxed) + part.rules.len() <= most,
                "The model holds more than {most} decisions, the limit for this many rows and resamples. \
                 Use fewer or shallower trees, fewer resamples, or a sample of the rows."
            );
            Ok(part)
        })?;
        Extracted::merge(&parts, sets, job)
    };
    let whole = read_to(MOST_CONDITIONS)?;
    let length = budget.length(&whole.rules);
    if whole.rules.iter().all(|rule| rule.len() <= length) { Ok(whole) } else { read_to(length) }
}

/// The levels of a feature that a path still allows: never all, and never none.
struct Allowed {
    feature: usize,
    levels: Vec<u32>,
}

/// A node that waits to be visited.
struct Visit {
    node: usize,
    rows: Vec<u64>,
    /// How much of the current path leads to it, and what its own branch adds.
    shared: usize,
    narrowing: Option<Allowed>,
}

struct Walk<'a> {
    tree: &'a Tree,
    sources: &'a [Source],
    levels: &'a Levels,
    sets: &'a RowSets,
    /// Only so many features of a path count, from the root down.
    length: usize,
}

impl Walk<'_> {
    fn rules(&self, job: &Job) -> Result<Extracted> {
        let (mut found, mut path) = (Extracted::default(), Vec::<Allowed>::new());
        let mut waiting = vec![Visit { node: 0, rows: self.sets.everyone(), shared: 0, narrowing: None }];
        while let Some(Visit { node, mut rows, shared, narrowing }) = waiting.pop() {
            path.truncate(shared);
            path.extend(narrowing);
            let (Some(split), Some(children)) = (self.tree.split(node), self.tree.children(node)) else {
                job.check()?;
                self.expand(&path, rows, &mut found);
                continue;
            };
            let (source, shared) = (self.sources[split.feature], path.len());
            let sides = self.sides(node, source, &path)?;
            if let Some(empty) = sides.iter().position(Vec::is_empty) {
                waiting.push(Visit { node: children[1 - empty], rows, shared, narrowing: None });
                continue;
            }
            let smaller = usize::from(sides[1].len() < sides[0].len());
            let mut others = rows.clone();
            sides[smaller].iter().for_each(|&level| remove(&mut others, self.sets.get(level as usize)));
            remove(&mut rows, &others);
            let parts = if smaller == 0 { [rows, others] } else { [others, rows] };
            for ((node, rows), levels) in children.into_iter().zip(parts).zip(sides) {
                if rows.iter().any(|&word| word != 0) {
                    let narrowing = Some(Allowed { feature: source.named, levels });
                    waiting.push(Visit { node, rows, shared, narrowing });
                }
            }
        }
        Ok(found)
    }

    /// The allowed levels that go left, and those that go right.
    fn sides(&self, node: usize, source: Source, path: &[Allowed]) -> Result<[Vec<u32>; 2]> {
        let (own, named) = (self.levels.of_feature(source.feature), self.levels.of_feature(source.named));
        ensure!(!own.is_empty() && own.len() == named.len(), "a feature that the trees test lacks levels");
        let mut sides = [Vec::new(), Vec::new()];
        let send = |level: u32| {
            let median = self.levels.all()[level as usize - named.start + own.start].median;
            let value =
                source.hot.filter(|_| !median.is_nan()).map_or(median, |hot| f64::from(median == hot));
            sides[self.tree.side(node, value)].push(level);
        };
        match path.iter().rfind(|allowed| allowed.feature == source.named) {
            Some(allowed) => allowed.levels.iter().copied().for_each(send),
            None => (named.start as u32..named.end as u32).for_each(send),
        }
        Ok(sides)
    }

    /// Adds one rule for each combination of allowed levels that occurs among a leaf's rows.
    fn expand(&self, path: &[Allowed], mut rows: Vec<u64>, found: &mut Extracted) {
        let mut narrowest = Vec::<&Allowed>::new();
        for allowed in path {
            match narrowest.binary_search_by_key(&allowed.feature, |other| other.feature) {
                Ok(at) => narrowest[at] = allowed,
                Err(at) if narrowest.len() < self.length => narrowest.insert(at, allowed),
                Err(_) => {
                    found.cut_at = Some(self.length);
                    break;
                }
            }
        }
        let share = 1.0 / narrowest.iter().map(|allowed| allowed.levels.len() as f64).product::<f64>();
        let (mut rule, mut alike) = (Vec::new(), Vec::new());
        while let Some(row) = { members(&rows).next() }.filter(|_| !path.is_empty()) {
            rule.clear();
            alike.clone_from(&rows);
            for Allowed { levels, .. } in &narrowest {
                let holds_row = |&&level: &&u32| contains(self.sets.get(level as usize), row);
                let level = *levels[1..].iter().find(holds_row).unwrap_or(&levels[0]);
                if levels.len() > 1 {
                    keep(&mut alike, self.sets.get(level as usize));
                }
                rule.push(level);
            }
            found.push(&rule, share);
            remove(&mut rows, &alike);
            rows[row / 64] &= !(1 << (row % 64));
        }
    }
}
