"""Tells which columns of a table are abundances."""

from collections.abc import Collection, Hashable

import numpy as np

from .columns import Columns
from .roles import is_host_trait
from .taxonomy import is_taxon_name

_FEWEST_UNNAMED = 10
_ROWS_LOOKED_AT, _MOST_CELLS = 500, 5_000_000
_LEAST_SKEW = 1.45


def abundance_columns(
    columns: Columns, others: Collection[Hashable] = (), *, surely: bool = False
) -> np.ndarray:
    """The positions of the abundances, in a table that mostly holds them. `others` are known to be none.

    Unless it `surely` does, most columns must bear the names of taxa, or be never negative and skewed.
    """
    values, names = columns.values, columns.names
    is_sparse = not isinstance(values, np.ndarray)
    least = -np.asarray((values < 0).sum(axis=0)).ravel() if is_sparse else np.fmin.reduce(values, axis=0)
    possible = ~(least < 0) & [not (name in others or is_host_trait(name)) for name in names]
    possible[list(columns.schema.types)] = False
    if surely:
        return np.flatnonzero(possible)
    some = values[:: -(-columns.n_rows // max(1, min(_ROWS_LOOKED_AT, _MOST_CELLS // len(names))))]
    some = some.toarray() if is_sparse else some
    found = some > 0
    named = np.array([is_taxon_name(name) for name in names])
    if 2 * (possible & named).sum() > len(names):
        return np.flatnonzero(possible & (named | ~found.all(axis=0)))
    some, counts = np.nan_to_num(some), np.maximum(found.sum(axis=0), 1)
    # The mean over the geometric mean, which for evenly spread values is e / 2.
    logs = np.log(np.where(found, some, 1))
    skewed = some.sum(axis=0) / counts / np.exp(logs.sum(axis=0) / counts) > _LEAST_SKEW
    # A taxon that is seldom found says nothing either way.
    telling = (some != 0).sum(axis=0) > 0.05 * len(some)
    n_skewed = (possible & skewed & telling).sum()
    return np.flatnonzero(possible & (n_skewed >= _FEWEST_UNNAMED and 2 * n_skewed > telling.sum()))
