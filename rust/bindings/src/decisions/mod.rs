//! Bindings of `hohkit_core::decisions`.

mod state;

use std::collections::HashMap;

use hohkit_core::decisions::{self, Cutting, Decision, Extracted, Link, Ranked, Request, Source, Thresholds};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};

use crate::arrays::{Arrays, arrays, item};
use crate::ensemble::Trees;
use crate::runner::Runner;
use crate::table::Columns;

/// Python's `hohkit._explain.candidates.Request`.
#[derive(FromPyObject)]
struct RequestParts<'py> {
    columns: Columns<'py>,
    features: Columns<'py>,
    sources: Bound<'py, PyAny>,
    /// None takes the cuts from the model.
    bins: Option<usize>,
    /// The features that `bins` does not apply to: with their cut points, or with none at all.
    cuts: HashMap<usize, Option<Vec<f64>>>,
    clades: Vec<(usize, Vec<usize>)>,
    rows: Bound<'py, PyAny>,
    most_rules: usize,
}

/// The rules that may become decisions, with the rows that they are measured on.
#[pyclass(module = "hohkit._core")]
struct Candidates(decisions::Candidates);

#[pymethods]
impl Candidates {
    #[new]
    fn new(state: &Bound<PyAny>) -> PyResult<Self> {
        state::candidates_from(state).map(Self)
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<Arrays<'py>> {
        state::candidates_into(py, &self.0)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        Ok((this.get_type(), PyTuple::new(this.py(), [this.borrow().state(this.py())?])?))
    }

    /// The candidates, and what there is to say about them.
    #[staticmethod]
    fn extract<'py>(
        trees: &Trees,
        parts: RequestParts<'py>,
        runner: Runner,
    ) -> PyResult<(Self, Arrays<'py>)> {
        let (py, columns) = (parts.rows.py(), parts.columns.table()?);
        let source =
            |(feature, hot): (_, f64)| Source { feature, hot: (hot > 0.0).then_some(hot), named: feature };
        let sources =
            item(&parts.sources, "feature")?.into_iter().zip(item(&parts.sources, "hot")?).map(source);
        let (places, (response, resamples, design)) =
            (item(&parts.rows, "places")?, state::rows_from(&parts.rows)?);
        let (bins, cuts, clades, most_rules) = (parts.bins, parts.cuts, parts.clades, parts.most_rules);
        let (found, merged) = parts.features.run(&runner, |features, job| {
            let cutting = |feature| match cuts.get(&feature) {
                Some(Some(points)) => Cutting::At(points),
                Some(None) => Cutting::None,
                None => bins.map_or(Cutting::Usual, Cutting::Quantiles),
            };
            let request = Request {
                trees: trees.over(&columns)?,
                columns: columns.reborrow(),
                features: features.reborrow(),
                sources: sources.collect(),
                cuttings: (0..features.n_features()).map(cutting).collect(),
                clades,
                places,
                response,
                resamples,
                design,
                most_rules,
            };
            decisions::Candidates::new(request, job)
        })?;
        let facts = PyDict::new(py);
        facts.set_item("levels", state::levels_into(py, &found.levels)?)?;
        facts.set_item(
            "merged",
            Vec::from_iter(merged.iter().map(|one| (one.descendant, one.ancestor, one.overlap))),
        )?;
        facts.set_item("n_extracted", found.extracted.rules.len())?;
        facts.set_item("cut_at", found.extracted.cut_at)?;
        Ok((Self(found), facts))
    }

    /// Prunes and ranks the rules on a span of resamples, wherever that runs. The parts go to `join`.
    fn rank<'py>(
        &self,
        py: Python<'py>,
        max_decay: f64,
        start: usize,
        stop: usize,
        runner: Runner,
    ) -> PyResult<Vec<Arrays<'py>>> {
        let parts =
            runner.run(py, |job| job.in_pool(|| decisions::rank(&self.0, max_decay, start..stop, job)))?;
        parts.into_iter().map(|part| state::ranked_into(py, part)).collect()
    }

    fn join(&mut self, py: Python, parts: Vec<Bound<PyAny>>, runner: Runner) -> PyResult<()> {
        let (n_levels, n_resamples) = (self.0.data.sets.n_sets(), self.0.data.resamples.count());
        let parts: Vec<_> =
            parts.iter().map(|part| state::ranked_from(part, n_levels)).collect::<PyResult<_>>()?;
        self.0.ranked = runner.run(py, |job| Ranked::join(&parts, n_levels, n_resamples, job))?;
        self.0.extracted = Extracted::default();
        Ok(())
    }

    fn select<'py>(
        &self,
        py: Python<'py>,
        expected_false: Option<f64>,
        stability: f64,
        significance: Option<f64>,
        runner: Runner,
    ) -> PyResult<Arrays<'py>> {
        let thresholds = Thresholds { expected_false, stability, significance };
        let found = runner.run(py, |job| job.in_pool(|| decisions::select(&self.0, thresholds, job)))?;
        let each = |figure: fn(&Decision) -> f64| found.decisions.iter().map(figure);
        let figures = arrays!(
            py,
            multiplicity: each(|decision| decision.multiplicity),
            support: each(|decision| decision.support),
            prediction: each(|decision| decision.prediction),
            error: each(|decision| decision.error),
            importance: each(|decision| decision.importance),
            stability: each(|decision| decision.stability),
            p_value: each(|decision| decision.p_value),
            observed_rows: each(|decision| decision.observed.count as f64),
            observed_mean: each(|decision| decision.observed.mean),
        );
        let selection = PyDict::new(py);
        selection.set_item("decisions", figures)?;
        selection.set_item("nodes", links_into(py, &found.nodes)?)?;
        selection.set_item("edges", links_into(py, &found.edges)?)?;
        selection.set_item("rules", state::rules_into(py, found.rules)?)?;
        selection.set_item("n_stable", found.n_stable)?;
        selection.set_item("least_p", found.least_p)?;
        selection.set_item("rest", (found.rest.count, found.rest.mean))?;
        Ok(selection)
    }
}

fn links_into<'py>(py: Python<'py>, links: &[Link]) -> PyResult<Arrays<'py>> {
    let each = |figure: fn(&Link) -> f64| links.iter().map(figure);
    Ok(arrays!(
        py,
        a: links.iter().map(|link| link.levels[0]),
        b: links.iter().map(|link| link.levels[1]),
        importance: each(|link| link.importance),
        influence: each(|link| link.influence),
        p_interaction: each(|link| link.additivity.log_p().exp()),
        p_chance: each(|link| link.additivity.of_means.exp()),
        p_log_odds: each(|link| link.additivity.of_log_odds.exp()),
    ))
}

/// For each row, the weighted mean of the `predictions` of the rules that cover it, or NaN.
#[pyfunction]
fn predict_by_rules<'py>(
    features: Columns<'py>,
    levels: &Bound<'py, PyAny>,
    rules: &Bound<'py, PyAny>,
    weights: Vec<f64>,
    predictions: Vec<f64>,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, levels) = (levels.py(), state::levels_from(levels)?);
    let rules = state::rules_from(rules, levels.all().len())?;
    let means = features.run(&runner, |table, job| {
        let sets = levels.row_sets(table, &Vec::from_iter(0..table.n_rows() as u32), job)?;
        rules.predict(&sets, &weights, &predictions, job)
    })?;
    Ok(means.into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Candidates>()?;
    module.add_function(wrap_pyfunction!(predict_by_rules, module)?)
}
