//! Bindings of `hohkit_core::ensemble`.

use hohkit_core::ensemble::{self, NodeArrays, Tree};
use hohkit_core::ensure;
use numpy::{Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::runner::{Runner, value_error};
use crate::table::Columns;

/// Checked trees in the flat format.
#[pyclass(frozen, module = "hohkit._core")]
pub struct Trees {
    pub trees: Vec<Tree>,
    #[pyo3(get)]
    pub n_features: usize,
}

impl Trees {
    /// The trees, if the table has the columns that they test.
    pub fn over(&self, table: &hohkit_core::data::Table) -> hohkit_core::Result<&[Tree]> {
        let found = table.n_features();
        ensure!(found == self.n_features && found > 0, "expected {} columns, not {found}", self.n_features);
        Ok(&self.trees)
    }
}

pub fn item<T: Element + Clone>(arrays: &Bound<PyDict>, name: &str) -> PyResult<Vec<T>> {
    let array: PyReadonlyArray1<T> = arrays.as_any().get_item(name)?.extract()?;
    Ok(array.as_array().to_vec())
}

#[pymethods]
impl Trees {
    #[new]
    fn new(arrays: &Bound<PyDict>, n_features: usize) -> PyResult<Self> {
        let arrays = NodeArrays {
            tree_sizes: item(arrays, "tree_sizes")?,
            feature: item(arrays, "feature")?,
            left: item(arrays, "left")?,
            right: item(arrays, "right")?,
            threshold: item(arrays, "threshold")?,
            flags: item(arrays, "flags")?,
            set_sizes: item(arrays, "set_sizes")?,
            set_levels: item(arrays, "set_levels")?,
        };
        Ok(Self { trees: arrays.to_trees(n_features).map_err(value_error)?, n_features })
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (arrays, out) = (NodeArrays::from_trees(&self.trees), PyDict::new(py));
        out.set_item("tree_sizes", arrays.tree_sizes.into_pyarray(py))?;
        out.set_item("feature", arrays.feature.into_pyarray(py))?;
        out.set_item("left", arrays.left.into_pyarray(py))?;
        out.set_item("right", arrays.right.into_pyarray(py))?;
        out.set_item("threshold", arrays.threshold.into_pyarray(py))?;
        out.set_item("flags", arrays.flags.into_pyarray(py))?;
        out.set_item("set_sizes", arrays.set_sizes.into_pyarray(py))?;
        out.set_item("set_levels", arrays.set_levels.into_pyarray(py))?;
        Ok(out)
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        columns: Columns,
        runner: Runner,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let (n_rows, leaves) = columns.run(&runner, |table, job| {
            Ok((table.n_rows(), ensemble::apply(self.over(table)?, table, job)?))
        })?;
        leaves.into_pyarray(py).reshape([n_rows, self.trees.len()])
    }

    fn missing_to_heavier(&self, columns: Columns, runner: Runner) -> PyResult<Self> {
        let trees =
            columns.run(&runner, |table, job| ensemble::missing_to_heavier(self.over(table)?, table, job))?;
        Ok(Self { trees, n_features: self.n_features })
    }

    fn __len__(&self) -> usize {
        self.trees.len()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.arrays(py)?, self.n_features)).into_pyobject(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Trees>()
}
