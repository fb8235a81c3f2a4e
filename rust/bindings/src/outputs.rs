//! Bindings of `hohkit_core::ensemble::Outputs`.

use hohkit_core::ensemble::{self, LeafArrays, Leaves};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::ensemble::{Trees, bytes_in, item};
use crate::runner::{Runner, sparing, value_error};
use crate::table::Columns;

/// The leaf values, cover, base score and scale of some trees.
#[pyclass(frozen, module = "hohkit._core")]
pub struct Outputs {
    /// The trees that they were checked against.
    pub trees: Py<Trees>,
    pub outputs: ensemble::Outputs,
}

pub fn leaves_from(arrays: &Bound<PyDict>, trees: &Trees, n_outputs: usize) -> PyResult<Vec<Leaves>> {
    sparing(3 * bytes_in(arrays)?, || {
        // Format 1 has no cover, and another word for outputs.
        let is_old = arrays.contains("channels")?;
        let arrays = LeafArrays {
            sizes: item(arrays, "sizes")?,
            outputs: item(arrays, if is_old { "channels" } else { "outputs" })?,
            values: item(arrays, "values")?,
            cover: if is_old { Vec::new() } else { item(arrays, "cover")? },
        };
        arrays.to_leaves(&trees.trees, n_outputs).map_err(value_error)
    })
}

pub fn arrays_of<'py>(py: Python<'py>, leaves: &[Leaves]) -> PyResult<Bound<'py, PyDict>> {
    sparing(64 * leaves.iter().map(Leaves::n_nodes).sum::<usize>(), || {
        let (arrays, out) = (LeafArrays::from_leaves(leaves), PyDict::new(py));
        out.set_item("sizes", arrays.sizes.into_pyarray(py))?;
        out.set_item("outputs", arrays.outputs.into_pyarray(py))?;
        out.set_item("values", arrays.values.into_pyarray(py))?;
        out.set_item("cover", arrays.cover.into_pyarray(py))?;
        Ok(out)
    })
}

#[pymethods]
impl Outputs {
    #[new]
    fn new(
        trees: Py<Trees>,
        arrays: &Bound<PyDict>,
        base: Vec<f64>,
        scale: Vec<f64>,
        median_weights: Vec<f64>,
    ) -> PyResult<Self> {
        let leaves = leaves_from(arrays, trees.get(), base.len())?.into();
        let outputs = ensemble::Outputs { leaves, base, scale, median_weights };
        outputs.check(&trees.get().trees).map_err(value_error)?;
        Ok(Self { trees, outputs })
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        arrays_of(py, &self.outputs.leaves)
    }

    #[getter]
    fn base(&self) -> Vec<f64> {
        self.outputs.base.clone()
    }

    #[getter]
    fn scale(&self) -> Vec<f64> {
        self.outputs.scale.clone()
    }

    #[getter]
    fn median_weights(&self) -> Vec<f64> {
        self.outputs.median_weights.clone()
    }

    #[getter]
    fn has_cover(&self) -> bool {
        self.outputs.leaves.iter().all(|leaves| !leaves.cover().is_empty())
    }

    /// Rows by outputs. `trees` are its own, or the same with their splits rewritten for `columns`.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        trees: &Trees,
        columns: Columns,
        runner: Runner,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let values =
            columns.run(&runner, |table, job| self.outputs.predict(trees.over(table)?, table, job))?;
        let shape = [values.len() / self.outputs.base.len(), self.outputs.base.len()];
        values.into_pyarray(py).reshape(shape)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let arguments = (&self.trees, self.arrays(py)?, self.base(), self.scale(), self.median_weights());
        (py.get_type::<Self>(), arguments).into_pyobject(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Outputs>()
}
