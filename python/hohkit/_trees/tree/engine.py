"""Calls of the core that grow trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hohkit import _core
from hohkit._base.checks import require_choice, require_integer, require_number, seed_of
from hohkit._base.parallel import Runner, running, spread
from hohkit._data.training import Training

MOST_PERMUTATIONS = 10_000_000
# Three groups against three have 20 arrangements, the fewest that could reach 5%.
FEWEST_TESTABLE_GROUPS = 7


@dataclass(frozen=True)
class TreeOptions:
    """The settings of `ConditionalTreeClassifier`, checked. `scores` goes to `Training.of`."""

    alpha: float = 0.05
    test: str = "auto"
    adjust: bool = True
    scores: str = "rank"
    n_permutations: int = 9999
    min_samples_split: int = 20
    min_samples_leaf: int = 7
    min_leaf_fraction: float = 0.01
    max_depth: int | None = None

    def __post_init__(self) -> None:
        require_number("alpha", self.alpha, 0, 1, above=True)
        require_choice("test", self.test, ("auto", "permutation", "asymptotic"))
        require_choice("adjust", self.adjust, (True, False))
        require_choice("scores", self.scores, ("rank", "raw"))
        require_integer("n_permutations", self.n_permutations, 1, MOST_PERMUTATIONS)
        require_integer("min_samples_split", self.min_samples_split, 1)
        require_integer("min_samples_leaf", self.min_samples_leaf, 1)
        require_number("min_leaf_fraction", self.min_leaf_fraction, 0, 0.5)
        if self.max_depth is not None:
            require_integer("max_depth", self.max_depth, 0)
        object.__setattr__(self, "adjust", bool(self.adjust))

    def require_reachable_alpha(self) -> None:
        if self.test != "asymptotic" and self.alpha * (self.n_permutations + 1) <= 1:
            raise ValueError(
                f"With n_permutations={self.n_permutations} no p-value can fall below alpha={self.alpha}. "
                f"Use more than {int(1 / self.alpha):,} permutations."
            )


@dataclass(frozen=True, eq=False)
class GrownTree:
    """One tree, its nodes numbered depth first from 0. `trees.split` gives its splits.

    `findings` has one entry for each inner node's chosen feature, in the arrays `node`, `feature`,
    `statistic`, `df`, `p_value`, `p_adjusted` and `shuffled`. With `keep_findings` it has every tested
    feature of every tested node instead, strongest first. A leaf's p-values are coarse: it stops early.
    """

    trees: _core.Trees
    #: By node: its rows, counting their frequencies, and its depth.
    sizes: np.ndarray
    depths: np.ndarray
    #: By training row.
    leaves: np.ndarray
    findings: dict[str, np.ndarray]
    #: By node: why it is a leaf, as `why_leaf` reads it. Empty for an inner node.
    stops: Sequence[str]


def grow(
    training: Training,
    options: TreeOptions,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = False,
    *,
    keep_findings: bool = False,
) -> GrownTree:
    """Grow a tree on all of the training rows."""
    options.require_reachable_alpha()
    with running(n_jobs, progress, "Shuffles") as runner:
        return GrownTree(**_core.grow_tree(training, options, keep_findings, seed_of(random_state), runner))


def why_leaf(
    grown: GrownTree,
    node: int,
    training: Training,
    options: TreeOptions,
    row: str = "row",
    column: str = "feature",
) -> str:
    """The true reason that a node did not split, as a clause. `row` and `column` are the nouns to use."""
    stop, rows = grown.stops[node], grown.leaves == node
    if stop == "too deep":
        return f"max_depth= allows no more than {options.max_depth} splits on a path"
    if stop == "too few rows":
        needed = max(options.min_samples_split, 2 * options.min_samples_leaf)
        return f"there are too few {row}s to test ({grown.sizes[node]:,.0f}, where a split needs {needed:,})"
    if stop == "no legal cut":
        return f"a {column} passes the test, but no cut of it leaves enough {row}s on both sides"
    if stop == "nothing to test":
        values = training.response.values[rows]
        if (values == values[0]).all():
            return f"all {row}s have the same response"
        if training.blocks is None and training.groups is not None:
            return f"no {column} varies enough to be cut, within a unit or between units of like size"
        if training.blocks is None:
            return (
                f"no {column} varies enough to leave {options.min_samples_leaf} {row}s on both sides of a cut"
            )
        return f"within blocks, either the response does not vary or no {column} varies enough to be cut"
    n_groups = None if training.groups is None else len(np.unique(training.groups[rows]))
    if n_groups is not None and n_groups < FEWEST_TESTABLE_GROUPS:
        return (
            f"no {column} passes the test, which has little to go on with only {n_groups} independent units"
        )
    return f"no {column} passes the test" if stop else ""


def regrow(
    training: Training,
    options: TreeOptions,
    count: int,
    fraction: float = 0.632,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> list[_core.Trees]:
    """Grow `count` trees, in one part or several, each on a fraction of the groups or else of the rows."""
    options.require_reachable_alpha()
    work = training, options, fraction, seed_of(random_state)
    return spread(_regrow_part, work, count, n_jobs=n_jobs, progress=progress, label="Subsamples")


def subsamples(training: Training, count: int, fraction: float, random_state: Any) -> list[np.ndarray]:
    """The rows on which `regrow` grows each tree."""
    return _core.subsamples(training, fraction, count, seed_of(random_state))


def _regrow_part(
    work: tuple[Training, TreeOptions, float, int], start: int, stop: int, runner: Runner
) -> _core.Trees:
    training, options, fraction, seed = work
    return _core.regrow_trees(training, options, fraction, (start, stop), seed, runner)
