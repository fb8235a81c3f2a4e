//! Ranks the merged rules of a block within each of its resamples, by importance × multiplicity.
//!
//! Only a *common* rule, which half of all resamples may hold, can be stable and needs its rank. The far more
//! numerous others are just counted, between the common ones' scores.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::bits::ones;
use super::design::Confounding;
use super::rank::{Outcome, chunks};
use super::resamples::LANES;
use super::rules::Groups;
use super::tally::{BlockView, Tallier};
use super::{Ranked, Rules};
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// Merged rules in one item of parallel work.
const CHUNK: usize = 4096;
/// A lane's scores that are placed in one go, while its ladder is in the cache.
const BATCH: usize = 2048;

pub struct Scorer<'a> {
    pub view: &'a BlockView<'a>,
    pub rules: &'a Rules,
    pub multiplicity: &'a [f64],
    pub confounding: &'a Option<Confounding<'a>>,
    pub outcomes: &'a [Outcome],
    pub groups: &'a Groups,
}

/// A merged rule in one lane.
struct Entry {
    lane: usize,
    multiplicity: f64,
    /// Falls as the score rises: the bits of numbers from zero up are in the numbers' order.
    key: u64,
}

impl Scorer<'_> {
    pub fn ranked(&self, job: &Job) -> Result<Ranked> {
        let (first, mut ranked, mut keys) = (self.view.block.resamples.start, Ranked::default(), Vec::new());
        let (mut ladders, tallier) = (vec![Vec::new(); LANES], || Tallier::new(self.view, 1));
        let parts = job.map_with(chunks(self.groups.len(), CHUNK), tallier, |tallier, chunk| {
            let (mut rules, mut ends, mut all) = (Rules::default(), Vec::new(), Vec::new());
            let (common, others) = chunk
                .map(|group| group as u32)
                .partition::<Vec<_>, _>(|&group| self.is_common(group as usize));
            self.score(&common, tallier, |rule, entries| {
                rules.push(rule);
                all.append(entries);
                ends.push(all.len());
            });
            Ok(((rules, ends, all), others))
        })?;
        let (common, others): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        for (rules, ends, entries) in common {
            rules.iter().for_each(|rule| ranked.rules.push(rule));
            ranked.ends.extend(ends.iter().map(|end| end + keys.len()));
            for Entry { lane, multiplicity, key } in entries {
                ranked.resample.push((first + lane) as u32);
                ranked.multiplicity.push(multiplicity);
                ladders[lane].push(key);
                keys.push(key);
            }
        }
        ladders.iter_mut().for_each(|ladder| ladder.sort_unstable());

        let between: Vec<Vec<_>> =
            ladders.iter().map(|ladder| (0..=ladder.len()).map(|_| AtomicU32::new(0)).collect()).collect();
        let counter = || Counter { ladders: &ladders, between: &between, waiting: vec![Vec::new(); LANES] };
        let scratch = || (tallier(), counter());
        job.map_with(others, scratch, |(tallier, counter), groups| {
            self.score(&groups, tallier, |_, entries| entries.drain(..).for_each(|entry| counter.add(entry)));
            Ok(())
        })?;
        let running_totals = |counts: Vec<AtomicU32>| {
            let add = |total: &mut u32, count: AtomicU32| {
                *total += count.into_inner();
                Some(*total)
            };
            counts.into_iter().scan(0, add).collect::<Vec<_>>()
        };
        let ahead: Vec<_> = between.into_iter().map(running_totals).collect();
        let rank = |(&resample, key): (&u32, u64)| {
            let lane = resample as usize - first;
            let place = ladders[lane].partition_point(|&other| other < key);
            place as u32 + ahead[lane][place]
        };
        ranked.n_pruned =
            keys.len() + ahead.iter().map(|totals| totals[totals.len() - 1] as usize).sum::<usize>();
        ranked.rank = ranked.resample.iter().zip(keys).map(rank).collect();
        Ok(ranked)
    }

    fn is_common(&self, group: usize) -> bool {
        let BlockView { data, block, .. } = self.view;
        let held = self.groups.items(group, self.outcomes).fold(0, |lanes, outcome| lanes | outcome.lanes);
        let elsewhere = data.resamples.count() - block.resamples.len();
        2 * (held.count_ones() as usize + elsewhere) >= data.resamples.count()
    }

    /// Gives `take` each group's rule and entries, which it must drain.
    fn score(&self, groups: &[u32], tallier: &mut Tallier, mut take: impl FnMut(&[u32], &mut Vec<Entry>)) {
        let (mut rule, mut entries, mut totals) = (Vec::new(), Vec::new(), [0.0; LANES]);
        let (response, everyone) = (&self.view.data.response, tallier.everyone.clone());
        Width::chosen().vectorize(
            #[inline(always)]
            || {
                for group in groups.iter().map(|&group| group as usize) {
                    let mut held = 0;
                    for outcome in self.groups.items(group, self.outcomes) {
                        held |= outcome.lanes;
                        let share = self.multiplicity[outcome.rule as usize];
                        ones(outcome.lanes).for_each(|lane| totals[lane] += share);
                    }
                    rule.clear();
                    rule.extend(self.outcomes[self.groups.get(group)[0] as usize].conditions(self.rules));
                    let weight =
                        self.confounding.as_ref().map_or(1.0, |confounding| confounding.weight(&rule));
                    tallier.in_lanes(
                        &rule,
                        held,
                        #[inline(always)]
                        |lane, rows| {
                            let multiplicity = std::mem::take(&mut totals[lane]);
                            let score =
                                weight * multiplicity * response.importance(rows, everyone.lane(lane));
                            entries.push(Entry {
                                lane,
                                multiplicity,
                                key: if score > 0.0 { !score.to_bits() } else { !0 },
                            });
                        },
                    );
                    take(&rule, &mut entries);
                }
            },
        );
    }
}

/// Counts the scores that fall between each two of a lane's common ones.
struct Counter<'a> {
    ladders: &'a [Vec<u64>],
    between: &'a [Vec<AtomicU32>],
    waiting: Vec<Vec<u64>>,
}

impl Counter<'_> {
    #[inline(always)]
    fn add(&mut self, Entry { lane, key, .. }: Entry) {
        self.waiting[lane].push(key);
        if self.waiting[lane].len() == BATCH {
            self.settle(lane);
        }
    }

    fn settle(&mut self, lane: usize) {
        const ABREAST: usize = 8;
        let ladder = &self.ladders[lane];
        for keys in self.waiting[lane].chunks(ABREAST) {
            // Binary searches side by side, so that none waits for its own last step.
            let abreast: [u64; ABREAST] = std::array::from_fn(|at| keys[at.min(keys.len() - 1)]);
            let (mut steps, mut left) = ([0; ABREAST], ladder.len());
            while left > 0 {
                let half = left.div_ceil(2);
                for (step, key) in steps.iter_mut().zip(abreast) {
                    *step = select_unpredictable(ladder[*step + half - 1] <= key, *step + half, *step);
                }
                left -= half;
            }
            for &step in &steps[..keys.len()] {
                self.between[lane][step].fetch_add(1, Relaxed);
            }
        }
        self.waiting[lane].clear();
    }
}

impl Drop for Counter<'_> {
    fn drop(&mut self) {
        (0..LANES).for_each(|lane| self.settle(lane));
    }
}
