//! Runs the shuffles, and counts those that are at least as extreme as the observed order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::evaluator::{Evaluator, Scratch};
use super::form::QuadraticForm;
use super::grid::{BATCH, PerShuffle, ShuffleGrid};
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// Roots of statistics that differ by less, relatively or absolutely, are ties: sums are in single precision.
const TIE_TOLERANCE: f64 = 1e-4;

/// Puts statistics of any degrees of freedom on one scale: Wilson and Hilferty's normal deviate.
pub fn deviate(statistic: f64, df: usize) -> f64 {
    let variance = 2.0 / (9.0 * df as f64);
    (libm::cbrt(statistic / df as f64) - 1.0 + variance) / variance.sqrt()
}

pub fn statistic_at(deviate: f64, df: usize) -> f64 {
    let variance = 2.0 / (9.0 * df as f64);
    df as f64 * (deviate * variance.sqrt() + 1.0 - variance).max(0.0).powi(3)
}

/// The smallest statistic that ties with this one.
pub fn lowest_tie(statistic: f64) -> f64 {
    (statistic.sqrt() * (1.0 - TIE_TOLERANCE) - TIE_TOLERANCE).max(0.0).powi(2)
}

pub struct Exceedances<'a> {
    grid: &'a ShuffleGrid,
    evaluators: Vec<Evaluator<'a>>,
    width: Width,
    n_permutations: usize,
    /// The distinct degrees of freedom, and each form's place among them.
    dfs: Vec<usize>,
    df_places: Vec<usize>,
    /// By form: what a shuffle must reach to count, and how many did.
    pub thresholds: Vec<f32>,
    reached: Vec<AtomicU32>,
    /// By shuffle so far: the deviate of its most extreme form.
    pub maxima: Vec<f64>,
    next_batch: usize,
}

impl<'a> Exceedances<'a> {
    pub fn new(
        grid: &'a ShuffleGrid,
        forms: &'a [&'a QuadraticForm],
        channels: usize,
        n_permutations: usize,
        width: Width,
        job: &Job,
    ) -> Result<Self> {
        let evaluators =
            job.map(Evaluator::divide(forms, channels), |forms| Ok(Evaluator::new(forms, channels)))?;
        let mut dfs: Vec<usize> = forms.iter().map(|form| form.df).collect();
        dfs.sort_unstable();
        dfs.dedup();
        let df_places = forms.iter().map(|form| dfs.partition_point(|&df| df < form.df)).collect();

        let mut order = Vec::new();
        grid.batch_order(0, &mut order);
        let observe = |scratch: &mut Scratch, evaluator: &Evaluator| {
            let mut thresholds = Vec::new();
            evaluator.evaluate(width, grid, &order, scratch, |lanes| {
                thresholds.push(lowest_tie(lanes.0[0].into()) as f32)
            });
            Ok(thresholds)
        };
        let thresholds = job.map_with(&evaluators, Scratch::default, observe)?.concat();
        let reached = forms.iter().map(|_| AtomicU32::new(0)).collect();
        Ok(Self {
            grid,
            evaluators,
            width,
            n_permutations,
            dfs,
            df_places,
            thresholds,
            reached,
            maxima: Vec::new(),
            next_batch: 0,
        })
    }

    pub fn is_complete(&self) -> bool {
        self.maxima.len() == self.n_permutations
    }

    pub fn reached(&self, form: usize) -> usize {
        self.reached[form].load(Relaxed) as usize
    }

    /// Runs at least this many more shuffles, or all that are left.
    pub fn run(&mut self, shuffles: usize, job: &Job) -> Result<()> {
        let end = (self.next_batch + shuffles.div_ceil(BATCH)).min((self.n_permutations + 1).div_ceil(BATCH));
        let batch =
            |(scratch, order): &mut (Scratch, Vec<u32>), batch| self.batch(batch, scratch, order, job);
        let maxima = job.map_with(self.next_batch..end, Default::default, batch)?;
        self.maxima.extend(maxima.into_iter().flatten());
        self.next_batch = end;
        Ok(())
    }

    fn batch(
        &self,
        batch: usize,
        scratch: &mut Scratch,
        order: &mut Vec<u32>,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let shuffles = usize::from(batch == 0)..BATCH.min(self.n_permutations + 1 - batch * BATCH);
        let counted = PerShuffle(std::array::from_fn(|lane| f32::from(shuffles.contains(&lane))));
        self.grid.batch_order(batch, order);
        let (mut largest, mut counts) =
            (vec![PerShuffle::ZERO; self.dfs.len()], Vec::with_capacity(self.reached.len()));
        for evaluator in &self.evaluators {
            job.check()?;
            evaluator.evaluate(
                self.width,
                self.grid,
                order,
                scratch,
                #[inline(always)]
                |statistics| {
                    let (form, mut count) = (counts.len(), 0);
                    let threshold = self.thresholds[form];
                    for lane in 0..BATCH {
                        count += u32::from((statistics.0[lane] >= threshold) & (counted.0[lane] > 0.0));
                    }
                    counts.push(count);
                    largest[self.df_places[form]].update(statistics, |a, b| if b > a { b } else { a });
                },
            );
        }
        for (reached, count) in self.reached.iter().zip(counts).filter(|&(_, count)| count > 0) {
            reached.fetch_add(count, Relaxed);
        }
        job.advance(shuffles.len());
        let deviates = |lane: usize| {
            largest.iter().zip(&self.dfs).map(move |(lanes, &df)| deviate(lanes.0[lane].into(), df))
        };
        Ok(shuffles.map(|lane| deviates(lane).fold(f64::MIN, f64::max)).collect())
    }
}
