//! The passes over a draw's rows: the log-likelihood, Firth's correction, and their gradients.
//!
//! The rows of absences are negated. A row's product with the coefficients is then its margin, the log-odds
//! of the class that was observed, and a row of zeros changes no gradient.

use pulp::{Simd, WithSimd};

use super::design::{Design, tile_indexes};
use super::information::Information;
use super::lanes::{Block, LANES, Lanes};
use crate::linalg::Cholesky;
use crate::memory;

/// The bands that stay in the first cache between margins and gradient. The product of their probabilities,
/// each at least a half, cannot underflow.
const PANEL: usize = 32;
/// Independent sums that hide the latency of a multiply-add.
const CHAINS: usize = 4;

/// What the last [`Likelihood`] pass found for each row.
pub struct Fitted {
    pub margins: Vec<Block>,
    /// The probability of the class that was not observed.
    residuals: Vec<Block>,
    /// The variance of the response.
    pub weights: Vec<Block>,
}

impl Fitted {
    pub fn new(design: &Design) -> Self {
        let zeros = || memory::filled(Block::default(), design.n_bands());
        Self { margins: zeros(), residuals: zeros(), weights: zeros() }
    }
}

pub struct Score {
    /// Up to a constant.
    pub log_likelihood: f64,
    /// Whether no row lies on the wrong side.
    pub faultless: bool,
}

/// Fills `fitted`, and adds the gradient of the log-likelihood to `gradient`.
pub struct Likelihood<'a> {
    pub design: &'a Design,
    pub coefs: &'a [f64],
    pub fitted: &'a mut Fitted,
    pub gradient: &'a mut [f64],
}

impl WithSimd for Likelihood<'_> {
    type Output = Score;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Score {
        let Self { design, coefs, fitted, gradient } = self;
        let (coefs, indicators) = coefs.split_at(design.n_terms);
        let (gradient, by_indicator) = gradient.split_at_mut(design.n_terms);
        let mut levels =
            design.factor.as_ref().map(|factor| (factor.effects(indicators), factor.bands().iter()));
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        let (mut wrong_side, mut log_likelier) = (zero, 0.0);
        let outputs = fitted.residuals.chunks_mut(PANEL).zip(fitted.weights.chunks_mut(PANEL));
        for ((panel, margins), (residuals, weights)) in
            design.panels(PANEL).zip(fitted.margins.chunks_mut(PANEL)).zip(outputs)
        {
            multiply(simd, panel, coefs, margins);
            if let Some((effects, slots)) = &mut levels {
                for ((band, margins), slots) in panel.chunks_exact(coefs.len()).zip(&mut *margins).zip(slots)
                {
                    (0..LANES)
                        .for_each(|lane| margins.0[lane] += band[0].0[lane] * effects[slots[lane] as usize]);
                }
            }
            let mut likelier = one;
            for ((margin, residual), weight) in margins.iter().zip(&mut *residuals).zip(weights) {
                let margin = Lanes::load(simd, margin);
                let (odds_for, odds_against) = margin.exp_fraction();
                let share = one / (odds_for + odds_against);
                let (observed, other) = (odds_for * share, odds_against * share);
                (*residual, *weight) = (other.block, (observed * other).block);
                // log σ(m) = log σ(|m|) + min(m, 0), which takes one logarithm a panel.
                likelier = likelier * observed.max(other);
                wrong_side = wrong_side + margin.min(zero);
            }
            log_likelier += libm::log(likelier.block.0.iter().product());
            add_rows(simd, panel, residuals, gradient);
        }
        if let Some(factor) = &design.factor {
            factor.add_rows(design, &fitted.residuals, by_indicator);
        }
        Score { log_likelihood: log_likelier + wrong_side.sum(), faultless: wrong_side.sum() == 0.0 }
    }
}

/// Adds the gradient of Firth's penalty, half the log-determinant of `information`, to `gradient`.
pub struct FirthGradient<'a> {
    pub design: &'a Design,
    pub fitted: &'a Fitted,
    pub information: &'a Information,
    pub gradient: &'a mut [f64],
    pub scratch: &'a mut Vec<Block>,
}

impl WithSimd for FirthGradient<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { design, fitted, information, gradient, scratch } = self;
        let n_terms = design.n_terms;
        let (gradient, by_indicator) = gradient.split_at_mut(n_terms);
        scratch.resize(design.n_bands() + CHAINS * n_terms, Block::default());
        let (pulls, solved) = scratch.split_at_mut(design.n_bands());
        let levels = information.levels.as_ref().zip(design.factor.as_ref());
        let centred = levels.map_or(design, |(levels, _)| &levels.centred);
        for (number, (panel, centred)) in design.panels(PANEL).zip(centred.panels(PANEL)).enumerate() {
            let n_bands = panel.len() / n_terms;
            for first in (0..n_bands).step_by(CHAINS) {
                let indexes = tile_indexes::<CHAINS>(first, n_bands);
                let bands = indexes.map(|index| &centred[index * n_terms..][..n_terms]);
                let distances =
                    squared_distances(simd, bands, &information.columns, solved.as_chunks_mut().0);
                for (index, mut distance) in indexes.into_iter().zip(distances) {
                    let band = number * PANEL + index;
                    if let Some((levels, factor)) = levels {
                        let own = Block(factor.bands()[band].map(|slot| levels.reciprocals[slot as usize]));
                        distance = distance + Lanes::load(simd, &own);
                    }
                    let leverage = distance * Lanes::load(simd, &fitted.weights[band]);
                    let towards_half = Lanes::load(simd, &fitted.residuals[band]) - Lanes::splat(simd, 0.5);
                    pulls[band] = (leverage * towards_half).block;
                }
            }
            add_rows(simd, panel, &pulls[number * PANEL..], gradient);
        }
        if let Some(factor) = &design.factor {
            factor.add_rows(design, pulls, by_indicator);
        }
    }
}

/// xᵀI⁻¹x for each row x of the bands, by forward substitution.
#[inline(always)]
fn squared_distances<S: Simd>(
    simd: S,
    bands: [&[Block]; CHAINS],
    information: &Cholesky,
    solved: &mut [[Block; CHAINS]],
) -> [Lanes<S>; CHAINS] {
    let zeros = [Lanes::splat(simd, 0.0); CHAINS];
    let mut distances = zeros;
    for (term, &reciprocal) in information.reciprocals.iter().enumerate() {
        let mut explained = zeros;
        for (earlier, &multiple) in solved.iter().zip(information.column(term)) {
            for (sum, block) in explained.iter_mut().zip(earlier) {
                *sum = Lanes::load(simd, block).mul_add(Lanes::splat(simd, multiple), *sum);
            }
        }
        for chain in 0..CHAINS {
            let rest = Lanes::load(simd, &bands[chain][term]) - explained[chain];
            distances[chain] = (rest * rest).mul_add(Lanes::splat(simd, reciprocal), distances[chain]);
            solved[term][chain] = rest.block;
        }
    }
    distances
}

/// Sets `products` to the panel times `coefs`.
#[inline(always)]
fn multiply<S: Simd>(simd: S, panel: &[Block], coefs: &[f64], products: &mut [Block]) {
    let n_bands = products.len();
    for first in (0..n_bands).step_by(CHAINS) {
        let indexes = tile_indexes::<CHAINS>(first, n_bands);
        let bands = indexes.map(|index| &panel[index * coefs.len()..][..coefs.len()]);
        let mut sums = [Lanes::splat(simd, 0.0); CHAINS];
        for (term, &coef) in coefs.iter().enumerate() {
            for (sum, band) in sums.iter_mut().zip(bands) {
                *sum = Lanes::load(simd, &band[term]).mul_add(Lanes::splat(simd, coef), *sum);
            }
        }
        for (index, sum) in indexes.into_iter().zip(sums) {
            products[index] = sum.block;
        }
    }
}

/// Adds each row of the panel, times its factor, to `totals`.
#[inline(always)]
fn add_rows<S: Simd>(simd: S, panel: &[Block], factors: &[Block], totals: &mut [f64]) {
    let n_terms = totals.len();
    for (tile, totals) in totals.chunks_mut(CHAINS).enumerate() {
        let terms = tile_indexes::<CHAINS>(tile * CHAINS, n_terms);
        let mut sums = [Lanes::splat(simd, 0.0); CHAINS];
        for (band, factor) in panel.chunks_exact(n_terms).zip(factors) {
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = Lanes::load(simd, &band[term]).mul_add(Lanes::load(simd, factor), *sum);
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total += sum.sum();
        }
    }
}
