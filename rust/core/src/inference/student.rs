//! The tail of Student's t, in logs so that tiny p-values keep their order.

use libm::{lgamma, log, log1p};

use super::chi_square;

/// The log of the chance that a t variable with `df` degrees of freedom is further from zero than `t`.
pub fn log_two_tails(t: f64, df: f64) -> f64 {
    if t.is_nan() || t == 0.0 || df.is_nan() || df <= 0.0 {
        return 0.0;
    } else if t.is_infinite() || df > 1e7 {
        return chi_square::log_tail(t * t, 1);
    }
    // The regularised incomplete beta function at df / (df + t²).
    let (a, b, ratio) = (df / 2.0, 0.5, t * t / df);
    let (x, log_x) = (1.0 / (1.0 + ratio), -log1p(ratio));
    let log_front = a * log_x + b * (log(ratio) + log_x) + lgamma(a + b) - lgamma(a) - lgamma(b);
    if x < (a + 1.0) / (a + b + 2.0) {
        log_front - log(a * beta_fraction(a, b, x))
    } else {
        log1p(-libm::exp(log_front) / (b * beta_fraction(b, a, ratio * x)))
    }
}

/// The t whose two tails hold the chance `p`.
pub fn critical_value(p: f64, df: f64) -> f64 {
    // Far out, the log of the tails is nearly linear in the log of t, so secants converge in a few steps.
    let miss = |log_t: f64| log_two_tails(libm::exp(log_t), df) - log(p);
    let (mut last, mut now) = ((0.5, miss(0.5)), (1.0, miss(1.0)));
    for _ in 0..50 {
        if now.1.abs() < 1e-13 || now.1 == last.1 {
            break;
        }
        let next = now.0 - now.1 * (now.0 - last.0) / (now.1 - last.1);
        (last, now) = (now, (next, miss(next)));
    }
    libm::exp(now.0)
}

/// The denominator of Abramowitz and Stegun 26.5.8, by Lentz's method.
fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    let (mut value, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for step in 1..100_000 {
        let (m, k) = (f64::from(step / 2), f64::from(step));
        let top = if step % 2 == 0 { m * (b - m) } else { -(a + m) * (a + b + m) };
        let term = top * x / ((a + k - 1.0) * (a + k));
        (upper, lower) = (1.0 + term / upper, 1.0 / (1.0 + term * lower));
        value *= upper * lower;
        if (upper * lower - 1.0).abs() < 4.0 * f64::EPSILON {
            break;
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tails_match_closed_forms_and_tables() {
        for t in [0.01, 0.7, 3.0, 1e4] {
            let cauchy = 2.0 * libm::atan(1.0 / t) / std::f64::consts::PI;
            assert!((log_two_tails(t, 1.0) - log(cauchy)).abs() < 1e-10);
            assert!((log_two_tails(-t, 2.0) - log(1.0 - t / (2.0 + t * t).sqrt())).abs() < 1e-7);
        }
        assert!((log_two_tails(2.228_138_852, 10.0) - log(0.05)).abs() < 1e-8);
    }

    #[test]
    fn critical_values_invert_the_tails() {
        for df in [1.0, 1.3, 2.0, 7.5, 300.0, 1e6, f64::INFINITY] {
            assert!((log_two_tails(critical_value(0.05, df), df) - log(0.05)).abs() < 1e-8, "{df}");
        }
    }
}
