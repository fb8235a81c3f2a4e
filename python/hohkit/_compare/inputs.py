"""Checks the user's table, response and groups, and decides between classes and numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_choice
from hohkit._data.abundances import abundance_columns
from hohkit._data.adjustment import Adjusted
from hohkit._data.agreement import response_scores
from hohkit._data.columns import Columns, ColumnType, Schema, as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.design import Design, Partition
from hohkit._data.pairing import metadata_of
from hohkit._data.spelling import respelled
from hohkit._data.training import Response

from .sample import Sample

_FEWEST_ROWS = 20
# Scaling squares the values, which must not overflow.
_SMALLEST, _LARGEST = 1e-150, 1e150
_MOST_CLASSES = 50
_MOST_NUMBERED_CLASSES = 10


def read_inputs(
    X: Any, response: pd.Series, design: Design, task: str, folds: int, seed: int
) -> tuple[Sample, Schema, list[str], list[str]]:
    """The rows, the types of their columns, notes on what was assumed, and cautions."""
    require_choice("task", task, ("auto", "classification", "regression"))
    columns = Columns.of(X)
    notes: list[str] = []
    cautions: list[str] = []
    if columns.n_rows < (needed := max(_FEWEST_ROWS, 2 * folds)):
        raise ValueError(
            f"Comparing models in {folds} folds needs {needed} rows, but X has {columns.n_rows}."
        )
    _require_moderate(columns)
    classify = _holds_classes(response, folds) if task == "auto" else task == "classification"
    values = (
        _labels(response, folds, cautions)
        if classify
        else Response.of_numbers(response, len(response)).values[:, 0]
    )
    if (values == values[0]).all():
        raise ValueError(f"The response {response.name!r} is constant, so there is nothing to predict.")
    if not classify and not _SMALLEST <= np.abs(values).max() <= _LARGEST:
        raise ValueError(
            f"The response {response.name!r} must lie between {_SMALLEST:g} and {_LARGEST:g} in size, so "
            "that errors can be squared. Rescale it, or take logarithms."
        )
    if task == "auto" and classify and response.dtype.kind in "iuf" and response.nunique() > 2:
        notes.append(
            f"The {response.nunique()} whole numbers of {response.name} were taken as classes. "
            "If they are amounts, set the task to regression."
        )
    codes = None if design.groups is None else _group_codes(design.groups, folds, notes)
    strata = Adjusted.of(response_scores(response), replace(design, groups=None)).strata
    metadata = metadata_of(X)
    abundances = abundance_columns(columns, () if metadata is None else set(metadata.columns))
    sample = Sample(_table(X, columns), values, codes, classify, seed, strata, abundances)
    return sample, columns.schema, notes, cautions


def _require_moderate(columns: Columns) -> None:
    too_large = np.asarray((abs(columns.values) > _LARGEST).sum(axis=0)).ravel().nonzero()[0]
    if len(too_large):
        names = listing(columns.names[j] for j in too_large)
        raise ValueError(f"Column {names} holds numbers beyond {_LARGEST:g}. Rescale it, or take logarithms.")


def _holds_classes(response: pd.Series, folds: int) -> bool:
    """Numbers are classes if they are whole, and either two, or a few that are each common."""
    if ColumnType.of(response).kind != "number":
        return True
    counts = response.value_counts()
    few = len(counts) <= 2 or (len(counts) <= _MOST_NUMBERED_CLASSES and counts.min() >= folds)
    return few and all(float(value).is_integer() for value in counts.index)


def _labels(response: pd.Series, folds: int, cautions: list[str]) -> np.ndarray:
    if (n_classes := response.nunique()) > _MOST_CLASSES:
        raise ValueError(
            f"The response {response.name!r} has {n_classes:,} classes; the limit is {_MOST_CLASSES}."
        )
    read = Response.of_classes(response, len(response))
    read.require_two_classes()
    if len(rare := read.classes[np.bincount(read.values) < folds]):
        problem = (
            f"The response {response.name!r} has fewer rows than the {folds} folds in class {listing(rare)}"
        )
        if n_classes - len(rare) < 2:
            raise ValueError(f"{problem}. Use fewer folds, or merge classes.")
        cautions.append(f"{problem}, so the scores say little about that.")
    return read.classes[read.values]


def _group_codes(groups: Partition, folds: int, notes: list[str]) -> np.ndarray:
    if len(groups) < 2:
        raise ValueError(f"All rows have the same {groups.name!r}, so no group can be held out.")
    if len(groups) < folds:
        notes.append(f"There are only {len(groups)} groups, so each is a fold.")
    return groups.codes.astype(np.intp)


def _table(X: Any, columns: Columns) -> Any:
    """X in a form whose rows can be taken, and whose text keeps its type in any fold."""
    schema = columns.schema
    if hasattr(columns.values, "tocsr"):
        return columns.values.tocsr()
    if not is_frame(X) and not schema.types:
        return columns.values
    table = as_frame(X).copy(deep=False)
    for j, type_ in schema.types.items():
        if type_.kind == "category" and not type_.ticks:
            column = table.iloc[:, j]
            table.isetitem(j, (respelled(column) if type_.loose else column).astype("category"))
    return table
