//! Random trees with every kind of split, against the definition and at every width.

use ndarray::{Array2, Array3};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::*;
use crate::data::Values;
use crate::ensemble::{LeafArrays, Rule, Split};

const FEATURES: usize = 6;
const CELLS: [f64; 10] = [f64::NAN, f64::NEG_INFINITY, -1.0, -0.0, 0.0, 0.5, 1.0, 63.0, 200.0, f64::INFINITY];
const SETS: [&[u32]; 5] = [&[], &[0], &[1, 62], &[0, 63, 200], &[200, u32::MAX]];

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    fn tree(&mut self) -> Tree {
        let (mut tree, mut leaves) = (Tree::with_leaves(1), vec![0]);
        for _ in 0..self.below(40) {
            let rule = match self.below(3) {
                0 => Rule::Among { levels: SETS[self.below(SETS.len())], left: self.below(2) == 0 },
                _ => Rule::AtMost(CELLS[1 + self.below(CELLS.len() - 1)]),
            };
            let (missing_left, zero_is_missing) = (self.below(2) == 0, self.below(4) == 0);
            let split = Split { feature: self.below(FEATURES), rule, missing_left, zero_is_missing };
            let leaf = leaves.swap_remove(self.below(leaves.len()));
            leaves.extend(tree.grow(leaf, split));
        }
        tree
    }

    /// Some leaves have no cover, and some neighbours the same value.
    fn outputs(&mut self, trees: &[Tree]) -> Outputs {
        let mut arrays = LeafArrays::default();
        for tree in trees {
            arrays.outputs.push(self.below(2) as u32);
            for node in 0..tree.n_nodes() {
                arrays.values.push(self.below(5) as f64 - 2.0);
                arrays.cover.push(if tree.split(node).is_some() { f64::NAN } else { self.below(4) as f64 });
            }
        }
        let leaves = arrays.to_leaves(trees, 2).unwrap().into();
        Outputs { leaves, base: vec![0.5, -1.0], scale: vec![1.0, 0.25], median_weights: Vec::new() }
    }
}

/// The second output, when the features whose bits are in `known` are known.
fn worth(trees: &[Tree], outputs: &Outputs, row: &[f64], known: usize) -> f64 {
    let mut sum = 0.0;
    for (tree, leaves) in trees.iter().zip(outputs.leaves.iter()) {
        let mut pending = vec![(0, 1.0)];
        while let Some((node, chance)) = pending.pop() {
            let Some((split, children)) = tree.split(node).zip(tree.children(node)) else {
                leaves.visit(node, |output, value| sum += chance * value * output as f64);
                continue;
            };
            if known >> split.feature & 1 == 1 {
                pending.push((children[tree.side(node, row[split.feature])], chance));
            } else {
                pending.extend(
                    children
                        .into_iter()
                        .zip(game::shares(leaves.cover(), children).map(|share| share * chance)),
                );
            }
        }
    }
    outputs.base[1] + outputs.scale[1] * sum
}

/// Shapley's index of the features in `team`: the value of one, or the interaction of two.
fn index(worths: &[f64], team: usize) -> f64 {
    let factorial = |count: u32| (1..=count).product::<u32>() as f64;
    let n_others = FEATURES as u32 - team.count_ones();
    let term = |known: usize| {
        let (size, absent) = ((known & !team).count_ones(), (team & !known).count_ones());
        (-1f64).powi(absent as i32) * worths[known] * factorial(size) * factorial(n_others - size)
    };
    (0..worths.len()).map(term).sum::<f64>() / factorial(n_others + 1)
}

#[test]
fn values_and_interactions_follow_the_definition_at_every_width() {
    let pairs = [([0, 1], 6), ([2, 0], 7), ([4, 5], 8), ([1, 0], 9)];
    let targets = [Target { output: 1, factor: 1.0 }];
    let request = Request { targets: &targets, places: &[0, 1, 2, 3, 4, 5], pairs: &pairs };
    for seed in 0..20 {
        let mut dice = Dice(Xoshiro256PlusPlus::seed_from_u64(seed));
        let trees: Vec<_> = (0..6).map(|_| dice.tree()).collect();
        let outputs = dice.outputs(&trees);
        let cells = Array2::from_shape_fn((ROWS + 11, FEATURES), |_| CELLS[dice.below(CELLS.len())]);
        let table = Table::new(Values::Dense(cells.view()), &[0; FEATURES]).unwrap();
        let explainer = Explainer::new(&trees, &outputs).unwrap();
        let at_width = |width| {
            let (mut result, job) = (Array3::zeros((1, 10, cells.nrows())), Job::unwatched(2));
            Explainer { width, ..explainer }.explain(&request, &table, result.view_mut(), &job).unwrap();
            assert_eq!(job.steps(), cells.nrows());
            result
        };
        let results: Vec<_> = Width::available().into_iter().map(at_width).collect();
        assert!(results.iter().all(|result| result.map(|x| x.to_bits()) == results[0].map(|x| x.to_bits())));
        for (at, row) in cells.rows().into_iter().enumerate() {
            let worths: Vec<_> =
                (0..1 << FEATURES).map(|known| worth(&trees, &outputs, &row.to_vec(), known)).collect();
            assert!((explainer.base_values()[1] - worths[0]).abs() < 1e-13);
            let values = (0..FEATURES).map(|feature| index(&worths, 1 << feature));
            let interactions = pairs.iter().map(|([a, b], _)| index(&worths, 1 << a | 1 << b) / 2.0);
            for (column, expected) in values.chain(interactions).enumerate() {
                let found = results[0][[0, column, at]];
                assert!(
                    (found - expected).abs() < 1e-13,
                    "seed {seed}, column {column}: {found}, {expected}"
                );
            }
        }
    }
}

#[test]
fn a_change_is_the_difference_of_two_predictions() {
    let mut dice = Dice(Xoshiro256PlusPlus::seed_from_u64(0));
    let trees: Vec<_> = (0..20).map(|_| dice.tree()).collect();
    let outputs = dice.outputs(&trees);
    let cells = Array2::from_shape_fn((300, FEATURES), |_| CELLS[dice.below(CELLS.len())]);
    let moves: Vec<_> = (0..300).map(|_| [0, 1].map(|_| CELLS[dice.below(CELLS.len())])).collect();
    let table = Table::new(Values::Dense(cells.view()), &[0; FEATURES]).unwrap();
    let found = changes(&trees, &outputs, &table, 2, &moves, &Job::unwatched(2)).unwrap();
    for (at, ends) in moves.iter().enumerate() {
        let [before, after] = ends.map(|moved| {
            let mut row = cells.row(at).to_vec();
            row[2] = moved;
            worth(&trees, &outputs, &row, usize::MAX)
        });
        assert_eq!(found[2 * at + 1], after - before);
    }
}
