//! Prunes every rule on every resample, merges equal results, and ranks them within each resample.

use std::ops::Range;

use super::bits::ones;
use super::design::Confounding;
use super::lattice::Lattice;
use super::per_draw::DrawSets;
use super::prune::{Choice, Pruner};
use super::resamples::LaneSet;
use super::rules::{Fingerprints, Groups};
use super::score::Scorer;
use super::tally::BlockView;
use super::{Candidates, Extracted, Rules};
use crate::memory::Room;
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// Rules in one item of parallel work.
const CHUNK: usize = 256;
/// Items for each thread between two gatherings of their results.
const WAVE: usize = 128;

/// Pruned rules, each with one entry for every resample that holds it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ranked {
    pub rules: Rules,
    /// Where each rule's entries end.
    pub ends: Vec<usize>,
    pub resample: Vec<u32>,
    /// How many rules of that resample have a larger importance × multiplicity.
    pub rank: Vec<u32>,
    pub multiplicity: Vec<f64>,
    /// The number of pruned rules, summed over resamples, with those that were too rare to be kept here.
    pub n_pruned: usize,
}

impl Ranked {
    pub fn checked(self) -> Result<Self> {
        let total = self.ends.last().copied().unwrap_or(0);
        let lengths = [self.resample.len(), self.rank.len(), self.multiplicity.len()];
        let whole = self.ends.len() == self.rules.len() && self.ends.is_sorted() && lengths == [total; 3];
        ensure!(whole, "the ranks are damaged");
        Ok(self)
    }

    pub fn entries(&self, rule: usize) -> Range<usize> {
        (if rule == 0 { 0 } else { self.ends[rule - 1] })..self.ends[rule]
    }

    /// Joins consecutive spans of resamples. Only rules that half of all resamples hold can ever be stable,
    /// and those are returned in column order.
    pub fn join(parts: &[Self], n_levels: usize, n_resamples: usize, job: &Job) -> Result<Self> {
        let all: Vec<_> =
            parts.iter().flat_map(|part| (0..part.rules.len()).map(move |rule| (part, rule))).collect();
        let prints = Fingerprints::new(n_levels);
        let rule = |at: u32| all[at as usize].0.rules.get(all[at as usize].1);
        let groups = Groups::new(all.len(), |at| prints.of(rule(at as u32).iter().copied()), job)?;
        let entries = |&at: &u32| all[at as usize].0.entries(all[at as usize].1);
        let is_common =
            |group: &&[u32]| 2 * group.iter().map(|at| entries(at).len()).sum::<usize>() >= n_resamples;
        let mut common: Vec<_> = groups.iter().filter(is_common).collect();
        common.sort_unstable_by_key(|group| rule(group[0]));

        let mut joined = Self { n_pruned: parts.iter().map(|part| part.n_pruned).sum(), ..Self::default() };
        for group in common {
            for at in group {
                let part = all[*at as usize].0;
                joined.resample.extend_from_slice(&part.resample[entries(at)]);
                joined.rank.extend_from_slice(&part.rank[entries(at)]);
                joined.multiplicity.extend_from_slice(&part.multiplicity[entries(at)]);
            }
            joined.rules.push(rule(group[0]));
            joined.ends.push(joined.rank.len());
        }
        Ok(joined)
    }
}

/// Works through a span of resamples, and returns parts for [`Ranked::join`].
pub fn rank(candidates: &Candidates, max_decay: f64, span: Range<usize>, job: &Job) -> Result<Vec<Ranked>> {
    let Candidates { data, extracted: Extracted { rules, multiplicity, .. }, .. } = candidates;
    let confounding = &Confounding::new(candidates);
    ensure!(rules.len() == multiplicity.len(), "each rule needs a multiplicity");
    ensure!(span.end <= data.resamples.count(), "there are not so many resamples");
    let rank_block = |block| {
        let view = BlockView::new(data, block);
        let outcomes = prune_all(&view, rules, max_decay, job)?;
        let groups =
            Groups::new(outcomes.len(), |at| view.fingerprints.of(outcomes[at].conditions(rules)), job)?;
        Scorer { view: &view, rules, multiplicity, confounding, outcomes: &outcomes, groups: &groups }
            .ranked(job)
    };
    data.resamples.blocks(span).map(|block| rank_block(block?)).collect()
}

pub fn chunks(count: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

/// What one rule becomes in some lanes.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub lanes: LaneSet,
    subset: u64,
    pub rule: u32,
}

impl Outcome {
    #[inline(always)]
    pub fn conditions(self, rules: &Rules) -> impl Iterator<Item = u32> {
        let rule = rules.get(self.rule as usize);
        ones(self.subset).map(|at| rule[at])
    }
}

/// Every outcome in order of rules.
fn prune_all(view: &BlockView, rules: &Rules, max_decay: f64, job: &Job) -> Result<Vec<Outcome>> {
    let draw_sets = DrawSets::new(view.data, &view.block)?;
    let lattice = Lattice::new(view, max_decay);
    let steps = |rule: usize| rule * view.block.resamples.len() / rules.len();
    let prune = |pruner: &mut Pruner, chunk: Range<usize>| {
        let (mut outcomes, mut chosen) = (Vec::new(), Vec::new());
        for rule in chunk.clone() {
            job.check()?;
            Width::chosen().vectorize(
                #[inline(always)]
                || pruner.prune(rules.get(rule), &mut chosen, job),
            )?;
            let outcome = |Choice { subset, lanes }| Outcome { lanes, subset, rule: rule as u32 };
            outcomes.extend(chosen.drain(..).map(outcome));
        }
        job.advance(steps(chunk.end) - steps(chunk.start));
        Ok(outcomes)
    };
    let mut outcomes = Vec::new();
    // In waves, whose memory serves again: fresh pages cost as much as filling them.
    for wave in chunks(rules.len(), WAVE * CHUNK * job.threads()) {
        let pruner = || Pruner::new(view, draw_sets.as_ref(), lattice.as_ref(), rules.len(), max_decay);
        let items = chunks(wave.len(), CHUNK).map(|chunk| wave.start + chunk.start..wave.start + chunk.end);
        for part in job.map_with(items, pruner, prune)? {
            let length = outcomes.len() + part.len();
            outcomes.with_room(length).extend(part);
        }
    }
    Ok(outcomes)
}
