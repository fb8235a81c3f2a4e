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
    """The conditions in training: each column's lowest and highest encoded value, or NaN if it had none."""

    schema: Schema
    lows: np.ndarray
    highs: np.ndarray
    #: One row a column, from its 0th to its 100th percentile. A model of format 1 has none.
    percentiles: np.ndarray | None

    @classmethod
    def of(cls, columns: Columns) -> Self:
        percentiles = np.full((len(columns.names), 101), np.nan)
        for feature, row in enumerate(percentiles):
            if len(values := np.sort(known_values(columns, feature))):
                row[:] = values[np.linspace(0, len(values) - 1, len(row)).round().astype(int)]
        return cls(columns.schema, percentiles[:, 0], percentiles[:, -1], percentiles)

    @property
    def numbers(self) -> list[int]:
        """The positions of the columns that vary and have no levels."""
        varying = np.flatnonzero(self.lows < self.highs).tolist()
        return [feature for feature in varying if not has_levels(self.schema, feature)]

    def clamped(self, X: pd.DataFrame) -> pd.DataFrame:
        """X with each plain number held within its range."""
        X = X.copy(deep=False)
        for feature in self.numbers:
            if self.schema.type(feature).kind == "number":
                name = self.schema.names[feature]
                X[name] = X[name].clip(self.lows[feature], self.highs[feature])
        return X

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
