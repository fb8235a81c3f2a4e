//! Tests of independence between features and a response.

pub mod association;
pub mod blocked;
pub mod chi_square;
mod indicators;
pub mod levels;
pub mod linear;
mod moments;
mod permutation;
pub mod rank_effects;
mod saddlepoint;
mod screen;
mod search;
mod strata;
pub mod student;
pub mod subset;

pub use search::{
    Data, Finding, Goal, LARGEST_ALWAYS_SHUFFLED, LARGEST_SMALL_NODE, Method, TestOptions, search,
};
