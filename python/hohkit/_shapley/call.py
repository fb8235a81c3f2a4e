"""The public call."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import seed_of
from hohkit._data.columns import Columns
from hohkit._data.taxonomy import Lineage, lineages_by_feature
from hohkit._io.abundance_frame import Abundance
from hohkit._models import TreeEnsemble
from hohkit._models.model import as_table

from .attribution import Attribution
from .compute import Request, Subject, explainable_outputs, shapley_cells
from .pairs import core_pairs, read_pairs
from .result import ShapleyValues
from .rows import Rows
from .target import Target

MOST_VALUES = 2_000_000_000


def shapley(
    model: Any,
    X: Any,
    pairs: Any = None,
    *,
    positive: Any = None,
    cover_from: Any = None,
    response: Hashable = None,
    taxonomy: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> ShapleyValues:
    """Share out each row's prediction among the features, by exact path-dependent Shapley values.

    Parameters
    ----------
    model : estimator, booster, path, DataFrame or TreeEnsemble
        Anything that `TreeEnsemble.from_model` reads with its leaf values. Its raw output is explained: a
        forest's probability, a boosted model's log-odds, or a predicted number.
    X : DataFrame, array or sparse matrix
        The rows to explain, as the model or its pipeline takes them. They need not be the training rows.
    pairs : list of pairs, DataFrame or Explanation, optional
        The pairs of features that get interaction values: by name or position, or an explanation, its
        `edges` or its `interactions`.
    positive : label, optional
        The one class or output to explain. By default it is the second of two classes, unless that one is
        the reference, as "control" is. More classes or outputs are all explained.
    cover_from : DataFrame, array or sparse matrix, optional
        Rows whose counts in the nodes stand in for the training weights that the model has recorded. A node
        table without sizes needs its training rows here.
    response : str, optional
        What figures call the response.
    taxonomy : dict, Series or DataFrame, optional
        Each feature's lineage, for short names in figures. A frame from `read_abundance` brings its own.
    random_state : int or Generator, default 0
        Chooses the rows that a beeswarm shows, where there are too many. The values do not depend on it.
    n_jobs : int, default -1
        The number of threads; -1 uses all cores. Under joblib's Dask backend, workers share the rows.
    progress : bool, default True

    Returns
    -------
    ShapleyValues

    Raises
    ------
    ValueError
        If the model is no sum of trees, or the result would hold more than two billion values.
    """
    ensemble, table, seed = TreeEnsemble.from_model(model), as_table(X), seed_of(random_state)
    outputs = explainable_outputs(ensemble, cover_from, n_jobs)
    target = Target.of(ensemble.flat_model(), positive, response)
    _require_room(table.shape[0], table.shape[1], len(target.outputs))
    trees, columns = ensemble.bind(table)
    features, places = _features(table, columns)
    lineages = _lineages(X, taxonomy, features)
    chosen = [] if pairs is None else read_pairs(pairs, features)
    n_columns = len(features) + len(chosen)
    _require_room(columns.n_rows, n_columns, len(target.outputs))
    links = core_pairs(chosen, features, places, columns)

    subject = Subject(trees, outputs, _apart_from(table, columns, places), n_jobs)
    cells = shapley_cells(subject, Request(target.outputs, target.factor, places, links, n_columns), progress)
    labels = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(columns.n_rows)
    rows = Rows(subject, cells, np.array(places), labels, seed)
    base_values = target.chosen_from(np.array(_core.base_values(trees, outputs)))
    return ShapleyValues(
        Attribution(features, tuple(chosen), target, base_values, len(labels), len(trees), lineages, rows)
    )


def _apart_from(table: Any, columns: Columns, places: list[int]) -> Columns:
    """Figures and predictions come later, when the caller may have changed X."""
    given = table.iloc[:, places[0]].to_numpy() if isinstance(table, pd.DataFrame) else table
    is_dense = isinstance(columns.values, np.ndarray)
    if is_dense and not np.may_share_memory(given, columns.values):
        return columns
    return Columns(columns.schema, columns.values.copy("K") if is_dense else columns.values.copy())


def _require_room(n_rows: int, n_columns: int, n_outputs: int) -> None:
    if n_rows * n_columns * n_outputs > MOST_VALUES:
        each = f" for each of {n_outputs:,} outputs" * (n_outputs > 1)
        or_one = ", or one class with positive=" * (n_outputs > 1)
        raise ValueError(
            f"{n_rows:,} rows by {n_columns:,} features and pairs{each} are past the limit of "
            f"{MOST_VALUES:,} values. Explain the rows in parts{or_one}."
        )


def _features(table: Any, columns: Columns) -> tuple[tuple[Hashable, ...], list[int]]:
    """The columns of X in its own order, and the place among them of each that the model takes."""
    features = tuple(table.columns.tolist()) if isinstance(table, pd.DataFrame) else columns.names
    if features == columns.names or not columns.schema.named:
        return features, list(range(len(features)))
    positions = {name: at for at, name in enumerate(features)}
    return features, [positions[name] for name in columns.names]


def _lineages(X: Any, taxonomy: Any, features: tuple[Hashable, ...]) -> dict[Hashable, Lineage]:
    if taxonomy is None and isinstance(X, Abundance) and len(X.taxonomy):
        taxonomy = X.taxonomy
    return {features[at]: lineage for at, lineage in lineages_by_feature(taxonomy, features).items()}
