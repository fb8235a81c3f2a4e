//! The statistic of a cut, kept up to date as rows or levels move to its left side.

use crate::effects::Model;
use crate::inference::blocked::Blocked;
use crate::inference::levels::LevelSums;
use crate::inference::subset::Subset;
use crate::linalg::{Cholesky, dot};
use crate::memory;

pub trait Contrast {
    /// Moves an item to the left side if `sign` is 1, and back if it is -1.
    fn shift(&mut self, item: usize, sign: f64);
    /// The statistic up to a constant factor, as a numerator and a denominator, which saves a division.
    fn statistic(&mut self) -> (f64, f64);
}

/// Rows, for a response of one channel.
pub struct Single<'a> {
    subset: &'a Subset,
    weighted: &'a [f64],
    sum: f64,
    left: f64,
}

impl<'a> Single<'a> {
    pub fn new(subset: &'a Subset, weighted: &'a [f64]) -> Self {
        Self { subset, weighted, sum: 0.0, left: 0.0 }
    }
}

impl Contrast for Single<'_> {
    #[inline(always)]
    fn shift(&mut self, position: usize, sign: f64) {
        self.sum += sign * self.weighted[position];
        self.left += sign * self.subset.weights[position];
    }

    #[inline(always)]
    fn statistic(&mut self) -> (f64, f64) {
        (self.sum * self.sum, self.left * (self.subset.weight - self.left))
    }
}

/// Rows, or the slots of `levels`, for a response of any number of channels.
pub struct Channels<'a> {
    subset: &'a Subset,
    levels: Option<&'a LevelSums>,
    sums: &'a mut [f64],
    left: f64,
}

impl<'a> Channels<'a> {
    pub fn new(subset: &'a Subset, levels: Option<&'a LevelSums>, sums: &'a mut Vec<f64>) -> Self {
        sums.clear();
        sums.resize(subset.n_channels(), 0.0);
        Self { subset, levels, sums, left: 0.0 }
    }
}

impl Contrast for Channels<'_> {
    #[inline(always)]
    fn shift(&mut self, item: usize, sign: f64) {
        if let Some(levels) = self.levels {
            self.sums.iter_mut().zip(levels.sums(item)).for_each(|(sum, part)| *sum += sign * part);
            self.left += sign * levels.weights[item];
        } else {
            self.subset.accumulate(item, sign, self.sums);
            self.left += sign * self.subset.weights[item];
        }
    }

    #[inline(always)]
    fn statistic(&mut self) -> (f64, f64) {
        (self.subset.norm(self.sums.iter().copied(), self.left), self.left * (self.subset.weight - self.left))
    }
}

/// Rows, or the `members` of levels, compared only within their blocks.
pub struct WithinBlocks {
    blocked: Blocked,
    members: Option<Vec<Vec<u32>>>,
    /// By position: its block and its place, unless it is alone in its block.
    homes: Vec<Option<(usize, usize)>>,
    /// By block: the weight on the left side, and in all.
    weights: Vec<(f64, f64)>,
    t: Vec<f64>,
    covariance: Vec<f64>,
    /// Copies of the two, for the solver to use up.
    spare: (Vec<f64>, Cholesky),
}

impl WithinBlocks {
    pub fn new(subset: &Subset, blocks: &[u32], members: Option<Vec<Vec<u32>>>) -> Self {
        let blocks: Vec<u32> = subset.rows().iter().map(|&row| blocks[row as usize]).collect();
        let blocked = Blocked::new(&blocks, &subset.weights, &subset.counts, &subset.orthonormal());
        let (mut homes, mut weights) = (memory::filled(None, blocks.len()), Vec::new());
        for (block, span) in blocked.spans.iter().enumerate() {
            span.clone().for_each(|place| homes[blocked.units[place] as usize] = Some((block, place)));
            weights.push((0.0, blocked.weights[span.clone()].iter().sum()));
        }
        let (t, covariance) = (vec![0.0; subset.rank()], vec![0.0; subset.rank().pow(2)]);
        let spare = (t.clone(), Cholesky::zeros(t.len()));
        Self { blocked, members, homes, weights, t, covariance, spare }
    }
}

impl Contrast for WithinBlocks {
    fn shift(&mut self, item: usize, sign: f64) {
        let alone = [item as u32];
        let positions = self.members.as_ref().map_or(&alone[..], |members| &members[item]);
        for (block, place) in positions.iter().filter_map(|&position| self.homes[position as usize]) {
            let (weight, (left, total)) = (sign * self.blocked.weights[place], &mut self.weights[block]);
            let change = weight * (*total - 2.0 * *left - weight) / *total;
            *left += weight;
            self.t
                .iter_mut()
                .zip(&self.blocked.response)
                .for_each(|(t, channel)| *t += weight * channel[place]);
            let covariance = self.covariance.iter_mut().zip(self.blocked.covariance(block));
            covariance.for_each(|(cell, part)| *cell += change * part);
        }
    }

    fn statistic(&mut self) -> (f64, f64) {
        let (t, factors) = &mut self.spare;
        t.copy_from_slice(&self.t);
        factors.matrix.copy_from_slice(&self.covariance);
        factors.factorise_covariance();
        (factors.quadratic_form(t), 1.0)
    }
}

/// Rows, or the `members` of levels, for effects: the score statistic of the left side under the node's model.
pub struct OfEffects<'a> {
    model: &'a Model,
    members: Option<Vec<Vec<u32>>>,
    fewest_articles: usize,
    /// By article: its rows on the left and on the right, and its weight on the left.
    articles: Vec<([u32; 2], f64)>,
    /// On the left and on the right.
    n_articles: [usize; 2],
    score: f64,
    /// The left side's indicator under V⁻¹: its square, and its product with each term.
    squares: f64,
    products: Vec<f64>,
}

impl<'a> OfEffects<'a> {
    pub fn new(model: &'a Model, fewest_articles: usize, members: Option<Vec<Vec<u32>>>) -> Self {
        let sizes = model.rows.sums(std::iter::repeat(1.0));
        Self {
            model,
            members,
            fewest_articles,
            n_articles: [0, sizes.len()],
            articles: sizes.into_iter().map(|size| ([0, size as u32], 0.0)).collect(),
            score: 0.0,
            squares: 0.0,
            products: vec![0.0; model.fit.basis.len()],
        }
    }
}

impl Contrast for OfEffects<'_> {
    fn shift(&mut self, item: usize, sign: f64) {
        let (Model { rows, fit }, alone, to) = (self.model, [item as u32], usize::from(sign < 0.0));
        for &position in self.members.as_ref().map_or(&alone[..], |members| &members[item]) {
            let (row, article) = (position as usize, rows.articles[position as usize] as usize);
            let (counts, left) = &mut self.articles[article];
            self.n_articles[to] += usize::from(counts[to] == 0);
            (counts[to], counts[1 - to]) = (counts[to] + 1, counts[1 - to] - 1);
            self.n_articles[1 - to] -= usize::from(counts[1 - to] == 0);
            let weight = sign * fit.precision.weights[row];
            let pull = fit.heterogeneity.between * fit.precision.shares[article];
            self.squares += weight * (1.0 - pull * (2.0 * *left + weight));
            *left += weight;
            self.score += sign * fit.scores[row];
            self.products
                .iter_mut()
                .zip(&fit.weighted_basis)
                .for_each(|(sum, term)| *sum += sign * term[row]);
        }
    }

    fn statistic(&mut self) -> (f64, f64) {
        let left = self.squares - dot(&self.products, &self.products);
        let legal = self.n_articles.iter().all(|&count| count >= self.fewest_articles);
        (self.score * self.score, if legal && left > 1e-9 * self.squares { left } else { 0.0 })
    }
}
