//! Walks large trees in which a node is one word and a value 16 bits, so that both stay in the caches.

use std::ops::Range;

use super::cuts::{Cuts, Ranks, Test};
use crate::Result;
use crate::data::Table;
use crate::ensemble::Tree;
use crate::memory::Room;
use crate::parallel::Job;
use crate::simd::prefetch_all;

/// A feature with more ranks than this takes several columns.
const RANKS_PER_COLUMN: u32 = 65_000;
pub const MOST_COLUMNS: usize = 1 << 15;
const MISSING: u16 = u16::MAX;
/// Rows that descend together, and the levels between two checks for those that have arrived.
const GROUP: usize = 256;
const STEPS: usize = 4;
/// Rows whose cells stay in the cache while one feature after another is ranked.
const ROWS_RANKED_TOGETHER: usize = 2048;

/// From the top: the column, whether missing values go left, the left child, and the threshold's complement.
/// Adding a rank above the threshold so carries into the child. The right child follows the left one.
#[derive(Clone, Copy)]
struct Node(u64);

impl Node {
    fn split(column: usize, missing_left: bool, left: usize, threshold: u16) -> Self {
        debug_assert!(threshold < MISSING);
        Self(
            (column as u64) << 49
                | u64::from(missing_left) << 48
                | (left as u64) << 16
                | u64::from(!threshold),
        )
    }

    /// Its own left child, with a threshold that nothing passes.
    fn leaf(place: usize) -> Self {
        Self((place as u64) << 16)
    }

    #[inline(always)]
    fn is_split(self) -> bool {
        self.0 as u16 != 0
    }

    #[inline(always)]
    fn child(self, rank: u16) -> u32 {
        ((self.0 + u64::from(rank)) >> 16) as u32
    }
}

struct CompactTree {
    nodes: Vec<Node>,
    /// By place, the node of the flat tree that it stands for. Empty where they are numbered alike.
    origins: Vec<u32>,
}

pub struct Compact {
    trees: Vec<CompactTree>,
    /// By slot, and one more: its first column.
    columns: Vec<usize>,
}

#[derive(Default)]
pub struct Scratch {
    ranks: Ranks,
    /// Row after row. With missing values each cell is a pair, in which they rank highest and then lowest.
    cells: Vec<u16>,
    has_missing: bool,
}

impl Compact {
    pub fn most_columns(n_features: usize, n_cuts: usize) -> usize {
        n_features + (n_features + n_cuts) / RANKS_PER_COLUMN as usize
    }

    pub fn new(trees: &[Tree], cuts: &Cuts, job: &Job) -> Result<Self> {
        let mut columns = vec![0];
        for cuts in &cuts.by_slot {
            columns.push(columns[columns.len() - 1] + cuts.missing.div_ceil(RANKS_PER_COLUMN) as usize);
        }
        assert!(columns[columns.len() - 1] <= MOST_COLUMNS, "the trees test too many features");
        Ok(Self { trees: job.map(trees, |tree| Ok(CompactTree::new(tree, cuts, &columns)))?, columns })
    }

    /// Leaves read the first column, so there is always one.
    fn n_columns(&self) -> usize {
        self.columns[self.columns.len() - 1].max(1)
    }

    pub fn load(&self, cuts: &Cuts, table: &Table, rows: Range<usize>, scratch: &mut Scratch) {
        let (Scratch { ranks, cells, has_missing }, stride) = (scratch, self.n_columns());
        let n_cells = rows.len() * stride;
        cells.with_room(n_cells).resize(n_cells, 0);
        let parts = cells.chunks_mut(ROWS_RANKED_TOGETHER * stride);
        for (part, first) in parts.zip(rows.step_by(ROWS_RANKED_TOGETHER)) {
            for (cuts, span) in cuts.by_slot.iter().zip(self.columns.windows(2)) {
                cuts.rank(table, first..first + part.len() / stride, ranks);
                for (column, base) in (span[0]..span[1]).zip((0..).step_by(RANKS_PER_COLUMN as usize)) {
                    for (row, &rank) in part.chunks_exact_mut(stride).zip(&ranks.ranks) {
                        let within = rank.saturating_sub(base).min(RANKS_PER_COLUMN) as u16;
                        row[column] = if rank == cuts.missing { MISSING } else { within };
                    }
                }
            }
        }
        *has_missing = cells.iter().fold(false, |found, &cell| found | (cell == MISSING));
        if *has_missing {
            cells.with_room(2 * n_cells).resize(2 * n_cells, 0);
            for at in (0..n_cells).rev() {
                let cell = cells[at];
                (cells[2 * at], cells[2 * at + 1]) = (cell, if cell == MISSING { 0 } else { cell });
            }
        }
    }

    /// The leaf of each loaded row.
    pub fn route(&self, tree: usize, scratch: &Scratch, reached: &mut [u32]) {
        let (tree, stride) = (&self.trees[tree], self.n_columns() << usize::from(scratch.has_missing));
        if 8 * reached.len() >= tree.nodes.len() {
            // Most nodes will be needed, and memory gives them faster in order.
            prefetch_all(&tree.nodes);
            prefetch_all(&tree.origins);
        }
        for (reached, cells) in reached.chunks_mut(GROUP).zip(scratch.cells.chunks(GROUP * stride)) {
            assert_eq!(cells.len(), reached.len() * stride);
            // SAFETY: each row has `stride` cells, which is all of the columns or all of their pairs.
            unsafe {
                match scratch.has_missing {
                    true => tree.descend::<48>(cells, stride, reached),
                    false => tree.descend::<49>(cells, stride, reached),
                }
            }
        }
        if !tree.origins.is_empty() {
            reached.iter_mut().for_each(|leaf| *leaf = tree.origins[*leaf as usize]);
        }
    }
}

impl CompactTree {
    fn new(tree: &Tree, cuts: &Cuts, columns: &[usize]) -> Self {
        let adjacent = |node| tree.children(node).is_none_or(|[left, right]| right == left + 1);
        let in_place = tree.is_plain && (0..tree.n_nodes()).all(adjacent);
        let mut places = vec![Place::Origin(0)];
        let (mut splits, mut flips) = (vec![None; tree.n_nodes()], Vec::new());
        for (node, split) in splits.iter_mut().enumerate() {
            let Some(children) = tree.children(node) else { continue };
            let Test { slot, first_side, missing_side, flips } = cuts.test(tree, node, &mut flips);
            let is_plain = first_side == 0 && flips.len() == 1;
            let node = |flip: u32, left| {
                let column = columns[slot] + (flip / RANKS_PER_COLUMN) as usize;
                Node::split(column, is_plain && missing_side == 0, left, (flip % RANKS_PER_COLUMN) as u16)
            };
            // Only missing values pass the last cut, so it can send them to either side.
            let n_last = usize::from((first_side + flips.len()) % 2 != missing_side);
            let n_added = if is_plain {
                0
            } else if flips.is_empty() {
                2 - n_last
            } else {
                n_last
            };
            flips.resize(flips.len() + n_added, cuts.by_slot[slot].missing - 1);
            *split = Some(match in_place {
                true => node(flips[0], children[0]),
                false => bisect(flips, [children[first_side], children[1 - first_side]], &node, &mut places),
            });
        }
        let resolve = |place, origin: usize| splits[origin].unwrap_or(Node::leaf(place));
        let compact = if in_place {
            Self { nodes: (0..splits.len()).map(|node| resolve(node, node)).collect(), origins: Vec::new() }
        } else {
            let (nodes, origins) = (places.iter().enumerate())
                .map(|(place, content)| match *content {
                    Place::Origin(origin) => (resolve(place, origin), origin as u32),
                    Place::Part(node) => (node, 0),
                })
                .unzip();
            Self { nodes, origins }
        };
        let is_sound = |node: &Node| {
            (node.child(MISSING) as usize) < compact.nodes.len()
                && ((node.0 >> 49) as usize) < columns[columns.len() - 1].max(1)
        };
        assert!(compact.nodes.iter().all(is_sound), "a node points outside the tree or the row");
        compact
    }

    /// Moves the rows down one level at a time, without a branch, and drops those that have arrived.
    ///
    /// # Safety
    /// `cells` holds `stride` cells for each of `reached`, and every node's `>> SHIFT` is below `stride`.
    #[inline(never)]
    unsafe fn descend<const SHIFT: u32>(&self, cells: &[u16], stride: usize, reached: &mut [u32]) {
        let nodes = &self.nodes[..];
        let (mut places, mut starts, mut slots) = ([0u32; GROUP], [0u32; GROUP], [0u8; GROUP]);
        for slot in 0..GROUP {
            (starts[slot], slots[slot]) = ((slot * stride) as u32, slot as u8);
        }
        // Few rows arrive before the depth of a balanced tree.
        let (mut n_walking, mut steps) = (reached.len().min(GROUP), nodes.len().ilog2() as usize + 2);
        while n_walking > 0 {
            for _ in 0..steps {
                for (place, &start) in places[..n_walking].iter_mut().zip(&starts) {
                    // SAFETY: `new` checked the children, and the caller vouches for the columns.
                    unsafe {
                        let node = *nodes.get_unchecked(*place as usize);
                        let rank = *cells.get_unchecked(start as usize + (node.0 >> SHIFT) as usize);
                        // A volatile write keeps the compiler from packing this into slower vectors.
                        std::ptr::write_volatile(place, node.child(rank));
                    }
                }
            }
            let mut kept = 0;
            for walker in 0..n_walking {
                let (place, start, slot) = (places[walker], starts[walker], slots[walker]);
                reached[usize::from(slot)] = place;
                (places[kept % GROUP], starts[kept % GROUP], slots[kept % GROUP]) = (place, start, slot);
                kept += usize::from(nodes[place as usize].is_split());
            }
            (n_walking, steps) = (kept, STEPS);
        }
    }
}

#[derive(Clone, Copy)]
enum Place {
    /// A copy of a node of the flat tree.
    Origin(usize),
    /// A step in the search that stands for a split with several flips.
    Part(Node),
}

/// A binary search among the flips, whose intervals lead to the two `targets` in turn.
fn bisect(
    flips: &[u32],
    targets: [usize; 2],
    node: &impl Fn(u32, usize) -> Node,
    places: &mut Vec<Place>,
) -> Node {
    let (middle, pair) = (flips.len() / 2, places.len());
    places.extend([Place::Origin(0); 2]);
    let after = [targets[(middle + 1) % 2], targets[middle % 2]];
    for (side, (flips, targets)) in
        [(&flips[..middle], targets), (&flips[middle + 1..], after)].into_iter().enumerate()
    {
        places[pair + side] = match flips {
            [] => Place::Origin(targets[0]),
            _ => Place::Part(bisect(flips, targets, node, places)),
        };
    }
    node(flips[middle], pair)
}
