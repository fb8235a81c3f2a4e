//! Fits the models: a pooled start, then each draw by the plainest method that has an answer.

use std::ops::Range;

use super::design::Design;
use super::draws::Draws;
use super::lanes::Block;
use super::newton::{Penalty, Problem, Solver};
use super::separation::{Separation, Suspects};
use super::terms::Terms;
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
pub fn fit(
    terms: &Terms,
    draws: &Draws,
    models: Range<usize>,
    width: Width,
    job: &Job,
) -> Result<Vec<Model>> {
    ensure!(draws.n_rows_in_all() == terms.table.n_rows(), "the response must have one value a row");
    let n_wanted = models.len();
    let models = if draws.all_alike() { 0..1 } else { models };
    let rows = Rows::new(terms, draws, models.len(), job)?;
    let start = Start::pooled(&rows, width, job)?;
    let mut template = Design::zeros(draws.n_rows_a_model(), terms.count());
    rows.place(&mut template, 0, &draws.kept, draws.presences_kept, job)?;
    let suspects = Suspects::new(&template, draws.kept.len(), width, job)?;

    let workspace = || (template.clone(), draws.sampler(), Solver::new(&template, width, job));
    let fitted = job.map_with(models, workspace, |(design, sampler, solver), model| {
        rows.place(design, draws.kept.len(), sampler.draw(model), !draws.presences_kept, job)?;
        let model = fit_draw(design, draws.n_rows_a_model(), &start, &suspects, solver);
        job.advance(1);
        model
    })?;
    Ok(if draws.all_alike() { vec![fitted[0].clone(); n_wanted] } else { fitted })
}

fn fit_draw(
    design: &Design,
    n_rows: usize,
    start: &Start,
    suspects: &Suspects,
    solver: &mut Solver,
) -> Result<Model> {
    let all = vec![true; design.n_terms];
    let attempt = |solver: &mut Solver, method, penalty, free: &[bool], guess| -> Result<Option<Model>> {
        let solution = solver.maximise(&Problem { design, penalty, free }, &start.coefs, guess)?;
        Ok(solution.converged.then_some(Model { coefs: solution.coefs, method }))
    };
    let separation = suspects.separation(design, n_rows);
    if design.n_terms <= n_rows && separation != Some(Separation::AlongGradient) {
        let separated = separation.is_some();
        let guess = start.information.as_ref();
        if !separated
            && let Some(model) = attempt(solver, Method::MaximumLikelihood, Penalty::None, &all, guess)?
        {
            return Ok(model);
        }
        let free = solver.independent_terms(design)?;
        if !separated
            && free != all
            && let Some(model) = attempt(solver, Method::Reduced, Penalty::None, &free, None)?
        {
            return Ok(model);
        }
        if let Some(model) = attempt(solver, Method::Firth, Penalty::Firth, &free, None)? {
            return Ok(model);
        }
    }
    let problem = Problem { design, penalty: Penalty::Ridge(WEAK_RIDGE), free: &all };
    Ok(Model { coefs: solver.maximise(&problem, &start.coefs, None)?.coefs, method: Method::Ridge })
}

/// Where every model's search begins.
struct Start {
    coefs: Vec<f64>,
    /// Roughly the information of one draw.
    information: Option<Cholesky>,
}

impl Start {
    /// Fits the first draws as one. A ridge keeps the answer moderate even if they are separated.
    fn pooled(rows: &Rows, width: Width, job: &Job) -> Result<Self> {
        let (draws, n_terms) = (rows.draws, rows.terms.count());
        let n_draws = (POOLED_ROWS / draws.n_rows_a_model()).clamp(1, POOLED_DRAWS);
        let mut design = Design::zeros(n_draws * draws.n_rows_a_model(), n_terms);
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
        let penalty = Penalty::Ridge(n_draws as f64 * WEAK_RIDGE);
        let problem = Problem { design: &design, penalty, free: &vec![true; n_terms] };
        let mut solver = Solver::new(&design, width, job);
        let solution = solver.maximise(&problem, &vec![0.0; n_terms], None)?;
        let mut information = solver.information;
        information.reciprocals.iter_mut().for_each(|reciprocal| *reciprocal *= n_draws as f64);
        Ok(Self { coefs: solution.coefs, information: solution.converged.then_some(information) })
    }
}

/// The terms of the training rows.
struct Rows<'a, 't> {
    terms: &'a Terms<'t>,
    draws: &'a Draws,
    /// Row by row, where that saves time and is no waste of memory.
    stored: Option<Vec<f64>>,
}

impl<'a, 't> Rows<'a, 't> {
    fn new(terms: &'a Terms<'t>, draws: &'a Draws, n_models: usize, job: &Job) -> Result<Self> {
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
        Ok(Self { terms, draws, stored })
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
