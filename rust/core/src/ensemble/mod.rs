//! The flat format that holds every tree, our own or another library's, and the routing of rows through it.

mod format;
mod missing;
mod routing;

pub use format::{Node, NodeArrays, Rule, Split, Tree};
pub use missing::missing_to_heavier;
pub use routing::{apply, rows_per_block};
