"""Tests of an expert's splits and branches, and the contrasts between the branches of any split."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import running
from hohkit._data.columns import Columns, ColumnType, Schema
from hohkit._data.training import Training
from hohkit._trees.tree.engine import TreeOptions

from .evidence import Evidence
from .growth import Growth
from .honest import honest_contrasts
from .nodes import Node, children_of, reported_rows
from .selection import MOST_CELLS, MOST_LEVELS
from .training import rows_of

# Smaller branches could seldom pass, and would raise the bar for the others.
FEWEST_TESTS = 5
MOST_SPLITS = 200
_MOST_BRANCHES, _MOST_MARKED_CELLS = 200, 10_000_000
# With more branches than the first, each is only set against the largest.
_MOST_PAIRED, _MOST_AGAINST_LARGEST = 6, 30


def split_tests(evidence: Evidence, nodes: Sequence[Node], seed: int, n_jobs: int | None) -> pd.DataFrame:
    """For each of an expert's splits, the machine's own test of whether its branches differ at all."""
    whole, rows = evidence.training(_columns(np.zeros((evidence.n_rows, 1))), "raw"), []
    for number, branches in _testable_splits(nodes).items():
        node = nodes[number]
        if node.split or len(branches) > min(MOST_LEVELS, MOST_CELLS // len(node.rows)):
            continue
        codes = np.full((len(node.rows), 1), np.nan)
        for code, branch in enumerate(branches):
            codes[node.rows.searchsorted(nodes[branch].rows)] = code
        columns = _columns(codes, ColumnType("category", (*range(len(branches)),)))
        found = _tested(replace(rows_of(whole, node.rows), columns=columns), seed + number, n_jobs)
        if node.attribute and len(found["feature"]):
            tested = (found[name][0] for name in ("statistic", "df", "p_value"))
            rows.append((number, node.attribute.column, len(branches), *tested))
    table = pd.DataFrame(rows, columns=["node", "attribute", "branches", "statistic", "df", "p_alone"])
    sizes = np.array([len(nodes[number].rows) for number in table["node"]], float)
    return table.assign(p_value=_holm(table["p_alone"].to_numpy(float), sizes))


def branch_tests(evidence: Evidence, nodes: Sequence[Node], seed: int, n_jobs: int | None) -> pd.DataFrame:
    """Each branch against all other tests. Sizes alone choose them, so that the choice costs nothing."""
    sizes = np.array([len(node.rows) for node in nodes])
    testable = np.flatnonzero((sizes >= FEWEST_TESTS) & (sizes <= evidence.n_rows - FEWEST_TESTS))
    most = min(_MOST_BRANCHES, max(2, _MOST_MARKED_CELLS // evidence.n_rows))
    chosen = np.sort(testable[np.argsort(-sizes[testable], kind="stable")[:most]])
    if not len(chosen):
        return pd.DataFrame({"node": chosen, "higher": np.empty(0, bool), "p_value": np.empty(0)})
    sides = np.zeros((evidence.n_rows, len(chosen)), order="F")
    for column, number in enumerate(chosen):
        sides[nodes[number].rows, column] = 1
    training = evidence.contrast_training(_columns(sides))
    higher, p_values = evidence.directions(training, n_jobs) > 0, _adjusted(training, seed, n_jobs)
    return (
        pd.DataFrame({"node": chosen, "higher": higher, "p_value": p_values}).dropna().reset_index(drop=True)
    )


def contrasts(
    evidence: Evidence,
    nodes: Sequence[Node],
    growth: Growth | None,
    tests: pd.DataFrame,
    seed: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Pairs of branches. An expert's have p-values where the split is among the `tests`."""
    gates, rows, pairs = dict(zip(tests["node"], tests["p_value"], strict=True)), [], []
    whole = evidence.contrast_training(_columns(np.zeros((evidence.n_rows, 1)))) if gates else None
    for number, branches in _testable_splits(nodes).items():
        node, compared = nodes[number], _pairs(nodes, branches)
        own = [(reported_rows(nodes, one), reported_rows(nodes, other)) for one, other in compared]
        p_values = np.full(len(own), gates.get(number, np.nan))
        if whole and number in gates:
            sides = np.full((len(node.rows), len(own)), np.nan, order="F")
            for column, (one, other) in enumerate(own):
                sides[node.rows.searchsorted(one), column], sides[node.rows.searchsorted(other), column] = (
                    1,
                    0,
                )
            data = replace(
                rows_of(whole, node.rows), columns=_columns(sides), ranked=np.zeros(len(own), bool)
            )
            # No pair differs unless its split does.
            p_values = np.maximum(p_values, _adjusted(data, seed + number, n_jobs))
        name = node.attribute and node.attribute.column
        rows += [(number, name, *pair, p) for pair, p in zip(compared, p_values, strict=True)]
        pairs += own
    table = pd.DataFrame(rows, columns=["node", "attribute", "branch", "against", "p_value"])
    found = evidence.differences(pairs, n_jobs) if pairs else np.empty((0, 3))
    # The higher branch comes first.
    turned = found[:, 0] < 0
    found[turned] = -found[turned][:, [0, 2, 1]]
    ids = table[["branch", "against"]].to_numpy(int)
    table[["branch", "against"]] = np.where(turned[:, None], ids[:, ::-1], ids)
    table[["difference", "low", "high"]] = found
    table["p_value"] = table.pop("p_value")
    honest = honest_contrasts(evidence, nodes, growth, table["node"].tolist(), n_jobs)
    table[["honest_difference", "honest_low", "honest_high"]] = honest
    return table


def _testable_splits(nodes: Sequence[Node]) -> dict[int, list[int]]:
    """The branches of each split, without one of unreported values. Of an expert's, the largest."""
    reported = [
        [at for at in branches if not (condition := nodes[at].condition) or condition.levels != ()]
        for branches in children_of(nodes)
    ]
    testable = [
        number
        for number, node in enumerate(nodes)
        if len(reported[number]) > 1 and (node.split or len(node.rows) >= 2 * FEWEST_TESTS)
    ]
    largest = sorted(testable, key=lambda number: -len(nodes[number].rows))[:MOST_SPLITS]
    return {number: reported[number] for number in sorted(largest)}


def _pairs(nodes: Sequence[Node], branches: list[int]) -> list[tuple[int, int]]:
    if len(branches) <= _MOST_PAIRED:
        return list(combinations(branches, 2))
    largest, *others = sorted(branches, key=lambda at: -len(nodes[at].rows))[: _MOST_AGAINST_LARGEST + 1]
    return [(largest, other) for other in sorted(others)]


def _columns(values: np.ndarray, type_: ColumnType | None = None) -> Columns:
    return Columns(Schema((*range(values.shape[1]),), True, {0: type_} if type_ else {}), values)


def _tested(training: Training, seed: int, n_jobs: int | None) -> dict[str, np.ndarray]:
    with running(n_jobs) as runner:
        return _core.test_features(training, TreeOptions(), seed % 2**64, runner)


def _adjusted(training: Training, seed: int, n_jobs: int | None) -> np.ndarray:
    """Each column's p-value, adjusted for all of them. NaN where nothing can be compared."""
    found, p_values = _tested(training, seed, n_jobs), np.full(len(training.columns.names), np.nan)
    p_values[found["feature"]] = found["p_adjusted"]
    return p_values


def _holm(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Holm's (1979) weighted adjustment, so that many small splits take little from a large one."""
    order = np.argsort(p_values / weights, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((p_values / weights)[order] * weights[order][::-1].cumsum()[::-1])
    return np.minimum(adjusted, 1)
