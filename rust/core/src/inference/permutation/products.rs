//! The inner loop: many fixed vectors times a batch of shuffled responses.

use std::hash::{Hash, Hasher};

use pulp::Simd;

use super::grid::{BATCH, PerShuffle};
use crate::memory;

/// Dense vectors that share each load of the grid. With their accumulators they fill the registers.
const GROUP: usize = 6;
/// Rows of the grid that stay in the first-level cache while every group passes over them.
const TILE: usize = 96;
/// Above this share of entries, multiplying the zeros too is faster than skipping them.
pub const DENSE_SHARE: f64 = 0.4;

#[derive(Debug, Clone, PartialEq)]
pub enum Vector {
    Dense(Vec<f32>),
    Sparse(Vec<(u32, f32)>),
}

impl Vector {
    pub fn from_values(values: &[f64]) -> Self {
        let entries = values.iter().enumerate().filter(|(_, value)| **value != 0.0);
        if entries.clone().count() as f64 > DENSE_SHARE * values.len() as f64 {
            Self::Dense(values.iter().map(|&value| value as f32).collect())
        } else {
            Self::Sparse(entries.map(|(unit, &value)| (unit as u32, value as f32)).collect())
        }
    }

    pub fn values(&self) -> impl Iterator<Item = f32> + Clone {
        let (dense, sparse): (&[f32], &[(u32, f32)]) = match self {
            Self::Dense(values) => (values, &[]),
            Self::Sparse(entries) => (&[], entries),
        };
        dense.iter().copied().chain(sparse.iter().map(|&(_, value)| value))
    }
}

impl Hash for Vector {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Dense(values) => values.iter().for_each(|value| value.to_bits().hash(state)),
            Self::Sparse(entries) => {
                entries.iter().for_each(|(unit, value)| (unit, value.to_bits()).hash(state))
            }
        }
    }
}

/// Vectors laid out for the kernel.
pub struct Products<'a> {
    /// For each group, its vectors' values unit by unit.
    groups: Vec<Vec<[f32; GROUP]>>,
    sparse: Vec<&'a [(u32, f32)]>,
    /// Where each vector's product lands in the output.
    pub slots: Vec<usize>,
}

impl<'a> Products<'a> {
    pub fn new(vectors: impl Iterator<Item = &'a Vector> + Clone) -> Self {
        let n_sparse = vectors.clone().filter(|vector| matches!(vector, Vector::Sparse(_))).count();
        let mut products = Self { groups: Vec::new(), sparse: Vec::new(), slots: Vec::new() };
        let mut n_dense = 0;
        for vector in vectors {
            match vector {
                Vector::Sparse(entries) => {
                    products.slots.push(products.sparse.len());
                    products.sparse.push(entries);
                }
                Vector::Dense(values) => {
                    if n_dense % GROUP == 0 {
                        products.groups.push(memory::filled([0.0; GROUP], values.len()));
                    }
                    let group = &mut products.groups[n_dense / GROUP];
                    group.iter_mut().zip(values).for_each(|(unit, &value)| unit[n_dense % GROUP] = value);
                    products.slots.push(n_sparse + n_dense);
                    n_dense += 1;
                }
            }
        }
        products
    }

    pub fn n_slots(&self) -> usize {
        self.sparse.len() + GROUP * self.groups.len()
    }

    /// Each vector's product with the grid's rows, taken in `order`. Every width adds in the same sequence.
    #[inline(always)]
    pub fn compute<S: Simd>(
        &self,
        simd: S,
        grid: &[PerShuffle],
        order: &[u32],
        tile: &mut Vec<PerShuffle>,
        out: &mut [PerShuffle],
    ) {
        let (sparse_out, dense_out) = out.split_at_mut(self.sparse.len());
        for (entries, out) in self.sparse.iter().zip(sparse_out) {
            match S::F32_LANES {
                16 => sparse::<S, 4>(simd, entries, grid, order, out),
                8 => sparse::<S, 8>(simd, entries, grid, order, out),
                4 => sparse::<S, 16>(simd, entries, grid, order, out),
                _ => sparse::<S, 32>(simd, entries, grid, order, out),
            }
        }
        if self.groups.is_empty() {
            return;
        }
        dense_out.fill(PerShuffle::ZERO);
        tile.resize(TILE, PerShuffle::ZERO);
        for (index, rows) in order.chunks(TILE).enumerate() {
            for (copy, &row) in tile.iter_mut().zip(rows) {
                copy.update(&grid[row as usize], |_, value| value);
            }
            for (group, out) in self.groups.iter().zip(dense_out.as_chunks_mut::<GROUP>().0) {
                let values = &group[index * TILE..][..rows.len()];
                match S::F32_LANES {
                    16 | 4 => dense::<S, 4>(simd, values, tile, out),
                    8 => dense::<S, 2>(simd, values, tile, out),
                    _ => dense::<S, 8>(simd, values, tile, out),
                }
            }
        }
    }
}

#[inline(always)]
fn sparse<S: Simd, const REGISTERS: usize>(
    simd: S,
    entries: &[(u32, f32)],
    grid: &[PerShuffle],
    order: &[u32],
    out: &mut PerShuffle,
) {
    for first in (0..BATCH / S::F32_LANES).step_by(REGISTERS) {
        let mut sums = [simd.splat_f32s(0.0); REGISTERS];
        for &(unit, value) in entries {
            let row = &S::as_simd_f32s(&grid[order[unit as usize] as usize].0).0[first..][..REGISTERS];
            let value = simd.splat_f32s(value);
            for register in 0..REGISTERS {
                sums[register] = simd.mul_add_e_f32s(row[register], value, sums[register]);
            }
        }
        S::as_mut_simd_f32s(&mut out.0).0[first..][..REGISTERS].copy_from_slice(&sums);
    }
}

#[inline(always)]
fn dense<S: Simd, const REGISTERS: usize>(
    simd: S,
    values: &[[f32; GROUP]],
    tile: &[PerShuffle],
    out: &mut [PerShuffle; GROUP],
) {
    for first in (0..BATCH / S::F32_LANES).step_by(REGISTERS) {
        let mut sums = [[simd.splat_f32s(0.0); REGISTERS]; GROUP];
        for (values, row) in values.iter().zip(tile) {
            let row = &S::as_simd_f32s(&row.0).0[first..][..REGISTERS];
            for member in 0..GROUP {
                let value = simd.splat_f32s(values[member]);
                for register in 0..REGISTERS {
                    sums[member][register] =
                        simd.mul_add_e_f32s(row[register], value, sums[member][register]);
                }
            }
        }
        for member in 0..GROUP {
            let out = &mut S::as_mut_simd_f32s(&mut out[member].0).0[first..][..REGISTERS];
            for register in 0..REGISTERS {
                out[register] = simd.add_f32s(out[register], sums[member][register]);
            }
        }
    }
}
