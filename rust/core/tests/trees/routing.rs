//! Random trees of every kind of split, on values that lie on and beside their thresholds.

use hohkit_core::data::{Table, Values};
use hohkit_core::ensemble::{Ensemble, Kernel, LeafArrays, NodeArrays, Outputs, Rule, Split, Tree};
use hohkit_core::parallel::Job;
use hohkit_core::random::{Seed, Stream};
use ndarray::Array2;

use crate::{in_every_layout, oracle};

const FEATURES: usize = 7;

/// The first feature has many thresholds, and the others few.
fn number(stream: &mut Stream, feature: usize) -> f64 {
    match stream.below(24) {
        0 => [f64::INFINITY, f64::NEG_INFINITY, f64::MAX, -0.0, 1e-300, 1e12][stream.below(6)],
        _ if feature == 0 => stream.below(3000) as f64 / 7.0 - 100.0,
        _ => stream.below(40) as f64 / 2.0 - 3.0,
    }
}

fn cells(stream: &mut Stream, n_rows: usize, with_missing: bool) -> Array2<f64> {
    Array2::from_shape_fn((n_rows, FEATURES), |(_, feature)| match stream.below(12) {
        0 if with_missing => f64::NAN,
        1 => number(stream, feature).next_up(),
        2 => number(stream, feature).next_down(),
        _ => number(stream, feature),
    })
}

fn tree(stream: &mut Stream, n_splits: usize, plain: bool) -> Tree {
    let (mut tree, mut leaves) = (Tree::with_leaves(1), vec![0]);
    for _ in 0..n_splits {
        let feature = stream.below(FEATURES);
        let levels: Vec<u32> =
            (0..[0, 1, 2, 17, 90][stream.below(5)]).filter(|_| stream.below(2) == 0).collect();
        let rule = match !plain && stream.below(3) == 0 {
            true => Rule::Among { levels: &levels, left: stream.below(2) == 0 },
            false => Rule::AtMost(number(stream, feature)),
        };
        let (missing_left, zero_is_missing) = (stream.below(2) == 0, !plain && stream.below(4) == 0);
        let leaf = leaves.swap_remove(stream.below(leaves.len()));
        leaves.extend(tree.grow(leaf, Split { feature, rule, missing_left, zero_is_missing }));
    }
    tree
}

/// As they were grown, or as they are after loading, which measures their depth.
fn for_each_case(check: impl Fn(&[Tree], &Array2<f64>, &mut Stream)) {
    let mut stream = Seed(0).stream();
    for (case, n_rows) in [1, 5, 63, 65, 700, 700, 700, 700, 2500, 2500].into_iter().enumerate() {
        let sizes = [0, 1, 2, 3, 4, 7, 15, 16, 31, 40, 64, 130, 255, 256, 300, 1500, 5, 0];
        let mut trees = sizes.map(|n_splits| tree(&mut stream, n_splits, case % 2 == 0)).to_vec();
        if case % 3 == 0 {
            trees = NodeArrays::from_trees(&trees).to_trees(FEATURES).unwrap();
        }
        check(&trees, &cells(&mut stream, n_rows, case % 4 < 2), &mut stream);
    }
}

fn by_every_kernel(trees: &[Tree]) -> [Ensemble; 4] {
    let any = || Ensemble::from(trees.to_vec());
    [
        any(),
        any().with_kernel(Kernel::Flat),
        any().with_kernel(Kernel::Compact),
        any().with_kernel(Kernel::Bitsets),
    ]
}

fn naive_leaves(trees: &[Tree], cells: &Array2<f64>) -> Vec<usize> {
    let of_row = |row| trees.iter().map(move |tree| oracle::leaf(tree, |feature| cells[[row, feature]]));
    (0..cells.nrows()).flat_map(of_row).collect()
}

#[test]
fn every_row_reaches_its_leaf() {
    for_each_case(|trees, cells, _| {
        let expected = naive_leaves(trees, cells);
        in_every_layout(cells, &[0; FEATURES], |table| {
            for (trees, threads) in by_every_kernel(trees).iter().zip([3, 1, 3, 1]) {
                let found = trees.apply(&table, &Job::unwatched(threads)).unwrap();
                assert!(found.iter().map(|&leaf| leaf as usize).eq(expected.iter().copied()));
            }
        });
    });
}

#[test]
fn a_feature_may_have_more_cuts_than_16_bits_can_rank() {
    let (mut stream, n_cuts) = (Seed(1).stream(), 140_000);
    let search = |first: usize| {
        let (mut tree, mut pending) = (Tree::with_leaves(1), vec![(0, first..first + n_cuts / 4)]);
        while let Some((node, cuts)) = pending.pop() {
            if !cuts.is_empty() {
                let middle = cuts.start.midpoint(cuts.end);
                let (rule, missing_left) = (Rule::AtMost(middle as f64), middle % 3 == 0);
                let children =
                    tree.grow(node, Split { feature: 1, rule, missing_left, zero_is_missing: false });
                pending.extend(children.into_iter().zip([cuts.start..middle, middle + 1..cuts.end]));
            }
        }
        tree
    };
    let trees: Vec<Tree> = (0..n_cuts).step_by(n_cuts / 4).map(search).collect();
    let cells = Array2::from_shape_fn((3000, 2), |(row, _)| match row {
        0 => f64::NAN,
        1..200 => 64_950.0 + row as f64 / 2.0,
        _ => stream.below(2 * n_cuts + 9) as f64 / 2.0,
    });
    let table = Table::new(Values::Dense(cells.view()), &[0; 2]).unwrap();
    for ensemble in by_every_kernel(&trees) {
        let found = ensemble.apply(&table, &Job::unwatched(2)).unwrap();
        assert!(found.iter().map(|&leaf| leaf as usize).eq(naive_leaves(&trees, &cells)));
    }
}

#[test]
fn trees_without_a_split_have_one_leaf() {
    let cells = Array2::zeros((20, 1));
    let table = Table::new(Values::Dense(cells.view()), &[0]).unwrap();
    for trees in by_every_kernel(&[Tree::with_leaves(1)]) {
        assert_eq!(trees.apply(&table, &Job::unwatched(1)).unwrap(), [0; 20]);
    }
}

#[test]
fn outputs_are_sums_in_the_order_of_the_trees() {
    for_each_case(|trees, cells, stream| {
        let n_nodes: usize = trees.iter().map(Tree::n_nodes).sum();
        let own = LeafArrays {
            outputs: (0..trees.len() as u32).map(|tree| tree % 3).collect(),
            values: (0..n_nodes).map(|_| stream.uniform()).collect(),
            ..Default::default()
        };
        let sizes: Vec<u32> = (0..n_nodes).map(|_| stream.below(4) as u32).collect();
        let outputs: Vec<u32> = sizes.iter().flat_map(|&size| 3 - size..3).collect();
        let values = outputs.iter().map(|_| stream.uniform()).collect();
        for arrays in [own, LeafArrays { sizes, outputs, values, cover: Vec::new() }] {
            let leaves = arrays.to_leaves(trees, 3).unwrap();
            let mut expected = vec![0.0; 3 * cells.nrows()];
            for (at, &leaf) in naive_leaves(trees, cells).iter().enumerate() {
                let sums = &mut expected[3 * (at / trees.len())..];
                leaves[at % trees.len()].visit(leaf, |output, value| sums[output] += value);
            }
            let (base, scale) = (vec![0.0; 3], vec![1.0; 3]);
            let model = Outputs { leaves: leaves.into(), base, scale, median_weights: Vec::new() };
            in_every_layout(cells, &[0; FEATURES], |table| {
                for trees in by_every_kernel(trees) {
                    assert_eq!(model.predict(&trees, &table, &Job::unwatched(2)).unwrap(), expected);
                }
            });
        }
    });
}

#[test]
fn a_swapped_feature_comes_from_the_second_row() {
    for_each_case(|trees, cells, stream| {
        let pairs: Vec<[usize; 2]> =
            (0..100).map(|_| [(); 2].map(|()| stream.below(cells.nrows()))).collect();
        in_every_layout(cells, &[0; FEATURES], |table| {
            for tree in trees {
                let mut found = Vec::new();
                tree.route_swapped(&table, pairs.len(), |i| pairs[i], Some(2), |_, leaf| found.push(leaf));
                let naive =
                    |pair: &[usize; 2]| oracle::leaf(tree, |at| cells[[pair[usize::from(at == 2)], at]]);
                assert_eq!(found, pairs.iter().map(naive).collect::<Vec<_>>());
            }
        });
    });
}

fn route_one(n_features: usize, row: usize) {
    let cells = Array2::zeros((3, n_features));
    let table = Table::new(Values::Dense(cells.view()), &[0; FEATURES][..n_features]).unwrap();
    tree(&mut Seed(0).stream(), 50, true).route(&table, 1, |_| row, |_, _| ());
}

#[test]
#[should_panic(expected = "a row is outside the table")]
fn a_row_outside_the_table_is_never_read() {
    route_one(FEATURES, 3);
}

#[test]
#[should_panic(expected = "lacks a feature")]
fn a_feature_outside_the_table_is_never_read() {
    route_one(FEATURES - 1, 0);
}
