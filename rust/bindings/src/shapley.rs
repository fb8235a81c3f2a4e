//! Bindings of `hohkit_core::shapley`.

use hohkit_core::shapley::{self, Explainer, Request, Target};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadwriteArray3};
use pyo3::prelude::*;

use crate::ensemble::Trees;
use crate::outputs::Outputs;
use crate::runner::{Runner, value_error};
use crate::table::Columns;

/// Python's `hohkit._shapley.compute.Request`.
#[derive(FromPyObject)]
struct Wanted {
    outputs: Vec<usize>,
    factor: f64,
    places: Vec<usize>,
    pairs: Vec<([usize; 2], usize)>,
}

/// Each output when no feature is known.
#[pyfunction]
fn base_values(trees: &Trees, outputs: &Outputs) -> PyResult<Vec<f64>> {
    Ok(Explainer::new(&trees.trees, &outputs.outputs).map_err(value_error)?.base_values())
}

/// Adds to `result`, which is outputs by columns by rows.
#[pyfunction]
fn add_shapley_values(
    trees: &Trees,
    outputs: &Outputs,
    columns: Columns,
    wanted: Wanted,
    mut result: PyReadwriteArray3<f64>,
    runner: Runner,
) -> PyResult<()> {
    let targets: Vec<_> =
        wanted.outputs.iter().map(|&output| Target { output, factor: wanted.factor }).collect();
    let request = Request { targets: &targets, places: &wanted.places, pairs: &wanted.pairs };
    let result = result.as_array_mut();
    columns.run(&runner, |table, job| {
        Explainer::new(trees.over(table)?, &outputs.outputs)?.explain(&request, table, result, job)
    })
}

/// Rows by outputs: their change as `feature` goes from the first column of `moves` to the second.
#[pyfunction]
fn output_changes<'py>(
    trees: &Trees,
    outputs: &Outputs,
    columns: Columns,
    feature: usize,
    moves: PyReadonlyArray2<'py, f64>,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (outputs, ends) = (&outputs.outputs, moves.as_slice()?.as_chunks().0);
    let changes = columns.run(&runner, |table, job| {
        shapley::changes(trees.over(table)?, outputs, table, feature, ends, job)
    })?;
    changes.into_pyarray(moves.py()).reshape([ends.len(), outputs.base.len()])
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(base_values, module)?)?;
    module.add_function(wrap_pyfunction!(add_shapley_values, module)?)?;
    module.add_function(wrap_pyfunction!(output_changes, module)?)
}
