//! How the trees' values become a model's raw output.

use std::sync::Arc;

use super::{Ensemble, Leaves, Tree};
use crate::data::Table;
use crate::parallel::Job;
use crate::{Result, ensure, memory};

/// Output `k` is `base[k] + scale[k] *` the sum of the values for `k` in the leaves that a row reaches.
///
/// Nodes are known by their positions, so the same outputs suit trees whose splits have been rewritten.
#[derive(Debug, Clone)]
pub struct Outputs {
    pub leaves: Arc<[Leaves]>,
    pub base: Vec<f64>,
    pub scale: Vec<f64>,
    /// By tree, for a model that takes the weighted median of its trees instead of their sum. Otherwise empty.
    pub median_weights: Vec<f64>,
}

impl Outputs {
    /// Fails unless these are the outputs of such trees.
    pub fn check(&self, trees: &[Tree]) -> Result<()> {
        ensure!(
            trees.iter().map(Tree::n_nodes).eq(self.leaves.iter().map(Leaves::n_nodes))
                && !trees.is_empty()
                && self.scale.len() == self.base.len()
                && (self.median_weights.is_empty()
                    || (self.median_weights.len(), self.base.len()) == (trees.len(), 1)),
            "its outputs do not match its trees"
        );
        let mut numbers = self.base.iter().chain(&self.scale).chain(&self.median_weights);
        ensure!(numbers.all(|number| number.is_finite()), "its base score or a weight is not finite");
        Ok(())
    }

    /// Every output, row after row. The job counts rows.
    pub fn predict(&self, trees: &Ensemble, table: &Table, job: &Job) -> Result<Vec<f64>> {
        self.check(trees)?;
        let mut outputs = match self.median_weights.is_empty() {
            true => sum_leaves(trees, &self.leaves, self.base.len(), table, job)?,
            false => self.medians(trees, table, job)?,
        };
        for row in outputs.chunks_mut(self.base.len()) {
            for ((output, base), scale) in row.iter_mut().zip(&self.base).zip(&self.scale) {
                *output = base + scale * *output;
            }
        }
        Ok(outputs)
    }

    fn medians(&self, trees: &Ensemble, table: &Table, job: &Job) -> Result<Vec<f64>> {
        let mut medians = memory::zeros(table.n_rows());
        trees.router(table, job)?.with_at_most(512).for_blocks(&mut medians, 1, |block, medians| {
            let mut votes = memory::filled((0.0, 0.0), medians.len() * trees.len());
            block.by_row(&mut votes, |tree, leaf| {
                let mut value = 0.0;
                self.leaves[tree].visit(leaf, |_, part| value += part);
                (value, self.median_weights[tree])
            })?;
            for (median, votes) in medians.iter_mut().zip(votes.chunks_mut(trees.len())) {
                votes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                let (half, mut below) = (votes.iter().map(|vote| vote.1).sum::<f64>() / 2.0, 0.0);
                let middle = votes.iter().find(|vote| {
                    below += vote.1;
                    below >= half
                });
                *median = middle.map_or(f64::NAN, |vote| vote.0);
            }
            job.advance(medians.len());
            Ok(())
        })?;
        Ok(medians)
    }
}

/// Adds up the trees, always in their order, so that sums round alike on any threads. The job counts rows.
pub(crate) fn sum_leaves(
    trees: &Ensemble,
    leaves: &[Leaves],
    width: usize,
    table: &Table,
    job: &Job,
) -> Result<Vec<f64>> {
    let mut totals = memory::zeros(table.n_rows() * width);
    trees.router(table, job)?.for_blocks(&mut totals, width, |block, sums| {
        block.by_tree(|tree, reached| leaves[tree].add_to(sums, width, reached))?;
        job.advance(sums.len() / width);
        Ok(())
    })?;
    Ok(totals)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::data::Values;
    use crate::ensemble::{LeafArrays, Rule, Split};

    fn stumps() -> Vec<Tree> {
        let stump = |threshold| {
            let (mut tree, rule) = (Tree::with_leaves(1), Rule::AtMost(threshold));
            tree.grow(0, Split { feature: 0, rule, missing_left: true, zero_is_missing: false });
            tree
        };
        vec![stump(0.0), stump(1.0), stump(2.0)]
    }

    fn example() -> LeafArrays {
        LeafArrays {
            sizes: Vec::new(),
            outputs: vec![0, 1, 0],
            values: vec![0.0, 1.0, 2.0, 0.0, 10.0, 20.0, 0.0, 100.0, 200.0],
            cover: [f64::NAN, 3.0, 4.0].repeat(3),
        }
    }

    fn predict(outputs: &Outputs) -> Vec<f64> {
        let cells = array![[0.5], [2.5]];
        let table = Table::new(Values::Dense(cells.view()), &[0]).unwrap();
        outputs.predict(&stumps().into(), &table, &Job::unwatched(1)).unwrap()
    }

    #[test]
    fn each_tree_adds_to_its_own_output() {
        let leaves = example().to_leaves(&stumps(), 2).unwrap();
        assert_eq!(leaves[2].cover(), [7.0, 3.0, 4.0]);
        assert_eq!(LeafArrays::from_leaves(&leaves).to_leaves(&stumps(), 2).unwrap(), leaves);
        let outputs = Outputs {
            leaves: leaves.into(),
            base: vec![0.5, 0.0],
            scale: vec![1.0, 2.0],
            median_weights: vec![],
        };
        assert_eq!(predict(&outputs), [102.5, 20.0, 202.5, 40.0]);
    }

    #[test]
    fn the_median_follows_the_weights() {
        let leaves = LeafArrays { outputs: Vec::new(), ..example() }.to_leaves(&stumps(), 1).unwrap().into();
        let outputs = Outputs { leaves, base: vec![0.0], scale: vec![1.0], median_weights: vec![1.0; 3] };
        assert_eq!(predict(&outputs), [10.0, 20.0]);
        assert_eq!(predict(&Outputs { median_weights: vec![1.0, 1.0, 3.0], ..outputs }), [100.0, 200.0]);
    }

    #[test]
    fn damaged_leaves_are_refused() {
        let damages: [fn(&mut LeafArrays); 5] = [
            |arrays| arrays.outputs[1] = 2,
            |arrays| arrays.values[1] = f64::NAN,
            |arrays| arrays.cover[1] = f64::NAN,
            |arrays| arrays.cover.truncate(8),
            |arrays| arrays.sizes = vec![1; 9],
        ];
        for damage in damages {
            let mut arrays = example();
            damage(&mut arrays);
            assert!(arrays.to_leaves(&stumps(), 2).is_err());
        }
    }
}
