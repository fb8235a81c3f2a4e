//! Bounds the work on deep paths, whose subsets grow with the fourth power of their length.

use super::Rules;
use super::rules::MOST_CONDITIONS;

/// Paths are always read to this many features.
const SHORTEST: usize = 6;
/// The subsets that pruning may try over all rules, for classes on up to `USUAL_ROWS` rows.
const SUBSETS: f64 = 6e7;
const USUAL_ROWS: f64 = 4000.0;
/// How many times as long a subset takes with a numeric response.
const COST_OF_NUMBERS: f64 = 6.0;

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// More rules than this are refused.
    pub rules: usize,
    subsets: f64,
}

impl Budget {
    pub fn new(rules: usize, n_rows: usize, classes: bool) -> Self {
        let cost = (n_rows as f64 / USUAL_ROWS).max(1.0) * if classes { 1.0 } else { COST_OF_NUMBERS };
        Self { rules, subsets: SUBSETS / cost }
    }

    /// The most conditions that these rules can keep.
    pub fn length(self, rules: &Rules) -> usize {
        let mut counts = [0.0; MOST_CONDITIONS + 1];
        rules.iter().for_each(|rule| counts[rule.len()] += 1.0);
        // The sum of C(k, 1) to C(k, 4).
        let subsets = |k: f64| (k.powi(4) - 2.0 * k.powi(3) + 11.0 * k * k + 14.0 * k) / 24.0;
        let work = |length: usize| -> f64 {
            counts.iter().enumerate().map(|(k, count)| count * subsets(k.min(length) as f64)).sum()
        };
        (SHORTEST..=MOST_CONDITIONS).rfind(|&length| work(length) <= self.subsets).unwrap_or(SHORTEST)
    }
}
