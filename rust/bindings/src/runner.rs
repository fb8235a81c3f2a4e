//! Runs core code without the GIL, with progress and Ctrl-C.

use std::sync::OnceLock;

use hohkit_core::parallel::Job;
use hohkit_core::{Error, memory};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

/// Python's `hohkit._base.parallel.Runner`.
#[derive(FromPyObject)]
pub struct Runner {
    threads: usize,
    report: Option<Py<PyAny>>,
}

impl Runner {
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Job) -> hohkit_core::Result<T> + Send,
    ) -> PyResult<T> {
        self.run_sparing(py, 0, work)
    }

    /// With `spare` bytes in reserve: see [`memory::guarded`].
    pub fn run_sparing<T: Send>(
        &self,
        py: Python,
        spare: usize,
        work: impl FnOnce(&Job) -> hohkit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let interruption = OnceLock::new();
        let watcher = |steps: usize| {
            let outcome = Python::attach(|py| {
                py.check_signals()?;
                self.report.as_ref().map(|report| report.call1(py, (steps,))).transpose().map(drop)
            });
            outcome.map_err(|error| interruption.set(error)).is_ok()
        };
        // The reserve is locked while this thread holds the GIL, so no `fork` can catch it locked.
        let result = memory::guarded(spare, || py.detach(|| work(&Job::new(self.threads, &watcher))));
        match interruption.into_inner() {
            Some(error) => Err(error),
            None => result.map_err(value_error),
        }
    }
}

/// Runs a short conversion that takes at most `n_bytes`.
pub fn sparing<T>(n_bytes: usize, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    memory::guarded(n_bytes, || Ok(work())).map_err(value_error)?
}

pub fn value_error(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory => PyMemoryError::new_err(format!("hohkit ran out of memory. {error}")),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// The cores that this process may use, given its affinity and its container's quota.
#[pyfunction]
fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available_cores, module)?)
}
