"""The work of `hohkit sdm`, apart from its options so that --help stays quick."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_known
from hohkit._files import write_csv
from hohkit._glm import BaggedGLM
from hohkit._report import Figure, Report, Section, Table
from hohkit.sdm import evaluate, predict_map, site_table
from hohkit.sdm._coordinates import coordinate_pairs, split_coordinates
from hohkit.sdm._evaluate import balanced_forest
from hohkit.sdm._map_file import require_map_name
from hohkit.sdm._presence import presence_of, with_background

from .frame import Task

_MOST_CODES = 25
_SPECIES_COLUMNS = frozenset({"species", "speciesname", "scientificname", "spid", "taxon", "taxonname"})
_STATUS_COLUMNS = frozenset({"occurrencestatus", "occurrence", "occ", "presence", "present", "pa", "presabs"})


@dataclass(frozen=True)
class Options:
    terms: str
    n_models: int
    ratio: float
    forest: bool
    categorical: tuple[str, ...]
    coordinates: tuple[str, str] | None
    folds: int
    block_size: float | None
    random_folds: bool
    test: Path | None
    test_response: str | None
    background: Path | None
    layers: tuple[Path, ...]
    crs: str | None
    n_background: int
    map: Path | None
    map_model: str
    predict: Path | None
    predictions: Path | None

    def __post_init__(self) -> None:
        if self.map:
            require_map_name(self.map)
        if self.map and not self.layers:
            raise ValueError("--map needs --layers.")
        if bool(self.predict) != bool(self.predictions):
            raise ValueError("--predict FILE and --predictions OUT.csv go together.")
        if self.test_response and not self.test:
            raise ValueError("--test-response needs --test.")


@dataclass(frozen=True, eq=False)
class _Sites:
    X: pd.DataFrame
    present: np.ndarray
    coordinates: pd.DataFrame | None
    #: The records that were not used, if the predictors came from layers.
    left_out: pd.DataFrame | None = None


def run(task: Task, options: Options) -> Report:
    if task.response is None:
        _check_presence_only(task.table, options)
    elif options.background:
        raise ValueError("--background is for presence-only records. With --response, FILE has the absences.")
    # In a survey's own table, a column of species may be a predictor, such as the host tree.
    named = _only_species(task) if task.response is None or options.layers else None
    sites = _training_sites(task, options)
    _note(f"The predictors are {listing(sites.X.columns, 30)}.")
    if codes := [name for name, values in sites.X.items() if _may_be_codes(values)]:
        _note(f"Taken as amounts: {listing(codes)}. If these are class codes, name them with --categorical.")
    evaluation = evaluate(
        sites.X,
        pd.Series(sites.present, name=task.name or named or task.response),
        coordinates=sites.coordinates,
        folds=options.folds,
        spatial=not options.random_folds,
        block_size=options.block_size,
        test=_test_sites(options.test, task, options, sites) if options.test else None,
        n_models=options.n_models,
        ratio=options.ratio,
        terms=options.terms,
        forest=options.forest,
        random_state=task.seed,
        n_jobs=task.jobs,
    )
    report, model = evaluation.report(), evaluation.model
    if sites.left_out is not None and len(sites.left_out):
        # In full, so that each record can be found again.
        formats = dict.fromkeys(sites.left_out.select_dtypes(float), ".12g")
        records = Section("Records left out", [Table(sites.left_out, key="left_out", formats=formats)])
        report = replace(report, sections=[*report.sections, records])
    if options.predict and options.predictions:
        write_csv(_with_suitability(task.read_alike(options.predict), model), options.predictions)
    return _with_map(report, model, sites, options.map, options) if options.map else report


def _note(text: str) -> None:
    warnings.warn(text, stacklevel=1)


def _may_be_codes(values: pd.Series) -> bool:
    """Whether a column holds only a few whole numbers."""
    if values.dtype.kind not in "iuf":
        return False
    distinct = values.dropna().unique()
    return 2 < len(distinct) <= _MOST_CODES and bool((distinct % 1 == 0).all())


def _filled_columns(table: pd.DataFrame, names: frozenset[str]) -> list[str]:
    """The columns that have one of these names, case and punctuation aside, and any value."""
    alike = (name for name in table if "".join(filter(str.isalnum, name.casefold())) in names)
    return [name for name in alike if table[name].notna().any()]


def _only_species(task: Task) -> Any:
    """The name of the species, if the records give it. Records of several are never pooled unasked."""
    records = task.table.drop(columns=[task.response] if task.response else [])
    columns = [name for name in _filled_columns(records, _SPECIES_COLUMNS) if records[name].dtype.kind == "O"]
    for name in columns:
        if records[name].nunique() == 1:
            return records[name].dropna().iloc[0]
    if columns:
        found = listing(records[columns[0]].dropna().unique(), 4)
        raise ValueError(
            f"Column {columns[0]!r} names several species: {found}. "
            f"Model each with --by {columns[0]}, choose one with --where, or rename the column to pool them."
        )
    return None


def _check_presence_only(records: pd.DataFrame, options: Options) -> None:
    if not options.layers and not options.background:
        raise ValueError(
            "Name the column of presence and absence with --response. For presence-only records, give "
            "--layers or --background."
        )
    for name in _filled_columns(records, _STATUS_COLUMNS):
        if records[name].nunique() == 2:
            raise ValueError(
                f"Column {name!r} seems to tell presences from absences. Give --response {name}, or choose "
                "the presences with --where."
            )
    _note(
        "The absences are background sites, where the species may well occur. Suitability ranks places, "
        "and is no probability of presence."
    )


def _training_sites(task: Task, options: Options) -> _Sites:
    pairs = coordinate_pairs(task.table.columns)
    axes = options.coordinates or (pairs[0] if pairs else None)
    if options.layers and not options.background and (axes or task.response is None):
        return _from_layers(task.table, task.response, task, options)

    barred = list(dict.fromkeys(name for pair in [*pairs, axes or ()] for name in pair))
    if barred:
        _note(f"Coordinates, and so no predictors: {listing(barred)}.")
    table = task.X.drop(columns=barred, errors="ignore").join(task.table[list(axes or ())])
    if options.background:
        background = task.read_alike(options.background)
        if unshared := [name for name in table if name not in background]:
            _note(f"Left out, as the background lacks them: {listing(unshared)}.")
        if not set(unshared).isdisjoint(axes or ()):
            axes, unshared = None, unshared + barred
        table, present = with_background(table.drop(columns=unshared, errors="ignore"), background)
    else:
        present = presence_of(task.y, task.positive)
    X, coordinates = split_coordinates(table, axes)
    for name in options.categorical:
        require_known(name, X.columns, "predictor")
    return _Sites(X.astype(dict.fromkeys(options.categorical, "category")), present, coordinates)


def _from_layers(records: pd.DataFrame, response: str | None, task: Task, options: Options) -> _Sites:
    sites = site_table(
        records,
        options.layers,
        coordinates=options.coordinates or "auto",
        crs=options.crs,
        n_background=options.n_background,
        response=response,
        positive=task.positive,
        categorical=options.categorical,
        random_state=task.seed,
    )
    return _Sites(sites.X, sites.y.to_numpy(bool), sites.coordinates, sites.left_out)


def _test_sites(
    path: Path, task: Task, options: Options, training: _Sites
) -> tuple[pd.DataFrame, np.ndarray]:
    table = task.read_alike(path)
    response = options.test_response or task.response or task.name
    try:
        require_known(response, table.columns)
    except ValueError as error:
        raise ValueError(f"{path}: {error} Name its response with --test-response.") from None
    if n_missing := table[response].isna().sum():
        _note(f"Left out {n_missing:,} test sites with no value of {response!r}.")
        table = table[table[response].notna()]
    if training.left_out is None:
        return table, presence_of(table[response], task.positive)
    sites = _from_layers(table, response, task, options)
    return sites.X, sites.present


def _with_suitability(sites: pd.DataFrame, model: BaggedGLM) -> pd.DataFrame:
    predicted = model.predict_suitability(sites).assign(outside_range=model.outside_range(sites).sum(axis=1))
    return sites.join(predicted, rsuffix="_predicted")


def _with_map(report: Report, model: BaggedGLM, sites: _Sites, path: Path, options: Options) -> Report:
    name = "Bagging GLM"
    if options.map_model == "forest":
        model, name = balanced_forest(model).fit(sites.X, sites.present), "balanced forest"
    drawn = predict_map(model, options.layers, path, training=sites.X)
    finding = f"{path} holds the {name}'s suitability for {drawn.n_cells:,} cells."
    if drawn.n_outside:
        worst = max(drawn.outside_by_layer, key=drawn.outside_by_layer.__getitem__)
        finding += (
            f" Its third band marks {drawn.n_outside:,} outside the training range, most often in {worst!r}."
        )
    return replace(
        report,
        findings=[*report.findings, finding],
        sections=[Section("Suitability", [Figure(drawn.plot)]), *report.sections],
        values={**report.values, "map": {"cells": drawn.n_cells, "outside_range": drawn.n_outside}},
    )
