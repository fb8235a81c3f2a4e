from typing import Any

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.training import Training
from hohkit._trees.tree.engine import TreeOptions

from .ensemble import Trees

LARGEST_ALWAYS_SHUFFLED: int
LARGEST_SMALL_NODE: int

def test_features(
    training: Training, options: TreeOptions, seed: int, runner: Runner
) -> dict[str, np.ndarray]: ...
def grow_tree(
    training: Training, options: TreeOptions, keep_findings: bool, seed: int, runner: Runner
) -> dict[str, Any]: ...
def regrow_trees(
    training: Training,
    options: TreeOptions,
    fraction: float,
    indexes: tuple[int, int],
    seed: int,
    runner: Runner,
) -> Trees: ...
def subsamples(training: Training, fraction: float, count: int, seed: int) -> list[np.ndarray]: ...
