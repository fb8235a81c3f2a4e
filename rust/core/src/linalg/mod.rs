//! The little linear algebra that tests and fits need.

mod cholesky;

pub use cholesky::Cholesky;

/// Over the length of the shorter one. Sums in four lanes, so that every vector width rounds alike.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// Takes a multiple of `vector` from `target`.
#[inline(always)]
pub fn subtract(target: &mut [f64], multiple: f64, vector: &[f64]) {
    target.iter_mut().zip(vector).for_each(|(target, value)| *target -= multiple * value);
}
