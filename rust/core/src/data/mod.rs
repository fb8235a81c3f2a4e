//! The table of features as every method receives it, and the scores and weights that trees work on.

mod sample;
mod scores;
mod scoring;
mod sort;
mod table;

pub use sample::{Response, Sample, Weighting, Weights};
pub use scores::{Entries, Feature, Score, Store};
pub use scoring::score_features;
pub use sort::{Keyed, Sorter};
pub use table::{Column, Sparse, Table, Values};
