//! Finds, in every lane at once, the shortest subset of a rule that predicts about as well as the whole.

use rustc_hash::FxHashMap;

use super::RowSets;
use super::bits::ones;
use super::lattice::{self, Lattice, Marks};
use super::per_draw::{self, DrawSets, Scratch};
use super::purity::Purity;
use super::resamples::{LANES, LaneSet, lanes_where};
use super::rules::MOST_CONDITIONS;
use super::subsets::EXACT;
use super::tally::{BlockView, Tallier};
use crate::Result;
use crate::parallel::Job;

/// Beats every spread, so a lane that holds it takes no part in a contest.
const CLOSED: f32 = -1.0;

/// Some of a rule's conditions, one bit each, and the lanes that choose them.
#[derive(Debug, Clone, Copy)]
pub struct Choice {
    pub subset: u64,
    pub lanes: LaneSet,
}

/// The best subset so far in each lane: the lower error, then the larger support, then the earlier one.
#[repr(C, align(64))]
struct Contest {
    spread: [f32; LANES],
    count: [f32; LANES],
    entrant: [u32; LANES],
    entrants: Vec<Choice>,
    open: LaneSet,
}

pub struct Pruner<'a> {
    view: &'a BlockView<'a>,
    draw_sets: Option<(&'a DrawSets, Scratch)>,
    lattice: Option<(&'a Lattice<'a>, Marks)>,
    max_decay: f64,
    tallier: Tallier<'a>,
    purity: Purity,
    contest: Contest,
    /// The largest spread that qualifies in each lane, and those worked out before, by the rule's spread.
    tolerated: [f32; LANES],
    tolerances: FxHashMap<u32, f32>,
    /// The rows that meet the first 0, 1, 2, ... conditions of a subset, and likewise the last.
    heads: RowSets,
    tails: RowSets,
    conditions: Vec<u32>,
}

impl<'a> Pruner<'a> {
    pub fn new(
        view: &'a BlockView<'a>,
        draw_sets: Option<&'a DrawSets>,
        lattice: Option<&'a Lattice<'a>>,
        n_rules: usize,
        max_decay: f64,
    ) -> Self {
        let sets = &view.data.sets;
        let [heads, tails] = [(); 2].map(|()| {
            let mut covers = RowSets::empty(MOST_CONDITIONS, sets.n_rows());
            covers.get_mut(0).copy_from_slice(&sets.everyone());
            covers
        });
        Self {
            view,
            draw_sets: draw_sets.map(|draw_sets| (draw_sets, draw_sets.scratch())),
            lattice: lattice.map(|lattice| (lattice, lattice.marks())),
            max_decay,
            tallier: Tallier::new(view, n_rules),
            purity: Purity::default(),
            contest: Contest {
                spread: [CLOSED; LANES],
                count: [0.0; LANES],
                entrant: [0; LANES],
                entrants: Vec::new(),
                open: 0,
            },
            tolerated: [0.0; LANES],
            tolerances: FxHashMap::default(),
            heads,
            tails,
            conditions: Vec::new(),
        }
    }

    /// Adds to `chosen` what the rule becomes in each lane in which it covers a row.
    #[inline(always)]
    pub fn prune(&mut self, rule: &[u32], chosen: &mut Vec<Choice>, job: &Job) -> Result<()> {
        let mut open = self.begin(rule, chosen);
        for size in 1..rule.len().min(EXACT + 1) {
            if open != 0 {
                self.open(open);
                self.try_subsets(rule, size, job)?;
                open = self.close(chosen);
                open = self.hand_over(rule, open, size + 1, chosen);
                self.purity.keep_to(open);
            }
        }
        let mut current = vec![Choice { subset: !0 >> (64 - rule.len()), lanes: open }];
        current.retain(|choice| choice.lanes != 0);
        for _ in EXACT + 1..rule.len() {
            let mut shorter = Vec::new();
            for Choice { subset, lanes } in current {
                self.open(lanes);
                self.try_dropping_one(rule, subset);
                let lanes = self.close(&mut shorter);
                chosen.extend((lanes != 0).then_some(Choice { subset, lanes }));
            }
            shorter.sort_unstable_by_key(|choice| choice.subset);
            shorter.dedup_by(|next, kept| {
                let same = next.subset == kept.subset;
                kept.lanes |= if same { next.lanes } else { 0 };
                same
            });
            current = shorter;
        }
        chosen.extend(current);
        chosen.retain(|choice| choice.lanes != 0);
        debug_assert_eq!(
            chosen.iter().map(|choice| choice.lanes.count_ones()).sum::<u32>(),
            chosen.iter().fold(0, |lanes: LaneSet, choice| lanes | choice.lanes).count_ones(),
            "a lane chose twice"
        );
        Ok(())
    }

    /// Finishes the lanes that are quicker one by one, and returns the others.
    #[inline(always)]
    fn hand_over(&mut self, rule: &[u32], open: LaneSet, size: usize, chosen: &mut Vec<Choice>) -> LaneSet {
        let Some((draw_sets, scratch)) =
            self.draw_sets.as_mut().filter(|_| (size + 1..=per_draw::LONGEST).contains(&rule.len()))
        else {
            return open;
        };
        let pure = open & self.purity.lanes;
        if size == 2 && self.tallier.has_room_for_all_pairs() && (open & !pure).count_ones() > draw_sets.few()
        {
            return open;
        }
        let (kept, first) =
            (if size > EXACT || pure.count_ones() <= draw_sets.few() { 0 } else { pure }, chosen.len());
        let mut coming = ones(open & !kept).skip(1);
        for lane in ones(open & !kept) {
            if let Some(next) = coming.next() {
                draw_sets.expect(rule, next);
            }
            let subset = draw_sets.prune(rule, lane, size, self.tolerated[lane], scratch);
            match chosen[first..].iter_mut().find(|choice| choice.subset == subset) {
                Some(choice) => choice.lanes |= 1 << lane,
                None => chosen.push(Choice { subset, lanes: 1 << lane }),
            }
        }
        kept
    }

    /// Measures the whole rule, finishes the lanes that the lattice can, and returns the others that it covers.
    #[inline(always)]
    fn begin(&mut self, rule: &[u32], chosen: &mut Vec<Choice>) -> LaneSet {
        let (response, whole) = (&self.view.data.response, self.tallier.of(rule));
        let mut tolerance = |spread: f32| {
            let work_out = || response.tolerated(spread, self.max_decay);
            if response.classes {
                *self.tolerances.entry(spread.to_bits()).or_insert_with(work_out)
            } else {
                work_out()
            }
        };
        let mut pure = lanes_where(&whole.spread, |spread| spread == 0.0);
        if let Some((lattice, marks)) =
            self.lattice.as_mut().filter(|_| lattice::LENGTHS.contains(&rule.len()))
        {
            let positive = whole.lanes_with_positives();
            for (class, lanes) in [pure & !positive, pure & positive].into_iter().enumerate() {
                if lanes != 0 {
                    lattice.prune(rule, class, lanes, marks, chosen);
                }
            }
            pure = 0;
        }
        let mixed = lanes_where(&whole.spread, |spread| spread > 0.0);
        let when_pure = tolerance(0.0);
        self.tolerated = [when_pure; LANES];
        for lane in ones(mixed) {
            self.tolerated[lane] = tolerance(whole.spread[lane]);
        }
        self.purity.reset(pure, whole, when_pure, response);
        pure | mixed
    }

    #[inline(always)]
    fn open(&mut self, lanes: LaneSet) {
        self.contest.open = lanes;
        self.contest.count = [0.0; LANES];
        for lane in ones(lanes) {
            self.contest.spread[lane] = self.tolerated[lane];
        }
    }

    /// Adds the winners to `winners`, and returns the lanes that have none.
    #[inline(always)]
    fn close(&mut self, winners: &mut Vec<Choice>) -> LaneSet {
        let Contest { spread, count, entrant, entrants, open } = &mut self.contest;
        *spread = [CLOSED; LANES];
        if entrants.is_empty() {
            return *open;
        }
        let won = lanes_where(count, |count| count > 0.0);
        for lane in ones(won) {
            entrants[entrant[lane] as usize].lanes |= 1 << lane;
        }
        winners.extend(entrants.drain(..).filter(|choice| choice.lanes != 0));
        *open & !won
    }

    #[inline(always)]
    fn all_pure(&self) -> bool {
        self.contest.open & !self.purity.lanes == 0
    }

    #[inline(always)]
    fn enter(&mut self, rule: &[u32], subset: u64) {
        self.conditions.clear();
        self.conditions.extend(ones(subset).map(|at| rule[at]));
        let (tally, contest) = (self.tallier.of(&self.conditions), &mut self.contest);
        let mut in_reach = false;
        for lane in 0..LANES {
            in_reach |= tally.spread[lane] <= contest.spread[lane];
        }
        if !in_reach {
            return;
        }
        let number = contest.entrants.len() as u32;
        for lane in 0..LANES {
            let (spread, count, best) = (tally.spread[lane], tally.count[lane], contest.spread[lane]);
            let better = (spread < best) | ((spread == best) & (count > contest.count[lane]));
            // Masks, where a branch or a plain choice would not be vectorised.
            let mask = u32::from(better).wrapping_neg();
            let choose = |new: u32, old: u32| new & mask | old & !mask;
            contest.spread[lane] = f32::from_bits(choose(spread.to_bits(), best.to_bits()));
            contest.count[lane] = f32::from_bits(choose(count.to_bits(), contest.count[lane].to_bits()));
            contest.entrant[lane] = choose(number, contest.entrant[lane]);
        }
        contest.entrants.push(Choice { subset, lanes: 0 });
    }

    /// Enters the subsets of one size, in column order.
    #[inline(always)]
    fn try_subsets(&mut self, rule: &[u32], size: usize, job: &Job) -> Result<()> {
        let BlockView { data, block, .. } = self.view;
        let (set, quick) = (|at: usize| data.sets.get(rule[at] as usize), self.all_pure());
        let (mut positions, mut changed) = ([0, 1, 2], 0);
        let head = &mut positions[..size - 1];
        loop {
            for (depth, &at) in (changed..).zip(if quick { &head[changed..] } else { &[] }) {
                self.heads.narrow(depth + 1, depth, set(at));
            }
            let subset = head.iter().fold(0, |subset, at| subset | 1 << at);
            for last in head.last().map_or(0, |at| at + 1)..rule.len() {
                if !(quick
                    && self.purity.rules_out(self.contest.open, self.heads.get(size - 1), set(last), block))
                {
                    self.enter(rule, subset | 1 << last);
                }
            }
            let Some(depth) = (0..head.len()).rfind(|&depth| head[depth] + size - depth < rule.len()) else {
                return Ok(());
            };
            changed = depth;
            let first = head[depth] + 1;
            head[depth..].iter_mut().zip(first..).for_each(|(position, next)| *position = next);
            if depth == 0 && rule.len() * data.sets.width() > 1024 {
                job.check()?;
            }
        }
    }

    /// Enters the subsets that lack one condition of this one, in column order.
    #[inline(always)]
    fn try_dropping_one(&mut self, rule: &[u32], subset: u64) {
        let BlockView { data, block, .. } = self.view;
        let (set, quick) = (|at: usize| data.sets.get(rule[at] as usize), self.all_pure());
        let (size, mut left) = (subset.count_ones() as usize, subset);
        for (depth, at) in ones(subset).enumerate().take(if quick { size - 1 } else { 0 }) {
            self.heads.narrow(depth + 1, depth, set(at));
        }
        for after in 0..size {
            let (dropped, before) = (left.ilog2() as usize, size - 1 - after);
            left ^= 1 << dropped;
            let (head, tail) = (self.heads.get(before), self.tails.get(after));
            if !(quick && self.purity.rules_out(self.contest.open, head, tail, block)) {
                self.enter(rule, subset ^ 1 << dropped);
            }
            if quick && before > 0 {
                self.tails.narrow(after + 1, after, set(dropped));
            }
        }
    }
}

#[cfg(test)]
mod tests;
