//! A feature's statistic, restated as products of fixed vectors with the shuffled response.

use std::hash::{Hash, Hasher};

use super::products::{DENSE_SHARE, Vector};
use crate::Result;
use crate::data::{Entries, Feature};
use crate::inference::blocked::Moments;
use crate::inference::levels::LevelSums;
use crate::inference::strata::Strata;
use crate::inference::subset::Subset;
use crate::parallel::Job;

#[derive(Debug, PartialEq)]
pub struct QuadraticForm {
    pub vectors: Vec<Vector>,
    /// Rows that combine the products, indexed by vector and then by channel, before they are squared and
    /// added. Without it each product is squared as it is.
    pub whitening: Option<Vec<Vec<(usize, f64)>>>,
    pub variance: Option<KnownVariance>,
    pub df: usize,
}

/// For a feature with missing values: the variance of the response in the rows that know it, relative to all.
/// Each shuffle's statistic is divided by its own, which keeps the test valid where those rows are atypical.
#[derive(Debug, PartialEq)]
pub struct KnownVariance {
    pub vector: Vector,
    /// The ratio is `constant + by_energy × (product with the energy) - by_mean × |products with the response|²`.
    pub constant: f32,
    pub by_energy: f32,
    pub by_mean: f32,
    /// That many of the same squared products are taken off the statistic, to centre it in those rows.
    pub centring: f32,
}

// No form holds a NaN.
impl Eq for QuadraticForm {}

impl Hash for QuadraticForm {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.vectors.hash(state);
    }
}

/// Each unit's squared distance from the mean response.
pub fn energy(response: &[Vec<f64>]) -> Vec<f64> {
    (0..response[0].len()).map(|unit| response.iter().map(|channel| channel[unit].powi(2)).sum()).collect()
}

/// Builds forms for unweighted rows without strata, whose response has mean 0 and variance 1 in each channel.
#[derive(Default)]
pub struct PlainBuilder {
    scores: Vec<f64>,
    entries: Entries,
    levels: LevelSums,
}

impl PlainBuilder {
    pub fn build(&mut self, feature: &Feature, subset: &Subset) -> QuadraticForm {
        let vectors = match feature.levels {
            Some(n_levels) => self.indicators(feature, subset, n_levels),
            None => vec![self.scores(feature, subset)],
        };
        let df = (vectors.len() - usize::from(feature.levels.is_some())) * subset.rank();
        let variance = if feature.has_missing { self.variance(feature, subset) } else { None };
        QuadraticForm { vectors, whitening: None, variance, df }
    }

    fn indicators(&mut self, feature: &Feature, subset: &Subset, n_levels: usize) -> Vec<Vector> {
        feature.gather(subset.rows(), &mut self.scores);
        self.levels.fill(subset, &self.scores, n_levels);
        let indicator = |members: Vec<u32>| {
            let value = 1.0 / (members.len() as f32).sqrt();
            Vector::Sparse(members.into_iter().map(|unit| (unit, value)).collect())
        };
        self.levels.members(&self.scores).into_iter().map(indicator).collect()
    }

    /// The response sums to zero, so a constant may be added to the scores: here, the one that leaves most zeros.
    fn scores(&mut self, feature: &Feature, subset: &Subset) -> Vector {
        feature.entries(subset.rows(), &subset.places, &mut self.entries);
        let n_rows = subset.rows().len();
        let known = self.entries.scores.iter().filter(|score| !score.is_nan());
        let (listed, sum) = known.clone().fold((0, 0.0), |(count, sum), score| (count + 1, sum + score));
        let unlisted = (n_rows - self.entries.scores.len()) as f64;
        let mean = sum / (f64::from(listed) + unlisted);
        let scale =
            1.0 / (known.map(|score| (score - mean).powi(2)).sum::<f64>() + unlisted * mean * mean).sqrt();
        let filled =
            self.entries.iter().map(|(unit, score)| (unit, if score.is_nan() { mean } else { score }));
        if self.entries.scores.len() as f64 <= DENSE_SHARE * n_rows as f64 {
            return Vector::Sparse(
                filled.map(|(unit, score)| (unit as u32, (score * scale) as f32)).collect(),
            );
        }
        let mut values = vec![(-mean * scale) as f32; n_rows];
        filled.for_each(|(unit, score)| values[unit] = ((score - mean) * scale) as f32);
        Vector::Dense(values)
    }

    fn variance(&mut self, feature: &Feature, subset: &Subset) -> Option<KnownVariance> {
        feature.gather(subset.rows(), &mut self.scores);
        let (all, channels) = (self.scores.len() as f32, subset.rank() as f32);
        let known = self.scores.iter().filter(|score| !score.is_nan()).count() as f32;
        // Sums over the known rows follow from those over the missing ones, so take the fewer.
        let list_missing = known > all / 2.0;
        self.scores.iter_mut().for_each(|score| *score = f64::from(score.is_nan() == list_missing));
        let per_row = 1.0 / ((known - 1.0) * channels);
        (known < all).then(|| KnownVariance {
            vector: Vector::from_values(&self.scores),
            constant: if list_missing { (all - 1.0) * channels * per_row } else { 0.0 },
            by_energy: if list_missing { -per_row } else { per_row },
            by_mean: per_row / known,
            centring: if feature.levels.is_some() { 1.0 / known } else { 0.0 },
        })
    }
}

/// The form for units in strata, whose response is `strata.blocked.response` times `response_scale`.
pub fn stratified(
    strata: &Strata,
    index: usize,
    feature: &Feature,
    response_scale: f64,
    job: &Job,
) -> Result<QuadraticForm> {
    let blocked = &strata.blocked;
    let (vectors, mut whitening, squares, known): (_, Vec<_>, _, _) = if let Some(n_levels) = feature.levels {
        let indicators = strata.indicators(index, feature, n_levels)?;
        let Moments { factors, squares, .. } = indicators.moments(job)?;
        let whitening = factors.whitening().iter().map(|row| indicators.in_terms(row)).collect();
        (indicators.vectors().into_iter().map(Vector::Sparse).collect(), whitening, squares, indicators.known)
    } else {
        let by_unit = strata.scores(feature);
        let mut scores = blocked.centre(&by_unit);
        let largest = scores.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        scores.iter_mut().for_each(|value| *value /= largest);
        let Moments { factors, squares, .. } = blocked.moments(&scores);
        let known = blocked.units.iter().map(|&unit| !by_unit[unit as usize].is_nan()).collect();
        (vec![Vector::from_values(&scores)], factors.whitening(), squares, known)
    };
    whitening.iter_mut().flatten().for_each(|(_, value)| *value /= response_scale);

    let variance = known.contains(&false).then(|| {
        // Each stratum counts by its part in the statistic's variance.
        let mut known: Vec<f64> = known.iter().map(|&known| f64::from(known)).collect();
        let (energy, mut expected) = (energy(&blocked.response), f64::MIN_POSITIVE);
        for (span, squares) in blocked.spans.iter().zip(squares) {
            let sum = |values: &[f64]| values[span.clone()].iter().sum::<f64>();
            let each = squares / sum(&known).max(1.0);
            expected += squares * sum(&energy) / span.len() as f64;
            known[span.clone()].iter_mut().for_each(|value| *value *= each);
        }
        let by_energy = (1.0 / (expected * response_scale.powi(2))).min(1e30) as f32;
        KnownVariance {
            vector: Vector::from_values(&known),
            constant: 0.0,
            by_energy,
            by_mean: 0.0,
            centring: 0.0,
        }
    });
    Ok(QuadraticForm { vectors, df: whitening.len(), whitening: Some(whitening), variance })
}

impl QuadraticForm {
    /// The log of a bound on the chance that a shuffle's statistic reaches `statistic`, for a response of
    /// `channels` that nowhere exceeds `largest_response`.
    ///
    /// Shuffled values are negatively associated, so Bernstein's inequality holds for a vector of one sign.
    /// For mixed signs, the Cauchy-Schwarz inequality doubles its variance and its scale.
    pub fn log_chance_of_reaching(&self, statistic: f64, channels: usize, largest_response: f64) -> f64 {
        if self.whitening.is_some() || self.variance.is_some() {
            return 0.0;
        }
        let products = (self.vectors.len() * channels) as f64;
        let distance = (statistic / products).sqrt();
        let exponent = |vector: &Vector| {
            let (low, high, squares) =
                vector.values().map(f64::from).fold((0.0, 0.0, 0.0), |(low, high, squares), value| {
                    (value.min(low), value.max(high), squares + value * value)
                });
            let doubling = if low < 0.0 && high > 0.0 { 2.0 } else { 1.0 };
            distance * distance
                / (2.0 * doubling * (squares + high.max(-low) * largest_response * distance / 3.0))
        };
        libm::log(2.0 * products) - self.vectors.iter().map(exponent).fold(f64::INFINITY, f64::min)
    }
}
