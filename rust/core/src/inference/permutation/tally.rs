//! Runs the shuffles, and counts those that are at least as extreme as the observed order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::bank::{Bank, Scratch};
use super::panel::{LANES, Lanes, Panel};
use super::probe::Probe;
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// Roots of statistics that differ by less, relatively or absolutely, are ties: sums are in single precision.
const TIE_TOLERANCE: f64 = 1e-4;

/// Puts statistics of any degrees of freedom on one scale: Wilson and Hilferty's normal deviate.
pub fn level(statistic: f64, df: usize) -> f64 {
    let variance = 2.0 / (9.0 * df as f64);
    (libm::cbrt(statistic / df as f64) - 1.0 + variance) / variance.sqrt()
}

pub fn statistic_at(level: f64, df: usize) -> f64 {
    let variance = 2.0 / (9.0 * df as f64);
    df as f64 * (level * variance.sqrt() + 1.0 - variance).max(0.0).powi(3)
}

/// The smallest statistic that ties with this one.
pub fn lowest_tie(statistic: f64) -> f64 {
    (statistic.sqrt() * (1.0 - TIE_TOLERANCE) - TIE_TOLERANCE).max(0.0).powi(2)
}

pub struct Tally<'a> {
    panel: &'a Panel,
    banks: Vec<Bank<'a>>,
    width: Width,
    n_permutations: usize,
    /// The distinct degrees of freedom, and each probe's place among them.
    dfs: Vec<usize>,
    df_places: Vec<usize>,
    /// By probe: what a shuffle must reach to count, and how many did.
    pub thresholds: Vec<f32>,
    reached: Vec<AtomicU32>,
    /// By shuffle so far: the level of its most extreme probe.
    pub maxima: Vec<f64>,
    next_batch: usize,
}

impl<'a> Tally<'a> {
    pub fn new(
        panel: &'a Panel,
        probes: &'a [&'a Probe],
        channels: usize,
        n_permutations: usize,
        width: Width,
        job: &Job,
    ) -> Result<Self> {
        let banks = job.map(Bank::divide(probes, channels), |probes| Ok(Bank::new(probes, channels)))?;
        let mut dfs: Vec<usize> = probes.iter().map(|probe| probe.df).collect();
        dfs.sort_unstable();
        dfs.dedup();
        let df_places = probes.iter().map(|probe| dfs.partition_point(|&df| df < probe.df)).collect();

        let mut order = Vec::new();
        panel.batch_order(0, &mut order);
        let observe = |scratch: &mut Scratch, bank: &Bank| {
            let mut thresholds = Vec::new();
            bank.evaluate(width, panel, &order, scratch, |lanes| {
                thresholds.push(lowest_tie(lanes.0[0].into()) as f32)
            });
            Ok(thresholds)
        };
        let thresholds = job.map_with(&banks, Scratch::default, observe)?.concat();
        let reached = probes.iter().map(|_| AtomicU32::new(0)).collect();
        Ok(Self {
            panel,
            banks,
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

    pub fn reached(&self, probe: usize) -> usize {
        self.reached[probe].load(Relaxed) as usize
    }

    /// Runs at least this many more shuffles, or all that are left.
    pub fn run(&mut self, shuffles: usize, job: &Job) -> Result<()> {
        let end = (self.next_batch + shuffles.div_ceil(LANES)).min((self.n_permutations + 1).div_ceil(LANES));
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
        let shuffles = usize::from(batch == 0)..LANES.min(self.n_permutations + 1 - batch * LANES);
        let counted = Lanes(std::array::from_fn(|lane| f32::from(shuffles.contains(&lane))));
        self.panel.batch_order(batch, order);
        let (mut largest, mut counts) =
            (vec![Lanes::ZERO; self.dfs.len()], Vec::with_capacity(self.reached.len()));
        for bank in &self.banks {
            job.check()?;
            bank.evaluate(
                self.width,
                self.panel,
                order,
                scratch,
                #[inline(always)]
                |statistics| {
                    let (probe, mut count) = (counts.len(), 0);
                    let threshold = self.thresholds[probe];
                    for lane in 0..LANES {
                        count += u32::from((statistics.0[lane] >= threshold) & (counted.0[lane] > 0.0));
                    }
                    counts.push(count);
                    largest[self.df_places[probe]].update(statistics, |a, b| if b > a { b } else { a });
                },
            );
        }
        for (reached, count) in self.reached.iter().zip(counts).filter(|&(_, count)| count > 0) {
            reached.fetch_add(count, Relaxed);
        }
        job.advance(shuffles.len());
        let levels = |lane: usize| {
            largest.iter().zip(&self.dfs).map(move |(lanes, &df)| level(lanes.0[lane].into(), df))
        };
        Ok(shuffles.map(|lane| levels(lane).fold(f64::MIN, f64::max)).collect())
    }
}
