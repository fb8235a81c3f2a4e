"""The arrays from which the core builds trees: one entry a node, tree after tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from hohkit import _core

# The flags of rust/core/src/ensemble/format.rs.
MISSING_RIGHT, ZERO_IS_MISSING, SET_LEFT, SET_RIGHT = 1, 2, 4, 8
SET = SET_LEFT | SET_RIGHT


@dataclass
class Nodes:
    tree_sizes: np.ndarray
    #: -1 for a leaf, whose other entries mean nothing.
    feature: np.ndarray
    left: np.ndarray
    right: np.ndarray
    threshold: np.ndarray
    flags: np.ndarray
    #: Pairs of a node and a level in its set, sorted by both.
    set_nodes: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    set_levels: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @classmethod
    def of(cls, trees: _core.Trees) -> Self:
        arrays = trees.arrays()
        set_nodes = np.repeat(np.flatnonzero(arrays["flags"] & SET), arrays.pop("set_sizes"))
        return cls(**arrays, set_nodes=set_nodes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            raise ValueError("The model holds no trees.")
        arrays = {
            item.name: np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(cls)
        }
        firsts = starts_of([len(part.feature) for part in parts])
        arrays["set_nodes"] += np.repeat(firsts, [len(part.set_nodes) for part in parts])
        return cls(**arrays)

    def replace_sets(self, nodes: np.ndarray, levels: np.ndarray) -> None:
        order = np.lexsort((levels, nodes))
        self.set_nodes, self.set_levels = nodes[order], levels[order]

    def build(self, n_features: int) -> _core.Trees:
        has_set = (self.flags & SET != 0) & (self.feature != -1)
        arrays = {
            "tree_sizes": np.asarray(self.tree_sizes, np.uint32),
            "feature": np.asarray(self.feature, np.int32),
            "left": np.asarray(self.left, np.int32),
            "right": np.asarray(self.right, np.int32),
            "threshold": np.asarray(self.threshold, np.float64),
            "flags": np.asarray(self.flags, np.uint8),
            "set_sizes": np.bincount(self.set_nodes, minlength=len(has_set))[has_set].astype(np.uint32),
            "set_levels": np.asarray(self.set_levels[has_set[self.set_nodes]], np.uint32),
        }
        return _core.Trees(arrays, n_features)


def starts_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several runs begins when they are laid end to end."""
    return np.cumsum(sizes, dtype=np.intp) - np.asarray(sizes, np.intp)


def bits_of(words: np.ndarray) -> np.ndarray:
    """Sets stored as 32-bit words, as one flag a level along the last axis."""
    return np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), axis=-1, bitorder="little")


def float32_limit(threshold: np.ndarray, *, strict: bool = False) -> np.ndarray:
    """The largest float64 that is at most `threshold` (or below it, if `strict`) once rounded to float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = threshold.astype(np.float32)
        passes = nearest < threshold if strict else nearest <= threshold
        neighbour = np.nextafter(nearest, np.where(passes, np.float32(np.inf), np.float32(-np.inf)))
        midpoint = (nearest.astype(np.float64) + neighbour) / 2
        rounds_up = midpoint.astype(np.float32) > midpoint
    return np.nextafter(midpoint, -np.inf, out=midpoint, where=rounds_up)
