//! Merges a taxon into a descendant that carries the same signal.

use super::bits::{count, count_both};
use super::{Levels, RowSets};

/// Two features carry the same signal if each level of one shares this much of its rows with the other's.
const SAME_SIGNAL: f64 = 0.9;

/// A feature and its descendants. Lists of these go from the finest rank up.
pub type Clade = (usize, Vec<usize>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Merger {
    pub ancestor: usize,
    pub descendant: usize,
    /// The least intersection over union of their levels.
    pub overlap: f64,
}

/// A descendant that stands in for an ancestor is never merged itself.
pub fn mergers(clades: &[Clade], levels: &Levels, sets: &RowSets) -> Vec<Merger> {
    let (mut found, mut merged) = (Vec::new(), rustc_hash::FxHashSet::default());
    for (ancestor, descendants) in clades {
        let own = levels.of_feature(*ancestor);
        let merger = |&descendant: &usize| {
            let theirs = levels.of_feature(descendant);
            if own.len() < 2 || own.len() != theirs.len() || merged.contains(&descendant) {
                return None;
            }
            let overlaps = own.clone().zip(theirs).map(|(a, b)| {
                let (a, b) = (sets.get(a), sets.get(b));
                count_both(a, b) as f64 / (count(a) + count(b) - count_both(a, b)) as f64
            });
            Some(Merger { ancestor: *ancestor, descendant, overlap: overlaps.fold(1.0, f64::min) })
        };
        let best = descendants.iter().rev().filter_map(merger).max_by(|a, b| a.overlap.total_cmp(&b.overlap));
        if let Some(best) = best.filter(|best| best.overlap >= SAME_SIGNAL) {
            merged.insert(*ancestor);
            found.push(best);
        }
    }
    found
}
