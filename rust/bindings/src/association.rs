//! Bindings of `hohkit_core::inference::association`.

use hohkit_core::ensure;
use hohkit_core::inference::association::Adjusted;
use pyo3::prelude::*;

use crate::arrays::{Arrays, arrays, item, optional, vector};
use crate::runner::{Runner, value_error};

/// From the fields of Python's `Adjusted`.
pub fn adjusted_from(arrays: &Bound<PyAny>) -> PyResult<Adjusted> {
    let codes = |name| optional(arrays, name)?.as_ref().map(vector).transpose();
    Adjusted::new(item(arrays, "scores")?, codes("strata")?, codes("groups")?).map_err(value_error)
}

pub fn adjusted_into<'py>(py: Python<'py>, adjusted: &Adjusted) -> PyResult<Arrays<'py>> {
    let (scores, strata, groups) = (adjusted.scores(), adjusted.strata(), adjusted.groups());
    Ok(arrays!(py, scores: scores.to_vec(), strata: strata.to_vec(), groups: groups.to_vec()))
}

/// The one-sided p-value against the response's not rising with `values`, among the rows that have one.
#[pyfunction]
fn p_rises_with(adjusted: &Bound<PyAny>, values: &Bound<PyAny>, runner: Runner) -> PyResult<f64> {
    let (py, adjusted, values) = (values.py(), adjusted_from(adjusted)?, vector::<f64>(values)?);
    runner.run(py, |_| {
        ensure!(values.len() == adjusted.scores().len(), "each row needs a value");
        let test = adjusted.among(|row| !values[row].is_nan()).test(|row| values[row]);
        Ok(test.map_or(1.0, |test| if test.z > 0.0 { test.log_tail.exp() } else { -test.log_tail.exp_m1() }))
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(p_rises_with, module)?)
}
