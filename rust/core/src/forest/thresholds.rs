//! A forest's threshold is the training value halfway in rank between the two sides, so that no change of
//! scale moves it.

use crate::data::{Feature, Score, Sorter, Store};
use crate::memory::{self, Room};

/// Bits are worth it up to this many for each row. Only large frequencies need more.
const MOST_BITS_PER_ROW: usize = 32;

/// An ordered feature's distinct training values, ascending.
pub struct Distinct {
    /// A row that holds each.
    rows: Vec<u32>,
    places: Places,
}

/// Takes a score to its place among the distinct ones.
enum Places {
    /// A bit for each half of a rank's score that occurs, 32 to a word, beside the count of all earlier bits.
    Ranks(Vec<[u32; 2]>),
    Scores(Vec<f64>),
}

#[derive(Default)]
pub struct Scratch {
    sorter: Sorter,
    rows: Vec<u32>,
    scores: Vec<f64>,
}

impl Distinct {
    pub fn new(feature: &Feature, n_rows: usize, scratch: &mut Scratch) -> Self {
        let of_ranks = match &feature.store {
            _ if feature.levels.is_some() => {
                Some(Self { rows: Vec::new(), places: Places::Scores(Vec::new()) })
            }
            Store::Small(scores) => Self::of_ranks(scores, u16::MAX),
            Store::Large(scores) => Self::of_ranks(scores, i32::MAX),
            _ => None,
        };
        of_ranks.unwrap_or_else(|| Self::by_sorting(feature, n_rows, scratch))
    }

    /// Distinct mid-ranks lie at least 1 apart, and so their scores at least 2.
    fn of_ranks<T: Score + Ord + Into<i64>>(scores: &[T], missing: T) -> Option<Self> {
        let half = |score: T| score.into() as usize / 2;
        let last = half(scores.iter().map(|&score| if score == missing { T::of(0.0) } else { score }).max()?);
        if last > MOST_BITS_PER_ROW * scores.len() {
            return None;
        }
        // Missing values go to a spare end. A row is stored plus 1, so that 0 is none.
        let mut rows = memory::zeros::<u32>(last + 2);
        (1..).zip(scores).for_each(|(row, &score)| rows[half(score).min(last + 1)] = row);
        let (mut words, mut count) = (memory::filled([0; 2], last / 32 + 1), 0);
        for (first, word) in (0..).step_by(32).zip(&mut words) {
            let (mut bits, earlier) = (0, count as u32);
            for at in first..(first + 32).min(last + 1) {
                let row = rows[at];
                rows[count] = row.wrapping_sub(1);
                bits |= u32::from(row > 0) << (at % 32);
                count += usize::from(row > 0);
            }
            *word = [bits, earlier];
        }
        Some(Self { rows: memory::collected(rows[..count].iter().copied()), places: Places::Ranks(words) })
    }

    fn by_sorting(feature: &Feature, n_rows: usize, Scratch { sorter, rows, scores }: &mut Scratch) -> Self {
        rows.clear();
        scores.clear();
        let mut add = |row: u32, score: f64| {
            if !score.is_nan() {
                rows.with_room(rows.len() + 1).push(row);
                scores.with_room(scores.len() + 1).push(score);
            }
        };
        if let Store::Sparse { rows: listed, scores } = &feature.store {
            listed.iter().zip(scores).for_each(|(&row, &score)| add(row, score));
            let unlisted = (0..n_rows as u32).find(|&row| listed.get(row as usize) != Some(&row));
            unlisted.into_iter().for_each(|row| add(row, 0.0));
        } else {
            (0..n_rows).for_each(|row| add(row as u32, feature.score(row)));
        }
        let sorted = sorter.by_value(scores);
        let firsts = || sorted.chunk_by(|a, b| a.key() == b.key()).map(|ties| ties[0].position());
        Self {
            rows: memory::collected(firsts().map(|at| rows[at])),
            places: Places::Scores(memory::collected(firsts().map(|at| scores[at]))),
        }
    }

    /// A row whose value lies halfway between those with these two scores.
    #[inline(always)]
    pub fn row_between(&self, left: f64, right: f64) -> usize {
        let place = |score: f64| match &self.places {
            Places::Ranks(words) => {
                let half = score as usize / 2;
                let [bits, earlier] = words[half / 32];
                (earlier + (bits & !(!0 << (half % 32))).count_ones()) as usize
            }
            Places::Scores(scores) => scores.partition_point(|&other| other < score),
        };
        self.rows[place(left).midpoint(place(right))] as usize
    }
}
