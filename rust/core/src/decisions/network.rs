//! Sums what conditions, and pairs of them, do within decisions into nodes and edges.

use std::collections::BTreeMap;

use super::additivity::{Additivity, additivity};
use super::response::Moments;
use super::{Candidates, Decision, Response, Rules};
use crate::Result;
use crate::parallel::Job;

/// An edge between two levels, or a node as a level's link to itself.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    pub levels: [u32; 2],
    pub importance: f64,
    pub influence: f64,
    /// For edges only: the clearest of its tests, adjusted for the number of all tests.
    pub additivity: Additivity,
}

/// Each pair of positions in a rule, with each position's pair with itself.
fn pairs(length: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..length).flat_map(move |a| (a..length).map(move |b| (a, b)))
}

/// The gain and the influence of each of a rule's [`pairs`].
pub struct Effects(Vec<[f64; 2]>);

impl Effects {
    pub fn new(length: usize) -> Self {
        Self(vec![[0.0; 2]; pairs(length).count()])
    }

    /// Adds `share` of one resample's effects, given the rule's rows and its rows without each condition.
    pub fn add(&mut self, own: Moments, without: &[Moments], share: f64, response: &Response) {
        let error = response.error(own, own.mean());
        let gains: Vec<_> =
            without.iter().map(|rows| (response.error(own, rows.mean()) - error).max(0.0)).collect();
        for ((a, b), [gain, influence]) in pairs(without.len()).zip(&mut self.0) {
            // The rows without one condition and those without another have just the rule's own in common.
            let shared = if a == b { without[a] } else { own };
            let either = (without[a].sum + without[b].sum - shared.sum)
                / (without[a].count + without[b].count - shared.count);
            *gain += share * (gains[a] * gains[b]).sqrt();
            *influence += share * (own.mean() - either);
        }
    }
}

/// The nodes and the edges, in column order.
pub fn links(
    Candidates { data, levels, n_levels, .. }: &Candidates,
    rules: &Rules,
    decisions: &[Decision],
    effects: &[Effects],
    job: &Job,
) -> Result<(Vec<Link>, Vec<Link>)> {
    let mut links = BTreeMap::<[u32; 2], (Link, f64)>::new();
    // Decisions that differ only in the pair's own levels ask the same question, which is worked out once.
    let mut tests = BTreeMap::<_, Vec<[u32; 2]>>::new();
    for ((rule, decision), effects) in rules.iter().zip(decisions).zip(effects) {
        job.check()?;
        let weight = decision.importance * decision.multiplicity;
        for ((a, b), [gain, influence]) in pairs(rule.len()).zip(&effects.0) {
            let pair = [rule[a], rule[b]];
            let blank = Link { levels: pair, ..Link::default() };
            let (link, total) = links.entry(pair).or_insert((blank, 0.0));
            link.importance += weight * gain;
            link.influence += weight * influence;
            *total += weight;
            if a != b {
                let others: Vec<_> = rule.iter().copied().filter(|level| !pair.contains(level)).collect();
                let features = pair.map(|level| levels.siblings(level).start as u32);
                tests.entry((features, others)).or_default().push(pair);
            }
        }
    }
    let results = job.map(tests.keys(), |(features, others)| {
        let rows = data.sets.cover(others.iter().copied());
        Ok(additivity(data, &rows, features.map(|level| levels.siblings(level))))
    })?;
    // The same rows chose the pairs, and any level could have joined each of the network's.
    let n_nodes = links.keys().filter(|[a, b]| a == b).count();
    let n_tests = tests.values().map(Vec::len).sum::<usize>().max(n_nodes * n_levels) as f64;
    let adjusted = |log_p: f64| (log_p + libm::log(n_tests)).min(0.0);
    for (pairs, Additivity { of_means, of_log_odds }) in tests.values().zip(results) {
        let result = Additivity { of_means: adjusted(of_means), of_log_odds: adjusted(of_log_odds) };
        let strength = |test: Additivity| (test.log_p(), test.of_means + test.of_log_odds);
        for pair in pairs {
            links.entry(*pair).and_modify(|(link, _)| {
                if strength(result) < strength(link.additivity) {
                    link.additivity = result;
                }
            });
        }
    }
    let finish = |(link, total): (Link, f64)| Link {
        influence: if total > 0.0 { link.influence / total } else { 0.0 },
        ..link
    };
    Ok(links.into_values().map(finish).partition(|link| link.levels[0] == link.levels[1]))
}
