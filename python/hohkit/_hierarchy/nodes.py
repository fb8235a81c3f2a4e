"""A hierarchy's nodes: a list in which each node comes right before its descendants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from hohkit._base.parallel import Runner
from hohkit._core import Trees
from hohkit._data.columns import Columns, Schema
from hohkit._models.conditions import Condition, merged, rule_text

from .attributes import Attribute
from .cells import NOT_REPORTED
from .evidence import VERDICTS, Evidence
from .shares import shares_with_intervals

MISSING = -1


@dataclass(frozen=True)
class Graft:
    """The tree that the machine grew from a node. Its nodes follow that node, in their own order."""

    tree: Trees
    attributes: Sequence[Attribute]


@dataclass(frozen=True)
class Trial:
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
    trials: tuple[Trial, ...] = ()
    graft: Graft | None = None

    @property
    def split(self) -> Trial | None:
        """The test behind a split that the machine chose."""
        return self.trials[0] if self.attribute is not None and self.trials else None

    def label(self, most_levels: int | None = None) -> str:
        if self.condition is None:
            return "All tests"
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
        if node.graft and len(rows := np.flatnonzero(reached == number)):
            attributes = node.graft.attributes
            columns = columns_of(attributes, [values.get(each, unread)[rows] for each in attributes])
            reached[rows] += node.graft.tree.apply(columns, Runner())[:, 0]
    return reached


def rules(nodes: Sequence[Node], most_levels: int | None = None) -> list[str]:
    """For each node, all the conditions that lead to it."""
    paths: list[tuple[Condition, ...]] = []
    for node in nodes:
        paths.append(merged([*paths[node.parent], node.condition]) if node.condition else ())
    return [
        rule_text(step.text(NOT_REPORTED, most_levels=most_levels) for step in path) or nodes[0].label()
        for path in paths
    ]


def node_table(nodes: Sequence[Node], evidence: Evidence) -> pd.DataFrame:
    counts = np.zeros((len(nodes), 3), int)
    for number, node in reversed(list(enumerate(nodes))):
        if node.attribute is None:
            counts[number] = np.bincount(evidence.verdicts.take(node.rows), minlength=3)
        if number:
            counts[node.parent] += counts[number]
    shares, n_articles = shares_with_intervals(evidence, [node.rows for node in nodes], counts)
    table = {
        "id": np.arange(len(nodes)),
        "parent": [node.parent for node in nodes],
        "depth": [node.depth for node in nodes],
        "label": [node.label() for node in nodes],
        "n": counts.sum(axis=1),
        **dict(zip(VERDICTS, counts.T, strict=True)),
        "feature": np.array([node.attribute and node.attribute.column for node in nodes], dtype=object),
        "p_value": np.array([node.split.p_value if node.split else nan for node in nodes]),
        "statistic": np.array([node.split.statistic if node.split else nan for node in nodes]),
        "leaf": np.array([node.attribute is None for node in nodes]),
        "not_reported": [node.n_missing for node in nodes],
    }
    if evidence.articles is not None:
        table["articles"] = n_articles
    for position, verdict in enumerate(VERDICTS):
        for name, values in zip(("share", "low", "high"), shares[:, position].T, strict=True):
            table[f"{verdict}_{name}"] = values
    return pd.DataFrame(table | {"rule": rules(nodes)})
