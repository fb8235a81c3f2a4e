//! Tests whether the mean response over two features' levels is the sum of an effect of each.

use std::ops::Range;

use super::Study;
use super::bits::{keep, members};
use crate::inference::chi_square::log_tail;

/// The rows that have one level of each feature.
struct Cell {
    levels: [usize; 2],
    count: f64,
    mean: f64,
    /// Around the mean.
    squares: f64,
}

/// The log p-value of a score test among `rows`, where `features` gives the two features' levels.
///
/// An F test trusts one pooled variance, which a rare class or a skewed response belies. So the statistic is
/// also worked out with each cell's own variance, and the smaller of the two counts.
pub fn log_p_additive(study: &Study, rows: &[u64], mut features: [Range<usize>; 2]) -> f64 {
    features.sort_by_key(|levels| std::cmp::Reverse(levels.len()));
    let cells = cells(study, rows, &features);
    let counts: Vec<_> = cells.iter().map(|cell| cell.count).collect();
    let (misfits, df) = misfits(&cells, &counts, features[1].len());
    let residuals: Vec<_> = cells
        .iter()
        .zip(&misfits)
        .map(|(cell, misfit)| cell.squares + cell.count * misfit * misfit)
        .collect();
    let pooled = residuals.iter().sum::<f64>() / (counts.iter().sum::<f64>() - (cells.len() - df) as f64);
    if df == 0 || pooled < 1e-20 {
        return 0.0;
    }
    let chi_square = |weights: &[f64], misfits: &[f64]| -> f64 {
        weights.iter().zip(misfits).map(|(weight, misfit)| weight * misfit * misfit).sum()
    };
    // One more row of the pooled variance keeps a cell without any from weighing endlessly.
    let precisions: Vec<_> = counts
        .iter()
        .zip(&residuals)
        .map(|(count, squares)| count * (count + 1.0) / (squares + pooled))
        .collect();
    let robust = chi_square(&precisions, &self::misfits(&cells, &precisions, features[1].len()).0);
    log_tail(robust.min(chi_square(&counts, &misfits) / pooled), df)
}

/// The cells that hold rows, in order of the first feature's levels.
fn cells(study: &Study, rows: &[u64], [first, second]: &[Range<usize>; 2]) -> Vec<Cell> {
    let (mut cells, mut band, mut both) = (Vec::new(), rows.to_vec(), rows.to_vec());
    for (a, level) in first.clone().enumerate() {
        band.copy_from_slice(rows);
        keep(&mut band, study.sets.get(level));
        for (b, level) in second.clone().enumerate() {
            both.copy_from_slice(&band);
            keep(&mut both, study.sets.get(level));
            let values: Vec<_> = members(&both).map(|row| study.response.values[row]).collect();
            if !values.is_empty() {
                let count = values.len() as f64;
                let mean = values.iter().sum::<f64>() / count;
                let squares = values.iter().map(|value| (value - mean) * (value - mean)).sum();
                cells.push(Cell { levels: [a, b], count, mean, squares });
            }
        }
    }
    cells
}

/// What weighted least squares on both features leaves of each cell's mean, and its degrees of freedom.
///
/// Centring within the first feature's levels removes their effects, which leaves a small system for the
/// `size` effects of the second.
fn misfits(cells: &[Cell], weights: &[f64], size: usize) -> (Vec<f64>, usize) {
    let weighted: Vec<_> = cells.iter().zip(weights.iter().copied()).collect();
    let bands: Vec<_> = weighted.chunk_by(|a, b| a.0.levels[0] == b.0.levels[0]).collect();
    let total = |band: &[(&Cell, f64)]| band.iter().map(|(_, weight)| weight).sum::<f64>();
    let centre = |band: &[(&Cell, f64)], effects: &[f64]| {
        band.iter().map(|(cell, weight)| weight * (cell.mean - effects[cell.levels[1]])).sum::<f64>()
            / total(band)
    };

    let (mut system, none) = (vec![vec![0.0; size + 1]; size], vec![0.0; size]);
    for band in &bands {
        let (total, centre) = (total(band), centre(band, &none));
        for (cell, weight) in *band {
            let equation = &mut system[cell.levels[1]];
            equation[cell.levels[1]] += weight;
            equation[size] += weight * (cell.mean - centre);
            band.iter().for_each(|(other, share)| equation[other.levels[1]] -= weight * share / total);
        }
    }
    let (effects, rank) = solve(system, 1e-11 * weights.iter().sum::<f64>());
    let misfits = bands.iter().flat_map(|band| {
        let (centre, effects) = (centre(band, &effects), &effects);
        band.iter().map(move |(cell, _)| cell.mean - effects[cell.levels[1]] - centre)
    });
    (misfits.collect(), cells.len().saturating_sub(bands.len() + rank))
}

/// Solves a positive semi-definite system, whose last column is its right-hand side, and gives its rank.
fn solve(mut system: Vec<Vec<f64>>, tolerance: f64) -> (Vec<f64>, usize) {
    let (size, mut pivots) = (system.len(), Vec::new());
    for at in 0..size {
        let (above, below) = system.split_at_mut(at + 1);
        let pivot = &above[at];
        if pivot[at] > tolerance {
            pivots.push(at);
            for equation in below {
                let factor = equation[at] / pivot[at];
                equation.iter_mut().zip(pivot).for_each(|(term, other)| *term -= factor * other);
            }
        }
    }
    let mut solution = vec![0.0; size];
    for &at in pivots.iter().rev() {
        let known: f64 = (at + 1..size).map(|other| system[at][other] * solution[other]).sum();
        solution[at] = (system[at][size] - known) / system[at][at];
    }
    (solution, pivots.len())
}
