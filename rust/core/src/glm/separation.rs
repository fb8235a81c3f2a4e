//! Quick proofs that a draw has no maximum likelihood fit, which spare Newton's method a long search.

use super::design::Design;
use super::lanes::{Block, LANES};
use crate::Result;
use crate::linalg::Cholesky;
use crate::parallel::Job;
use crate::simd::Width;

/// A sum that cancels to this share of its parts is zero.
const CANCELLED: f64 = 1e-10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Separation {
    /// The classes lie wholly apart, or only one of them has some level.
    Clean,
    /// Some rows of one class trail off from the rest. Firth's penalty would bend the whole model to bring
    /// the farthest back to even odds.
    AlongGradient,
}

/// Directions along which draws are likely to be separated, each as weights of a few terms.
pub struct Suspects(Vec<Vec<(usize, f64)>>);

impl Suspects {
    /// Each term alone, and each mixture of terms that vanishes on the `shared` rows: a level that no
    /// presence has, say, or x² − x where presences have only 0 and 1.
    pub fn new(shared: &Design, n_shared: usize, width: Width, job: &Job) -> Result<Self> {
        let n_terms = shared.n_terms;
        let mut directions: Vec<_> = (1..n_terms).map(|term| vec![(term, 1.0)]).collect();
        if n_shared >= n_terms {
            let mut products = Cholesky::zeros(n_terms);
            shared.add_products(&vec![Block::ONES; shared.n_bands()], &mut products.matrix, width, job)?;
            products.factorise(&vec![true; n_terms], width);
            for (term, _) in products.kept().enumerate().filter(|(_, kept)| !kept) {
                let weights = products.null_vector(term).into_iter().enumerate();
                directions.push(weights.filter(|(_, weight)| weight.abs() > 1e-8).collect());
            }
        }
        Ok(Self(directions))
    }

    /// The worst separation along any of the directions.
    pub fn separation(&self, design: &Design, n_rows: usize) -> Option<Separation> {
        let along = self.0.iter().filter_map(|direction| separation_along(direction, design, n_rows));
        along.chain(design.factor.as_ref().and_then(|factor| factor.separation(design))).max()
    }
}

/// A draw is separated if a direction moves some margins, and all of them the same way.
fn separation_along(direction: &[(usize, f64)], design: &Design, n_rows: usize) -> Option<Separation> {
    let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
    let mut n_moved = 0;
    // The classes lie at opposite ends, so looking from both usually stops at once.
    let from_both_ends = design.bands().zip(design.bands().rev()).flat_map(<[_; 2]>::from);
    for band in from_both_ends.take(design.n_bands()) {
        let (mut sums, mut sizes) = ([0.0; LANES], [0.0; LANES]);
        for &(term, weight) in direction {
            for lane in 0..LANES {
                sums[lane] += weight * band[term].0[lane];
                sizes[lane] += (weight * band[term].0[lane]).abs();
            }
        }
        for (sum, _) in sums.into_iter().zip(sizes).filter(|(sum, size)| sum.abs() > CANCELLED * size) {
            (lowest, highest) = (lowest.min(sum), highest.max(sum));
            n_moved += 1;
        }
        if lowest < 0.0 && highest > 0.0 {
            return None;
        }
    }
    let alike = highest - lowest <= CANCELLED * highest.abs();
    (lowest <= highest).then_some(if alike || n_moved == n_rows {
        Separation::Clean
    } else {
        Separation::AlongGradient
    })
}
