"""Attributes: the ways in which a column of the evidence is read as something to split by."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list, require_known
from hohkit._data.columns import ColumnType
from hohkit._data.columns.kinds import BLANK
from hohkit._data.spelling import is_tick, tidy, usual_spellings

from .cells import Cells, alphabetical, look_up
from .lists import ListReader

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

    def without_rows(self) -> Self:
        return replace(self, values=np.empty(0))

    @property
    def name(self) -> Hashable:
        """Differs between the attributes of one column."""
        return self.column

    @property
    def n_levels(self) -> int:
        """Of a category without an order, and otherwise 0."""
        return len(self.type.levels) if self.type.kind == "category" else 0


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
    """Levels, each of which may have several spellings."""

    #: By spelling.
    positions: dict[str, int]
    #: The levels that an expert made of several.
    merged: frozenset[int] = frozenset()

    @classmethod
    def of(cls, column: pd.Series, cells: Cells, order: pd.Series | None = None) -> Self:
        """Levels in alphabetical order, unless the column declares its own or `order` lists them."""
        ordered = False
        if isinstance(column.dtype, pd.CategoricalDtype):
            ordered, order = bool(column.cat.ordered), column.cat.categories.to_series()
        # A declared level that no test has stays, because it is a gap.
        usual = cells.usual(() if order is None else Cells.of(order).texts)
        levels = alphabetical(usual.values()) if order is None else dict.fromkeys(usual.values())
        places = {level: position for position, level in enumerate(levels)}
        positions = {text: places[level] for text, level in usual.items()}
        type_ = ColumnType("ordered" if ordered else "category", tuple(levels))
        return cls(column.name, type_, _look_up(cells, positions, type_), positions)

    def encode(self, column: pd.Series) -> np.ndarray:
        return _look_up(Cells.of(column), self.positions, self.type)

    def merging(self, groups: Mapping[Any, Any]) -> Self:
        """With each group of levels as one level, under the group's name."""
        spelled = {text: self.type.levels[at] for text, at in self.positions.items()}
        new_names = merged_names(self.column, groups, spelled)
        renamed = [new_names.get(level, level) for level in self.type.levels]
        levels = {level: position for position, level in enumerate(dict.fromkeys(renamed))}
        moves = [levels[level] for level in renamed]
        return replace(
            self,
            type=replace(self.type, levels=tuple(levels)),
            values=np.array([*moves, np.nan])[np.nan_to_num(self.values, nan=-1).astype(int)],
            positions={spelling: moves[position] for spelling, position in self.positions.items()},
            merged=frozenset(levels[name] for name in new_names.values()),
        )


def merged_names(column: Hashable, groups: Mapping[Any, Any], levels: Mapping[str, Any]) -> dict[Any, str]:
    """By level, the name of the group that it joins. `levels` gives the level of each spelling."""
    names: dict[Any, str] = {}
    for name, members in groups.items():
        for member in as_list(members):
            if (level := look_up([member], levels)[0]) is None:
                require_known(member, list(dict.fromkeys(levels.values())), f"{column} level")
            if names.setdefault(level, tidy(name)) != tidy(name):
                raise ValueError(f"The {column} level {level!r} is merged into two groups.")
    return names


@dataclass(frozen=True, eq=False)
class Ticked(Named):
    """Ticks and blanks, by the rule of `ColumnType.as_meant`, as levels that an expert can name and merge."""

    @classmethod
    def ticks_of(cls, column: pd.Series) -> Self | None:
        cells = Cells.of(column)
        if not cells.texts or not all(is_tick(text, column.name) for text in cells.texts):
            return None
        blank = cells.codes < 0
        if not blank.any() or (isinstance(column.dtype, pd.CategoricalDtype) and _declares_no(column)):
            return None
        type_ = ColumnType("category", (cells.texts[int(np.argmax(cells.counts))], BLANK))
        return cls(column.name, type_, blank.astype(float), dict.fromkeys(cells.texts, 0) | {BLANK: 1})

    def encode(self, column: pd.Series) -> np.ndarray:
        cells, (tick, *_, blank) = Cells.of(column), self.positions.values()
        known = look_up(cells.texts, self.positions)
        ticks = [
            at == tick or is_tick(text, self.column) for text, at in zip(cells.texts, known, strict=True)
        ]
        return cells.expand([tick if ticked else blank for ticked in ticks], float(blank))


def _declares_no(column: pd.Series) -> bool:
    return not all(is_tick(text, column.name) for text in Cells.of(column.cat.categories.to_series()).texts)


def _look_up(cells: Cells, positions: dict[str, int], type_: ColumnType) -> np.ndarray:
    unseen = np.nan if type_.kind == "ordered" else -1.0
    return cells.expand([unseen if at is None else at for at in look_up(cells.texts, positions)])


@dataclass(frozen=True, eq=False)
class Listed(Attribute):
    """Whether a cell that may list several values includes one of them."""

    reader: ListReader
    value: str
    #: The usual spelling of each value of the column, by spelling.
    usual: dict[str, str]

    @classmethod
    def each_of(
        cls, cells: Cells, reader: ListReader, usual: dict[str, str], values: Sequence[str]
    ) -> Iterator[Self]:
        for value, has in zip(values, including(cells.texts, reader, usual, values).T, strict=True):
            type_ = ColumnType("ordered", (f"includes {value}", f"does not include {value}"))
            yield cls(reader.column, type_, cells.expand((~has).tolist()), reader, value, usual)

    def encode(self, column: pd.Series) -> np.ndarray:
        cells = Cells.of(column)
        return cells.expand((~including(cells.texts, self.reader, self.usual, [self.value])[:, 0]).tolist())

    @property
    def name(self) -> Hashable:
        return f"{self.column} ({self.value})"


def including(
    texts: Sequence[str], reader: ListReader, usual: Mapping[str, str], values: Sequence[str]
) -> np.ndarray:
    """Texts by values: whether the text includes the value. `usual` gives the value of each spelling."""
    exceptions = [reader.exceptions(text) for text in texts]
    named = [reader.split(text) if but is None else but for text, but in zip(texts, exceptions, strict=True)]
    places = {value: place for place, value in enumerate(values)}
    found = np.zeros((len(texts), len(values) + 1), bool)
    columns = [places.get(value or "", -1) for value in look_up([*chain(*named)], usual)]
    found[np.repeat(np.arange(len(texts)), [*map(len, named)]), columns] = True
    return found[:, :-1] ^ np.array([but is not None for but in exceptions], bool)[:, None]


def listed_spellings(cells: Cells, reader: ListReader) -> dict[str, str]:
    """Each spelling of a value that the cells list, with the usual one."""
    return usual_spellings(_mentions(cells, reader))


def listed_values(cells: Cells, reader: ListReader, usual: Mapping[str, str]) -> dict[str, int]:
    """Each value that the cells list, in its `usual` spelling, and how often the tests name it."""
    mentions = _mentions(cells, reader)
    tests = dict.fromkeys(alphabetical(usual.values()), 0)
    for value, count in mentions.items():
        tests[usual[value]] += count
    return tests


def _mentions(cells: Cells, reader: ListReader) -> Counter[str]:
    mentions: Counter[str] = Counter()
    for text, count in zip(cells.texts, cells.counts, strict=True):
        mentions.update(dict.fromkeys(reader.split(text), count))
    return mentions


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

    def without_rows(self) -> Self:
        return replace(self, values=np.empty(0), measured=self.measured.without_rows())


def _bins(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))


def is_textual(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufbmM" and pd.api.types.infer_dtype(column, skipna=True) in _TEXTUAL


def read_attribute(column: pd.Series, cells: Cells | None = None) -> Measured | Named:
    attribute = (
        Named.of(column, cells or Cells.of(column)) if cells or is_textual(column) else Measured.of(column)
    )
    # Few columns could be ticks, and this tells which at little cost.
    if isinstance(attribute, Named):
        may_be_ticks = len(attribute.type.levels) <= 4 and np.isnan(attribute.values).any()
    else:
        may_be_ticks = np.isnan(attribute.values).any() and not (np.abs(attribute.values - 1) > 0).any()
    return (Ticked.ticks_of(column) if may_be_ticks else None) or attribute
