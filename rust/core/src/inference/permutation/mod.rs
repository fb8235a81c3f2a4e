//! P-values by shuffling the response, the same shuffle for every feature (Westfall and Young).

mod evaluator;
mod exceedances;
mod form;
mod grid;
mod products;
#[cfg(test)]
mod tests;

use std::iter::repeat_n;

use rustc_hash::FxHashMap;

use self::exceedances::{Exceedances, deviate, lowest_tie, statistic_at};
use self::form::{PlainBuilder, QuadraticForm};
use self::grid::{BATCH, ShuffleGrid};
use super::search::{Data, Finding, Goal, features_per_item};
use super::strata::Strata;
use super::subset::Subset;
use crate::data::Weighting;
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::Width;
use crate::{Result, ensure};

/// Rows, with their frequencies, times the response's dimension. The grid takes 256 bytes for each.
const MOST_SHUFFLED_CELLS: f64 = 1e7;
/// Features are not shuffled if together they have less than this chance to change one p-value by one step.
const NEGLIGIBLE_CHANCE: f64 = 1e-3;
const FIRST_ROUND: usize = 10 * BATCH;

pub struct Plan {
    pub n_permutations: usize,
    pub width: Width,
    pub goal: Option<Goal>,
    pub seed: Seed,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct PValues {
    /// Against the feature's own shuffles.
    pub alone: f64,
    /// Against each shuffle's most extreme feature.
    pub among_all: f64,
}

/// The response of every unit, and a form for each finding that is to be shuffled.
struct Problem {
    response: Vec<Vec<f64>>,
    strata: Vec<std::ops::Range<usize>>,
    forms: Vec<Option<QuadraticForm>>,
}

/// One entry a finding. Those that are not shuffled themselves still get `among_all`.
pub fn p_values(
    data: &Data,
    subset: &Subset,
    findings: &[Finding],
    plan: &Plan,
    job: &Job,
) -> Result<Vec<PValues>> {
    let mut problem = Problem::new(data, subset, findings, job)?;
    let only_best = plan.goal.is_some_and(|goal| goal.adjust && !goal.rank_all);
    let lowest_deviate = if only_best { problem.drop_hopeless(findings, plan) } else { f64::MIN };

    // A genus often equals its only species.
    let (mut distinct, mut places) = (Vec::new(), FxHashMap::default());
    let mut place_of = |form| {
        *places.entry(form).or_insert_with(|| {
            distinct.push(form);
            distinct.len() - 1
        })
    };
    let places: Vec<Option<usize>> =
        problem.forms.iter().map(|form| form.as_ref().map(&mut place_of)).collect();
    let exact_deviate = |finding: &Finding| deviate(lowest_tie(finding.test.statistic), finding.test.df);
    if distinct.is_empty() {
        let floor = 1.0 / (plan.n_permutations + 1) as f64;
        let p = |finding| if only_best && exact_deviate(finding) >= lowest_deviate { floor } else { 1.0 };
        return Ok(findings
            .iter()
            .map(|finding| PValues { alone: p(finding), among_all: p(finding) })
            .collect());
    }

    let channels = problem.response.len();
    if distinct.iter().any(|form| form.variance.is_some()) {
        problem.response.push(form::energy(&problem.response));
    }
    let grid = ShuffleGrid::new(&problem.response, problem.strata, plan.seed, job)?;
    let mut exceedances = Exceedances::new(&grid, &distinct, channels, plan.n_permutations, plan.width, job)?;
    let deviates: Vec<f64> = (findings.iter().zip(&places))
        .map(|(finding, place)| {
            place.map_or_else(
                || exact_deviate(finding),
                |at| deviate(exceedances.thresholds[at].into(), distinct[at].df),
            )
        })
        .collect();
    match plan.goal {
        Some(goal) => run_until_decided(&mut exceedances, &deviates, goal, plan.n_permutations, job)?,
        None => exceedances.run(plan.n_permutations + 1, job)?,
    }

    exceedances.maxima.sort_unstable_by(|a, b| b.total_cmp(a));
    let p = |reached: usize| (reached + 1) as f64 / (exceedances.maxima.len() + 1) as f64;
    let p_values = |(&deviate, place): (&f64, &Option<usize>)| {
        let trusted = deviate >= lowest_deviate;
        let among_all =
            if trusted { p(exceedances.maxima.partition_point(|&maximum| maximum >= deviate)) } else { 1.0 };
        PValues { alone: place.map_or(among_all, |at| p(exceedances.reached(at))), among_all }
    };
    Ok(deviates.iter().zip(&places).map(p_values).collect())
}

/// Stops once so many shuffles have beaten the best feature that its p-value cannot end below `alpha`.
fn run_until_decided(
    exceedances: &mut Exceedances,
    deviates: &[f64],
    goal: Goal,
    n_permutations: usize,
    job: &Job,
) -> Result<()> {
    let best = deviates.iter().copied().fold(f64::MIN, f64::max);
    let decisive = (goal.alpha * (n_permutations + 1) as f64).ceil() as usize;
    let mut round = FIRST_ROUND;
    while !exceedances.is_complete() {
        exceedances.run(round, job)?;
        let beaten = match goal.adjust {
            true => exceedances.maxima.iter().filter(|&&maximum| maximum >= best).count(),
            false => {
                (0..exceedances.thresholds.len()).map(|form| exceedances.reached(form)).min().unwrap_or(0)
            }
        };
        if beaten >= decisive {
            break;
        }
        // Rounds depend on the counts alone, so every thread count stops at the same shuffle.
        round = ((decisive - beaten) * exceedances.maxima.len() / (beaten + 1)).max(2 * BATCH);
    }
    Ok(())
}

impl Problem {
    fn new(data: &Data, subset: &Subset, findings: &[Finding], job: &Job) -> Result<Self> {
        let cells = subset.size * subset.rank() as f64;
        ensure!(
            cells <= MOST_SHUFFLED_CELLS,
            "Shuffling {} rows (counting their weights) with {} response dimensions is past the limit of \
             {MOST_SHUFFLED_CELLS} for their product. Use test=\"asymptotic\", or merge rare classes.",
            subset.size,
            subset.rank()
        );
        let repeated = data.sample.weights.frequencies().map(|_| {
            let rows = subset
                .rows()
                .iter()
                .zip(&subset.counts)
                .flat_map(|(&row, &count)| repeat_n(row, count as usize));
            Subset::new(data.sample.response, Weighting::default(), &rows.collect::<Vec<_>>())
        });
        let subset = repeated.as_ref().unwrap_or(subset);
        let strata = data.sample.is_stratified().then(|| Strata::new(&data.sample, subset));
        let scale = (subset.weight - 1.0).max(1.0).sqrt();

        let build = |builder: &mut PlainBuilder, finding: &Finding| -> Result<Option<QuadraticForm>> {
            let feature = &data.features[finding.feature];
            let form = match &strata {
                _ if !finding.shuffled => return Ok(None),
                Some(strata) => form::stratified(strata, finding.feature, feature, scale, job)?,
                None => builder.build(feature, subset),
            };
            Ok((form.df > 0).then_some(form))
        };
        let parts = job.map_with(
            findings.chunks(features_per_item(subset)),
            PlainBuilder::default,
            |builder, findings| {
                findings.iter().map(|finding| build(builder, finding)).collect::<Result<Vec<_>>>()
            },
        )?;
        let (mut response, strata) = match strata {
            Some(strata) => (strata.blocked.response, strata.blocked.spans),
            None => (subset.orthonormal(), std::iter::once(0..subset.rows().len()).collect()),
        };
        response.iter_mut().flatten().for_each(|value| *value *= scale);
        Ok(Self { response, strata, forms: parts.into_iter().flatten().collect() })
    }

    /// Drops the forms that no shuffle can be expected to carry to the best feature's deviate. Returns the deviate
    /// from which p-values then still hold.
    fn drop_hopeless(&mut self, findings: &[Finding], plan: &Plan) -> f64 {
        let Some((best, form)) =
            findings.iter().zip(&self.forms).min_by(|a, b| a.0.log_p.total_cmp(&b.0.log_p))
        else {
            return f64::MIN;
        };
        let allowed = libm::log(NEGLIGIBLE_CHANCE / (plan.n_permutations * findings.len()) as f64);
        if best.log_p > allowed || form.as_ref().is_some_and(|form| form.variance.is_some()) {
            return f64::MIN;
        }
        let lowest_deviate = deviate(0.99 * best.test.statistic, best.test.df);
        let largest = self.response.iter().flatten().fold(0.0, |largest, value| value.abs().max(largest));
        let channels = self.response.len();
        for slot in &mut self.forms {
            slot.take_if(|form| {
                form.log_chance_of_reaching(statistic_at(lowest_deviate, form.df), channels, largest)
                    < allowed
            });
        }
        lowest_deviate
    }
}
