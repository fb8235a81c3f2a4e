//! Flips the signs of whole articles' scores (Hemerik, Goeman and Finos 2020).

use crate::Result;
use crate::memory;
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::Width;

const LANES: usize = 16;
/// Articles whose signs form one byte. All their signed sums are worked out once, and then looked up.
const RUN: usize = 8;

type Lanes = [f32; LANES];

/// Columns of one score an article, each of which belongs to a feature.
pub struct Scores {
    n_runs: usize,
    /// For each `LANES` columns, by article, with zeros to the end of the last run.
    panels: Vec<Vec<Lanes>>,
    features: Vec<usize>,
}

impl Scores {
    pub fn new(n_articles: usize) -> Self {
        Self { n_runs: n_articles.div_ceil(RUN), panels: Vec::new(), features: Vec::new() }
    }

    /// Features are numbered from 0, in the order in which they come.
    pub fn push(&mut self, feature: usize, column: &[f32]) {
        let lane = self.features.len() % LANES;
        if lane == 0 {
            self.panels.push(memory::zeros(self.n_runs * RUN));
        }
        self.panels[self.features.len() / LANES].iter_mut().zip(column).for_each(|(row, &x)| row[lane] = x);
        self.features.push(feature);
    }

    /// By feature and flip: the sum over its columns of the squared sum of the flipped scores.
    pub fn flipped(&self, n_flips: usize, seed: Seed, width: Width, job: &Job) -> Result<Vec<Vec<f32>>> {
        let n_features = self.features.last().map_or(0, |last| last + 1);
        let mut statistics: Vec<Vec<f32>> = (0..n_features).map(|_| memory::zeros(n_flips)).collect();
        let mut sums = vec![[0.0; LANES]; n_flips.next_multiple_of(8)];
        for (panel, features) in self.panels.iter().zip(self.features.chunks(LANES)) {
            job.check()?;
            sums.fill([0.0; LANES]);
            width.vectorize(
                #[inline(always)]
                || add_flipped(panel, seed, &mut sums),
            );
            for (lane, &feature) in features.iter().enumerate() {
                let pairs = statistics[feature].iter_mut().zip(&sums);
                pairs.for_each(|(statistic, sums)| *statistic += sums[lane] * sums[lane]);
            }
        }
        Ok(statistics)
    }
}

#[inline(always)]
fn add_flipped(panel: &[Lanes], seed: Seed, sums: &mut [Lanes]) {
    let (mut stream, mut table) = (seed.stream(), [[0.0; LANES]; 1 << RUN]);
    for run in panel.as_chunks::<RUN>().0 {
        table[0] = [0.0; LANES];
        for (bit, scores) in run.iter().enumerate() {
            let (plus, minus) = table[..2 << bit].split_at_mut(1 << bit);
            for (plus, minus) in plus.iter_mut().zip(minus) {
                *minus = std::array::from_fn(|lane| plus[lane] - scores[lane]);
                *plus = std::array::from_fn(|lane| plus[lane] + scores[lane]);
            }
        }
        for eight in sums.as_chunks_mut::<8>().0 {
            for (sum, signs) in eight.iter_mut().zip(stream.bytes()) {
                let part = table[usize::from(signs)];
                *sum = std::array::from_fn(|lane| sum[lane] + part[lane]);
            }
        }
    }
}
