//! Keeps the stable rules that pass the screen, and measures them.

use super::network::{Effects, Link, links};
use super::screen::Screen;
use super::tally::{Bench, Tallier, Tally};
use super::{Levels, Ranked, Rules, Study};
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

#[derive(Debug, Clone, Copy)]
pub struct Thresholds {
    /// With none, every resample keeps all its rules.
    pub expected_false: Option<f64>,
    pub stability: f64,
    pub significance: Option<f64>,
    /// The levels of all features, also of those that no tree tests.
    pub n_levels: usize,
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
}

pub struct Selection {
    pub rules: Rules,
    pub decisions: Vec<Decision>,
    pub nodes: Vec<Link>,
    pub edges: Vec<Link>,
    /// How many rules were stable before the screen.
    pub n_stable: usize,
}

pub fn select(
    study: &Study,
    levels: &Levels,
    ranked: &Ranked,
    limits: Thresholds,
    job: &Job,
) -> Result<Selection> {
    ensure!(levels.all().len() == study.sets.n_sets(), "each level needs one set of rows");
    let n_resamples = study.resamples.count() as f64;
    let top = limits.expected_false.map_or(u32::MAX, |expected| {
        ((2.0 * limits.stability - 1.0) * expected * ranked.n_pruned as f64 / n_resamples).sqrt().max(1.0)
            as u32
    });
    let times_kept =
        |rule| ranked.rank[ranked.entries(rule)].iter().filter(|&&rank| rank < top).count() as f64;
    let stable: Vec<_> = (0..ranked.rules.len())
        .filter(|&rule| times_kept(rule) >= limits.stability * n_resamples - 1e-9)
        .collect();

    let screen = Screen::new(study, levels, limits.n_levels);
    let p_values = job.map(&stable, |&rule| Ok(screen.p_value(ranked.rules.get(rule))))?;
    let mut passed: Vec<_> = (stable.iter().zip(p_values))
        .filter(|(_, p_value)| limits.significance.is_none_or(|significance| *p_value <= significance))
        .map(|(&rule, p_value)| Measured {
            rule,
            times_kept: times_kept(rule),
            decision: Decision { stability: times_kept(rule) / n_resamples, p_value, ..Decision::default() },
            effects: Effects::new(ranked.rules.get(rule).len()),
        })
        .collect();

    for block in study.resamples.blocks(0..study.resamples.count()) {
        let bench = Bench::new(study, block?);
        job.map_with(
            &mut passed,
            || Tallier::new(&bench, 256),
            |tallier, measured| {
                let rule = ranked.rules.get(measured.rule);
                measured.add(&tallies(rule, tallier), &tallier.everyone, &bench, ranked, top);
                Ok(())
            },
        )?;
    }

    let mut rules = Rules::default();
    passed.iter().for_each(|measured| rules.push(ranked.rules.get(measured.rule)));
    let (decisions, effects): (Vec<_>, Vec<_>) =
        passed.into_iter().map(|one| (one.decision, one.effects)).unzip();
    let (nodes, edges) = links(study, levels, &rules, &decisions, &effects, job)?;
    Ok(Selection { rules, decisions, nodes, edges, n_stable: stable.len() })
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
    fn add(&mut self, tallies: &[Tally], everyone: &Tally, bench: &Bench, ranked: &Ranked, top: u32) {
        let (response, resamples) = (&bench.study.response, &bench.block.resamples);
        let (entries, decision) = (ranked.entries(self.rule), &mut self.decision);
        for entry in entries.clone().filter(|&entry| resamples.contains(&(ranked.resample[entry] as usize))) {
            let lane = ranked.resample[entry] as usize - resamples.start;
            let moments: Vec<_> = tallies.iter().map(|tally| tally.lane(lane)).collect();
            let (without, own) = (&moments[..moments.len() - 1], moments[moments.len() - 1]);
            self.effects.add(own, without, 1.0 / entries.len() as f64, response);
            if ranked.rank[entry] < top {
                decision.multiplicity += ranked.multiplicity[entry] / self.times_kept;
                decision.support += own.count / everyone.lane(lane).count / self.times_kept;
                decision.prediction += own.mean() / self.times_kept;
                decision.error += response.error(own, own.mean()) / self.times_kept;
                decision.importance += response.importance(own, everyone.lane(lane)) / self.times_kept;
            }
        }
    }
}
