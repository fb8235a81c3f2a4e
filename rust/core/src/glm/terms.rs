//! How a row of the table becomes the terms of a model.

use super::design::Design;
use super::factor::Factor;
use crate::data::Table;
use crate::{Result, ensure};

/// Standardised values are held within this, so that no square or sum overflows.
const FARTHEST: f64 = 1e60;
/// Fewer indicators than this are quicker as columns.
const FEWEST_INDICATORS: usize = 24;

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// 1 where the feature has the level numbered `centre`, and otherwise 0.
    Level,
    Linear,
    Square,
    /// Rises from 0 at `centre` to 1 at `centre + scale`, and is flat on both sides.
    Ramp,
}

#[derive(Debug, Clone, Copy)]
pub struct Term {
    pub feature: usize,
    pub shape: Shape,
    pub centre: f64,
    pub scale: f64,
    /// The term's value where the feature is missing, or has a level not seen in training.
    pub fill: f64,
}

impl Term {
    #[inline]
    fn of(&self, cell: f64) -> f64 {
        let standardised = || ((cell - self.centre) / self.scale).clamp(-FARTHEST, FARTHEST);
        match self.shape {
            _ if cell.is_nan() => self.fill,
            Shape::Level if cell < 0.0 => self.fill,
            Shape::Level => f64::from(cell == self.centre),
            Shape::Linear => standardised(),
            Shape::Square => standardised() * standardised(),
            Shape::Ramp => standardised().clamp(0.0, 1.0),
        }
    }
}

/// A table seen through a model's terms. The intercept comes first.
pub struct Terms<'a> {
    pub(super) table: Table<'a>,
    terms: Vec<Term>,
}

impl<'a> Terms<'a> {
    pub fn new(table: Table<'a>, terms: Vec<Term>) -> Result<Self> {
        let sound = |term: &Term| {
            term.feature < table.n_features()
                && term.scale > 0.0
                && [term.centre, term.scale, term.fill].iter().all(|number| number.is_finite())
        };
        ensure!(terms.iter().all(sound), "the model is damaged: a term is out of range");
        Ok(Self { table, terms })
    }

    /// The number of terms, with the intercept.
    pub fn count(&self) -> usize {
        1 + self.terms.len()
    }

    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        let values = self.terms.iter().map(move |term| term.of(self.table.value(row, term.feature)));
        std::iter::once(1.0).chain(values)
    }

    /// The terms without the indicators of the predictor that has the most, if it has many, and those.
    pub(super) fn split(&self) -> (Self, Option<Indicators>) {
        let is_level = |term: &Term| matches!(term.shape, Shape::Level);
        let runs = self
            .terms
            .chunk_by(|a, b| a.feature == b.feature && is_level(a) && is_level(b) && a.centre < b.centre);
        let widest = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= FEWEST_INDICATORS);
        let mut terms = self.terms.clone();
        let indicators = widest.map(|run| {
            let first = self.terms.iter().position(|term| std::ptr::eq(term, &run[0])).unwrap_or(0);
            Indicators { first: 1 + first, terms: terms.drain(first..first + run.len()).collect() }
        });
        (Self { table: self.table, terms }, indicators)
    }

    /// A design of `height` rows that begins with these.
    pub(super) fn design(&self, rows: impl Iterator<Item = usize>, height: usize) -> Design {
        let mut design = Design::zeros(height, self.count());
        rows.enumerate().for_each(|(position, row)| design.set_row(position, self.row(row)));
        design
    }
}

/// The terms of one predictor's levels, in ascending order.
pub(super) struct Indicators {
    /// The position of the first among all coefficients.
    first: usize,
    terms: Vec<Term>,
}

impl Indicators {
    pub fn factor(&self, n_rows: usize) -> Factor {
        Factor::new(self.terms.iter().map(|term| term.fill).collect(), n_rows)
    }

    /// Each row's slot in a [`Factor`].
    pub fn slots(&self, table: &Table) -> Vec<u32> {
        let slot = |cell: f64| match self.terms.binary_search_by(|term| term.centre.total_cmp(&cell)) {
            _ if cell.is_nan() || cell < 0.0 => self.terms.len(),
            found => found.unwrap_or(self.terms.len() + 1),
        };
        crate::memory::collected(
            (0..table.n_rows()).map(|row| slot(table.value(row, self.terms[0].feature)) as u32),
        )
    }

    /// Puts their values behind those of all other terms, where a design has them.
    pub fn move_last(&self, values: &mut [f64]) {
        values[self.first..].rotate_left(self.terms.len());
    }

    pub fn move_back(&self, values: &mut [f64]) {
        values[self.first..].rotate_right(self.terms.len());
    }
}
