"""Accumulated local effects, in which a feature is only ever moved to values near its own."""

from dataclasses import dataclass

import numpy as np

from hohkit._data.columns import ColumnType

from .compute import Subject
from .target import Target

BINS = 20
MOST_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Curve:
    """One feature's effect on each output, which averages zero over the rows that are counted."""

    type: ColumnType
    #: Encoded values that occur in the rows, ascending.
    values: np.ndarray
    #: The rows at each value, or since the one before it.
    counts: np.ndarray
    #: Values by outputs.
    effects: np.ndarray
    n_missing: int = 0
    #: By output, the mean change when a row loses its value, if any row lacks one.
    missing_effect: np.ndarray | None = None
    #: Rare levels that are not among `values`.
    n_left_out: int = 0


def curve_of(subject: Subject, target: Target, feature: int, bins: int) -> Curve:
    column, type_ = subject.columns.column(feature), subject.columns.schema.type(feature)
    is_missing = np.isnan(column)
    known, n_missing, n_left_out = column[~is_missing], int(is_missing.sum()), 0
    if type_.levels:
        levels, counts = np.unique(known[known >= 0], return_counts=True)
        values = np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
        counted, n_left_out = np.isin(column, values), len(levels) - len(values)
    else:
        values, counted = _edges(known, bins), ~is_missing
    if not len(values):
        return Curve(type_, values, np.empty(0, int), np.empty((0, len(target.outputs))), n_missing)
    places = values.searchsorted(column[counted])

    def changes(before: np.ndarray, after: np.ndarray | float) -> np.ndarray:
        ends = np.zeros((2, len(column)))
        ends[0, counted], ends[1, counted] = before, after
        return target.factor * subject.changes(feature, ends[0], ends[1])[counted][:, target.outputs]

    # Numbers cross the bin that they lie in. Levels lie on the edges, and so cross the bins on both sides.
    last = len(values) - 1
    crossings = [places, places + 1] if type_.levels else [np.maximum(places, 1)]
    sums, sizes = np.zeros((last + 2, len(target.outputs))), np.zeros(last + 2)
    for crossed in crossings:
        np.add.at(
            sums, crossed, changes(values[np.maximum(crossed - 1, 0)], values[np.minimum(crossed, last)])
        )
        sizes += np.bincount(crossed, minlength=last + 2)
    effects = (sums / np.maximum(sizes, 1)[:, None])[:-1].cumsum(axis=0)
    effects -= [np.interp(column[counted], values, effect).mean() for effect in effects.T]
    missing_effect = changes(column[counted], np.nan).mean(axis=0) if n_missing else None
    return Curve(type_, values, np.bincount(places), effects, n_missing, missing_effect, n_left_out)


def _edges(known: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles. A floor that many rows share, as a taxon's zeros, gets one short bin and leaves the rest."""
    if len(distinct := np.unique(known)) <= bins + 1:
        return distinct
    has_floor = (known == distinct[0]).sum() * bins > len(known) and bins > 1
    rest = known[known > distinct[0]] if has_floor else known
    return np.union1d(
        distinct[:1], np.quantile(rest, np.linspace(0, 1, bins + 1 - has_floor), method="inverted_cdf")
    )
