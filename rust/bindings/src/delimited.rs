//! Bindings of `hohkit_core::delimited`.

use hohkit_core::delimited::{Format, most_rows};
use numpy::{PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::runner::Runner;

type Columns<'py> = (Bound<'py, PyArray2<f64>>, usize, Vec<u8>, Vec<Bound<'py, PyBytes>>);

/// The values as columns by rows, the count of rows, each column's kind, and the cells of each that is text.
#[pyfunction]
fn split_columns<'py>(
    py: Python<'py>,
    text: &str,
    lines_above: usize,
    marks: (u8, u8),
    missing: Vec<String>,
    as_text: Vec<bool>,
    runner: Runner,
) -> PyResult<Columns<'py>> {
    let missing = missing.into_iter().map(String::into_bytes).collect();
    let format = Format { separator: marks.0, decimal: marks.1, lines_above, missing };
    let body = format.body(text.as_bytes());
    // NumPy raises MemoryError where Rust would abort.
    let shape = (as_text.len(), most_rows(body));
    let values: Bound<PyArray2<f64>> = py.import("numpy")?.call_method1("zeros", (shape,))?.cast_into()?;
    let mut writable = values.readwrite();
    let view = writable.as_array_mut();
    let split = runner.run(py, |job| format.split(body, &as_text, view, job))?;
    let cells = split.cells.iter().map(|cells| PyBytes::new(py, cells)).collect();
    Ok((values, split.n_rows, split.kinds.iter().map(|&kind| kind as u8).collect(), cells))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_columns, module)?)
}
