//! Averages many models in single precision, as departures from their mean model.
//!
//! Let the mean model give the probability p = 1 − q, and let a model multiply its odds by e. That model's
//! probability is p + pq·r, with r = (e − 1) / (pe + q). Only r is computed in single precision, so rounding
//! touches the small part of the answer, and probabilities near 0 or 1 keep their relative accuracy.

use std::f32::consts::LN_2;
use std::f64::consts::LOG2_E;

use pulp::{Simd, WithSimd};

use crate::linalg::dot;
use crate::simd::Width;

/// The rows of one pass over the models.
pub const PANEL_ROWS: usize = 64;
/// The models and the registers of rows in one tile, whose sums fill twelve registers.
const GROUP: usize = 6;
const BANDS: usize = 2;
/// The groups that are summed before the sums move to double precision.
const RUN: usize = 64;
/// Rounding averages out over many models, and a few are quick anyway.
const FEWEST_MODELS: usize = 256;
/// A row's terms may move the models' log-odds this far on average, before any of the moves cancel.
const MOST_SWAY: f64 = 32.0;
/// Departures are held within this many doublings of the odds, so that the square of r cannot overflow.
const MOST_DOUBLINGS: f32 = 58.0;
/// Within these log-odds of the mean model, holding them moves no probability by more than 2e-9.
const MOST_LOG_ODDS: f64 = 20.0;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Column([f32; PANEL_ROWS]);

pub struct Departures {
    n_models: usize,
    centre: Vec<f64>,
    /// The mean distance of each coefficient from the centre.
    sways: Vec<f64>,
    /// In doublings of the odds, group by group and then term by term. Zeros fill the last group.
    groups: Vec<[f32; GROUP]>,
}

impl Departures {
    pub fn new(coefs: &[f64], n_terms: usize) -> Option<Self> {
        let n_models = coefs.len() / n_terms;
        if n_models < FEWEST_MODELS {
            return None;
        }
        let (mut centre, mut sways) = (vec![0.0; n_terms], vec![0.0; n_terms]);
        let mut groups = vec![[0.0; GROUP]; n_models.div_ceil(GROUP) * n_terms];
        for term in 0..n_terms {
            let values = coefs[term..].iter().step_by(n_terms);
            centre[term] = values.clone().sum::<f64>() / n_models as f64;
            for (model, departure) in values.map(|coef| coef - centre[term]).enumerate() {
                sways[term] += departure.abs() / n_models as f64;
                groups[model / GROUP * n_terms + term][model % GROUP] = (departure * LOG2_E) as f32;
            }
        }
        Some(Self { n_models, centre, sways, groups })
    }

    /// Whether single precision is enough for a row with these terms.
    pub fn suit(&self, row: &[f64]) -> bool {
        let sway: f64 = row.iter().zip(&self.sways).map(|(value, sway)| value.abs() * sway).sum();
        sway <= MOST_SWAY
            && dot(row, &self.centre).abs() <= MOST_LOG_ODDS
            && row.iter().all(|&value| (value as f32).is_finite())
    }

    /// The mean and standard deviation of the probabilities at up to [`PANEL_ROWS`] rows, laid end to end.
    pub fn average(&self, rows: &[f64], width: Width) -> impl Iterator<Item = (f64, f64)> {
        let n_terms = self.centre.len();
        let mut terms = vec![Column([0.0; PANEL_ROWS]); n_terms];
        let mut chances = [(0.5, 0.5); PANEL_ROWS];
        for (position, row) in rows.chunks_exact(n_terms).enumerate() {
            terms.iter_mut().zip(row).for_each(|(column, &value)| column.0[position] = value as f32);
            let odds = libm::exp(dot(row, &self.centre));
            chances[position] = (odds / (1.0 + odds), 1.0 / (1.0 + odds));
        }
        let (p, q) = (Column(chances.map(|(p, _)| p as f32)), Column(chances.map(|(_, q)| q as f32)));
        let mut totals = [[0.0; PANEL_ROWS]; 2];
        for groups in self.groups.chunks(RUN * n_terms) {
            let sums = width.dispatch(Run { groups, terms: &terms, p: &p, q: &q });
            for (totals, sums) in totals.iter_mut().zip(&sums) {
                totals.iter_mut().zip(&sums.0).for_each(|(total, &sum)| *total += f64::from(sum));
            }
        }
        (0..rows.len() / n_terms).map(move |row| {
            let (p, q) = chances[row];
            let (mean, square) =
                (totals[0][row] / self.n_models as f64, totals[1][row] / self.n_models as f64);
            (p + p * q * mean, p * q * (square - mean * mean).max(0.0).sqrt())
        })
    }
}

/// Sums r and its square over some groups of models.
struct Run<'a> {
    groups: &'a [[f32; GROUP]],
    terms: &'a [Column],
    p: &'a Column,
    q: &'a Column,
}

impl WithSimd for Run<'_> {
    type Output = [Column; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let zeros = [simd.splat_f32s(0.0); BANDS];
        let mut out = [Column([0.0; PANEL_ROWS]); 2];
        for first in (0..PANEL_ROWS / S::F32_LANES).step_by(BANDS) {
            let (p, q) = (bands::<S>(self.p, first), bands::<S>(self.q, first));
            let (mut sums, mut squares) = (zeros, zeros);
            for group in self.groups.chunks_exact(self.terms.len()) {
                let mut tile = [zeros; GROUP];
                for model in 0..GROUP {
                    tile[model] = [simd.splat_f32s(group[0][model]); BANDS];
                }
                for (coefs, column) in group[1..].iter().zip(&self.terms[1..]) {
                    let values = bands::<S>(column, first);
                    for model in 0..GROUP {
                        let coef = simd.splat_f32s(coefs[model]);
                        for band in 0..BANDS {
                            tile[model][band] = simd.mul_add_e_f32s(values[band], coef, tile[model][band]);
                        }
                    }
                }
                for doublings in &tile {
                    for band in 0..BANDS {
                        let (above, below) = exp2_fraction(simd, doublings[band]);
                        let whole = simd.mul_add_e_f32s(p[band], above, simd.mul_f32s(q[band], below));
                        let r = simd.div_f32s(simd.sub_f32s(above, below), whole);
                        sums[band] = simd.add_f32s(sums[band], r);
                        squares[band] = simd.mul_add_e_f32s(r, r, squares[band]);
                    }
                }
            }
            for (column, registers) in out.iter_mut().zip([sums, squares]) {
                S::as_mut_simd_f32s(&mut column.0).0[first..first + BANDS].copy_from_slice(&registers);
            }
        }
        out
    }
}

#[inline(always)]
fn bands<S: Simd>(column: &Column, first: usize) -> &[S::f32s] {
    &S::as_simd_f32s(&column.0).0[first..first + BANDS]
}

/// A power of two as a numerator and a denominator: the [3/3] Padé approximant after the whole part.
#[inline(always)]
fn exp2_fraction<S: Simd>(simd: S, x: S::f32s) -> (S::f32s, S::f32s) {
    let x =
        simd.min_f32s(simd.max_f32s(x, simd.splat_f32s(-MOST_DOUBLINGS)), simd.splat_f32s(MOST_DOUBLINGS));
    // Adding this leaves no bits for a fraction, and the biased exponent in the lowest bits.
    let rounder = simd.splat_f32s(((3 << 22) + 127) as f32);
    let rounded = simd.add_f32s(x, rounder);
    let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(23));
    let rest = simd.sub_f32s(x, simd.sub_f32s(rounded, rounder));
    let square = simd.mul_f32s(rest, rest);
    let even = simd.mul_add_e_f32s(square, simd.splat_f32s(LN_2 * LN_2 / 10.0), simd.splat_f32s(1.0));
    let slope =
        simd.mul_add_e_f32s(square, simd.splat_f32s(LN_2 * LN_2 * LN_2 / 120.0), simd.splat_f32s(LN_2 / 2.0));
    let odd = simd.mul_f32s(slope, rest);
    (simd.mul_f32s(simd.add_f32s(even, odd), simd.transmute_f32s_u32s(power)), simd.sub_f32s(even, odd))
}
