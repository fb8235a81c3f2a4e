//! The flat format that holds every model, our own or another library's: the splits of its trees, the values
//! and cover of their nodes, and how those make its outputs.

mod arrays;
mod format;
mod leaves;
mod missing;
mod outputs;
mod router;
mod walk;

pub use arrays::NodeArrays;
pub use format::{Node, Rule, Split, Tree};
pub use leaves::{LeafArrays, Leaves};
pub use missing::missing_to_heavier;
pub use outputs::Outputs;
pub(crate) use outputs::sum_leaves;
pub use router::{Block, Ensemble, Kernel, Router};
pub(crate) use walk::rows_per_block;
