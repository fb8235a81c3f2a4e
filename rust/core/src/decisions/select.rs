//! Keeps the stable rules that pass the screen, and measures them.

use super::bits::{count, members, remove};
use super::design::Confounding;
use super::network::{Effects, Link, links};
use super::screen::Screen;
use super::tally::{BlockView, Tallier, Tally};
use super::{Candidates, Observations, Ranked, Rules};
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// How many times the places at the top are searched for rules that pass the screen.
const PLACES_SCREENED: u32 = 10;

#[derive(Debug, Clone, Copy)]
pub struct Thresholds {
    /// With none, every resample keeps all its rules.
    pub expected_false: Option<f64>,
    pub stability: f64,
    pub significance: Option<f64>,
}

/// A rule's figures. The first five are means over the resamples that keep it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Decision {
    pub multiplicity: f64,
    pub support: f64,
    pub prediction: f64,
    pub error: f64,
    pub importance: f64,
    pub stability: f64,
    pub p_value: f64,
    pub observed: Observed,
}

/// Some of the rows themselves.
#[derive(Debug, Clone, Copy, Default)]
pub struct Observed {
    pub count: usize,
    /// Of the response, and NaN without rows.
    pub mean: f64,
}

impl Observed {
    fn new(rows: &[u64], data: &Observations) -> Self {
        let sum: f64 = members(rows).map(|row| data.response.values[row]).sum();
        Self { count: count(rows), mean: sum / count(rows) as f64 }
    }
}

pub struct Selection {
    pub rules: Rules,
    pub decisions: Vec<Decision>,
    pub nodes: Vec<Link>,
    pub edges: Vec<Link>,
    /// How many rules were stable before the screen.
    pub n_stable: usize,
    /// The least p-value among those.
    pub least_p: f64,
    /// The rows that no decision covers.
    pub rest: Observed,
}

pub fn select(candidates: &Candidates, limits: Thresholds, job: &Job) -> Result<Selection> {
    let Candidates { levels, data, ranked, n_levels, .. } = candidates;
    ensure!(levels.all().len() == data.sets.n_sets(), "each level needs one set of rows");
    let n_resamples = data.resamples.count() as f64;
    ensure!(
        ranked.resample.iter().all(|&resample| f64::from(resample) < n_resamples),
        "the ranks are damaged"
    );
    let top = limits.expected_false.map_or(u32::MAX, |expected| {
        ((2.0 * limits.stability - 1.0) * expected * ranked.n_pruned as f64 / n_resamples).sqrt().max(1.0)
            as u32
    });
    let (screen, confounding) = (Screen::new(data, levels, *n_levels), Confounding::new(candidates));
    let ranks = match limits.significance.filter(|_| confounding.is_some() && top < u32::MAX) {
        Some(significance) => ranks_among_passing(
            ranked,
            top,
            n_resamples as usize,
            |rule| screen.p_value(rule) <= significance,
            job,
        )?,
        None => ranked.rank.clone(),
    };
    let times_kept = |rule| ranks[ranked.entries(rule)].iter().filter(|&&rank| rank < top).count() as f64;
    let stable: Vec<_> = (0..ranked.rules.len())
        .filter(|&rule| times_kept(rule) >= limits.stability * n_resamples - 1e-9)
        .collect();

    let p_values = job.map(&stable, |&rule| Ok(screen.p_value(ranked.rules.get(rule))))?;
    let least_p = p_values.iter().copied().fold(1.0, f64::min);
    let mut passed: Vec<_> = (stable.iter().zip(p_values))
        .filter(|(_, p_value)| limits.significance.is_none_or(|significance| *p_value <= significance))
        .map(|(&rule, p_value)| Measured {
            rule,
            times_kept: times_kept(rule),
            decision: Decision { stability: times_kept(rule) / n_resamples, p_value, ..Decision::default() },
            effects: Effects::new(ranked.rules.get(rule).len()),
        })
        .collect();

    for block in data.resamples.blocks(0..data.resamples.count()) {
        let view = BlockView::new(data, block?);
        job.map_with(
            &mut passed,
            || Tallier::new(&view, 256),
            |tallier, measured| {
                let rule = ranked.rules.get(measured.rule);
                measured.add(&tallies(rule, tallier), &tallier.everyone, &view, ranked, |entry| {
                    ranks[entry] < top
                });
                Ok(())
            },
        )?;
    }

    let (mut rules, mut rest) = (Rules::default(), data.sets.everyone());
    for measured in &mut passed {
        job.check()?;
        let rule = ranked.rules.get(measured.rule);
        let rows = data.sets.cover(rule.iter().copied());
        measured.decision.observed = Observed::new(&rows, data);
        measured.decision.importance *=
            confounding.as_ref().map_or(1.0, |confounding| confounding.weight(rule));
        remove(&mut rest, &rows);
        rules.push(rule);
    }
    let (decisions, effects): (Vec<_>, Vec<_>) =
        passed.into_iter().map(|one| (one.decision, one.effects)).unzip();
    let (nodes, edges) = links(candidates, &rules, &decisions, &effects, job)?;
    Ok(Selection {
        rules,
        decisions,
        nodes,
        edges,
        n_stable: stable.len(),
        least_p,
        rest: Observed::new(&rest, data),
    })
}

/// Rules that mark a block or track a covariate, alone or beside a true condition, are stable and would take
/// all the places at the top. So a single condition that passes the screen competes only with rules that do.
/// Longer rules keep their ranks, which guard against a stray condition beside true ones.
fn ranks_among_passing(
    ranked: &Ranked,
    top: u32,
    n_resamples: usize,
    passes: impl Fn(&[u32]) -> bool + Sync,
    job: &Job,
) -> Result<Vec<u32>> {
    let passing = job.map(0..ranked.rules.len(), |rule| {
        let ranks = &ranked.rank[ranked.entries(rule)];
        let near_the_top = ranks.iter().filter(|&&rank| rank / PLACES_SCREENED < top).count();
        Ok(2 * near_the_top >= n_resamples && passes(ranked.rules.get(rule)))
    })?;
    let rules = (0..passing.len()).filter(|&rule| passing[rule]);
    let entries = rules.clone().flat_map(|rule| ranked.entries(rule));
    let singles =
        rules.filter(|&rule| ranked.rules.get(rule).len() == 1).flat_map(|rule| ranked.entries(rule));
    let mut rivals = vec![Vec::new(); n_resamples];
    entries.for_each(|entry| rivals[ranked.resample[entry] as usize].push(ranked.rank[entry]));
    rivals.iter_mut().for_each(|ranks| ranks.sort_unstable());
    let mut ranks = ranked.rank.clone();
    for entry in singles.filter(|&entry| ranked.rank[entry] / PLACES_SCREENED < top) {
        let ahead = |&rank: &u32| rank < ranked.rank[entry];
        ranks[entry] = rivals[ranked.resample[entry] as usize].partition_point(ahead) as u32;
    }
    Ok(ranks)
}

/// The rule without each of its conditions in turn, and then whole.
fn tallies(rule: &[u32], tallier: &mut Tallier) -> Vec<Tally> {
    Width::chosen().vectorize(
        #[inline(always)]
        || {
            let mut tallies = Vec::new();
            for dropped in 0..=rule.len() {
                let rest: Vec<_> = (0..rule.len()).filter(|&at| at != dropped).map(|at| rule[at]).collect();
                tallies.push(tallier.of(&rest).clone());
            }
            tallies
        },
    )
}

struct Measured {
    rule: usize,
    times_kept: f64,
    decision: Decision,
    effects: Effects,
}

impl Measured {
    /// Adds one block's part of each mean.
    fn add(
        &mut self,
        tallies: &[Tally],
        everyone: &Tally,
        view: &BlockView,
        ranked: &Ranked,
        is_kept: impl Fn(usize) -> bool,
    ) {
        let (response, resamples) = (&view.data.response, &view.block.resamples);
        let (entries, decision) = (ranked.entries(self.rule), &mut self.decision);
        for entry in entries.clone().filter(|&entry| resamples.contains(&(ranked.resample[entry] as usize))) {
            let lane = ranked.resample[entry] as usize - resamples.start;
            let moments: Vec<_> = tallies.iter().map(|tally| tally.lane(lane)).collect();
            let (without, own) = (&moments[..moments.len() - 1], moments[moments.len() - 1]);
            self.effects.add(own, without, 1.0 / entries.len() as f64, response);
            if is_kept(entry) {
                decision.multiplicity += ranked.multiplicity[entry] / self.times_kept;
                decision.support += own.count / everyone.lane(lane).count / self.times_kept;
                decision.prediction += own.mean() / self.times_kept;
                decision.error += response.error(own, own.mean()) / self.times_kept;
                decision.importance += response.importance(own, everyone.lane(lane)) / self.times_kept;
            }
        }
    }
}
