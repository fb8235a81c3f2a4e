//! Bindings of `hohkit_core::glm`.

use hohkit_core::glm::{self, Draws, Models, Pattern, Shape, Term, Terms};
use hohkit_core::random::Seed;
use hohkit_core::simd::Width;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runner::{Runner, value_error};
use crate::table::Columns;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Python's `hohkit.sdm._glm.terms.Term`.
#[derive(FromPyObject)]
struct TermFields {
    feature: usize,
    shape: String,
    centre: f64,
    scale: f64,
    fill: f64,
}

fn core_terms(terms: Vec<TermFields>) -> PyResult<Vec<Term>> {
    let convert = |TermFields { feature, shape, centre, scale, fill }| {
        let shape = match shape.as_str() {
            "level" => Shape::Level,
            "linear" => Shape::Linear,
            "square" => Shape::Square,
            "ramp" => Shape::Ramp,
            _ => return Err(PyValueError::new_err("the model is damaged: a term has an unknown shape")),
        };
        Ok(Term { feature, shape, centre, scale, fill })
    };
    terms.into_iter().map(convert).collect()
}

/// Python's `hohkit.sdm._glm.draws.Draws`.
#[derive(FromPyObject)]
struct DrawFields<'py> {
    present: PyReadonlyArray1<'py, u8>,
    n_drawn: usize,
    seed: u64,
}

impl DrawFields<'_> {
    fn draws(&self) -> PyResult<Draws> {
        let present: Vec<_> = self.present.as_slice()?.iter().map(|&flag| flag != 0).collect();
        Draws::new(&present, self.n_drawn, Seed(self.seed)).map_err(value_error)
    }
}

#[pyfunction]
fn glm_collinear(columns: Columns, terms: Vec<TermFields>, runner: Runner) -> PyResult<Vec<bool>> {
    let terms = core_terms(terms)?;
    columns.run(&runner, |table, job| glm::collinear_terms(&Terms::new(*table, terms)?, Width::chosen(), job))
}

#[pyfunction]
fn glm_fit<'py>(
    columns: Columns,
    terms: Vec<TermFields>,
    draws: DrawFields<'py>,
    precisions: Option<Vec<f64>>,
    start: usize,
    stop: usize,
    runner: Runner,
) -> PyResult<(Array<'py, f64>, Array<'py, u8>)> {
    let (py, terms, draws) = (draws.present.py(), core_terms(terms)?, draws.draws()?);
    let models = columns.run(&runner, |table, job| {
        glm::fit(
            &Terms::new(*table, terms)?,
            &draws,
            precisions.as_deref(),
            start..stop,
            Width::chosen(),
            job,
        )
    })?;
    let methods = PyArray1::from_iter(py, models.iter().map(|model| model.method as u8));
    Ok((PyArray1::from_iter(py, models.into_iter().flat_map(|model| model.coefs)), methods))
}

#[pyfunction]
fn glm_covariance<'py>(
    columns: Columns,
    terms: Vec<TermFields>,
    sample: DrawFields,
    n_drawn: usize,
    groups: Option<PyReadonlyArray1<u32>>,
    models: (PyReadonlyArray1<'py, f64>, Option<Vec<f64>>),
    runner: Runner,
) -> PyResult<[Array<'py, f64>; 4]> {
    let (py, terms, sample) = (models.0.py(), core_terms(terms)?, sample.draws()?);
    let models = Models { mean: models.0.as_slice()?, precisions: models.1.as_deref() };
    let groups = groups.as_ref().map(|groups| groups.as_slice()).transpose()?;
    let found = columns.run(&runner, |table, job| {
        glm::covariance(&Terms::new(*table, terms)?, &sample, n_drawn, groups, models, Width::chosen(), job)
    })?;
    Ok([found.centre, found.jackknife, found.model, found.freedom].map(|values| values.into_pyarray(py)))
}

#[pyfunction]
fn glm_held_out<'py>(
    columns: Columns,
    terms: Vec<TermFields>,
    precisions: Vec<f64>,
    present: Vec<bool>,
    folds: Vec<u32>,
    arrangements: PyReadonlyArray1<'py, i64>,
    runner: Runner,
) -> PyResult<Array<'py, f64>> {
    let (terms, rows) = (core_terms(terms)?, arrangements.as_slice()?);
    let pattern = Pattern { present: &present, folds: &folds };
    let scores = columns.run(&runner, |table, job| {
        glm::held_out_scores(&Terms::new(*table, terms)?, &precisions, &pattern, rows, Width::chosen(), job)
    })?;
    Ok(scores.into_pyarray(arrangements.py()))
}

#[pyfunction]
fn glm_terms<'py>(
    py: Python<'py>,
    columns: Columns,
    terms: Vec<TermFields>,
    runner: Runner,
) -> PyResult<Array<'py, f64>> {
    let terms = core_terms(terms)?;
    let values: Vec<_> = columns.run(&runner, |table, _| {
        let terms = Terms::new(*table, terms)?;
        Ok((0..table.n_rows()).flat_map(|row| terms.row(row)).collect())
    })?;
    Ok(values.into_pyarray(py))
}

#[pyfunction]
fn glm_draw<'py>(py: Python<'py>, draws: DrawFields, model: usize) -> PyResult<Array<'py, isize>> {
    Ok(PyArray1::from_iter(py, draws.draws()?.rows(model).into_iter().map(|row| row as isize)))
}

#[pyfunction]
fn glm_predict<'py>(
    py: Python<'py>,
    columns: Columns,
    terms: Vec<TermFields>,
    coefs: PyReadonlyArray1<f64>,
    runner: Runner,
) -> PyResult<(Array<'py, f64>, Array<'py, f64>)> {
    let (terms, coefs) = (core_terms(terms)?, coefs.as_slice()?);
    let (means, spreads) = columns
        .run(&runner, |table, job| glm::predict(&Terms::new(*table, terms)?, coefs, Width::chosen(), job))?;
    Ok((means.into_pyarray(py), spreads.into_pyarray(py)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(glm_collinear, module)?)?;
    module.add_function(wrap_pyfunction!(glm_fit, module)?)?;
    module.add_function(wrap_pyfunction!(glm_covariance, module)?)?;
    module.add_function(wrap_pyfunction!(glm_held_out, module)?)?;
    module.add_function(wrap_pyfunction!(glm_terms, module)?)?;
    module.add_function(wrap_pyfunction!(glm_draw, module)?)?;
    module.add_function(wrap_pyfunction!(glm_predict, module)?)
}
