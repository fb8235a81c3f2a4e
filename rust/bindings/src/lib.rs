//! The extension module `hohkit._core`: convert, release the GIL, call the core, map errors.

mod arrays;
mod association;
mod decisions;
mod effects;
mod ensemble;
mod forest;
mod glm;
mod outputs;
mod runner;
mod sample;
mod shapley;
mod table;
mod tree;
mod ubjson;

use hohkit_core::memory::Allocator;
use hohkit_core::simd::Width;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The vector instructions in use.
#[pyfunction]
fn simd_width() -> &'static str {
    Width::chosen().name
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(simd_width, module)?)?;
    runner::register(module)?;
    ensemble::register(module)?;
    outputs::register(module)?;
    shapley::register(module)?;
    ubjson::register(module)?;
    tree::register(module)?;
    effects::register(module)?;
    forest::register(module)?;
    association::register(module)?;
    decisions::register(module)?;
    glm::register(module)
}
