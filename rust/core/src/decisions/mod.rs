//! Decision ensembles: the stable rules of a fitted model, and their network.
//!
//! Features become [`Levels`], and each level a set of rows. [`extract`] turns paths into rules, [`rank`]
//! prunes and ranks them on every resample, and [`select`] keeps the stable ones and builds their network.
//! Rows are numbered in ascending order of the response throughout.

mod additivity;
mod bits;
mod budget;
mod extract;
mod levels;
mod network;
mod prune;
mod purity;
mod rank;
mod resamples;
mod response;
mod rules;
mod screen;
mod select;
mod solo;
mod tally;

pub use bits::RowSets;
pub use budget::Budget;
pub use extract::{Extracted, Source, extract};
pub use levels::{Cutting, Level, Levels, cut};
pub use network::Link;
pub use rank::{Ranked, rank};
pub use resamples::{Draws, Resamples};
pub use response::Response;
pub use rules::Rules;
pub use select::{Decision, Selection, Thresholds, select};

/// The data, as every step after extraction sees it.
pub struct Study {
    /// The rows of each level.
    pub sets: RowSets,
    pub response: Response,
    pub resamples: Resamples,
}
