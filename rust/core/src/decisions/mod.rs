//! Decision ensembles: the stable rules of a fitted model, and their network.
//!
//! Features become [`Levels`], and each level a set of rows. [`Candidates`] turns paths into rules, [`rank`]
//! prunes and ranks them on every resample, and [`select`] keeps the stable ones and builds their network.
//! Rows are numbered in ascending order of the response throughout.

mod additivity;
mod bits;
mod budget;
mod candidates;
mod cuts;
mod design;
mod extract;
mod factors;
mod lattice;
mod levels;
mod network;
mod per_draw;
mod prune;
mod purity;
mod rank;
mod resamples;
mod response;
mod rules;
mod score;
mod screen;
mod select;
mod subsets;
mod tally;
mod taxa;

pub use bits::RowSets;
use budget::Budget;
pub use candidates::{Candidates, Request};
pub use design::Design;
use extract::extract;
pub use extract::{Extracted, Source};
pub use levels::{Cutting, Level, Levels};
pub use network::Link;
pub use rank::{Ranked, rank};
pub use resamples::{Draws, Resamples};
pub use response::Response;
pub use rules::Rules;
pub use select::{Decision, Selection, Thresholds, select};
pub use taxa::Merger;

/// The data, as every step after extraction sees it.
pub struct Observations {
    /// The rows of each level.
    pub sets: RowSets,
    pub response: Response,
    pub resamples: Resamples,
    /// None for independent rows.
    pub design: Option<Design>,
}
