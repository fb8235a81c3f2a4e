//! Some of the effects, with their articles numbered anew and the terms that they can tell apart.

use super::Effects;
use crate::linalg::{Cholesky, dot};
use crate::memory;
use crate::simd::Width;

/// Vectors that a fit holds for each term, and besides.
const VECTORS_PER_TERM: usize = 10;

#[derive(Clone)]
pub struct Rows {
    /// Less `origin`, so that an offset does not swamp their squares.
    pub values: Vec<f64>,
    pub origin: f64,
    pub variances: Vec<f64>,
    /// Positions in `article_codes`.
    pub articles: Vec<u32>,
    /// The table's number of each article here.
    pub article_codes: Vec<u32>,
    /// The intercept first. None follows from the earlier ones.
    pub terms: Vec<Vec<f64>>,
}

impl Rows {
    /// There is at least one row.
    pub fn of(effects: &Effects, rows: &[u32]) -> Self {
        let columns = effects.terms.chunks(effects.values.len());
        memory::expect(8 * rows.len() * VECTORS_PER_TERM * (2 + columns.len()));
        let gather = |column: &[f64]| -> Vec<f64> { rows.iter().map(|&row| column[row as usize]).collect() };
        let (mut places, mut article_codes) = (memory::zeros::<u32>(effects.values.len()), Vec::new());
        let place = |&row: &u32| {
            let code = effects.articles[row as usize];
            if places[code as usize] == 0 {
                article_codes.push(code);
                places[code as usize] = article_codes.len() as u32;
            }
            places[code as usize] - 1
        };
        let articles = rows.iter().map(place).collect();
        let (mut values, variances) = (gather(effects.values), gather(effects.variances));
        let origin = values[0];
        values.iter_mut().for_each(|value| *value -= origin);
        let terms = distinct_terms(rows.len(), columns.map(gather));
        Self { values, origin, variances, articles, article_codes, terms }
    }

    /// With a last term, unless it follows from the others.
    pub fn with_term(mut self, term: Vec<f64>) -> Option<Self> {
        let count = self.terms.len();
        self.terms = distinct_terms(self.len(), self.terms.drain(1..).chain([term]));
        (self.terms.len() > count).then_some(self)
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub fn n_articles(&self) -> usize {
        self.article_codes.len()
    }

    /// By article, the sum of one number a row.
    #[inline]
    pub fn sums(&self, numbers: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.n_articles()];
        self.articles.iter().zip(numbers).for_each(|(&article, number)| sums[article as usize] += number);
        sums
    }

    /// By article, the sum of the products of two vectors.
    #[inline]
    pub fn products(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        self.sums(a.iter().zip(b).map(|(a, b)| a * b))
    }
}

fn distinct_terms(n_rows: usize, columns: impl Iterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut terms = vec![vec![1.0; n_rows]];
    for mut column in columns.filter(|column| column.iter().any(|&value| value != column[0])) {
        let mean = column.iter().sum::<f64>() / n_rows as f64;
        column.iter_mut().for_each(|value| *value -= mean);
        terms.push(column);
    }
    let mut factors = gram(&terms, &terms);
    factors.factorise(&vec![true; terms.len()], Width::chosen());
    terms.into_iter().zip(factors.kept()).filter_map(|(term, kept)| kept.then_some(term)).collect()
}

/// The products of two sets of vectors, which must form a symmetric matrix.
pub(super) fn gram(a: &[Vec<f64>], b: &[Vec<f64>]) -> Cholesky {
    let mut factors = Cholesky::zeros(a.len());
    for (row, cells) in factors.matrix.chunks_mut(a.len()).enumerate() {
        (row..a.len()).for_each(|column| cells[column] = dot(&a[row], &b[column]));
    }
    factors
}
