//! Bagging GLM: many logistic regressions on balanced draws.
//!
//! Each model is fitted on its own, with its rows across the vector lanes. Sums always run over eight lanes,
//! however wide the registers are, so every width with a fused multiply-add gives the same bits.

mod bagging;
mod balanced;
mod covariance;
mod departures;
mod design;
mod draws;
mod factor;
mod held_out;
mod information;
mod lanes;
mod likelihood;
mod newton;
mod predict;
mod secants;
mod separation;
mod terms;

pub use bagging::{Method, Model, collinear_terms, fit};
pub use covariance::{Covariance, Models, covariance};
pub use draws::Draws;
pub use held_out::{Pattern, held_out_scores};
pub use predict::predict;
pub use terms::{Shape, Term, Terms};

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::data::{Table, Values};
    use crate::parallel::Job;
    use crate::random::Seed;
    use crate::simd::Width;

    /// Every coefficient and prediction of some models that take `method`.
    fn numbers(n_presences: usize, method: Method, width: Width) -> Vec<f64> {
        let mut stream = Seed(1).stream();
        let shift = |row| if row < n_presences { 0.2 } else { 0.0 };
        let values = Array2::from_shape_fn((2001, 10), |(row, _)| stream.uniform() + shift(row));
        let term = |feature| Term { feature, shape: Shape::Linear, centre: 0.5, scale: 0.3, fill: 0.0 };
        let table = Table::new(Values::Dense(values.view()), &[0; 10]).unwrap();
        let terms = Terms::new(table, (0..10).map(term).collect()).unwrap();
        let present: Vec<_> = (0..2001).map(|row| row < n_presences).collect();
        let (draws, job) = (Draws::new(&present, n_presences, Seed(0)).unwrap(), Job::unwatched(1));

        let models = fit(&terms, &draws, None, 0..7, width, &job).unwrap();
        assert!(models.iter().all(|model| model.method == method));
        assert_eq!(models[5..], fit(&terms, &draws, None, 5..7, width, &Job::unwatched(2)).unwrap());
        let coefs: Vec<_> = models.into_iter().flat_map(|model| model.coefs).collect();
        let (means, spreads) = predict(&terms, &coefs, width, &job).unwrap();
        let (of_many, _) = predict(&terms, &coefs.repeat(41), width, &job).unwrap();
        let found = covariance(
            &terms,
            &draws,
            n_presences,
            None,
            Models { mean: &coefs[..11], precisions: None },
            width,
            &job,
        )
        .unwrap();
        [coefs, means, spreads, of_many, found.centre, found.freedom].concat()
    }

    #[test]
    fn widths_with_a_fused_multiply_add_give_the_same_bits() {
        for (n_presences, method) in
            [(333, Method::MaximumLikelihood), (7, Method::Firth), (4, Method::Ridge)]
        {
            let widths = Width::available();
            let widest = numbers(n_presences, method, widths[0]);
            for width in widths {
                let tolerance = if width.name == "portable" { 1e-6 } else { 0.0 };
                let found = numbers(n_presences, method, width);
                assert!(found.iter().zip(&widest).all(|(a, b)| (a - b).abs() <= tolerance), "{}", width.name);
            }
        }
    }
}
