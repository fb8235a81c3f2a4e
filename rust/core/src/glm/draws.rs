//! Which rows each model takes.

use crate::random::Seed;
use crate::{Result, ensure};

/// Every row of the smaller class, and for each model a sample of the larger one.
pub struct Draws {
    pub(super) kept: Vec<usize>,
    pool: Vec<usize>,
    pub(super) n_drawn: usize,
    pub(super) presences_kept: bool,
    seed: Seed,
}

impl Draws {
    pub fn new(present: &[bool], n_drawn: usize, seed: Seed) -> Result<Self> {
        let (presences, absences): (Vec<_>, Vec<_>) = (0..present.len()).partition(|&row| present[row]);
        let presences_kept = presences.len() <= absences.len();
        let (kept, pool) = if presences_kept { (presences, absences) } else { (absences, presences) };
        ensure!(!kept.is_empty(), "a model needs both presences and absences");
        ensure!((1..=pool.len()).contains(&n_drawn), "cannot draw {n_drawn} of {} rows", pool.len());
        Ok(Self { kept, pool, n_drawn, presences_kept, seed })
    }

    /// The rows of one model, in ascending order.
    pub fn rows(&self, model: usize) -> Vec<usize> {
        let mut rows = [&self.kept, self.sampler().draw(model)].concat();
        rows.sort_unstable();
        rows
    }

    pub(super) fn n_rows_a_model(&self) -> usize {
        self.kept.len() + self.n_drawn
    }

    pub(super) fn n_rows_in_all(&self) -> usize {
        self.kept.len() + self.pool.len()
    }

    pub(super) fn all_alike(&self) -> bool {
        self.n_drawn == self.pool.len()
    }

    pub(super) fn sampler(&self) -> Sampler<'_> {
        Sampler { draws: self, taken: vec![false; self.pool.len()], drawn: Vec::new() }
    }
}

pub(super) struct Sampler<'a> {
    draws: &'a Draws,
    taken: Vec<bool>,
    drawn: Vec<usize>,
}

impl Sampler<'_> {
    /// Floyd's sampling, whose time does not grow with the pool.
    pub fn draw(&mut self, model: usize) -> &[usize] {
        let Draws { pool, n_drawn, seed, .. } = self.draws;
        let mut stream = seed.child(model).stream();
        self.drawn.clear();
        self.drawn.extend((pool.len() - n_drawn..pool.len()).map(|last| {
            let candidate = stream.below(last + 1);
            let chosen = std::hint::select_unpredictable(self.taken[candidate], last, candidate);
            self.taken[chosen] = true;
            chosen
        }));
        for position in &mut self.drawn {
            self.taken[*position] = false;
            *position = pool[*position];
        }
        &self.drawn
    }
}
