//! Prunes a rule in one resample alone, for classes.
//!
//! After the first rounds few lanes are still open, and a tally of all would be wasted. With one bit for each
//! draw, a lane's counts are a few population counts.

use super::Observations;
use super::bits::{LINE, RowSets, hits_and_near_misses, ones};
use super::resamples::Block;
use super::subsets::{EXACT, of_size};
use crate::Result;
use crate::simd::{Width, prefetch};

/// Beyond these, tallies are as quick, or the sets too large.
const MOST_DRAWS: usize = 4096;
const MOST_BYTES: usize = 1 << 28;

/// The longest rule that is taken on.
pub const LONGEST: usize = 16;
/// A term is a condition or a pair of them, and a subset the overlap of two terms.
const TERMS: usize = LONGEST * (LONGEST + 1) / 2;

#[derive(Clone, Copy)]
struct Subset {
    terms: [u8; 2],
    bits: u16,
}

fn term(a: usize, b: usize) -> usize {
    b * (b + 1) / 2 + a
}

/// The subsets of one size of a rule of some length, in column order. A flat list spares the hard branches
/// of nested loops.
fn subsets(length: usize, size: usize) -> Vec<Subset> {
    let with_terms = |bits| {
        let at: Vec<_> = ones(bits).collect();
        let terms = [term(at[0], at[(size - 1) / 2]), term(at[size.div_ceil(2).min(size - 1)], at[size - 1])];
        Subset { terms: terms.map(|term| term as u8), bits }
    };
    of_size(length, size).into_iter().map(with_terms).collect()
}

/// An entrant's draws in the low halves, and its positive draws in the high ones. Adding the parts up is left
/// to [`winner`], which can do so for many entrants at once.
type Counts = [u32; LINE];

/// One thread's working space.
pub struct Scratch {
    terms: RowSets,
    counts: Vec<Counts>,
    /// One more part for each entrant, kept apart so that the others stay whole vectors.
    rests: Vec<u32>,
}

pub struct DrawSets {
    /// By the rule's length, and their size less one.
    subsets: Vec<[Vec<Subset>; EXACT]>,
    /// For each level and then for the positive class, the draws of each lane.
    sets: RowSets,
    n_lanes: usize,
}

impl DrawSets {
    pub fn new(data: &Observations, block: &Block) -> Result<Option<Self>> {
        let (n_levels, n_lanes) = (data.sets.n_sets(), block.resamples.len());
        let n_draws = data.response.largest_resample as usize;
        let n_draws = if n_draws > 2048 { n_draws.next_power_of_two() } else { n_draws };
        let bytes = 8 * RowSets::words_for(n_draws) * n_levels * n_lanes;
        if !data.response.classes || n_draws > MOST_DRAWS || bytes > MOST_BYTES {
            return Ok(None);
        }
        let mut sets = RowSets::empty((n_levels + 1) * n_lanes, n_draws);
        let mut drawn = Vec::new();
        for (lane, resample) in block.resamples.clone().enumerate() {
            let weights = data.resamples.weights(resample)?.into_iter().zip(0..);
            let rows: Vec<u32> =
                weights.flat_map(|(weight, row)| std::iter::repeat_n(row, weight as usize)).collect();
            for (draw, &row) in rows.iter().enumerate() {
                let positive = u64::from(row >= data.response.n_lowest);
                sets.get_mut(n_levels * n_lanes + lane)[draw / 64] |= positive << (draw % 64);
            }
            drawn.push(rows);
        }
        // 64 levels at a time are turned into a word for each row, drawn, and turned back.
        for first in (0..n_levels).step_by(64) {
            let levels = first..n_levels.min(first + 64);
            let square = |word| transposed(levels.clone().map(|level| data.sets.get(level)[word]));
            let by_row: Vec<u64> = (0..data.sets.width()).flat_map(square).collect();
            for (lane, rows) in drawn.iter().enumerate() {
                for (word, rows) in rows.chunks(64).enumerate() {
                    let by_level = transposed(rows.iter().map(|&row| by_row[row as usize]));
                    for (level, bits) in levels.clone().zip(by_level) {
                        sets.get_mut(level * n_lanes + lane)[word] = bits;
                    }
                }
            }
        }
        let subsets =
            (0..=LONGEST).map(|length| std::array::from_fn(|size| subsets(length, size + 1))).collect();
        Ok(Some(Self { subsets, sets, n_lanes }))
    }

    pub fn scratch(&self) -> Scratch {
        let counts = vec![[0; LINE]; self.subsets[LONGEST][EXACT - 1].len()];
        Scratch { terms: RowSets::empty(TERMS, self.sets.n_rows()), rests: vec![0; counts.len()], counts }
    }

    /// So few open lanes are quicker one by one, even if they are pure.
    pub fn few(&self) -> u32 {
        (64 / self.sets.width()) as u32
    }

    /// Starts to fetch a lane's sets, which are seldom in the cache.
    #[inline(always)]
    pub fn expect(&self, rule: &[u32], lane: usize) {
        rule.iter().for_each(|&level| prefetch(self.sets.get(level as usize * self.n_lanes + lane)));
    }

    /// The subset that the rule becomes, given that none of fewer than `size` conditions qualifies.
    pub fn prune(
        &self,
        rule: &[u32],
        lane: usize,
        size: usize,
        tolerated: f32,
        scratch: &mut Scratch,
    ) -> u64 {
        let search = match self.sets.width() {
            8 => Self::search::<8>,
            16 => Self::search::<16>,
            24 => Self::search::<24>,
            32 => Self::search::<32>,
            _ => Self::search::<64>,
        };
        search(self, rule, lane, size, tolerated, scratch)
    }

    fn search<const WORDS: usize>(
        &self,
        rule: &[u32],
        lane: usize,
        size: usize,
        tolerated: f32,
        Scratch { terms, counts, rests }: &mut Scratch,
    ) -> u64 {
        let (sets, terms) =
            (self.sets.words().as_chunks::<WORDS>().0, terms.words_mut().as_chunks_mut::<WORDS>().0);
        Width::chosen().vectorize(
            #[inline(always)]
            || {
                let positives = Positives::new(&sets[sets.len() - self.n_lanes + lane]);
                for (at, &level) in rule.iter().enumerate() {
                    terms[term(at, at)] = sets[level as usize * self.n_lanes + lane];
                }
                for next in size..rule.len().min(EXACT + 1) {
                    if next == size.max(3) {
                        for pair in &self.subsets[rule.len()][1] {
                            let [a, b] = pair.terms.map(usize::from);
                            let at = term(pair.bits.trailing_zeros() as usize, pair.bits.ilog2() as usize);
                            terms[at] = shared(&terms[a], &terms[b]);
                        }
                    }
                    let subsets = &self.subsets[rule.len()][next - 1];
                    for ((count, rest), Subset { terms: [a, b], .. }) in
                        counts.iter_mut().zip(&mut *rests).zip(subsets)
                    {
                        let (a, b) = (&terms[usize::from(*a)], &terms[usize::from(*b)]);
                        (*count, *rest) = positives.counted(|word| a[word] & b[word]);
                    }
                    if let Some(at) = winner(&counts[..subsets.len()], rests, tolerated) {
                        return u64::from(subsets[at].bits);
                    }
                }
                let mut subset: u64 = !0 >> (64 - rule.len());
                for length in (EXACT + 2..=rule.len()).rev() {
                    let (hits, near) = hits_and_near_misses(ones(subset).map(|at| &terms[term(at, at)]));
                    // Column order drops the last condition first.
                    for (place, at) in ones(subset).enumerate() {
                        let set = &terms[term(at, at)];
                        (counts[length - 1 - place], rests[length - 1 - place]) =
                            positives.counted(|word| hits[word] | near[word] & !set[word]);
                    }
                    match winner(&counts[..length], rests, tolerated)
                        .and_then(|at| ones(subset).nth(length - 1 - at))
                    {
                        Some(dropped) => subset ^= 1 << dropped,
                        None => break,
                    }
                }
                subset
            },
        )
    }
}

/// A lane's positive draws. They are its last, so only one word holds both classes, and needs a second count.
struct Positives<const WORDS: usize> {
    first_word: usize,
    in_first_word: u64,
    /// All ones for the words after it.
    later: [u64; WORDS],
}

impl<const WORDS: usize> Positives<WORDS> {
    #[inline(always)]
    fn new(set: &[u64; WORDS]) -> Self {
        let first_word = set.iter().position(|&word| word != 0).unwrap_or(WORDS - 1);
        let mut later = [0; WORDS];
        later[first_word + 1..].fill(!0);
        // A compiler that knows the first mask to be zero breaks up the vectors around it.
        Self { first_word, in_first_word: set[first_word], later: std::hint::black_box(later) }
    }

    #[inline(always)]
    fn counted(&self, draws: impl Fn(usize) -> u64) -> (Counts, u32) {
        let mut sums = [0u64; LINE];
        for line in 0..WORDS / LINE {
            for (word, sum) in (line * LINE..).zip(&mut sums) {
                let count = u64::from(draws(word).count_ones());
                *sum += count | count << 16 & self.later[word];
            }
        }
        let mut counts = [0; LINE];
        for word in 0..LINE {
            counts[word] = sums[word] as u32;
        }
        (counts, (draws(self.first_word) & self.in_first_word).count_ones() << 16)
    }
}

/// The same contest, in the same arithmetic, as for tallies: each entrant becomes one number to minimise.
#[inline(always)]
fn winner(counts: &[Counts], rests: &[u32], tolerated: f32) -> Option<usize> {
    let mut best = u64::MAX;
    for (at, (parts, rest)) in counts.iter().zip(rests).enumerate() {
        let both = parts.iter().sum::<u32>() + rest;
        let (count, positives) = ((both & 0xffff) as i32, (both >> 16) as i32);
        let spread = positives.min(count - positives) as f32 / count as f32;
        best = best.min(u64::from(spread.to_bits()) << 32 | u64::from(!both & 0xffff) << 16 | at as u64);
    }
    (f32::from_bits((best >> 32) as u32) <= tolerated).then_some(best as usize & 0xffff)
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
