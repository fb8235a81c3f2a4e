//! The mean and spread of the models' probabilities at each row.

use pulp::{Simd, WithSimd};

use super::departures::{Departures, PANEL_ROWS};
use super::design::Design;
use super::lanes::{Block, LANES, Lanes};
use super::terms::Terms;
use crate::memory;
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// The rows of the largest tile. Designs are padded to a multiple of it.
const TILE_ROWS: usize = 4 * LANES;
/// About how many multiply-adds one item of work takes.
const ITEM_WORK: usize = 1 << 26;
const MOST_ITEM_ROWS: usize = 2048;

/// `coefs` holds the models one after another, each with its intercept first. Returns the mean and the
/// standard deviation for each row.
pub fn predict(terms: &Terms, coefs: &[f64], width: Width, job: &Job) -> Result<(Vec<f64>, Vec<f64>)> {
    ensure!(
        !coefs.is_empty()
            && coefs.len().is_multiple_of(terms.count())
            && coefs.iter().all(|coef| coef.is_finite()),
        "the model is damaged: its coefficients do not fit its terms"
    );
    let n_rows = terms.table.n_rows();
    let departures = Departures::new(coefs, terms.count());
    let item_rows = (ITEM_WORK / coefs.len()).clamp(1, MOST_ITEM_ROWS).next_multiple_of(PANEL_ROWS);
    let (mut means, mut spreads) = (memory::zeros::<f64>(n_rows), memory::zeros::<f64>(n_rows));
    let items = means.chunks_mut(item_rows).zip(spreads.chunks_mut(item_rows)).enumerate();
    job.map(items, |(item, (means, spreads))| {
        let first = item * item_rows;
        // A row's precision depends on that row alone, so batches do not change its answer.
        let (mut single, mut double): (Vec<_>, Vec<_>) = (Vec::new(), (0..means.len()).collect());
        let mut found = Vec::with_capacity(means.len());
        if let Some(departures) = &departures {
            let mut values = Vec::new();
            (single, double) = double.into_iter().partition(|row| {
                let start = values.len();
                values.extend(terms.row(first + row));
                let suits = departures.suit(&values[start..]);
                values.truncate(if suits { values.len() } else { start });
                suits
            });
            for panel in values.chunks(PANEL_ROWS * terms.count()) {
                found.extend(departures.average(panel, width));
            }
        }
        let design =
            terms.design(double.iter().map(|row| first + row), double.len().next_multiple_of(TILE_ROWS));
        width.dispatch(Average { design: &design, coefs, found: &mut found });
        for (&row, pair) in single.iter().chain(&double).zip(found) {
            (means[row], spreads[row]) = pair;
        }
        job.advance(means.len());
        Ok(())
    })?;
    Ok((means, spreads))
}

/// Appends the mean and spread at each row of the design, in double precision.
struct Average<'a> {
    design: &'a Design,
    coefs: &'a [f64],
    found: &'a mut Vec<(f64, f64)>,
}

impl WithSimd for Average<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if Lanes::<S>::IN_ONE_REGISTER {
            self.by_tiles::<S, 4, 3>(simd)
        } else {
            self.by_tiles::<S, 2, 2>(simd)
        }
    }
}

impl Average<'_> {
    #[inline(always)]
    fn by_tiles<S: Simd, const BANDS: usize, const MODELS: usize>(self, simd: S) {
        let Self { design, coefs, found } = self;
        let n_models = (coefs.len() / design.n_terms) as f64;
        for panel in design.panels(BANDS) {
            let zeros = [Lanes::splat(simd, 0.0); BANDS];
            let bands = std::array::from_fn(|band| &panel[band * design.n_terms..][..design.n_terms]);
            let mut totals = Totals { simd, bands, sums: zeros, squares: zeros };
            let groups = coefs.chunks_exact(MODELS * design.n_terms);
            let last_models = groups.remainder();
            for group in groups {
                totals.add::<MODELS>(group, design.n_terms);
            }
            for model in last_models.chunks_exact(design.n_terms) {
                totals.add::<1>(model, design.n_terms);
            }
            for (sums, squares) in totals.sums.into_iter().zip(totals.squares) {
                for (sum, square) in sums.block.0.into_iter().zip(squares.block.0) {
                    let mean = sum / n_models;
                    found.push((mean, (square / n_models - mean * mean).max(0.0).sqrt()));
                }
            }
        }
    }
}

/// The probabilities of a few bands of rows, summed over models.
struct Totals<'a, S, const BANDS: usize> {
    simd: S,
    bands: [&'a [Block]; BANDS],
    sums: [Lanes<S>; BANDS],
    squares: [Lanes<S>; BANDS],
}

impl<S: Simd, const BANDS: usize> Totals<'_, S, BANDS> {
    #[inline(always)]
    fn add<const MODELS: usize>(&mut self, coefs: &[f64], n_terms: usize) {
        let simd = self.simd;
        let models: [_; MODELS] = std::array::from_fn(|model| &coefs[model * n_terms..][..n_terms]);
        let mut tile = [[Lanes::splat(simd, 0.0); BANDS]; MODELS];
        for (log_odds, model) in tile.iter_mut().zip(models) {
            *log_odds = [Lanes::splat(simd, model[0]); BANDS];
        }
        for term in 1..n_terms {
            for (log_odds, model) in tile.iter_mut().zip(models) {
                let coef = Lanes::splat(simd, model[term]);
                for (log_odds, band) in log_odds.iter_mut().zip(self.bands) {
                    *log_odds = Lanes::load(simd, &band[term]).mul_add(coef, *log_odds);
                }
            }
        }
        for log_odds in tile {
            for (band, log_odds) in log_odds.into_iter().enumerate() {
                let (odds_for, odds_against) = log_odds.exp_fraction();
                let probability = odds_for / (odds_for + odds_against);
                self.sums[band] = self.sums[band] + probability;
                self.squares[band] = probability.mul_add(probability, self.squares[band]);
            }
        }
    }
}
