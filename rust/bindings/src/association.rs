//! Bindings of `hohkit_core::inference::association` and `rank_effects`.

use hohkit_core::ensure;
use hohkit_core::inference::association::Adjusted;
use hohkit_core::inference::rank_effects::RankEffects;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{Arrays, arrays, item, optional, vector};
use crate::runner::{Runner, value_error};
use crate::table::Columns;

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

/// For the features from `start` to `stop`: features by parts by the figures of `rank_effects::Effect`.
#[pyfunction]
fn rank_effects<'py>(
    columns: Columns<'py>,
    rows: &Bound<'py, PyAny>,
    start: usize,
    stop: usize,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let adjusted = adjusted_from(&rows.get_item("adjusted")?)?;
    let (response, blocks) = (item(rows, "response")?, item(rows, "blocks")?);
    let by_block = rows.get_item("by_block")?.extract()?;
    let figures = columns.run(&runner, |table, job| {
        RankEffects::new(&adjusted, &response, &blocks, by_block)?.of(table, start..stop, job)
    })?;
    Ok(figures.into_pyarray(rows.py()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(rank_effects, module)?)?;
    module.add_function(wrap_pyfunction!(p_rises_with, module)?)
}
