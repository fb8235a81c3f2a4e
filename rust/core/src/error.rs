//! What can go wrong in the core.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The input cannot be used. The message names the cause.
    Invalid(String),
    /// One feature cannot be used. The caller knows its name.
    Feature {
        index: usize,
        problem: String,
    },
    /// The job's watcher asked it to stop.
    Cancelled,
    OutOfMemory,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => out.write_str(message),
            Self::Feature { index, problem } => write!(out, "column {index} {problem}"),
            Self::Cancelled => out.write_str("cancelled"),
            Self::OutOfMemory => out.write_str("Use fewer rows, trees or threads, or allow more memory."),
        }
    }
}

impl std::error::Error for Error {}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
