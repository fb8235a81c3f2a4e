//! Lists of rules. A rule is an ascending list of levels, all of which a row must have.

use super::RowSets;
use super::bits::members;
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::{prefetch, prefetch_item};
use crate::{Result, ensure, memory};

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
        Self((0..n_levels).map(|level| half(0, level) << 64 | half(1, level)).collect())
    }

    /// Among a billion rules, [`Groups`] takes two for one with a chance of about 10⁻¹⁰.
    #[inline(always)]
    pub fn of(&self, conditions: impl IntoIterator<Item = u32>) -> u128 {
        conditions.into_iter().fold(0, |sum, level| sum.wrapping_add(self.0[level as usize]))
    }
}

/// The positions of items, grouped by equal fingerprints. Each group is ascending, and groups are in order of
/// their first items, so that work on them reads the items nearly in order.
pub struct Groups {
    positions: Vec<u32>,
    starts: Vec<u32>,
}

impl Groups {
    pub fn new(count: usize, fingerprint: impl Fn(usize) -> u128, job: &Job) -> Result<Self> {
        const BATCH: usize = 64;
        ensure!(count < u32::MAX as usize, "there are too many decisions");
        // Some bits of a fingerprint choose its slot, which holds 64 others and its group's number from 1.
        let (mut slots, mut batch) = (memory::zeros::<[u32; 3]>(count * 5 / 4 + 1), Vec::new());
        let (mut groups, mut ends) = (memory::zeros::<u32>(count), vec![0]);
        for (number, groups) in groups.chunks_mut(BATCH).enumerate() {
            if number % 10_000 == 0 {
                job.check()?;
            }
            for print in (number * BATCH..).take(groups.len()).map(&fingerprint) {
                let slot = (((print >> 64) * slots.len() as u128) >> 64) as usize;
                prefetch(&slots[slot..slot]);
                batch.push((slot, [print as u32, (print >> 32) as u32]));
            }
            for (group, (mut slot, tag)) in groups.iter_mut().zip(batch.drain(..)) {
                while slots[slot][2] != 0 && slots[slot][..2] != tag {
                    slot = if slot + 1 == slots.len() { 0 } else { slot + 1 };
                }
                if slots[slot][2] == 0 {
                    slots[slot] = [tag[0], tag[1], ends.len() as u32];
                    ends.push(0);
                }
                *group = slots[slot][2];
                ends[*group as usize] += 1;
            }
        }
        drop(slots);
        // Each group's count becomes its start, which filling it moves on to its end.
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut positions = memory::zeros::<u32>(groups.len());
        for (position, &group) in groups.iter().enumerate() {
            positions[ends[group as usize] as usize] = position as u32;
            ends[group as usize] += 1;
        }
        Ok(Self { positions, starts: ends })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, group: usize) -> &[u32] {
        &self.positions[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// A group's items. Those of the next groups lie anywhere, and start to be fetched.
    #[inline(always)]
    pub fn items<'a, T>(&'a self, group: usize, items: &'a [T]) -> impl Iterator<Item = &'a T> {
        const AHEAD: usize = 24;
        (self.starts[group] as usize..self.starts[group + 1] as usize).map(|at| {
            prefetch_item(items, self.positions.get(at + AHEAD).map_or(0, |&coming| coming as usize));
            &items[self.positions[at] as usize]
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.len()).map(|group| self.get(group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_those_of_equal_items_in_order_of_their_first() {
        let (mut stream, prints) = (Seed(0).stream(), Fingerprints::new(300));
        let items: Vec<u32> = (0..1000).map(|_| stream.below(300) as u32).collect();
        let groups = Groups::new(1000, |at| prints.of([items[at]]), &Job::unwatched(1)).unwrap();
        let equal_to =
            |at: usize| Vec::from_iter((0..1000).filter(|&other| items[other as usize] == items[at]));
        let expected: Vec<Vec<u32>> = (0..1000)
            .map(equal_to)
            .enumerate()
            .filter(|(at, all)| all[0] == *at as u32)
            .map(|found| found.1)
            .collect();
        assert!(groups.iter().eq(expected.iter().map(Vec::as_slice)));
    }
}
