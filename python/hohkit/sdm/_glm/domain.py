"""The conditions that a model was trained on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.columns import Columns, Schema


def without_unused_levels(columns: Columns, X: Any) -> Columns:
    """X's columns with only the levels that occur, so that a declared but unused one counts as new."""
    types = dict(columns.schema.types)
    for feature, type_ in columns.schema.types.items():
        if type_.kind in ("category", "ordered"):
            used = np.unique(known_values(columns, feature))
            types[feature] = replace(type_, levels=tuple(type_.levels[int(level)] for level in used))
    return columns if types == columns.schema.types else replace(columns.schema, types=types).encode(X)


def known_values(columns: Columns, feature: int) -> np.ndarray:
    values = columns.column(feature)
    return values[~np.isnan(values)]


def has_levels(schema: Schema, feature: int) -> bool:
    return schema.type(feature).kind in ("category", "ordered")


def typical_value(values: np.ndarray, *, levels: bool = False) -> float:
    """The commonest level, or the lower median."""
    if not len(values):
        return np.nan
    middle = (len(values) - 1) // 2
    return float(np.bincount(values.astype(int)).argmax() if levels else np.partition(values, middle)[middle])


@dataclass(frozen=True, eq=False)
class Domain:
    """The lowest and the highest encoded value of each column, or NaN if it had none."""

    schema: Schema
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, columns: Columns) -> Self:
        known = (known_values(columns, feature) for feature in range(len(columns.names)))
        ranges = [(values.min(), values.max()) if len(values) else (np.nan, np.nan) for values in known]
        return cls(columns.schema, *np.transpose(ranges))

    def outside(self, X: Any) -> pd.DataFrame:
        """For each cell, whether it is beyond its column's range or holds a new level."""
        # Without an order, a new level is encoded below the first one, and not as missing.
        types = {
            feature: replace(type_, kind="category") if type_.kind == "ordered" else type_
            for feature, type_ in self.schema.types.items()
        }
        columns = replace(self.schema, types=types).encode(X, allow_infinite=True)
        flags = np.empty((len(self.lows), columns.n_rows), bool)
        for feature, (low, high) in enumerate(zip(self.lows, self.highs, strict=True)):
            values = columns.column(feature)
            flags[feature] = (values < low) | (values > high)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(flags.T, index=index, columns=list(self.schema.names), copy=False)
