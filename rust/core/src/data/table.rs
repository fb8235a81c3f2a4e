//! Typed columns, borrowed from the caller. Every cell is an `f64`, and NaN is missing.

use ndarray::{ArrayView1, ArrayView2};

use crate::memory::Room;
use crate::{Result, ensure};

/// Compressed sparse columns, with rows ascending in each.
#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    n_rows: usize,
    starts: &'a [u64],
    rows: &'a [u32],
    values: &'a [f64],
}

impl<'a> Sparse<'a> {
    pub fn new(n_rows: usize, starts: &'a [u64], rows: &'a [u32], values: &'a [f64]) -> Result<Self> {
        let sound_column = |span: &[u64]| {
            rows.get(span[0] as usize..span[1] as usize).is_some_and(|rows| {
                rows.is_sorted_by(|a, b| a < b) && rows.last().is_none_or(|&row| (row as usize) < n_rows)
            })
        };
        ensure!(
            !starts.is_empty() && rows.len() == values.len() && starts.windows(2).all(sound_column),
            "the sparse matrix is malformed: its indexes are unsorted or out of range"
        );
        Ok(Self { n_rows, starts, rows, values })
    }

    #[inline]
    fn column(&self, feature: usize) -> (&'a [u32], &'a [f64]) {
        let span = self.starts[feature] as usize..self.starts[feature + 1] as usize;
        (&self.rows[span.clone()], &self.values[span])
    }

    #[inline]
    pub fn value(&self, row: usize, feature: usize) -> f64 {
        let (rows, values) = self.column(feature);
        rows.binary_search(&(row as u32)).map_or(0.0, |entry| values[entry])
    }
}

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Dense(ArrayView2<'a, f64>),
    Sparse(Sparse<'a>),
}

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Dense(ArrayView1<'a, f64>),
    /// Rows that are not listed hold zero.
    Sparse {
        rows: &'a [u32],
        values: &'a [f64],
    },
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    values: Values<'a>,
    levels: &'a [u32],
}

impl<'a> Table<'a> {
    /// `levels` counts the levels of each unordered feature, and is 0 for a feature with an order. An
    /// unordered feature's cells are level numbers from 0; any other number is a level not seen in training.
    pub fn new(values: Values<'a>, levels: &'a [u32]) -> Result<Self> {
        let table = Self { values, levels };
        let n_features = match values {
            Values::Dense(values) => values.ncols(),
            Values::Sparse(values) => values.starts.len() - 1,
        };
        ensure!(n_features == levels.len(), "the table has {n_features} columns but {} types", levels.len());
        ensure!(table.n_rows() < i32::MAX as usize, "the table has more than {} rows", i32::MAX);
        Ok(table)
    }

    /// The same table for a shorter time. Array views do not shorten by themselves.
    pub fn reborrow(&self) -> Table<'_> {
        let values = match self.values {
            Values::Dense(values) => Values::Dense(values.reborrow()),
            Values::Sparse(values) => Values::Sparse(values),
        };
        Table { values, levels: self.levels }
    }

    pub fn n_rows(&self) -> usize {
        match self.values {
            Values::Dense(values) => values.nrows(),
            Values::Sparse(values) => values.n_rows,
        }
    }

    pub fn n_features(&self) -> usize {
        self.levels.len()
    }

    /// The number of levels, if the feature is unordered.
    pub fn levels(&self, feature: usize) -> Option<usize> {
        Some(self.levels[feature] as usize).filter(|&count| count > 0)
    }

    pub fn values(&self) -> Values<'a> {
        self.values
    }

    #[inline]
    pub fn value(&self, row: usize, feature: usize) -> f64 {
        match &self.values {
            Values::Dense(values) => values[[row, feature]],
            Values::Sparse(values) => values.value(row, feature),
        }
    }

    pub fn column(&self, feature: usize) -> Column<'a> {
        match self.values {
            Values::Dense(values) => Column::Dense(values.index_axis_move(ndarray::Axis(1), feature)),
            Values::Sparse(values) => {
                let (rows, values) = values.column(feature);
                Column::Sparse { rows, values }
            }
        }
    }

    /// Replaces the contents of `out` by one value a row.
    pub fn copy_column(&self, feature: usize, out: &mut Vec<f64>) {
        out.clear();
        out.with_room(self.n_rows());
        match self.column(feature) {
            Column::Dense(column) => match column.as_slice() {
                Some(values) => out.extend_from_slice(values),
                None => out.extend((0..column.len()).map(|row| column[row])),
            },
            Column::Sparse { rows, values } => {
                out.resize(self.n_rows(), 0.0);
                rows.iter().zip(values).for_each(|(&row, &value)| out[row as usize] = value);
            }
        }
    }
}
