//! What is known about the rows besides their features.

use crate::effects::Effects;
use crate::{Result, ensure};

#[derive(Clone, Copy)]
pub enum Response<'a> {
    Classes {
        labels: &'a [u32],
        count: usize,
    },
    /// `width` numbers a row, row after row.
    Numbers {
        values: &'a [f64],
        width: usize,
    },
    /// These have no scores of their own. Each node fits a model to its rows, and takes the model's scores.
    Effects(&'a Effects<'a>),
}

impl Response<'_> {
    /// The number of classes, or of numbers a row.
    pub fn width(&self) -> usize {
        match *self {
            Self::Classes { count: width, .. } | Self::Numbers { width, .. } => width,
            Self::Effects(_) => 1,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Weights<'a> {
    Equal,
    /// Whole numbers: a row of weight k acts as k rows.
    Frequency(&'a [f64]),
    /// Each row counts once, and the scale does not matter.
    Importance(&'a [f64]),
}

impl<'a> Weights<'a> {
    pub fn frequencies(self) -> Option<&'a [f64]> {
        if let Self::Frequency(weights) = self { Some(weights) } else { None }
    }

    pub fn importances(self) -> Option<&'a [f64]> {
        if let Self::Importance(weights) = self { Some(weights) } else { None }
    }

    pub fn weighting(self) -> Weighting<'a> {
        Weighting { weights: self.frequencies().or(self.importances()), counts: self.frequencies() }
    }
}

/// By row: its weight in sums, and how many rows it counts as. Both are 1 where absent.
#[derive(Clone, Copy, Default)]
pub struct Weighting<'a> {
    pub weights: Option<&'a [f64]>,
    pub counts: Option<&'a [f64]>,
}

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub response: Response<'a>,
    pub weights: Weights<'a>,
    /// Rows are only compared within a block.
    pub blocks: Option<&'a [u32]>,
    /// Rows of one group, such as the tests of an article, may agree for reasons of their own.
    pub groups: Option<&'a [u32]>,
}

impl Sample<'_> {
    /// Checks what the algorithms index and divide by.
    pub fn validate(&self, n_rows: usize) -> Result<()> {
        let sound_response = match self.response {
            Response::Classes { labels, count } => {
                labels.len() == n_rows && labels.iter().all(|&label| (label as usize) < count)
            }
            Response::Numbers { values, width } => {
                width > 0 && values.len() == n_rows * width && values.iter().all(|value| value.is_finite())
            }
            Response::Effects(effects) => {
                effects.validate()?;
                effects.values.len() == n_rows
            }
        };
        ensure!(n_rows > 0 && sound_response, "the response must hold a known value for each row");
        ensure!(
            self.weights.weighting().weights.is_none_or(|weights| {
                weights.len() == n_rows && weights.iter().all(|&weight| weight > 0.0 && weight.is_finite())
            }),
            "each row needs a positive weight"
        );
        for codes in [self.blocks, self.groups].into_iter().flatten() {
            let sound = codes.len() == n_rows && codes.iter().all(|&code| (code as usize) < n_rows);
            ensure!(sound, "blocks and groups must be numbered from 0, one number a row");
        }
        Ok(())
    }

    /// The number of groups, if the rows have any.
    pub fn n_groups(&self) -> Option<usize> {
        self.groups?.iter().max().map(|&last| last as usize + 1)
    }

    /// Whether rows can be shuffled only within strata.
    pub fn is_stratified(&self) -> bool {
        self.blocks.is_some() || self.groups.is_some() || self.weights.importances().is_some()
    }
}
