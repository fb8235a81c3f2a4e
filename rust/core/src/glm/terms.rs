//! How a row of the table becomes the terms of a model.

use super::design::Design;
use crate::data::Table;
use crate::{Result, ensure};

/// Standardised values are held within this, so that no square or sum overflows.
const FARTHEST: f64 = 1e60;

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    /// 1 where the feature has the level numbered `centre`, and otherwise 0.
    Level,
    Linear,
    Square,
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

    /// A design of `height` rows that begins with these.
    pub(super) fn design(&self, rows: impl Iterator<Item = usize>, height: usize) -> Design {
        let mut design = Design::zeros(height, self.count());
        rows.enumerate().for_each(|(position, row)| design.set_row(position, self.row(row)));
        design
    }
}
