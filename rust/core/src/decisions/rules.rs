//! Lists of rules. A rule is an ascending list of levels, all of which a row must have.

use super::RowSets;
use super::bits::members;
use crate::parallel::Job;
use crate::random::Seed;
use crate::{Result, ensure};

/// A subset of a rule's conditions is one word.
pub const MOST_CONDITIONS: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    ends: Vec<usize>,
    conditions: Vec<u32>,
}

impl Rules {
    pub fn new(ends: Vec<usize>, conditions: Vec<u32>, n_levels: usize) -> Result<Self> {
        let whole = ends.is_sorted() && ends.last().copied().unwrap_or(0) == conditions.len();
        let rules = Self { ends, conditions };
        let sound = |rule: &[u32]| {
            (1..=MOST_CONDITIONS).contains(&rule.len())
                && rule.is_sorted_by(|a, b| a < b)
                && (rule[rule.len() - 1] as usize) < n_levels
        };
        ensure!(whole && rules.iter().all(sound), "the rules are damaged");
        Ok(rules)
    }

    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>) {
        (self.ends, self.conditions)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, rule: usize) -> &[u32] {
        &self.conditions[if rule == 0 { 0 } else { self.ends[rule - 1] }..self.ends[rule]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        (0..self.len()).map(|rule| self.get(rule))
    }

    pub fn push(&mut self, rule: &[u32]) {
        self.conditions.extend_from_slice(rule);
        self.ends.push(self.conditions.len());
    }

    /// For each row, the weighted mean of the `predictions` of the rules that cover it, or NaN.
    pub fn predict(
        &self,
        sets: &RowSets,
        weights: &[f64],
        predictions: &[f64],
        job: &Job,
    ) -> Result<Vec<f64>> {
        let mut sums = vec![[0.0; 2]; sets.n_rows()];
        for ((rule, weight), prediction) in self.iter().zip(weights).zip(predictions) {
            job.check()?;
            for row in members(&sets.cover(rule.iter().copied())) {
                sums[row] = [sums[row][0] + weight * prediction, sums[row][1] + weight];
            }
        }
        Ok(sums.into_iter().map(|[sum, weight]| sum / weight).collect())
    }
}

/// A random number for each level. Their sum names a set of levels, and is updated in one step.
pub struct Fingerprints(Vec<u128>);

impl Fingerprints {
    pub fn new(n_levels: usize) -> Self {
        let half = |stream, level| u128::from(Seed(stream).child(level).0);
        Self((0..n_levels).map(|level| half(0, level) << 64 | half(1, level) << 32).collect())
    }

    /// 96 bits, above 32 zeros. Among a billion rules, two share one with a chance of 10⁻¹¹.
    #[inline(always)]
    pub fn of(&self, conditions: impl IntoIterator<Item = u32>) -> u128 {
        conditions.into_iter().fold(0, |sum, level| sum.wrapping_add(self.0[level as usize]))
    }
}

/// The positions of items, grouped by equal fingerprints. Each group is ascending.
pub struct Groups {
    positions: Vec<u32>,
    starts: Vec<u32>,
}

impl Groups {
    pub fn new(mut fingerprints: Vec<u128>, job: &Job) -> Result<Self> {
        ensure!(fingerprints.len() < u32::MAX as usize, "there are too many decisions");
        fingerprints.iter_mut().zip(0..).for_each(|(fingerprint, position)| *fingerprint |= position);
        sort(&mut fingerprints, job)?;
        let is_start = |&at: &usize| at == 0 || fingerprints[at] >> 32 != fingerprints[at - 1] >> 32;
        let starts = (0..fingerprints.len()).filter(is_start).chain([fingerprints.len()]);
        Ok(Self {
            starts: starts.map(|at| at as u32).collect(),
            positions: fingerprints.iter().map(|&fingerprint| fingerprint as u32).collect(),
        })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, group: usize) -> &[u32] {
        self.members(group..group + 1)
    }

    pub fn members(&self, groups: std::ops::Range<usize>) -> &[u32] {
        &self.positions[self.starts[groups.start] as usize..self.starts[groups.end] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|group| self.get(group))
    }
}

/// Halves long lists, so that threads share the work and Ctrl-C is heard.
fn sort(keys: &mut [u128], job: &Job) -> Result<()> {
    if keys.len() < 1 << 19 {
        keys.sort_unstable();
        return Ok(());
    }
    let (lower, _, upper) = keys.select_nth_unstable(keys.len() / 2);
    job.map([lower, upper], |half| sort(half, job)).map(drop)
}
