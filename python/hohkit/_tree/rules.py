"""A fitted tree in words: a rule for each leaf, and an outline."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._columns import Columns
from hohkit._conditions import Branch, Condition, branches, counted, outline, rule_text, split_text

from .engine import GrownTree

_MOST_LEVELS = 8
_MOST_MEANS = 4


@dataclass(frozen=True)
class Described:
    """A node's words, for the outline and the picture."""

    parent: int
    label: str
    size: str
    #: One of the two is empty.
    split: str
    outcome: str


def incomplete_columns(columns: Columns, grown: GrownTree) -> set[Hashable]:
    """The columns that split a node and lack some values."""
    features = np.unique(grown.findings["feature"]).tolist()
    return {columns.names[feature] for feature in features if np.isnan(columns.column(feature)).any()}


def rule_table(tree: Any) -> pd.DataFrame:
    leaves = [branch for branch in branches(tree._trees, tree._schema) if branch.feature < 0]
    nodes = np.array([leaf.node for leaf in leaves])
    rules = [
        rule_text(_stated(tree, step).text(exact=True) for step in leaf.path) or "All rows" for leaf in leaves
    ]
    table = {"node": nodes, "rule": rules, "n": tree._grown.sizes[nodes].astype(np.int64)}
    return pd.DataFrame(table | _outcome_columns(tree, nodes))


def _outcome_columns(tree: Any, nodes: np.ndarray) -> dict[str, Any]:
    response = tree._response
    if response.kind == "survival":
        events = tree._leaf_sums(response.values[:, 1])[nodes].astype(np.int64)
        return {"prediction": tree._medians[nodes], "events": events}
    if response.kind == "numbers":
        means = tree._means[nodes]
        if len(response.names) == 1:
            return {"prediction": means[:, 0]}
        each = {f"mean_{name}": column for name, column in zip(response.names, means.T, strict=True)}
        return {"prediction": list(map(tuple, means.tolist())), **each}
    shares = tree._shares[nodes]
    each = {f"share_{response.classes[at]}": shares[:, at] for at in response.class_order}
    return {"prediction": response.classes[shares.argmax(axis=1)], **each}


def describe(tree: Any) -> list[Described]:
    p_values = dict(zip(tree.splits_["node"], tree.splits_["p_value"], strict=True))

    def described(branch: Branch) -> Described:
        label = (
            _stated(tree, branch.condition).text(most_levels=_MOST_LEVELS) if branch.condition else "All rows"
        )
        size = counted(tree._grown.sizes[branch.node], "row")
        if branch.feature < 0:
            return Described(branch.parent, label, size, "", _outcome_text(tree, branch.node))
        split = split_text(tree._schema.names[branch.feature], p_values[branch.node])
        return Described(branch.parent, label, size, split, "")

    return [described(branch) for branch in branches(tree._trees, tree._schema)]


def tree_text(tree: Any) -> str:
    nodes = describe(tree)
    entries = [
        [f"[{at}] {node.label} ({node.size}): {node.split or node.outcome}"] for at, node in enumerate(nodes)
    ]
    unsplit = f"\nNo split: {tree._why_unsplit}." if len(nodes) == 1 else ""
    return f"{tree!r}\n{outline([node.parent for node in nodes], entries)}{unsplit}"


def _stated(tree: Any, condition: Condition) -> Condition:
    """Silent on missing values where training saw none, so that they stand out where it did."""
    return replace(condition, missing=condition.missing and condition.name in tree._incomplete)


def _outcome_text(tree: Any, leaf: int) -> str:
    response = tree._response
    if response.kind == "survival":
        median = tree._medians[leaf]
        return f"median {median:.4g}" if np.isfinite(median) else "median not reached"
    if response.kind == "numbers":
        means = tree._means[leaf]
        shown = [*(f"{mean:.4g}" for mean in means[:_MOST_MEANS]), *["..."] * (len(means) > _MOST_MEANS)]
        return f"{'mean' if len(means) == 1 else 'means'} {', '.join(shown)}"
    shares = tree._shares[leaf]
    commonest = response.classes[shares.argmax()]
    return f"{'' if isinstance(commonest, str) else 'class '}{commonest} ({shares.max():.0%})"
