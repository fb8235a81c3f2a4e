//! Each feature's scores: mid-ranks, values or level numbers, in the narrowest type that holds them.

use super::{Keyed, Sorter};
use crate::memory::Room;
use crate::simd::prefetch;

pub trait Score: Copy {
    /// The score, or NaN if it is missing.
    fn get(self) -> f64;
    /// The score, given that it is not missing.
    fn known(self) -> f64;
    fn of(score: f64) -> Self;
}

macro_rules! whole_score {
    ($($type:ty),*) => {$(
        impl Score for $type {
            #[inline(always)]
            fn get(self) -> f64 {
                if self == Self::MAX { f64::NAN } else { f64::from(self) }
            }
            #[inline(always)]
            fn known(self) -> f64 {
                f64::from(self)
            }
            #[inline(always)]
            fn of(score: f64) -> Self {
                if score.is_nan() { Self::MAX } else { score as Self }
            }
        }
    )*};
}
whole_score!(u16, i32);

impl Score for f64 {
    #[inline(always)]
    fn get(self) -> f64 {
        self
    }
    #[inline(always)]
    fn known(self) -> f64 {
        self
    }
    #[inline(always)]
    fn of(score: f64) -> Self {
        score
    }
}

pub enum Store {
    Small(Vec<u16>),
    Large(Vec<i32>),
    Real(Vec<f64>),
    /// Rows that are not listed score zero.
    Sparse {
        rows: Vec<u32>,
        scores: Vec<f64>,
    },
}

/// Evaluates `$dense` with `$scores` bound to a dense store of any type, or else the last arm.
#[macro_export]
macro_rules! match_store {
    ($store:expr, $scores:ident => $dense:expr, $($sparse:tt)+) => {
        match $store {
            $crate::data::Store::Small($scores) => $dense,
            $crate::data::Store::Large($scores) => $dense,
            $crate::data::Store::Real($scores) => $dense,
            $($sparse)+
        }
    };
}

pub struct Feature {
    pub store: Store,
    /// The number of levels, if the feature is unordered.
    pub levels: Option<usize>,
    pub has_missing: bool,
}

/// A feature's scores in some rows, less a common score, without the rows in which that leaves zero.
#[derive(Default)]
pub struct Entries {
    pub positions: Vec<u32>,
    /// NaN where missing.
    pub scores: Vec<f64>,
}

impl Entries {
    /// Takes the candidates that are marked, without a branch.
    #[inline(always)]
    fn keep(&mut self, candidates: impl ExactSizeIterator<Item = (u32, f64, bool)>) {
        self.positions.with_room(candidates.len()).resize(candidates.len(), 0);
        self.scores.with_room(candidates.len()).resize(candidates.len(), 0.0);
        let (positions, scores, mut count) = (&mut self.positions[..], &mut self.scores[..], 0);
        for (position, score, marked) in candidates {
            (positions[count], scores[count]) = (position, score);
            count += usize::from(marked);
        }
        self.positions.truncate(count);
        self.scores.truncate(count);
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.positions.iter().map(|&position| position as usize).zip(self.scores.iter().copied())
    }
}

impl Feature {
    /// Starts to load a sparse feature. Called for many in a row, their waits for memory overlap.
    #[inline(always)]
    pub fn warm(&self) {
        if let Store::Sparse { rows, scores } = &self.store {
            prefetch(rows);
            prefetch(scores);
        }
    }

    #[inline(always)]
    pub fn score(&self, row: usize) -> f64 {
        match_store!(&self.store, scores => scores[row].get(),
            Store::Sparse { rows, scores } => rows.binary_search(&(row as u32)).map_or(0.0, |entry| scores[entry]))
    }

    /// Replaces the contents of `out` by the score of each of the ascending `rows`.
    #[inline(always)]
    pub fn gather(&self, rows: &[u32], out: &mut Vec<f64>) {
        out.clear();
        out.with_room(rows.len());
        match_store!(&self.store, scores => out.extend(rows.iter().map(|&row| scores[row as usize].get())),
            Store::Sparse { rows: listed, scores } => {
                out.resize(rows.len(), 0.0);
                intersect(rows, listed, |position, entry| out[position] = scores[entry]);
            }
        );
    }

    /// `places`, unless empty, gives each of `rows` its position, and anything to the table's other rows.
    #[inline]
    pub fn entries(&self, rows: &[u32], places: &[u32], out: &mut Entries) {
        match_store!(&self.store, scores => dense_entries(scores, rows, out),
            Store::Sparse { rows: listed, scores } if !places.is_empty() && listed.len() < 8 * rows.len() => {
                out.keep(listed.iter().zip(scores).map(|(&row, &score)| {
                    let position = places[row as usize].min(rows.len() as u32 - 1);
                    (position, score, rows[position as usize] == row)
                }));
            }
            Store::Sparse { rows: listed, scores } => {
                out.positions.clear();
                out.scores.clear();
                intersect(rows, listed, |position, entry| {
                    out.positions.push(position as u32);
                    out.scores.push(scores[entry]);
                });
            }
        );
    }

    /// The positions of `rows`, in none of which the feature is missing, in the order of their scores.
    pub fn sorted<'a>(&self, rows: &[u32], sorter: &'a mut Sorter, buffer: &mut Vec<f64>) -> &'a [Keyed] {
        match &self.store {
            Store::Small(scores) => sorter.by_key(rows.iter().map(|&row| u32::from(scores[row as usize]))),
            Store::Large(scores) => sorter.by_key(rows.iter().map(|&row| scores[row as usize] as u32)),
            Store::Real(_) | Store::Sparse { .. } => {
                self.gather(rows, buffer);
                sorter.by_value(buffer)
            }
        }
    }
}

fn dense_entries<T: Score>(scores: &[T], rows: &[u32], out: &mut Entries) {
    // Any known score would do. One that most rows share leaves the fewest entries.
    let score = |row: &u32| scores[*row as usize].get();
    let glimpse: [f64; 9] = std::array::from_fn(|step| score(&rows[step * rows.len() / 9]));
    let commonest =
        glimpse.iter().max_by_key(|&value| glimpse.iter().filter(|&other| other == value).count());
    let common = commonest.copied().into_iter().chain(rows.iter().map(score)).find(|value| !value.is_nan());

    let common = common.unwrap_or(0.0);
    out.keep(
        rows.iter()
            .enumerate()
            .map(|(position, row)| (position as u32, score(row) - common, score(row) != common)),
    );
}

/// Calls `found(position, entry)` wherever `rows[position] == listed[entry]`. Both ascend; `rows` may repeat.
fn intersect(rows: &[u32], listed: &[u32], mut found: impl FnMut(usize, usize)) {
    if rows.len() <= listed.len() {
        for (position, row) in rows.iter().enumerate() {
            listed.binary_search(row).into_iter().for_each(|entry| found(position, entry));
        }
        return;
    }
    for (entry, row) in listed.iter().enumerate() {
        let first = rows.partition_point(|other| other < row);
        (first..rows.len())
            .take_while(|&position| rows[position] == *row)
            .for_each(|position| found(position, entry));
    }
}
