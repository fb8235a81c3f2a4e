//! Every way of pruning, against a literal reading of the method.

use super::*;
use crate::decisions::bits::contains;
use crate::decisions::{Draws, Observations, Resamples, Response};
use crate::random::Seed;
use crate::simd::Width;

const N_ROWS: usize = 150;
const N_LEVELS: usize = 14;

fn observations(classes: bool, seed: Seed) -> Observations {
    let (mut stream, mut sets) = (seed.stream(), RowSets::empty(N_LEVELS, N_ROWS));
    for (level, row) in (0..N_LEVELS).flat_map(|level| (0..N_ROWS).map(move |row| (level, row))) {
        let share = if level % 3 == 0 && row < 90 { 0.4 } else { 0.75 };
        sets.get_mut(level)[row / 64] |= u64::from(stream.uniform() < share) << (row % 64);
    }
    let units: Vec<u32> = (0..N_ROWS as u32).collect();
    let draws = Draws::Random { strata: vec![units.clone()], size: 75, count: 30, seed };
    let resamples = Resamples::new(units, draws).unwrap();
    let values = (0..N_ROWS).map(|row| if classes { f64::from(row >= 90) } else { (row / 40) as f64 });
    let response = Response::new(values.collect(), classes, &resamples, &Job::unwatched(1)).unwrap();
    Observations { sets, response, resamples, design: None }
}

/// The subset that a rule becomes in one resample, or None if it covers none of its rows.
fn pruned(data: &Observations, rule: &[u32], weights: &[u32]) -> Option<u64> {
    let measure = |subset: u64| {
        let meets = |&row: &usize| ones(subset).all(|at| contains(data.sets.get(rule[at] as usize), row));
        let sum = |power| -> f64 {
            (0..N_ROWS)
                .filter(meets)
                .map(|row| f64::from(weights[row]) * data.response.values[row].powi(power))
                .sum()
        };
        let (count, total) = (sum(0), sum(1));
        let spread = match data.response.classes {
            true => total.min(count - total) as f32 / count as f32,
            false => ((sum(2) * count - total * total) / (count * count)) as f32,
        };
        (spread, -count)
    };
    let mut subset: u64 = !0 >> (64 - rule.len());
    let tolerated = Some(measure(subset))
        .filter(|whole| whole.1 < 0.0)
        .map(|whole| data.response.tolerated(whole.0, 0.05))?;
    let best = |subsets: Vec<u64>| {
        let qualifying =
            subsets.into_iter().map(|one| (measure(one), one)).filter(|one| one.0.0 <= tolerated);
        qualifying.min_by(|a, b| a.0.partial_cmp(&b.0).unwrap()).map(|one| one.1)
    };
    let of_size =
        |size| crate::decisions::subsets::of_size(rule.len(), size).into_iter().map(u64::from).collect();
    if let Some(short) = (1..rule.len().min(EXACT + 1)).find_map(|size| best(of_size(size))) {
        return Some(short);
    }
    while subset.count_ones() as usize > EXACT + 1 {
        let shorter = (0..rule.len()).rev().map(|at| subset & !(1 << at)).filter(|&one| one != subset);
        let Some(shorter) = best(shorter.collect()) else { break };
        subset = shorter;
    }
    Some(subset)
}

#[test]
fn every_route_finds_the_subset_that_trying_them_all_does() {
    for classes in [true, false] {
        let data = observations(classes, Seed(classes.into()));
        let view = BlockView::new(&data, data.resamples.blocks(0..30).next().unwrap().unwrap());
        let (draw_sets, lattice) = (DrawSets::new(&data, &view.block).unwrap(), Lattice::new(&view, 0.05));
        assert_eq!([draw_sets.is_some(), lattice.is_some()], [classes; 2]);
        let (mut stream, mut levels) = (Seed(7).stream(), Vec::from_iter(0..N_LEVELS as u32));
        for length in (1..=13).chain(5..=10) {
            let rule = stream.choose(&mut levels, length);
            rule.sort_unstable();
            let expected: Vec<_> =
                (0..30).map(|lane| pruned(&data, rule, &data.resamples.weights(lane).unwrap())).collect();
            for (draw_sets, lattice) in
                [(None, None), (draw_sets.as_ref(), None), (draw_sets.as_ref(), lattice.as_ref())]
            {
                let (mut chosen, mut found) = (Vec::new(), vec![None; 30]);
                let mut pruner = Pruner::new(&view, draw_sets, lattice, 8, 0.05);
                Width::chosen().vectorize(|| pruner.prune(rule, &mut chosen, &Job::unwatched(1))).unwrap();
                for Choice { subset, lanes } in chosen {
                    ones(lanes).for_each(|lane| assert_eq!(found[lane].replace(subset), None));
                }
                assert_eq!(found, expected, "{rule:?}");
            }
        }
    }
}
