//! Borrows Python's `hohkit._data.columns.Columns` as a core table.

use hohkit_core::Error;
use hohkit_core::data::{Sparse, Table, Values};
use hohkit_core::parallel::Job;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::runner::{Runner, value_error};

/// Two numbers a row, for the buffers that the core makes without asking whether there is room.
const SPARE_PER_ROW: usize = 16;

#[derive(FromPyObject)]
enum Cells<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse(usize, PyReadonlyArray1<'py, u64>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>),
}

#[derive(FromPyObject)]
pub struct Columns<'py> {
    cells: Cells<'py>,
    level_counts: PyReadonlyArray1<'py, u32>,
    names: Bound<'py, PyAny>,
}

impl Columns<'_> {
    pub fn table(&self) -> PyResult<Table<'_>> {
        let values = match &self.cells {
            Cells::Dense(values) => Values::Dense(values.as_array()),
            Cells::Sparse(n_rows, starts, rows, values) => Values::Sparse(
                Sparse::new(*n_rows, starts.as_slice()?, rows.as_slice()?, values.as_slice()?)
                    .map_err(value_error)?,
            ),
        };
        Table::new(values, self.level_counts.as_slice()?).map_err(value_error)
    }

    /// [`Runner::run`] on this table. An error about one feature gets that feature's name.
    pub fn run<'a, T: Send>(
        &'a self,
        runner: &Runner,
        work: impl FnOnce(&Table<'a>, &Job) -> hohkit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let table = self.table()?;
        match runner
            .run_sparing(self.names.py(), SPARE_PER_ROW * table.n_rows(), |job| Ok(work(&table, job)))?
        {
            Err(Error::Feature { index, problem }) => {
                let name = self.names.get_item(index)?.repr()?;
                Err(value_error(Error::Invalid(format!("column {name} {problem}"))))
            }
            result => result.map_err(value_error),
        }
    }
}
