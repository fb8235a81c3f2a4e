//! Cross-validates one penalised model on many rearrangements of a table, for a test against null species.

use super::balanced::{BalancedFit, Class};
use super::terms::Terms;
use crate::linalg::dot;
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// The class and the fold of each site, which stay the same wherever it is moved.
pub struct Pattern<'a> {
    pub present: &'a [bool],
    pub folds: &'a [u32],
}

/// The held-out log-odds of each site in each arrangement, or NaN where there are none.
///
/// An arrangement names, for each site, the row of the table whose predictors it takes, or −1 to leave it out.
pub fn held_out_scores(
    terms: &Terms,
    precisions: &[f64],
    pattern: &Pattern,
    arrangements: &[i64],
    width: Width,
    job: &Job,
) -> Result<Vec<f64>> {
    let n_sites = pattern.present.len();
    ensure!(precisions.len() == terms.count(), "the prior does not fit the terms");
    ensure!(
        n_sites > 0
            && pattern.folds.len() == n_sites
            && arrangements.len().is_multiple_of(n_sites)
            && arrangements.iter().all(|&row| row < terms.table.n_rows() as i64),
        "an arrangement must name one row of the table a site"
    );
    let scores = job.map(arrangements.chunks(n_sites), |rows| {
        let scores = cross_validated(terms, precisions, pattern, rows, width, job);
        job.advance(1);
        scores
    })?;
    Ok(scores.concat())
}

fn cross_validated(
    terms: &Terms,
    precisions: &[f64],
    Pattern { present, folds }: &Pattern,
    rows: &[i64],
    width: Width,
    job: &Job,
) -> Result<Vec<f64>> {
    let sites = || (0..rows.len()).filter(|&site| rows[site] >= 0);
    let (mut scores, mut coefs) = (vec![f64::NAN; rows.len()], vec![0.0; terms.count()]);
    for fold in 0..=folds.iter().copied().max().unwrap_or(0) {
        let [presences, others] = [true, false].map(|class| {
            let kept = sites().filter(|&site| folds[site] != fold && present[site] == class);
            kept.map(|site| rows[site] as usize).collect::<Vec<_>>()
        });
        let smaller = presences.len().min(others.len()) as f64;
        if smaller == 0.0 {
            continue;
        }
        let classes = [(presences, 1.0), (others, -1.0)]
            .map(|(rows, sign)| Class::new(terms, &rows, sign, smaller / rows.len() as f64));
        // The last fold's answer is only a start: the objective has one maximum.
        coefs = BalancedFit::new(classes, &coefs, Some(precisions), width, job)?.1;
        for site in sites().filter(|&site| folds[site] == fold) {
            scores[site] = dot(&terms.row(rows[site] as usize).collect::<Vec<_>>(), &coefs);
        }
    }
    Ok(scores)
}
