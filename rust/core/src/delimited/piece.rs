//! Reads a run of whole lines.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};
use ndarray::ArrayViewMut2;

use super::number::plain_number;
use super::{Format, Kind};
use crate::parallel::Job;
use crate::{Error, Result, ensure};

/// Stands in a last row of its own, unless an open quotation swallows it.
const END: &[u8] = b"\0";
const ROWS_PER_CHECK: usize = 1024;

pub struct Piece {
    pub n_rows: usize,
    pub room: usize,
    pub kinds: Vec<Kind>,
    /// For each column, its cells of text one after another, and their lengths.
    texts: Vec<(Vec<u8>, Vec<usize>)>,
}

impl Piece {
    pub fn read(
        format: &Format,
        text: &[u8],
        kinds: &[Kind],
        mut values: ArrayViewMut2<f64>,
        job: &Job,
    ) -> Result<Self> {
        let (width, room) = values.dim();
        let mut piece =
            Self { n_rows: 0, room, kinds: kinds.to_vec(), texts: vec![Default::default(); width] };
        let mut reader = ReaderBuilder::new()
            .delimiter(format.separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.chain(&b"\n"[..]).chain(END));
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(|error| Error::Invalid(error.to_string()))? {
            if record.as_slice() == END || record.as_slice().trim_ascii().is_empty() {
                continue;
            }
            let line = || format.lines_above + first_line(text, &record);
            ensure!(
                !record.as_slice().ends_with(END),
                "A quotation mark opens in row {} and never closes.",
                line()
            );
            ensure!(
                (width..record.len()).all(|extra| record[extra].trim_ascii().is_empty()),
                "Row {} has more cells than the {width} column names. Put quotation marks around cells that \
                 hold {:?}, or use --separator or --header-row.",
                line(),
                char::from(format.separator)
            );
            ensure!(piece.n_rows < room, "Its lines end in more than one way.");
            if piece.n_rows.is_multiple_of(ROWS_PER_CHECK) {
                job.check()?;
            }
            let mut cells = record.iter();
            let columns = piece.kinds.iter_mut().zip(&mut piece.texts);
            for ((kind, (bytes, lengths)), value) in columns.zip(values.column_mut(piece.n_rows)) {
                let cell = cells.next().unwrap_or_default().trim_ascii();
                if let Some((number, seen)) =
                    (*kind != Kind::Text).then(|| plain_number(cell, format)).flatten()
                {
                    (*value, *kind) = (number, seen.max(*kind));
                } else {
                    *kind = Kind::Text;
                    bytes.extend_from_slice(cell);
                    lengths.push(cell.len());
                }
            }
            piece.n_rows += 1;
        }
        Ok(piece)
    }

    /// Whether it took each column of text as such from its first row on.
    pub fn has_all_text(&self, kinds: &[Kind]) -> bool {
        kinds
            .iter()
            .zip(&self.texts)
            .all(|(&kind, (_, lengths))| kind != Kind::Text || lengths.len() == self.n_rows)
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &[u8]> {
        let (bytes, lengths) = &self.texts[column];
        lengths.iter().scan(&bytes[..], |rest, &length| rest.split_off(..length))
    }
}

/// From 1. The reader's position stands before any empty lines that it skipped.
fn first_line(text: &[u8], record: &ByteRecord) -> usize {
    let start = record.position().map_or(0, |position| position.byte() as usize).min(text.len());
    let skipped = text[start..].iter().take_while(|&&byte| byte == b'\n').count();
    memchr::memchr_iter(b'\n', &text[..start]).count() + skipped + 1
}
