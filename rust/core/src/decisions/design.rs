//! The groups, blocks and covariates under which decisions are tested.

use super::Candidates;
use super::bits::members;
use crate::inference::association::Adjusted;
use crate::{Result, ensure};

#[derive(Debug, Clone)]
pub struct Design {
    pub adjusted: Adjusted,
    /// For the features that are covariates themselves: the response adjusted for all but them.
    pub for_covariates: Adjusted,
    /// Those features, ascending.
    pub covariates: Vec<usize>,
    /// Each row's block and band of covariates. Unlike the strata of `adjusted`, these may cut across groups.
    pub bands: Vec<u32>,
}

impl Design {
    pub fn check(&self, n_rows: usize) -> Result<()> {
        let lengths = [self.adjusted.scores().len(), self.for_covariates.scores().len(), self.bands.len()];
        ensure!(lengths == [n_rows; 3] && self.covariates.is_sorted(), "the design does not fit the rows");
        Ok(())
    }

    /// The response against which a condition on these features is tested.
    pub fn response_for(&self, features: impl Iterator<Item = usize>) -> &Adjusted {
        if self.has_covariate(features) { &self.for_covariates } else { &self.adjusted }
    }

    fn has_covariate(&self, mut features: impl Iterator<Item = usize>) -> bool {
        features.any(|feature| self.covariates.binary_search(&feature).is_ok())
    }
}

/// How much of a rule's effect is left within blocks and covariates. Without this weight, rules that only
/// mark a study would crowd the true ones out of each resample's best.
pub struct Confounding<'a> {
    candidates: &'a Candidates,
    design: &'a Design,
    /// For each row: its centred rank, and that of [`Design::adjusted`] and of [`Design::for_covariates`].
    scores: Vec<[f64; 3]>,
}

impl<'a> Confounding<'a> {
    pub fn new(candidates: &'a Candidates) -> Option<Self> {
        let design =
            candidates.data.design.as_ref().filter(|design| design.bands.iter().any(|&band| band > 0))?;
        let (values, mut ranks) = (&candidates.data.response.values, Vec::new());
        for ties in values.chunk_by(|a, b| a == b) {
            let rank = (ranks.len() as f64 + ties.len() as f64 / 2.0) / values.len() as f64 - 0.5;
            ranks.resize(ranks.len() + ties.len(), rank);
        }
        let adjusted = design.adjusted.centred().into_iter().zip(design.for_covariates.centred());
        let scores = ranks.into_iter().zip(adjusted).map(|(rank, (a, b))| [rank, a, b]).collect();
        Some(Self { candidates, design, scores })
    }

    /// The square of the share that is left, since importance grows with the square of an effect.
    #[inline(always)]
    pub fn weight(&self, rule: &[u32]) -> f64 {
        let Candidates { levels, data, .. } = self.candidates;
        let features = rule.iter().map(|&level| levels.all()[level as usize].feature);
        let which = 1 + usize::from(self.design.has_covariate(features));
        let (mut plain, mut left) = (0.0, 0.0);
        for row in members(&data.sets.cover(rule.iter().copied())) {
            (plain, left) = (plain + self.scores[row][0], left + self.scores[row][which]);
        }
        if plain == 0.0 { 1.0 } else { (left / plain).clamp(0.0, 1.0).powi(2) }
    }
}
