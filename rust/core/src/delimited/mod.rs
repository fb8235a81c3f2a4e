//! Splits delimited text into columns. It reads plain numbers, and lists the distinct cells of other columns.

mod number;
mod piece;

use ndarray::{ArrayViewMut2, Axis};
use rustc_hash::FxHashMap;

use crate::parallel::Job;
use crate::{Error, Result};
use piece::Piece;

const PIECE_BYTES: usize = 1 << 20;

pub struct Format {
    pub separator: u8,
    pub decimal: u8,
    /// Lines before the first row of data.
    pub lines_above: usize,
    /// Cells that mean a missing number, besides the empty one.
    pub missing: Vec<Vec<u8>>,
}

/// Each holds all that those before it hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Whole,
    Real,
    /// Its values are positions among its distinct cells.
    Text,
}

pub struct Split {
    pub n_rows: usize,
    pub kinds: Vec<Kind>,
    /// The distinct cells of each column of text, each followed by a null byte.
    pub cells: Vec<Vec<u8>>,
}

/// How many rows the text can hold.
pub fn most_rows(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count() + usize::from(!text.ends_with(b"\n"))
}

impl Format {
    /// The text below the header.
    pub fn body<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        text.splitn(self.lines_above + 1, |&byte| byte == b'\n').nth(self.lines_above).unwrap_or_default()
    }

    /// Fills `values`, of columns by [`most_rows`]. The text has no null byte and no carriage return.
    pub fn split(
        &self,
        body: &[u8],
        as_text: &[bool],
        mut values: ArrayViewMut2<f64>,
        job: &Job,
    ) -> Result<Split> {
        let mut kinds: Vec<_> =
            as_text.iter().map(|&text| if text { Kind::Text } else { Kind::Whole }).collect();
        let mut piece_bytes = PIECE_BYTES;
        loop {
            let pieces = match self.read_pieces(body, piece_bytes, &kinds, values.view_mut(), job) {
                // A cut may have fallen within quotation marks. Only the whole text shows what is wrong, and where.
                Err(Error::Invalid(_)) if piece_bytes < body.len() => {
                    piece_bytes = body.len();
                    continue;
                }
                outcome => outcome?,
            };
            for piece in &pieces {
                kinds.iter_mut().zip(&piece.kinds).for_each(|(kind, &seen)| *kind = seen.max(*kind));
            }
            // A word below numbers calls for a second pass, which finds no further one.
            if pieces.iter().all(|piece| piece.has_all_text(&kinds)) {
                return joined(&pieces, kinds, values, job);
            }
        }
    }

    fn read_pieces(
        &self,
        mut body: &[u8],
        piece_bytes: usize,
        kinds: &[Kind],
        mut values: ArrayViewMut2<f64>,
        job: &Job,
    ) -> Result<Vec<Piece>> {
        let mut parts = Vec::new();
        while !body.is_empty() {
            let beyond = body.get(piece_bytes..).and_then(|rest| memchr::memchr(b'\n', rest));
            let (text, own);
            (text, body) = body.split_at(beyond.map_or(body.len(), |end| piece_bytes + end + 1));
            (own, values) = values.split_at(Axis(1), most_rows(text));
            parts.push((text, own));
        }
        job.map(parts, |(text, values)| Piece::read(self, text, kinds, values, job))
    }
}

/// Closes the gaps that empty rows left, and numbers the cells of text.
fn joined(pieces: &[Piece], kinds: Vec<Kind>, mut values: ArrayViewMut2<f64>, job: &Job) -> Result<Split> {
    let cells = job.map(values.outer_iter_mut().enumerate(), |(column, values)| {
        let values = values.into_slice().expect("a column is contiguous");
        if kinds[column] == Kind::Text {
            return Ok(Some(numbered(pieces.iter().flat_map(|piece| piece.cells(column)), values)));
        }
        let (mut from, mut to) = (0, 0);
        for piece in pieces {
            if from != to {
                values.copy_within(from..from + piece.n_rows, to);
            }
            (from, to) = (from + piece.room, to + piece.n_rows);
        }
        Ok(None)
    })?;
    let n_rows = pieces.iter().map(|piece| piece.n_rows).sum();
    Ok(Split { n_rows, kinds, cells: cells.into_iter().flatten().collect() })
}

fn numbered<'a>(cells: impl Iterator<Item = &'a [u8]>, values: &mut [f64]) -> Vec<u8> {
    let (mut positions, mut distinct) = (FxHashMap::default(), Vec::new());
    for (cell, value) in cells.zip(values) {
        let next = positions.len() as f64;
        *value = *positions.entry(cell).or_insert_with(|| {
            distinct.extend_from_slice(cell);
            distinct.push(0);
            next
        });
    }
    distinct
}
