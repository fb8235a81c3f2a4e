//! Solves symmetric systems, leaving out terms that earlier ones explain.

use super::{dot, subtract};
use crate::simd::Width;

/// A term is collinear once earlier terms leave less than this share of its sum of squares.
const LEAST_PIVOT: f64 = 1e-10;
/// The same for a test's covariance, whose cells are differences and so hold fewer digits.
const LEAST_COVARIANCE_PIVOT: f64 = 1e-9;
/// Variances this far below the largest are rounding errors.
const NEGLIGIBLE_VARIANCE: f64 = 1e-14;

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
        self.eliminate(|term, square| if wanted[term] { LEAST_PIVOT * square } else { f64::INFINITY }, width);
        self.kept().eq(wanted.iter().copied())
    }

    /// Factorises the covariance of a linear statistic, whose terms share one scale.
    pub fn factorise_covariance(&mut self) {
        let noise = NEGLIGIBLE_VARIANCE * self.diagonal().fold(0.0, |largest, cell| cell.max(largest));
        self.eliminate(|_, variance| (LEAST_COVARIANCE_PIVOT * variance).max(noise), Width::chosen());
    }

    /// Leaves out each term whose pivot is not above `floor(term, its diagonal cell)`.
    fn eliminate(&mut self, floor: impl Fn(usize, f64) -> f64, width: Width) {
        let Self { matrix, reciprocals } = self;
        let size = reciprocals.len();
        for (term, least) in reciprocals.iter_mut().enumerate() {
            *least = floor(term, matrix[term * size + term]).max(f64::MIN_POSITIVE);
        }
        width.vectorize(
            #[inline(always)]
            || {
                for term in 0..size {
                    let (row, below) = matrix[term * size..].split_at_mut(size);
                    reciprocals[term] = if row[term] > reciprocals[term] { row[term].recip() } else { 0.0 };
                    for (other, target) in (term + 1..).zip(below.chunks_exact_mut(size)) {
                        let multiple = row[other] * reciprocals[term];
                        subtract(&mut target[other..], multiple, &row[other..]);
                        (row[other], target[term]) = (multiple, multiple);
                    }
                }
            },
        );
    }

    pub fn rank(&self) -> usize {
        self.kept().filter(|&kept| kept).count()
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

    /// `t' C⁺ t`, which uses up `t`.
    pub fn quadratic_form(&self, t: &mut [f64]) -> f64 {
        self.decorrelate(t);
        t.iter().zip(&self.reciprocals).map(|(value, reciprocal)| value * reciprocal * value).sum()
    }

    /// The rows of a matrix `A` with `|A t|² = t' C⁺ t`, each as its non-zero columns and values.
    pub fn whitening(&self) -> Vec<Vec<(usize, f64)>> {
        let size = self.reciprocals.len();
        let mut rows = vec![Vec::new(); size];
        for term in 0..size {
            let mut column = vec![0.0; size];
            column[term] = 1.0;
            self.decorrelate(&mut column);
            for ((row, value), reciprocal) in rows.iter_mut().zip(column).zip(&self.reciprocals) {
                row.extend(Some((term, value * reciprocal.sqrt())).filter(|entry| entry.1 != 0.0));
            }
        }
        rows.retain(|row| !row.is_empty());
        rows
    }

    /// Takes from each term what the earlier ones explain: forward substitution.
    #[inline(always)]
    fn decorrelate(&self, vector: &mut [f64]) {
        for term in 0..vector.len() {
            let value = vector[term];
            if value != 0.0 {
                subtract(&mut vector[term + 1..], value, self.row(term));
            }
        }
    }

    /// Replaces a right-hand side by the solution, which is 0 for the terms left out.
    pub fn solve(&self, vector: &mut [f64]) {
        self.decorrelate(vector);
        for term in (0..vector.len()).rev() {
            vector[term] = vector[term] * self.reciprocals[term] - dot(self.row(term), &vector[term + 1..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;

    const SIZE: usize = 7;

    /// Columns of which the third is zero, and the fifth is the sum of the first two.
    fn columns() -> Vec<Vec<f64>> {
        let mut stream = Seed(0).stream();
        let mut columns: Vec<Vec<f64>> =
            (0..SIZE).map(|_| (0..20).map(|_| stream.uniform()).collect()).collect();
        columns[2].fill(0.0);
        columns[4] = columns[0].iter().zip(&columns[1]).map(|(a, b)| a + b).collect();
        columns
    }

    fn products(columns: &[Vec<f64>]) -> Vec<f64> {
        columns.iter().flat_map(|a| columns.iter().map(|b| dot(a, b))).collect()
    }

    #[test]
    fn a_fit_recovers_its_coefficients_without_the_collinear_terms() {
        let (matrix, coefs) = (products(&columns()), [1.0, -2.0, 0.0, 3.0, 0.0, 0.5, 4.0]);
        let mut factors = Cholesky { matrix: matrix.clone(), ..Cholesky::zeros(SIZE) };
        assert!(!factors.factorise(&[true; SIZE], Width::chosen()));
        assert!(factors.kept().eq(coefs.map(|coef| coef != 0.0)));
        let mut found: Vec<f64> = matrix.chunks(SIZE).map(|row| dot(row, &coefs)).collect();
        factors.solve(&mut found);
        assert!(found.iter().zip(coefs).all(|(found, coef)| (found - coef).abs() < 1e-9));
        let null = factors.null_vector(4);
        assert!(matrix.chunks(SIZE).all(|row| dot(row, &null).abs() < 1e-9));
    }

    #[test]
    fn the_quadratic_form_is_the_squared_length_of_a_projection() {
        let (columns, mut factors) = (columns(), Cholesky::zeros(SIZE));
        factors.matrix = products(&columns);
        factors.factorise_covariance();
        // This lies among the columns, so it is its own projection.
        let inside: Vec<f64> = columns[4].iter().zip(&columns[6]).map(|(a, b)| a - 3.0 * b).collect();
        let t: Vec<f64> = columns.iter().map(|column| dot(column, &inside)).collect();
        let whitened = |row: &Vec<(usize, f64)>| row.iter().map(|&(at, value)| value * t[at]).sum::<f64>();
        let by_rows: f64 = factors.whitening().iter().map(|row| whitened(row).powi(2)).sum();
        assert_eq!(factors.rank(), 5);
        for found in [by_rows, factors.quadratic_form(&mut t.clone())] {
            assert!((found / dot(&inside, &inside) - 1.0).abs() < 1e-10);
        }
    }
}
