//! Prunes a rule in all the resamples in which its rows are of one class, as most deep leaves' are.
//!
//! There a subset qualifies unless the resample holds a row of the other class that meets it. Each such row
//! marks the one subset of exactly the conditions that it meets, and a pass down the lattice of subsets marks
//! all smaller ones. That settles every subset in every resample at once, and only ties need counting.

use std::ops::{Range, RangeInclusive};

use bytemuck::{cast_mut, cast_ref, cast_slice, cast_slice_mut};

use super::bits::{LINE, RowSets, hits_and_near_misses, list, members, ones};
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
    /// The rows that fail just one condition of the subset that is being shortened.
    near_misses: RowSets,
    rows: Vec<u32>,
}

/// The subsets that compete.
#[derive(Clone, Copy)]
enum Field<'a> {
    OfOneSize(&'a [u16]),
    /// Those that lack one condition of this one.
    Shorter(u64),
}

impl<'a> Lattice<'a> {
    /// None unless the response has classes, and pruning tolerates no row of the other one in a pure rule.
    pub fn new(view: &'a BlockView<'a>, max_decay: f64) -> Option<Self> {
        let (sets, response) = (&view.data.sets, &view.data.response);
        let (n_rows, first_positive) = (sets.n_rows(), response.n_lowest as usize);
        let stride = n_rows + STRIP;
        let suits = response.classes
            && response.near(0.0, response.tolerated(0.0, max_decay)) == (0..first_positive)
            && response.largest_resample < f64::from(u16::MAX)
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
            near_misses: RowSets::empty(1, sets.n_rows()),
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
                open = self.contest(rule, class, Field::OfOneSize(subsets), open, marks, chosen);
            }
        }
        // Failing those, conditions are dropped one at a time, the last first.
        let mut current = chosen.len();
        chosen.extend((open != 0).then_some(Choice { subset: !0 >> (64 - rule.len()), lanes: open }));
        while let Some(&Choice { subset, mut lanes }) = chosen.get(current) {
            // Lanes may have come here by dropping the same conditions in another order.
            for later in chosen[current + 1..].iter_mut().filter(|later| later.subset == subset) {
                lanes |= std::mem::take(&mut later.lanes);
            }
            if lanes != 0 && subset.count_ones() as usize > EXACT + 1 {
                lanes = self.contest(rule, class, Field::Shorter(subset), lanes, marks, chosen);
            }
            chosen[current].lanes = lanes;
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
        // As pairs of words, which become one vector.
        let pairs: &mut [[u64; 2]] = cast_slice_mut(mixed);
        for (&subset, &[low, high]) in met.iter().zip(cast_slice::<_, [u64; 2]>(&self.holders[rows])) {
            let marked = &mut pairs[usize::from(subset) & last];
            *marked = [marked[0] | low, marked[1] | high];
        }
        // Eight subsets at a time take three steps in registers, and the wider steps are whole vectors.
        let (eights, _) = mixed.as_chunks_mut::<8>();
        for eight in eights.iter_mut() {
            let [a, b, c, d, e, f, g, h] = *eight;
            let [a, c, e, g] = [a | b, c | d, e | f, g | h];
            let [a, b, e, f] = [a | c, b | d, e | g, f | h];
            *eight = [a | e, b | f, c | g, d | h, e, f, g, h];
        }
        for step in (0..rule.len() - 3).map(|bit| 1 << bit) {
            for pair in eights.chunks_exact_mut(2 * step) {
                let (without, with) = pair.split_at_mut(step);
                for (without, with) in without.iter_mut().zip(with) {
                    let (without, with): (&mut [u64; 16], &[u64; 16]) = (cast_mut(without), cast_ref(with));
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
        field: Field,
        lanes: LaneSet,
        marks: &mut Marks,
        chosen: &mut Vec<Choice>,
    ) -> LaneSet {
        let mut shorter = [0; LONGEST];
        let subsets = match field {
            Field::OfOneSize(subsets) => subsets,
            Field::Shorter(longer) => {
                let shorter = &mut shorter[..longer.count_ones() as usize];
                shorter
                    .iter_mut()
                    .rev()
                    .zip(ones(longer))
                    .for_each(|(bits, at)| *bits = longer as u16 ^ 1 << at);
                shorter
            }
        };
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
            if let Field::Shorter(longer) = field {
                self.find_near_misses(rule, longer, class, marks);
            }
            for (number, entrant) in
                entrants[..count].iter_mut().enumerate().filter(|(_, one)| one.lanes & tied != 0)
            {
                let (own, other) =
                    (self.draws(rule, entrant.subset, field, class, marks), spread_out(entrant.lanes));
                for lane in 0..PADDED {
                    // One more, so that an entrant with only the shared draws still beats none.
                    let draws = (own[lane] + 1) & other[lane];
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

    /// The cache lines of a set that hold the rows of a class. Rows of the other class in a shared line count
    /// only in lanes where the subset is not pure.
    #[inline(always)]
    fn lines(&self, class: usize) -> Range<usize> {
        self.classes[class].start / (64 * LINE)..self.classes[class].end.div_ceil(64 * LINE)
    }

    #[inline(always)]
    fn lines_of(&self, level: u32) -> &[[u64; LINE]] {
        self.view.data.sets.get(level as usize).as_chunks().0
    }

    #[inline(always)]
    fn find_near_misses(&self, rule: &[u32], subset: u64, class: usize, marks: &mut Marks) {
        let near = marks.near_misses.get_mut(0).as_chunks_mut::<LINE>().0;
        for line in self.lines(class) {
            (_, near[line]) = hits_and_near_misses(ones(subset).map(|at| &self.lines_of(rule[at])[line]));
        }
    }

    /// Each lane's draws of one class that meet a subset, but for those that the whole field shares.
    #[inline(always)]
    fn draws(
        &self,
        rule: &[u32],
        subset: u64,
        field: Field,
        class: usize,
        marks: &mut Marks,
    ) -> [u16; PADDED] {
        let lines = self.lines(class);
        let cover = &mut marks.cover.get_mut(0).as_chunks_mut::<LINE>().0[lines.clone()];
        if let Field::Shorter(longer) = field {
            let near = marks.near_misses.get(0).as_chunks::<LINE>().0;
            let dropped = self.lines_of(rule[(longer ^ subset).trailing_zeros() as usize]);
            for (cover, line) in cover.iter_mut().zip(lines.clone()) {
                let (mut words, dropped) = (near[line], dropped[line]);
                for word in 0..LINE {
                    words[word] &= !dropped[word];
                }
                *cover = words;
            }
        } else {
            // A shorter subset repeats its first condition, so that the cover is written once.
            let (mut sets, mut left): ([&[_]; EXACT], _) = ([&[]; EXACT], subset);
            for set in &mut sets {
                let at = (if left == 0 { subset } else { left }).trailing_zeros() as usize;
                (*set, left) = (&self.lines_of(rule[at])[lines.clone()], left & left.wrapping_sub(1));
            }
            let [a, b, c, d] = sets;
            for (line, cover) in cover.iter_mut().enumerate() {
                let mut words = a[line];
                for word in 0..LINE {
                    words[word] &= b[line][word] & c[line][word] & d[line][word];
                }
                *cover = words;
            }
        }
        let block = &self.view.block;
        let rows = list(cover.as_flattened(), &mut marks.rows);
        block.short_count(&block.planes[0][64 * LINE * lines.start..], rows)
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
