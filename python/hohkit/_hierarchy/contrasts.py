"""Tests of whether support differs between sets of tests, such as a branch and the rest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import running
from hohkit._data.agreement import Agreement
from hohkit._data.columns import Columns, Schema
from hohkit._data.design import Partition
from hohkit._data.training import Training
from hohkit._trees.tree.engine import TreeOptions

from .evidence import Evidence
from .nodes import Node
from .training import training_of

# Smaller branches could seldom pass, and would raise the bar for the others.
FEWEST_TESTS = 5
_MOST_BRANCHES, _MOST_CELLS = 200, 10_000_000


def contrast_tests(evidence: Evidence, sides: np.ndarray, seed: int, n_jobs: int | None) -> pd.DataFrame:
    """Tests each column of `sides`, which holds 1 and 0 for the two sets, and NaN for tests in neither.

    It is the machine's own test, so it allows for articles, weights, blocks and covariates. `p_value` is
    adjusted for all columns, and is NaN where nothing can be compared. `higher` is whether the set marked 1
    has more support.
    """
    n_contrasts = sides.shape[1]
    columns = Columns(Schema(tuple(range(n_contrasts))), sides)
    training = training_of(evidence, columns, evidence.verdicts == 0, "raw")
    with running(n_jobs) as runner:
        found = _core.test_features(training, TreeOptions(), seed, runner)
    p_values = np.full(n_contrasts, np.nan)
    p_values[found["feature"]] = found["p_adjusted"]
    return pd.DataFrame({"higher": _slopes(training) > 0, "p_value": p_values})


def branch_tests(evidence: Evidence, nodes: Sequence[Node], seed: int, n_jobs: int | None) -> pd.DataFrame:
    """Each branch against all other tests. Sizes alone choose them, so that the choice costs nothing."""
    sizes = np.array([len(node.rows) for node in nodes])
    testable = np.flatnonzero((sizes >= FEWEST_TESTS) & (sizes <= evidence.n_rows - FEWEST_TESTS))
    most = min(_MOST_BRANCHES, max(2, _MOST_CELLS // evidence.n_rows))
    chosen = np.sort(testable[np.argsort(-sizes[testable], kind="stable")[:most]])
    if not len(chosen):
        return pd.DataFrame({"node": chosen, "higher": np.empty(0, bool), "p_value": np.empty(0)})
    sides = np.zeros((evidence.n_rows, len(chosen)), order="F")
    for column, number in enumerate(chosen):
        sides[nodes[number].rows, column] = 1
    found = contrast_tests(evidence, sides, seed, n_jobs)
    found.insert(0, "node", chosen)
    return found.dropna().reset_index(drop=True)


def _slopes(training: Training) -> np.ndarray:
    """With the test's sign, which the plain shares may lack: within blocks, and with articles discounted."""
    support = training.response.values if training.residuals is None else training.residuals[:, 0]
    support, sides = support.astype(float), training.columns.values
    weights = np.ones(len(support)) if training.weights is None else training.weights
    if training.blocks is not None:
        support = support - _partition(training.blocks).means(support)[training.blocks]
    if training.groups is not None:
        articles = _partition(training.groups)
        means = articles.means(support)
        alike = np.clip(Agreement.of(support[:, None], articles).correlation, 0, 0.75)
        worth = (1 - alike) / (1 + (articles.sizes - 1) * alike)
        support = support + (worth * (means - means.mean()) - means)[articles.codes]
    known = ~np.isnan(sides)
    marked = np.where(known, sides, 0)
    return (weights * support) @ (marked - known * (weights @ marked) / (weights @ known))


def _partition(codes: np.ndarray) -> Partition:
    return Partition("", codes, (None,) * (int(codes.max()) + 1))
