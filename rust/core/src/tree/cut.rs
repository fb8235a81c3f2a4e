//! Finds a feature's best cut.

use super::contrast::{Channels, Contrast, OfEffects, Single, WithinBlocks};
use crate::data::{Feature, Keyed, Sorter};
use crate::ensemble::{Rule, Split};
use crate::inference::levels::LevelSums;
use crate::inference::subset::Subset;
use crate::linalg::dot;

/// A later cut must beat an earlier one by more than rounding.
pub(crate) const BETTER: f64 = 1.0 + 1e-10;
const POWER_STEPS: usize = 12;

#[derive(Clone, Copy)]
pub struct CutOptions<'a> {
    pub min_leaf: f64,
    /// With more levels than this, only cuts along their order of mean response are tried.
    pub most_exhaustive_levels: usize,
    pub blocks: Option<&'a [u32]>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Boundary {
    /// The largest score on the left, and the smallest on the right.
    Between(f64, f64),
    /// The levels of the lighter side, ascending.
    Levels(Vec<u32>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cut {
    pub boundary: Boundary,
    /// Missing values and unseen levels follow the heavier side.
    pub left_is_heavier: bool,
}

impl Cut {
    /// `threshold` turns the scores of [`Boundary::Between`] into a value.
    pub fn split(&self, feature: usize, threshold: impl FnOnce(f64, f64) -> f64) -> Split<'_> {
        let rule = match &self.boundary {
            Boundary::Between(left, right) => Rule::AtMost(threshold(*left, *right)),
            Boundary::Levels(levels) => Rule::Among { levels, left: !self.left_is_heavier },
        };
        Split { feature, rule, missing_left: self.left_is_heavier, zero_is_missing: false }
    }
}

#[derive(Default)]
pub struct Cutter {
    sorter: Sorter,
    scores: Vec<f64>,
    sums: Vec<f64>,
    levels: LevelSums,
    right: Vec<u32>,
}

/// The sizes of the items to divide, and the least that a side must hold.
#[derive(Clone, Copy)]
struct Sizes<'a> {
    counts: &'a [f64],
    total: f64,
    min_leaf: f64,
}

impl Cutter {
    /// The best legal cut of a feature that is known in all of the subset's rows.
    #[inline(always)]
    pub fn cut(&mut self, feature: &Feature, subset: &Subset, options: CutOptions) -> Option<Cut> {
        if let Some(n_levels) = feature.levels {
            return self.cut_levels(feature, subset, n_levels, options);
        }
        let sizes = Sizes { counts: &subset.counts, total: subset.size, min_leaf: options.min_leaf };
        let order = feature.sorted(subset.rows(), &mut self.sorter, &mut self.scores);
        let (end, left) = match (options.blocks, subset.single_channel()) {
            _ if subset.model.is_some() => best_prefix(&mut of_effects(subset, None)?, order, sizes),
            (Some(blocks), _) => best_prefix(&mut WithinBlocks::new(subset, blocks, None), order, sizes),
            (None, Some((weighted, _))) => best_prefix(&mut Single::new(subset, weighted), order, sizes),
            (None, None) => best_prefix(&mut Channels::new(subset, None, &mut self.sums), order, sizes),
        }?;
        let score = |place: usize| feature.score(subset.rows()[order[place].position()] as usize);
        Some(Cut {
            boundary: Boundary::Between(score(end - 1), score(end)),
            left_is_heavier: 2.0 * left > subset.size,
        })
    }

    /// Moves the rows that go left to the front, keeps each side in order, and returns how many go left.
    #[inline(always)]
    pub fn partition(&mut self, feature: &Feature, cut: &Cut, rows: &mut [u32]) -> usize {
        feature.gather(rows, &mut self.scores);
        let (scores, heavier) = (&self.scores, cut.left_is_heavier);
        match &cut.boundary {
            &Boundary::Between(limit, _) => {
                partition(rows, &mut self.right, |at| (scores[at] <= limit) | (scores[at].is_nan() & heavier))
            }
            Boundary::Levels(lighter) => partition(rows, &mut self.right, |at| {
                heavier != (!scores[at].is_nan() && lighter.binary_search(&(scores[at] as u32)).is_ok())
            }),
        }
    }

    fn cut_levels(
        &mut self,
        feature: &Feature,
        subset: &Subset,
        n_levels: usize,
        options: CutOptions,
    ) -> Option<Cut> {
        feature.gather(subset.rows(), &mut self.scores);
        self.levels.fill(subset, &self.scores, n_levels);
        let levels = &self.levels;
        let sizes = Sizes { counts: &levels.counts, total: subset.size, min_leaf: options.min_leaf };
        let mut slots: Vec<usize> = (0..levels.n_slots()).collect();
        slots.sort_unstable_by_key(|&slot| levels.levels[slot]);
        let mut divide = |contrast: &mut dyn Contrast| -> Option<Vec<bool>> {
            if slots.len() <= options.most_exhaustive_levels {
                return best_subset(contrast, &slots, sizes);
            }
            let order = self.sorter.by_value(&main_direction(subset, levels));
            let (end, _) = best_prefix(contrast, order, sizes)?;
            let mut chosen = vec![false; slots.len()];
            order[..end].iter().for_each(|item| chosen[item.position()] = true);
            Some(chosen)
        };
        let chosen = match options.blocks {
            _ if subset.model.is_some() => {
                divide(&mut of_effects(subset, Some(levels.members(&self.scores)))?)
            }
            Some(blocks) => {
                divide(&mut WithinBlocks::new(subset, blocks, Some(levels.members(&self.scores))))
            }
            None => divide(&mut Channels::new(subset, Some(levels), &mut self.sums)),
        }?;
        // The first level names the left side.
        let is_left = |slot: usize| chosen[slot] == chosen[slots[0]];
        let left: f64 = slots.iter().filter(|&&slot| is_left(slot)).map(|&slot| levels.counts[slot]).sum();
        let left_is_heavier = 2.0 * left > subset.size;
        let lighter = slots.iter().filter(|&&slot| is_left(slot) != left_is_heavier);
        Some(Cut {
            boundary: Boundary::Levels(lighter.map(|&slot| levels.levels[slot]).collect()),
            left_is_heavier,
        })
    }
}

fn of_effects(subset: &Subset, members: Option<Vec<Vec<u32>>>) -> Option<OfEffects<'_>> {
    Some(OfEffects::new(subset.model.as_deref()?, subset.fewest_articles, members))
}

#[inline(always)]
pub(crate) fn partition(rows: &mut [u32], right: &mut Vec<u32>, goes_left: impl Fn(usize) -> bool) -> usize {
    right.resize(rows.len().max(right.len()), 0);
    let (right, mut n_left) = (&mut right[..rows.len()], 0);
    for position in 0..rows.len() {
        let row = rows[position];
        (rows[n_left], right[position - n_left]) = (row, row);
        n_left += usize::from(goes_left(position));
    }
    let n_right = rows.len() - n_left;
    debug_assert!(n_left > 0 && n_right > 0, "a cut leaves rows on both sides");
    rows[n_left..].copy_from_slice(&right[..n_right]);
    n_left
}

/// How many items of `order` go left, and their size. Items with equal keys stay together.
#[inline(always)]
fn best_prefix<C: Contrast + ?Sized>(
    contrast: &mut C,
    order: &[Keyed],
    sizes: Sizes,
) -> Option<(usize, f64)> {
    let (mut left, mut to_beat, mut best) = (0.0, -1.0, None);
    for (place, pair) in order.windows(2).enumerate() {
        contrast.shift(pair[0].position(), 1.0);
        left += sizes.counts[pair[0].position()];
        if sizes.total - left < sizes.min_leaf {
            break;
        }
        if pair[0].key() != pair[1].key() && left >= sizes.min_leaf {
            let (numerator, denominator) = contrast.statistic();
            if numerator > to_beat * denominator && denominator > 0.0 {
                (to_beat, best) = (BETTER * numerator / denominator, Some((place + 1, left)));
            }
        }
    }
    best
}

/// Tries every division of `slots`, each one move from the last (a Gray code). Says by slot which side it is on.
fn best_subset(contrast: &mut dyn Contrast, slots: &[usize], sizes: Sizes) -> Option<Vec<bool>> {
    let (mut chosen, mut size, mut to_beat, mut best) = (0u32, 0.0, -1.0, None);
    for step in 1..1u32 << (slots.len() - 1) {
        let bit = step.trailing_zeros();
        chosen ^= 1 << bit;
        let (slot, sign) = (slots[bit as usize + 1], if chosen >> bit & 1 == 1 { 1.0 } else { -1.0 });
        contrast.shift(slot, sign);
        size += sign * sizes.counts[slot];
        if size >= sizes.min_leaf && sizes.total - size >= sizes.min_leaf {
            let (numerator, denominator) = contrast.statistic();
            if numerator > to_beat * denominator && denominator > 0.0 {
                (to_beat, best) = (BETTER * numerator / denominator, Some(chosen));
            }
        }
    }
    let (best, mut sides) = (best?, vec![false; slots.len()]);
    slots[1..].iter().enumerate().for_each(|(bit, &slot)| sides[slot] = best >> bit & 1 == 1);
    Some(sides)
}

/// Each level's mean response along the first principal component of those means.
fn main_direction(subset: &Subset, levels: &LevelSums) -> Vec<f64> {
    let mean = |(slot, &weight): (usize, &f64)| {
        subset.standardised(levels.sums(slot), weight).map(move |sum| sum / weight)
    };
    let means: Vec<f64> = levels.weights.iter().enumerate().flat_map(mean).collect();
    if subset.n_channels() == 1 {
        return means;
    }
    let means = || means.chunks(subset.n_channels()).zip(&levels.weights);
    let pull = |(mean, weight): &(&[f64], &f64)| *weight * dot(mean, mean);
    let mut direction =
        means().max_by(|a, b| pull(a).total_cmp(&pull(b))).map_or(Vec::new(), |(mean, _)| mean.to_vec());
    for _ in 0..POWER_STEPS {
        let mut next = vec![0.0; direction.len()];
        for (mean, weight) in means() {
            let factor = weight * dot(mean, &direction);
            next.iter_mut().zip(mean).for_each(|(sum, value)| *sum += factor * value);
        }
        let length = dot(&next, &next).sqrt().max(f64::MIN_POSITIVE);
        direction = next.iter().map(|value| value / length).collect();
    }
    means().map(|(mean, _)| dot(mean, &direction)).collect()
}
