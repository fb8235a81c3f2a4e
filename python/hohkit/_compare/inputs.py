"""Checks the user's table, response and groups, and decides between classes and numbers."""

from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_choice, require_known
from hohkit._columns import Columns, ColumnType, Schema, as_frame, as_series
from hohkit._columns.frames import is_frame
from hohkit._training import Response

from .sample import Sample

_FEWEST_ROWS = 20
# Scaling squares the values, which must not overflow.
_LARGEST = 1e150
_MOST_CLASSES = 50
_MOST_NUMBERED_CLASSES = 10


def read_inputs(
    X: Any, y: Any, groups: Any, task: str, folds: int, seed: int
) -> tuple[Sample, Schema, list[str]]:
    """The rows, the types of their columns, and notes on what was assumed."""
    require_choice("task", task, ("auto", "classification", "regression"))
    if isinstance(groups, str):
        require_known(groups, as_frame(X).columns)
        X, groups = as_frame(X).drop(columns=groups), as_frame(X)[groups]
    columns = Columns.of(X)
    notes: list[str] = []
    if columns.n_rows < (needed := max(_FEWEST_ROWS, 2 * folds)):
        raise ValueError(
            f"Comparing models in {folds} folds needs {needed} rows, but X has {columns.n_rows}."
        )
    _require_moderate(columns)
    response = as_series(y, "y", columns.n_rows)
    classify = _holds_classes(response, folds) if task == "auto" else task == "classification"
    values = (
        _labels(response, folds, notes)
        if classify
        else Response.of_numbers(response, len(response)).values[:, 0]
    )
    if (values == values[0]).all():
        raise ValueError(f"The response {response.name!r} is constant, so there is nothing to predict.")
    if task == "auto" and classify and response.dtype.kind in "iuf" and response.nunique() > 2:
        notes.append(
            f"The {response.nunique()} whole numbers of {response.name} were taken as classes. "
            "If they are amounts, set the task to regression."
        )
    codes = (
        None if groups is None else _group_codes(as_series(groups, "groups", columns.n_rows), folds, notes)
    )
    return Sample(_table(X, columns), values, codes, classify, seed), columns.schema, notes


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


def _labels(response: pd.Series, folds: int, notes: list[str]) -> np.ndarray:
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
        notes.append(f"{problem}, so the scores say little about that.")
    return read.classes[read.values]


def _group_codes(groups: pd.Series, folds: int, notes: list[str]) -> np.ndarray:
    codes, found = pd.factorize(groups)
    if missing := int((codes < 0).sum()):
        raise ValueError(f"The group {groups.name!r} is missing in {missing:,} rows.")
    if len(found) < 2:
        raise ValueError(f"All rows have the same {groups.name!r}, so no group can be held out.")
    if len(found) < folds:
        notes.append(f"There are only {len(found)} groups, so each is a fold.")
    return codes


def _table(X: Any, columns: Columns) -> Any:
    """X in a form whose rows can be taken, and whose text keeps its type in any fold."""
    schema = columns.schema
    if hasattr(columns.values, "tocsr"):
        return columns.values.tocsr()
    if not is_frame(X) and not schema.types:
        return columns.values
    table = as_frame(X).copy(deep=False)
    for j, type_ in schema.types.items():
        if type_.kind == "category":
            table.isetitem(j, table.iloc[:, j].astype("category"))
    return table
