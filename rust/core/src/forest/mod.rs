//! Conditional forests: trees on subsamples, which test a few random features a node and never stop at alpha.

mod buckets;
mod conditioning;
mod draws;
mod grow;
mod importance;
mod leaves;
mod predict;
mod quantiles;
mod quick;
mod search;
mod thresholds;

pub use draws::{Draws, Sampling};
pub use grow::{ForestOptions, grow};
pub use importance::{Importance, permutation_importance};
pub use leaves::{count_cover, prediction_width};
pub use predict::{predict, predict_out_of_bag};
pub use quantiles::predict_quantiles;

use crate::ensemble::{Ensemble, Leaves};

/// Trees, and what each predicts in its leaves.
#[derive(Clone, Copy)]
pub struct Forest<'a> {
    pub trees: &'a Ensemble,
    pub leaves: &'a [Leaves],
    /// Numbers in a prediction.
    pub width: usize,
}
