"""Reads one-hot columns as the single feature that they encode."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any, Self

import numpy as np
from pandas.api.types import is_list_like

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import Columns, ColumnType, Schema

_SEPARATORS = "_=:. -"
_PREFIX_END = re.compile(f"(?<=[^{_SEPARATORS}])[{_SEPARATORS}](?=.)")
# Columns that may all be 0 count as one feature only if chance would have made them overlap this often.
_EVIDENT_OVERLAPS = 15

Groups = dict[Hashable, list[int]]


@dataclass(frozen=True, eq=False)
class Folding:
    """Maps the model's columns to features. A group's value is its hot column's number from 1, or 0."""

    columns: Schema
    groups: Groups

    @classmethod
    def of(cls, columns: Columns, one_hot: Any) -> Self:
        if one_hot is False:
            return cls(columns.schema, {})
        groups = {} if one_hot is None else _declared(columns, one_hot)
        return cls(columns.schema, groups | _evident(columns, groups))

    @cached_property
    def sources(self) -> dict[str, np.ndarray]:
        """Each column's `feature`, and the value at which it is `hot`, which is 0 for a plain column."""
        first, hot = np.arange(len(self.columns.names)), np.zeros(len(self.columns.names))
        for members in self.groups.values():
            first[members], hot[members] = min(members), np.arange(1, len(members) + 1)
        return {"feature": np.unique(first, return_inverse=True)[1].astype(np.uintp), "hot": hot}

    @cached_property
    def features(self) -> Schema:
        if not self.groups:
            return self.columns
        feature = self.sources["feature"].tolist()
        names = dict(zip(feature, self.columns.names, strict=True))
        types = {feature[column]: type_ for column, type_ in self.columns.types.items()}
        for name, members in self.groups.items():
            levels = _level_names(name, [self.columns.names[column] for column in members])
            other = "(other)" if "other" in levels else "other"
            names[feature[members[0]]] = name
            types[feature[members[0]]] = ColumnType("category", (other, *levels))
        return Schema(tuple(names.values()), self.columns.named, types)

    def fold(self, columns: Columns) -> Columns:
        if not self.groups:
            return columns
        from scipy.sparse import csc_array

        for name, members in self.groups.items():
            _require_one_hot(columns, name, members)
        feature, hot = self.sources["feature"], self.sources["hot"]
        folded = columns.values @ csc_array((np.maximum(hot, 1), (np.arange(len(hot)), feature)))
        return Columns(self.features, folded if isinstance(folded, np.ndarray) else folded.tocsc())


def _declared(columns: Columns, one_hot: Any) -> Groups:
    if not isinstance(one_hot, Mapping) or not all(map(is_list_like, one_hot.values())):
        raise TypeError("one_hot must map each feature's name to a list of its columns, or be False.")
    positions: dict[Hashable, int] = {name: position for position, name in enumerate(columns.names)}
    if not columns.schema.named:
        positions |= {position: position for position in range(len(columns.names))}
    groups: Groups = {}
    taken: set[int] = set()
    for name, members in one_hot.items():
        for member in members:
            require_known(member, positions)
            if positions[member] in taken:
                raise ValueError(f"one_hot lists the column {member!r} twice.")
            taken.add(positions[member])
            groups.setdefault(name, []).append(positions[member])
    if clashes := [name for name in groups if name in columns.names and positions[name] not in taken]:
        raise ValueError(f"one_hot names a feature {listing(clashes)}, which is also a column of X.")
    return groups


def _require_one_hot(columns: Columns, name: Hashable, members: list[int]) -> None:
    block = columns.values[:, members]
    cells = block if isinstance(block, np.ndarray) else block.data
    coded = any(columns.schema.type(j).levels not in ((), (0, 1)) for j in members)
    if coded or not np.isin(cells[~np.isnan(cells)], (0, 1)).all() or (block.sum(axis=1) > 1).any():
        raise ValueError(
            f"The columns of {name!r} are not one-hot: they must hold 0 or 1, with at most one 1 in a row."
        )


def _evident(columns: Columns, declared: Groups) -> Groups:
    """Columns of 0 and 1 whose names share a prefix, and of which no row has two."""
    if not columns.schema.named:
        return {}
    taken = {column for members in declared.values() for column in members}
    by_prefix: dict[str, list[int]] = defaultdict(list)
    for column in _indicators(columns):
        if isinstance(name := columns.names[column], str):
            for match in _PREFIX_END.finditer(name):
                by_prefix[name[: match.start()]].append(column)
    groups: Groups = {}
    for prefix in sorted(by_prefix, key=len):
        members = by_prefix[prefix]
        if len(members) < 2 or taken.intersection(members):
            continue
        name = _stem([str(columns.names[column]) for column in members]).rstrip(_SEPARATORS)
        if name not in (*columns.names, *declared, *groups) and _exclude_each_other(
            columns.values[:, members]
        ):
            groups[name] = members
            taken.update(members)
    return groups


def _indicators(columns: Columns) -> list[int]:
    """The columns that hold only 0 and 1. The first rows rule out nearly all others at little cost."""
    found = np.arange(len(columns.names))
    for rows in (slice(64), slice(None)):
        cells = columns.values[rows][:, found]
        found = found[((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)]
    return [j for j in found.tolist() if columns.schema.type(j).kind in ("number", "boolean")]


def _exclude_each_other(block: np.ndarray) -> bool:
    known = block[~np.isnan(block).all(axis=1)]
    hot, shares = known.sum(axis=1), known.sum(axis=0) / max(len(known), 1)
    overlaps = len(known) * (shares.sum() ** 2 - shares @ shares) / 2
    return bool(len(known) and (hot <= 1).all() and (hot.all() or overlaps >= _EVIDENT_OVERLAPS))


def _stem(names: list[str]) -> str:
    """What the names start with, up to and with its last separator."""
    shared = commonprefix([name[:-1] for name in names])  # noqa: RUF071
    return shared[: max(map(shared.rfind, _SEPARATORS)) + 1]


def _level_names(name: Hashable, members: list[Hashable]) -> list[Hashable]:
    texts = [str(member) for member in members]
    shared = str(name) if all(text.startswith(str(name)) for text in texts) else _stem(texts)
    short = [re.sub(r"^(__?|[=:. -])", "", text.removeprefix(shared)) for text in texts]
    return list(short) if all(short) and len(set(short)) == len(short) else members
