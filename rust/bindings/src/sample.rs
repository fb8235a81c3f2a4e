//! Borrows Python's `hohkit._data.training.Training` as the core's scored data.

use hohkit_core::data::{Response, Sample, Weights};
use hohkit_core::inference::Data;
use hohkit_core::parallel::Job;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::effects::Effects;
use crate::runner::Runner;
use crate::table::Columns;

#[derive(FromPyObject)]
pub enum Scores<'py> {
    Classes(PyReadonlyArray1<'py, u32>, usize),
    Numbers(PyReadonlyArray2<'py, f64>),
}

impl Scores<'_> {
    pub fn response(&self) -> PyResult<Response<'_>> {
        Ok(match self {
            Self::Classes(labels, count) => Response::Classes { labels: labels.as_slice()?, count: *count },
            Self::Numbers(values) => {
                Response::Numbers { values: values.as_slice()?, width: values.shape()[1] }
            }
        })
    }
}

#[derive(FromPyObject)]
pub struct Training<'py> {
    pub columns: Columns<'py>,
    ranked: PyReadonlyArray1<'py, bool>,
    response_scores: Scores<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    weights_are_frequencies: bool,
    blocks: Option<PyReadonlyArray1<'py, u32>>,
    groups: Option<PyReadonlyArray1<'py, u32>>,
    /// These take the place of the response's scores.
    #[pyo3(default)]
    effects: Option<Effects<'py>>,
}

impl Training<'_> {
    pub fn sample(&self) -> PyResult<Sample<'_>> {
        let response = self.response_scores.response()?;
        let weights = match &self.weights {
            None => Weights::Equal,
            Some(weights) if self.weights_are_frequencies => Weights::Frequency(weights.as_slice()?),
            Some(weights) => Weights::Importance(weights.as_slice()?),
        };
        let blocks = self.blocks.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let groups = self.groups.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        Ok(Sample { response, weights, blocks, groups })
    }

    /// Scores the features, and runs `work` on them without the GIL.
    pub fn run<T: Send>(
        &self,
        runner: &Runner,
        work: impl FnOnce(&Data, &Job) -> hohkit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (mut sample, ranked) = (self.sample()?, self.ranked.as_slice()?);
        let effects = self.effects.as_ref().map(Effects::core).transpose()?;
        sample.response = effects.as_ref().map_or(sample.response, Response::Effects);
        self.columns
            .run(runner, |table, job| job.in_pool(|| work(&Data::new(*table, ranked, sample, job)?, job)))
    }
}
