"""A tree's splits as conditions in words, for hierarchies and plain trees alike."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from hohkit._base.words import p_text
from hohkit._core import Split, Trees
from hohkit._data.columns import ColumnType, Schema


@dataclass(frozen=True)
class Condition:
    """The encoded values of one column that a branch takes: some levels, or `low < x <= high`."""

    name: Hashable
    type: ColumnType
    levels: tuple[int, ...] | None = None
    low: float = -inf
    high: float = inf
    missing: bool = False

    def __and__(self, other: Self) -> Self:
        shared = None if self.levels is None else tuple(sorted({*self.levels} & {*(other.levels or ())}))
        low, high = max(self.low, other.low), min(self.high, other.high)
        return replace(self, levels=shared, low=low, high=high, missing=self.missing and other.missing)

    def text(self, missing: str = "missing", *, most_levels: int | None = None, exact: bool = False) -> str:
        """The condition as a reader would write it. `missing` is the word for a missing value."""
        if self.levels == ():
            return headed(self.name, missing)
        known = self._interval(exact) if self.levels is None else self._levels(self.levels, most_levels)
        return f"{known}, or {missing}" if self.missing else known

    def _levels(self, levels: tuple[int, ...], most: int | None) -> str:
        names = [str(self.type.levels[level]) for level in levels]
        if self.type.kind == "ordered" and 3 < len(levels) == levels[-1] - levels[0] + 1:
            return headed(self.name, f"{names[0]} to {names[-1]}")
        if most is not None and len(names) > most + 1:
            names[most:] = [f"and {len(names) - most:,} more"]
        return headed(self.name, "; ".join(names))

    def _interval(self, exact: bool) -> str:
        def end(value: float) -> str:
            in_full = exact and self.type.kind == "number"
            return repr(value).removesuffix(".0") if in_full else self.type.text(value)

        if self.high == inf:
            return f"{self.name} > {end(self.low)}"
        upper = f"{self.name} <= {end(self.high)}"
        return upper if self.low == -inf else f"{end(self.low)} < {upper}"


@dataclass(frozen=True)
class Branch:
    """A node of a flat tree, and the condition that leads to it from its parent."""

    node: int
    parent: int = -1
    depth: int = 0
    condition: Condition | None = None
    #: Every condition from the root, one a column.
    path: tuple[Condition, ...] = ()
    #: The column that the node itself splits, or -1 for a leaf.
    feature: int = -1


def branches(tree: Trees, schema: Schema) -> Iterator[Branch]:
    """The nodes of a single tree, each before its children, and left before right."""
    features = tree.arrays()["feature"].tolist()
    waiting = [Branch(0, feature=features[0])]
    while waiting:
        branch = waiting.pop()
        yield branch
        node = branch.node
        if (split := tree.split(node)) is None:
            continue
        left, right = _sides(Condition(schema.names[split.feature], schema.type(split.feature)), split)
        for child, side in (split.right, right), (split.left, left):
            path = merged([*branch.path, side])
            # A branch does not name the levels, or the missing values, that an earlier split has ruled out.
            reached = next(step for step in path if step.name == side.name)
            side = replace(side, levels=reached.levels, missing=reached.missing)
            waiting.append(Branch(child, node, branch.depth + 1, side, path, features[child]))


def _sides(whole: Condition, split: Split) -> tuple[Condition, Condition]:
    left, right = replace(whole, missing=split.missing_left), replace(whole, missing=not split.missing_left)
    if not whole.type.levels:
        return replace(left, high=split.threshold), replace(right, low=split.threshold)
    on_left = split.left_levels(len(whole.type.levels))
    on_right = sorted(set(range(len(whole.type.levels))).difference(on_left))
    return replace(left, levels=tuple(on_left)), replace(right, levels=tuple(on_right))


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The same rule with one condition a column."""
    by_column: dict[tuple[Hashable, ColumnType], Condition] = {}
    for condition in conditions:
        column = condition.name, condition.type
        by_column[column] = by_column[column] & condition if column in by_column else condition
    return tuple(by_column.values())


def headed(name: Hashable, value: object) -> str:
    return f"{name} {value}" if str(name).endswith(("?", ":")) else f"{name}: {value}"


def rule_text(conditions: Iterable[str]) -> str:
    """Conditions that must all hold, bracketed where one has alternatives of its own."""
    parts = list(conditions)
    return " & ".join(
        f"({part})" if len(parts) > 1 and (", or " in part or "; " in part) else part for part in parts
    )


def split_text(column: Hashable, p_value: float) -> str:
    return f"split by {column}, {p_text(p_value)}"
