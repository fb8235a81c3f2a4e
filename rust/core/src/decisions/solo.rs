//! Prunes a rule in one resample alone, for classes.
//!
//! After the first rounds few lanes are still open, and a tally of all would be wasted. With one bit for each
//! draw, a lane's counts are a few population counts.

use super::Study;
use super::bits::{RowSets, ones};
use super::prune::EXACT;
use super::resamples::Block;
use super::rules::MOST_CONDITIONS;
use crate::Result;
use crate::simd::Width;

/// Beyond these, tallies are as quick, or the sets too large.
const MOST_DRAWS: usize = 4096;
const MOST_BYTES: usize = 1 << 28;

pub struct Solo {
    /// For each level and then for the positive class, the draws of each lane.
    sets: RowSets,
    n_lanes: usize,
}

impl Solo {
    pub fn new(study: &Study, block: &Block) -> Result<Option<Self>> {
        let (n_levels, n_lanes) = (study.sets.n_sets(), block.resamples.len());
        let n_draws = (study.response.largest_resample as usize).next_power_of_two();
        let bytes = 8 * RowSets::words_for(n_draws) * n_levels * n_lanes;
        if !study.response.classes || n_draws > MOST_DRAWS || bytes > MOST_BYTES {
            return Ok(None);
        }
        let mut sets = RowSets::empty((n_levels + 1) * n_lanes, n_draws);
        let mut drawn = Vec::new();
        for (lane, resample) in block.resamples.clone().enumerate() {
            let weights = study.resamples.weights(resample)?.into_iter().zip(0..);
            let rows: Vec<u32> =
                weights.flat_map(|(weight, row)| std::iter::repeat_n(row, weight as usize)).collect();
            for (draw, &row) in rows.iter().enumerate() {
                let positive = u64::from(row >= study.response.n_lowest);
                sets.get_mut(n_levels * n_lanes + lane)[draw / 64] |= positive << (draw % 64);
            }
            drawn.push(rows);
        }
        // 64 levels at a time are turned into a word for each row, drawn, and turned back.
        for first in (0..n_levels).step_by(64) {
            let levels = first..n_levels.min(first + 64);
            let square = |word| transposed(levels.clone().map(|level| study.sets.get(level)[word]));
            let by_row: Vec<u64> = (0..study.sets.width()).flat_map(square).collect();
            for (lane, rows) in drawn.iter().enumerate() {
                for (word, rows) in rows.chunks(64).enumerate() {
                    let by_level = transposed(rows.iter().map(|&row| by_row[row as usize]));
                    for (level, bits) in levels.clone().zip(by_level) {
                        sets.get_mut(level * n_lanes + lane)[word] = bits;
                    }
                }
            }
        }
        Ok(Some(Self { sets, n_lanes }))
    }

    /// So few open lanes are quicker one by one, even if they are pure.
    pub fn few(&self) -> u32 {
        (192 / self.sets.width()) as u32
    }

    /// The subset that the rule becomes, given that none of fewer than `size` conditions qualifies.
    pub fn prune(&self, rule: &[u32], lane: usize, size: usize, tolerated: f32) -> u64 {
        match self.sets.width() {
            8 => self.search::<8>(rule, lane, size, tolerated),
            16 => self.search::<16>(rule, lane, size, tolerated),
            32 => self.search::<32>(rule, lane, size, tolerated),
            _ => self.search::<64>(rule, lane, size, tolerated),
        }
    }

    fn search<const WORDS: usize>(&self, rule: &[u32], lane: usize, size: usize, tolerated: f32) -> u64 {
        let set =
            |level: usize| self.sets.get(level * self.n_lanes + lane).first_chunk().expect("a whole set");
        let positives: &[u64; WORDS] = set(self.sets.n_sets() / self.n_lanes - 1);
        let mut sets = [positives; MOST_CONDITIONS];
        sets.iter_mut().zip(rule).for_each(|(place, &level)| *place = set(level as usize));
        let sets = &sets[..rule.len()];
        Width::chosen().vectorize(
            #[inline(always)]
            || {
                let mut best = Best { positives, spread: tolerated, count: 0, subset: 0 };
                for size in size..sets.len().min(EXACT + 1) {
                    best.try_subsets(sets, size);
                    if best.count > 0 {
                        return best.subset;
                    }
                }
                let mut subset = !0 >> (64 - sets.len());
                for _ in EXACT + 1..sets.len() {
                    best = Best { positives, spread: tolerated, count: 0, subset };
                    best.try_dropping_one(sets, subset);
                    if std::mem::replace(&mut subset, best.subset) == best.subset {
                        break;
                    }
                }
                subset
            },
        )
    }
}

struct Best<'a, const WORDS: usize> {
    positives: &'a [u64; WORDS],
    spread: f32,
    count: u32,
    subset: u64,
}

impl<const WORDS: usize> Best<'_, WORDS> {
    /// The same contest, in the same arithmetic, as for tallies.
    #[inline(always)]
    fn enter(&mut self, draws: [u64; WORDS], subset: u64) {
        let mut both = 0;
        for (word, positives) in draws.iter().zip(self.positives) {
            both += u64::from(word.count_ones()) + (u64::from((word & positives).count_ones()) << 32);
        }
        let (count, positives) = (both as u32, (both >> 32) as u32);
        let spread = positives.min(count - positives) as f32 / count as f32;
        if spread <= self.spread && (spread < self.spread || count > self.count) {
            // Keeps this a branch, which is rarely taken, so that entries need not wait for each other.
            std::hint::black_box(());
            (self.spread, self.count, self.subset) = (spread, count, subset);
        }
    }

    #[inline(always)]
    fn try_subsets(&mut self, sets: &[&[u64; WORDS]], size: usize) {
        let starts = |first: usize, chosen: usize| first..sets.len() + chosen + 1 - size;
        for a in starts(0, 0) {
            if size == 1 {
                self.enter(*sets[a], 1 << a);
                continue;
            }
            for b in starts(a + 1, 1) {
                let (two, subset) = (shared(sets[a], sets[b]), 1 << a | 1 << b);
                if size == 2 {
                    self.enter(two, subset);
                    continue;
                }
                for c in starts(b + 1, 2) {
                    let (three, subset) = (shared(&two, sets[c]), subset | 1 << c);
                    if size == 3 {
                        self.enter(three, subset);
                        continue;
                    }
                    for d in starts(c + 1, 3) {
                        self.enter(shared(&three, sets[d]), subset | 1 << d);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn try_dropping_one(&mut self, sets: &[&[u64; WORDS]], subset: u64) {
        // The draws that fail no condition, and those that fail at most one.
        let (mut none, mut one) = ([!0; WORDS], [!0; WORDS]);
        for at in ones(subset) {
            for word in 0..WORDS {
                one[word] = one[word] & sets[at][word] | none[word];
                none[word] &= sets[at][word];
            }
        }
        for at in ones(subset.reverse_bits()).map(|from_top| 63 - from_top) {
            let mut draws = none;
            for word in 0..WORDS {
                draws[word] |= one[word] & !sets[at][word];
            }
            self.enter(draws, subset ^ 1 << at);
        }
    }
}

#[inline(always)]
fn shared<const WORDS: usize>(a: &[u64; WORDS], b: &[u64; WORDS]) -> [u64; WORDS] {
    let mut both = *a;
    for word in 0..WORDS {
        both[word] &= b[word];
    }
    both
}

/// Up to 64 words, padded with zeros, as a square of bits mirrored in its diagonal.
fn transposed(words: impl Iterator<Item = u64>) -> [u64; 64] {
    let mut square = [0; 64];
    square.iter_mut().zip(words).for_each(|(place, word)| *place = word);
    for step in [32, 16, 8, 4, 2, 1] {
        let lower_halves = u64::MAX / ((1 << step) + 1);
        for band in square.chunks_exact_mut(2 * step) {
            let (upper, lower) = band.split_at_mut(step);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = (*upper >> step ^ *lower) & lower_halves;
                *upper ^= swapped << step;
                *lower ^= swapped;
            }
        }
    }
    square
}
