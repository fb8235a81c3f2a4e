//! The table of features, as every method receives it.

mod table;

pub use table::{Column, Sparse, Table, Values};
