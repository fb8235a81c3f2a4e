//! Bindings of `hohkit_core::forest`.

use std::sync::Arc;

use hohkit_core::data::{Response, Sample, Table};
use hohkit_core::ensemble::{self, Leaves, Tree};
use hohkit_core::ensure;
use hohkit_core::forest::{self, Draws, ForestOptions, Sampling};
use hohkit_core::inference::Data;
use hohkit_core::random::Seed;
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::ensemble::Trees;
use crate::outputs::{Outputs, arrays_of, leaves_from};
use crate::runner::{Runner, sparing, value_error};
use crate::sample::{Scores, Training};
use crate::table::Columns;

/// Python's `hohkit._trees.forest.builder.ForestBuilder`.
#[derive(FromPyObject)]
struct ForestBuilder<'py> {
    training: Training<'py>,
    target: Scores<'py>,
    sample_fraction: f64,
    bootstrap: bool,
    balanced: bool,
    seed: u64,
    max_features: usize,
    min_samples_split: f64,
    min_samples_leaf: f64,
    max_depth: Option<usize>,
}

impl ForestBuilder<'_> {
    fn draws(&self) -> PyResult<Draws<'_>> {
        let Self { sample_fraction: fraction, bootstrap, balanced, .. } = *self;
        let sampling = Sampling { fraction, bootstrap, balanced, seed: Seed(self.seed) };
        let n_rows = self.training.columns.table()?.n_rows();
        let (sample, target) = (self.training.sample()?, self.target.response()?);
        sparing(0, || Draws::new(sample, target, sampling, n_rows).map_err(value_error))
    }
}

/// Trees with their leaves' predictions.
#[pyclass(frozen, module = "hohkit._core")]
struct Forest {
    #[pyo3(get)]
    trees: Py<Trees>,
    leaves: Arc<[Leaves]>,
    #[pyo3(get)]
    width: usize,
}

type Floats<'py> = Bound<'py, PyArray1<f64>>;

impl Forest {
    fn over(&self, table: &Table) -> hohkit_core::Result<forest::Forest<'_>> {
        let trees = self.trees.get().over(table)?;
        ensure!(!trees.is_empty() && (1..=1 << 20).contains(&self.width), "the forest is damaged");
        Ok(forest::Forest { trees, leaves: &self.leaves, width: self.width })
    }

    fn trained_on(&self, table: &Table, draws: &Draws) -> hohkit_core::Result<forest::Forest<'_>> {
        ensure!(forest::prediction_width(draws.target) == self.width, "the forest and its response disagree");
        self.over(table)
    }
}

#[pymethods]
impl Forest {
    #[new]
    fn new(trees: Py<Trees>, arrays: &Bound<PyDict>, width: usize) -> PyResult<Self> {
        let leaves = leaves_from(arrays, trees.get(), width)?.into();
        Ok(Self { trees, leaves, width })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (&self.trees, arrays_of(py, &self.leaves)?, self.width)).into_pyobject(py)
    }

    /// Its leaves as the outputs of the flat format, which share their memory.
    fn outputs(&self, py: Python, base: Vec<f64>, scale: Vec<f64>) -> PyResult<Outputs> {
        if base.len() != self.width {
            return Err(PyValueError::new_err("each output needs a base score"));
        }
        let outputs =
            ensemble::Outputs { leaves: Arc::clone(&self.leaves), base, scale, median_weights: vec![] };
        outputs.check(&self.trees.get().trees).map_err(value_error)?;
        Ok(Outputs { trees: self.trees.clone_ref(py), outputs })
    }

    /// The same forest with the cover of its nodes, which format 1 lacks.
    fn with_cover(&self, py: Python, builder: ForestBuilder, runner: Runner) -> PyResult<Self> {
        let draws = builder.draws()?;
        let leaves = builder.training.columns.run(&runner, |table, job| {
            forest::count_cover(self.trained_on(table, &draws)?, table, &draws, job)
        })?;
        Ok(Self { trees: self.trees.clone_ref(py), leaves: leaves.into(), width: self.width })
    }

    #[staticmethod]
    fn grow(py: Python, builder: ForestBuilder, start: usize, stop: usize, runner: Runner) -> PyResult<Self> {
        let ForestBuilder { max_features, min_samples_split, min_samples_leaf, max_depth, .. } = builder;
        let options = ForestOptions {
            max_features,
            min_samples_split,
            min_samples_leaf,
            max_depth: max_depth.unwrap_or(usize::MAX),
        };
        let draws = builder.draws()?;
        let (grown, n_features) = builder.training.run(&runner, |data, job| {
            Ok((forest::grow(data, &draws, options, start..stop, job)?, data.features.len()))
        })?;
        let (trees, leaves): (Vec<_>, Vec<_>) = grown.into_iter().unzip();
        Ok(Self {
            trees: Py::new(py, Trees { trees: trees.into(), n_features })?,
            leaves: leaves.into(),
            width: forest::prediction_width(draws.target),
        })
    }

    /// This forest's trees, and then those of the others.
    fn joined(&self, py: Python, others: Vec<PyRef<Self>>) -> PyResult<Self> {
        let parts = || std::iter::once(self).chain(others.iter().map(|other| &**other));
        let n_nodes: usize = parts().flat_map(|part| part.trees.get().trees.iter()).map(Tree::n_nodes).sum();
        sparing(64 * n_nodes, || {
            let trees: Vec<_> = parts().flat_map(|part| part.trees.get().trees.to_vec()).collect();
            Ok(Self {
                trees: Py::new(py, Trees { trees: trees.into(), n_features: self.trees.get().n_features })?,
                leaves: parts().flat_map(|part| part.leaves.to_vec()).collect(),
                width: self.width,
            })
        })
    }

    fn predict<'py>(&self, py: Python<'py>, columns: Columns, runner: Runner) -> PyResult<Floats<'py>> {
        Ok(columns
            .run(&runner, |table, job| forest::predict(self.over(table)?, table, job))?
            .into_pyarray(py))
    }

    fn predict_out_of_bag<'py>(
        &self,
        py: Python<'py>,
        builder: ForestBuilder,
        runner: Runner,
    ) -> PyResult<Floats<'py>> {
        let draws = builder.draws()?;
        let means = builder.training.columns.run(&runner, |table, job| {
            forest::predict_out_of_bag(self.trained_on(table, &draws)?, table, &draws, job)
        })?;
        Ok(means.into_pyarray(py))
    }

    fn predict_quantiles<'py>(
        &self,
        py: Python<'py>,
        builder: ForestBuilder,
        columns: Columns,
        probabilities: Vec<f64>,
        runner: Runner,
    ) -> PyResult<Floats<'py>> {
        let (draws, training) = (builder.draws()?, builder.training.columns.table()?);
        let Sample { response, weights, .. } = draws.sample;
        let values = if let Response::Numbers { values, width: 1 } = response { values } else { &[] };
        let quantiles = columns.run(&runner, |table, job| {
            let trees = self.over(table).and(self.over(&training))?.trees;
            forest::predict_quantiles(
                trees,
                &training,
                values,
                weights.weighting().weights,
                table,
                &probabilities,
                job,
            )
        })?;
        Ok(quantiles.into_pyarray(py))
    }

    /// The means and their standard errors.
    fn importance(
        &self,
        builder: ForestBuilder,
        channel_weights: Vec<f64>,
        conditional: bool,
        runner: Runner,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let draws = builder.draws()?;
        let measure = |table: &Table, data: Option<&Data>, job: &hohkit_core::parallel::Job| {
            forest::permutation_importance(
                self.trained_on(table, &draws)?,
                table,
                &draws,
                &channel_weights,
                data,
                job,
            )
        };
        let importances = match conditional {
            true => builder.training.run(&runner, |data, job| measure(&data.table, Some(data), job)),
            false => builder.training.columns.run(&runner, |table, job| measure(table, None, job)),
        }?;
        Ok(importances.iter().map(|importance| (importance.mean, importance.standard_error)).unzip())
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Forest>()
}
