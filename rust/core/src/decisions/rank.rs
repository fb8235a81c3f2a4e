//! Prunes every rule on every resample, merges equal results, and ranks them within each resample.

use std::ops::Range;

use super::bits::ones;
use super::design::Confounding;
use super::prune::{Choice, Pruner};
use super::resamples::{LANES, Lanes};
use super::rules::{Fingerprints, Groups};
use super::solo::Solo;
use super::tally::{Bench, Tallier};
use super::{Candidates, Extracted, Rules};
use crate::parallel::Job;
use crate::simd::{Width, prefetch};
use crate::{Result, ensure};

/// Rules in one item of parallel work.
const CHUNK: usize = 256;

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
        let groups = Groups::new(
            all.iter().map(|(part, at)| prints.of(part.rules.get(*at).iter().copied())).collect(),
            job,
        )?;
        let rule = |at: u32| all[at as usize].0.rules.get(all[at as usize].1);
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
        let bench = Bench::new(data, block);
        let (outcomes, fingerprints) = prune_all(&bench, rules, max_decay, job)?;
        let groups = Groups::new(fingerprints, job)?;
        let scorer =
            Scorer { bench: &bench, rules, multiplicity, confounding, outcomes: &outcomes, groups: &groups };
        let scored = job.map_with(
            chunks(groups.len(), 16 * CHUNK),
            || Tallier::new(&bench, 1),
            |tallier, chunk| {
                Ok(Width::chosen().vectorize(
                    #[inline(always)]
                    || scorer.score(chunk, tallier),
                ))
            },
        )?;
        drop((outcomes, groups));
        rank_scores(&scored, bench.block.resamples.clone(), job)
    };
    data.resamples.blocks(span).map(|block| rank_block(block?)).collect()
}

fn chunks(count: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

/// What one rule becomes in some lanes.
#[derive(Clone, Copy)]
struct Outcome {
    lanes: Lanes,
    subset: u64,
    rule: u32,
}

impl Outcome {
    #[inline(always)]
    fn conditions(self, rules: &Rules) -> impl Iterator<Item = u32> {
        let rule = rules.get(self.rule as usize);
        ones(self.subset).map(|at| rule[at])
    }
}

/// Every outcome in order of rules, and the fingerprint of each.
fn prune_all(bench: &Bench, rules: &Rules, max_decay: f64, job: &Job) -> Result<(Vec<Outcome>, Vec<u128>)> {
    let solo = Solo::new(bench.data, &bench.block)?;
    let steps = |rule: usize| rule * bench.block.resamples.len() / rules.len();
    let parts = job.map_with(
        chunks(rules.len(), CHUNK),
        || Pruner::new(bench, solo.as_ref(), rules.len(), max_decay),
        |pruner, chunk| {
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
        },
    )?;
    let mut outcomes = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| outcomes.extend(part));
    let fingerprints =
        outcomes.iter().map(|outcome| bench.fingerprints.of(outcome.conditions(rules))).collect();
    Ok((outcomes, fingerprints))
}

/// Some merged rules, before they are ranked.
struct Scored {
    /// Importance × multiplicity of all of them, for each lane.
    by_lane: Vec<Vec<f64>>,
    /// Those that may be held by half of all resamples, still without ranks, and each entry's score.
    common: Ranked,
    scores: Vec<f64>,
}

struct Scorer<'a> {
    bench: &'a Bench<'a>,
    rules: &'a Rules,
    multiplicity: &'a [f64],
    confounding: &'a Option<Confounding<'a>>,
    outcomes: &'a [Outcome],
    groups: &'a Groups,
}

impl Scorer<'_> {
    #[inline(always)]
    fn score(&self, groups: Range<usize>, tallier: &mut Tallier) -> Scored {
        let Bench { data, block, .. } = self.bench;
        let elsewhere = data.resamples.count() - block.resamples.len();
        let mut scored =
            Scored { by_lane: vec![Vec::new(); LANES], common: Ranked::default(), scores: Vec::new() };
        let (mut rule, mut multiplicity, everyone) = (Vec::new(), [0.0; LANES], tallier.everyone.clone());
        // Fetched in a loop of their own, so that the waits for memory overlap.
        let fetch = |&at: &u32| self.outcomes[at as usize];
        let outcomes: Vec<_> = self.groups.members(groups.clone()).iter().map(fetch).collect();
        let shares: Vec<_> =
            outcomes.iter().map(|outcome| self.multiplicity[outcome.rule as usize]).collect();
        let leaders: Vec<_> =
            groups.clone().map(|group| self.outcomes[self.groups.get(group)[0] as usize]).collect();
        leaders.iter().for_each(|leader| prefetch(self.rules.get(leader.rule as usize)));
        let mut fetched = outcomes.iter().zip(shares);
        for (group, leader) in groups.map(|group| self.groups.get(group)).zip(leaders) {
            let mut held = 0;
            for (outcome, share) in fetched.by_ref().take(group.len()) {
                held |= outcome.lanes;
                ones(outcome.lanes).for_each(|lane| multiplicity[lane] += share);
            }
            rule.clear();
            rule.extend(leader.conditions(self.rules));
            let tally = tallier.of(&rule);
            let weight = self.confounding.as_ref().map_or(1.0, |confounding| confounding.weight(&rule));
            let is_common = 2 * (held.count_ones() as usize + elsewhere) >= data.resamples.count();
            for lane in ones(held) {
                let multiplicity = std::mem::take(&mut multiplicity[lane]);
                let score =
                    weight * multiplicity * data.response.importance(tally.lane(lane), everyone.lane(lane));
                scored.by_lane[lane].push(score);
                if is_common {
                    scored.common.resample.push((block.resamples.start + lane) as u32);
                    scored.common.multiplicity.push(multiplicity);
                    scored.scores.push(score);
                }
            }
            if is_common {
                scored.common.rules.push(&rule);
                scored.common.ends.push(scored.scores.len());
            }
        }
        scored
    }
}

fn rank_scores(scored: &[Scored], resamples: Range<usize>, job: &Job) -> Result<Ranked> {
    // The bits of numbers from zero up are in the numbers' order, and sort faster.
    let key = |score: f64| if score > 0.0 { !score.to_bits() } else { !0 };
    let sorted = job.map(0..resamples.len(), |lane| {
        let mut keys: Vec<_> =
            scored.iter().flat_map(|part| &part.by_lane[lane]).map(|&score| key(score)).collect();
        keys.sort_unstable();
        Ok(keys)
    })?;
    let ranks = job.map(scored, |Scored { common, scores, .. }| {
        let rank = |(&resample, &score): (&u32, &f64)| {
            sorted[resample as usize - resamples.start].partition_point(|&other| other < key(score)) as u32
        };
        Ok(common.resample.iter().zip(scores).map(rank).collect::<Vec<_>>())
    })?;
    let mut ranked =
        Ranked { rank: ranks.concat(), n_pruned: sorted.iter().map(Vec::len).sum(), ..Ranked::default() };
    for Scored { common, .. } in scored {
        common.rules.iter().for_each(|rule| ranked.rules.push(rule));
        ranked.ends.extend(common.ends.iter().map(|end| end + ranked.resample.len()));
        ranked.resample.extend_from_slice(&common.resample);
        ranked.multiplicity.extend_from_slice(&common.multiplicity);
    }
    Ok(ranked)
}
