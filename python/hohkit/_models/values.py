"""Builds the core's leaf values and cover from what a library stores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hohkit import _core

_NONE = np.empty(0)


@dataclass(frozen=True)
class LeafValues:
    """The core's arrays: see `LeafArrays` in rust/core/src/ensemble/leaves.rs. Splits have the value 0."""

    values: np.ndarray
    outputs: ArrayLike = ()
    sizes: ArrayLike = ()

    @classmethod
    def of_blocks(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> "LeafValues":
        """From blocks of nodes by outputs, each with the numbers of its outputs. Only non-zeros are kept."""
        values, outputs, sizes = [], [], []
        for block, numbers in blocks:
            nodes, columns = block.nonzero()
            values.append(block[nodes, columns])
            outputs.append(numbers[columns])
            sizes.append(np.bincount(nodes, minlength=len(block)))
        return cls(np.concatenate(values), np.concatenate(outputs), np.concatenate(sizes))

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> "LeafValues":
        """From all nodes by all outputs."""
        return (
            cls(matrix[:, 0])
            if matrix.shape[1] == 1
            else cls.of_blocks([(matrix, np.arange(matrix.shape[1]))])
        )

    def build(
        self,
        trees: _core.Trees,
        cover: np.ndarray | None,
        base: ArrayLike,
        median_weights: np.ndarray = _NONE,
    ) -> _core.Outputs:
        """`base` has one entry an output. A split whose cover is NaN gets the sum of its children's."""
        arrays: dict[str, np.ndarray] = {
            "sizes": np.asarray(self.sizes, np.uint32),
            "outputs": np.asarray(self.outputs, np.uint32),
            "values": np.asarray(self.values, np.float64),
            "cover": np.asarray(_NONE if cover is None else cover, np.float64),
        }
        scores = np.ravel(base).tolist()
        return _core.Outputs(trees, arrays, scores, [1.0] * len(scores), median_weights.tolist())
