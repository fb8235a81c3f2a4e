//! Effect sizes with known sampling variances, several to an article.
//!
//! An effect is its fixed terms, plus a shift of its article, a shift of its own, and its sampling error.

mod estimate;
mod flips;
mod model;
mod reml;
mod rows;
mod search;
#[cfg(test)]
mod tests;

pub use estimate::Estimate;
pub use model::{Heterogeneity, Model};
pub use rows::Rows;
pub(crate) use search::search;

use crate::{Result, ensure};

#[derive(Clone, Copy)]
pub struct Effects<'a> {
    pub values: &'a [f64],
    pub variances: &'a [f64],
    /// Numbered from 0.
    pub articles: &'a [u32],
    /// What a finding must hold given, column after column. The intercept is not among them.
    pub terms: &'a [f64],
    /// On each side of a cut.
    pub fewest_articles: usize,
}

impl Effects<'_> {
    pub fn validate(&self) -> Result<()> {
        let n_rows = self.values.len();
        ensure!(
            n_rows > 0
                && self.terms.len().is_multiple_of(n_rows)
                && self.values.iter().chain(self.terms).all(|value| value.is_finite()),
            "each row needs a finite effect and finite terms"
        );
        ensure!(
            self.variances.len() == n_rows && self.variances.iter().all(|v| v.is_normal() && *v > 0.0),
            "each effect needs a variance above zero"
        );
        ensure!(
            self.articles.len() == n_rows && self.articles.iter().all(|&code| (code as usize) < n_rows),
            "articles must be numbered from 0, one number a row"
        );
        Ok(())
    }
}
