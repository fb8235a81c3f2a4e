//! The linear statistic in closed form, for rows without strata.

use super::chi_square::log_tail;
use super::levels::LevelSums;
use super::subset::{PADDING, Subset, add_lanes};
use crate::data::{Entries, Feature, Response, Score, Weighting};
use crate::match_store;

/// The statistic `t' C⁺ t` for one feature score and one response score, from centred sums over rows that
/// weigh `weight` together: of their product, and of each one's square. It has one degree of freedom.
#[inline(always)]
pub fn statistic(product: f64, feature_squares: f64, response_squares: f64, weight: f64) -> f64 {
    from_norm(product * product / response_squares, feature_squares, weight)
}

/// The same for a response of any dimension, given [`Subset::norm`].
#[inline(always)]
fn from_norm(norm: f64, feature_squares: f64, weight: f64) -> f64 {
    (weight - 1.0) * norm / feature_squares
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    pub statistic: f64,
    pub df: usize,
}

impl Test {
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

#[derive(Default)]
pub struct Tester {
    codes: Vec<f64>,
    entries: Entries,
    levels: LevelSums,
    sums: Vec<f64>,
}

impl Tester {
    /// Tests a feature that is known in all of the subset's rows. A constant one is not tested.
    #[inline(always)]
    pub fn test(&mut self, feature: &Feature, subset: &Subset) -> Option<Test> {
        if let Some(n_levels) = feature.levels {
            return self.test_levels(feature, subset, n_levels);
        }
        let moments = match subset.single_channel() {
            Some((weighted, precision)) => {
                match_store!(&feature.store, scores => dense_moments(scores, subset, weighted, precision),
                    _ => self.moments(feature, subset))
            }
            None => self.moments(feature, subset),
        };
        let squares = moments.squares - moments.total * moments.total / subset.weight;
        (squares > 1e-14 * moments.squares)
            .then(|| Test { statistic: from_norm(moments.norm, squares, subset.size), df: subset.rank() })
    }

    fn test_levels(&mut self, feature: &Feature, subset: &Subset, n_levels: usize) -> Option<Test> {
        feature.gather(subset.rows(), &mut self.codes);
        self.levels.fill(subset, &self.codes, n_levels);
        let levels = &self.levels;
        let slots = levels.weights.iter().enumerate();
        let statistic = slots
            .map(|(slot, &weight)| from_norm(subset.norm(levels.sums(slot), weight), weight, subset.size));
        (levels.n_slots() > 1)
            .then(|| Test { statistic: statistic.sum(), df: (levels.n_slots() - 1) * subset.rank() })
    }

    fn moments(&mut self, feature: &Feature, subset: &Subset) -> Moments {
        self.sums.clear();
        self.sums.resize(subset.n_channels(), 0.0);
        let (mut total, mut squares) = (0.0, 0.0);
        let mut add = |position: usize, score: f64| {
            total += subset.weights[position] * score;
            squares += subset.weights[position] * score * score;
            subset.accumulate(position, score, &mut self.sums);
        };
        match_store!(&feature.store, scores => {
                let origin = scores[subset.rows()[0] as usize].known();
                for (position, &row) in subset.rows().iter().enumerate() {
                    add(position, scores[row as usize].known() - origin);
                }
            },
            _ => {
                feature.entries(subset.rows(), &mut self.entries);
                self.entries.iter().for_each(|(position, score)| add(position, score));
            }
        );
        Moments { total, squares, norm: subset.norm(&self.sums, total) }
    }
}

/// Weighted sums of a feature's scores and of their squares, and their [`Subset::norm`].
struct Moments {
    total: f64,
    squares: f64,
    norm: f64,
}

#[inline(always)]
fn dense_moments<T: Score>(scores: &[T], subset: &Subset, weighted: &[f64], precision: f64) -> Moments {
    // Measured from one of its own scores, a constant feature is exactly zero and sums lose no digits.
    let origin = scores[subset.padded_rows[0] as usize].known();
    let [mut totals, mut squares, mut products] = [[0.0; PADDING]; 3];
    let rows = subset.padded_rows.as_chunks::<PADDING>().0;
    let (weights, weighted) = (subset.weights.as_chunks::<PADDING>().0, weighted.as_chunks::<PADDING>().0);
    for ((rows, weights), weighted) in rows.iter().zip(weights).zip(weighted) {
        let stored: [T; PADDING] = std::array::from_fn(|lane| scores[rows[lane] as usize]);
        for lane in 0..PADDING {
            let score = stored[lane].known() - origin;
            totals[lane] += weights[lane] * score;
            squares[lane] += weights[lane] * score * score;
            products[lane] += weighted[lane] * score;
        }
    }
    Moments {
        total: add_lanes(totals),
        squares: add_lanes(squares),
        norm: add_lanes(products).powi(2) * precision,
    }
}
