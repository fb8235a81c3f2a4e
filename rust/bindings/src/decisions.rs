//! Bindings of `hohkit_core::decisions`. Between steps the state lives in Python as plain arrays, so that it
//! pickles, and it is checked each time that it comes back.

use hohkit_core::decisions::{
    self, Budget, Cutting, Decision, Draws, Level, Levels, Link, Ranked, Resamples, Response, RowSets, Rules,
    Source, Study, Thresholds,
};
use hohkit_core::parallel::Job;
use hohkit_core::random::Seed;
use hohkit_core::{Result, ensure};
use numpy::{Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::collections::HashMap;

use crate::ensemble::Trees;
use crate::runner::{Runner, value_error};
use crate::table::Columns;

/// A dictionary of arrays, from vectors.
macro_rules! arrays {
    ($py:expr, $($name:ident: $values:expr),+ $(,)?) => {{
        let arrays = PyDict::new($py);
        $(arrays.set_item(stringify!($name), Vec::from_iter($values).into_pyarray($py))?;)+
        arrays
    }};
}

type Arrays<'py> = Bound<'py, PyDict>;

fn vector<T: Element + Clone>(array: &Bound<PyAny>) -> PyResult<Vec<T>> {
    Ok(array.extract::<PyReadonlyArray1<T>>()?.as_array().to_vec())
}

fn item<T: Element + Clone>(arrays: &Bound<PyAny>, name: &str) -> PyResult<Vec<T>> {
    vector(&arrays.get_item(name)?)
}

fn levels_from(arrays: &Bound<PyAny>) -> PyResult<Levels> {
    let figures: PyReadonlyArray2<f64> = arrays.get_item("figures")?.extract()?;
    let figures = figures.as_slice()?.as_chunks().0.iter();
    let level = |(feature, &[lower, upper, least, median, most]): (_, &[f64; 5])| Level {
        feature,
        lower,
        upper,
        least,
        median,
        most,
    };
    Levels::new(item(arrays, "feature")?.into_iter().zip(figures).map(level).collect()).map_err(value_error)
}

fn sets_from(words: &PyReadonlyArray2<u64>, n_rows: usize) -> PyResult<RowSets> {
    RowSets::from_words(words.as_slice()?, n_rows).map_err(value_error)
}

fn rules_from(arrays: &Bound<PyAny>, n_levels: usize) -> PyResult<Rules> {
    Rules::new(item(arrays, "rule_ends")?, item(arrays, "conditions")?, n_levels).map_err(value_error)
}

fn rules_into(py: Python<'_>, rules: Rules) -> PyResult<Arrays<'_>> {
    let (ends, conditions) = rules.into_parts();
    Ok(arrays!(py, rule_ends: ends, conditions: conditions))
}

fn ranked_from(arrays: &Bound<PyAny>, n_levels: usize) -> PyResult<Ranked> {
    let ranked = Ranked {
        rules: rules_from(&arrays.get_item("rules")?, n_levels)?,
        ends: item(arrays, "ends")?,
        resample: item(arrays, "resample")?,
        rank: item(arrays, "rank")?,
        multiplicity: item(arrays, "multiplicity")?,
        n_pruned: arrays.get_item("n_pruned")?.extract()?,
    };
    ranked.checked().map_err(value_error)
}

fn ranked_into(py: Python<'_>, ranked: Ranked) -> PyResult<Arrays<'_>> {
    let Ranked { rules, ends, resample, rank, multiplicity, n_pruned } = ranked;
    let arrays = arrays!(py, ends: ends, resample: resample, rank: rank, multiplicity: multiplicity);
    arrays.set_item("rules", rules_into(py, rules)?)?;
    arrays.set_item("n_pruned", n_pruned)?;
    Ok(arrays)
}

/// Python's `hohkit._explain.resampling.Resampling`.
#[derive(FromPyObject)]
struct Resampling<'py> {
    units: Bound<'py, PyAny>,
    lists: Vec<Bound<'py, PyAny>>,
    size: Option<usize>,
    count: usize,
    seed: u64,
}

/// Python's `hohkit._explain.study.Study`.
#[derive(FromPyObject)]
struct StudyArrays<'py> {
    sets: PyReadonlyArray2<'py, u64>,
    values: Bound<'py, PyAny>,
    classes: bool,
    resampling: Resampling<'py>,
}

impl StudyArrays<'_> {
    fn n_levels(&self) -> usize {
        self.sets.as_array().nrows()
    }

    fn run<T: Send>(
        &self,
        runner: &Runner,
        work: impl FnOnce(&Study, &Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        let Resampling { units, lists, size, count, seed } = &self.resampling;
        let lists = lists.iter().map(vector).collect::<PyResult<_>>()?;
        let draws = match *size {
            Some(size) => Draws::Random { strata: lists, size, count: *count, seed: Seed(*seed) },
            None => Draws::Given(lists),
        };
        let resamples = Resamples::new(vector(units)?, draws).map_err(value_error)?;
        let (values, classes, n_levels) = (vector(&self.values)?, self.classes, self.n_levels());
        let sets = sets_from(&self.sets, values.len())?;
        runner.run(self.values.py(), |job| {
            ensure!(sets.n_sets() == n_levels, "the sets do not fit the number of rows");
            let response = Response::new(values, classes, &resamples, job)?;
            job.in_pool(|| work(&Study { sets, response, resamples }, job))
        })
    }
}

/// `cuts` holds the features that are not cut at quantiles: with their cut points, or with none at all.
#[pyfunction]
fn cut_levels<'py>(
    py: Python<'py>,
    columns: Columns,
    bins: usize,
    cuts: HashMap<usize, Option<Vec<f64>>>,
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let cutting = |feature| match cuts.get(&feature) {
        Some(Some(points)) => Cutting::At(points),
        Some(None) => Cutting::None,
        None => Cutting::Quantiles(bins),
    };
    let levels = columns.run(&runner, |table, job| decisions::cut(table, cutting, job))?;
    let figures =
        levels.iter().flat_map(|level| [level.lower, level.upper, level.least, level.median, level.most]);
    let arrays = arrays!(py, feature: levels.iter().map(|level| level.feature));
    arrays.set_item("figures", Vec::from_iter(figures).into_pyarray(py).reshape([levels.len(), 5])?)?;
    Ok(arrays)
}

#[pyfunction]
fn level_rows<'py>(
    columns: Columns,
    levels: &Bound<'py, PyAny>,
    places: &Bound<'py, PyAny>,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<u64>>> {
    let (py, levels, places) = (levels.py(), levels_from(levels)?, vector(places)?);
    let sets = columns.run(&runner, |table, job| levels.row_sets(table, &places, job))?;
    sets.words().to_vec().into_pyarray(py).reshape([sets.n_sets(), sets.width()])
}

#[pyfunction]
fn extract_rules<'py>(
    trees: &Trees,
    sources: &Bound<'py, PyAny>,
    levels: &Bound<'py, PyAny>,
    sets: PyReadonlyArray2<u64>,
    budget: (usize, usize, bool),
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let (most, n_rows, classes) = budget;
    let (py, levels, sets) = (sources.py(), levels_from(levels)?, sets_from(&sets, n_rows)?);
    let source =
        |((feature, hot), named): ((_, f64), _)| Source { feature, hot: (hot > 0.0).then_some(hot), named };
    let columns =
        item(sources, "feature")?.into_iter().zip(item(sources, "hot")?).zip(item(sources, "named")?);
    let sources: Vec<_> = columns.map(source).collect();
    let found = runner.run(py, |job| {
        ensure!(sources.len() == trees.n_features, "each column needs a source");
        decisions::extract(&trees.trees, &sources, &levels, &sets, Budget::new(most, n_rows, classes), job)
    })?;
    let arrays = arrays!(py, multiplicity: found.multiplicity);
    arrays.set_item("rules", rules_into(py, found.rules)?)?;
    arrays.set_item("cut_at", found.cut_at)?;
    Ok(arrays)
}

#[pyfunction]
fn rank_rules<'py>(
    study: StudyArrays,
    extracted: &Bound<'py, PyAny>,
    max_decay: f64,
    start: usize,
    stop: usize,
    runner: Runner,
) -> PyResult<Vec<Arrays<'py>>> {
    let rules = rules_from(&extracted.get_item("rules")?, study.n_levels())?;
    let multiplicity = item(extracted, "multiplicity")?;
    let parts = study.run(&runner, |study, job| {
        decisions::rank(study, &rules, &multiplicity, max_decay, start..stop, job)
    })?;
    parts.into_iter().map(|part| ranked_into(extracted.py(), part)).collect()
}

#[pyfunction]
fn join_ranks<'py>(
    py: Python<'py>,
    parts: Vec<Bound<'py, PyAny>>,
    n_levels: usize,
    n_resamples: usize,
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let parts: Vec<_> = parts.iter().map(|part| ranked_from(part, n_levels)).collect::<PyResult<_>>()?;
    ranked_into(py, runner.run(py, |job| Ranked::join(&parts, n_levels, n_resamples, job))?)
}

fn links_into<'py>(py: Python<'py>, links: &[Link]) -> PyResult<Arrays<'py>> {
    let each = |figure: fn(&Link) -> f64| links.iter().map(figure);
    Ok(arrays!(
        py,
        a: links.iter().map(|link| link.levels[0]),
        b: links.iter().map(|link| link.levels[1]),
        importance: each(|link| link.importance),
        influence: each(|link| link.influence),
        p_interaction: each(|link| link.p_interaction),
    ))
}

#[pyfunction]
fn select_rules<'py>(
    study: StudyArrays,
    levels: &Bound<'py, PyAny>,
    ranked: &Bound<'py, PyAny>,
    thresholds: (Option<f64>, f64, Option<f64>),
    n_levels: usize,
    runner: Runner,
) -> PyResult<Arrays<'py>> {
    let (py, levels, ranked) = (levels.py(), levels_from(levels)?, ranked_from(ranked, study.n_levels())?);
    let (expected_false, stability, significance) = thresholds;
    let thresholds = Thresholds { expected_false, stability, significance, n_levels };
    let found =
        study.run(&runner, |study, job| decisions::select(study, &levels, &ranked, thresholds, job))?;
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
    );
    let selection = PyDict::new(py);
    selection.set_item("decisions", figures)?;
    selection.set_item("rules", rules_into(py, found.rules)?)?;
    selection.set_item("nodes", links_into(py, &found.nodes)?)?;
    selection.set_item("edges", links_into(py, &found.edges)?)?;
    selection.set_item("n_stable", found.n_stable)?;
    Ok(selection)
}

#[pyfunction]
fn vote<'py>(
    rules: &Bound<'py, PyAny>,
    weights: &Bound<'py, PyAny>,
    sets: PyReadonlyArray2<u64>,
    n_rows: usize,
    runner: Runner,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, sets, weights) = (rules.py(), sets_from(&sets, n_rows)?, vector(weights)?);
    let rules = rules_from(rules, sets.n_sets())?;
    Ok(runner.run(py, |job| rules.vote(&sets, &weights, job))?.into_pyarray(py).into_any())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cut_levels, module)?)?;
    module.add_function(wrap_pyfunction!(level_rows, module)?)?;
    module.add_function(wrap_pyfunction!(extract_rules, module)?)?;
    module.add_function(wrap_pyfunction!(rank_rules, module)?)?;
    module.add_function(wrap_pyfunction!(join_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(select_rules, module)?)?;
    module.add_function(wrap_pyfunction!(vote, module)?)
}
