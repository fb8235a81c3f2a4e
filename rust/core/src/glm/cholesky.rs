//! Solves the small symmetric systems of a fit, leaving out terms that earlier ones explain.

use crate::simd::Width;

/// A term is collinear once earlier terms leave less than this share of its sum of squares.
const LEAST_PIVOT: f64 = 1e-10;

/// A symmetric matrix, and after [`Cholesky::factorise`] its factors UᵀDU, with ones on the diagonal of U.
#[derive(Clone)]
pub struct Cholesky {
    /// Row by row. Only the upper triangle is read. U is then stored there, and Uᵀ below.
    pub matrix: Vec<f64>,
    /// The reciprocals of D, and 0 for a term that is left out.
    pub reciprocals: Vec<f64>,
}

impl Cholesky {
    pub fn zeros(size: usize) -> Self {
        Self { matrix: vec![0.0; size * size], reciprocals: vec![0.0; size] }
    }

    pub fn diagonal(&mut self) -> impl Iterator<Item = &mut f64> {
        self.matrix.iter_mut().step_by(self.reciprocals.len() + 1)
    }

    /// Factorises the part that belongs to the `wanted` terms, and tells whether it has full rank.
    pub fn factorise(&mut self, wanted: &[bool], width: Width) -> bool {
        let size = wanted.len();
        let Self { matrix, reciprocals } = self;
        for (term, floor) in reciprocals.iter_mut().enumerate() {
            *floor = (LEAST_PIVOT * matrix[term * size + term]).max(f64::MIN_POSITIVE);
        }
        width.vectorize(
            #[inline(always)]
            || {
                for term in 0..size {
                    let (row, below) = matrix[term * size..].split_at_mut(size);
                    let usable = wanted[term] && row[term] > reciprocals[term];
                    reciprocals[term] = if usable { row[term].recip() } else { 0.0 };
                    for (other, target) in (term + 1..).zip(below.chunks_exact_mut(size)) {
                        let multiple = row[other] * reciprocals[term];
                        subtract(&mut target[other..], multiple, &row[other..]);
                        (row[other], target[term]) = (multiple, multiple);
                    }
                }
            },
        );
        self.kept().eq(wanted.iter().copied())
    }

    pub fn kept(&self) -> impl Iterator<Item = bool> {
        self.reciprocals.iter().map(|&reciprocal| reciprocal > 0.0)
    }

    /// The part of a row of U to the right of the diagonal.
    #[inline(always)]
    fn row(&self, term: usize) -> &[f64] {
        let size = self.reciprocals.len();
        &self.matrix[term * size..][term + 1..size]
    }

    /// The part of a column of U above the diagonal.
    #[inline(always)]
    pub fn column(&self, term: usize) -> &[f64] {
        &self.matrix[term * self.reciprocals.len()..][..term]
    }

    pub fn log_determinant(&self) -> f64 {
        -self.reciprocals.iter().filter(|&&value| value > 0.0).map(|&value| libm::log(value)).sum::<f64>()
    }

    /// The weights with which a term that was left out and the earlier ones sum to zero.
    pub fn null_vector(&self, left_out: usize) -> Vec<f64> {
        let mut vector = vec![0.0; self.reciprocals.len()];
        vector[left_out] = 1.0;
        for term in (0..left_out).rev() {
            vector[term] = -dot(self.row(term), &vector[term + 1..]);
        }
        vector
    }

    /// Row by row, with zeros for the terms left out.
    pub fn inverse(&self) -> Vec<f64> {
        let mut inverse = Self::zeros(self.reciprocals.len());
        inverse.diagonal().for_each(|cell| *cell = 1.0);
        inverse.matrix.chunks_mut(self.reciprocals.len()).for_each(|row| self.solve(row));
        inverse.matrix
    }

    /// Replaces a right-hand side by the solution, which is 0 for the terms left out.
    pub fn solve(&self, vector: &mut [f64]) {
        for term in 0..vector.len() {
            let value = vector[term];
            subtract(&mut vector[term + 1..], value, self.row(term));
        }
        for term in (0..vector.len()).rev() {
            vector[term] = vector[term] * self.reciprocals[term] - dot(self.row(term), &vector[term + 1..]);
        }
    }
}

/// Takes a multiple of `vector` from `target`.
#[inline(always)]
pub fn subtract(target: &mut [f64], multiple: f64, vector: &[f64]) {
    target.iter_mut().zip(vector).for_each(|(target, value)| *target -= multiple * value);
}

/// Sums from the end, so that back substitution needs its newest value last.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).rev().map(|(left, right)| left * right).sum()
}
