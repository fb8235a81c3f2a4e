//! An unordered feature within strata, at a cost that grows with the units and not with units times levels.
//!
//! The indicator of a level, centred and weighted, is dense. But it is the level's *part* of each unit less the
//! level's share of the unit's whole, and a unit has a part in few levels. So all sums are taken over the parts
//! and the whole, the *terms*, and turned into those of the indicators at the end.

use std::ops::Range;

use super::blocked::{Blocked, Moments};
use crate::Result;
use crate::linalg::Cholesky;
use crate::memory::{self, Room};
use crate::parallel::Job;

/// The first term. The others are the levels but one.
pub const WHOLE: usize = 0;

pub struct Indicators<'a> {
    blocked: &'a Blocked,
    /// By indicator, which is a term but the first: its level's share of the weight.
    shares: Vec<f64>,
    /// By place: its terms less those of its stratum's first known unit, so that equal units are exactly zero.
    entries: Vec<(u32, f64)>,
    starts: Vec<usize>,
    /// By place.
    pub known: Vec<bool>,
}

/// Sums by term, in which only the terms that were touched cost anything.
pub struct Tally {
    sums: Vec<f64>,
    is_touched: Vec<bool>,
    touched: Vec<usize>,
}

impl Tally {
    fn new(n_terms: usize) -> Self {
        Self { sums: vec![0.0; n_terms], is_touched: vec![false; n_terms], touched: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, term: usize, value: f64) {
        self.sums[term] += value;
        if !std::mem::replace(&mut self.is_touched[term], true) {
            self.touched.push(term);
        }
    }

    /// Appends the sums that were touched to `out`, and starts again.
    fn drain_into(&mut self, out: &mut Vec<(u32, f64)>) {
        for term in self.touched.drain(..) {
            self.is_touched[term] = false;
            out.push((term as u32, std::mem::take(&mut self.sums[term])));
        }
    }
}

impl<'a> Indicators<'a> {
    /// `terms(unit, tally)` adds a unit's terms, or nothing if the feature is missing in it.
    pub fn new(blocked: &'a Blocked, shares: Vec<f64>, terms: impl Fn(usize, &mut Tally)) -> Self {
        let mut tally = Tally::new(shares.len() + 1);
        let (mut entries, mut origin, mut own) = (Vec::new(), Vec::new(), Vec::new());
        let (mut starts, mut known) =
            (memory::zeros(blocked.units.len() + 1), memory::filled(false, blocked.units.len()));
        for span in &blocked.spans {
            origin.clear();
            for place in span.clone() {
                terms(blocked.units[place] as usize, &mut tally);
                known[place] = !tally.touched.is_empty();
                if origin.is_empty() {
                    tally.drain_into(&mut origin);
                } else if known[place] {
                    origin.iter().for_each(|&(term, value)| tally.add(term as usize, -value));
                    tally.drain_into(&mut own);
                    let room = entries.len() + own.len();
                    entries.with_room(room).extend(own.drain(..).filter(|entry| entry.1 != 0.0));
                }
                starts[place + 1] = entries.len();
            }
        }
        Self { blocked, shares, entries, starts, known }
    }

    fn n_terms(&self) -> usize {
        self.shares.len() + 1
    }

    fn at(&self, place: usize) -> impl Iterator<Item = (usize, f64)> {
        self.entries[self.starts[place]..self.starts[place + 1]]
            .iter()
            .map(|&(term, value)| (term as usize, value))
    }

    /// Fills `means` with the terms' means in the known units of a stratum, and returns those units' weight.
    fn means(&self, span: &Range<usize>, tally: &mut Tally, means: &mut Vec<(u32, f64)>) -> f64 {
        let mut total = 0.0;
        for place in span.clone().filter(|&place| self.known[place]) {
            let weight = self.blocked.weights[place];
            self.at(place).for_each(|(term, value)| tally.add(term, weight * value));
            total += weight;
        }
        means.clear();
        tally.drain_into(means);
        means.iter_mut().for_each(|(_, sum)| *sum /= total);
        total
    }

    pub fn moments(&self, job: &Job) -> Result<Moments> {
        let (blocked, n_terms, channels) = (self.blocked, self.n_terms(), self.blocked.response.len());
        let (size, mut tally, mut means) = (n_terms * channels, Tally::new(n_terms), Vec::new());
        let (mut t, mut squares) = (vec![0.0; size], Vec::new());
        let (mut products, mut cells) =
            (memory::zeros::<f64>(n_terms * n_terms), memory::zeros::<f64>(size * size));
        let share_squares: f64 = self.shares.iter().map(|share| share * share).sum();
        for (block, span) in blocked.spans.iter().enumerate() {
            let total = self.means(span, &mut tally, &mut means);
            let mut known_sums = vec![0.0; channels];
            for place in span.clone().filter(|&place| self.known[place]) {
                if place % 64 == 0 {
                    job.check()?;
                }
                let weight = blocked.weights[place];
                for (channel, response) in blocked.response.iter().enumerate() {
                    let weighted = weight * response[place];
                    known_sums[channel] += weighted;
                    self.at(place).for_each(|(term, value)| t[term * channels + channel] += value * weighted);
                }
                for (first, value) in self.at(place) {
                    self.at(place).for_each(|(second, other)| {
                        products[first * n_terms + second] += weight * value * other
                    });
                }
            }
            let (terms, mut sum_of_squares) = (means.iter().map(|&(term, mean)| (term as usize, mean)), 0.0);
            for (first, mean) in terms.clone() {
                (0..channels).for_each(|channel| t[first * channels + channel] -= mean * known_sums[channel]);
                for (second, other) in terms.clone() {
                    let product =
                        std::mem::take(&mut products[first * n_terms + second]) - total * mean * other;
                    sum_of_squares += product
                        * match (first, second) {
                            (WHOLE, WHOLE) => share_squares,
                            (WHOLE, _) => -2.0 * self.shares[second - 1],
                            _ => f64::from(first == second),
                        };
                    for (channel, covariances) in blocked.covariance(block).chunks(channels).enumerate() {
                        let cells = &mut cells[(first * channels + channel) * size + second * channels..];
                        cells
                            .iter_mut()
                            .zip(covariances)
                            .for_each(|(cell, covariance)| *cell += product * covariance);
                    }
                }
            }
            squares.push(sum_of_squares);
        }

        let of_indicator = |at: usize, of_term: &dyn Fn(usize) -> f64| {
            of_term(at + channels) - self.shares[at / channels] * of_term(at % channels)
        };
        let count = size - channels;
        let mut factors = Cholesky::zeros(count);
        for (row, out) in factors.matrix.chunks_mut(count.max(1)).enumerate() {
            let by_term: Vec<_> =
                (0..size).map(|column| of_indicator(row, &|at| cells[at * size + column])).collect();
            (row..count).for_each(|column| out[column] = of_indicator(column, &|at| by_term[at]));
        }
        factors.factorise_covariance();
        Ok(Moments { t: (0..count).map(|at| of_indicator(at, &|at| t[at])).collect(), factors, squares })
    }

    /// By term, its places and values. A unit in which the feature is missing has its stratum's means.
    pub fn vectors(&self) -> Vec<Vec<(u32, f32)>> {
        let (mut tally, mut means) = (Tally::new(self.n_terms()), Vec::new());
        let mut vectors = vec![Vec::new(); self.n_terms()];
        for span in &self.blocked.spans {
            self.means(span, &mut tally, &mut means);
            for place in span.clone() {
                let own = &self.entries[self.starts[place]..self.starts[place + 1]];
                for &(term, value) in if self.known[place] { own } else { &means } {
                    let vector = &mut vectors[term as usize];
                    vector.with_room(vector.len() + 1).push((place as u32, value as f32));
                }
            }
        }
        vectors
    }

    /// Restates a combination of the indicators' products, by indicator and then by channel, in the terms'.
    pub fn in_terms(&self, combination: &[(usize, f64)]) -> Vec<(usize, f64)> {
        let channels = self.blocked.response.len();
        let mut restated: Vec<_> = (0..channels).map(|channel| (channel, 0.0)).collect();
        for &(at, factor) in combination {
            restated[at % channels].1 -= self.shares[at / channels] * factor;
            restated.push((at + channels, factor));
        }
        restated
    }
}
