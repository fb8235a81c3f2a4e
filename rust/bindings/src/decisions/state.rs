//! The parts of the candidates as arrays. They are checked each time that they come back.

use hohkit_core::decisions::{
    Candidates, Design, Draws, Extracted, Level, Levels, Observations, Ranked, Resamples, Response, RowSets,
    Rules,
};
use hohkit_core::parallel::Job;
use hohkit_core::random::Seed;
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Arrays, arrays, item, optional, vector};
use crate::association::{adjusted_from, adjusted_into};
use crate::runner::value_error;

pub fn levels_from(arrays: &Bound<PyAny>) -> PyResult<Levels> {
    let figures: PyReadonlyArray2<f64> = arrays.get_item("figures")?.extract()?;
    let figures = Vec::from_iter(figures.as_array().iter().copied());
    let level = |((feature, choices), &[lower, upper, least, median, most]): (_, &[f64; 5])| Level {
        feature,
        lower,
        upper,
        least,
        median,
        most,
        choices,
    };
    let levels =
        item(arrays, "feature")?.into_iter().zip(item(arrays, "choices")?).zip(figures.as_chunks().0);
    Levels::new(levels.map(level).collect()).map_err(value_error)
}

pub fn levels_into<'py>(py: Python<'py>, levels: &Levels) -> PyResult<Arrays<'py>> {
    let levels = levels.all().iter();
    let figures =
        levels.clone().flat_map(|level| [level.lower, level.upper, level.least, level.median, level.most]);
    let arrays = arrays!(
        py,
        feature: levels.clone().map(|level| level.feature),
        choices: levels.clone().map(|level| level.choices),
    );
    arrays.set_item("figures", Vec::from_iter(figures).into_pyarray(py).reshape([levels.len(), 5])?)?;
    Ok(arrays)
}

pub fn rules_from(arrays: &Bound<PyAny>, n_levels: usize) -> PyResult<Rules> {
    Rules::new(item(arrays, "rule_ends")?, item(arrays, "conditions")?, n_levels).map_err(value_error)
}

pub fn rules_into(py: Python<'_>, rules: Rules) -> PyResult<Arrays<'_>> {
    let (ends, conditions) = rules.into_parts();
    Ok(arrays!(py, rule_ends: ends, conditions: conditions))
}

pub fn ranked_from(arrays: &Bound<PyAny>, n_levels: usize) -> PyResult<Ranked> {
    let ranked = Ranked {
        rules: rules_from(&arrays.get_item("rules")?, n_levels)?,
        ends: item(arrays, "ends")?,
        resample: item(arrays, "resample")?,
        rank: item(arrays, "rank")?,
        multiplicity: item(arrays, "multiplicity")?,
        n_pruned: arrays.get_item("n_pruned")?.extract()?,
    };
    ranked.checked().map_err(value_error)
}

pub fn ranked_into(py: Python<'_>, ranked: Ranked) -> PyResult<Arrays<'_>> {
    let Ranked { rules, ends, resample, rank, multiplicity, n_pruned } = ranked;
    let arrays = arrays!(py, ends: ends, resample: resample, rank: rank, multiplicity: multiplicity);
    arrays.set_item("rules", rules_into(py, rules)?)?;
    arrays.set_item("n_pruned", n_pruned)?;
    Ok(arrays)
}

/// What is known of the rows but their features: the entries `values`, `classes`, `resampling` and `design`.
pub fn rows_from(state: &Bound<PyAny>) -> PyResult<(Response, Resamples, Option<Design>)> {
    let resampling = state.get_item("resampling")?;
    let lists =
        resampling.get_item("lists")?.try_iter()?.map(|list| vector(&list?)).collect::<PyResult<_>>()?;
    let draws = match resampling.get_item("size")?.extract()? {
        Some(size) => Draws::Random {
            strata: lists,
            size,
            count: resampling.get_item("count")?.extract()?,
            seed: Seed(resampling.get_item("seed")?.extract()?),
        },
        None => Draws::Given(lists),
    };
    let resamples = Resamples::new(item(&resampling, "units")?, draws).map_err(value_error)?;
    let (values, classes) = (item(state, "values")?, state.get_item("classes")?.extract()?);
    let response = Response::new(values, classes, &resamples, &Job::unwatched(1)).map_err(value_error)?;
    let design = |arrays: Bound<PyAny>| {
        let design = Design {
            adjusted: adjusted_from(&arrays.get_item("adjusted")?)?,
            for_covariates: adjusted_from(&arrays.get_item("for_covariates")?)?,
            covariates: item(&arrays, "covariates")?,
            bands: item(&arrays, "bands")?,
        };
        design.check(resamples.n_rows()).map(|()| design).map_err(value_error)
    };
    let design = optional(state, "design")?.map(design).transpose()?;
    Ok((response, resamples, design))
}

fn rows_into<'py>(py: Python<'py>, data: &Observations) -> PyResult<Arrays<'py>> {
    let (units, draws) = data.resamples.parts();
    let resampling = arrays!(py, units: units.to_vec());
    let (lists, size, seed) = match draws {
        Draws::Given(lists) => (lists, None, 0),
        Draws::Random { strata, size, seed, .. } => (strata, Some(size), seed.0),
    };
    resampling.set_item("lists", Vec::from_iter(lists.iter().map(|list| PyArray1::from_slice(py, list))))?;
    resampling.set_item("size", size)?;
    resampling.set_item("count", data.resamples.count())?;
    resampling.set_item("seed", seed)?;
    let design = |design: &Design| -> PyResult<_> {
        let arrays = arrays!(py, covariates: design.covariates.clone(), bands: design.bands.clone());
        arrays.set_item("adjusted", adjusted_into(py, &design.adjusted)?)?;
        arrays.set_item("for_covariates", adjusted_into(py, &design.for_covariates)?)?;
        Ok(arrays)
    };
    let state = arrays!(py, values: data.response.values.clone());
    state.set_item("classes", data.response.classes)?;
    state.set_item("resampling", resampling)?;
    state.set_item("design", data.design.as_ref().map(design).transpose()?)?;
    Ok(state)
}

pub fn candidates_from(state: &Bound<PyAny>) -> PyResult<Candidates> {
    let (levels, (response, resamples, design)) =
        (levels_from(&state.get_item("levels")?)?, rows_from(state)?);
    let sets = RowSets::from_words(&item(state, "sets")?, resamples.n_rows()).map_err(value_error)?;
    if sets.n_sets() != levels.all().len() {
        return Err(PyValueError::new_err("each level needs one set of rows"));
    }
    let extracted = match optional(state, "extracted")? {
        Some(arrays) => Extracted {
            rules: rules_from(&arrays, sets.n_sets())?,
            multiplicity: item(&arrays, "multiplicity")?,
            cut_at: None,
        },
        None => Extracted::default(),
    };
    Ok(Candidates {
        ranked: ranked_from(&state.get_item("ranked")?, sets.n_sets())?,
        n_levels: state.get_item("n_levels")?.extract()?,
        data: Observations { sets, response, resamples, design },
        levels,
        extracted,
    })
}

pub fn candidates_into<'py>(py: Python<'py>, candidates: &Candidates) -> PyResult<Arrays<'py>> {
    let Candidates { levels, n_levels, data, extracted, ranked } = candidates;
    let (state, rules) = (rows_into(py, data)?, rules_into(py, extracted.rules.clone())?);
    rules.set_item("multiplicity", PyArray1::from_slice(py, &extracted.multiplicity))?;
    state.set_item("extracted", (!extracted.rules.is_empty()).then_some(rules))?;
    state.set_item("levels", levels_into(py, levels)?)?;
    state.set_item("n_levels", n_levels)?;
    state.set_item("sets", PyArray1::from_slice(py, data.sets.words()))?;
    state.set_item("ranked", ranked_into(py, ranked.clone())?)?;
    Ok(state)
}
