//! The chi-square tail, in logs so that tiny p-values keep their order.

use std::f64::consts::FRAC_2_SQRT_PI;

use libm::{exp, expm1, lgamma, log, log1p};

const FEW_DEGREES: usize = 40;

/// The log of the chance that a chi-square variable with `df` degrees of freedom exceeds `statistic`.
pub fn log_tail(statistic: f64, df: usize) -> f64 {
    let (shape, x) = (df as f64 / 2.0, statistic / 2.0);
    if x.is_nan() || x <= 0.0 || df == 0 {
        return 0.0;
    }
    if x.is_infinite() {
        return f64::NEG_INFINITY;
    }
    if df <= FEW_DEGREES && x < 600.0 {
        return log(finite_series(x, df)).min(0.0);
    }
    let log_density = shape * log(x) - x - lgamma(shape);
    if x < shape + 1.0 {
        log1p(-exp(log_density) * lower_series(shape, x))
    } else {
        log_density - log(upper_fraction(shape, x))
    }
}

/// The tail as a sum of `df / 2` terms, Abramowitz and Stegun 26.4.4 and 26.4.5.
fn finite_series(x: f64, df: usize) -> f64 {
    let (base, mut term, first_divisor) = match df % 2 {
        0 => (0.0, 1.0, 1.0),
        _ => (libm::erfc(x.sqrt()), FRAC_2_SQRT_PI * x.sqrt(), 1.5),
    };
    let mut sum = 0.0;
    for step in 0..df / 2 {
        sum += term;
        term *= x / (first_divisor + step as f64);
    }
    base + sum * exp(-x)
}

/// The sum of xᵏ / (a (a + 1) ... (a + k)), Abramowitz and Stegun 6.5.29.
fn lower_series(shape: f64, x: f64) -> f64 {
    let (mut term, mut sum, mut divisor) = (1.0 / shape, 0.0, shape);
    while term > sum * f64::EPSILON {
        sum += term;
        divisor += 1.0;
        term *= x / divisor;
    }
    sum
}

/// Legendre's continued fraction for the upper incomplete gamma function, by Lentz's method.
fn upper_fraction(shape: f64, x: f64) -> f64 {
    let mut base = x + 1.0 - shape;
    let (mut value, mut upper, mut lower) = (base, base, 0.0);
    for step in 1..100_000 {
        let numerator = f64::from(step) * (shape - f64::from(step));
        base += 2.0;
        lower = 1.0 / (base + numerator * lower);
        upper = base + numerator / upper;
        value *= upper * lower;
        if (upper * lower - 1.0).abs() < 4.0 * f64::EPSILON {
            break;
        }
    }
    value
}

/// The log of 1 - (1 - p)^tests.
pub fn log_any_of(log_p: f64, tests: usize) -> f64 {
    if log_p < -50.0 {
        return log_p + log(tests as f64);
    }
    log(-expm1(tests as f64 * log1p(-exp(log_p))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_published_values() {
        for (statistic, df, p) in [
            (3.841458820694124, 1, 0.05),
            (9.487729036781154, 4, 0.05),
            (2.365973884375338, 3, 0.5),
            (135.80672317102676, 100, 0.01),
            (77.92946516501726, 100, 0.95),
        ] {
            assert!((exp(log_tail(statistic, df)) / p - 1.0).abs() < 1e-10, "{statistic} on {df}");
        }
    }

    #[test]
    fn far_tails_do_not_underflow() {
        assert!((log_tail(2000.0, 20) + 950.622998370156).abs() < 1e-9);
        assert!((log_tail(5000.0, 2) + 2500.0).abs() < 1e-9);
        assert!((log_tail(1199.999999, 1) - log_tail(1200.000001, 1)).abs() < 1e-5);
    }

    #[test]
    fn adjustment_keeps_tiny_values() {
        assert!((exp(log_any_of(log(0.01), 3)) - (1.0 - 0.99f64.powi(3))).abs() < 1e-15);
        assert!((log_any_of(-900.0, 10) - (log(10.0) - 900.0)).abs() < 1e-12);
    }
}
