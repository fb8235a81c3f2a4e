//! Finds a node's cut: the best one of the strongest among a few random features.

use std::hint::select_unpredictable;

use super::ForestOptions;
use super::quick::{Columns, Quick};
use crate::data::Weighting;
use crate::inference::Data;
use crate::inference::linear::{Known, Test, Tester};
use crate::inference::subset::Subset;
use crate::random::Stream;
use crate::tree::cut::{Cut, CutOptions, Cutter};

const MOST_EXHAUSTIVE_LEVELS: usize = 6;
/// A node draws further features while none can be cut, up to this many times `max_features`.
const MOST_ROUNDS: usize = 8;

pub struct Search<'a, 'b> {
    data: &'a Data<'b>,
    options: ForestOptions,
    features: Vec<u32>,
    /// By drawn feature.
    tests: Vec<Test>,
    subset: Subset,
    known: Known,
    tester: Tester<true>,
    cutter: Cutter,
    quick: Quick<'a>,
}

pub struct Division {
    pub feature: usize,
    pub cut: Cut,
    pub n_left: usize,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(data: &'a Data<'b>, columns: &'a Columns, options: ForestOptions) -> Self {
        let (features, tests, subset, known, tester, cutter) = Default::default();
        Self { data, options, features, tests, subset, known, tester, cutter, quick: Quick::new(columns) }
    }

    /// So that a tree's draws do not depend on the tree before.
    pub fn start_tree(&mut self) {
        self.features.clear();
        self.features.extend(0..self.data.features.len() as u32);
    }

    /// If there is a cut, the rows that go left are moved to the front.
    #[inline(always)]
    pub fn divide(
        &mut self,
        rows: &mut [u32],
        weighting: Weighting,
        stream: &mut Stream,
    ) -> Option<Division> {
        let Self { data, options, features, tests, subset, known, tester, cutter, quick } = self;
        let ForestOptions { max_features, min_samples_split, min_samples_leaf: min_leaf, .. } = *options;
        let smallest = min_samples_split.max(2.0 * min_leaf);
        if weighting.counts.is_none() && (rows.len() as f64) < smallest {
            return None;
        }
        let response = data.sample.response;
        subset.fill(response, weighting, rows);
        if subset.size < smallest || subset.rank() == 0 {
            return None;
        }
        subset.locate_rows(&data.table);
        // For one channel and no bound on the sides, the best division lies along the levels' order.
        let order_suffices = subset.n_channels() == 1 && min_leaf <= 1.0;
        let most_exhaustive_levels = if order_suffices { 2 } else { MOST_EXHAUSTIVE_LEVELS };
        let cut_options = CutOptions { min_leaf, most_exhaustive_levels, blocks: None };
        let weights_are_counts = data.sample.weights.importances().is_none();
        for first in (0..features.len()).step_by(max_features.max(1)).take(MOST_ROUNDS) {
            let count = max_features.min(features.len() - first);
            let drawn = &*stream.choose(&mut features[first..], count);
            let others = quick.test(drawn, subset, weighting.weights.is_some(), tests);
            others.iter().for_each(|&place| data.features[drawn[place] as usize].warm());
            for &place in others {
                let feature = &data.features[drawn[place] as usize];
                if let Some(rows) = known.narrow(feature, subset, response, weighting)
                    && let Some(test) = tester.test(feature, rows)
                {
                    tests[place] = test;
                }
            }
            while let Some(place) = strongest(tests) {
                let (index, test) = (drawn[place] as usize, std::mem::replace(&mut tests[place], Test::NONE));
                if weights_are_counts && let Some(cut) = quick.cut(index, place, test, subset, cut_options) {
                    return Some(Division { feature: index, n_left: quick.partition(&cut, rows), cut });
                }
                let feature = &data.features[index];
                if let Some(cut) =
                    cutter.cut(feature, known.narrow(feature, subset, response, weighting)?, cut_options)
                {
                    return Some(Division {
                        feature: index,
                        n_left: cutter.partition(feature, &cut, rows),
                        cut,
                    });
                }
            }
        }
        None
    }
}

/// The place of the smallest p-value. Of those that differ only by rounding, the first drawn.
#[inline(always)]
fn strongest(tests: &[Test]) -> Option<usize> {
    // Tails are slow, and a smaller statistic can only win with fewer degrees of freedom.
    let largest_below = |df: usize| {
        let statistic =
            |test: &Test| select_unpredictable(test.df.wrapping_sub(1) < df - 1, test.statistic, -1.0);
        let most = tests.iter().map(statistic).fold(-1.0, |most, next| if next > most { next } else { most });
        let ties = |test: &Test| statistic(test) * (1.0 + 1e-9) + 1e-18 >= most;
        if most < 0.0 { None } else { tests.iter().position(ties) }
    };
    let mut best = largest_below(usize::MAX)?;
    let (mut last, mut least) = (best, None);
    while let Some(rival) = largest_below(tests[last].df) {
        let (to_beat, log_p) = (*least.get_or_insert_with(|| tests[best].log_p()), tests[rival].log_p());
        if log_p < to_beat {
            (best, least) = (rival, Some(log_p));
        }
        last = rival;
    }
    Some(best)
}
