//! Sets of rows, one bit a row.

use crate::{Result, ensure};

/// Words in a cache line, and in the widest vector.
pub const LINE: usize = 8;

/// Sets of the same rows, each starting on a cache line.
pub struct RowSets {
    n_rows: usize,
    n_sets: usize,
    storage: Vec<u64>,
    start: usize,
}

impl RowSets {
    pub fn empty(n_sets: usize, n_rows: usize) -> Self {
        let storage = crate::memory::zeros::<u64>(n_sets * Self::words_for(n_rows) + LINE);
        let start = storage.as_ptr().align_offset(8 * LINE).min(LINE);
        Self { n_rows, n_sets, storage, start }
    }

    pub fn from_words(words: &[u64], n_rows: usize) -> Result<Self> {
        let width = Self::words_for(n_rows);
        ensure!(width > 0 && words.len().is_multiple_of(width), "the sets do not fit the number of rows");
        let mut sets = Self::empty(words.len() / width, n_rows);
        sets.words_mut().copy_from_slice(words);
        let everyone = sets.everyone();
        words.chunks(width).try_for_each(|set| {
            ensure!(count_both(set, &everyone) == count(set), "a set holds a row that does not exist");
            Ok(())
        })?;
        Ok(sets)
    }

    pub fn words_for(n_rows: usize) -> usize {
        n_rows.div_ceil(64).next_multiple_of(LINE)
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub fn n_sets(&self) -> usize {
        self.n_sets
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        Self::words_for(self.n_rows)
    }

    pub fn words(&self) -> &[u64] {
        &self.storage[self.start..][..self.n_sets * self.width()]
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u64] {
        let length = self.n_sets * self.width();
        &mut self.storage[self.start..][..length]
    }

    #[inline(always)]
    pub fn get(&self, set: usize) -> &[u64] {
        &self.storage[self.start + set * self.width()..][..self.width()]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, set: usize) -> &mut [u64] {
        let width = self.width();
        &mut self.storage[self.start + set * width..][..width]
    }

    /// Makes set `target` the rows that set `source` shares with `other`.
    #[inline(always)]
    pub fn narrow(&mut self, target: usize, source: usize, other: &[u64]) {
        let width = self.width();
        let spans = [target, source].map(|set| set * width..(set + 1) * width);
        let [target, source] = self.words_mut().get_disjoint_mut(spans).expect("two different sets");
        target.iter_mut().zip(&*source).zip(other).for_each(|((word, a), b)| *word = a & b);
    }

    pub fn everyone(&self) -> Vec<u64> {
        (0..self.width()).map(|word| rows_below(self.n_rows, word)).collect()
    }

    /// The rows that meet all the conditions.
    pub fn cover(&self, conditions: impl IntoIterator<Item = u32>) -> Vec<u64> {
        let mut cover = self.everyone();
        conditions.into_iter().for_each(|level| keep(&mut cover, self.get(level as usize)));
        cover
    }
}

/// One word of the set of all rows below `end`.
#[inline(always)]
pub fn rows_below(end: usize, word: usize) -> u64 {
    !u64::MAX.unbounded_shl(end.saturating_sub(64 * word) as u32)
}

#[inline(always)]
pub fn keep(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

/// Makes `set` the rows that `first` shares with all the others.
#[inline(always)]
pub fn overlap<'a>(set: &mut [u64], first: &[u64], others: impl Iterator<Item = &'a [u64]>) {
    set.copy_from_slice(first);
    for other in others {
        keep(set, other);
    }
}

/// The rows that are in all the sets, and those that miss just one.
#[inline(always)]
pub fn hits_and_near_misses<'a, const WORDS: usize>(
    sets: impl Iterator<Item = &'a [u64; WORDS]>,
) -> ([u64; WORDS], [u64; WORDS]) {
    let (mut hits, mut near) = ([!0; WORDS], [0; WORDS]);
    for set in sets {
        for word in 0..WORDS {
            near[word] = near[word] & set[word] | hits[word] & !set[word];
            hits[word] &= set[word];
        }
    }
    (hits, near)
}

#[inline(always)]
pub fn remove(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
}

#[inline(always)]
pub fn count(set: &[u64]) -> usize {
    count_both(set, set)
}

#[inline(always)]
pub fn count_both(a: &[u64], b: &[u64]) -> usize {
    let mut total = 0;
    for (a, b) in a.iter().zip(b) {
        total += (a & b).count_ones() as usize;
    }
    total
}

#[inline(always)]
pub fn contains(set: &[u64], row: usize) -> bool {
    set[row / 64] >> (row % 64) & 1 == 1
}

/// The positions of the set bits, ascending.
#[inline(always)]
pub fn ones(bits: impl Into<u128>) -> impl Iterator<Item = usize> {
    let bits = bits.into();
    let (mut word, mut high, mut first) = (bits as u64, (bits >> 64) as u64, 0);
    std::iter::from_fn(move || {
        if word == 0 {
            (word, high, first) = (high, 0, 64);
        }
        let position = (word != 0).then(|| first + word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

pub fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(index, &word)| ones(word).map(move |bit| 64 * index + bit))
}

/// [`members`] for hot loops. `room` needs `64 * set.len() + 16` places.
#[inline(always)]
pub fn list<'a>(set: &[u64], room: &'a mut [u32]) -> &'a [u32] {
    #[cfg(target_arch = "x86_64")]
    if *CAN_COMPRESS {
        // SAFETY: the processor has the instructions.
        return unsafe { list_by_compressing(set, room) };
    }
    list_by_counting_zeros(set, room)
}

#[cfg(target_arch = "x86_64")]
static CAN_COMPRESS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    crate::simd::Width::chosen().name == "avx512" && is_x86_feature_detected!("avx512vbmi2")
});

/// One instruction packs the positions of a word's bits.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
fn list_by_compressing<'a>(set: &[u64], room: &'a mut [u32]) -> &'a [u32] {
    use std::arch::x86_64::*;
    let positions: __m512i = pulp::cast(std::array::from_fn::<u8, 64, _>(|position| position as u8));
    let mut length = 0;
    for (index, word) in occupied(set) {
        let first = _mm512_set1_epi32(64 * index as i32);
        let (mut packed, mut at) = (_mm512_maskz_compress_epi8(word, positions), length);
        length += word.count_ones() as usize;
        loop {
            let rows = _mm512_add_epi32(first, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed)));
            room[at..at + 16].copy_from_slice(&pulp::cast::<_, [u32; 16]>(rows));
            at += 16;
            if at >= length {
                break;
            }
            packed = _mm512_alignr_epi32::<4>(packed, packed);
        }
    }
    &room[..length]
}

#[inline(always)]
fn list_by_counting_zeros<'a>(set: &[u64], room: &'a mut [u32]) -> &'a [u32] {
    let mut length = 0;
    for (index, mut word) in occupied(set) {
        let mut at = length;
        length += word.count_ones() as usize;
        // Writing four at a time, past the end if need be, spares a hard branch for each row.
        while word != 0 {
            for place in &mut room[at..at + 4] {
                *place = 64 * index as u32 + word.trailing_zeros();
                word &= word.wrapping_sub(1);
            }
            at += 4;
        }
    }
    &room[..length]
}

/// The words that are not zero, with their positions, found 64 at a time without a branch.
#[inline(always)]
fn occupied(set: &[u64]) -> impl Iterator<Item = (usize, u64)> {
    let (mut next, mut left) = (0, 0u64);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while left == 0 {
                for (index, &word) in
                    set.get(next..).filter(|rest| !rest.is_empty())?.iter().take(64).enumerate()
                {
                    left |= u64::from(word != 0) << index;
                }
                next += 64;
            }
            let index = next - 64 + left.trailing_zeros() as usize;
            left &= left - 1;
            Some((index, set[index]))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;

    #[test]
    fn all_listings_agree_at_every_density() {
        let mut stream = Seed(0).stream();
        for density in [0.0, 0.003, 0.1, 0.9, 1.0] {
            let rows: Vec<u32> = (0..5000).filter(|_| stream.uniform() < density).collect();
            let mut set = vec![0; RowSets::words_for(5000)];
            rows.iter().for_each(|&row| set[row as usize / 64] |= 1 << (row % 64));
            let mut room = vec![0; 64 * set.len() + 16];
            assert_eq!(list(&set, &mut room), rows);
            assert_eq!(list_by_counting_zeros(&set, &mut room), rows);
            assert!(members(&set).eq(rows.iter().map(|&row| row as usize)));
        }
    }

    #[test]
    fn rows_beyond_the_last_are_refused() {
        assert!(RowSets::from_words(&[0b111, 0, 0, 0, 0, 0, 0, 0], 3).is_ok());
        assert!(RowSets::from_words(&[0b1000, 0, 0, 0, 0, 0, 0, 0], 3).is_err());
    }
}
