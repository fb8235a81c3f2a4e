//! Measures a rule on a whole block of resamples in one pass over its rows.

use super::bits::{count, count_both, keep, list, ones, overlap, remove};
use super::resamples::{Block, LANES, LaneSet, lanes_where};
use super::response::Moments;
use super::rules::Fingerprints;
use super::{Observations, Response, RowSets};

/// Longer rules are seldom asked for twice, and cover few rows.
const LONGEST_REMEMBERED: usize = 3;
const MOST_REMEMBERED: usize = 1 << 12;
/// Up to so many lanes are quicker one by one.
const FEW_LANES_OF_CLASSES: u32 = 3;
const FEW_LANES_OF_NUMBERS: u32 = 24;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Tally {
    /// Rises with the error and is cheaper: the share of the rarer class, or the variance. NaN for no rows.
    pub spread: [f32; LANES],
    pub count: [f32; LANES],
    /// Classes fill this, and numbers the last two. The others stay zero.
    positives: [f32; LANES],
    sum: [f64; LANES],
    squares: [f64; LANES],
}

impl Tally {
    const BLANK: Self = Self {
        spread: [0.0; LANES],
        count: [0.0; LANES],
        positives: [0.0; LANES],
        sum: [0.0; LANES],
        squares: [0.0; LANES],
    };

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Moments {
        let sum = self.sum[lane] + f64::from(self.positives[lane]);
        Moments { count: f64::from(self.count[lane]), sum, squares: self.squares[lane] }
    }

    #[inline(always)]
    pub fn lanes_with_positives(&self) -> LaneSet {
        lanes_where(&self.positives, |count| count > 0.0)
    }

    /// Tallies `rows`, or with `whole` what is left of it without them.
    #[inline(always)]
    fn fill(&mut self, rows: &[u32], whole: Option<&Self>, response: &Response, block: &Block) {
        if response.classes {
            let mut first_positive = 0u32;
            for &row in rows {
                first_positive += u32::from(row < response.n_lowest);
            }
            let first_positive = first_positive as usize;
            let mut negatives = block.count(&rows[..first_positive]);
            let mut positives = block.count(&rows[first_positive..]);
            if let Some(whole) = whole {
                for lane in 0..LANES {
                    negatives[lane] = whole.count[lane] - whole.positives[lane] - negatives[lane];
                    positives[lane] = whole.positives[lane] - positives[lane];
                }
            }
            for lane in 0..LANES {
                let (negative, positive) = (negatives[lane], positives[lane]);
                self.count[lane] = negative + positive;
                self.positives[lane] = positive;
                self.spread[lane] = if negative < positive { negative } else { positive } / self.count[lane];
            }
            return;
        }
        self.count = block.count(rows);
        block.sum(rows, &response.figures, &mut self.sum, &mut self.squares);
        if let Some(whole) = whole {
            for lane in 0..LANES {
                self.count[lane] = whole.count[lane] - self.count[lane];
                self.sum[lane] = whole.sum[lane] - self.sum[lane];
                self.squares[lane] = whole.squares[lane] - self.squares[lane];
            }
        }
        for lane in 0..LANES {
            self.spread[lane] = response.variance(self.lane(lane)) as f32;
        }
    }
}

/// What all threads share while they work on one block.
pub struct BlockView<'a> {
    pub data: &'a Observations,
    pub block: Block,
    pub fingerprints: Fingerprints,
    /// The number of rows in each level.
    sizes: Vec<usize>,
}

impl<'a> BlockView<'a> {
    pub fn new(data: &'a Observations, block: Block) -> Self {
        let sizes = (0..data.sets.n_sets()).map(|level| count(data.sets.get(level))).collect();
        Self { data, block, fingerprints: Fingerprints::new(data.sets.n_sets()), sizes }
    }
}

/// One thread's tallies. Short rules recur across decisions, so each is remembered until its slot is needed.
pub struct Tallier<'a> {
    view: &'a BlockView<'a>,
    /// The fingerprint in each slot. One more tally follows the slots, for rules that are not remembered.
    owners: Vec<u128>,
    tallies: Vec<Tally>,
    cover: RowSets,
    rows: Vec<u32>,
    pub everyone: Tally,
}

impl<'a> Tallier<'a> {
    pub fn new(view: &'a BlockView<'a>, n_rules: usize) -> Self {
        let (sets, slots) = (&view.data.sets, n_rules.next_power_of_two().min(MOST_REMEMBERED));
        let mut rows = vec![0; 64 * sets.width() + 16];
        let mut everyone = Tally::BLANK;
        everyone.fill(list(&sets.everyone(), &mut rows), None, &view.data.response, &view.block);
        Self {
            view,
            owners: vec![1; slots],
            tallies: vec![Tally::BLANK; slots + 1],
            cover: RowSets::empty(1, sets.n_rows()),
            rows,
            everyone,
        }
    }

    /// If so, the tally of a pair is usually just looked up.
    #[inline(always)]
    pub fn has_room_for_all_pairs(&self) -> bool {
        self.view.sizes.len().pow(2) / 2 <= self.owners.len()
    }

    #[inline(always)]
    fn slot(&self, fingerprint: u128) -> usize {
        (fingerprint >> 64) as usize & (self.owners.len() - 1)
    }

    /// Gives `take` a rule's moments in each of some lanes.
    #[inline(always)]
    pub fn in_lanes(&mut self, rule: &[u32], lanes: LaneSet, mut take: impl FnMut(usize, Moments)) {
        let BlockView { data: Observations { sets, response, .. }, block, .. } = self.view;
        let few = if response.classes { FEW_LANES_OF_CLASSES } else { FEW_LANES_OF_NUMBERS };
        if lanes.count_ones() > few || block.planes.len() > 1 {
            let tally = self.of(rule);
            return ones(lanes).for_each(|lane| take(lane, tally.lane(lane)));
        }
        let (cover, set) = (self.cover.get_mut(0), |&level: &u32| sets.get(level as usize));
        overlap(cover, set(&rule[0]), rule[1..].iter().map(set));
        let rows = list(cover, &mut self.rows);
        for lane in ones(lanes) {
            let weighted = rows.iter().map(|&row| (row, block.planes[0][row as usize].0[lane]));
            take(lane, response.moments(weighted));
        }
    }

    #[inline(always)]
    pub fn of(&mut self, rule: &[u32]) -> &Tally {
        let BlockView { data, block, fingerprints, sizes } = self.view;
        let fingerprint = fingerprints.of(rule.iter().copied());
        let mut slot = self.owners.len();
        if (1..=LONGEST_REMEMBERED).contains(&rule.len()) {
            slot = self.slot(fingerprint);
            if std::mem::replace(&mut self.owners[slot], fingerprint) == fingerprint {
                return &self.tallies[slot];
            }
        }

        let Some(&widest) = rule.iter().max_by_key(|&&level| sizes[level as usize]) else {
            return &self.everyone;
        };
        // Where the widest condition shuts out few rows, those are subtracted from the tally without it.
        let without = fingerprint.wrapping_sub(fingerprints.of([widest]));
        let known = Some(self.slot(without)).filter(|&slot| self.owners[slot] == without);
        let (cover, last) = (self.cover.get_mut(0), data.sets.get(widest as usize));
        let mut others =
            rule.iter().filter(|&&level| level != widest).map(|&level| data.sets.get(level as usize));
        overlap(cover, others.next().unwrap_or(last), others);
        let (tally, whole) = match known {
            Some(known) if 2 * count_both(cover, last) > count(cover) => {
                remove(cover, last);
                let [tally, whole] = self.tallies.get_disjoint_mut([slot, known]).expect("two owners");
                (tally, Some(&*whole))
            }
            _ => {
                keep(cover, last);
                (&mut self.tallies[slot], None)
            }
        };
        tally.fill(list(cover, &mut self.rows), whole, &data.response, block);
        &self.tallies[slot]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decisions::bits::members;
    use crate::decisions::{Draws, Resamples};
    use crate::parallel::Job;
    use crate::random::Seed;

    #[test]
    fn moments_are_plain_sums_for_any_weights_and_number_of_lanes() {
        const N_ROWS: usize = 700;
        // The heaviest weights are a few, half a byte, and more than a byte.
        for (classes, size) in
            [true, false].into_iter().flat_map(|classes| [1, 100, 300].map(|size| (classes, size)))
        {
            let units: Vec<u32> = (0..N_ROWS as u32).collect();
            let draws =
                Draws::Random { strata: vec![units.clone()], size: size * N_ROWS, count: 40, seed: Seed(1) };
            let resamples = Resamples::new(units, draws).unwrap();
            let values = (0..N_ROWS).map(|row| (row / if classes { 400 } else { 50 }) as f64).collect();
            let response = Response::new(values, classes, &resamples, &Job::unwatched(1)).unwrap();
            let mut sets = RowSets::empty(2, N_ROWS);
            for (level, row) in (0..2).flat_map(|level| (0..N_ROWS).map(move |row| (level, row))) {
                sets.get_mut(level)[row / 64] |= u64::from(row % (7 + level) > 0) << (row % 64);
            }
            let data = Observations { sets, response, resamples, design: None };
            let view = BlockView::new(&data, data.resamples.blocks(0..40).next().unwrap().unwrap());
            for lanes in [0b101, (1 << 40) - 1] {
                let mut seen = 0;
                Tallier::new(&view, 1).in_lanes(&[0, 1], lanes, |lane, found| {
                    let (weights, cover) = (data.resamples.weights(lane).unwrap(), data.sets.cover([0, 1]));
                    let term =
                        |row: usize, power| f64::from(weights[row]) * data.response.values[row].powi(power);
                    let [count, sum, squares] =
                        [0, 1, 2].map(|power| members(&cover).map(|row| term(row, power)).sum::<f64>());
                    assert_eq!([found.count, found.sum], [count, sum]);
                    assert!(classes || found.squares == squares);
                    seen |= 1 << lane;
                });
                assert_eq!(seen, lanes);
            }
        }
    }
}
