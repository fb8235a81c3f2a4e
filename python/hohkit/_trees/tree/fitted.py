"""A fitted tree, and its words: a rule for each leaf, and an outline."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.words import counted, outline
from hohkit._data.columns import Schema
from hohkit._models.conditions import Branch, Condition, branches, rule_text, split_text

from .leaves import Leaves

_MOST_LEVELS = 8


@dataclass(frozen=True)
class Described:
    """A node's words, for the outline and the picture."""

    parent: int
    label: str
    size: str
    #: One of the two is empty.
    split: str
    outcome: str


@dataclass(frozen=True, eq=False)
class FittedTree:
    trees: _core.Trees
    schema: Schema
    #: By node: its rows, counting their frequencies, and for a leaf their weight.
    sizes: np.ndarray
    cover: np.ndarray
    #: By inner node.
    p_values: dict[int, float]
    leaves: Leaves
    #: The columns that split a node and lack some values.
    incomplete: frozenset[Hashable]
    why_unsplit: str

    def rules(self) -> pd.DataFrame:
        leaves = [branch for branch in branches(self.trees, self.schema) if branch.feature < 0]
        nodes = np.array([leaf.node for leaf in leaves])
        rules = [
            rule_text(self._stated(step).text(exact=True) for step in leaf.path) or "All rows"
            for leaf in leaves
        ]
        table = {"node": nodes, "rule": rules, "n": self.sizes[nodes].astype(np.int64)}
        return pd.DataFrame(table | self.leaves.columns(nodes))

    def described(self) -> list[Described]:
        return [self._described(branch) for branch in branches(self.trees, self.schema)]

    def outline(self) -> str:
        nodes = self.described()
        entries = [
            [f"[{at}] {node.label} ({node.size}): {node.split or node.outcome}"]
            for at, node in enumerate(nodes)
        ]
        unsplit = f"\nNo split: {self.why_unsplit}." if len(nodes) == 1 else ""
        return outline([node.parent for node in nodes], entries) + unsplit

    def _described(self, branch: Branch) -> Described:
        label = (
            self._stated(branch.condition).text(most_levels=_MOST_LEVELS) if branch.condition else "All rows"
        )
        size = counted(self.sizes[branch.node], "row")
        if branch.feature < 0:
            return Described(branch.parent, label, size, "", self.leaves.text(branch.node))
        split = split_text(self.schema.names[branch.feature], self.p_values[branch.node])
        return Described(branch.parent, label, size, split, "")

    def _stated(self, condition: Condition) -> Condition:
        """Silent on missing values where training saw none, so that they stand out where it did."""
        return replace(condition, missing=condition.missing and condition.name in self.incomplete)
