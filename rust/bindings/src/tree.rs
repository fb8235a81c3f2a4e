//! Bindings of `hohkit_core::inference` and `hohkit_core::tree`.

use hohkit_core::inference::{self, Finding, Method, TestOptions};
use hohkit_core::random::Seed;
use hohkit_core::simd::Width;
use hohkit_core::tree::{self, Stop, TreeOptions};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::ensemble::Trees;
use crate::runner::{Runner, sparing, value_error};
use crate::sample::Training;

/// Python's `hohkit._trees.tree.engine.TreeOptions`.
#[derive(FromPyObject)]
struct Options {
    test: String,
    n_permutations: usize,
    alpha: f64,
    adjust: bool,
    min_samples_split: f64,
    min_samples_leaf: f64,
    min_leaf_fraction: f64,
    max_depth: Option<usize>,
}

impl Options {
    fn core(&self, keep_findings: bool) -> TreeOptions {
        let method = match self.test.as_str() {
            "asymptotic" => Method::Asymptotic,
            "permutation" => Method::Permutation,
            _ => Method::Auto,
        };
        TreeOptions {
            test: TestOptions { method, n_permutations: self.n_permutations, width: Width::chosen() },
            alpha: self.alpha,
            adjust: self.adjust,
            min_samples_split: self.min_samples_split,
            min_samples_leaf: self.min_samples_leaf,
            min_leaf_fraction: self.min_leaf_fraction,
            max_depth: self.max_depth.unwrap_or(usize::MAX),
            keep_findings,
        }
    }
}

fn finding_arrays<'py>(py: Python<'py>, findings: &[Finding]) -> PyResult<Bound<'py, PyDict>> {
    let out = PyDict::new(py);
    out.set_item("feature", PyArray1::from_iter(py, findings.iter().map(|finding| finding.feature as i64)))?;
    out.set_item(
        "statistic",
        PyArray1::from_iter(py, findings.iter().map(|finding| finding.test.statistic)),
    )?;
    out.set_item("df", PyArray1::from_iter(py, findings.iter().map(|finding| finding.test.df as i64)))?;
    out.set_item("p_value", PyArray1::from_iter(py, findings.iter().map(|finding| finding.p_value)))?;
    out.set_item("p_adjusted", PyArray1::from_iter(py, findings.iter().map(|finding| finding.p_adjusted)))?;
    out.set_item("shuffled", PyArray1::from_iter(py, findings.iter().map(|finding| finding.shuffled)))?;
    Ok(out)
}

#[pyfunction]
fn test_features<'py>(
    py: Python<'py>,
    training: Training,
    options: Options,
    seed: u64,
    runner: Runner,
) -> PyResult<Bound<'py, PyDict>> {
    let options = options.core(true).test;
    let findings = training.run(&runner, |data, job| {
        inference::search(data, &data.subset(&data.all_rows()), &options, None, Seed(seed), job)
    })?;
    finding_arrays(py, &findings)
}

#[pyfunction]
fn grow_tree<'py>(
    py: Python<'py>,
    training: Training,
    options: Options,
    keep_findings: bool,
    seed: u64,
    runner: Runner,
) -> PyResult<Bound<'py, PyDict>> {
    let options = options.core(keep_findings);
    let (grown, n_features) = training.run(&runner, |data, job| {
        Ok((tree::grow(data, data.all_rows(), &options, Seed(seed), job)?, data.features.len()))
    })?;
    let numbered = grown.nodes.iter().enumerate();
    let (nodes, findings): (Vec<i64>, Vec<Finding>) = numbered
        .flat_map(|(node, record)| record.findings.iter().map(move |&found| (node as i64, found)))
        .unzip();
    let (out, findings) = (PyDict::new(py), finding_arrays(py, &findings)?);
    findings.set_item("node", nodes.into_pyarray(py))?;
    out.set_item("findings", findings)?;
    out.set_item("sizes", PyArray1::from_iter(py, grown.nodes.iter().map(|node| node.size)))?;
    out.set_item("depths", PyArray1::from_iter(py, grown.nodes.iter().map(|node| node.depth as i64)))?;
    let stop = |node: &tree::NodeRecord| match node.stop {
        None => "",
        Some(Stop::TooFewRows) => "too few rows",
        Some(Stop::TooDeep) => "too deep",
        Some(Stop::NothingToTest) => "nothing to test",
        Some(Stop::NotSignificant) => "not significant",
        Some(Stop::NoLegalCut) => "no legal cut",
    };
    out.set_item("stops", Vec::from_iter(grown.nodes.iter().map(stop)))?;
    out.set_item("leaves", grown.leaves.into_pyarray(py))?;
    out.set_item("trees", Trees { trees: vec![grown.tree].into(), n_features })?;
    Ok(out)
}

#[pyfunction]
fn regrow_trees(
    training: Training,
    options: Options,
    fraction: f64,
    indexes: (usize, usize),
    seed: u64,
    runner: Runner,
) -> PyResult<Trees> {
    let options = options.core(false);
    training.run(&runner, |data, job| {
        let trees = tree::regrow(data, &options, fraction, indexes.0..indexes.1, Seed(seed), job)?;
        Ok(Trees { trees: trees.into(), n_features: data.features.len() })
    })
}

/// The rows of each of the first `count` trees of `regrow_trees`.
#[pyfunction]
fn subsamples<'py>(
    py: Python<'py>,
    training: Training,
    fraction: f64,
    count: usize,
    seed: u64,
) -> PyResult<Vec<Bound<'py, PyArray1<u32>>>> {
    let (sample, n_rows) = (training.sample()?, training.columns.table()?.n_rows());
    sample.validate(n_rows).map_err(value_error)?;
    let rows = |index| tree::subsample(&sample, n_rows, fraction, index, Seed(seed)).into_pyarray(py);
    sparing(4 * n_rows * count, || Ok((0..count).map(rows).collect()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("LARGEST_ALWAYS_SHUFFLED", inference::LARGEST_ALWAYS_SHUFFLED as usize)?;
    module.add("LARGEST_SMALL_NODE", inference::LARGEST_SMALL_NODE as usize)?;
    module.add_function(wrap_pyfunction!(subsamples, module)?)?;
    module.add_function(wrap_pyfunction!(test_features, module)?)?;
    module.add_function(wrap_pyfunction!(grow_tree, module)?)?;
    module.add_function(wrap_pyfunction!(regrow_trees, module)?)
}
