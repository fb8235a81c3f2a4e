//! Turns blocks, importance weights and groups into *units* that can be shuffled within strata.
//!
//! Without groups a unit is a row. With them, each group's mean is one unit, shuffled among groups of similar
//! size, and each row is another, shuffled within its group.

use super::blocked::{Blocked, Moments, centre_known};
use super::indicators::{Indicators, WHOLE};
use super::levels::LevelSums;
use super::linear::Test;
use super::subset::Subset;
use crate::data::{Feature, Sample};
use crate::memory;
use crate::parallel::Job;
use crate::{Error, Result};

/// Limits on a feature's levels: times the response's dimension, and times the rows.
const MOST_COMPONENTS: usize = 1000;
const MOST_CELLS: usize = 1 << 27;

/// The largest ratio within a stratum. Neither is a ratio of small whole numbers, where rounding would decide.
const SIMILAR_WEIGHT: f64 = 1.47;
const SIMILAR_SIZE: f64 = 2.09;
const SMALLEST_FULL_STRATUM: usize = 10;
/// At full agreement the groups' means would get no weight at all.
const MOST_AGREEMENT: f64 = 0.75;

pub struct Strata<'a> {
    subset: &'a Subset,
    fold_weights: bool,
    /// The positions in each group.
    groups: Vec<Vec<usize>>,
    /// The correlation of the response within groups.
    agreement: f64,
    pub blocked: Blocked,
}

impl<'a> Strata<'a> {
    pub fn new(sample: &Sample, subset: &'a Subset) -> Self {
        let (rows, fold_weights) = (subset.rows(), sample.weights.importances().is_some());
        memory::expect(rows.len() * (40 + 24 * subset.rank()));
        let code =
            |codes: Option<&[u32]>, position: usize| codes.map_or(0, |codes| codes[rows[position] as usize]);
        let user_blocks: Vec<u32> = (0..rows.len()).map(|position| code(sample.blocks, position)).collect();
        let mut blocks = user_blocks.clone();
        if fold_weights {
            refine(&mut blocks, &subset.weights, SIMILAR_WEIGHT);
        }
        let mut response = subset.orthonormal();
        let mut counts = subset.counts[..rows.len()].to_vec();
        let (mut groups, mut agreement) = (Vec::new(), 0.0);
        if sample.groups.is_some() {
            let mut positions: Vec<usize> = (0..rows.len()).collect();
            positions.sort_by_key(|&position| (code(sample.groups, position), blocks[position]));
            let same_group = |a: &usize, b: &usize| code(sample.groups, *a) == code(sample.groups, *b);
            groups = positions.chunk_by(same_group).map(<[usize]>::to_vec).collect();
            let means = |values: &[f64]| -> Vec<f64> {
                let mean = |group: &Vec<usize>| {
                    let origin = values[group[0]];
                    origin + group.iter().map(|&at| values[at] - origin).sum::<f64>() / group.len() as f64
                };
                groups.iter().map(mean).collect()
            };

            let mut between: Vec<u32> = groups.iter().map(|group| user_blocks[group[0]]).collect();
            refine(
                &mut between,
                &groups.iter().map(|group| group.len() as f64).collect::<Vec<_>>(),
                SIMILAR_SIZE,
            );
            if fold_weights {
                refine(&mut between, &means(&subset.weights), SIMILAR_WEIGHT);
            }
            let cells: Vec<_> =
                positions.chunk_by(|a, b| same_group(a, b) && blocks[*a] == blocks[*b]).collect();
            for (number, cell) in cells.into_iter().enumerate() {
                cell.iter().for_each(|&position| blocks[position] = (groups.len() + number) as u32);
            }
            blocks.extend(between);
            response.iter_mut().for_each(|channel| channel.extend(means(channel)));
            agreement = correlation_within(&groups, &response);
            counts.resize(blocks.len(), 1.0);
        }
        Self {
            subset,
            fold_weights,
            groups,
            agreement,
            blocked: Blocked::new(&blocks, &counts, &counts, &response),
        }
    }

    /// An ordered feature's score by unit, NaN where it is missing.
    pub fn scores(&self, feature: &Feature) -> Vec<f64> {
        let mut scores = Vec::new();
        feature.gather(self.subset.rows(), &mut scores);
        centre_known(&mut scores, &self.subset.weights);
        if self.fold_weights {
            scores.iter_mut().zip(&self.subset.weights).for_each(|(score, weight)| *score *= weight);
        }
        for group in &self.groups {
            let known = group.iter().map(|&position| scores[position]).filter(|score| !score.is_nan());
            scores.push(known.reduce(|a, b| a + b).map_or(f64::NAN, |sum| sum * self.weight_of(group)));
        }
        scores
    }

    /// The same for each level of an unordered feature but the commonest, unless it has too many.
    pub fn indicators(&self, index: usize, feature: &Feature, n_levels: usize) -> Result<Indicators<'_>> {
        let (mut codes, mut levels) = (Vec::new(), LevelSums::default());
        feature.gather(self.subset.rows(), &mut codes);
        levels.fill(self.subset, &codes, n_levels);
        let most = (MOST_COMPONENTS / self.subset.rank()).min(MOST_CELLS / codes.len());
        if levels.n_slots() > most {
            let problem = format!(
                "has {} levels, but with blocks, studies or importance weights the limit for this table is \
                 {most}. Merge its rare levels or leave it out.",
                levels.n_slots()
            );
            return Err(Error::Feature { index, problem });
        }
        let weights = &levels.weights;
        let commonest = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
        let total: f64 = weights.iter().sum();
        let shares = (0..weights.len()).filter(|&slot| slot != commonest).map(|slot| weights[slot] / total);
        Ok(Indicators::new(&self.blocked, shares.collect(), |unit, tally| {
            let (alone, group) = ([unit], unit.checked_sub(codes.len()).map(|group| &self.groups[group][..]));
            let factor = group.map_or(1.0, |group| self.weight_of(group));
            for &position in group.unwrap_or(&alone).iter().filter(|&&position| !codes[position].is_nan()) {
                let part = factor * if self.fold_weights { self.subset.weights[position] } else { 1.0 };
                let slot = levels.slot_of(codes[position]);
                tally.add(WHOLE, part);
                if slot != commonest {
                    tally.add(slot + usize::from(slot < commonest), part);
                }
            }
        }))
    }

    /// The weight of generalised least squares gives most power. Any weight keeps the test valid.
    fn weight_of(&self, group: &[usize]) -> f64 {
        (1.0 - self.agreement) / (1.0 + (group.len() - 1) as f64 * self.agreement)
    }

    /// Tests a feature that is known in all of the subset's rows.
    pub fn test(&self, index: usize, feature: &Feature, job: &Job) -> Result<Option<Test>> {
        let Moments { mut t, factors, .. } = match feature.levels {
            Some(n_levels) => self.indicators(index, feature, n_levels)?.moments(job)?,
            None => self.blocked.moments(&self.blocked.centre(&self.scores(feature))),
        };
        Ok((factors.rank() > 0)
            .then(|| Test { statistic: factors.quadratic_form(&mut t), df: factors.rank() }))
    }
}

/// The share of the response's variance that lies between groups. Each channel lists rows, then groups' means.
fn correlation_within(groups: &[Vec<usize>], response: &[Vec<f64>]) -> f64 {
    let n_rows: usize = groups.iter().map(Vec::len).sum();
    let (mut within, mut total) = (0.0, f64::MIN_POSITIVE);
    for (rows, means) in response.iter().map(|channel| channel.split_at(n_rows)) {
        let overall = rows.iter().sum::<f64>() / n_rows as f64;
        for (group, mean) in groups.iter().zip(means) {
            within += group.iter().map(|&at| (rows[at] - mean).powi(2)).sum::<f64>();
            total += group.iter().map(|&at| (rows[at] - overall).powi(2)).sum::<f64>();
        }
    }
    let ratio = within / (n_rows - groups.len()).max(1) as f64 / (total / n_rows as f64);
    (1.0 - ratio).clamp(0.0, MOST_AGREEMENT)
}

/// Divides each stratum further, into runs of similar `values`. Equal values stay together.
fn refine(strata: &mut [u32], values: &[f64], largest_ratio: f64) {
    let mut order: Vec<usize> = (0..strata.len()).collect();
    order.sort_by(|&a, &b| strata[a].cmp(&strata[b]).then(values[a].total_cmp(&values[b])));
    let full = strata.len().isqrt().max(SMALLEST_FULL_STRATUM);
    let old = strata.to_vec();
    let (mut stratum, mut start) = (0, 0);
    for (place, &unit) in order.iter().enumerate() {
        let (first, previous) = (order[start], order[place.saturating_sub(1)]);
        let is_full = place - start >= full && values[unit] > values[previous] * (1.0 + 1e-9);
        if old[unit] != old[first] || is_full || values[unit] > largest_ratio * values[first] {
            (stratum, start) = (stratum + 1, place);
        }
        strata[unit] = stratum;
    }
}
