//! Tests of independence between features and a response.

pub mod chi_square;
pub mod linear;
