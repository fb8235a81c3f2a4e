//! The few rows that a thread works on, column by column. Its size does not depend on the table's.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView1, ArrayViewMut2, s};

use super::kernel::LANES_PER_LEVEL;
use super::plan::{Plan, SPARE_LANES, code_of};
use crate::data::{Column, Table};
use crate::memory;

pub const ROWS: usize = 128;

/// One number for each row of a tile.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lane(pub [f64; ROWS]);

// SAFETY: it is an array of floats, whose size is a multiple of its alignment.
unsafe impl Zeroable for Lane {}
// SAFETY: as above.
unsafe impl Pod for Lane {}

pub struct Tile {
    pub n_rows: usize,
    pub inputs: Vec<Lane>,
    pub sums: Vec<Lane>,
    /// What the kernel keeps for each level of the current path.
    pub path: Vec<Lane>,
}

impl Tile {
    pub fn new(plan: &Plan) -> Self {
        Self {
            n_rows: 0,
            inputs: memory::zeros(SPARE_LANES as usize + plan.inputs.len()),
            sums: memory::zeros(SPARE_LANES as usize + plan.places.len()),
            path: memory::zeros(1 + LANES_PER_LEVEL * plan.n_levels),
        }
    }

    pub fn load(&mut self, plan: &Plan, table: &Table, span: Range<usize>) {
        self.n_rows = span.len();
        for &(input, lane) in &plan.inputs {
            let cells = &mut self.inputs[lane as usize].0[..span.len()];
            match table.column(input.feature) {
                Column::Dense(column) => {
                    ndarray::aview_mut1(cells).assign(&column.slice(s![span.clone()]));
                }
                Column::Sparse { rows, values } => {
                    cells.fill(0.0);
                    let first = rows.partition_point(|&row| (row as usize) < span.start);
                    let entries = rows[first..].iter().map(|&row| row as usize).zip(&values[first..]);
                    for (row, &value) in entries.take_while(|entry| entry.0 < span.end) {
                        cells[row - span.start] = value;
                    }
                }
            }
            if input.zero_is_missing {
                cells.iter_mut().for_each(|cell| *cell = if *cell == 0.0 { f64::NAN } else { *cell });
            }
            if let Some(wanted) = input.word {
                for cell in cells {
                    let (word, bit) = code_of((!cell.is_nan()).then_some(*cell as u32));
                    *cell = f64::from_bits(if word != wanted || *cell < 0.0 { 0 } else { bit });
                }
            }
        }
    }

    /// Moves the sums to `block`, which is columns by rows.
    pub fn unload(&mut self, plan: &Plan, mut block: ArrayViewMut2<f64>) {
        for &(place, lane) in &plan.places {
            let (mut column, sums) = (block.row_mut(place), &mut self.sums[lane as usize]);
            column += &ArrayView1::from(&sums.0[..self.n_rows]);
            sums.0[..self.n_rows].fill(0.0);
        }
    }
}
