//! Routing and both growers, against oracles that follow the definitions and nothing else.

mod growers;
mod oracle;
mod routing;

use hohkit_core::data::{Sparse, Table, Values};
use ndarray::{Array2, ShapeBuilder};

/// Calls `check` with the same cells row by row, column by column, reversed in memory, and sparse.
fn in_every_layout(cells: &Array2<f64>, levels: &[u32], mut check: impl FnMut(Table)) {
    let by_column = Array2::from_shape_fn(cells.raw_dim().f(), |at| cells[at]);
    let reversed = Array2::from_shape_fn(cells.raw_dim(), |(row, at)| cells[[cells.nrows() - 1 - row, at]]);
    let mut backwards = reversed.view();
    backwards.invert_axis(ndarray::Axis(0));
    for view in [cells.view(), by_column.view(), backwards] {
        check(Table::new(Values::Dense(view), levels).unwrap());
    }
    let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
    for column in cells.columns() {
        for (row, &value) in column.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            rows.push(row as u32);
            values.push(value);
        }
        starts.push(rows.len() as u64);
    }
    let sparse = Sparse::new(cells.nrows(), &starts, &rows, &values).unwrap();
    check(Table::new(Values::Sparse(sparse), levels).unwrap());
}
