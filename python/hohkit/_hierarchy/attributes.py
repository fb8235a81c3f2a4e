"""Attributes: the ways in which a column of the evidence is read as something to split by."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._checks import require_known
from hohkit._columns import ColumnType

from .evidence import as_list
from .lists import ListReader
from .spelling import Cells, key, tidy, usual_spellings

_TEXTUAL = ("string", "mixed", "mixed-integer", "bytes", "categorical", "period", "interval", "time")


@dataclass(frozen=True, eq=False)
class Attribute(ABC):
    column: Hashable
    type: ColumnType
    #: For each test of the evidence, as `type` encodes them.
    values: np.ndarray

    @abstractmethod
    def encode(self, column: pd.Series) -> np.ndarray:
        """The values of other tests, from their cells in this attribute's column."""

    @property
    def name(self) -> Hashable:
        """Differs between the attributes of one column."""
        return self.column


@dataclass(frozen=True, eq=False)
class Measured(Attribute):
    """Numbers, dates or booleans."""

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        type_ = ColumnType.of(column)
        values = type_.encode(column)
        if np.isinf(values).any():
            raise ValueError(
                f"Column {column.name!r} contains infinity. Give a number, or leave the cell empty."
            )
        return cls(column.name, type_, values)

    def encode(self, column: pd.Series) -> np.ndarray:
        return self.type.encode(column)


@dataclass(frozen=True, eq=False)
class Named(Attribute):
    """Levels, where those that differ only in case or spaces are one."""

    positions: dict[str, int]

    @classmethod
    def of(cls, column: pd.Series, cells: Cells, order: pd.Series | None = None) -> Self:
        """Levels in alphabetical order, unless the column declares its own or `order` lists them."""
        spellings = cells.spellings()
        ordered = False
        if isinstance(column.dtype, pd.CategoricalDtype):
            ordered, order = bool(column.cat.ordered), column.cat.categories.to_series()
        if order is not None:
            # A declared level that no test has stays, because it is a gap.
            spellings = {text.casefold(): text for text in Cells.of(order).texts} | spellings
        positions = {level: position for position, level in enumerate(spellings)}
        type_ = ColumnType("ordered" if ordered else "category", tuple(spellings.values()))
        return cls(column.name, type_, _look_up(cells, positions, type_), positions)

    def encode(self, column: pd.Series) -> np.ndarray:
        return _look_up(Cells.of(column), self.positions, self.type)

    def merging(self, groups: Mapping[Any, Any]) -> Self:
        """With each group of levels as one level, under the group's name."""
        new_names: dict[Any, str] = {}
        for name, members in groups.items():
            for member in as_list(members):
                if key(member) not in self.positions:
                    require_known(member, self.type.levels, f"{self.column} level")
                level = self.type.levels[self.positions[key(member)]]
                if new_names.setdefault(level, tidy(name)) != tidy(name):
                    raise ValueError(f"The {self.column} level {level!r} is merged into two groups.")
        renamed = [new_names.get(level, level) for level in self.type.levels]
        levels = {level: position for position, level in enumerate(dict.fromkeys(renamed))}
        moves = [levels[level] for level in renamed]
        return replace(
            self,
            type=replace(self.type, levels=tuple(levels)),
            values=np.array([*moves, np.nan])[np.nan_to_num(self.values, nan=-1).astype(int)],
            positions={spelling: moves[position] for spelling, position in self.positions.items()},
        )


def _look_up(cells: Cells, positions: dict[str, int], type_: ColumnType) -> np.ndarray:
    unseen = np.nan if type_.kind == "ordered" else -1.0
    return cells.expand([positions.get(text.casefold(), unseen) for text in cells.texts])


@dataclass(frozen=True, eq=False)
class Listed(Attribute):
    """Whether a cell that may list several values includes one of them."""

    reader: ListReader
    value: str

    @classmethod
    def each_of(cls, cells: Cells, reader: ListReader, values: Sequence[str]) -> Iterator[Self]:
        for value, lacking in zip(values, _lacking(cells, reader, values), strict=True):
            type_ = ColumnType("ordered", (f"includes {value}", f"does not include {value}"))
            yield cls(reader.column, type_, lacking, reader, value)

    def encode(self, column: pd.Series) -> np.ndarray:
        return _lacking(Cells.of(column), self.reader, [self.value])[0]

    @property
    def name(self) -> Hashable:
        return f"{self.column} ({self.value})"


def _lacking(cells: Cells, reader: ListReader, values: Sequence[str]) -> list[np.ndarray]:
    keys = [key(value) for value in values]
    included = [reader.included(text, keys) for text in cells.texts]
    return [cells.expand([each not in found for found in included]) for each in keys]


def listed_values(cells: Cells, reader: ListReader) -> dict[str, int]:
    """Each value that the cells list, in its usual spelling, and how many tests name it."""
    spelled: Counter[str] = Counter()
    for text, count in zip(cells.texts, cells.counts, strict=True):
        spelled.update(dict.fromkeys(reader.split(text), count))
    spellings = usual_spellings(list(spelled), list(spelled.values()))
    tests = dict.fromkeys(spellings.values(), 0)
    for value, count in spelled.items():
        tests[spellings[value.casefold()]] += count
    return tests


@dataclass(frozen=True, eq=False)
class Binned(Attribute):
    """Numbers or dates as ranges, each of which includes its upper end."""

    measured: Attribute
    cuts: np.ndarray

    @classmethod
    def of(cls, measured: Attribute, cuts: np.ndarray, labels: Sequence[str] | None = None) -> Self:
        if labels is None:
            ends = [measured.type.text(cut, 12) for cut in cuts]
            between = (f"over {low}, up to {high}" for low, high in pairwise(ends))
            labels = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
        type_ = ColumnType("ordered", tuple(labels))
        return cls(measured.column, type_, _bins(measured.values, cuts), measured, cuts)

    def encode(self, column: pd.Series) -> np.ndarray:
        return _bins(self.measured.encode(column), self.cuts)


def _bins(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))


def is_textual(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufbmM" and pd.api.types.infer_dtype(column, skipna=True) in _TEXTUAL


def read_attribute(column: pd.Series, cells: Cells | None = None) -> Measured | Named:
    return Named.of(column, cells or Cells.of(column)) if cells or is_textual(column) else Measured.of(column)
