"""Groups, blocks and covariates: why rows are not independent."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import require_known
from hohkit._base.words import counted, series
from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame

from .pairing import metadata_of, paired, require_same_order
from .spelling import level_keys, surely_distinct, tidy

NOT_STATED = "(not stated)"
_DITTO = frozenset({'"', "''", "〃", "ditto", "idem", "ibid", "ibid.", "same as above", "as above"})
UNKNOWN = frozenset(
    {"?", "-", "na", "n/a", "nan", "none", "unknown", "missing", "not reported", "not stated", "not given"}
)


@dataclass(frozen=True, eq=False)
class Partition:
    """A division of the rows: into groups, or into blocks."""

    name: Hashable
    #: Each row's position in `labels`, which are in order of first appearance.
    codes: np.ndarray
    labels: tuple[Any, ...]
    #: What was done about blank cells.
    note: str = ""
    #: The columns that it was read from.
    columns: tuple[Hashable, ...] = ()
    #: Whether blank cells were read as the same as above.
    filled: bool = False

    @classmethod
    def of(cls, values: pd.Series, role: str = "groups", *, mend: bool = False) -> Self:
        """Blank cells are refused. With `mend`, they mean "as above" if they look so, or are one label."""
        codes, distinct = pd.factorize(values)
        labels = distinct.tolist()
        unknown = np.zeros(len(codes), bool)
        if respelled := values.dtype.kind in "OU" and not surely_distinct(labels, ["", *_DITTO, *UNKNOWN]):
            codes = _one_code_a_level(codes, labels)
            if mend:
                unknown = np.array([*(tidy(label).casefold() in UNKNOWN for label in labels), False])[codes]
        blank, notes = codes < 0, []
        if blank.any() and not mend:
            source = role if values.name == role else f"{role} (column {values.name!r})"
            raise ValueError(f"{source} is missing in {blank.sum():,} rows. Give every row a label.")
        if (blank | unknown).all():
            raise ValueError(f"Column {values.name!r} is empty.")
        if filled := bool(blank.any() and not blank[0] and _blanks_mean_as_above(codes[~unknown])):
            above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))
            codes, unknown = codes[above], unknown[above]
            rows = counted(blank.sum(), "row")
            notes.append(f"Blank cells of {values.name} were read as the same as above, in {rows}.")
        if (unstated := unknown | (codes < 0)).any():
            codes, labels = np.where(unstated, len(labels), codes), [*labels, NOT_STATED]
            if (count := unstated.sum()) > 1:
                notes.append(
                    f"The {count:,} rows with no {values.name} may be related, so they count as one."
                )
        found = cls(
            values.name, codes.astype(np.uint32), tuple(labels), " ".join(notes), (values.name,), filled
        )
        return found.take(slice(None)) if respelled or unstated.any() else found

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self))

    @property
    def repeats(self) -> bool:
        return len(self) < len(self.codes)

    @cached_property
    def unstated(self) -> np.ndarray:
        """The rows that have no label. They may hold several units, so they are not independent either."""
        if NOT_STATED not in self.labels:
            return np.zeros(len(self.codes), bool)
        return self.codes == self.labels.index(NOT_STATED)

    def take(self, rows: np.ndarray | slice) -> Self:
        codes, kept = pd.factorize(self.codes[rows])
        labels = tuple(np.fromiter(self.labels, object, len(self))[kept].tolist())
        return replace(self, codes=codes.astype(np.uint32), labels=labels)

    def crossed(self, other: Self) -> Self:
        """Rows stay together only where both keep them together."""
        codes, pairs = pd.factorize(self.codes.astype(np.int64) * len(other) + other.codes)
        labels = tuple(f"{self.labels[at // len(other)]}, {other.labels[at % len(other)]}" for at in pairs)
        note = " ".join(filter(None, (self.note, other.note)))
        name = f"{self.name} and {other.name}"
        columns, filled = self.columns + other.columns, self.filled or other.filled
        return type(self)(name, codes.astype(np.uint32), labels, note, columns, filled)

    def lies_within(self, other: "Partition") -> bool:
        return bool((other.codes[self.first_rows][self.codes] == other.codes).all())

    @property
    def first_rows(self) -> np.ndarray:
        return np.unique(self.codes, return_index=True)[1]

    def means(self, values: np.ndarray) -> np.ndarray:
        """By label: the mean of a vector, or of each column of a matrix."""
        if values.ndim == 1:
            return np.bincount(self.codes, values, len(self)) / self.sizes
        sums = np.zeros((len(self), values.shape[1]))
        np.add.at(sums, self.codes, values)
        return sums / self.sizes[:, None]


@dataclass(frozen=True, eq=False)
class Design:
    """How the rows were sampled."""

    #: The units, which are held out, resampled and shuffled whole.
    groups: Partition | None = None
    #: Rows are only compared within one.
    blocks: Partition | None = None
    #: Known causes, given which a finding must hold. Rows are numbered from 0.
    covariates: pd.DataFrame | None = None
    #: Which of the three were found and not given.
    guessed: tuple[str, ...] = ()
    #: Marks the rows that tests pass over, for want of a covariate.
    set_aside: np.ndarray | None = None

    @classmethod
    def of(cls, X: Any, n_rows: int, groups: Any = None, blocks: Any = None, covariates: Any = None) -> Self:
        """Each is values, or names columns of X or of its metadata. None and False both stand for none."""
        given = {"groups": groups, "blocks": blocks}
        partitions = [
            None if is_unset(values) else Partition.of(_column(X, values, role, n_rows), role)
            for role, values in given.items()
        ]
        return cls(
            partitions[0], partitions[1], None if is_unset(covariates) else _table(X, covariates, n_rows)
        )

    def __bool__(self) -> bool:
        return self.groups is not None or self.blocks is not None or self.covariates is not None

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            groups=self.groups and self.groups.take(rows),
            blocks=self.blocks and self.blocks.take(rows),
            covariates=None if self.covariates is None else self.covariates.iloc[rows].reset_index(drop=True),
            set_aside=None if self.set_aside is None else self.set_aside[rows],
        )

    def without_covariates(self, names: Any) -> Self:
        kept = [] if self.covariates is None else [name for name in self.covariates if name not in names]
        if kept and self.covariates is not None:
            return replace(self, covariates=self.covariates[kept])
        return replace(self, covariates=None, set_aside=None)

    def settings(self) -> dict[str, Any]:
        """The names of the columns in each role."""
        return {
            "groups": self.groups and self.groups.name,
            "blocks": self.blocks and self.blocks.name,
            "covariates": None if self.covariates is None else list(self.covariates.columns),
        }

    def sentence(self) -> str:
        """What was used, and how to override what was guessed. Empty if the rows are taken as independent."""
        parts = []
        if self.groups:
            parts.append(f"rows with the same {_called(self.groups, 'group')} count as one unit")
        if self.blocks:
            parts.append(f"rows are only compared within each {_called(self.blocks, 'block')}")
        if self.covariates is not None:
            parts.append(f"findings must hold given {series([str(name) for name in self.covariates])}")
        if not parts:
            return ""
        text = "; ".join(parts)
        overrides = "; ".join(f"{role}= or {role}=False" for role in self.guessed)
        return f"{text[0].upper()}{text[1:]}." + (
            f" To override what was found: {overrides}." if overrides else ""
        )

    def notes(self) -> list[str]:
        return [partition.note for partition in (self.groups, self.blocks) if partition and partition.note]


def is_unset(role: Any) -> bool:
    return role is None or role is False


def _called(partition: Partition, noun: str) -> str:
    return f"{noun if partition.name == f'{noun}s' else partition.name} ({len(partition):,} in all)"


def _column(X: Any, values: Any, role: str, n_rows: int) -> pd.Series:
    if values is True:
        raise TypeError(f"{role} must be values, a column's name, None to find them, or False for none.")
    if not isinstance(values, str):
        return paired(X, values, role, n_rows)
    tables = [table for table in (metadata_of(X), as_frame(X) if is_frame(X) else None) if table is not None]
    if not tables:
        raise TypeError(f"{role} names the column {values!r}, but X is not a data frame.")
    require_known(values, [name for table in tables for name in table.columns])
    return next(table[values] for table in tables if values in table.columns)


def _table(X: Any, covariates: Any, n_rows: int) -> pd.DataFrame | None:
    if isinstance(covariates, list | tuple) and not covariates:
        return None
    if isinstance(covariates, list | tuple) and len(covariates) != n_rows and isinstance(covariates[0], str):
        columns = [_column(X, name, "covariates", n_rows) for name in dict.fromkeys(covariates)]
    elif isinstance(covariates, dict):
        columns = [
            _column(X, values, "covariates", n_rows).rename(name) for name, values in covariates.items()
        ]
    elif is_frame(covariates) or np.ndim(covariates) == 2:
        require_same_order(X, covariates, "covariates")
        table = as_frame(covariates, "covariates")
        table = table if is_frame(covariates) else table.add_prefix("covariate ")
        columns = [paired(None, column, "covariates", n_rows) for _, column in table.items()]
    else:
        columns = [_column(X, covariates, "covariates", n_rows)]
    return pd.concat([column.reset_index(drop=True) for column in columns], axis=1) if columns else None


def _one_code_a_level(codes: np.ndarray, labels: list[Any]) -> np.ndarray:
    """Spellings of one label share a code. Empty text and ditto marks are blank."""
    first: dict[str, int] = {}
    merged = [
        first.setdefault(key, at) if key and tidy(label).casefold() not in _DITTO else -1
        for at, (label, key) in enumerate(zip(labels, level_keys(labels), strict=True))
    ]
    return np.array([*merged, -1])[codes]


def _blanks_mean_as_above(codes: np.ndarray) -> bool:
    """A sheet that names each article only on its first row seldom writes a label twice, and not in a row."""
    written = codes[codes >= 0]
    once, in_a_row = len(np.unique(written)) / len(written), (written[1:] == written[:-1]).sum()
    # An article may come back in another section. Only many blanks tell that from a shuffled table.
    in_sections = once >= 0.5 and in_a_row <= 0.02 * len(written) and 20 <= len(written) <= 0.6 * len(codes)
    return bool(once >= 0.9 or in_sections)
