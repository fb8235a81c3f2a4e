//! Bindings of `hohkit_core::ubjson`.

use hohkit_core::ubjson::{self, Value};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::runner::{sparing, value_error};

/// As `json.loads`, but lists of one stated type become arrays.
#[pyfunction]
fn decode_ubjson<'py>(py: Python<'py>, content: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    sparing(4 * content.len(), || converted(py, ubjson::decode(content).map_err(value_error)?))
}

fn converted<'py>(py: Python<'py>, value: Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Flag(flag) => flag.into_bound_py_any(py),
        Value::Whole(number) => number.into_bound_py_any(py),
        Value::Real(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Wholes(numbers) => Ok(PyArray1::from_vec(py, numbers).into_any()),
        Value::Reals(numbers) => Ok(PyArray1::from_vec(py, numbers).into_any()),
        Value::List(items) => {
            let items: PyResult<Vec<_>> = items.into_iter().map(|item| converted(py, item)).collect();
            items?.into_bound_py_any(py)
        }
        Value::Map(entries) => {
            let map = PyDict::new(py);
            for (key, entry) in entries {
                map.set_item(key, converted(py, entry)?)?;
            }
            Ok(map.into_any())
        }
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(decode_ubjson, module)?)
}
