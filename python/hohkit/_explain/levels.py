"""The levels that decisions speak of, and their names."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hohkit._base.checks import require_known
from hohkit._data.columns import Columns, ColumnType, Schema
from hohkit._data.taxonomy import is_taxon_name

_BIN_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "medium", "high", "highest"),
}


class Level(NamedTuple):
    feature: Hashable
    label: Any
    #: For a bin, its values in words.
    range: str = ""
    #: "absent" or "present", where the cut is at zero. People read this, and programs the label.
    word: str = ""

    @property
    def text(self) -> Any:
        return self.word or self.label

    def sentence(self, name: Hashable) -> str:
        if self.word:
            return f"{name} is {self.word}"
        return f"{name} is {self.label}" + (f" ({self.range})" if self.range else "")


@dataclass(frozen=True, eq=False)
class Levels:
    """Levels in order of their features. A condition of the core's rules is a position among them."""

    schema: Schema
    #: Each level's `feature`, and its `figures`: the bounds, and the least, median and largest value seen.
    arrays: dict[str, np.ndarray]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of levels of each feature."""
        return np.bincount(self.arrays["feature"].astype(np.intp), minlength=len(self.schema.names))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    def described(self, conditions: np.ndarray) -> dict[int, Level]:
        """The levels of every feature that the conditions speak of, by position."""
        levels = {}
        for feature in np.unique(self.arrays["feature"][conditions]).tolist():
            start = int(self.starts[feature])
            figures = self.arrays["figures"][start : start + self.counts[feature]].tolist()
            name, type_ = self.schema.names[feature], self.schema.type(feature)
            words = _presence_words(figures, name) if type_.kind == "number" else {}
            for at, named in enumerate(_named(figures, type_)):
                levels[start + at] = Level(name, *named, words.get(at, ""))
        return levels

    def is_lower_of_two(self, level: int) -> bool:
        feature = self.arrays["feature"][level]
        return bool(self.counts[feature] == 2 and level == self.starts[feature])

    def holds(self, level: int, features: Columns) -> np.ndarray:
        """Marks the rows at a level."""
        values, (lower, upper, *_) = (
            features.column(self.arrays["feature"][level]),
            self.arrays["figures"][level],
        )
        return np.isnan(values) if isnan(lower) else (values > lower) & (values <= upper)


def own_cuts(schema: Schema, cuts: Any) -> dict[int, list[float] | None]:
    """The features that `bins` does not apply to: with the user's cut points, or None for own levels."""
    found: dict[int, list[float] | None] = {j: None for j, type_ in schema.types.items() if type_.levels}
    if cuts is None:
        return found
    if not isinstance(cuts, Mapping):
        raise TypeError("cuts must map a column's name to its cut points, as in {'age': [18, 65]}.")
    for name, points in cuts.items():
        require_known(name, schema.names)
        feature = schema.names.index(name)
        values, type_ = pd.Series(points, name=name), schema.type(feature)
        if type_.levels:
            raise ValueError(f"Column {name!r} has levels of its own, and cannot be cut.")
        if values.empty or values.isna().any() or ColumnType.of(values).kind != type_.kind:
            raise ValueError(f"Each cut point of {name!r} must be a {type_.kind}, not {points!r}.")
        found[feature] = np.unique(type_.encode(values)).tolist()
    return found


def _presence_words(figures: list[list[float]], name: Hashable) -> dict[int, str]:
    known = [level for level in figures if not isnan(level[0])]
    if len(known) < 2 or not known[0][2] == known[0][4] == 0:
        return {}
    # Whole numbers that are levels of their own, as 0 and 1 are, may be codes.
    if known[-1][1] < np.inf and known[-1][4].is_integer() and not is_taxon_name(name):
        return {}
    return {0: "absent", 1: "present"} if len(known) == 2 else {0: "absent"}


def _named(figures: list[list[float]], type_: ColumnType) -> list[tuple[Any, str]]:
    """The label and the range of each of one feature's levels."""
    known = [level for level in figures if not isnan(level[0])]
    if known and known[-1][1] == np.inf:
        named = _named_bins(known, type_)
    else:
        values = [type_.decode(median) for *_, median, _ in known]
        whole = all(isinstance(value, float) and value.is_integer() and abs(value) < 1e15 for value in values)
        named = [(int(value) if whole else value, "") for value in values]
    missing = "(missing)" if any(label == "missing" for label, _ in named) else "missing"
    return named + [(missing, "")] * (len(figures) - len(known))


def _named_bins(bins: list[list[float]], type_: ColumnType) -> list[tuple[Any, str]]:
    if len(bins) == 1:
        return [("known", "")]
    bounds = {bound for lower, _, least, _, most in bins for bound in (lower, least, most) if bound > -np.inf}
    cuts = [lower for lower, *_ in bins[1:]]
    # Enough digits that rounding moves no cut by a hundredth of the values' range, and merges none.
    digits = next(
        (
            count
            for count in range(3, 17)
            if len(set(rounded := [float(f"{cut:.{count}g}") for cut in cuts])) == len(cuts)
            and np.abs(np.subtract(rounded, cuts)).max() <= max(bounds) / 100 - min(bounds) / 100
            and not 10.0**count <= max(map(abs, cuts)) < 1e9
        ),
        17,
    )

    def in_words(lower: float, upper: float, least: float, _: float, most: float) -> str:
        if least == most:
            return type_.text(least)
        above = [f"above {type_.text(lower, digits)}"] if lower > -np.inf else []
        return ", ".join(above + ([f"up to {type_.text(upper, digits)}"] if upper < np.inf else []))

    labels = _BIN_NAMES.get(len(bins)) or [f"bin {at + 1} of {len(bins)}" for at in range(len(bins))]
    return [(label, in_words(*figures)) for label, figures in zip(labels, bins, strict=True)]
