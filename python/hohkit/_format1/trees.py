"""Trees, forests and other libraries' models of format 1."""

from dataclasses import replace
from typing import Any

import pandas as pd

from hohkit._base.parallel import running
from hohkit._data.design import Partition
from hohkit._trees.tree.fitted import FittedTree
from hohkit._trees.tree.leaves import LeafRows, leaves_of

Fields = dict[str, Any]

_NO_VALUES = "it was saved by hohkit 0.1.0, which kept only the splits. Read the model again"


def tree(old: Fields) -> Fields:
    gone = [
        "_grown",
        "_trees",
        "_response",
        "_weights",
        "_incomplete",
        "_shares",
        "_means",
        "_curves",
        "_medians",
        "_risks",
    ]
    new = {name: value for name, value in old.items() if name not in gone} | {"weighting": "importance"}
    if "_grown" not in old:
        return new
    grown, splits = old["_grown"], old["splits_"]
    rows = LeafRows(old["_response"], old["_weights"], grown.leaves, len(grown.sizes))
    p_values = dict(zip(splits["node"].tolist(), splits["p_value"].tolist(), strict=True))
    parts = grown.sizes, rows.sums(), p_values, leaves_of(rows), frozenset(old["_incomplete"])
    fitted = FittedTree(grown.trees, old["_schema"], *parts, "no feature passes the test")
    return (
        new | {"_fitted": fitted} | ({"weighting": "counts"} if grown.sizes[0] != len(grown.leaves) else {})
    )


def forest(old: Fields) -> Fields:
    if "_forest" not in old:
        return old | {"weighting": "importance"}
    builder = old.pop("_recipe")
    training = builder.training
    counted = training.weights is not None and training.weights_are_frequencies
    grouped = training.groups is not None and training.kept.all()
    # It has no cover, but it has the rows and the seed that give it.
    with running(old["n_jobs"]) as runner:
        covered = old["_forest"].with_cover(builder, runner)
    return old | {
        "weighting": "counts" if counted else "importance",
        "_forest": covered,
        "_builder": builder,
        "_scale": None if len(training.response.classes) else training.response.scale,
        "_groups": Partition.of(pd.Series(training.groups, name="groups")) if grouped else None,
    }


def ensemble(old: Fields) -> Fields:
    return old | {"_model": replace(old["_model"], why_no_outputs=_NO_VALUES)}
