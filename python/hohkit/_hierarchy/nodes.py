"""A hierarchy's nodes: a list in which each node comes right before its descendants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._core import Trees
from hohkit._data.columns import Columns, ColumnType, Schema
from hohkit._models.conditions import Condition, merged, rule_text

from .attributes import Attribute, Measured
from .cells import NOT_REPORTED

MISSING = -1
#: A label names this many levels, and a list below it gives the rest.
MOST_NAMED_LEVELS = 8


@dataclass(frozen=True)
class Subtree:
    """The tree that the machine grew from a node. Its nodes follow that node, in their own order."""

    tree: Trees
    attributes: Sequence[Attribute]


@dataclass(frozen=True)
class Candidate:
    """One attribute's test in one node."""

    attribute: Attribute
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Node:
    parent: int
    depth: int
    #: Positions in the evidence.
    rows: np.ndarray
    condition: Condition | None = None
    #: The tests here whose value for the condition is not reported.
    n_missing: int = 0
    #: What the node is split by, unless it is a leaf.
    attribute: Attribute | None = None
    #: Where the machine tested the node: the attribute that splits it, if any, and then the closest.
    candidates: tuple[Candidate, ...] = ()
    subtree: Subtree | None = None

    @property
    def split(self) -> Candidate | None:
        """The test behind a split that the machine chose."""
        return self.candidates[0] if self.attribute is not None and self.candidates else None

    def label(self, most_levels: int | None = None, noun: str = "test") -> str:
        if self.condition is None:
            return f"All {noun}s"
        missing = NOT_REPORTED if self.condition.levels == () else f"{NOT_REPORTED} ({self.n_missing:,})"
        return self.condition.text(missing, most_levels=most_levels)


def columns_of(attributes: Sequence[Attribute], values: Sequence[np.ndarray] | None = None) -> Columns:
    """The attributes as the core reads them, with their own values or with others."""
    schema = Schema(
        tuple(each.name for each in attributes), True, dict(enumerate(a.type for a in attributes))
    )
    return Columns(schema, np.array(values or [each.values for each in attributes]).T)


def route(nodes: Sequence[Node], n_rows: int, values_of: Callable[[Attribute], np.ndarray]) -> np.ndarray:
    """The deepest node that each row reaches. Only the attributes that split a node are read."""
    values = {each: values_of(each) for each in dict.fromkeys(node.attribute for node in nodes) if each}
    reached, unread = np.zeros(n_rows, np.int64), np.full(n_rows, nan)
    for number, node in enumerate(nodes):
        parent = nodes[node.parent]
        if node.condition and parent.attribute and not parent.split:
            rows = np.flatnonzero(reached == node.parent)
            here = values[parent.attribute][rows]
            reached[rows[here == node.condition.levels[0] if node.condition.levels else np.isnan(here)]] = (
                number
            )
        if node.subtree and len(rows := np.flatnonzero(reached == number)):
            attributes = node.subtree.attributes
            columns = columns_of(attributes, [values.get(each, unread)[rows] for each in attributes])
            reached[rows] += node.subtree.tree.apply(columns, Runner())[:, 0]
    return reached


def rules(nodes: Sequence[Node], noun: str, most_levels: int | None = None) -> list[str]:
    """For each node, all the conditions that lead to it."""
    paths: list[tuple[Condition, ...]] = []
    for node in nodes:
        paths.append(merged([*paths[node.parent], node.condition]) if node.condition else ())
    return [
        rule_text(step.text(NOT_REPORTED, most_levels=most_levels) for step in path)
        or nodes[0].label(noun=noun)
        for path in paths
    ]


def children_of(nodes: Sequence[Node]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes[1:], 1):
        children[node.parent].append(number)
    return children


def reported_rows(nodes: Sequence[Node], branch: int) -> np.ndarray:
    """A branch's rows, without those that do not report its attribute."""
    rows, attribute = nodes[branch].rows, nodes[nodes[branch].parent].attribute
    assert attribute is not None
    return rows[~np.isnan(attribute.values[rows])] if nodes[branch].n_missing else rows


def full_lists(nodes: Sequence[Node]) -> list[str]:
    """The labels that `MOST_NAMED_LEVELS` cuts short, in full."""
    return [
        f"[{at}] {node.label()}"
        for at, node in enumerate(nodes)
        if node.label(MOST_NAMED_LEVELS) != node.label()
    ]


def without_rows(nodes: Sequence[Node]) -> list[Node]:
    """They still route new rows. Of an attribute that splits nothing, only the name is left."""
    bare = {node.attribute: node.attribute.without_rows() for node in nodes if node.attribute}

    def kept(attribute: Attribute) -> Attribute:
        if attribute not in bare:
            bare[attribute] = Measured(attribute.name, ColumnType(), np.empty(0))
        return bare[attribute]

    return [
        replace(
            node,
            rows=np.empty(0, int),
            attribute=node.attribute and kept(node.attribute),
            candidates=tuple(replace(each, attribute=kept(each.attribute)) for each in node.candidates),
            subtree=node.subtree and Subtree(node.subtree.tree, [*map(kept, node.subtree.attributes)]),
        )
        for node in nodes
    ]
