//! Prunes a rule in all the resamples in which its rows are of one class, as most deep leaves' are.
//!
//! There a subset qualifies unless the resample holds a row of the other class that meets it. Each such row
//! marks the one subset of exactly the conditions that it meets, and a pass down the lattice of subsets marks
//! all smaller ones. That settles every subset in every resample at once, and only ties need counting.

use std::ops::{Range, RangeInclusive};

use super::bits::{LINE, RowSets, list, members, ones};
use super::prune::Choice;
use super::resamples::{LaneSet, PADDED};
use super::subsets::{EXACT, of_size};
use super::tally::BlockView;

/// Beyond these, looking at every row for every rule costs more than trying its subsets one by one.
const LONGEST: usize = 12;
pub const LENGTHS: RangeInclusive<usize> = 3..=LONGEST;
const MOST_ROWS: usize = 8192;
const MOST_BYTES: usize = 1 << 26;
/// Rows that are marked together.
const STRIP: usize = 64;

/// What all threads share.
pub struct Lattice<'a> {
    view: &'a BlockView<'a>,
    /// For each level and row: all ones if the row has the level.
    members: Vec<i8>,
    /// The lanes that hold each row.
    holders: Vec<LaneSet>,
    /// The rows of each class.
    classes: [Range<usize>; 2],
    /// By the rule's length, and their size less one.
    subsets: Vec<[Vec<u16>; EXACT]>,
}

/// One thread's working space.
pub struct Marks {
    /// For each subset, the lanes in which it covers a row of the other class.
    mixed: Vec<LaneSet>,
    met: Vec<u16>,
    entrants: Vec<Choice>,
    cover: RowSets,
    rows: Vec<u32>,
}

impl<'a> Lattice<'a> {
    /// None unless the response has classes, and pruning tolerates no row of the other one in a pure rule.
    pub fn new(view: &'a BlockView<'a>, max_decay: f64) -> Option<Self> {
        let (sets, response) = (&view.data.sets, &view.data.response);
        let (n_rows, first_positive) = (sets.n_rows(), response.n_lowest as usize);
        let stride = n_rows + STRIP;
        let suits = response.classes
            && response.near(0.0, response.tolerated(0.0, max_decay)) == (0..first_positive)
            && response.largest_resample <= f64::from(u16::MAX)
            && view.block.planes.len() == 1;
        if !suits || n_rows > MOST_ROWS || stride * sets.n_sets() > MOST_BYTES {
            return None;
        }
        let mut flags = vec![0; stride * sets.n_sets()];
        for (level, flags) in flags.chunks_mut(stride).enumerate() {
            members(sets.get(level)).for_each(|row| flags[row] = -1);
        }
        Some(Self {
            view,
            members: flags,
            holders: (0..n_rows).map(|row| view.block.holders[row / 64][row % 64]).collect(),
            classes: [0..first_positive, first_positive..n_rows],
            subsets: (0..=LONGEST)
                .map(|length| std::array::from_fn(|size| of_size(length, size + 1)))
                .collect(),
        })
    }

    pub fn marks(&self) -> Marks {
        let sets = &self.view.data.sets;
        Marks {
            mixed: vec![0; 1 << LONGEST],
            met: vec![0; sets.n_rows() + STRIP],
            entrants: Vec::new(),
            cover: RowSets::empty(1, sets.n_rows()),
            rows: vec![0; 64 * sets.width() + 16],
        }
    }

    /// Adds what the rule becomes in `lanes`, in each of which all its rows are of `class`.
    #[inline(always)]
    pub fn prune(
        &self,
        rule: &[u32],
        class: usize,
        lanes: LaneSet,
        marks: &mut Marks,
        chosen: &mut Vec<Choice>,
    ) {
        self.mark(rule, 1 - class, marks);
        let mut open = lanes;
        for subsets in &self.subsets[rule.len()][..EXACT.min(rule.len() - 1)] {
            if open != 0 {
                open = self.contest(rule, class, subsets, open, marks, chosen);
            }
        }
        // Failing those, conditions are dropped one at a time, the last first.
        let mut current = chosen.len();
        chosen.extend((open != 0).then_some(Choice { subset: !0 >> (64 - rule.len()), lanes: open }));
        while let Some(&Choice { subset, lanes }) = chosen.get(current) {
            if subset.count_ones() as usize > EXACT + 1 {
                let mut shorter = [0; LONGEST];
                let shorter = &mut shorter[..subset.count_ones() as usize];
                shorter
                    .iter_mut()
                    .rev()
                    .zip(ones(subset))
                    .for_each(|(bits, at)| *bits = subset as u16 ^ 1 << at);
                chosen[current].lanes = self.contest(rule, class, shorter, lanes, marks, chosen);
            }
            current += 1;
        }
    }

    #[inline(always)]
    fn mark(&self, rule: &[u32], class: usize, Marks { mixed, met, .. }: &mut Marks) {
        let (rows, stride) = (self.classes[class].clone(), self.holders.len() + STRIP);
        for (first, met) in rows.clone().step_by(STRIP).zip(met.as_chunks_mut::<STRIP>().0) {
            let mut bits = [0u16; STRIP];
            for (at, &level) in rule.iter().enumerate() {
                let flags = &self.members[level as usize * stride + first..][..STRIP];
                for row in 0..STRIP {
                    bits[row] |= flags[row] as u16 & 1 << at;
                }
            }
            *met = bits;
        }
        let mixed = &mut mixed[..1 << rule.len()];
        mixed.fill(0);
        let last = mixed.len() - 1;
        for (&subset, holders) in met.iter().zip(&self.holders[rows]) {
            mixed[usize::from(subset) & last] |= holders;
        }
        // Eight subsets at a time take three steps in registers, and the wider steps are whole vectors.
        let (eights, _) = mixed.as_chunks_mut::<8>();
        for eight in eights.iter_mut() {
            for step in [1, 2, 4] {
                for at in (0..8).filter(|at| at & step == 0) {
                    eight[at] |= eight[at | step];
                }
            }
        }
        for step in (0..rule.len() - 3).map(|bit| 1 << bit) {
            for pair in eights.chunks_exact_mut(2 * step) {
                let (without, with) = pair.split_at_mut(step);
                for (without, with) in without.iter_mut().zip(with) {
                    let (without, with): (&mut [u64; 16], &[u64; 16]) =
                        (pulp::bytemuck::cast_mut(without), pulp::bytemuck::cast_ref(with));
                    keep_either(without, with);
                }
            }
        }
    }

    /// Gives each lane to the subset that is pure in it and covers most draws, or else is the earlier one.
    /// Returns the lanes in which none is pure.
    #[inline(always)]
    fn contest(
        &self,
        rule: &[u32],
        class: usize,
        subsets: &[u16],
        lanes: LaneSet,
        marks: &mut Marks,
        chosen: &mut Vec<Choice>,
    ) -> LaneSet {
        let (mut won, mut tied, mut count) = (0, 0, 0);
        let mut entrants = std::mem::take(&mut marks.entrants);
        entrants.resize(entrants.len().max(subsets.len()), Choice { subset: 0, lanes: 0 });
        for &subset in subsets {
            let pure = lanes & !marks.mixed[usize::from(subset)];
            (tied, won) = (tied | won & pure, won | pure);
            entrants[count] = Choice { subset: subset.into(), lanes: pure };
            count += usize::from(pure != 0);
        }
        if tied != 0 {
            let (mut most, mut winner) = ([0u16; PADDED], [0u16; PADDED]);
            for (number, entrant) in
                entrants[..count].iter_mut().enumerate().filter(|(_, one)| one.lanes & tied != 0)
            {
                let (own, other) =
                    (self.draws(rule, entrant.subset, class, marks), spread_out(entrant.lanes));
                for lane in 0..PADDED {
                    let draws = own[lane] & other[lane];
                    winner[lane] = if draws > most[lane] { number as u16 } else { winner[lane] };
                    most[lane] = most[lane].max(draws);
                }
                entrant.lanes &= !tied;
            }
            ones(tied).for_each(|lane| entrants[usize::from(winner[lane])].lanes |= 1 << lane);
        }
        chosen.extend(entrants[..count].iter().filter(|entrant| entrant.lanes != 0));
        marks.entrants = entrants;
        lanes & !won
    }

    /// Each lane's draws of one class that meet a subset.
    #[inline(always)]
    fn draws(
        &self,
        rule: &[u32],
        subset: u64,
        class: usize,
        Marks { cover, rows, .. }: &mut Marks,
    ) -> [u16; PADDED] {
        let (sets, own) = (&self.view.data.sets, &self.classes[class]);
        // Whole cache lines, four conditions at a time, so that the cover is written once or twice.
        let lines = own.start / (64 * LINE)..own.end.div_ceil(64 * LINE);
        let (cover, first) = (&mut cover.get_mut(0).as_chunks_mut::<LINE>().0[lines.clone()], lines.start);
        let (mut left, mut fresh) = (subset, !0);
        while left != 0 {
            let mut next = || {
                let level = rule[(if left == 0 { subset } else { left }).trailing_zeros() as usize];
                left &= left.wrapping_sub(1);
                &sets.get(level as usize).as_chunks::<LINE>().0[lines.clone()]
            };
            let [a, b, c, d] = [next(), next(), next(), next()];
            for (line, cover) in cover.iter_mut().enumerate() {
                let mut words = *cover;
                for at in 0..LINE {
                    words[at] = (words[at] | fresh) & a[line][at] & b[line][at] & c[line][at] & d[line][at];
                }
                *cover = words;
            }
            fresh = 0;
        }
        // Rows of the other class in a shared line count only in lanes where the subset is not pure.
        let (mut sums, weights) = ([0u16; PADDED], &self.view.block.planes[0][64 * LINE * first..]);
        for &row in list(cover.as_flattened(), rows) {
            let bytes = &weights[row as usize].0;
            for lane in 0..PADDED {
                sums[lane] += u16::from(bytes[lane]);
            }
        }
        sums
    }
}

#[inline(always)]
fn keep_either(words: &mut [u64; 16], others: &[u64; 16]) {
    for at in 0..16 {
        words[at] |= others[at];
    }
}

/// All ones in the lanes of the set.
#[inline(always)]
fn spread_out(lanes: LaneSet) -> [u16; PADDED] {
    let mut flags = [0; PADDED];
    for (part, flags) in flags.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let bits = (lanes >> (16 * part)) as u16;
        for (lane, flag) in flags.iter_mut().enumerate() {
            *flag = u16::from(bits & 1 << lane != 0).wrapping_neg();
        }
    }
    flags
}
