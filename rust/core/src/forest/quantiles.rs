//! Quantiles of the training responses that share leaves with a row (Meinshausen 2006).

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::buckets::Buckets;
use crate::data::{Sorter, Table};
use crate::ensemble::Tree;
use crate::memory;
use crate::parallel::Job;
use crate::simd::prefetch;
use crate::{Result, ensure};

const ROWS_PER_ITEM: usize = 512;
/// Members a leaf, on average, that are listed faster than one more halving would drop them.
const FEW_MEMBERS: usize = 8;
/// Members a leaf and a quantile, above which each quantile is sought by halving.
const MANY_MEMBERS: usize = 32;
/// Words that a thread spends on the answers that it remembers.
const MOST_REMEMBERED: usize = 1 << 22;

/// One value for each row of `table` and each of the `probabilities`. The job counts rows.
pub fn predict_quantiles(
    trees: &[Tree],
    training: &Table,
    response: &[f64],
    weights: Option<&[f64]>,
    table: &Table,
    probabilities: &[f64],
    job: &Job,
) -> Result<Vec<f64>> {
    let n_rows = training.n_rows();
    ensure!(
        response.len() == n_rows && !probabilities.is_empty(),
        "quantiles need one response and a probability"
    );
    let order = memory::collected(Sorter::default().by_value(response).iter().map(|item| item.position()));
    let weights: Option<Vec<f64>> = weights.map(|weights| order.iter().map(|&row| weights[row]).collect());
    let members = job.map_with(trees, Vec::new, |leaves, tree| {
        leaves.resize(n_rows, 0);
        tree.route(training, n_rows, |row| row, |row, leaf| leaves[row] = leaf as u32);
        let pairs = order.iter().enumerate().map(|(rank, &row)| (leaves[row], rank as u32));
        Ok(Members::new(tree.n_nodes(), pairs, weights.as_deref()))
    })?;

    let mut quantiles = memory::filled(f64::NAN, table.n_rows() * probabilities.len());
    let scratch = || (Mixture::new(n_rows, weights.as_deref()), FxHashMap::<Vec<u32>, Vec<_>>::default());
    let blocks = quantiles.chunks_mut(ROWS_PER_ITEM * probabilities.len()).enumerate();
    job.map_with(blocks, scratch, |(mixture, remembered), (index, quantiles)| {
        let count = quantiles.len() / probabilities.len();
        let mut reached = memory::zeros::<u32>(count * trees.len());
        for (number, tree) in trees.iter().enumerate() {
            let record = |i, leaf| reached[i * trees.len() + number] = leaf as u32;
            tree.route(table, count, |i| index * ROWS_PER_ITEM + i, record);
        }
        for (reached, out) in reached.chunks(trees.len()).zip(quantiles.chunks_mut(probabilities.len())) {
            job.check()?;
            // Where features have few values, many rows reach the same leaves.
            if let Some(known) = remembered.get(reached) {
                out.copy_from_slice(known);
                continue;
            }
            let mut leaves: Vec<_> = members.iter().zip(reached).map(|(all, &leaf)| all.of(leaf)).collect();
            let ranks = mixture.quantiles(&mut leaves, probabilities);
            for (quantile, rank) in out.iter_mut().zip(ranks) {
                *quantile = rank.map_or(f64::NAN, |rank| response[order[rank]]);
            }
            if remembered.len() * (reached.len() + 2 * out.len() + 32) < MOST_REMEMBERED {
                remembered.insert(reached.to_vec(), out.to_vec());
            }
        }
        job.advance(count);
        Ok(())
    })?;
    Ok(quantiles)
}

/// By leaf of one tree, the ranks of its training responses, ascending.
struct Members {
    ranks: Buckets,
    /// Beside each rank, the weight of its leaf up to and with it. Empty without weights.
    running: Vec<f64>,
}

impl Members {
    fn new(
        n_nodes: usize,
        pairs: impl DoubleEndedIterator<Item = (u32, u32)> + Clone,
        weights: Option<&[f64]>,
    ) -> Self {
        let (ranks, mut running) = (Buckets::new(n_nodes, pairs), Vec::new());
        if let Some(weights) = weights {
            running = memory::zeros(weights.len());
            for leaf in 0..n_nodes {
                let mut total = 0.0;
                for (sum, &rank) in running[ranks.span(leaf)].iter_mut().zip(ranks.get(leaf)) {
                    total += weights[rank as usize];
                    *sum = total;
                }
            }
        }
        Self { ranks, running }
    }

    fn of(&self, leaf: u32) -> Leaf<'_> {
        let ranks = self.ranks.get(leaf as usize);
        let running = self.running.get(self.ranks.span(leaf as usize)).unwrap_or_default();
        let weight = running.last().copied().unwrap_or(ranks.len().max(1) as f64);
        Leaf { ranks, running, scale: 1.0 / weight, open: 0..ranks.len() }
    }
}

struct Leaf<'a> {
    ranks: &'a [u32],
    running: &'a [f64],
    /// One over its weight.
    scale: f64,
    /// The members among which the quantile may still lie.
    open: Range<usize>,
}

impl Leaf<'_> {
    fn share_of_first(&self, count: usize) -> f64 {
        self.scale * self.running.get(count.wrapping_sub(1)).copied().unwrap_or(count as f64)
    }

    fn open_ranks(&self) -> &[u32] {
        &self.ranks[self.open.clone()]
    }
}

/// The distribution in which each of a row's leaves has a share of 1.
struct Mixture<'a> {
    weights: Option<&'a [f64]>,
    /// By rank. All zero between calls.
    shares: Vec<f64>,
    touched: Vec<u32>,
    sorter: Sorter,
    /// The share up to and with each listed rank.
    cumulative: Vec<(f64, usize)>,
}

impl<'a> Mixture<'a> {
    fn new(n_rows: usize, weights: Option<&'a [f64]>) -> Self {
        let (shares, touched) = (memory::zeros(n_rows), memory::zeros(n_rows + 1));
        Self { weights, shares, touched, sorter: Sorter::default(), cumulative: Vec::new() }
    }

    /// The rank of each quantile, unless the leaves are empty.
    fn quantiles(&mut self, leaves: &mut [Leaf], probabilities: &[f64]) -> Vec<Option<usize>> {
        let total = leaves.iter().filter(|leaf| !leaf.ranks.is_empty()).count() as f64;
        let is_large = n_open(leaves) > MANY_MEMBERS * leaves.len() * probabilities.len();
        if !is_large {
            self.list(leaves);
        }
        let rank_at = |probability: &f64| {
            let wanted = probability * total * (1.0 - 1e-12);
            if is_large {
                close_in(leaves, wanted, self.shares.len() as u32);
                self.list(leaves);
            }
            let place = self.cumulative.partition_point(|&(share, _)| share < wanted);
            self.cumulative.get(place).or(self.cumulative.last()).map(|&(_, rank)| rank)
        };
        probabilities.iter().map(rank_at).collect()
    }

    /// Fills `cumulative` from the open members.
    fn list(&mut self, leaves: &[Leaf]) {
        let (shares, touched) = (&mut self.shares[..], &mut self.touched[..]);
        let (mut n_touched, mut total) = (0, 0.0);
        for (number, leaf) in leaves.iter().enumerate() {
            prefetch(leaves[(number + 12).min(leaves.len() - 1)].open_ranks());
            total += leaf.share_of_first(leaf.open.start);
            for &rank in leaf.open_ranks() {
                touched[n_touched] = rank;
                n_touched += usize::from(shares[rank as usize] == 0.0);
                shares[rank as usize] += leaf.scale * self.weights.map_or(1.0, |all| all[rank as usize]);
            }
        }
        self.cumulative.clear();
        self.cumulative.extend(self.sorter.by_key(touched[..n_touched].iter().copied()).iter().map(|item| {
            total += std::mem::take(&mut shares[item.key() as usize]);
            (total, item.key() as usize)
        }));
    }
}

fn n_open(leaves: &[Leaf]) -> usize {
    leaves.iter().map(|leaf| leaf.open.len()).sum()
}

/// Halves the range of ranks in which the share reaches `wanted`, until few members are left open.
fn close_in(leaves: &mut [Leaf], wanted: f64, n_ranks: u32) {
    leaves.iter_mut().for_each(|leaf| leaf.open = 0..leaf.ranks.len());
    let (mut low, mut high, mut cuts) = (0u32, n_ranks, Vec::new());
    while n_open(leaves) > FEW_MEMBERS * leaves.len() {
        let middle = low.midpoint(high);
        cuts.clear();
        cuts.extend(
            leaves
                .iter()
                .map(|leaf| leaf.open.start + leaf.open_ranks().partition_point(|&rank| rank < middle)),
        );
        let pairs = || leaves.iter().zip(&cuts);
        let share: f64 = pairs().map(|(leaf, &cut)| leaf.share_of_first(cut)).sum();
        let is_below = pairs().all(|(leaf, &cut)| cut == leaf.open.end)
            || (share >= wanted && pairs().any(|(leaf, &cut)| cut > leaf.open.start));
        (low, high) = if is_below { (low, middle) } else { (middle, high) };
        for (leaf, &cut) in leaves.iter_mut().zip(&cuts) {
            leaf.open = if is_below { leaf.open.start..cut } else { cut..leaf.open.end };
        }
    }
}
