//! Checks every vector width against a search that recomputes each shuffle from its definition.

use ndarray::Array2;

use super::*;
use crate::data::{Response, Sample, Table, Values, Weights};
use crate::inference::{Method, TestOptions, search};

const ROWS: usize = 203;
const SHUFFLES: usize = 150;
const SEED: Seed = Seed(5);
/// Eight dense features, a sparse one, one with ties, one with four levels, and two with missing values.
const LEVELS: [u32; 13] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 3];

fn features(with_missing: bool) -> Array2<f64> {
    let mut stream = Seed(1).stream();
    Array2::from_shape_fn((ROWS, LEVELS.len()), |(_, feature)| match feature {
        8 if stream.below(12) > 0 => 0.0,
        9 => stream.below(3) as f64,
        10 => stream.below(4) as f64,
        11 if with_missing && stream.below(4) == 0 => f64::NAN,
        12 if with_missing && stream.below(3) > 0 => f64::NAN,
        12 => stream.below(3) as f64,
        _ => stream.uniform(),
    })
}

/// The statistic of one feature against one number, by its textbook forms: (n - 1) r², or (n - 1) η².
fn naive_statistic(x: &[f64], y: &[f64], levels: u32) -> f64 {
    let pairs: Vec<(f64, f64)> =
        x.iter().copied().zip(y.iter().copied()).filter(|(x, _)| !x.is_nan()).collect();
    let sum = |term: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
    let n = pairs.len() as f64;
    let (mean_x, mean_y) = (sum(&|x, _| x) / n, sum(&|_, y| y) / n);
    let of_level = |level: f64| {
        sum(&|x, y| f64::from(x == level) * (y - mean_y)).powi(2) / sum(&|x, _| f64::from(x == level))
    };
    let explained = match levels {
        0 => sum(&|x, y| (x - mean_x) * (y - mean_y)).powi(2) / sum(&|x, _| (x - mean_x).powi(2)),
        _ => (0..levels).map(|level| of_level(level.into())).sum(),
    };
    (n - 1.0) * explained / sum(&|_, y| (y - mean_y).powi(2))
}

/// The observed order first. `strata` are consecutive runs of rows.
fn orders(strata: Vec<std::ops::Range<usize>>) -> Vec<Vec<usize>> {
    let grid = ShuffleGrid::new(&[], strata, SEED, &Job::unwatched(1)).unwrap();
    let (mut batch, mut lane) = (Vec::new(), Vec::new());
    let order = |cell| {
        grid.batch_order(cell / BATCH, &mut batch);
        grid.lane_order(cell % BATCH, &mut lane);
        batch.iter().map(|&row| lane[row as usize] as usize).collect()
    };
    (0..=SHUFFLES).map(order).collect()
}

fn findings(
    x: &Array2<f64>,
    response: Response,
    blocks: Option<&[u32]>,
    method: Method,
    width: Width,
) -> Vec<Finding> {
    let (job, table) = (Job::unwatched(1), Table::new(Values::Dense(x.view()), &LEVELS).unwrap());
    let sample = Sample { response, weights: Weights::Equal, blocks, groups: None };
    let data = Data::new(table, &[false; LEVELS.len()], sample, &job).unwrap();
    let options = TestOptions { method, n_permutations: SHUFFLES, width };
    search(&data, &data.subset(&data.all_rows()), &options, None, SEED, &job).unwrap()
}

/// `statistics` is by shuffle, the observed order first, and then by feature.
fn assert_counts(statistics: &[Vec<f64>], search: impl Fn(Width) -> Vec<Finding>) {
    for width in Width::available() {
        let found = search(width);
        assert_eq!(found.len(), LEVELS.len());
        let top = |all: &Vec<f64>| {
            all.iter().zip(&found).map(|(&s, f)| deviate(s, f.test.df)).fold(f64::MIN, f64::max)
        };
        for (feature, finding) in found.iter().enumerate() {
            let observed = statistics[0][feature];
            assert!((finding.test.statistic / observed - 1.0).abs() < 1e-8);
            let alone = statistics.iter().filter(|all| all[feature] >= lowest_tie(observed)).count();
            let among_all = statistics
                .iter()
                .filter(|all| top(all) >= deviate(lowest_tie(observed), finding.test.df))
                .count();
            let counts =
                [finding.p_value, finding.p_adjusted].map(|p| (p * (SHUFFLES + 1) as f64).round() as usize);
            assert_eq!(counts, [alone, among_all], "feature {feature} with {}", width.name);
        }
    }
}

#[test]
fn numbers_and_two_classes_match_the_naive_search() {
    let (x, mut stream) = (features(true), Seed(2).stream());
    let numbers: Vec<f64> = (0..ROWS).map(|row| 0.3 * x[[row, 0]] + stream.uniform().powi(3)).collect();
    let classes: Vec<f64> = numbers.iter().map(|&value| f64::from(value > 0.6)).collect();
    for y in [numbers, classes] {
        let all_features = |order: Vec<usize>| {
            let y: Vec<f64> = order.iter().map(|&row| y[row]).collect();
            (0..LEVELS.len()).map(|j| naive_statistic(&x.column(j).to_vec(), &y, LEVELS[j])).collect()
        };
        let statistics: Vec<_> =
            orders(std::iter::once(0..ROWS).collect()).into_iter().map(all_features).collect();
        let response = Response::Numbers { values: &y, width: 1 };
        assert_counts(&statistics, |width| findings(&x, response, None, Method::Permutation, width));
    }
}

#[test]
fn several_classes_and_blocks_match_a_search_by_asymptotic_statistics() {
    let (x, mut stream) = (features(false), Seed(3).stream());
    let labels: Vec<u32> = (0..ROWS).map(|_| stream.below(4) as u32).collect();
    let codes: Vec<u32> = (0..ROWS).map(|row| u32::from(row >= 60)).collect();
    for (blocks, strata) in
        [(None, std::iter::once(0..ROWS).collect()), (Some(&codes[..]), vec![0..60, 60..ROWS])]
    {
        let all_features = |order: Vec<usize>| {
            let labels: Vec<u32> = order.iter().map(|&row| labels[row]).collect();
            let response = Response::Classes { labels: &labels, count: 4 };
            let found = findings(&x, response, blocks, Method::Asymptotic, Width::chosen());
            found.iter().map(|finding| finding.test.statistic).collect()
        };
        let statistics: Vec<_> = orders(strata).into_iter().map(all_features).collect();
        let response = Response::Classes { labels: &labels, count: 4 };
        assert_counts(&statistics, |width| findings(&x, response, blocks, Method::Permutation, width));
    }
}
