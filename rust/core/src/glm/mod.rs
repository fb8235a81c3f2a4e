//! Bagging GLM: many logistic regressions on balanced draws.
//!
//! Each model is fitted on its own, with its rows across the vector lanes. Sums always run over eight lanes,
//! however wide the registers are, so every width with a fused multiply-add gives the same bits.

mod bagging;
mod cholesky;
mod design;
mod draws;
mod lanes;
mod likelihood;
mod newton;
mod predict;
mod secants;
mod separation;
mod terms;

pub use bagging::{Method, Model, collinear_terms, fit};
pub use draws::Draws;
pub use predict::predict;
pub use terms::{Shape, Term, Terms};
