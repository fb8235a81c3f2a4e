"""Splits on their way back through a pipeline, from the model's features to the user's columns."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from .nodes import MISSING_RIGHT, SET, ZERO_IS_MISSING, Nodes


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
        flags = nodes.flags[splits]
        return cls(
            feature=nodes.feature[splits].astype(np.intp),
            threshold=nodes.threshold[splits],
            reversed=np.zeros(len(splits), bool),
            missing_left=flags & MISSING_RIGHT == 0,
            zero_is_missing=flags & ZERO_IS_MISSING != 0,
            by_level=flags & SET != 0,
        )

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, item.name)[chosen] for item in fields(self)))

    def __setitem__(self, chosen: np.ndarray, part: Self) -> None:
        for item in fields(self):
            getattr(self, item.name)[chosen] = getattr(part, item.name)

    def sends_left(self, value: np.ndarray | float) -> np.ndarray:
        is_missing = np.isnan(value) | (self.zero_is_missing & (value == 0))
        return np.where(is_missing, self.missing_left, (value <= self.threshold) ^ self.reversed)

    def store(self, nodes: Nodes, splits: np.ndarray) -> None:
        """Writes the cuts to their nodes as thresholds. A reversed cut swaps its children."""
        nodes.feature[splits], nodes.threshold[splits] = self.feature, self.threshold
        missing_right = self.missing_left == self.reversed
        nodes.flags[splits] = missing_right * MISSING_RIGHT + self.zero_is_missing * ZERO_IS_MISSING
        swapped = splits[self.reversed]
        nodes.left[swapped], nodes.right[swapped] = nodes.right[swapped], nodes.left[swapped]


def groups_of(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The positions of each distinct key, ascending."""
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False))
