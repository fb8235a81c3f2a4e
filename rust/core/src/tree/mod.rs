//! Conditional inference trees: test which feature matters, and only then look for its cut.

mod contrast;
pub(crate) mod cut;
mod grow;
mod regrow;

pub use grow::{GrownTree, NodeRecord, Stop, TreeOptions, grow};
pub use regrow::{regrow, subsample};
