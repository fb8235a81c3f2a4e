//! How the coefficients would vary from one survey to the next, which the models' spread does not show.

use super::balanced::{BalancedFit, Class};
use super::draws::Draws;
use super::terms::Terms;
use crate::linalg::{Cholesky, dot, subtract};
use crate::memory::{self, Room};
use crate::parallel::Job;
use crate::simd::Width;
use crate::{Result, ensure};

/// The groups are summed in this many parts, whatever the number of threads.
const PARTS: usize = 16;
/// The relative error, squared, at which a group's influence is known well enough.
const SETTLED: f64 = 1e-6;

/// Matrices are square, row by row, and begin with the intercept.
pub struct Covariance {
    /// The coefficients of the balanced fit.
    pub centre: Vec<f64>,
    /// From leaving out each group in turn, by one step of Newton's method.
    pub jackknife: Vec<f64>,
    /// What the model implies for independent rows.
    pub model: Vec<f64>,
    /// For each term, one less than the effective number of groups that inform it.
    pub freedom: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Models<'a> {
    pub mean: &'a [f64],
    /// Of the normal prior that all of them had, if any.
    pub precisions: Option<&'a [f64]>,
}

/// Uses the first draw of `sample`, which is larger than the `n_drawn` rows that a model takes.
pub fn covariance(
    terms: &Terms,
    sample: &Draws,
    n_drawn: usize,
    groups: Option<&[u32]>,
    Models { mean: bagged, precisions }: Models,
    width: Width,
    job: &Job,
) -> Result<Covariance> {
    let (size, n_rows) = (terms.count(), terms.table.n_rows());
    ensure!(sample.n_rows_in_all() == n_rows, "the response must have one value a row");
    ensure!(groups.is_none_or(|groups| groups.len() == n_rows), "the groups must have one value a row");
    ensure!(
        bagged.len() == size && precisions.is_none_or(|given| given.len() == size),
        "the coefficients do not fit the terms"
    );
    let mut drawn = sample.sampler().draw(0).to_vec();
    drawn.sort_unstable();
    let sign = if sample.presences_kept { 1.0 } else { -1.0 };
    let sides = [(&sample.kept, sign, 1.0), (&drawn, -sign, n_drawn as f64 / drawn.len() as f64)];
    let classes = sides.map(|(rows, sign, weight)| Class::new(terms, rows, sign, weight));
    let (fit, centre) = BalancedFit::new(classes, bagged, precisions, width, job)?;
    let information = fit.information()?;

    let group_of = |row: usize| groups.map_or(row, |groups| groups[row] as usize);
    // The rows, their copy in the sort, and the groups, each with room to grow.
    memory::expect(4 * size_of::<Row>() * (sample.kept.len() + drawn.len()));
    let mut rows: Vec<_> = sides
        .iter()
        .flat_map(|&(rows, sign, weight)| rows.iter().map(move |&number| Row { number, sign, weight }))
        .collect();
    rows.sort_by_key(|row| group_of(row.number));
    let members: Vec<_> = rows.chunk_by(|a, b| group_of(a.number) == group_of(b.number)).collect();
    let parts: Vec<_> = members.chunks(members.len().div_ceil(PARTS)).collect();
    let inverse = information.inverse();
    let sums = job.map(0..parts.len(), |part| {
        let mut sums = Sums::new(size);
        for group in parts[part] {
            job.check()?;
            width.vectorize(
                #[inline(always)]
                || sums.add(group, terms, &centre, &inverse),
            );
        }
        Ok([sums.jackknife, sums.shares, sums.squared_shares])
    })?;
    let [jackknife, shares, squared_shares] = [0, 1, 2].map(|which| {
        let mut total = vec![0.0; sums[0][which].len()];
        sums.iter().for_each(|part| subtract(&mut total, -1.0, &part[which]));
        total
    });

    let holding = |sign| members.iter().filter(|group| group.iter().any(|row| row.sign == sign)).count();
    let most = (holding(1.0).min(holding(-1.0)) - 1) as f64;
    let freedom = shares.iter().zip(squared_shares).map(|(sum, squares)| sum * sum / squares - 1.0);
    let freedom = freedom.map(|freedom| freedom.max(1.0).min(most)).collect();
    Ok(Covariance { centre, jackknife, model: sandwich(&information, fit.score_variance()?), freedom })
}

/// A⁻¹BA⁻¹, from the upper triangle of B.
fn sandwich(bread: &Cholesky, mut meat: Vec<f64>) -> Vec<f64> {
    let size = bread.reciprocals.len();
    let below =
        || (0..size).flat_map(|row| (0..row).map(move |column| (row * size + column, column * size + row)));
    below().for_each(|(cell, mirror)| meat[cell] = meat[mirror]);
    meat.chunks_mut(size).for_each(|row| bread.solve(row));
    below().for_each(|(cell, mirror)| meat.swap(cell, mirror));
    meat.chunks_mut(size).for_each(|row| bread.solve(row));
    meat
}

struct Row {
    number: usize,
    /// 1 for a presence and -1 for an absence.
    sign: f64,
    weight: f64,
}

/// Sums over groups, and room for one group.
struct Sums {
    jackknife: Vec<f64>,
    /// Of each group's share in the variance of each coefficient, and of its square.
    shares: Vec<f64>,
    squared_shares: Vec<f64>,
    /// For each row of the group: its terms x, and then A⁻¹x.
    pairs: Vec<f64>,
    variances: Vec<f64>,
    /// Four pairs of a vector u and A⁻¹u.
    scratch: [Vec<f64>; 4],
}

impl Sums {
    fn new(size: usize) -> Self {
        let zeros = |length| vec![0.0; length];
        Self {
            jackknife: zeros(size * size),
            shares: zeros(size),
            squared_shares: zeros(size),
            pairs: Vec::new(),
            variances: Vec::new(),
            scratch: [(); 4].map(|()| zeros(2 * size)),
        }
    }

    #[inline(always)]
    fn add(&mut self, group: &[Row], terms: &Terms, coefs: &[f64], inverse: &[f64]) {
        let size = coefs.len();
        self.pairs.clear();
        self.pairs.with_room(2 * size * group.len());
        self.variances.clear();
        self.scratch.iter_mut().for_each(|vector| vector.fill(0.0));
        let [score, share, ..] = &mut self.scratch;
        for row in group {
            let first = self.pairs.len();
            self.pairs.extend(terms.row(row.number).chain(std::iter::repeat_n(0.0, size)));
            let (values, solved) = self.pairs[first..].split_at_mut(size);
            let lines = values.iter().zip(inverse.chunks_exact(size)).filter(|(x, _)| **x != 0.0);
            lines.for_each(|(x, line)| subtract(solved, -x, line));
            let other = 1.0 / (1.0 + libm::exp(row.sign * dot(values, coefs)));
            let variance = row.weight * other * (1.0 - other);
            share.iter_mut().zip(&*solved).for_each(|(share, value)| *share += variance * value * value);
            subtract(score, -row.weight * row.sign * other, &self.pairs[first..]);
            self.variances.push(variance);
        }
        for ((sum, squares), share) in self.shares.iter_mut().zip(&mut self.squared_shares).zip(&*share) {
            (*sum, *squares) = (*sum + share, *squares + share * share);
        }
        self.solve_without_group(size);
        let influence = &self.scratch[1][size..];
        for (line, &value) in self.jackknife.chunks_exact_mut(size).zip(influence) {
            subtract(line, -value, influence);
        }
    }

    /// Solves (A − G)d = s for the group's information G and score s, by conjugate gradients.
    ///
    /// With A as the preconditioner, that takes at most one step a row, and no product with a matrix.
    #[inline(always)]
    fn solve_without_group(&mut self, size: usize) {
        let [residual, solution, direction, image] = &mut self.scratch;
        solution.fill(0.0);
        direction.clone_from(residual);
        let first = dot(&residual[..size], &residual[size..]);
        let mut left = first;
        for _ in 0..size.min(self.variances.len()) {
            image.clone_from(direction);
            for (pair, variance) in self.pairs.chunks_exact(2 * size).zip(&self.variances) {
                subtract(image, variance * dot(&pair[..size], &direction[size..]), pair);
            }
            let curvature = dot(&image[..size], &direction[size..]);
            if left <= SETTLED * first || curvature <= 0.0 {
                break;
            }
            subtract(solution, -left / curvature, direction);
            subtract(residual, left / curvature, image);
            let before = std::mem::replace(&mut left, dot(&residual[..size], &residual[size..]));
            direction.iter_mut().zip(&*residual).for_each(|(old, new)| *old = new + left / before * *old);
        }
    }
}
