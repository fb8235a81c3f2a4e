//! Maximises the likelihood of one draw, with or without a penalty.
//!
//! The information matrix costs far more than a gradient. So the first steps borrow that of the pooled fit,
//! and the draw's own is computed again only after the margins have moved. Secants make up the difference.

use super::design::Design;
use super::information::Information;
use super::lanes::Block;
use super::likelihood::{FirthGradient, Fitted, Likelihood};
use super::secants::Secants;
use crate::Result;
use crate::linalg::{dot, subtract};
use crate::parallel::Job;
use crate::simd::Width;

const BORROWED_STEPS: usize = 2;
/// While no margin moves further than this, the information stays within a factor of e.
const MOST_DRIFT: f64 = 1.0;
/// No step changes a coefficient by more than this multiple of the largest one, plus one.
const MOST_GROWTH: f64 = 10.0;
const MOST_RETREATS: usize = 30;
/// A relative fall of the objective that may be mere rounding.
const ROUNDING: f64 = 1e-10;

#[derive(Clone, Copy, PartialEq)]
pub enum Penalty<'a> {
    None,
    Firth,
    /// The precision of a normal prior on each coefficient.
    Ridge(&'a [f64]),
}

impl Penalty<'_> {
    /// The most steps, and the relative size of a step that ends the search.
    fn limits(self) -> (usize, f64) {
        match self {
            Self::None => (60, 1e-9),
            Self::Firth | Self::Ridge(_) => (200, 1e-6),
        }
    }
}

pub struct Problem<'a> {
    pub design: &'a Design,
    pub penalty: Penalty<'a>,
    /// The terms to fit. The others stay at 0.
    pub free: &'a [bool],
}

pub struct Solution {
    pub coefs: Vec<f64>,
    /// False if there is no single, finite maximum. The coefficients are then the last ones reached.
    pub converged: bool,
}

struct Point {
    coefs: Vec<f64>,
    objective: f64,
    gradient: Vec<f64>,
    /// Proves that the likelihood has no maximum.
    separates: bool,
}

/// Room for the fits of designs of one size.
pub struct Solver<'a> {
    width: Width,
    job: &'a Job<'a>,
    fitted: Fitted,
    pub information: Information,
    /// The margins at which `information` was computed. Empty before that.
    anchor: Vec<Block>,
    /// The margins from which the current step set out.
    origin: Vec<Block>,
    scratch: Vec<Block>,
}

impl<'a> Solver<'a> {
    pub fn new(design: &Design, width: Width, job: &'a Job) -> Self {
        let (fitted, information) = (Fitted::new(design), Information::zeros(design));
        Self { width, job, fitted, information, anchor: Vec::new(), origin: Vec::new(), scratch: Vec::new() }
    }

    /// `guess` approximates the information at `start`.
    pub fn maximise(
        &mut self,
        problem: &Problem,
        start: &[f64],
        guess: Option<&Information>,
    ) -> Result<Solution> {
        let (most_steps, tolerance) = problem.penalty.limits();
        let start = start.iter().zip(problem.free).map(|(&coef, &free)| if free { coef } else { 0.0 });
        let mut point = self.evaluate(problem, start.collect())?;
        self.finish_gradient(problem, &mut point);
        let mut secants = Secants::default();
        self.anchor.clear();
        for count in 0..most_steps {
            if point.separates || !point.objective.is_finite() {
                break;
            }
            let borrowed = guess.filter(|_| count < BORROWED_STEPS);
            // Firth's objective has already brought the information up to date.
            if borrowed.is_none() && problem.penalty != Penalty::Firth && self.has_drifted() {
                if !self.update_information(problem)? {
                    break;
                }
                self.anchor.clone_from(&self.fitted.margins);
                secants.forget();
            }
            let mut step = secants.step(borrowed.unwrap_or(&self.information), &point.gradient);
            let settled = |(step, coef): (&f64, &f64)| step.abs() <= tolerance * (1.0 + coef.abs());
            if borrowed.is_none() && step.iter().zip(&point.coefs).all(settled) {
                subtract(&mut point.coefs, -1.0, &step);
                return Ok(Solution { coefs: point.coefs, converged: true });
            }
            let Some(mut next) = self.climb(problem, &point, &mut step)? else { break };
            self.finish_gradient(problem, &mut next);
            subtract(&mut point.gradient, 1.0, &next.gradient);
            secants.record(step, point.gradient);
            point = next;
        }
        Ok(Solution { coefs: point.coefs, converged: false })
    }

    /// Shortens `step` until the objective does not fall, and returns where it leads.
    fn climb(&mut self, problem: &Problem, from: &Point, step: &mut [f64]) -> Result<Option<Point>> {
        if !step.iter().all(|change| change.is_finite()) {
            return Ok(None);
        }
        let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
        let mut factor = (MOST_GROWTH * (1.0 + largest(&from.coefs)) / largest(step)).min(1.0);
        self.origin.clone_from(&self.fitted.margins);
        for _ in 0..MOST_RETREATS {
            step.iter_mut().for_each(|change| *change *= factor);
            let coefs = from.coefs.iter().zip(&*step).map(|(coef, change)| coef + change).collect();
            let next = self.evaluate(problem, coefs)?;
            let fall = from.objective - next.objective;
            if fall <= ROUNDING * (1.0 + from.objective.abs()) {
                return Ok(Some(next));
            }
            let slope = dot(&from.gradient, step);
            let peak_of_parabola = (0.5 * slope / (slope + fall)).max(0.1);
            let wall = self.nearest_wall(slope).filter(|_| problem.penalty != Penalty::Firth);
            factor = wall.unwrap_or(peak_of_parabola);
        }
        Ok(None)
    }

    /// The share of a failed step at which an outlying row begins to cost as much as the step gains.
    ///
    /// Far on its right side such a row has no weight, so Newton's method cannot see it, and runs into it again
    /// after every shorter step. Stopping just at it gives it the weight that turns the next step aside.
    fn nearest_wall(&self, slope: f64) -> Option<f64> {
        let moves =
            self.origin.iter().zip(&self.fitted.margins).flat_map(|(from, to)| from.0.into_iter().zip(to.0));
        let walls = moves.filter(|&(from, to)| to < 0.0 && from - to > slope).filter_map(|(from, to)| {
            let room = from - libm::log((from - to) / slope);
            (room > MOST_DRIFT).then_some(room / (from - to))
        });
        walls.reduce(f64::min)
    }

    fn evaluate(&mut self, problem: &Problem, coefs: Vec<f64>) -> Result<Point> {
        self.job.check()?;
        let design = problem.design;
        let mut gradient = vec![0.0; coefs.len()];
        let fitted = &mut self.fitted;
        let score =
            self.width.dispatch(Likelihood { design, coefs: &coefs, fitted, gradient: &mut gradient });
        let mut point = Point { coefs, objective: score.log_likelihood, gradient, separates: false };
        match problem.penalty {
            Penalty::None => point.separates = score.faultless && point.coefs.iter().any(|&coef| coef != 0.0),
            Penalty::Ridge(precisions) => {
                for ((slope, coef), precision) in point.gradient.iter_mut().zip(&point.coefs).zip(precisions)
                {
                    point.objective -= 0.5 * precision * coef * coef;
                    *slope -= precision * coef;
                }
            }
            Penalty::Firth if self.update_information(problem)? => {
                point.objective += 0.5 * self.information.log_determinant();
            }
            Penalty::Firth => point.objective = f64::NEG_INFINITY,
        }
        Ok(point)
    }

    /// Firth's part of the gradient is costly, so it waits until the point last evaluated is accepted.
    fn finish_gradient(&mut self, problem: &Problem, point: &mut Point) {
        if problem.penalty == Penalty::Firth {
            let Self { fitted, information, scratch, .. } = self;
            let (design, gradient) = (problem.design, &mut point.gradient);
            self.width.dispatch(FirthGradient { design, fitted, information, gradient, scratch });
        }
    }

    /// Factorises the information at the point last evaluated, and tells whether it has full rank.
    fn update_information(&mut self, problem: &Problem) -> Result<bool> {
        let precisions = if let Penalty::Ridge(precisions) = problem.penalty { precisions } else { &[] };
        let Self { information, fitted, width, job, .. } = self;
        information.update(problem.design, &fitted.weights, precisions, problem.free, *width, job)
    }

    fn has_drifted(&self) -> bool {
        let far = |(now, then): (&Block, &Block)| {
            now.0.iter().zip(&then.0).fold(false, |far, (now, then)| far | ((now - then).abs() > MOST_DRIFT))
        };
        self.anchor.is_empty() || self.fitted.margins.iter().zip(&self.anchor).any(far)
    }

    /// Which terms of the design the earlier ones do not explain.
    pub fn independent_terms(&mut self, design: &Design) -> Result<Vec<bool>> {
        self.fitted.weights.fill(Block::ONES);
        self.update_information(&Problem {
            design,
            penalty: Penalty::None,
            free: &vec![true; design.n_coefs()],
        })?;
        Ok(self.information.kept().collect())
    }
}
