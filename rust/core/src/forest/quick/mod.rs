//! A quicker way to the same tests and cuts, for the usual case: a response of one channel, and features that
//! are dense and have no gaps.

mod columns;
mod scan;
mod testing;
#[cfg(test)]
mod tests;

pub use self::columns::Columns;

use self::columns::{Column, FEW_LEVELS};
use self::scan::{Prefix, Scanner, Sides, best_of_few};
use self::testing::{ByLevel, LANES, OrderedTests, sum_levels, test_levels};
use crate::inference::linear::Test;
use crate::inference::subset::Subset;
use crate::memory::Room;
use crate::simd::Width;
use crate::tree::cut::{Boundary, Cut, CutOptions, partition};

/// Rows that lie closer than this share the cache lines of a column, which is then quicker to read than its copy.
const GAP_TO_TEST_BY_ROW: usize = 8;
const GAP_TO_CUT_BY_ROW: usize = 32;

/// Drawn features of one kind.
#[derive(Default)]
struct Batch<'a, T> {
    places: Vec<usize>,
    columns: Vec<&'a [T]>,
}

pub struct Quick<'a> {
    columns: &'a Columns<'a>,
    width: Width,
    small: Batch<'a, u16>,
    large: Batch<'a, i32>,
    unordered: Batch<'a, u16>,
    others: Vec<usize>,
    /// For each of `unordered`.
    tables: Vec<ByLevel>,
    /// By position, the scores of the feature that was cut last.
    keys: Vec<u32>,
    scanner: Scanner,
    right: Vec<u32>,
}

impl<'a> Quick<'a> {
    pub fn new(columns: &'a Columns) -> Self {
        let (small, large, unordered, others, tables, keys, scanner, right) = Default::default();
        Self {
            columns,
            width: Width::chosen(),
            small,
            large,
            unordered,
            others,
            tables,
            keys,
            scanner,
            right,
        }
    }

    /// Gives `tests` an entry for each of the `drawn` features, and returns the places that it left untested.
    #[inline(always)]
    pub fn test(
        &mut self,
        drawn: &[u32],
        subset: &Subset,
        has_weights: bool,
        tests: &mut Vec<Test>,
    ) -> &[usize] {
        let Self { columns, width, small, large, unordered, others, tables, .. } = self;
        tests.clear();
        tests.resize(drawn.len(), Test::NONE);
        others.clear();
        let Some((weighted, precision)) = subset.single_channel().filter(|_| columns.has_any) else {
            others.extend(0..drawn.len());
            return others;
        };
        let by_row = columns.are_scattered(subset.rows().len(), GAP_TO_TEST_BY_ROW);
        small.clear();
        large.clear();
        unordered.clear();
        for (place, &feature) in drawn.iter().enumerate() {
            match columns.all[feature as usize] {
                Column::Small(scores) => small.push(place, scores),
                Column::Large(scores, at) => {
                    large.push(place, if by_row { columns.copy(at) } else { scores })
                }
                Column::Levels(codes, _) => unordered.push(place, codes),
                Column::Other => others.push(place),
            }
        }
        small.test(|lanes| test_ordered::<_, false>(lanes, columns, subset, has_weights, *width), tests);
        let test_large = if by_row { test_ordered::<_, true> } else { test_ordered::<_, false> };
        large.test(|lanes| test_large(lanes, columns, subset, has_weights, *width), tests);
        tables.resize(unordered.places.len().max(tables.len()), Default::default());
        for (codes, tables) in unordered.columns.chunks(5).zip(tables.chunks_mut(5)) {
            match codes.len() {
                1 => sum_levels::<1>(codes, subset, weighted, tables),
                2 => sum_levels::<2>(codes, subset, weighted, tables),
                3 => sum_levels::<3>(codes, subset, weighted, tables),
                4 => sum_levels::<4>(codes, subset, weighted, tables),
                _ => sum_levels::<5>(codes, subset, weighted, tables),
            }
        }
        for (&place, table) in unordered.places.iter().zip(tables) {
            if let Column::Levels(_, n_levels) = columns.all[drawn[place] as usize] {
                tests[place] = test_levels(table, n_levels, precision, subset.size);
            }
        }
        others
    }

    /// The best cut of the feature that was just tested at this `place`, if it can be found here. The subset's
    /// weights must be its counts.
    #[inline(always)]
    pub fn cut(
        &mut self,
        feature: usize,
        place: usize,
        test: Test,
        subset: &Subset,
        options: CutOptions,
    ) -> Option<Cut> {
        let (weighted, _) = subset.single_channel()?;
        let sides = Sides { total: subset.size, min_leaf: options.min_leaf.max(1.0) };
        match self.columns.all[feature] {
            Column::Small(scores) => gather(scores, 1, subset.rows(), &mut self.keys),
            Column::Large(_, at) if self.columns.are_scattered(subset.rows().len(), GAP_TO_CUT_BY_ROW) => {
                gather(self.columns.copy(at), self.columns.stride, subset.rows(), &mut self.keys);
            }
            Column::Large(scores, _) => gather(scores, 1, subset.rows(), &mut self.keys),
            Column::Levels(codes, n_levels) if test.df == 1 || test.df >= options.most_exhaustive_levels => {
                gather(codes, 1, subset.rows(), &mut self.keys);
                let table = &self.tables[self.unordered.places.iter().position(|&other| other == place)?];
                return vectorized(
                    self.width,
                    #[inline(always)]
                    |width| cut_levels(table, n_levels, sides, width),
                );
            }
            _ => return None,
        }
        let (keys, scanner) = (&self.keys[..], &mut self.scanner);
        vectorized(
            self.width,
            #[inline(always)]
            |width| {
                let Prefix { limit, left } = scanner.best(keys, &subset.weights, weighted, sides, width)?;
                // Wrapping takes the keys of the other side out of the way.
                let (limit, nearest) = (limit as u32, |least: u32, gap: u32| least.min(gap));
                let below = keys.iter().map(|&key| limit.wrapping_sub(key)).fold(u32::MAX, nearest);
                let above = keys.iter().map(|&key| key.wrapping_sub(limit + 1)).fold(u32::MAX, nearest);
                let boundary = Boundary::Between((limit - below).into(), (limit + 1 + above).into());
                Some(Cut { boundary, left_is_heavier: 2.0 * left > sides.total })
            },
        )
    }

    /// Like `Cutter::partition`, for the cut that was just found.
    #[inline(never)]
    pub fn partition(&mut self, cut: &Cut, rows: &mut [u32]) -> usize {
        let keys = &self.keys[..rows.len()];
        match &cut.boundary {
            &Boundary::Between(limit, _) => partition(rows, &mut self.right, |at| keys[at] <= limit as u32),
            Boundary::Levels(lighter) => {
                let lighter = lighter.iter().fold(0u32, |set, level| set | 1 << level);
                let left = if cut.left_is_heavier { !lighter } else { lighter };
                partition(rows, &mut self.right, |at| left >> keys[at] & 1 == 1)
            }
        }
    }
}

impl<'a, T: Copy + Into<i32>> Batch<'a, T> {
    #[inline(always)]
    fn clear(&mut self) {
        self.places.clear();
        self.columns.clear();
    }

    #[inline(always)]
    fn push(&mut self, place: usize, column: &'a [T]) {
        self.places.push(place);
        self.columns.push(column);
    }

    #[inline(always)]
    fn test(&self, run: impl Fn([&'a [T]; LANES]) -> [Test; LANES], tests: &mut [Test]) {
        for (places, columns) in self.places.chunks(LANES).zip(self.columns.chunks(LANES)) {
            let found = run(std::array::from_fn(|lane| columns[lane.min(columns.len() - 1)]));
            places.iter().zip(&found).for_each(|(&place, &test)| tests[place] = test);
        }
    }
}

#[inline(never)]
fn test_ordered<T: Copy + Into<i32>, const BY_ROW: bool>(
    columns: [&[T]; LANES],
    all: &Columns,
    subset: &Subset,
    has_weights: bool,
    width: Width,
) -> [Test; LANES] {
    let Columns { by_row, stride, .. } = *all;
    match has_weights {
        true => width.dispatch(OrderedTests::<T, true, BY_ROW> { columns, by_row, stride, subset }),
        false => width.dispatch(OrderedTests::<T, false, BY_ROW> { columns, by_row, stride, subset }),
    }
}

/// Out of line, so that a kernel has the registers to itself.
#[inline(never)]
fn vectorized<T>(width: Width, work: impl FnOnce(Width) -> T) -> T {
    width.specialise(work)
}

#[inline(never)]
fn gather<T: Copy + Into<i32>>(scores: &[T], stride: usize, rows: &[u32], keys: &mut Vec<u32>) {
    keys.clear();
    keys.with_room(rows.len()).extend(rows.iter().map(|&row| scores[row as usize * stride].into() as u32));
}

/// The best division along the order of the levels' means.
#[inline(always)]
fn cut_levels(table: &ByLevel, n_levels: usize, sides: Sides, width: Width) -> Option<Cut> {
    let (mut means, mut weights, mut sums) = ([0.0; FEW_LEVELS], [0.0; FEW_LEVELS], [0.0; FEW_LEVELS]);
    for (level, &[weight, sum]) in table.iter().enumerate() {
        (weights[level], sums[level]) = (weight, sum);
        means[level] = if weight > 0.0 { sum / weight } else { f64::INFINITY };
    }
    let Prefix { limit, left } = best_of_few(&means, &weights[..n_levels], &sums, sides, width)?;
    let set =
        |limit: f64| (0..FEW_LEVELS).fold(0u32, |set, level| set | u32::from(means[level] <= limit) << level);
    let (present, low) = (set(f64::MAX), set(limit));
    // The first level names the left side.
    let (on_left, left) = if low >> present.trailing_zeros() & 1 == 1 {
        (low, left)
    } else {
        (present ^ low, sides.total - left)
    };
    let left_is_heavier = 2.0 * left > sides.total;
    let mut lighter = if left_is_heavier { present ^ on_left } else { on_left };
    let count = lighter.count_ones();
    let next_level = |_| {
        let level = lighter.trailing_zeros();
        lighter &= lighter - 1;
        level
    };
    Some(Cut { boundary: Boundary::Levels((0..count).map(next_level).collect()), left_is_heavier })
}
