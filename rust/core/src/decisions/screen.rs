//! Tests, on all rows, that a rule differs from the rest and that each of its conditions matters.

use std::cmp::Ordering;

use libm::{exp, lgamma, log, log1p};

use super::bits::{contains, count, count_both, members, rows_below};
use super::{Levels, Observations};
use crate::inference::{chi_square::log_tail, linear};

/// A condition survives pruning by making its rule purer, so it nearly always leads further from the overall
/// share than the other conditions do. That tail gets this part of the level, and the opposite one the rest.
const OUTWARD: f64 = 0.9;

pub struct Screen<'a> {
    data: &'a Observations,
    levels: &'a Levels,
    n_levels: f64,
    everyone: Vec<u64>,
    /// The rows of the higher value, if the response has just two.
    higher: Option<Vec<u64>>,
}

impl<'a> Screen<'a> {
    pub fn new(data: &'a Observations, levels: &'a Levels, n_levels: usize) -> Self {
        let (values, everyone) = (&data.response.values, data.sets.everyone());
        let first = data.response.n_lowest as usize;
        let higher = (values.get(first) == values.last())
            .then(|| (0..everyone.len()).map(|word| !rows_below(first, word)).collect());
        Self { data, levels, n_levels: n_levels as f64, everyone, higher }
    }

    /// The largest of the rule's p-values, each multiplied by the number of tests of its kind.
    pub fn p_value(&self, rule: &[u32]) -> f64 {
        let sets = &self.data.sets;
        let own = sets.cover(rule.iter().copied());
        let mut worst = self.log_p(rule, &own, &self.everyone) + log_choose(self.n_levels, rule.len() as f64);
        for dropped in rule {
            if worst < 0.0 && rule.len() > 1 {
                let others = rule.iter().copied().filter(|level| level != dropped);
                let taken: usize = others.clone().map(|level| self.levels.siblings(level).len()).sum();
                let rivals = (self.n_levels - taken as f64).max(1.0);
                worst = worst.max(self.log_p(&[*dropped], &own, &sets.cover(others)) + log(rivals));
            }
        }
        exp(worst.min(0.0))
    }

    /// For the difference that the `tested` conditions make: of the rows `inside` from the other rows `among`.
    fn log_p(&self, tested: &[u32], inside: &[u64], among: &[u64]) -> f64 {
        let (drawn, total) = (count(inside), count(among));
        if drawn == 0 || drawn == total {
            return 0.0;
        }
        let tested = tested.iter().map(|&level| &self.levels.all()[level as usize]);
        let choices: f64 = tested.clone().map(|level| log(level.choices)).sum();
        let upward = self.upward(among);
        let log_p = match (&self.data.design, &self.higher) {
            (Some(design), _) => {
                let response = design.response_for(tested.map(|level| level.feature));
                let test =
                    response.among(|row| contains(among, row)).test(|row| contains(inside, row).into());
                test.map_or(0.0, |test| test.log_tail - log(if test.z > 0.0 { upward } else { 1.0 - upward }))
            }
            (None, Some(higher)) => {
                log_p_exact(count_both(inside, higher), drawn, count_both(among, higher), total, upward)
            }
            (None, None) => log_p_ranks(&self.ties(inside, among)),
        };
        log_p + choices
    }

    /// The upper tail's part of the level. Shuffling the rows `among` leaves it as it is.
    fn upward(&self, among: &[u64]) -> f64 {
        let Some(higher) = &self.higher else { return 0.5 };
        let [here, overall] = [among, &self.everyone].map(|rows| (count_both(rows, higher), count(rows)));
        match (here.0 * overall.1).cmp(&(overall.0 * here.1)) {
            Ordering::Greater => OUTWARD,
            Ordering::Equal => 0.5,
            Ordering::Less => 1.0 - OUTWARD,
        }
    }

    fn ties(&self, inside: &[u64], among: &[u64]) -> Vec<Tie> {
        let (mut ties, mut last) = (Vec::<Tie>::new(), f64::NAN);
        let total = count(among) as f64;
        for (before, row) in members(among).enumerate() {
            if std::mem::replace(&mut last, self.data.response.values[row]) != last {
                ties.push(Tie { rank: before as f64 / total - 0.5, count: 0.0, inside: 0.0 });
            }
            if let Some(tie) = ties.last_mut() {
                tie.rank += 0.5 / total;
                tie.count += 1.0;
                tie.inside += f64::from(contains(inside, row));
            }
        }
        ties
    }
}

fn log_choose(n: f64, k: f64) -> f64 {
    lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0)
}

/// The mid-p of `found` marked rows among `drawn`, where `marked` of `total` are: the hypergeometric tail
/// with half of its first term, over that tail's part of the level. The upper tail's part is `upward`.
fn log_p_exact(found: usize, drawn: usize, marked: usize, total: usize, upward: f64) -> f64 {
    if found * total == drawn * marked {
        return 0.0;
    } else if found * total < drawn * marked {
        return log_p_exact(drawn - found, drawn, total - marked, total, 1.0 - upward);
    }
    let [mut found, drawn, marked, total] = [found, drawn, marked, total].map(|count| count as f64);
    let first =
        log_choose(marked, found) + log_choose(total - marked, drawn - found) - log_choose(total, drawn);
    let (mut term, mut sum) = (1.0, -0.5);
    while term > sum * f64::EPSILON {
        sum += term;
        term *= (marked - found) * (drawn - found) / ((found + 1.0) * (total - marked - drawn + found + 1.0));
        found += 1.0;
    }
    (first + log(sum / upward)).min(0.0)
}

/// The rows that share one value of the response.
struct Tie {
    /// Their mid-rank, centred and scaled to between -½ and ½.
    rank: f64,
    count: f64,
    inside: f64,
}

fn log_p_ranks(ties: &[Tie]) -> f64 {
    let sum = |term: fn(&Tie) -> f64| ties.iter().map(term).sum::<f64>();
    let (total, drawn) = (sum(|tie| tie.count), sum(|tie| tie.inside));
    match ties {
        [] | [_] => return 0.0,
        [_, high] => {
            return log_p_exact(
                high.inside as usize,
                drawn as usize,
                high.count as usize,
                total as usize,
                0.5,
            );
        }
        _ => {}
    }
    let (product, squares) = (sum(|tie| tie.inside * tie.rank), sum(|tie| tie.count * tie.rank * tie.rank));
    let log_p = log_tail(linear::statistic(product, drawn * (1.0 - drawn / total), squares, total), 1);
    // Distinct ranks have lighter tails than the normal curve. With many ties, the others act as a rare class.
    if log_p < -3.0 && ties.iter().any(|tie| 3.0 * tie.count > total) {
        return log_p.max(-log_likelihood_ratio(ties, drawn / total));
    }
    log_p
}

/// Of a logistic regression of being inside on the rank, by Newton's method. It is the exponent of Chernoff's
/// bound on the tail of the rank sum, and stopping short only makes that bound safer.
fn log_likelihood_ratio(ties: &[Tie], share: f64) -> f64 {
    let fit = |[intercept, slope]: [f64; 2]| {
        let (mut likelihood, mut score, mut information) = (0.0, [0.0; 2], [0.0; 3]);
        for &Tie { rank, count, inside } in ties {
            let logit = intercept + slope * rank;
            let log_total = logit.max(0.0) + log1p(exp(-logit.abs()));
            let chance = exp(logit - log_total);
            let (residual, weight) = (inside - count * chance, count * chance * (1.0 - chance));
            likelihood += inside * logit - count * log_total;
            score = [score[0] + residual, score[1] + residual * rank];
            information = [
                information[0] + weight,
                information[1] + weight * rank,
                information[2] + weight * rank * rank,
            ];
        }
        let ([a, b, c], [u, v]) = (information, score);
        (likelihood, [c * u - b * v, a * v - b * u].map(|term| term / (a * c - b * b)))
    };
    let mut at = [log(share / (1.0 - share)), 0.0];
    let (null, mut step) = fit(at);
    let mut best = null;
    for _ in 0..40 {
        let next = [at[0] + step[0], at[1] + step[1]];
        let (likelihood, next_step) = fit(next);
        if (likelihood - best).abs() < 1e-3 {
            break;
        } else if likelihood > best {
            (at, best, step) = (next, likelihood, next_step);
        } else {
            step = step.map(|part| part / 2.0);
        }
    }
    best - null
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_test_matches_the_tea_tasting_lady() {
        for (found, p) in [(4, 1.0 / 70.0), (3, 18.0 / 70.0), (2, 1.0), (0, 1.0 / 70.0)] {
            assert!((exp(log_p_exact(found, 4, 4, 8, 0.5)) - p).abs() < 1e-12);
        }
    }

    #[test]
    fn a_few_values_among_many_ties_are_not_overrated() {
        // Both rows inside are among the ten highest of a thousand, a chance of 45 in 499,500.
        let high =
            |at: u32| Tie { rank: 0.4905 + 0.001 * f64::from(at), count: 1.0, inside: f64::from(at < 2) };
        let ties: Vec<_> =
            [Tie { rank: -0.005, count: 990.0, inside: 0.0 }].into_iter().chain((0..10).map(high)).collect();
        assert!((5e-5..5e-4).contains(&exp(log_p_ranks(&ties))));
    }
}
