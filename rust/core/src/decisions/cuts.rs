//! Finds the thresholds at which a model's splits tell most about the response.

use crate::Result;
use crate::data::Table;
use crate::ensemble::{Rule, Tree};
use crate::parallel::Job;

/// So many trees and rows show where the thresholds gather.
const MOST_TREES: usize = 300;
const MOST_ROWS: usize = 5000;
/// Thresholds within this share of the rows count as one.
const NEARBY: f64 = 0.04;
/// A cut leaves at least this share of the rows, and this many, on each side.
const SMALLEST_SHARE: f64 = 0.025;
const FEWEST_ROWS: usize = 5;
/// The usual cut, at the median or at zero, costs a test less. It stays unless another has this many times
/// its support.
const CLEARLY_BETTER: f64 = 2.5;
/// A second cut needs this share of the first one's support, and a gap between them.
const SECOND_SHARE: f64 = 0.4;

/// One split, weighted by how clearly it parts the response.
#[derive(Debug, Clone, Copy)]
pub struct Vote {
    pub column: usize,
    pub threshold: f64,
    pub weight: f64,
}

/// The votes of the splits on numbers. `scores` has one entry for each of the table's rows.
pub fn votes(trees: &[Tree], table: &Table, scores: &[f64], job: &Job) -> Result<Vec<Vote>> {
    let count = table.n_rows().min(MOST_ROWS);
    let row = |at: usize| at * table.n_rows() / count;
    let votes = job.map(&trees[..trees.len().min(MOST_TREES)], |tree| {
        let mut sums = vec![[0.0; 2]; tree.n_nodes()];
        tree.route(table, count, row, |at, leaf| {
            sums[leaf] = [sums[leaf][0] + 1.0, sums[leaf][1] + scores[row(at)]];
        });
        let (mut order, mut votes) = (vec![0], Vec::new());
        for at in 0..tree.n_nodes() {
            order.extend(order.get(at).and_then(|&node| tree.children(node)).into_iter().flatten());
        }
        for &node in order.iter().rev() {
            let (Some(split), Some(children)) = (tree.split(node), tree.children(node)) else { continue };
            let [[left, left_sum], [right, right_sum]] = children.map(|child| sums[child]);
            sums[node] = [left + right, left_sum + right_sum];
            if let (Rule::AtMost(threshold), true) = (split.rule, left * right > 0.0) {
                let gain = left * right / (left + right) * (left_sum / left - right_sum / right).powi(2);
                // Squared, so that a few clear splits outweigh the many that fit noise.
                votes.push(Vote { column: split.feature, threshold, weight: gain * gain });
            }
        }
        Ok(votes)
    })?;
    Ok(votes.concat())
}

/// A vote, placed by the number of rows up to its threshold.
#[derive(Debug, Clone, Copy)]
pub struct Placed {
    pub below: usize,
    pub weight: f64,
}

/// Where to cut a feature of `n_rows` known values, as numbers of rows below. None keeps the `usual` cut.
pub fn choose(mut votes: Vec<Placed>, usual: usize, n_rows: usize) -> Option<Vec<usize>> {
    let margin = FEWEST_ROWS.max((SMALLEST_SHARE * n_rows as f64) as usize);
    votes.retain(|vote| vote.below == usual || (vote.below >= margin && vote.below + margin <= n_rows));
    votes.sort_by_key(|vote| vote.below);
    let mut totals = vec![0.0];
    votes.iter().for_each(|vote| totals.push(totals[totals.len() - 1] + vote.weight));
    let reach = (NEARBY * n_rows as f64).ceil() as usize;
    let around = |place: usize| {
        votes.partition_point(|vote| vote.below + reach < place)
            ..votes.partition_point(|vote| vote.below <= place + reach)
    };
    let support = |place: usize| totals[around(place).end] - totals[around(place).start];
    let median = |place: usize| {
        let half = totals[around(place).start] + support(place) / 2.0;
        votes[totals[1..].partition_point(|&total| total < half).min(votes.len() - 1)].below
    };
    let peak = |allowed: &dyn Fn(usize) -> bool| {
        let places =
            votes.iter().map(|vote| (support(vote.below), vote.below)).filter(|peak| allowed(peak.1));
        places.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|peak| peak.0 > 0.0)
    };

    let (most, first) = peak(&|_| true)?;
    let second = peak(&|place| place.abs_diff(first) > 5 * reach).filter(|&(support_of_second, place)| {
        let (low, high) = (place.min(first), place.max(first));
        let between =
            (totals[around(high).start] - totals[around(low).end]) / (high - low - 2 * reach) as f64;
        support_of_second >= SECOND_SHARE * most && between * (2 * reach) as f64 <= support_of_second / 4.0
    });
    match second {
        Some((_, place)) => Some(vec![median(place.min(first)), median(place.max(first))]),
        None => (most > CLEARLY_BETTER * support(usual)).then(|| vec![median(first)]),
    }
}
