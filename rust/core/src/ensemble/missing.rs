//! Finds a side for missing values in trees that came without one.

use super::{Split, Tree};
use crate::Result;
use crate::data::Table;
use crate::parallel::Job;

/// The same trees, in which missing values follow most of the rows that have a value, or go left on a tie.
pub fn missing_to_heavier(trees: &[Tree], table: &Table, job: &Job) -> Result<Vec<Tree>> {
    job.map(trees, |tree| {
        let mut settled = Tree::with_leaves(tree.n_nodes());
        let mut pending = vec![(0, (0..table.n_rows() as u32).collect::<Vec<_>>())];
        while let Some((node, rows)) = pending.pop() {
            let (Some(split), Some(children)) = (tree.split(node), tree.children(node)) else { continue };
            job.check()?;
            let (mut sides, mut missing) = ([Vec::new(), Vec::new()], Vec::new());
            for row in rows {
                let value = table.value(row as usize, split.feature);
                if value.is_nan() { missing.push(row) } else { sides[tree.side(node, value)].push(row) }
            }
            let missing_left = sides[0].len() >= sides[1].len();
            sides[usize::from(!missing_left)].append(&mut missing);
            settled.connect(node, Split { missing_left, ..split }, children);
            pending.extend(children.into_iter().zip(sides));
        }
        Ok(settled)
    })
}
