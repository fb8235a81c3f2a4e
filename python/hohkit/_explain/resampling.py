"""Which rows each resample holds. The core does the drawing."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import require_integer
from hohkit._columns import as_series

MOST_RESAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class Resampling:
    #: What is drawn to draw each of the core's rows: the row's number in X, or its group's.
    units: np.ndarray
    #: With a `size`, strata from each of which so many units are drawn. Without, each resample's units.
    lists: list[np.ndarray]
    size: int | None
    count: int
    seed: int = 0

    @property
    def balanced(self) -> bool:
        return self.size is not None and len(self.lists) > 1


def given(resamples: Any, order: np.ndarray) -> Resampling:
    """The user's own resamples, or one pass over all rows. `order` lists the rows in the core's order."""
    if resamples is None:
        return Resampling(order, [order], None, 1)
    table = list(resamples.to_numpy() if isinstance(resamples, pd.DataFrame) else resamples)
    lists = [np.asarray(rows) for rows in ([table] if table and isinstance(table[0], Number) else table)]
    require_integer("The number of resamples", len(lists), 1, MOST_RESAMPLES)
    for number, rows in enumerate(lists):
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows):
            raise TypeError(f"Resample {number} must be a list of row positions, as whole numbers.")
        if rows.min() < 0 or rows.max() >= len(order):
            raise ValueError(f"Resample {number} names a row outside 0 to {len(order) - 1:,}.")
    return Resampling(order, [rows.astype(np.uint32) for rows in lists], None, len(lists))


def drawn(
    count: int, fraction: float, order: np.ndarray, classes: np.ndarray | None, groups: Any, seed: int
) -> Resampling:
    """Random resamples: of rows, of as many rows from each of two `classes`, or of whole `groups`."""
    units = np.arange(len(order), dtype=np.uint32)
    strata = [units]
    if groups is not None:
        if classes is not None:
            raise ValueError("Resamples are either balanced by class or drawn by group. Choose one.")
        codes, names = pd.factorize(as_series(groups, "groups", len(order)))
        if codes.min() < 0:
            raise ValueError(f"groups is missing in {(codes < 0).sum():,} rows.")
        if len(names) < 2:
            raise ValueError("groups has only one value, so every resample would be the same.")
        units, strata = codes.astype(np.uint32), [units[: len(names)]]
    elif classes is not None:
        strata = [units[classes == classes[0]], units[classes != classes[0]]]
    size = int(fraction * sum(map(len, strata)) + 1e-9) // len(strata)
    if size < 1:
        raise ValueError(f"sample_fraction={fraction} leaves the resamples empty.")
    return Resampling(units[order], strata, size, count, seed)
