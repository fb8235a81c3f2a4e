//! Gauss–Legendre rules on the unit interval.

use std::f64::consts::PI;

#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub chance: f64,
    pub weight: f64,
}

/// The points for paths of up to `n_features` distinct features.
///
/// Half as many are exact. Past 80 features fewer will do: a product of d factors between 0 and 1 is so smooth
/// that n points miss its integral by about exp(−2n² / d), which is kept below rounding.
pub fn points_for(n_features: usize) -> usize {
    n_features.div_ceil(2).min((20 * n_features).isqrt() + 1)
}

pub fn rule(n_points: usize) -> Vec<Point> {
    let point = |index: usize| {
        let mut root = libm::cos(PI * (index as f64 + 0.75) / (n_points as f64 + 0.5));
        // Newton's method doubles the digits of this guess in each step.
        for _ in 0..6 {
            let (value, slope) = legendre(n_points, root);
            root -= value / slope;
        }
        let slope = legendre(n_points, root).1;
        Point { chance: (1.0 - root) / 2.0, weight: 1.0 / ((1.0 - root) * (1.0 + root) * slope * slope) }
    };
    (0..n_points).map(point).collect()
}

/// The polynomial's value and slope.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (1.0, x);
    for k in (2..=degree).map(|k| k as f64) {
        (lower, value) = (value, ((2.0 * k - 1.0) * x * value - (k - 1.0) * lower) / k);
    }
    (value, degree as f64 * (lower - x * value) / ((1.0 - x) * (1.0 + x)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steepest_products_are_integrated_to_rounding() {
        for n_features in (1..130).chain([500, 5_000, 50_000]) {
            let points = rule(points_for(n_features));
            for degree in [0, n_features / 2, n_features - 1] {
                let sum: f64 = points.iter().map(|at| at.weight * at.chance.powi(degree as i32)).sum();
                assert!((sum - 1.0 / (degree + 1) as f64).abs() < 5e-15, "{n_features}, {degree}: {sum}");
            }
        }
    }
}
