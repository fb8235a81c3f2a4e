//! The far tail of a sum of products under shuffling within strata, by Barndorff-Nielsen's saddlepoint formula.
//!
//! The normal curve is wrong by orders of magnitude where a sparse feature meets a rare class. Here each unit
//! draws its response from its stratum with replacement, which has a closed form and errs on the safe side.

use std::array::from_fn;

use libm::{exp, log};

use super::chi_square::log_tail;

/// Values are moved onto a grid of this many points. That only spreads them, and so thickens the tail.
const GRID: usize = 16;

/// A few values, each with the number of units that it stands for.
#[derive(Debug, Clone, Default)]
pub struct Histogram(Vec<[f64; 2]>);

impl Histogram {
    /// Of `values` around their mean, scaled so that their squares sum to `squares`.
    pub fn new(values: &[f64], squares: f64) -> Self {
        let (low, high) = range_of(values);
        if high <= low || squares <= 0.0 {
            return Self::default();
        }
        // Ties fall on the same points, so with one tally each would wait for the last.
        let (mut tallies, steps) = ([[0.0; GRID]; 4], (GRID - 1) as f64 / (high - low));
        for (at, value) in values.iter().enumerate() {
            let place = (value - low) * steps;
            let below = (place as u32).min(GRID as u32 - 2);
            let (tally, above) = (&mut tallies[at % 4], place - f64::from(below));
            tally[below as usize] += 1.0 - above;
            tally[below as usize + 1] += above;
        }
        let counts: [f64; GRID] = from_fn(|at| tallies.iter().map(|tally| tally[at]).sum());
        let points = || (0..GRID).map(|at| [at as f64, counts[at]]).filter(|[_, count]| *count > 1e-9);
        let mean = points().map(|[at, count]| at * count).sum::<f64>() / values.len() as f64;
        let scale = (squares / points().map(|[at, count]| count * (at - mean).powi(2)).sum::<f64>()).sqrt();
        Self(points().map(|[at, count]| [(at - mean) * scale, count]).collect())
    }
}

/// The least and the greatest, found in several lanes at once.
pub(super) fn range_of(values: &[f64]) -> (f64, f64) {
    let (mut lows, mut highs) = ([f64::MAX; 8], [f64::MIN; 8]);
    let mut widen = |some: &[f64]| {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(some) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    };
    let (chunks, rest) = values.as_chunks::<8>();
    chunks.iter().for_each(|chunk| widen(chunk));
    widen(rest);
    (lows.into_iter().fold(f64::MAX, f64::min), highs.into_iter().fold(f64::MIN, f64::max))
}

/// The log of the chance that the sum lies as far out as `observed`, on its side. Each stratum gives the
/// feature's values and the response's, and `variance` is the sum's.
pub fn log_one_tail(strata: &[(Histogram, &Histogram)], observed: f64, variance: f64) -> f64 {
    let (sign, target) = (observed.signum(), observed.abs());
    let (mut tilt, mut low, mut high) = (target / variance, 0.0, f64::INFINITY);
    let mut bound = 0.0;
    for _ in 0..60 {
        let [value, slope, curvature] = cumulants(strata, sign * tilt);
        let (mean, spread) = (sign * slope, curvature.sqrt());
        let rate = (tilt * mean - value).max(0.0);
        if (mean - target).abs() <= 1e-3 * spread {
            let (root, scaled) = ((2.0 * (tilt * target - value)).sqrt(), tilt * spread);
            let deviate = root + log(scaled / root) / root;
            // Between the few values that a very sparse sum can take, the correction is no guide.
            return log_normal_tail(deviate.max(root / 2.0)).min(-rate);
        } else if mean < target {
            (low, bound) = (tilt, -rate);
        } else {
            high = tilt;
        }
        let newton = tilt + (target - mean) / curvature;
        let fallback = if high.is_finite() { low.midpoint(high) } else { 2.0 * tilt };
        tilt = if low < newton && newton < high.min(2.0 * tilt) { newton } else { fallback };
        if tilt * variance.sqrt() > 1e4 {
            break;
        }
    }
    // The sum is at the end of its range, where Chernoff's bound is exact.
    bound
}

pub fn log_normal_tail(deviate: f64) -> f64 {
    log_tail(deviate * deviate, 1) - std::f64::consts::LN_2
}

/// The cumulant generating function at `tilt`, and its first two derivatives.
fn cumulants(strata: &[(Histogram, &Histogram)], tilt: f64) -> [f64; 3] {
    let mut total = [0.0; 3];
    for (Histogram(feature), Histogram(response)) in strata {
        let (Some(first), Some(last)) = (response.first(), response.last()) else { continue };
        let size: f64 = response.iter().map(|[_, count]| count).sum();
        for &[x, units] in feature {
            let origin = if tilt * x > 0.0 { last[0] } else { first[0] };
            let mut moments = [0.0; 3];
            for &[y, count] in response {
                let (gap, weight) = (y - origin, count * exp(tilt * x * (y - origin)));
                moments = [moments[0] + weight, moments[1] + weight * gap, moments[2] + weight * gap * gap];
            }
            let mean = moments[1] / moments[0];
            total[0] += units * (log(moments[0] / size) + tilt * x * origin);
            total[1] += units * x * (mean + origin);
            total[2] += units * x * x * (moments[2] / moments[0] - mean * mean).max(0.0);
        }
    }
    total
}
