//! Which rows each tree sees. A draw is never stored: the seed gives it again.

use std::iter::repeat_n;

use crate::data::{Response, Sample};
use crate::memory::Room;
use crate::random::{Seed, Stream};
use crate::{Result, ensure};

/// Draws go through rows one by one, counting their frequencies.
const MOST_UNITS: f64 = 1e8;

#[derive(Debug, Clone, Copy)]
pub struct Sampling {
    pub fraction: f64,
    pub bootstrap: bool,
    /// Equally many rows of each class.
    pub balanced: bool,
    pub seed: Seed,
}

pub struct Draws<'a> {
    pub sample: Sample<'a>,
    /// What leaves predict. For ordered classes that is the classes, while tests use their positions.
    pub target: Response<'a>,
    pub sampling: Sampling,
    n_rows: usize,
    /// Every row, repeated by its frequency.
    pub(super) units: Vec<u32>,
}

#[derive(Default)]
pub struct Draw {
    /// By row: how often the tree sees it.
    pub counts: Vec<f64>,
    /// By group, if there are any: how often it was drawn.
    group_counts: Vec<u32>,
    pools: Vec<Vec<u32>>,
}

impl<'a> Draws<'a> {
    pub fn new(sample: Sample<'a>, target: Response<'a>, sampling: Sampling, n_rows: usize) -> Result<Self> {
        sample.validate(n_rows)?;
        Sample { response: target, ..sample }.validate(n_rows)?;
        ensure!(sampling.fraction > 0.0 && sampling.fraction <= 1.0, "the sample fraction must be in (0, 1]");
        let frequency = |row: usize| sample.weights.frequencies().map_or(1.0, |frequencies| frequencies[row]);
        let total: f64 = (0..n_rows).map(frequency).sum();
        ensure!(
            total <= MOST_UNITS,
            "The weights count {total} rows, which is past a forest's limit of {MOST_UNITS}."
        );
        let mut units = Vec::new();
        units
            .with_room(total as usize)
            .extend((0..n_rows).flat_map(|row| repeat_n(row as u32, frequency(row) as usize)));
        Ok(Self { sample, target, sampling, n_rows, units })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The streams of one tree: 0 draws its rows, 1 its features, and 2 the values that measure importance.
    pub(super) fn stream(&self, tree: usize, purpose: usize) -> Stream {
        self.sampling.seed.child(tree).child(purpose).stream()
    }

    /// The class of each row, if draws are balanced.
    pub(super) fn balanced_classes(&self) -> Option<&'a [u32]> {
        match self.target {
            Response::Classes { labels, .. } if self.sampling.balanced => Some(labels),
            _ => None,
        }
    }

    pub(super) fn draw(&self, tree: usize, draw: &mut Draw) {
        let (mut stream, classes) = (self.stream(tree, 0), self.balanced_classes());
        draw.pools.resize(classes.map_or(1, |_| self.target.width()), Vec::new());
        draw.pools.iter_mut().for_each(Vec::clear);
        let class = |row: usize| classes.map_or(0, |classes| classes[row] as usize);
        let mut sampling = self.sampling;
        if let Some((groups, n_groups)) = self.sample.groups.zip(self.sample.n_groups()) {
            let mut all: Vec<u32> = (0..n_groups as u32).collect();
            draw.group_counts = vec![0; all.len()];
            let count = sampling.size(all.len());
            sampling.pick(&mut stream, &mut all, count, |group| draw.group_counts[group] += 1);
            for (row, &group) in groups.iter().enumerate() {
                draw.pools[class(row)]
                    .extend(repeat_n(row as u32, draw.group_counts[group as usize] as usize));
            }
            // The groups were the random part. Their rows are all taken, as far as balance allows.
            (sampling.fraction, sampling.bootstrap) = (1.0, false);
        } else if classes.is_some() {
            self.units.iter().for_each(|&row| draw.pools[class(row as usize)].push(row));
        } else {
            draw.pools[0].with_room(self.units.len()).extend(&self.units);
        }

        draw.counts.clear();
        draw.counts.with_room(self.n_rows).resize(self.n_rows, 0.0);
        let smallest = draw.pools.iter().map(Vec::len).filter(|&size| size > 0).min().unwrap_or(1);
        for pool in draw.pools.iter_mut().filter(|pool| !pool.is_empty()) {
            sampling.pick(&mut stream, pool, sampling.size(smallest), |row| draw.counts[row] += 1.0);
        }
    }

    /// Whether the tree saw neither the row nor another of its group.
    #[inline]
    pub(super) fn is_out_of_bag(&self, draw: &Draw, row: usize) -> bool {
        self.sample
            .groups
            .map_or(draw.counts[row] == 0.0, |groups| draw.group_counts[groups[row] as usize] == 0)
    }
}

impl Sampling {
    fn size(self, population: usize) -> usize {
        ((self.fraction * population as f64).round() as usize).clamp(1, population)
    }

    fn pick(self, stream: &mut Stream, pool: &mut [u32], count: usize, mut picked: impl FnMut(usize)) {
        if self.bootstrap {
            (0..count).for_each(|_| picked(pool[stream.below(pool.len())] as usize));
        } else {
            stream.choose(pool, count).iter().for_each(|&item| picked(item as usize));
        }
    }
}
