"""Splits on their way back through a pipeline, from the model's features to the user's columns."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from .nodes import Nodes


@dataclass
class Cuts:
    """One entry a split. Left and right are always those of the model's own node."""

    feature: np.ndarray
    threshold: np.ndarray
    #: Values up to the threshold go right.
    reversed: np.ndarray
    missing_left: np.ndarray
    zero_is_missing: np.ndarray
    #: No threshold describes the split: its side is found for each level of the column.
    by_level: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, splits: np.ndarray) -> Self:
        return cls(
            feature=nodes.feature[splits].astype(np.intp),
            threshold=nodes.threshold[splits],
            reversed=np.zeros(len(splits), bool),
            missing_left=nodes.missing_left[splits],
            zero_is_missing=nodes.zero_is_missing[splits],
            by_level=nodes.has_set[splits],
        )

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, item.name)[chosen] for item in fields(self)))

    def __setitem__(self, chosen: np.ndarray, part: Self) -> None:
        for item in fields(self):
            getattr(self, item.name)[chosen] = getattr(part, item.name)

    def sends_left(self, value: np.ndarray | float) -> np.ndarray:
        """By the core's routing, with each cut as a tree of its own."""
        count = len(self.feature)
        stumps = Nodes(
            tree_sizes=np.full(count, 3),
            feature=np.tile([0, -1, -1], count),
            left=np.full(3 * count, 1),
            right=np.full(3 * count, 2),
            threshold=np.repeat(self.threshold, 3),
            missing_left=np.repeat(self.missing_left ^ self.reversed, 3),
            zero_is_missing=np.repeat(self.zero_is_missing, 3),
        )
        values = np.broadcast_to(np.asarray(value, np.float64), (1, count))
        return stumps.build(1).goes_left(3 * np.arange(count), values)[0] ^ self.reversed

    def store(self, nodes: Nodes, splits: np.ndarray) -> None:
        """Writes the cuts to their nodes as thresholds. A reversed cut swaps its children."""
        nodes.feature[splits], nodes.threshold[splits] = self.feature, self.threshold
        nodes.missing_left[splits] = self.missing_left ^ self.reversed
        nodes.zero_is_missing[splits], nodes.has_set[splits] = self.zero_is_missing, False
        swapped = splits[self.reversed]
        nodes.left[swapped], nodes.right[swapped] = nodes.right[swapped], nodes.left[swapped]


def groups_of(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The positions of each distinct key, ascending."""
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False))
