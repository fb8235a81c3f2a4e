//! The linear statistic in closed form, for rows without strata.

use std::hint::select_unpredictable;

use super::chi_square::log_tail;
use super::levels::LevelSums;
use super::moments::Moments;
use super::subset::Subset;
use crate::data::{Entries, Feature, Response, Score, Store, Weighting};
use crate::match_store;
use crate::simd::Width;

const FEW_LEVELS: usize = 32;

/// The statistic `t' C⁺ t` for one feature score and one response score, from centred sums over rows that
/// weigh `weight` together: of their product, and of each one's square. It has one degree of freedom.
#[inline(always)]
pub fn statistic(product: f64, feature_squares: f64, response_squares: f64, weight: f64) -> f64 {
    from_norm(product * product / response_squares, feature_squares, weight)
}

/// The same for a response of any dimension, given [`Subset::norm`].
#[inline(always)]
pub fn from_norm(norm: f64, feature_squares: f64, weight: f64) -> f64 {
    (weight - 1.0) * norm / feature_squares
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    pub statistic: f64,
    pub df: usize,
}

impl Test {
    /// A test without degrees of freedom is none, whatever its statistic.
    pub const NONE: Self = Self { statistic: 0.0, df: 0 };

    #[inline(always)]
    fn if_any(self) -> Option<Self> {
        (self.df > 0).then_some(self)
    }

    pub fn log_p(self) -> f64 {
        log_tail(self.statistic, self.df)
    }
}

/// Narrows a subset to the rows in which a feature is known.
#[derive(Default)]
pub struct Known {
    subset: Subset,
    rows: Vec<u32>,
    scores: Vec<f64>,
}

impl Known {
    /// Nothing if the response does not vary in those rows.
    #[inline(always)]
    pub fn narrow<'a>(
        &'a mut self,
        feature: &Feature,
        subset: &'a Subset,
        response: Response,
        weighting: Weighting,
    ) -> Option<&'a Subset> {
        let narrowed =
            if feature.has_missing { self.leave_out(feature, subset, response, weighting)? } else { subset };
        (narrowed.rank() > 0).then_some(narrowed)
    }

    #[inline(always)]
    fn leave_out<'a>(
        &'a mut self,
        feature: &Feature,
        subset: &'a Subset,
        response: Response,
        weighting: Weighting,
    ) -> Option<&'a Subset> {
        feature.gather(subset.rows(), &mut self.scores);
        self.rows.resize(self.scores.len(), 0);
        let mut count = 0;
        for (&row, score) in subset.rows().iter().zip(&self.scores) {
            self.rows[count] = row;
            count += usize::from(!score.is_nan());
        }
        match count {
            0 => None,
            _ if count == self.rows.len() => Some(subset),
            _ => {
                self.subset.fill(response, weighting, &self.rows[..count]);
                Some(&self.subset)
            }
        }
    }
}

/// With `CURVED`, an ordered feature enters by its score and its square, so that an optimum shows too.
#[derive(Default)]
pub struct Tester<const CURVED: bool> {
    codes: Vec<f64>,
    entries: Entries,
    levels: LevelSums,
    products: [Vec<f64>; 2],
}

impl<const CURVED: bool> Tester<CURVED> {
    /// Tests a feature that is known in all of the subset's rows. A constant one is not tested.
    #[inline(always)]
    pub fn test(&mut self, feature: &Feature, subset: &Subset) -> Option<Test> {
        if let Some(n_levels) = feature.levels {
            return self.test_levels(feature, subset, n_levels);
        }
        if let Some((weighted, precision)) = subset.single_channel() {
            match_store!(&feature.store, scores => {
                let kernel = Moments::<_, CURVED> { scores, subset, weighted };
                let (powers, [straight, curved]) = Width::chosen().dispatch(kernel);
                return Self::finish(subset, powers, |a, b, _| (a * straight + b * curved).powi(2) * precision).if_any();
            }, _ => ());
        }
        let powers = self.moments(feature, subset);
        let [straight, curved] = &self.products;
        Self::finish(subset, powers, |a, b, total| {
            subset
                .norm(straight.iter().zip(curved).map(|(straight, curved)| a * straight + b * curved), total)
        })
        .if_any()
    }

    /// `powers` are the weighted sums of the score to the first four powers. `norm(a, b, total)` is the
    /// [`Subset::norm`] of `a × score + b × score²`, whose weighted sum is `total`.
    #[inline(always)]
    pub fn finish(subset: &Subset, powers: [f64; 4], norm: impl Fn(f64, f64, f64) -> f64) -> Test {
        let [first, second, third, fourth] = powers;
        let mean = first / subset.weight;
        let squares = second - first * mean;
        let (mut statistic, mut terms) = (from_norm(norm(1.0, 0.0, first), squares, subset.size), 1);
        if CURVED {
            let covariance = third - second * mean;
            let slope = covariance / squares;
            let left = fourth - second * second / subset.weight - slope * covariance;
            let of_square = from_norm(norm(-slope, 1.0, second - slope * first), left, subset.size);
            // The square of a feature with two values adds nothing.
            (statistic, terms) =
                select_unpredictable(left > 1e-9 * fourth, (statistic + of_square, 2), (statistic, 1));
        }
        Test { statistic, df: select_unpredictable(squares > 1e-14 * second, terms * subset.rank(), 0) }
    }

    fn test_levels(&mut self, feature: &Feature, subset: &Subset, n_levels: usize) -> Option<Test> {
        if let (Store::Small(codes), Some((weighted, precision)), ..=FEW_LEVELS) =
            (&feature.store, subset.single_channel(), n_levels)
        {
            // A slot for every level, present or not, leaves no branch to mispredict.
            let mut sums = [[0.0; 2]; FEW_LEVELS];
            for ((&row, weight), weighted) in subset.rows().iter().zip(&subset.weights).zip(weighted) {
                let [total, sum] = &mut sums[usize::from(codes[row as usize]) % FEW_LEVELS];
                (*total, *sum) = (*total + weight, *sum + weighted);
            }
            let (mut statistic, mut present) = (0.0, 0);
            for &[weight, sum] in &sums[..n_levels] {
                statistic += from_norm(sum * sum * precision, weight.max(f64::MIN_POSITIVE), subset.size);
                present += usize::from(weight > 0.0);
            }
            return (present > 1).then(|| Test { statistic, df: present - 1 });
        }
        feature.gather(subset.rows(), &mut self.codes);
        self.levels.fill(subset, &self.codes, n_levels);
        let levels = &self.levels;
        let statistic = levels.weights.iter().enumerate().map(|(slot, &weight)| {
            from_norm(subset.norm(levels.sums(slot).iter().copied(), weight), weight, subset.size)
        });
        (levels.n_slots() > 1)
            .then(|| Test { statistic: statistic.sum(), df: (levels.n_slots() - 1) * subset.rank() })
    }

    /// The weighted sums of the score's powers. Its products with the channels go to `self.products`.
    #[inline(always)]
    fn moments(&mut self, feature: &Feature, subset: &Subset) -> [f64; 4] {
        for sums in &mut self.products {
            sums.clear();
            sums.resize(subset.n_channels(), 0.0);
        }
        let ([straight, curved], mut powers) = (&mut self.products, [0.0; 4]);
        let mut add = |position: usize, score: f64| {
            let (weighted, square) = (subset.weights[position] * score, score * score);
            powers[0] += weighted;
            powers[1] += weighted * score;
            subset.accumulate(position, score, straight);
            if CURVED {
                powers[2] += weighted * square;
                powers[3] += weighted * score * square;
                subset.accumulate(position, square, curved);
            }
        };
        match_store!(&feature.store, scores => {
                let origin = scores[subset.rows()[0] as usize].known();
                for (position, &row) in subset.rows().iter().enumerate() {
                    add(position, scores[row as usize].known() - origin);
                }
            },
            _ => {
                feature.entries(subset.rows(), &subset.places, &mut self.entries);
                self.entries.iter().for_each(|(position, score)| add(position, score));
            }
        );
        powers
    }
}
