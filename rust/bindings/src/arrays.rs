//! Dictionaries of arrays, which is how state crosses to Python and is saved.

use numpy::{Element, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub type Arrays<'py> = Bound<'py, PyDict>;

/// A dictionary of arrays, from iterators.
macro_rules! arrays {
    ($py:expr, $($name:ident: $values:expr),+ $(,)?) => {{
        let arrays = pyo3::types::PyDict::new($py);
        $(arrays.set_item(stringify!($name), numpy::PyArray1::from_vec($py, Vec::from_iter($values)))?;)+
        arrays
    }};
}
pub(crate) use arrays;

pub fn vector<T: Element + Clone>(array: &Bound<PyAny>) -> PyResult<Vec<T>> {
    Ok(array.extract::<PyReadonlyArray1<T>>()?.as_array().to_vec())
}

pub fn item<T: Element + Clone>(arrays: &Bound<PyAny>, name: &str) -> PyResult<Vec<T>> {
    vector(&arrays.get_item(name)?)
}

/// An entry that may be None.
pub fn optional<'py>(arrays: &Bound<'py, PyAny>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    Ok(Some(arrays.get_item(name)?).filter(|value| !value.is_none()))
}
