//! Quick proofs that a draw has no maximum likelihood fit, which spare Newton's method a long search.

use super::cholesky::Cholesky;
use super::design::Design;
use super::lanes::{Block, LANES};
use crate::Result;
use crate::parallel::Job;
use crate::simd::Width;

/// A sum that cancels to this share of its parts is zero.
const CANCELLED: f64 = 1e-11;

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

    /// Whether some direction moves margins one way only.
    pub fn separate(&self, design: &Design) -> bool {
        self.0.iter().any(|direction| {
            let (mut up, mut down) = (false, false);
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
                for (sum, size) in sums.into_iter().zip(sizes) {
                    up |= sum > CANCELLED * size;
                    down |= sum < -CANCELLED * size;
                }
                if up && down {
                    return false;
                }
            }
            up || down
        })
    }
}
