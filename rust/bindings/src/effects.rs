//! Bindings of `hohkit_core::effects`.

use hohkit_core::effects::{self, Estimate, Heterogeneity, Model, Rows};
use hohkit_core::ensure;
use hohkit_core::inference::student;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Arrays, arrays};
use crate::runner::{Runner, value_error};

/// Python's `hohkit._hierarchy.effects.model.Effects`.
#[derive(FromPyObject)]
pub struct Effects<'py> {
    values: PyReadonlyArray1<'py, f64>,
    variances: PyReadonlyArray1<'py, f64>,
    articles: PyReadonlyArray1<'py, u32>,
    flat_terms: PyReadonlyArray1<'py, f64>,
    fewest_articles: usize,
}

impl Effects<'_> {
    pub fn core(&self) -> PyResult<effects::Effects<'_>> {
        let effects = effects::Effects {
            values: self.values.as_slice()?,
            variances: self.variances.as_slice()?,
            articles: self.articles.as_slice()?,
            terms: self.flat_terms.as_slice()?,
            fewest_articles: self.fewest_articles,
        };
        effects.validate().map_err(value_error)?;
        Ok(effects)
    }
}

/// Rows; a last term for them, if any; and the least variances between and within articles.
type Question<'py> = (PyReadonlyArray1<'py, u32>, Option<PyReadonlyArray1<'py, f64>>, f64, f64);

/// NaN where a last term follows from the others.
fn estimate_arrays<'py>(py: Python<'py>, found: &[Option<Estimate>]) -> PyResult<Arrays<'py>> {
    let column =
        |field: fn(&Estimate) -> f64| found.iter().map(move |each| each.as_ref().map_or(f64::NAN, field));
    Ok(arrays!(py,
        estimate: column(|each| each.value),
        variance_between: column(|each| each.heterogeneity.between),
        variance_within: column(|each| each.heterogeneity.within),
        model_error: column(|each| each.model_error),
        robust_error: column(|each| each.robust_error),
        df: column(|each| each.df),
        typical_variance: column(|each| each.typical_variance),
        articles: found.iter().map(|each| each.map_or(0, |each| each.n_articles as i64)),
    ))
}

#[pyfunction]
fn estimate_effects<'py>(
    py: Python<'py>,
    effects: Effects,
    questions: Vec<Question>,
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let (effects, mut asked) = (effects.core()?, Vec::new());
    for (rows, term, between, within) in &questions {
        let term = term.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        asked.push((rows.as_slice()?, term, Heterogeneity { between: *between, within: *within }));
    }
    let found = runner.run(py, |job| {
        job.map(asked, |(rows, term, least)| {
            ensure!(
                !rows.is_empty()
                    && rows.iter().all(|&row| (row as usize) < effects.values.len())
                    && term.is_none_or(|term| term.len() == rows.len() && term.iter().all(|x| x.is_finite())),
                "an estimate needs rows of the effects, and a finite term for each"
            );
            let rows = Rows::of(&effects, rows);
            let rows = if let Some(term) = term { rows.with_term(term.to_vec()) } else { Some(rows) };
            Ok(rows.map(|rows| Estimate::of(&Model::new(rows), least)))
        })
    })?;
    estimate_arrays(py, &found)
}

/// The mean without each of these articles in turn.
#[pyfunction]
fn leave_articles_out<'py>(
    py: Python<'py>,
    effects: Effects,
    articles: Vec<u32>,
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let effects = effects.core()?;
    let found = runner.run(py, |job| {
        job.map(articles, |article| {
            let others =
                (0..effects.values.len() as u32).filter(|&row| effects.articles[row as usize] != article);
            let rows: Vec<u32> = others.collect();
            let model = (!rows.is_empty()).then(|| Model::new(Rows::of(&effects, &rows)));
            job.advance(1);
            Ok(model.map(|model| Estimate::of(&model, Heterogeneity::default())))
        })
    })?;
    estimate_arrays(py, &found)
}

/// For each of the degrees of freedom, the t that leaves 5% in its two tails.
#[pyfunction]
fn t_critical<'py>(df: PyReadonlyArray1<'py, f64>) -> Bound<'py, PyArray1<f64>> {
    let each = |&df: &f64| if df > 0.0 { student::critical_value(0.05, df) } else { f64::NAN };
    PyArray1::from_iter(df.py(), df.as_array().iter().map(each))
}

#[pyfunction]
fn t_p_values<'py>(t: PyReadonlyArray1<'py, f64>, df: PyReadonlyArray1<f64>) -> Bound<'py, PyArray1<f64>> {
    let each = |(&t, &df): (&f64, &f64)| if t.is_nan() { t } else { student::log_two_tails(t, df).exp() };
    PyArray1::from_iter(t.py(), t.as_array().iter().zip(df.as_array()).map(each))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(estimate_effects, module)?)?;
    module.add_function(wrap_pyfunction!(leave_articles_out, module)?)?;
    module.add_function(wrap_pyfunction!(t_critical, module)?)?;
    module.add_function(wrap_pyfunction!(t_p_values, module)?)
}
