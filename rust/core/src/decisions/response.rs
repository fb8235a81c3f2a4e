//! The response, and the error of a prediction of it.

use std::ops::Range;

use libm::{expm1, log, log1p};

use super::Resamples;
use crate::parallel::Job;
use crate::{Result, ensure};

/// An error below this counts as this much when its decay is judged.
const ERROR_FLOOR: f64 = 1e-6;

/// Weighted sums over some rows: of 1, of the response, and of its square.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
}

impl Moments {
    #[inline(always)]
    pub fn mean(self) -> f64 {
        self.sum / self.count
    }
}

pub struct Response {
    /// Ascending: 0 and 1 for classes, or numbers of variance 1.
    pub values: Vec<f64>,
    pub classes: bool,
    /// How many rows have the lowest value.
    pub(super) n_lowest: u32,
    /// Each number and its square, rounded to grids on which every sum over a resample is exact. So the
    /// order of adding never shows, and a sum may be found by subtraction.
    pub(super) figures: Vec<[f64; 2]>,
    /// A variance below this is rounding.
    pub(super) noise: f64,
    pub(super) largest_resample: f64,
}

impl Response {
    pub fn new(values: Vec<f64>, classes: bool, resamples: &Resamples, job: &Job) -> Result<Self> {
        let sound = |&value: &f64| if classes { value == 0.0 || value == 1.0 } else { value.abs() < 1e6 };
        ensure!(
            values.len() == resamples.n_rows() && values.is_sorted() && values.iter().all(sound),
            "the response is damaged"
        );
        let totals = job.map(0..resamples.count(), |resample| {
            let weighted = resamples.weights(resample)?.into_iter().map(f64::from).zip(&values);
            Ok(weighted.fold([0.0; 2], |[count, squares], (w, y)| [count + w, squares + w * y * y]))
        })?;
        let [count, squares] = [0, 1].map(|part| totals.iter().map(|total| total[part]).fold(1.0, f64::max));
        let grid = |bound: f64| (bound.ceil() as u64).next_power_of_two() as f64 * f64::EPSILON;
        let snap = |value: f64, grid: f64| (value / grid).round() * grid;
        let (sum_grid, square_grid) = (grid((count * squares).sqrt()), grid(squares));
        let figures =
            values.iter().map(|&y| snap(y, sum_grid)).map(|y| [y, snap(y * y, square_grid)]).collect();
        let n_lowest = values.partition_point(|&value| value == values[0]) as u32;
        Ok(Self { values, classes, n_lowest, figures, noise: 4.0 * square_grid, largest_resample: count })
    }

    /// Of some rows, each with its weight. Classes need no squares.
    #[inline(always)]
    pub(super) fn moments(&self, rows: impl Iterator<Item = (u32, u8)>) -> Moments {
        let (mut count, mut positives, mut sum, mut squares) = (0, 0, 0.0, 0.0);
        for (row, weight) in rows {
            count += u32::from(weight);
            if self.classes {
                positives += u32::from(weight) * u32::from(row >= self.n_lowest);
            } else {
                let [number, square] = self.figures[row as usize];
                (sum, squares) = (sum + f64::from(weight) * number, squares + f64::from(weight) * square);
            }
        }
        Moments { count: f64::from(count), sum: sum + f64::from(positives), squares }
    }

    /// The error of predicting `prediction` for some rows.
    #[inline(always)]
    pub fn error(&self, rows: Moments, prediction: f64) -> f64 {
        let mean = rows.mean();
        if self.classes {
            return class_error(mean, prediction);
        }
        self.variance(rows) + (mean - prediction) * (mean - prediction)
    }

    #[inline(always)]
    pub(super) fn variance(&self, rows: Moments) -> f64 {
        let share = 1.0 / rows.count;
        let variance = (rows.squares - rows.sum * rows.sum * share) * share;
        if variance < self.noise { 0.0 } else { variance }
    }

    #[inline(always)]
    pub fn importance(&self, rows: Moments, all: Moments) -> f64 {
        let (support, error) = (rows.count / all.count, self.error(rows, rows.mean()));
        if error == 0.0 {
            return if rows.mean() == all.mean() { 0.0 } else { support };
        }
        support * (1.0 - error / self.error(rows, all.mean()))
    }

    /// The largest spread whose error is within `max_decay` of this spread's. See [`super::tally::Tally`].
    pub(super) fn tolerated(&self, spread: f32, max_decay: f64) -> f32 {
        let relaxed = |error: f64| error + max_decay * error.max(ERROR_FLOOR);
        let spread = f64::from(spread);
        if !self.classes {
            return relaxed(spread) as f32;
        }
        // The error is concave in the share up to a half, so Newton's steps rise to the answer.
        let (target, mut share) = (relaxed(class_error(spread, spread)), spread.max(1e-12));
        if target >= 0.5 {
            return 0.5;
        }
        for _ in 0..50 {
            let error = class_error(share, share);
            let step = (target - error) / ((1.0 - error) * log((1.0 - share) / share));
            if step < 1e-9 * share {
                break;
            }
            share += step;
        }
        share as f32
    }

    /// The rows that could join rows of one value and leave their spread within `tolerated`.
    pub(super) fn near(&self, value: f64, tolerated: f32) -> Range<usize> {
        let room = f64::from(tolerated) * self.largest_resample;
        let reach =
            if self.classes { room } else { (2.0 * (room + self.noise * self.largest_resample)).sqrt() };
        let count_below = |bound| self.values.partition_point(|&other| other < bound);
        count_below(value - 1.01 * reach - 1e-9)..count_below(value + 1.01 * reach + 1e-9)
    }
}

/// One minus the geometric mean likelihood of rows of which `share` are positive.
#[inline(always)]
fn class_error(share: f64, prediction: f64) -> f64 {
    if prediction <= 0.0 || prediction >= 1.0 {
        return 0.0;
    }
    -expm1(share * log(prediction) + (1.0 - share) * log1p(-prediction))
}
