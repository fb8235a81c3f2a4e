//! Tests every feature against the effects of a node: a score test, whose p-value comes from flips of articles.

use super::flips::Scores;
use super::model::Model;
use crate::data::Feature;
use crate::inference::chi_square::{log_any_of, log_tail};
use crate::inference::linear::{Known, Test};
use crate::inference::subset::Subset;
use crate::inference::{Data, Finding, Goal, Method, TestOptions};
use crate::linalg::{Cholesky, dot};
use crate::parallel::Job;
use crate::random::Seed;
use crate::{Error, Result, memory};

const MOST_LEVELS: usize = 500;
const FLIPS_PER_ITEM: usize = 2048;
/// A feature adds nothing once the terms leave less than this share of its sum of squares.
const COLLINEAR: f64 = 1e-9;
/// Flips are summed in single precision, and one that ties with the data must count.
const TIED: f64 = 1.0 - 1e-4;

/// One finding for each feature that can be tested, in column order.
pub fn search(
    data: &Data,
    subset: &Subset,
    model: &Model,
    options: &TestOptions,
    goal: Option<Goal>,
    seed: Seed,
    job: &Job,
) -> Result<Vec<Finding>> {
    let mut places = memory::zeros::<u32>(data.table.n_rows());
    model.rows.article_codes.iter().enumerate().for_each(|(at, &code)| places[code as usize] = at as u32);
    let examine = |known: &mut Known, index: usize| -> Result<Option<(Finding, Vec<Vec<f32>>)>> {
        let feature = &data.features[index];
        let narrowed = known.narrow(feature, subset, data.sample.response, data.sample.weights.weighting());
        let Some((narrowed, own)) = narrowed.and_then(|rows| Some((rows, rows.model.as_deref()?))) else {
            return Ok(None);
        };
        let mut scores = Vec::new();
        feature.gather(narrowed.rows(), &mut scores);
        if goal.is_some_and(|goal| !may_be_cut(feature, &scores, own, goal.min_leaf, subset.fewest_articles))
        {
            return Ok(None);
        }
        let (mut statistic, mut columns) = (0.0, Vec::new());
        for_each_contrast(index, feature, scores, own, job, |contrast| {
            let lost: f64 = own.fit.leverages(&own.rows, contrast).iter().map(|term| dot(term, term)).sum();
            let (scores, mut column) = (own.rows.products(contrast, &own.fit.scores), Vec::new());
            statistic += scores.iter().sum::<f64>().powi(2);
            // Fitting the terms has taken variance from the flipped sums, but none from the data's own.
            let scale = (1.0 - lost).max(COLLINEAR).sqrt();
            column.resize(model.rows.n_articles(), 0.0);
            for (score, &code) in scores.iter().zip(&own.rows.article_codes) {
                column[places[code as usize] as usize] = (score / scale) as f32;
            }
            columns.push(column);
        })?;
        let test = Test { statistic, df: columns.len() };
        let (log_p, shuffled) = (test.log_p(), options.method != Method::Asymptotic);
        let finding = Finding { feature: index, test, log_p, p_value: 1.0, p_adjusted: 1.0, shuffled };
        Ok((test.df > 0).then_some((finding, columns)))
    };
    let tested = job.map_with(data.candidates.iter().copied(), Known::default, examine)?;
    let (mut findings, mut scores) = (Vec::new(), Scores::new(model.rows.n_articles()));
    for (finding, columns) in tested.into_iter().flatten() {
        columns.iter().for_each(|column| scores.push(findings.len(), column));
        findings.push(finding);
    }
    if options.method == Method::Asymptotic {
        let count = findings.len();
        for finding in &mut findings {
            finding.p_value = libm::exp(finding.log_p);
            finding.p_adjusted = libm::exp(log_any_of(finding.log_p, count));
        }
    } else if !findings.is_empty() {
        flip(&mut findings, &scores, options, goal, seed, job)?;
    }
    Ok(findings)
}

/// Visits vectors that span what the feature adds to the terms, and are orthonormal under V⁻¹.
fn for_each_contrast(
    index: usize,
    feature: &Feature,
    mut scores: Vec<f64>,
    Model { rows, fit }: &Model,
    job: &Job,
    mut visit: impl FnMut(&[f64]),
) -> Result<()> {
    let squares = |vector: &[f64]| dot(vector, &fit.precision.times(rows, vector));
    if feature.levels.is_none() {
        let origin = scores[0];
        scores.iter_mut().for_each(|score| *score -= origin);
        let (whole, mut contrast) = (squares(&scores), fit.residuals(scores));
        let left = squares(&contrast);
        if left > COLLINEAR * whole {
            contrast.iter_mut().for_each(|value| *value /= left.sqrt());
            visit(&contrast);
        }
        return Ok(());
    }
    let (slots, n_slots) = slots(&scores);
    if n_slots > MOST_LEVELS {
        let problem = format!("has {n_slots} levels, and a test of effects takes at most {MOST_LEVELS}");
        return Err(Error::Feature { index, problem });
    }
    let by_row = |values: &[f64]| -> Vec<f64> { slots.iter().map(|&slot| values[slot]).collect() };
    let mut factors = Cholesky::zeros(n_slots);
    // The intercept stands for the first level.
    for (slot, cells) in factors.matrix.chunks_mut(n_slots).enumerate().skip(1) {
        job.check()?;
        let indicator: Vec<f64> = slots.iter().map(|&other| f64::from(other == slot)).collect();
        let whole = squares(&indicator);
        let weighted = fit.precision.times(rows, &fit.residuals(indicator));
        slots.iter().zip(weighted).for_each(|(&other, value)| cells[other] += value);
        if cells[slot] <= COLLINEAR * whole {
            cells.fill(0.0);
        }
    }
    factors.factorise_covariance();
    for parts in factors.whitening() {
        job.check()?;
        let mut values = vec![0.0; n_slots];
        parts.into_iter().for_each(|(slot, value)| values[slot] = value);
        visit(&fit.residuals(by_row(&values)));
    }
    Ok(())
}

/// Numbers the levels that occur, in their order, and counts them.
fn slots(codes: &[f64]) -> (Vec<usize>, usize) {
    let mut places = vec![0; codes.iter().fold(0.0, |last, code| code.max(last)) as usize + 1];
    codes.iter().for_each(|&code| places[code as usize] = 1);
    let mut count = 0;
    places.iter_mut().for_each(|place| (*place, count) = (count, count + *place));
    (codes.iter().map(|&code| places[code as usize]).collect(), count)
}

/// False if no cut leaves enough rows and articles on both sides. For levels it may be true though none does.
fn may_be_cut(feature: &Feature, scores: &[f64], model: &Model, min_leaf: f64, fewest: usize) -> bool {
    let (rows, n_rows, fewest) = (&model.rows, (min_leaf.ceil() as usize).max(1), fewest.max(1));
    if scores.len() < 2 * n_rows || rows.n_articles() < fewest {
        return false;
    }
    if feature.levels.is_some() {
        let (slots, n_slots) = slots(scores);
        let mut counts = vec![0; n_slots];
        slots.iter().for_each(|&slot| counts[slot] += 1);
        let commonest = (0..n_slots).max_by_key(|&slot| counts[slot]).unwrap_or(0);
        let others = rows.sums(slots.iter().map(|&slot| f64::from(slot != commonest)));
        let n_articles = others.iter().filter(|&&count| count > 0.0).count();
        return scores.len() - counts[commonest] >= n_rows && n_articles >= fewest;
    }
    // The lowest score up to which a side has enough, from below and, with the signs turned, from above.
    let reach = |sign: f64| {
        let mut signed: Vec<f64> = scores.iter().map(|score| sign * score).collect();
        let mut lowest = vec![f64::INFINITY; rows.n_articles()];
        for (&article, score) in rows.articles.iter().zip(&signed) {
            lowest[article as usize] = score.min(lowest[article as usize]);
        }
        let by_rows = *signed.select_nth_unstable_by(n_rows - 1, f64::total_cmp).1;
        by_rows.max(*lowest.select_nth_unstable_by(fewest - 1, f64::total_cmp).1)
    };
    reach(1.0) < -reach(-1.0)
}

/// Sets each p-value, alone and against the most extreme feature of each flip (Westfall and Young).
fn flip(
    findings: &mut [Finding],
    scores: &Scores,
    options: &TestOptions,
    goal: Option<Goal>,
    seed: Seed,
    job: &Job,
) -> Result<()> {
    let bars = Bars::of(findings);
    let count = |item: usize| -> Result<(usize, Vec<[usize; 2]>)> {
        let n_flips = FLIPS_PER_ITEM.min(options.n_permutations - item * FLIPS_PER_ITEM);
        let statistics = scores.flipped(n_flips, seed.child(item), options.width, job)?;
        job.advance(n_flips);
        Ok((n_flips, bars.exceedances(&statistics)))
    };
    let mut parts = vec![count(0)?];
    let is_hopeless = |goal: Goal| {
        let most = goal.alpha * (options.n_permutations + 1) as f64;
        !goal.rank_all && parts[0].1.iter().all(|counts| counts[usize::from(goal.adjust)] as f64 >= most)
    };
    if !goal.is_some_and(is_hopeless) {
        parts.extend(job.map(1..options.n_permutations.div_ceil(FLIPS_PER_ITEM), count)?);
    }
    let n_flips: usize = parts.iter().map(|part| part.0).sum();
    for (at, finding) in findings.iter_mut().enumerate() {
        let p = |kind: usize| {
            (1 + parts.iter().map(|part| part.1[at][kind]).sum::<usize>()) as f64 / (1 + n_flips) as f64
        };
        (finding.p_value, finding.p_adjusted) = (p(0), p(1).max(p(0)));
    }
    Ok(())
}

/// What a flip must reach. Features of unlike degrees of freedom are compared by their chi-square tails.
struct Bars {
    tests: Vec<Test>,
    /// For each number of degrees of freedom, its features.
    families: Vec<(usize, Vec<usize>)>,
}

impl Bars {
    fn of(findings: &[Finding]) -> Self {
        let tests: Vec<Test> =
            findings.iter().map(|each| Test { statistic: TIED * each.test.statistic, ..each.test }).collect();
        let mut order: Vec<usize> = (0..tests.len()).collect();
        order.sort_by_key(|&at| tests[at].df);
        let families = order.chunk_by(|&a, &b| tests[a].df == tests[b].df);
        Self { families: families.map(|members| (tests[members[0]].df, members.to_vec())).collect(), tests }
    }

    /// By feature: the flips in which it is as extreme as in the data, and those in which any feature is.
    fn exceedances(&self, statistics: &[Vec<f32>]) -> Vec<[usize; 2]> {
        let mut tails = vec![0.0f64; statistics[0].len()];
        for (df, members) in &self.families {
            for (flip, tail) in tails.iter_mut().enumerate() {
                let largest = members.iter().fold(0.0, |largest, &at| statistics[at][flip].max(largest));
                *tail = tail.min(log_tail(f64::from(largest), *df));
            }
        }
        let counts = |(test, own): (&Test, &Vec<f32>)| {
            let log_p = test.log_p();
            let alone = own.iter().filter(|&&statistic| f64::from(statistic) >= test.statistic).count();
            [alone, tails.iter().filter(|&&tail| tail <= log_p).count()]
        };
        self.tests.iter().zip(statistics).map(counts).collect()
    }
}
