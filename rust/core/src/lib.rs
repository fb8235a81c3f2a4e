//! The algorithms of hohkit. Nothing here knows Python.

pub mod data;
pub mod decisions;
pub mod effects;
pub mod ensemble;
pub mod error;
pub mod forest;
pub mod glm;
pub mod inference;
pub mod linalg;
pub mod memory;
pub mod parallel;
pub mod random;
pub mod shapley;
pub mod simd;
pub mod tree;
pub mod ubjson;

pub use error::{Error, Result};
