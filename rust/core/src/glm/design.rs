//! A design matrix laid out for vector instructions, and its weighted cross-products.

use std::slice::{Chunks, ChunksExact, ChunksExactMut};

use pulp::{Simd, WithSimd};

use super::factor::Factor;
use super::lanes::{Block, LANES, Lanes};
use crate::Result;
use crate::memory;
use crate::parallel::Job;
use crate::simd::Width;

/// The bands whose cross-products are summed while they are in the cache.
const PANEL: usize = 64;

/// Rows in bands of eight, each band holding one block a term. Rows that were never set are zero.
pub struct Design {
    pub n_terms: usize,
    blocks: Vec<Block>,
    /// Further terms, whose coefficients follow those of the columns.
    pub factor: Option<Factor>,
}

impl Clone for Design {
    fn clone(&self) -> Self {
        Self {
            n_terms: self.n_terms,
            blocks: memory::collected(self.blocks.iter().copied()),
            factor: self.factor.clone(),
        }
    }
}

impl Design {
    pub fn zeros(n_rows: usize, n_terms: usize) -> Self {
        Self {
            n_terms,
            blocks: memory::filled(Block::default(), n_rows.div_ceil(LANES) * n_terms),
            factor: None,
        }
    }

    pub fn n_coefs(&self) -> usize {
        self.n_terms + self.factor.as_ref().map_or(0, Factor::n_indicators)
    }

    pub fn n_bands(&self) -> usize {
        self.blocks.len() / self.n_terms
    }

    #[inline(always)]
    pub fn bands(&self) -> ChunksExact<'_, Block> {
        self.blocks.chunks_exact(self.n_terms)
    }

    pub fn bands_mut(&mut self) -> ChunksExactMut<'_, Block> {
        self.blocks.chunks_exact_mut(self.n_terms)
    }

    /// Runs of `n_bands` bands. The last may be shorter.
    #[inline(always)]
    pub fn panels(&self, n_bands: usize) -> Chunks<'_, Block> {
        self.blocks.chunks(n_bands * self.n_terms)
    }

    #[inline]
    pub fn set_row(&mut self, row: usize, values: impl Iterator<Item = f64>) {
        let band = &mut self.blocks[row / LANES * self.n_terms..][..self.n_terms];
        band.iter_mut().zip(values).for_each(|(block, value)| block.0[row % LANES] = value);
    }

    /// Adds the upper triangle of XᵀWX to the square matrix `sums`. Cells below it become meaningless.
    pub fn add_products(&self, weights: &[Block], sums: &mut [f64], width: Width, job: &Job) -> Result<()> {
        for (index, (panel, weights)) in self.panels(PANEL).zip(weights.chunks(PANEL)).enumerate() {
            if index > 0 {
                job.check()?;
            }
            width.dispatch(Products { panel, n_terms: self.n_terms, weights, sums });
        }
        Ok(())
    }
}

struct Products<'a> {
    panel: &'a [Block],
    n_terms: usize,
    weights: &'a [Block],
    sums: &'a mut [f64],
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if Lanes::<S>::IN_ONE_REGISTER { self.by_tiles::<S, 4>(simd) } else { self.by_tiles::<S, 2>(simd) }
    }
}

impl Products<'_> {
    #[inline(always)]
    fn by_tiles<S: Simd, const SIDE: usize>(self, simd: S) {
        let Self { panel, n_terms, weights, sums } = self;
        for top in (0..n_terms).step_by(SIDE) {
            let rows = tile_indexes::<SIDE>(top, n_terms);
            for left in (top..n_terms).step_by(SIDE) {
                let columns = tile_indexes::<SIDE>(left, n_terms);
                let mut tile = [[Lanes::splat(simd, 0.0); SIDE]; SIDE];
                for (band, weight) in panel.chunks_exact(n_terms).zip(weights) {
                    let across = columns.map(|column| Lanes::load(simd, &band[column]));
                    for i in 0..SIDE {
                        let weighted = Lanes::load(simd, weight) * Lanes::load(simd, &band[rows[i]]);
                        for j in 0..SIDE {
                            tile[i][j] = weighted.mul_add(across[j], tile[i][j]);
                        }
                    }
                }
                for i in 0..SIDE {
                    for j in 0..SIDE {
                        if top + i < n_terms && left + j < n_terms {
                            sums[rows[i] * n_terms + columns[j]] += tile[i][j].sum();
                        }
                    }
                }
            }
        }
    }
}

/// The indexes of a tile. One that overhangs the edge repeats the last index.
#[inline(always)]
pub fn tile_indexes<const SIDE: usize>(first: usize, count: usize) -> [usize; SIDE] {
    std::array::from_fn(|offset| (first + offset).min(count - 1))
}
