//! Tests every feature in a set of rows.

use std::cmp::Ordering;
use std::sync::Arc;

use super::chi_square::log_any_of;
use super::linear::{Known, Test, Tester};
use super::permutation::{self, Plan};
use super::screen::Profile;
use super::strata::Strata;
use super::subset::Subset;
use crate::Result;
use crate::data::{Feature, Sample, Table, score_features};
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::Width;

/// [`Method::Auto`] shuffles every feature in tables up to this size, and in small nodes of larger ones.
pub const LARGEST_ALWAYS_SHUFFLED: f64 = 10_000.0;
pub const LARGEST_SMALL_NODE: f64 = 1000.0;
/// Cells to test in one item of the parallel loop.
const CELLS_PER_ITEM: usize = 50_000;

/// Training data, scored.
pub struct Data<'a> {
    pub table: Table<'a>,
    pub features: Arc<[Feature]>,
    /// The features that a search tests.
    pub candidates: Vec<usize>,
    pub sample: Sample<'a>,
}

impl<'a> Data<'a> {
    pub fn new(table: Table<'a>, ranked: &[bool], sample: Sample<'a>, job: &Job) -> Result<Self> {
        sample.validate(table.n_rows())?;
        let features = score_features(&table, ranked, sample.weights.frequencies(), job)?.into();
        Ok(Self { table, features, candidates: (0..ranked.len()).collect(), sample })
    }

    fn is_large(&self) -> bool {
        let counted = |counts: &[f64]| counts.iter().sum::<f64>() > LARGEST_ALWAYS_SHUFFLED;
        self.table.n_rows() as f64 > LARGEST_ALWAYS_SHUFFLED
            || self.sample.weights.frequencies().is_some_and(counted)
    }

    pub fn all_rows(&self) -> Vec<u32> {
        (0..self.table.n_rows() as u32).collect()
    }

    pub fn subset(&self, rows: &[u32]) -> Subset {
        let mut subset = Subset::new(self.sample.response, self.sample.weights.weighting(), rows);
        subset.locate_rows(&self.table);
        subset
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Auto,
    Asymptotic,
    Permutation,
}

#[derive(Debug, Clone, Copy)]
pub struct TestOptions {
    pub method: Method,
    pub n_permutations: usize,
    pub width: Width,
}

/// What a tree wants to know, which lets the search skip work.
#[derive(Debug, Clone, Copy)]
pub struct Goal {
    pub alpha: f64,
    pub adjust: bool,
    pub min_leaf: f64,
    /// Otherwise features behind an overwhelming best one may get a p-value of 1.
    pub rank_all: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Finding {
    pub feature: usize,
    pub test: Test,
    /// Of the chi-square tail.
    pub log_p: f64,
    pub p_value: f64,
    pub p_adjusted: f64,
    pub shuffled: bool,
}

impl Finding {
    pub fn p(&self, adjust: bool) -> f64 {
        if adjust { self.p_adjusted } else { self.p_value }
    }

    /// Strongest first. Statistics that differ only by rounding tie, so that column order decides.
    pub fn by_strength(&self, other: &Self, adjust: bool) -> Ordering {
        let coarse = |value: f64| f64::from_bits(value.to_bits().wrapping_add(1 << 15) >> 16 << 16);
        let key = |finding: &Self| [finding.p(adjust), finding.log_p, -finding.test.statistic].map(coarse);
        key(self).partial_cmp(&key(other)).unwrap_or(Ordering::Equal).then(self.feature.cmp(&other.feature))
    }
}

/// One finding for each feature that can be tested, in column order.
pub fn search(
    data: &Data,
    subset: &Subset,
    options: &TestOptions,
    goal: Option<Goal>,
    seed: Seed,
    job: &Job,
) -> Result<Vec<Finding>> {
    if subset.rank() == 0 {
        return Ok(Vec::new());
    } else if let Some(model) = &subset.model {
        return crate::effects::search(data, subset, model, options, goal, seed, job);
    }
    let mut findings = first_pass(data, subset, options, goal, job)?;
    let n_asymptotic = findings.iter().filter(|finding| !finding.shuffled).count();
    let by_shuffles = if n_asymptotic < findings.len() {
        let plan = Plan { n_permutations: options.n_permutations, width: options.width, goal, seed };
        permutation::p_values(data, subset, &findings, &plan, job)?
    } else {
        Vec::new()
    };
    for (index, finding) in findings.iter_mut().enumerate() {
        let among_asymptotic =
            if n_asymptotic > 0 { libm::exp(log_any_of(finding.log_p, n_asymptotic)) } else { 0.0 };
        let shuffles = by_shuffles.get(index).copied().unwrap_or_default();
        // The two families are combined as if independent, as the features of the first are.
        finding.p_adjusted = (among_asymptotic + shuffles.among_all * (1.0 - among_asymptotic)).min(1.0);
        finding.p_value = if finding.shuffled { shuffles.alone } else { libm::exp(finding.log_p) };
    }
    Ok(findings)
}

/// Computes each statistic, and decides which features need shuffles.
fn first_pass(
    data: &Data,
    subset: &Subset,
    options: &TestOptions,
    goal: Option<Goal>,
    job: &Job,
) -> Result<Vec<Finding>> {
    let Data { features, candidates, sample, .. } = data;
    let strata = sample.is_stratified().then(|| Strata::new(sample, subset));
    let min_leaf = goal.filter(|_| options.method != Method::Asymptotic).map(|goal| goal.min_leaf);
    let is_large = subset.size > LARGEST_SMALL_NODE && data.is_large();
    let shapes = (options.method == Method::Auto && is_large).then(|| subset.shapes());
    let independent_share =
        if shapes.is_some() { independent_rows(sample, subset) / subset.size } else { 1.0 };
    let critical = (2.0 * libm::log(candidates.len() as f64 / goal.map_or(0.05, |goal| goal.alpha))).sqrt();

    let examine = |(known, tester, profile): &mut (Known, Tester<false>, Profile),
                   index: usize|
     -> Result<Option<Finding>> {
        let feature = &features[index];
        let Some(rows) = known.narrow(feature, subset, sample.response, sample.weights.weighting()) else {
            return Ok(None);
        };
        let complete = std::ptr::eq(rows, subset);
        let test = match &strata {
            None => tester.test(feature, rows),
            Some(strata) if complete => strata.test(index, feature, job)?,
            Some(_) => Strata::new(sample, rows).test(index, feature, job)?,
        };
        let Some(test) = test else { return Ok(None) };
        if min_leaf.is_some() || shapes.is_some() {
            profile.fill(feature, rows);
        }
        if min_leaf.is_some_and(|min_leaf| !profile.has_legal_cut(feature, rows, min_leaf)) {
            return Ok(None);
        }
        let shuffled = shapes.as_ref().map_or(options.method != Method::Asymptotic, |shapes| {
            let own_shapes = (!complete).then(|| rows.shapes());
            let n = rows.size * independent_share;
            !profile.chi_square_is_safe(feature, rows, own_shapes.as_ref().unwrap_or(shapes), n, critical)
        });
        Ok(Some(Finding {
            feature: index,
            test,
            log_p: test.log_p(),
            p_value: 1.0,
            p_adjusted: 1.0,
            shuffled,
        }))
    };
    let parts =
        job.map_with(candidates.chunks(features_per_item(subset)), Default::default, |scratch, indexes| {
            indexes
                .iter()
                .filter_map(|&index| examine(scratch, index).transpose())
                .collect::<Result<Vec<_>>>()
        })?;
    Ok(parts.concat())
}

pub(super) fn features_per_item(subset: &Subset) -> usize {
    (CELLS_PER_ITEM / subset.rows().len()).max(1)
}

/// How many equal, independent rows would bring the statistic as close to its limiting distribution.
fn independent_rows(sample: &Sample, subset: &Subset) -> f64 {
    let mut n = subset.size;
    if sample.weights.importances().is_some() {
        let power_sum = |power| subset.weights.iter().map(|weight| weight.powi(power)).sum::<f64>();
        n = power_sum(2).powi(2) / power_sum(4);
    }
    if let Some(groups) = sample.groups {
        let mut present: Vec<u32> = subset.rows().iter().map(|&row| groups[row as usize]).collect();
        present.sort_unstable();
        present.dedup();
        n *= present.len() as f64 / subset.size;
    }
    n
}
