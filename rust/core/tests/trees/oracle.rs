//! The definitions, written as plainly as they can be.

use hohkit_core::ensemble::{Rule, Split, Tree};

pub fn goes_left(split: Split, value: f64) -> bool {
    match split.rule {
        _ if value.is_nan() || (split.zero_is_missing && value == 0.0) => split.missing_left,
        Rule::AtMost(threshold) => value <= threshold,
        Rule::Among { levels, left } => levels.iter().any(|&level| f64::from(level) == value.floor()) == left,
    }
}

pub fn leaf(tree: &Tree, value: impl Fn(usize) -> f64) -> usize {
    let mut node = 0;
    while let Some((split, [left, right])) = tree.split(node).zip(tree.children(node)) {
        node = if goes_left(split, value(split.feature)) { left } else { right };
    }
    node
}

/// Pillai's trace between two sets of columns, and its degrees of freedom.
pub fn trace(features: Vec<Vec<f64>>, responses: Vec<Vec<f64>>, weights: &[f64]) -> (f64, usize) {
    let (features, responses) = (orthonormal(features, weights), orthonormal(responses, weights));
    let squares = features.iter().flat_map(|a| responses.iter().map(|b| inner(a, b, weights).powi(2)));
    (squares.sum(), features.len() * responses.len())
}

fn inner(a: &[f64], b: &[f64], weights: &[f64]) -> f64 {
    (0..weights.len()).map(|row| a[row] * b[row] * weights[row]).sum()
}

/// By Gram and Schmidt, after a constant column.
fn orthonormal(columns: Vec<Vec<f64>>, weights: &[f64]) -> Vec<Vec<f64>> {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for mut column in std::iter::once(vec![1.0; weights.len()]).chain(columns) {
        let before = inner(&column, &column, weights);
        for unit in &basis {
            let share = inner(&column, unit, weights);
            column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= share * unit);
        }
        let after = inner(&column, &column, weights);
        if after > 1e-16 * before {
            basis.push(column.iter().map(|value| value / after.sqrt()).collect());
        }
    }
    basis.into_iter().skip(1).collect()
}
