//! At every vector width, the quick search agrees with the general one, which sorts every row.

use ndarray::Array2;

use super::*;
use crate::data::{Response, Sample, Table, Values, Weighting, Weights};
use crate::inference::Data;
use crate::inference::linear::Tester;
use crate::parallel::Job;
use crate::random::Seed;
use crate::tree::cut::Cutter;

/// Eight plain features, one of mostly zeros, one with ties, a constant one, and six with levels.
const LEVELS: [u32; 17] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3, 9, 12, 17, 32];

fn check(n_rows: usize, as_classes: bool) {
    let mut stream = Seed(n_rows as u64).stream();
    let cells = Array2::from_shape_fn((n_rows, LEVELS.len()), |(_, feature)| match feature {
        8 if stream.below(4) > 0 => 0.0,
        9 => stream.below(5) as f64,
        10 => 1.0,
        11.. => stream.below(LEVELS[feature] as usize) as f64,
        _ => stream.uniform(),
    });
    let signal =
        |row| cells[[row, 0]] + (cells[[row, 1]] - 0.5).abs() + cells[[row, 8]] + stream.uniform().powi(3);
    let values: Vec<f64> =
        (0..n_rows).map(signal).map(|y| if as_classes { f64::from(y > 1.0) } else { y }).collect();
    let counts: Vec<f64> = (0..n_rows).map(|_| 1.0 + stream.below(3) as f64).collect();
    let response = Response::Numbers { values: &values, width: 1 };
    let sample = Sample { response, weights: Weights::Equal, blocks: None, groups: None };
    let table = Table::new(Values::Dense(cells.view()), &LEVELS).unwrap();
    let data = Data::new(table, &[true; LEVELS.len()], sample, &Job::unwatched(1)).unwrap();
    let mut spare = Vec::new();
    let (columns, drawn) = (Columns::new(&data.features, &mut spare), Vec::from_iter(0..LEVELS.len() as u32));

    for (number, size) in
        [5, 16, 17, 64, 65, 130, 400, 3000, n_rows.min(6000)].repeat(3).into_iter().enumerate()
    {
        let mut rows = stream.choose(&mut data.all_rows(), size).to_vec();
        rows.sort_unstable();
        let counts = (number / 9 == 1).then_some(&counts[..]);
        let subset = Subset::new(response, Weighting { weights: counts, counts }, &rows);
        let min_leaf = if number / 9 == 2 { (size / 3) as f64 } else { 1.0 };
        let options = CutOptions { min_leaf, most_exhaustive_levels: 2, blocks: None };
        let mut at_first_width = None;
        for width in Width::available().into_iter().filter(|_| subset.rank() > 0) {
            let (mut quick, mut tests) = (Quick { width, ..Quick::new(&columns) }, Vec::new());
            assert!(quick.test(&drawn, &subset, counts.is_some(), &mut tests).is_empty());
            for (index, (feature, &test)) in data.features.iter().zip(&tests).enumerate() {
                let Some(expected) = Tester::<true>::default().test(feature, &subset) else {
                    assert_eq!(test.df, 0);
                    continue;
                };
                assert!(test.df == expected.df && (test.statistic - expected.statistic).abs() < 1e-6);
                let (mut cutter, cut) = (Cutter::default(), quick.cut(index, index, test, &subset, options));
                // Levels whose means tie fall either way by rounding.
                if !(as_classes && feature.levels.is_some()) {
                    assert_eq!(cut, cutter.cut(feature, &subset, options), "{index} of {size} rows");
                }
                if let Some(cut) = cut {
                    let (mut found, mut expected) = (rows.clone(), rows.clone());
                    assert_eq!(
                        quick.partition(&cut, &mut found),
                        cutter.partition(feature, &cut, &mut expected)
                    );
                    assert_eq!(found, expected);
                }
            }
            tests.retain(|test| test.df > 0);
            assert_eq!(*at_first_width.get_or_insert(tests.clone()), tests);
        }
    }
}

#[test]
fn short_and_tall_tables_give_the_tests_and_cuts_of_the_general_search() {
    for (n_rows, as_classes) in [(3000, false), (3000, true), (40_000, false), (40_000, true)] {
        check(n_rows, as_classes);
    }
}
