//! Two questions about a feature that come before shuffling: can it be cut, and is the chi-square tail safe?

use super::levels::LevelSums;
use super::moments::Moments;
use super::subset::{Subset, indicator_shape};
use crate::data::{Entries, Feature, Score};
use crate::match_store;
use crate::simd::Width;

/// The largest relative error of the chi-square tail, at the critical value, that passes as safe.
const TOLERATED_ERROR: f64 = 0.1;

/// The distribution of a feature in the rows in which it is known.
#[derive(Default)]
pub struct Profile {
    unordered: bool,
    codes: Vec<f64>,
    entries: Entries,
    levels: LevelSums,
}

impl Profile {
    pub fn fill(&mut self, feature: &Feature, subset: &Subset) {
        self.unordered = feature.levels.is_some();
        if let Some(n_levels) = feature.levels {
            feature.gather(subset.rows(), &mut self.codes);
            self.levels.fill(subset, &self.codes, n_levels);
        }
    }

    /// Whether some cut leaves `min_leaf` on each side.
    pub fn has_legal_cut(&mut self, feature: &Feature, subset: &Subset, min_leaf: f64) -> bool {
        let legal = |left: f64| left >= min_leaf && subset.size - left >= min_leaf;
        if self.unordered {
            return has_legal_subset(&self.levels.counts, min_leaf, legal);
        }
        if match_store!(&feature.store, scores => divides_early(scores, subset, min_leaf), _ => false) {
            return true;
        }
        feature.entries(subset.rows(), &subset.places, &mut self.entries);
        let (mut below, mut above) = (0.0, 0.0);
        for (position, score) in self.entries.iter() {
            below += f64::from(score < 0.0) * subset.counts[position];
            above += f64::from(score > 0.0) * subset.counts[position];
        }
        if legal(below) || legal(above) || below.max(above) < min_leaf {
            return legal(below) || legal(above);
        }
        let mut scores: Vec<_> =
            self.entries.iter().map(|(position, score)| (score, subset.counts[position])).collect();
        scores.push((0.0, subset.size - below - above));
        scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = 0.0;
        scores.chunk_by(|a, b| a.0 == b.0).any(|ties| {
            left += ties.iter().map(|(_, count)| count).sum::<f64>();
            legal(left)
        })
    }

    /// Whether the next terms of the statistic's Edgeworth series are small at `critical` standard deviations,
    /// among `n` independent rows. Its third and fourth cumulants are products of the feature's and the
    /// response's, so only a lopsided feature with a lopsided response is unsafe.
    pub fn chi_square_is_safe(
        &mut self,
        feature: &Feature,
        subset: &Subset,
        response_shapes: &[(f64, f64)],
        n: f64,
        critical: f64,
    ) -> bool {
        let (skewness, kurtosis) = self.shape(feature, subset);
        // One rare level matters less among many degrees of freedom.
        let dilution = if self.unordered { (self.levels.n_slots() as f64 - 1.0).sqrt() } else { 1.0 };
        response_shapes.iter().all(|(response_skewness, response_kurtosis)| {
            let by_kurtosis = (kurtosis * response_kurtosis).max(0.0) * critical.powi(4) / 24.0;
            let by_skewness = (skewness * response_skewness).powi(2) * critical.powi(6) / 72.0;
            by_kurtosis + by_skewness <= TOLERATED_ERROR * n * dilution
        })
    }

    /// The skewness and the excess kurtosis of the scores, or of the rarest level's indicator.
    fn shape(&mut self, feature: &Feature, subset: &Subset) -> (f64, f64) {
        if self.unordered {
            return indicator_shape(
                self.levels.weights.iter().copied().fold(f64::MAX, f64::min) / subset.weight,
            );
        }
        match_store!(&feature.store, scores => {
            let kernel = Moments::<_, true> { scores, subset, weighted: &subset.weights };
            let [mean, second, third, fourth] = Width::chosen().dispatch(kernel).0.map(|sum| sum / subset.weight);
            let variance = second - mean * mean;
            // From an origin far out, these differences would lose their digits.
            if variance > 1e-3 * second {
                let fourth = fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * mean));
                let third = third - mean * (3.0 * second - 2.0 * mean * mean);
                return (third / variance.powf(1.5), fourth / variance.powi(2) - 3.0);
            }
        }, _ => ());
        feature.entries(subset.rows(), &subset.places, &mut self.entries);
        let shares =
            self.entries.iter().map(|(position, score)| (subset.weights[position] / subset.weight, score));
        let (listed, mean) = shares
            .clone()
            .fold((0.0, 0.0), |(sum, mean), (share, score)| (sum + share, mean + share * score));
        let mut moments = [0.0; 3];
        for (share, score) in shares.chain([(1.0 - listed, 0.0)]) {
            let (deviation, square) = (score - mean, share * (score - mean).powi(2));
            moments = [
                moments[0] + square,
                moments[1] + square * deviation,
                moments[2] + square * deviation * deviation,
            ];
        }
        (moments[1] / moments[0].powf(1.5), moments[2] / moments[0].powi(2) - 3.0)
    }
}

/// Whether a cut at a typical score is legal, which the first rows mostly show.
fn divides_early<T: Score>(scores: &[T], subset: &Subset, min_leaf: f64) -> bool {
    let (rows, mut sides) = (subset.rows(), [0.0; 2]);
    let mut glimpse: [f64; 5] =
        std::array::from_fn(|step| scores[rows[step * rows.len() / 5] as usize].known());
    glimpse.sort_unstable_by(f64::total_cmp);
    rows.iter().zip(&subset.counts).any(|(&row, count)| {
        let left = count * f64::from(scores[row as usize].known() <= glimpse[2]);
        sides = [sides[0] + left, sides[1] + (count - left)];
        (sides[0] >= min_leaf) & (sides[1] >= min_leaf)
    })
}

fn has_legal_subset(counts: &[f64], min_leaf: f64, legal: impl Fn(f64) -> bool) -> bool {
    let largest = counts.iter().copied().fold(0.0, f64::max);
    if largest >= min_leaf {
        return legal(largest);
    }
    // Every level is too small alone, so the totals worth keeping are the distinct ones below `min_leaf`.
    let mut totals = vec![0.0];
    for count in counts {
        let grown: Vec<f64> = totals.iter().map(|total| total + count).collect();
        if grown.iter().any(|&total| legal(total)) {
            return true;
        }
        totals.extend(grown.into_iter().filter(|&total| total < min_leaf));
        totals.sort_by(|a, b| b.total_cmp(a));
        totals.dedup();
        totals.truncate(4096);
    }
    false
}
