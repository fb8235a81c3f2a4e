//! Every node of grown trees is checked: its feature has the smallest p-value, its cut is the best legal one,
//! and a leaf had nothing to split by.

use std::iter::repeat_n;

use hohkit_core::data::{Response, Sample, Weights};
use hohkit_core::ensemble::Tree;
use hohkit_core::forest::{self, Draws, ForestOptions, Sampling};
use hohkit_core::inference::chi_square::log_tail;
use hohkit_core::inference::{Data, Method, TestOptions};
use hohkit_core::parallel::Job;
use hohkit_core::random::Seed;
use hohkit_core::simd::Width;
use hohkit_core::tree::{self, TreeOptions};
use ndarray::Array2;

use crate::{in_every_layout, oracle};

const ROWS: usize = 260;
/// Three plain features, one with ties, one of nearly all zeros, two with levels, and two with missing values.
const LEVELS: [u32; 9] = [0, 0, 0, 0, 0, 4, 6, 0, 3];
const ROUNDING: f64 = 1e-6;

struct Case {
    cells: Array2<f64>,
    /// What the tests see: values, or mid-ranks.
    scores: Array2<f64>,
    ranked: bool,
    labels: Vec<u32>,
    /// The response as columns: numbers, or the indicators of classes.
    targets: Array2<f64>,
    importances: Option<Vec<f64>>,
    /// Tests take the score's square too.
    curved: bool,
    min_leaf: usize,
}

impl Case {
    /// A `width` of 1 or 2 means that many numbers, and 3 or 5 means two or four classes.
    fn new(width: usize, ranked: bool, curved: bool, min_leaf: usize) -> Self {
        let mut stream = Seed(width as u64).stream();
        let cells = Array2::from_shape_fn((ROWS, LEVELS.len()), |(_, feature)| match feature {
            3 => stream.below(5) as f64 - 2.0,
            4 if stream.below(22) > 0 => 0.0,
            7 | 8 if stream.below(5) == 0 => f64::NAN,
            _ if LEVELS[feature] > 0 => stream.below(LEVELS[feature] as usize) as f64,
            _ => stream.uniform(),
        });
        let mut signal = |row: usize| {
            let x = cells.row(row);
            let odd = |feature: usize| f64::from(x[feature] % 2.0 == 1.0);
            x[0] + 0.1 * x[3] + x[4] + 0.4 * odd(6) + 0.3 * odd(8) + x[7].max(0.5) + 0.5 * stream.uniform()
        };
        let labels: Vec<u32> =
            (0..ROWS).map(|row| (2.0 * signal(row) - 2.0).min(width as f64 - 2.0) as u32).collect();
        let targets = match width {
            ..=2 => Array2::from_shape_fn((ROWS, width), |(row, _)| signal(row)),
            _ => Array2::from_shape_fn((ROWS, width - 1), |(row, class)| {
                f64::from(labels[row] == class as u32)
            }),
        };
        let scores = Array2::from_shape_fn(cells.raw_dim(), |(row, feature)| {
            let own = cells[[row, feature]];
            let below = |&other: &f64| f64::from(other < own) + 0.5 * f64::from(other == own);
            if ranked && LEVELS[feature] == 0 { cells.column(feature).iter().map(below).sum() } else { own }
        });
        let labels = if width > 2 { labels } else { Vec::new() };
        Self { cells, scores, ranked, labels, targets, importances: None, curved, min_leaf }
    }

    fn for_each_data(&self, mut check: impl FnMut(&Data)) {
        let width = self.targets.ncols();
        let response = match self.labels.is_empty() {
            true => Response::Numbers { values: self.targets.as_slice().unwrap(), width },
            false => Response::Classes { labels: &self.labels, count: width },
        };
        let weights = self.importances.as_deref().map_or(Weights::Equal, Weights::Importance);
        in_every_layout(&self.cells, &LEVELS, |table| {
            let (sample, job) = (Sample { response, weights, blocks: None, groups: None }, Job::unwatched(1));
            check(&Data::new(table.reborrow(), &[self.ranked; LEVELS.len()], sample, &job).unwrap());
        });
    }

    fn weights(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter().map(|&row| self.importances.as_ref().map_or(1.0, |weights| weights[row])).collect()
    }

    fn known(&self, rows: &[usize], feature: usize) -> Vec<usize> {
        rows.iter().copied().filter(|&row| !self.cells[[row, feature]].is_nan()).collect()
    }

    fn trace(&self, rows: &[usize], columns: Vec<Vec<f64>>) -> (f64, usize) {
        let responses = self.targets.columns().into_iter().map(|y| rows.iter().map(|&row| y[row]).collect());
        oracle::trace(columns, responses.collect(), &self.weights(rows))
    }

    fn log_p(&self, rows: &[usize], feature: usize) -> Option<f64> {
        let rows = self.known(rows, feature);
        let column =
            |of: &dyn Fn(f64) -> f64| rows.iter().map(|&row| of(self.scores[[row, feature]])).collect();
        let origin = self.scores[[*rows.first()?, feature]];
        let columns = match LEVELS[feature] {
            0 => {
                (1..=1 + i32::from(self.curved)).map(|power| column(&|x| (x - origin).powi(power))).collect()
            }
            count => (0..count).map(|level| column(&|x| f64::from(x == level.into()))).collect(),
        };
        let (trace, df) = self.trace(&rows, columns);
        (df > 0).then(|| log_tail((rows.len() - 1) as f64 * trace, df))
    }

    /// Nothing if it is not legal.
    fn gain(&self, known: &[usize], feature: usize, goes_left: impl Fn(f64) -> bool) -> Option<f64> {
        let sides: Vec<f64> = known.iter().map(|&row| goes_left(self.cells[[row, feature]]).into()).collect();
        let n_left = sides.iter().sum::<f64>() as usize;
        (n_left.min(known.len() - n_left) >= self.min_leaf).then(|| self.trace(known, vec![sides]).0)
    }

    fn best_gain(&self, rows: &[usize], feature: usize) -> Option<f64> {
        let known = self.known(rows, feature);
        let by_value = |&row: &usize| self.gain(&known, feature, |x| x <= self.cells[[row, feature]]);
        let by_set = |set: u32| self.gain(&known, feature, |x| set >> x as u32 & 1 == 1);
        match LEVELS[feature] {
            0 => known.iter().filter_map(by_value).reduce(f64::max),
            count => (0..1 << (count - 1)).filter_map(by_set).reduce(f64::max),
        }
    }

    /// `eligible` turns the tested features, strongest first, into those that may be cut. Returns the leaves.
    fn check(
        &self,
        tree: &Tree,
        rows: Vec<usize>,
        eligible: impl Fn(&mut Vec<(f64, usize)>),
    ) -> Vec<(usize, Vec<usize>)> {
        let (mut pending, mut leaves) = (vec![(0, rows)], Vec::new());
        while let Some((node, rows)) = pending.pop() {
            let mut tests: Vec<_> =
                (0..LEVELS.len()).filter_map(|at| Some((self.log_p(&rows, at)?, at))).collect();
            tests.sort_by(|a, b| a.0.total_cmp(&b.0));
            eligible(&mut tests);
            let best = tests.iter().find(|test| self.best_gain(&rows, test.1).is_some());
            let Some((split, children)) = tree.split(node).zip(tree.children(node)) else {
                assert_eq!(best, None, "leaf {node} could be split");
                leaves.push((node, rows));
                continue;
            };
            let (feature, goes_left) = (split.feature, |value| oracle::goes_left(split, value));
            let (least, known) = (best.expect("a split has no grounds").0, self.known(&rows, feature));
            assert!(
                self.log_p(&rows, feature).unwrap() <= least + ROUNDING * (1.0 - least),
                "the feature of {node}"
            );
            let gain = self.gain(&known, feature, goes_left).expect("a side is too small");
            assert!(gain >= self.best_gain(&rows, feature).unwrap() - ROUNDING, "the cut of {node}");
            let n_left = known.iter().filter(|&&row| goes_left(self.cells[[row, feature]])).count();
            assert_eq!(split.missing_left, 2 * n_left > known.len());
            let (left, right) = rows.iter().partition(|&&row| goes_left(self.cells[[row, feature]]));
            pending.extend(children.into_iter().zip([left, right]));
        }
        leaves
    }
}

#[test]
fn a_tree_splits_by_the_best_significant_feature() {
    for (width, ranked) in [(1, false), (2, true), (3, true), (5, false)] {
        let case = Case::new(width, ranked, false, 7);
        let options = TreeOptions {
            test: TestOptions { method: Method::Asymptotic, n_permutations: 0, width: Width::chosen() },
            alpha: 0.3,
            adjust: true,
            min_samples_split: 2.0,
            min_samples_leaf: 7.0,
            min_leaf_fraction: 0.0,
            max_depth: usize::MAX,
            keep_findings: false,
        };
        case.for_each_data(|data| {
            let grown = tree::grow(data, data.all_rows(), &options, Seed(0), &Job::unwatched(2)).unwrap();
            let leaves = case.check(&grown.tree, (0..ROWS).collect(), |tests| {
                let count = tests.len() as i32;
                tests.retain(|test| 1.0 - (1.0 - test.0.exp()).powi(count) < options.alpha);
                tests.truncate(2);
            });
            assert!(leaves.len() > 4);
            for (leaf, rows) in leaves {
                assert!(rows.iter().all(|&row| grown.leaves[row] as usize == leaf));
                assert_eq!(grown.nodes[leaf].size, rows.len() as f64);
            }
        });
    }
}

/// Saved forests find their trees' rows again from the seed, so these must never change.
fn drawn_rows(sampling: Sampling, tree: usize) -> Vec<usize> {
    let (mut stream, mut counts) = (sampling.seed.child(tree).child(0).stream(), [0; ROWS]);
    let mut pool: Vec<usize> = (0..ROWS).collect();
    for place in 0..(sampling.fraction * ROWS as f64).round() as usize {
        if sampling.bootstrap {
            counts[stream.below(ROWS)] += 1;
        } else {
            pool.swap(place, place + stream.below(ROWS - place));
            counts[pool[place]] = 1;
        }
    }
    (0..ROWS).flat_map(|row| repeat_n(row, counts[row])).collect()
}

#[test]
fn a_forest_splits_its_draws_by_the_best_feature_until_none_is_left() {
    for (number, width) in [1, 2, 3, 5].repeat(4).into_iter().enumerate() {
        let (ranked, min_leaf) = (number % 5 < 4, [1, 1, 4][number % 3]);
        let mut case = Case::new(width, ranked, true, min_leaf);
        case.importances = (number >= 12).then(|| (0..ROWS).map(|row| 0.5 + (row % 7) as f64).collect());
        let sampling =
            Sampling { fraction: 0.632, bootstrap: number / 4 == 2, balanced: false, seed: Seed(9) };
        let options = ForestOptions {
            max_features: LEVELS.len(),
            min_samples_split: 2.0,
            min_samples_leaf: min_leaf as f64,
            max_depth: usize::MAX,
        };
        case.for_each_data(|data| {
            let draws = Draws::new(data.sample, data.sample.response, sampling, ROWS).unwrap();
            let grown = forest::grow(data, &draws, options, number..number + 1, &Job::unwatched(1)).unwrap();
            let (tree, leaves) = &grown[0];
            for (leaf, rows) in case.check(tree, drawn_rows(sampling, number), |_| ()) {
                let (weights, skipped) = (case.weights(&rows), usize::from(width == 3));
                let mut found = vec![0.0; case.targets.ncols() - skipped];
                leaves.visit(leaf, |output, value| found[output] = value * leaves.cover()[leaf]);
                assert!((leaves.cover()[leaf] - weights.iter().sum::<f64>()).abs() < ROUNDING);
                for (found, y) in found.iter().zip(case.targets.columns().into_iter().skip(skipped)) {
                    let sum: f64 = rows.iter().zip(&weights).map(|(&row, weight)| weight * y[row]).sum();
                    assert!((found - sum).abs() < ROUNDING);
                }
            }
        });
    }
}
