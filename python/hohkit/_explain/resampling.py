"""Which rows each resample holds. The core does the drawing."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer
from hohkit._data.design import Partition

MOST_RESAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class Resampling:
    #: What is drawn to draw each row: its own number, or its group's.
    units: np.ndarray
    #: With a `size`, strata from each of which so many units are drawn. Without, each resample's units.
    lists: list[np.ndarray]
    size: int | None
    count: int
    seed: int = 0


def given(resamples: Any, n_rows: int) -> Resampling:
    """The user's own resamples, or one pass over all rows."""
    units = np.arange(n_rows, dtype=np.uint32)
    if resamples is None:
        return Resampling(units, [units], None, 1)
    table = list(resamples.to_numpy() if isinstance(resamples, pd.DataFrame) else resamples)
    lists = [np.asarray(rows) for rows in ([table] if table and isinstance(table[0], Number) else table)]
    require_integer("The number of resamples", len(lists), 1, MOST_RESAMPLES)
    for number, rows in enumerate(lists):
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows):
            raise TypeError(f"Resample {number} must be a list of row positions, as whole numbers.")
        if rows.min() < 0 or rows.max() >= n_rows:
            raise ValueError(f"Resample {number} names a row outside 0 to {n_rows - 1:,}.")
    return Resampling(units, [rows.astype(np.uint32) for rows in lists], None, len(lists))


def drawn(
    count: int, fraction: float, values: np.ndarray, balanced: bool, groups: Partition | None, seed: int
) -> Resampling:
    """Random resamples of rows or whole groups. If `balanced`, half are rich in the positive class."""
    if groups is not None and len(groups) < 2:
        raise ValueError("groups has only one value, so every resample would be the same.")
    units = np.arange(len(values), dtype=np.uint32) if groups is None else groups.codes
    strata = [np.arange(units.max() + 1, dtype=np.uint32)]
    richer = (values if groups is None else groups.means(values)) > values.mean()
    if balanced and richer.any():
        strata = [strata[0][richer == richer[0]], strata[0][richer != richer[0]]]
    size = int(fraction * len(richer) + 1e-9) // len(strata)
    if size < 1:
        raise ValueError(f"sample_fraction={fraction} leaves the resamples empty.")
    return Resampling(units, strata, size, count, seed)
