//! Bindings of `hohkit_core::ensemble`.

use hohkit_core::ensemble::{self, Ensemble, NodeArrays, Rule, Tree};
use hohkit_core::{ensure, memory};
use numpy::{Element, IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::runner::{Runner, sparing, value_error};
use crate::table::Columns;

/// Checked trees in the flat format.
#[pyclass(frozen, module = "hohkit._core")]
pub struct Trees {
    pub trees: Ensemble,
    #[pyo3(get)]
    pub n_features: usize,
}

impl Trees {
    /// The trees, if the table has the columns that they test.
    pub fn over(&self, table: &hohkit_core::data::Table) -> hohkit_core::Result<&Ensemble> {
        let found = table.n_features();
        ensure!(found == self.n_features && found > 0, "expected {} columns, not {found}", self.n_features);
        Ok(&self.trees)
    }
}

pub fn item<T: Element + Clone>(arrays: &Bound<PyDict>, name: &str) -> PyResult<Vec<T>> {
    let array: PyReadonlyArray1<T> = arrays.as_any().get_item(name)?.extract()?;
    Ok(array.as_array().to_vec())
}

pub fn bytes_in(arrays: &Bound<PyDict>) -> PyResult<usize> {
    arrays.values().iter().map(|array| array.getattr("nbytes")?.extract::<usize>()).sum()
}

fn node_arrays(arrays: &Bound<PyDict>) -> PyResult<NodeArrays> {
    // Format 1 packed a split's marks into the bits of one number.
    let packed: Option<Vec<u8>> = arrays.contains("flags")?.then(|| item(arrays, "flags")).transpose()?;
    let marks = |name, bits: u8, when_set: bool| match &packed {
        Some(packed) => Ok(packed.iter().map(|flags| (flags & bits != 0) == when_set).collect()),
        None => item(arrays, name),
    };
    Ok(NodeArrays {
        tree_sizes: item(arrays, "tree_sizes")?,
        feature: item(arrays, "feature")?,
        left: item(arrays, "left")?,
        right: item(arrays, "right")?,
        threshold: item(arrays, "threshold")?,
        missing_left: marks("missing_left", 1, false)?,
        zero_is_missing: marks("zero_is_missing", 2, true)?,
        has_set: marks("has_set", 4 | 8, true)?,
        set_goes_left: marks("set_goes_left", 4, true)?,
        set_sizes: item(arrays, "set_sizes")?,
        set_levels: item(arrays, "set_levels")?,
    })
}

/// One split of one tree.
#[pyclass(frozen, module = "hohkit._core")]
struct Split {
    trees: Py<Trees>,
    tree: usize,
    node: usize,
    #[pyo3(get)]
    feature: usize,
    #[pyo3(get)]
    left: usize,
    #[pyo3(get)]
    right: usize,
    /// NaN for a split by a set of levels.
    #[pyo3(get)]
    threshold: f64,
    #[pyo3(get)]
    missing_left: bool,
}

#[pymethods]
impl Split {
    /// Which of a feature's `n_levels` go left, ascending.
    fn left_levels(&self, n_levels: usize) -> Vec<usize> {
        let tree = &self.trees.get().trees[self.tree];
        (0..n_levels).filter(|&level| tree.side(self.node, level as f64) == 0).collect()
    }
}

#[pymethods]
impl Trees {
    #[new]
    fn new(arrays: &Bound<PyDict>, n_features: usize) -> PyResult<Self> {
        sparing(3 * bytes_in(arrays)?, || {
            Ok(Self {
                trees: node_arrays(arrays)?.to_trees(n_features).map_err(value_error)?.into(),
                n_features,
            })
        })
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        sparing(48 * self.trees.iter().map(Tree::n_nodes).sum::<usize>(), || {
            let (arrays, out) = (NodeArrays::from_trees(&self.trees), PyDict::new(py));
            out.set_item("tree_sizes", arrays.tree_sizes.into_pyarray(py))?;
            out.set_item("feature", arrays.feature.into_pyarray(py))?;
            out.set_item("left", arrays.left.into_pyarray(py))?;
            out.set_item("right", arrays.right.into_pyarray(py))?;
            out.set_item("threshold", arrays.threshold.into_pyarray(py))?;
            out.set_item("missing_left", arrays.missing_left.into_pyarray(py))?;
            out.set_item("zero_is_missing", arrays.zero_is_missing.into_pyarray(py))?;
            out.set_item("has_set", arrays.has_set.into_pyarray(py))?;
            out.set_item("set_goes_left", arrays.set_goes_left.into_pyarray(py))?;
            out.set_item("set_sizes", arrays.set_sizes.into_pyarray(py))?;
            out.set_item("set_levels", arrays.set_levels.into_pyarray(py))?;
            Ok(out)
        })
    }

    /// Nothing for a leaf.
    #[pyo3(signature = (node, tree = 0))]
    fn split(this: &Bound<Self>, node: usize, tree: usize) -> PyResult<Option<Split>> {
        let Some(nodes) = this.get().trees.get(tree).filter(|nodes| node < nodes.n_nodes()) else {
            return Err(PyIndexError::new_err(format!("there is no node {node} in tree {tree}")));
        };
        Ok(nodes.split(node).zip(nodes.children(node)).map(|(split, [left, right])| Split {
            trees: this.clone().unbind(),
            tree,
            node,
            feature: split.feature,
            left,
            right,
            threshold: if let Rule::AtMost(threshold) = split.rule { threshold } else { f64::NAN },
            missing_left: split.missing_left,
        }))
    }

    /// Whether each of `values` goes left at the split of its column. `splits` are positions in `arrays`.
    fn goes_left<'py>(
        &self,
        py: Python<'py>,
        splits: PyReadonlyArray1<isize>,
        values: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<bool>>> {
        let (splits, values) = (splits.as_array(), values.as_array());
        let mut starts = vec![0];
        self.trees.iter().for_each(|tree| starts.push(starts[starts.len() - 1] + tree.n_nodes()));
        let sides = memory::guarded(0, || {
            ensure!(splits.len() == values.ncols(), "each split needs a column of values");
            let mut sides = memory::filled(false, values.len());
            for (column, position) in splits.iter().map(|&position| position as usize).enumerate() {
                let number = starts.partition_point(|&start| start <= position) - 1;
                ensure!(number < self.trees.len(), "there is no node {position}");
                let (tree, node) = (&self.trees[number], position - starts[number]);
                for (row, &value) in values.column(column).iter().enumerate() {
                    sides[row * splits.len() + column] = tree.side(node, value) == 0;
                }
            }
            Ok(sides)
        });
        sides.map_err(value_error)?.into_pyarray(py).reshape([values.nrows(), values.ncols()])
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        columns: Columns,
        runner: Runner,
    ) -> PyResult<Bound<'py, PyArray2<i32>>> {
        let (n_rows, leaves) =
            columns.run(&runner, |table, job| Ok((table.n_rows(), self.over(table)?.apply(table, job)?)))?;
        leaves.into_pyarray(py).reshape([n_rows, self.trees.len()])
    }

    fn missing_to_heavier(&self, columns: Columns, runner: Runner) -> PyResult<Self> {
        let trees =
            columns.run(&runner, |table, job| ensemble::missing_to_heavier(self.over(table)?, table, job))?;
        Ok(Self { trees: trees.into(), n_features: self.n_features })
    }

    fn __len__(&self) -> usize {
        self.trees.len()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.arrays(py)?, self.n_features)).into_pyobject(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Split>()?;
    module.add_class::<Trees>()
}
