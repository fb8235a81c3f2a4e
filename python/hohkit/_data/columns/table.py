"""A whole table as typed columns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing

from .frames import as_frame, as_matrix, is_frame
from .kinds import NUMBER, ColumnType

_LIMITS = {"rows": 100_000_000, "columns": 5_000_000}


@dataclass(frozen=True)
class Schema:
    """The names and types of the training columns. Columns of arrays are called x0, x1 and so on."""

    names: tuple[Hashable, ...]
    named: bool = True
    #: By position, for the columns that are not plain numbers.
    types: dict[int, ColumnType] = field(default_factory=dict)

    def type(self, feature: int) -> ColumnType:
        return self.types.get(feature, NUMBER)

    def encode(self, X: Any, owner: str = "the model", *, allow_infinite: bool = False) -> "Columns":
        """New rows in this schema. A frame's columns are matched by name, and any others ignored."""
        table = _as_table(X)
        if self.named and is_frame(X) and tuple(table.columns.tolist()) != self.names:
            present = set(table.columns)
            if absent := [name for name in self.names if name not in present]:
                raise ValueError(f"X lacks the column {listing(absent)}, which {owner} needs.")
            table = table[list(self.names)]
            _require_unique(table.columns)
        if table.shape[1] != len(self.names):
            raise ValueError(
                f"X has {table.shape[1]} features, but {owner} is expecting {len(self.names)} "
                "features as input."
            )
        return _encoded(self, table, allow_infinite)


@dataclass(frozen=True, eq=False)
class Columns:
    """Every cell as a float, with NaN for missing: a 2-D array, or compressed sparse columns."""

    schema: Schema
    values: Any

    @classmethod
    def of(cls, X: Any, *, literal: bool = False) -> Self:
        """Training rows, with the types read off them: as they were meant, or as other libraries do."""
        table = _as_table(X)
        if is_frame(X):
            _require_unique(table.columns)
        names = tuple(table.columns.tolist() if is_frame(X) else (f"x{j}" for j in range(table.shape[1])))
        read, special = (ColumnType.of, []) if literal else (ColumnType.as_meant, _ones_and_blanks(table))
        types = {j: read(table.iloc[:, j].rename(names[j])) for j in [*_not_numeric(table), *special]}
        schema = Schema(names, is_frame(X), {j: type_ for j, type_ in types.items() if type_ != NUMBER})
        return cls(schema, _encoded(schema, table, allow_infinite=False).values)

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.schema.names

    def column(self, feature: int) -> np.ndarray:
        if isinstance(self.values, np.ndarray):
            return self.values[:, feature].copy()
        return self.values[:, [feature]].toarray().ravel()

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        return type(self)(self.schema, self.values[rows])

    @cached_property
    def level_counts(self) -> np.ndarray:
        """For the core: each unordered column's number of levels, and 0 for the others."""
        counts = np.zeros(len(self.names), np.uint32)
        for feature, type_ in self.schema.types.items():
            counts[feature] = len(type_.levels) if type_.kind == "category" else 0
        return counts

    @property
    def cells(self) -> np.ndarray | tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        """For the core: the array, or the parts of the sparse matrix."""
        if isinstance(self.values, np.ndarray):
            return np.require(self.values, np.float64, "A")
        values = self.values if self.values.has_sorted_indices else self.values.sorted_indices()
        data = np.require(values.data, np.float64, ["A", "C"])
        return self.n_rows, values.indptr.astype(np.uint64), values.indices.astype(np.uint32), data


def _as_table(X: Any) -> Any:
    """A pandas frame, an array of numbers, or a sparse matrix."""
    for size, (what, most) in zip(getattr(X, "shape", ()), _LIMITS.items(), strict=False):
        if size > most:
            raise ValueError(f"X has {size:,} {what}, but the limit is {most:,}.")
    if is_frame(X):
        table = as_frame(X)
    elif hasattr(X, "tocsc") and X.ndim == 2:
        if X.dtype.kind == "c":
            raise ValueError("Complex data not supported: X holds complex numbers.")
        table = X.tocsc().astype(np.float64, copy=False)
        if not table.has_canonical_format:
            table = table.copy()
            table.sum_duplicates()
    else:
        table = as_matrix(X)
        table = table if table.dtype.kind in "iuf" else pd.DataFrame(table)
    if table.shape[0] == 0:
        raise ValueError(f"X has no rows (shape={table.shape}).")
    if table.shape[1] == 0:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    return table


def _require_unique(names: pd.Index) -> None:
    if names.has_duplicates:
        raise ValueError(f"X has duplicate column names: {listing(names[names.duplicated()].unique())}.")


def _not_numeric(table: Any) -> list[int]:
    if not isinstance(table, pd.DataFrame):
        return []
    dtypes = table.dtypes.tolist()
    return [j for j, dtype in enumerate(dtypes) if not (isinstance(dtype, np.dtype) and dtype.kind in "iuf")]


def _ones_and_blanks(table: Any) -> list[int]:
    """A frame's columns of floats that may be ticks. Its first rows rule out nearly all others."""
    if not isinstance(table, pd.DataFrame):
        return []
    floats = np.flatnonzero(
        [isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in table.dtypes.tolist()]
    )
    first = (
        table.iloc[:20].to_numpy() if len(floats) == table.shape[1] else table.iloc[:20, floats].to_numpy()
    )
    return floats[((first == 1) | np.isnan(first)).all(axis=0)].tolist() if len(floats) else []


def _encoded(schema: Schema, table: Any, allow_infinite: bool) -> Columns:
    special = sorted({*schema.types, *_not_numeric(table)})
    if hasattr(table, "tocsc"):
        if special:
            raise TypeError(
                f"X is sparse, but column {schema.names[special[0]]!r} did not hold numbers in training."
            )
        values, cells = table, table.data
    elif special:
        frame = pd.DataFrame(table)
        values = cells = np.empty(table.shape, order="F")
        plain = np.setdiff1d(np.arange(table.shape[1]), special)
        values[:, plain] = frame.iloc[:, plain].to_numpy(np.float64)
        for j in special:
            values[:, j] = schema.type(j).encode(frame.iloc[:, j].rename(schema.names[j]))
    else:
        values = cells = (
            table.to_numpy(np.float64) if is_frame(table) else table.astype(np.float64, copy=False)
        )
    if not allow_infinite and np.isinf(cells).any():
        infinite = np.asarray((abs(values) == np.inf).sum(axis=0)).ravel().nonzero()[0]
        names = listing(schema.names[j] for j in infinite)
        raise ValueError(f"Column {names} contains infinity. Replace it by a number, or by NaN for missing.")
    return Columns(schema, values)
