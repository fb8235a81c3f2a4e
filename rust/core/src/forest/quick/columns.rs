//! The features that the quick search can take: dense, known in every row, and with whole scores.

use std::ops::RangeInclusive;

use crate::data::{Feature, Store};
use crate::memory;

/// The most levels, so that a set of them is one word.
pub const FEW_LEVELS: usize = 32;
/// Ranks in a cache line.
pub const PER_LINE: usize = 16;
pub const MOST_LINES: usize = 4;
/// Fewer columns stay in the cache as they are. More would fill more lines of a row than a node reads in columns.
const FEATURES_BY_ROW: RangeInclusive<usize> = 8..=MOST_LINES * PER_LINE;
const ROWS_AT_ONCE: usize = 128;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Small(&'a [u16]),
    /// With its place in a row of [`Columns::by_row`].
    Large(&'a [i32], u32),
    Levels(&'a [u16], usize),
    Other,
}

pub struct Columns<'a> {
    pub all: Vec<Column<'a>>,
    /// A copy of the large columns, with `stride` cells a row, or else empty.
    pub by_row: &'a [i32],
    pub stride: usize,
    /// Wide sparse tables have none, and need not look each feature up.
    pub has_any: bool,
}

impl<'a> Columns<'a> {
    /// The ranks of a tall, narrow table are copied to `spare` row after row, so that a node's stay in the cache.
    pub fn new(features: &'a [Feature], spare: &'a mut Vec<i32>) -> Self {
        let mut all = memory::collected(features.iter().map(Column::of));
        let (has_any, mut large) = (all.iter().any(|column| !matches!(column, Column::Other)), Vec::new());
        for column in &mut all {
            if let Column::Large(scores, place) = column {
                *place = large.len() as u32;
                large.push(*scores);
            }
        }
        if !FEATURES_BY_ROW.contains(&large.len()) {
            return Self { all, by_row: &[], stride: 1, has_any };
        }
        let stride = large.len().next_multiple_of(PER_LINE);
        let n_cells = stride * large[0].len();
        *spare = memory::zeros(n_cells + PER_LINE);
        let start = spare.as_ptr().align_offset(64).min(PER_LINE);
        let by_row = &mut spare[start..][..n_cells];
        for (number, part) in by_row.chunks_mut(ROWS_AT_ONCE * stride).enumerate() {
            for (at, column) in large.iter().enumerate() {
                let rows = part.chunks_exact_mut(stride);
                rows.zip(&column[number * ROWS_AT_ONCE..]).for_each(|(row, &score)| row[at] = score);
            }
        }
        Self { all, by_row, stride, has_any }
    }

    /// The copy of a large column, in which a row's score is at `stride` times its number.
    #[inline(always)]
    pub fn copy(&self, place: u32) -> &'a [i32] {
        &self.by_row[place as usize..][..=self.by_row.len() - self.stride]
    }

    /// Whether there is a copy, and `count` rows are less than one in `gap`.
    #[inline(always)]
    pub fn are_scattered(&self, count: usize, gap: usize) -> bool {
        count * gap * self.stride < self.by_row.len()
    }
}

impl<'a> Column<'a> {
    fn of(feature: &'a Feature) -> Self {
        match (&feature.store, feature.levels) {
            _ if feature.has_missing => Self::Other,
            (Store::Small(scores), None) => Self::Small(scores),
            (Store::Large(scores), None) => Self::Large(scores, 0),
            (Store::Small(codes), Some(count @ ..=FEW_LEVELS)) => Self::Levels(codes, count),
            _ => Self::Other,
        }
    }
}
