"""An attribute as an axis of a map of the evidence, on which a test counts for each value that it lists."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hohkit._data.spelling import usual_spellings

from .attributes import Attribute, Named, including
from .cells import alphabetical, look_up
from .lists import ListReader

#: By column, or None where lists are to be detected.
Readers = Mapping[Hashable, ListReader] | None

_MOST_COMMON = 50


@dataclass(frozen=True, eq=False)
class Axis:
    attribute: Attribute
    levels: tuple[str, ...]
    #: For each level, the attribute's own level of that name, if it has one.
    branches: tuple[int | None, ...]
    #: Where cells list values: whether each of the attribute's levels, and last a blank, holds each level.
    holds: np.ndarray | None = None

    @classmethod
    def of(cls, attribute: Attribute, readers: Readers) -> Self:
        whole = attribute.type.levels
        plain = cls(attribute, whole, tuple(range(len(whole))))
        if not isinstance(attribute, Named):
            return plain
        column, spelled = attribute.column, list(attribute.positions)
        reader = ListReader.detect(column, spelled) if readers is None else readers.get(column)
        if reader is None:
            return plain
        # What an expert has merged is one value, whatever its name.
        lists = [at for at, text in enumerate(whole) if at not in attribute.merged and reader.is_list(text)]
        branches = sorted({*range(len(whole))}.difference(lists))
        values = list(dict.fromkeys(value for at in lists for value in reader.split(whole[at])))
        usual = {text: whole[at] for text, at in attribute.positions.items() if not reader.is_list(text)}
        only_listed = [value for value, at in zip(values, look_up(values, usual), strict=True) if at is None]
        usual |= (extra := usual_spellings(dict.fromkeys(only_listed, 1)))
        levels = [*(whole[at] for at in branches), *alphabetical(extra.values())]
        holds = np.zeros((len(whole) + 1, len(levels)), bool)
        holds[branches, range(len(branches))] = True
        holds[lists] = including([whole[at] for at in lists], reader, usual, levels)
        if alls := [at for at in lists if reader.exceptions(whole[at]) is not None]:
            tests = np.bincount(attribute.values[~np.isnan(attribute.values)].astype(int), None, len(holds))
            tests[alls] = 0
            holds[alls] &= ~_run_together(levels, tests @ holds)
        return cls(attribute, tuple(levels), (*branches, *[None] * (len(levels) - len(branches))), holds)

    def has(self, level: int, values: np.ndarray) -> np.ndarray:
        """Which of the attribute's `values` count for a level."""
        if self.holds is None:
            return values == level
        return self.holds[np.nan_to_num(values, nan=-1).astype(int), level]

    def members(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each position in `rows` with each level that its row counts for, as two arrays."""
        codes = np.nan_to_num(self.attribute.values[rows], nan=-1).astype(int)
        if self.holds is None:
            return np.flatnonzero(codes >= 0), codes[codes >= 0]
        positions, levels = np.nonzero(self.holds[codes])
        return positions, levels


def _run_together(levels: Sequence[str], tests: np.ndarray) -> np.ndarray:
    """The levels that hold a commoner one, as "Asia Europe" does. "All" does not mean those."""
    padded = np.array([f" {level.casefold()} " for level in levels])
    found = np.zeros(len(levels), bool)
    for at in np.argsort(-tests, kind="stable")[:_MOST_COMMON]:
        found |= (np.strings.find(padded, padded[at]) >= 0) & (tests < tests[at])
    return found
