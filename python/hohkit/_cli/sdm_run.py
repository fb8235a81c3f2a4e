"""The work of `hohkit sdm`, apart from its options so that --help stays quick."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._base.files import write_csv
from hohkit._data.design import Design, Partition
from hohkit._data.sites import Sites
from hohkit._render.report import Figure, Report, Section, Table
from hohkit.sdm import Evaluation, SiteTable, evaluate, site_table
from hohkit.sdm._absences import is_named_for_it
from hohkit.sdm._coordinates import coordinate_pairs, split_coordinates
from hohkit.sdm._learners import BAGGED, FOREST, LEARNERS
from hohkit.sdm._map_file import require_map_name
from hohkit.sdm._maps import predict_map, suitability_of
from hohkit.sdm._presence import presence_of
from hohkit.sdm._tables import Records, possible_class_codes, species_column

from .frame import Task
from .frame.terminal import warnings_as_notes

_MAP_MODELS = {"glm": BAGGED, "forest": FOREST}
#: The library's messages name Python's arguments. Here are the options that stand for them.
_OPTIONS = {
    r"\bresponse=False": "--presence-only",
    r"\bspatial=False": "--random-folds",
    r"\b(groups|no_data)=False": r"--\1 none",
    r"""\b(response|terms)=['"]([\w.-]+)['"]""": r"--\1 \2",
    r"\b(response|no_data)=(?=['\"\d-])": r"--\1 ",
    r"\b(response|positive|groups|keep|coordinates|crs|block_size)=(?=[ .,]|$)": r"--\1",
    r"--(no|block)_": r"--\1-",
}


@dataclass(frozen=True)
class Options:
    terms: str
    n_models: int
    ratio: float
    forest: bool
    categorical: tuple[str, ...]
    coordinates: tuple[str, str] | None
    groups: str | None
    folds: int
    block_size: float | None
    random_folds: bool
    test: Path | None
    test_response: str | None
    presence_only: bool
    background: Path | None
    layers: tuple[Path, ...]
    use_layer: tuple[str, ...]
    no_data: tuple[str, ...]
    crs: str | None
    n_background: int
    map: Path | None
    map_model: str
    predict: Path | None
    predictions: Path | None

    def __post_init__(self) -> None:
        if self.map:
            require_map_name(self.map)
        for flag, given in {
            "--map": self.map,
            "--use-layer": self.use_layer,
            "--no-data": self.no_data,
        }.items():
            if given and not self.layers:
                raise ValueError(f"{flag} needs --layers.")
        if bool(self.predict) != bool(self.predictions):
            raise ValueError("--predict FILE and --predictions OUT.csv go together.")
        if self.test_response and not self.test:
            raise ValueError("--test-response needs --test.")

    @property
    def fill_values(self) -> Any:
        if [word.lower() for word in self.no_data] == ["none"]:
            return False
        try:
            return [float(word) for word in self.no_data]
        except ValueError:
            raise ValueError(f"--no-data needs a number, or none, not {listing(self.no_data)}.") from None

    def groups_in(self, table: pd.DataFrame) -> Any:
        if self.groups is None or self.groups in table:
            return self.groups
        if self.groups.lower() != "none":
            require_known(self.groups, table.columns)
        return False


@dataclass(frozen=True, eq=False)
class _Training:
    X: pd.DataFrame
    present: np.ndarray
    coordinates: pd.DataFrame | None
    #: For `evaluate`.
    groups: Any
    has_background: bool
    #: Where the predictors came from layers.
    table: SiteTable | None = None


def run(task: Task, options: Options) -> Report:
    try:
        with warnings_as_notes() as notes:
            report = _analysed(task, options)
    except ValueError as error:
        raise ValueError(_with_options(str(error))) from error
    findings, notes = ([*map(_with_options, texts)] for texts in (report.findings, [*report.notes, *notes]))
    return replace(report, findings=findings, notes=notes)


def _with_options(text: str) -> str:
    for argument, option in _OPTIONS.items():
        text = re.sub(argument, option, text)
    return text


def _analysed(task: Task, options: Options) -> Report:
    if task.response is None and not options.layers and not options.background:
        raise ValueError(
            "Name the column of presence and absence with --response. For presence-only records, give "
            "--layers or --background."
        )
    if task.response is not None and options.presence_only:
        raise ValueError("--presence-only says that there is no --response. Give only one of them.")
    # In a survey's own table, a column of species may be a predictor, such as the host tree.
    named = _only_species(task) if task.response is None or options.layers or options.background else None
    training = _training_sites(task, options)
    evaluation = evaluate(
        training.X,
        pd.Series(training.present, training.X.index, name=task.name or named or task.response),
        coordinates=training.coordinates,
        groups=training.groups,
        keep=task.kept,
        folds=options.folds,
        spatial=not options.random_folds,
        block_size=options.block_size,
        test=_test_sites(options.test, task, options, training) if options.test else None,
        n_models=options.n_models,
        ratio=options.ratio,
        terms=options.terms,
        forest=options.forest,
        random_state=task.seed,
        n_jobs=task.jobs,
    )
    X = training.X[evaluation.model.feature_names_in_]
    _describe_predictors(X, training.has_background)
    report = evaluation.report()
    if training.table and len(left_out := training.table.left_out):
        # In full, so that each record can be found again.
        left_out = task.table.loc[left_out.index].assign(left_out=left_out["left_out"])
        formats = dict.fromkeys(left_out.select_dtypes(float), ".12g")
        records = Section("Records left out", [Table(left_out, key="left_out", formats=formats)])
        report = replace(report, sections=[*report.sections, records])
    return _with_outputs(report, evaluation, X, task, options) if options.map or options.predict else report


def _note(text: str) -> None:
    warnings.warn(text, stacklevel=1)


def _describe_predictors(X: pd.DataFrame, has_background: bool) -> None:
    _note(f"The predictors are {listing(X.columns, 30)}.")
    if codes := possible_class_codes(X):
        _note(f"Taken as amounts: {listing(codes)}. If these are class codes, name them with --categorical.")
    if has_background:
        _note(
            "The absences are background sites, where the species may well occur. Suitability ranks places, "
            "and is no probability of presence."
        )


def _only_species(task: Task) -> Any:
    """The name of the species, if the records give it. Records of several are never pooled unasked."""
    if (name := species_column(task.table.drop(columns=[task.response] if task.response else []))) is None:
        return None
    if len(found := task.table[name].dropna().unique()) > 1:
        raise ValueError(
            f"Column {name!r} names several species: {listing(found, 4)}. "
            f"Model each with --by {name}, choose one with --where, or rename the column to pool them."
        )
    return found[0]


def _training_sites(task: Task, options: Options) -> _Training:
    pairs = coordinate_pairs(task.table.columns)
    axes = options.coordinates or (pairs[0] if pairs else None)
    barred = list(dict.fromkeys(name for pair in [*pairs, axes or ()] for name in pair))
    response: Any = False if options.presence_only else task.response
    groups = options.groups_in(task.table)
    # Identifiers and excluded columns are no predictors, but they may still name the sites.
    ignored = [name for name in task.table if name not in (*task.predictors, *(axes or ()))]
    if options.layers and not options.background and (axes or task.response is None):
        codes = Sites.of(task.table, np.ones(len(task.table), bool), groups, by_name=True).codes
        unused = [name for name in ignored if name not in (response, *codes) and not is_named_for_it(name)]
        table = _from_layers(task.table.drop(columns=unused), response, groups, task, options)
        units = _as_units(table.groups, groups)
        return _Training(
            table.X, table.y.to_numpy(bool), table.coordinates, units, bool(table.has_background), table
        )

    if barred:
        _note(f"Coordinates, and so no predictors: {listing(barred)}.")
    ignored += [name for name in barred if name not in (axes or ())]
    if options.background:
        background = task.read_alike(options.background)
        records = Records.of(task.table, background, response, task.positive, groups, task.kept, ignored)
        for note in records.notes:
            _note(note)
        if unshared := [name for name in records.table if name not in background]:
            _note(f"Left out, as the background lacks them: {listing(unshared)}.")
        if not set(unshared).isdisjoint(axes or ()):
            axes, unshared = None, unshared + barred
        records = replace(records, table=records.table.drop(columns=unshared, errors="ignore"))
        X, present, units = records.with_background(background)
        units = _as_units(units, groups)
    else:
        X, present = task.table.drop(columns=ignored), presence_of(task.y, task.positive)
        candidates = task.table.drop(columns=[task.response, *barred])
        units = False if groups is False else Sites.of(candidates, present, groups, task.kept)
    X, coordinates = split_coordinates(X, axes)
    if X.columns.empty:
        raise ValueError("No column is left to serve as a predictor.")
    for name in options.categorical:
        require_known(name, X.columns, "predictor")
    X = X.astype(dict.fromkeys(options.categorical, "category"))
    return _Training(X, present, coordinates, units, bool(options.background))


def _as_units(numbers: pd.Series | None, groups: Any) -> Any:
    """For `evaluate`, which says how to override the sites that were found."""
    if numbers is None:
        return False if groups is False else None
    return Sites(Design(Partition.of(numbers), guessed=("groups",) if groups is None else ()), ())


def _from_layers(
    records: pd.DataFrame, response: Any, groups: Any, task: Task, options: Options
) -> SiteTable:
    return site_table(
        records,
        options.layers,
        coordinates=options.coordinates or "auto",
        crs=options.crs,
        n_background=options.n_background,
        response=response,
        positive=task.positive,
        groups=groups,
        names=options.use_layer or None,
        categorical=options.categorical,
        no_data=options.fill_values,
        random_state=task.seed,
    )


def _test_sites(
    path: Path, task: Task, options: Options, training: _Training
) -> tuple[pd.DataFrame, np.ndarray]:
    table = task.read_alike(path)
    evident = [name for name in table if is_named_for_it(name)]
    response = options.test_response or task.response or task.name
    response = evident[0] if not response and len(evident) == 1 else response
    try:
        require_known(response, table.columns)
    except ValueError as error:
        raise ValueError(f"{path}: {error} Name its response with --test-response.") from None
    if n_missing := table[response].isna().sum():
        _note(f"Left out {n_missing:,} test sites with no value of {response!r}.")
        table = table[table[response].notna()]
    if training.table is None:
        return table, presence_of(table[response], task.positive)
    sites = _from_layers(table, response, False, task, options)
    return sites.X, sites.y.to_numpy(bool)


def _with_outputs(
    report: Report, evaluation: Evaluation, X: pd.DataFrame, task: Task, options: Options
) -> Report:
    """Writes the predictions and the map."""
    name = _MAP_MODELS.get(options.map_model, evaluation.best)
    model = evaluation.models.get(name) or LEARNERS[name].fit(evaluation.model, X, evaluation.present)
    whose = f"the {LEARNERS[name].called}'s suitability"
    remark = ""
    if name in evaluation.models and not evaluation.beats_guessing(name):
        remark = " Do not rely on it."
    elif options.map_model == "best" and name != BAGGED:
        remark = " That model scored best; --map-model glm gives the Bagging GLM's."
    if options.predict and options.predictions:
        sites = task.read_alike(options.predict)
        outside = evaluation.model.outside_range(sites).sum(axis=1)
        predicted = suitability_of(model, sites).assign(outside_range=outside)
        write_csv(sites.join(predicted, rsuffix="_predicted"), options.predictions)
        finding = f"{options.predictions} holds {whose} for {len(sites):,} sites.{remark}"
        report = replace(report, findings=[*report.findings, finding])
    if not options.map:
        return report
    drawn = predict_map(model, options.layers, options.map, training=X, no_data=options.fill_values)
    finding = f"{options.map} holds {whose} for {drawn.n_cells:,} cells.{remark}"
    if drawn.n_outside:
        worst = max(drawn.outside_by_layer, key=drawn.outside_by_layer.__getitem__)
        finding += (
            f" Its third band marks {drawn.n_outside:,} outside the training range, most often in {worst!r}."
        )
    return replace(
        report,
        findings=[*report.findings, finding],
        sections=[Section("Suitability", [Figure(drawn.plot)]), *report.sections],
        values={
            **report.values,
            "map": {"cells": drawn.n_cells, "outside_range": drawn.n_outside, "model": name},
        },
    )
