//! Fits the models: a pooled start, then each draw by the plainest method that has an answer.

use std::ops::Range;

use super::design::Design;
use super::draws::Draws;
use super::information::Information;
use super::lanes::Block;
use super::newton::{Penalty, Problem, Solver};
use super::separation::{Separation, Suspects};
use super::terms::{Indicators, Terms};
use crate::data::Values;
use crate::linalg::Cholesky;
use crate::memory::Room;
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// A normal prior with a standard deviation of 2.5 on each standardised term.
const WEAK_RIDGE: f64 = 1.0 / (2.5 * 2.5);
/// The pooled fit joins up to this many draws, as far as they stay within this many rows.
const POOLED_DRAWS: usize = 8;
const POOLED_ROWS: usize = 20_000;
/// The terms of all rows are computed ahead only if they fit in 512 MiB.
const MOST_STORED_CELLS: usize = 1 << 26;
/// Rows handled between checks for Ctrl-C.
const STRETCH: usize = 4096;

/// How a model was fitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Method {
    MaximumLikelihood,
    /// Maximum likelihood, with 0 for the terms that this draw cannot tell apart from others.
    Reduced,
    Firth,
    Ridge,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// The intercept, then one coefficient a standardised term.
    pub coefs: Vec<f64>,
    pub method: Method,
}

/// Fits the numbered `models`. Each depends on its number alone, and not on the others asked for.
///
/// With `precisions`, one a coefficient, every model has that normal prior.
pub fn fit(
    terms: &Terms,
    draws: &Draws,
    precisions: Option<&[f64]>,
    models: Range<usize>,
    width: Width,
    job: &Job,
) -> Result<Vec<Model>> {
    ensure!(draws.n_rows_in_all() == terms.table.n_rows(), "the response must have one value a row");
    let weak = || std::iter::once(0.0).chain(std::iter::repeat_n(WEAK_RIDGE, terms.count() - 1)).collect();
    let mut ridge: Vec<_> = precisions.map_or_else(weak, Vec::from);
    ensure!(ridge.len() == terms.count(), "the prior does not fit the terms");
    let (columns, indicators) = terms.split();
    indicators.iter().for_each(|indicators| indicators.move_last(&mut ridge));
    let n_wanted = models.len();
    let models = if draws.all_alike() { 0..1 } else { models };
    let rows = Rows::new(&columns, indicators.as_ref(), draws, models.len(), job)?;
    let start = Start::pooled(&rows, &ridge, width, job)?;
    let mut template = rows.design(draws.n_rows_a_model());
    rows.place(&mut template, 0, &draws.kept, draws.presences_kept, job)?;
    let suspects =
        precisions.is_none().then(|| Suspects::new(&template, draws.kept.len(), width, job)).transpose()?;

    let workspace = || (template.clone(), draws.sampler(), Solver::new(&template, width, job));
    let fitted = job.map_with(models, workspace, |(design, sampler, solver), model| {
        rows.place(design, draws.kept.len(), sampler.draw(model), !draws.presences_kept, job)?;
        let found = match &suspects {
            Some(suspects) => without_prior(design, draws.n_rows_a_model(), &start, suspects, solver)?,
            None => None,
        };
        let guess = start.information.as_ref().filter(|_| precisions.is_some());
        let mut model = found.map_or_else(|| with_prior(design, &ridge, &start.coefs, guess, solver), Ok)?;
        indicators.iter().for_each(|indicators| indicators.move_back(&mut model.coefs));
        job.advance(1);
        Ok(model)
    })?;
    Ok(if draws.all_alike() { vec![fitted[0].clone(); n_wanted] } else { fitted })
}

fn with_prior(
    design: &Design,
    precisions: &[f64],
    start: &[f64],
    guess: Option<&Information>,
    solver: &mut Solver,
) -> Result<Model> {
    let problem = Problem { design, penalty: Penalty::Ridge(precisions), free: &vec![true; start.len()] };
    Ok(Model { coefs: solver.maximise(&problem, start, guess)?.coefs, method: Method::Ridge })
}

/// The fit by the plainest method that has an answer, if any has.
fn without_prior(
    design: &Design,
    n_rows: usize,
    start: &Start,
    suspects: &Suspects,
    solver: &mut Solver,
) -> Result<Option<Model>> {
    let all = vec![true; design.n_coefs()];
    let attempt = |solver: &mut Solver, method, penalty, free: &[bool], guess| -> Result<Option<Model>> {
        let solution = solver.maximise(&Problem { design, penalty, free }, &start.coefs, guess)?;
        Ok(solution.converged.then_some(Model { coefs: solution.coefs, method }))
    };
    let separation = suspects.separation(design, n_rows);
    if design.n_coefs() > n_rows || separation == Some(Separation::AlongGradient) {
        return Ok(None);
    }
    let (separated, guess) = (separation.is_some(), start.information.as_ref());
    if !separated && let Some(model) = attempt(solver, Method::MaximumLikelihood, Penalty::None, &all, guess)?
    {
        return Ok(Some(model));
    }
    let free = solver.independent_terms(design)?;
    if !separated
        && free != all
        && let Some(model) = attempt(solver, Method::Reduced, Penalty::None, &free, None)?
    {
        return Ok(Some(model));
    }
    attempt(solver, Method::Firth, Penalty::Firth, &free, None)
}

/// Where every model's search begins.
struct Start {
    coefs: Vec<f64>,
    /// Roughly the information of one draw.
    information: Option<Information>,
}

impl Start {
    /// Fits the first draws as one. A ridge keeps the answer moderate even if they are separated.
    fn pooled(rows: &Rows, ridge: &[f64], width: Width, job: &Job) -> Result<Self> {
        let (draws, n_terms) = (rows.draws, ridge.len());
        let n_draws = (POOLED_ROWS / draws.n_rows_a_model()).clamp(1, POOLED_DRAWS);
        let mut design = rows.design(n_draws * draws.n_rows_a_model());
        let mut sampler = draws.sampler();
        for model in 0..n_draws {
            let first = model * draws.n_rows_a_model();
            rows.place(&mut design, first, &draws.kept, draws.presences_kept, job)?;
            rows.place(
                &mut design,
                first + draws.kept.len(),
                sampler.draw(model),
                !draws.presences_kept,
                job,
            )?;
        }
        let pooled: Vec<_> = ridge.iter().map(|precision| n_draws as f64 * precision).collect();
        let penalty = Penalty::Ridge(&pooled);
        let problem = Problem { design: &design, penalty, free: &vec![true; n_terms] };
        let mut solver = Solver::new(&design, width, job);
        let solution = solver.maximise(&problem, &vec![0.0; n_terms], None)?;
        let mut information = solver.information;
        information.divide(n_draws as f64);
        Ok(Self { coefs: solution.coefs, information: solution.converged.then_some(information) })
    }
}

/// The terms of the training rows.
struct Rows<'a, 't> {
    terms: &'a Terms<'t>,
    /// With each row's slot.
    indicators: Option<(&'a Indicators, Vec<u32>)>,
    draws: &'a Draws,
    /// Row by row, where that saves time and is no waste of memory.
    stored: Option<Vec<f64>>,
}

impl<'a, 't> Rows<'a, 't> {
    fn new(
        terms: &'a Terms<'t>,
        indicators: Option<&'a Indicators>,
        draws: &'a Draws,
        n_models: usize,
        job: &Job,
    ) -> Result<Self> {
        let n_rows = terms.table.n_rows();
        let worth_storing = matches!(terms.table.values(), Values::Dense(_))
            && n_models.saturating_mul(draws.n_drawn) > n_rows
            && n_rows * terms.count() <= MOST_STORED_CELLS;
        let mut stored = worth_storing.then(Vec::new);
        if let Some(stored) = &mut stored {
            stored.with_room(n_rows * terms.count());
            for first in (0..n_rows).step_by(STRETCH) {
                job.check()?;
                (first..n_rows.min(first + STRETCH)).for_each(|row| stored.extend(terms.row(row)));
            }
        }
        let indicators = indicators.map(|indicators| (indicators, indicators.slots(&terms.table)));
        Ok(Self { terms, indicators, draws, stored })
    }

    fn design(&self, n_rows: usize) -> Design {
        let mut design = Design::zeros(n_rows, self.terms.count());
        design.factor = self.indicators.as_ref().map(|(indicators, _)| indicators.factor(n_rows));
        design
    }

    /// Copies rows of one class into the design from position `first` on, negated if they are absences.
    fn place(
        &self,
        design: &mut Design,
        first: usize,
        rows: &[usize],
        present: bool,
        job: &Job,
    ) -> Result<()> {
        let sign = if present { 1.0 } else { -1.0 };
        let n_terms = self.terms.count();
        if let Some((factor, (_, slots))) = design.factor.as_mut().zip(self.indicators.as_ref()) {
            factor.slots[first..].iter_mut().zip(rows).for_each(|(slot, &row)| *slot = slots[row]);
        }
        for (position, &row) in (first..).zip(rows) {
            if position % STRETCH == STRETCH - 1 {
                job.check()?;
            }
            match &self.stored {
                Some(stored) => design
                    .set_row(position, stored[row * n_terms..][..n_terms].iter().map(|value| sign * value)),
                None => design.set_row(position, self.terms.row(row).map(|value| sign * value)),
            }
        }
        Ok(())
    }
}

/// For each term after the intercept, whether the terms before it explain it over the whole table.
pub fn collinear_terms(terms: &Terms, width: Width, job: &Job) -> Result<Vec<bool>> {
    let n_rows = terms.table.n_rows();
    let mut products = Cholesky::zeros(terms.count());
    for first in (0..n_rows).step_by(STRETCH) {
        job.check()?;
        let design = terms.design(first..n_rows.min(first + STRETCH), STRETCH.min(n_rows - first));
        design.add_products(&vec![Block::ONES; design.n_bands()], &mut products.matrix, width, job)?;
    }
    products.factorise(&vec![true; terms.count()], width);
    Ok(products.kept().skip(1).map(|kept| !kept).collect())
}
