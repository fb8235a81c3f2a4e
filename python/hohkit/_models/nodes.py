"""The arrays from which the core builds trees: one entry a node, tree after tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from hohkit import _core

_TYPES: dict[str, type] = {
    "tree_sizes": np.uint32,
    **dict.fromkeys(["feature", "left", "right"], np.int32),
    "threshold": np.float64,
    **dict.fromkeys(["missing_left", "zero_is_missing", "has_set", "set_goes_left"], np.bool_),
}


@dataclass
class Nodes:
    """See `NodeArrays` in rust/core/src/ensemble/arrays.rs."""

    tree_sizes: np.ndarray
    #: -1 for a leaf, whose other entries mean nothing.
    feature: np.ndarray
    left: np.ndarray
    right: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    #: These three are false for every node, unless given.
    zero_is_missing: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    has_set: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    set_goes_left: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    #: Pairs of a node and a level in its set, sorted by both.
    set_nodes: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    set_levels: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    def __post_init__(self) -> None:
        for name in ("zero_is_missing", "has_set", "set_goes_left"):
            if not len(getattr(self, name)):
                setattr(self, name, np.zeros(len(self.feature), bool))

    @classmethod
    def of(cls, trees: _core.Trees) -> Self:
        arrays = trees.arrays()
        set_nodes = np.repeat(np.flatnonzero(arrays["has_set"]), arrays.pop("set_sizes"))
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
        arrays: dict[str, np.ndarray] = {
            name: np.asarray(getattr(self, name), dtype) for name, dtype in _TYPES.items()
        }
        has_set = arrays["has_set"] & (self.feature != -1)
        arrays["set_sizes"] = np.bincount(self.set_nodes, minlength=len(has_set))[has_set].astype(np.uint32)
        arrays["set_levels"] = np.asarray(self.set_levels[has_set[self.set_nodes]], np.uint32)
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
