//! The linear statistic in closed form.

/// The statistic `t' C⁺ t` for one feature score and one response score, from centred sums over rows that
/// weigh `weight` together: of their product, and of each one's square. It has one degree of freedom.
#[inline(always)]
pub fn statistic(product: f64, feature_squares: f64, response_squares: f64, weight: f64) -> f64 {
    (weight - 1.0) * product * product / (feature_squares * response_squares)
}
