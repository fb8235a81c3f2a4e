//! Against dense matrices and plain loops.

use ndarray::Array2;

use super::flips::Scores;
use super::model::Fit;
use super::*;
use crate::data::{Response, Sample, Table, Values, Weights};
use crate::inference::{Data, Method, TestOptions};
use crate::linalg::{Cholesky, dot};
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::Width;
use crate::tree::{self, TreeOptions};

struct Review {
    values: Vec<f64>,
    variances: Vec<f64>,
    articles: Vec<u32>,
    terms: Vec<f64>,
}

impl Review {
    fn new(seed: usize, n_rows: usize, n_articles: usize, n_terms: usize) -> Self {
        let mut stream = Seed(0).child(seed).stream();
        let spreads = [stream.uniform().powi(2), stream.uniform().powi(2)];
        let shifts: Vec<f64> = (0..n_articles).map(|_| spreads[0] * stream.uniform()).collect();
        let articles: Vec<u32> = (0..n_rows).map(|_| stream.below(n_articles) as u32).collect();
        let variances: Vec<f64> = (0..n_rows).map(|_| libm::exp(-6.0 * stream.uniform())).collect();
        let mut value = |(&article, variance): (&u32, &f64)| {
            shifts[article as usize] + (spreads[1] + 3.5 * variance.sqrt()) * (stream.uniform() - 0.5)
        };
        let values = articles.iter().zip(&variances).map(&mut value).collect();
        Self { values, variances, articles, terms: (0..n_rows * n_terms).map(|_| stream.uniform()).collect() }
    }

    fn effects(&self) -> Effects<'_> {
        let Self { values, variances, articles, terms } = self;
        Effects { values, variances, articles, terms, fewest_articles: 4 }
    }

    fn rows(&self) -> Rows {
        Rows::of(&self.effects(), &Vec::from_iter(0..self.values.len() as u32))
    }

    /// The restricted log-likelihood with some further terms, and the residuals' squares under V⁻¹.
    fn dense(&self, Heterogeneity { between, within }: Heterogeneity, more: &[Vec<f64>]) -> (f64, f64) {
        let factorised = |matrix: Vec<f64>, size: usize| {
            let mut factors = Cholesky { matrix, ..Cholesky::zeros(size) };
            factors.factorise(&vec![true; size], Width::chosen());
            factors
        };
        let n = self.values.len();
        let cell = |at: usize| {
            let (a, b) = (at / n, at % n);
            f64::from(self.articles[a] == self.articles[b]) * between
                + f64::from(a == b) * (within + self.variances[a])
        };
        let covariance = factorised((0..n * n).map(cell).collect(), n);
        let product = |a: &[f64], b: &[f64]| {
            let mut solved = b.to_vec();
            covariance.solve(&mut solved);
            dot(a, &solved)
        };
        let ones = vec![1.0; n];
        let terms: Vec<&[f64]> =
            [&ones[..]].into_iter().chain(self.terms.chunks(n)).chain(more.iter().map(|x| &x[..])).collect();
        let matrix = terms.iter().flat_map(|a| terms.iter().map(|b| product(a, b))).collect();
        let gram = factorised(matrix, terms.len());
        let mut sums: Vec<f64> = terms.iter().map(|term| product(term, &self.values)).collect();
        let squares = product(&self.values, &self.values) - gram.quadratic_form(&mut sums);
        (-(covariance.log_determinant() + gram.log_determinant() + squares) / 2.0, squares)
    }
}

#[test]
fn the_likelihood_is_that_of_dense_matrices() {
    for seed in 0..6 {
        let (review, at) = (Review::new(seed, 30, 9, seed % 3), Heterogeneity { between: 0.2, within: 0.05 });
        assert!((Fit::new(&review.rows(), at).log_likelihood - review.dense(at, &[]).0).abs() < 1e-9);
    }
}

#[test]
fn no_point_of_a_grid_is_likelier_than_the_fit() {
    let grid = || (0..25).map(|step| if step == 0 { 0.0 } else { libm::exp(-0.4 * f64::from(step)) });
    for seed in 0..300 {
        let rows = Review::new(seed, 5 + seed % 25, 2 + seed % 4, seed % 2).rows();
        let found = Model::new(rows.clone()).fit.log_likelihood;
        for (between, within) in grid().flat_map(|between| grid().map(move |within| (between, within))) {
            let other = Fit::new(&rows, Heterogeneity { between, within }).log_likelihood;
            assert!(other < found + 1e-7, "review {seed}: {other} against {found}");
        }
    }
}

#[test]
fn equal_weights_give_the_t_test() {
    let mut review = Review::new(1, 12, 1, 0);
    (review.articles, review.variances) = ((0..12).collect(), vec![1e-3; 12]);
    let found = Estimate::of(&Model::new(review.rows()), Heterogeneity::default());
    let mean = review.values.iter().sum::<f64>() / 12.0;
    let variance = review.values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 11.0;
    for (found, expected) in [
        (found.value, mean),
        (found.df, 11.0),
        (found.robust_error.powi(2), variance / 12.0),
        (found.model_error.powi(2), variance / 12.0),
        (found.heterogeneity.between, variance - 1e-3),
        (found.typical_variance, 1e-3),
    ] {
        assert!((found / expected - 1.0).abs() < 1e-6, "{found} against {expected}");
    }
}

#[test]
fn flips_take_every_sign_equally_often_at_every_width() {
    // Powers of two, so that a sum tells its signs.
    let mut scores = Scores::new(10);
    (0..20).for_each(|feature| scores.push(feature, &Vec::from_iter((0..10).map(|bit| (1 << bit) as f32))));
    let flipped = |width| scores.flipped(51_200, Seed(0), width, &Job::unwatched(1)).unwrap();
    let (first, mut counts) = (flipped(Width::chosen()), [0; 512]);
    first[0].iter().for_each(|square| counts[square.sqrt() as usize / 2] += 1);
    assert!(counts.iter().all(|count| (60..145).contains(count)));
    assert!(first[0] == first[19] && Width::available().into_iter().all(|width| flipped(width) == first));
}

#[test]
fn a_split_has_the_statistic_and_the_cut_of_dense_matrices() {
    for seed in 0..8 {
        let (review, levels) = (Review::new(seed, 40, 14, seed % 3), [seed as u32 % 2 * 5]);
        let mut stream = Seed(seed as u64).stream();
        let cells = Array2::from_shape_fn((40, 1), |_| stream.below(5) as f64);
        let (effects, job) = (review.effects(), Job::unwatched(1));
        let response = Response::Effects(&effects);
        let sample = Sample { response, weights: Weights::Equal, blocks: None, groups: None };
        let table = Table::new(Values::Dense(cells.view()), &levels).unwrap();
        let data = Data::new(table, &[false], sample, &job).unwrap();
        let options = TreeOptions {
            test: TestOptions { method: Method::Asymptotic, n_permutations: 0, width: Width::chosen() },
            alpha: 1.0,
            adjust: false,
            min_samples_split: 2.0,
            min_samples_leaf: 3.0,
            min_leaf_fraction: 0.0,
            max_depth: 1,
            keep_findings: true,
        };
        let grown = tree::grow(&data, data.all_rows(), &options, Seed(0), &job).unwrap();

        let at = Model::roughly(review.rows()).fit.heterogeneity;
        let gain = |more: &[Vec<f64>]| review.dense(at, &[]).1 - review.dense(at, more).1;
        let among = |set: u32| Vec::from_iter(cells.iter().map(|&level| f64::from(set >> level as u32 & 1)));
        let (whole, sets): (Vec<_>, Vec<u32>) = match levels {
            [0] => (vec![cells.iter().copied().collect()], vec![1, 3, 7, 15]),
            _ => ((1..5).map(|level| among(1 << level)).collect(), (1..16).collect()),
        };
        assert!((grown.nodes[0].findings[0].test.statistic - gain(&whole)).abs() < 1e-8);
        let is_legal = |side: &Vec<f64>| {
            let holds =
                |article, mark| (0..40).any(|row| review.articles[row] == article && side[row] == mark);
            [0.0, 1.0].iter().all(|&mark| (0..14).filter(|&article| holds(article, mark)).count() >= 4)
        };
        let best = sets.into_iter().map(among).filter(is_legal).map(|side| gain(&[side])).fold(0.0, f64::max);
        assert!((gain(&[grown.leaves.iter().map(|&leaf| f64::from(leaf)).collect()]) - best).abs() < 1e-8);
    }
}
