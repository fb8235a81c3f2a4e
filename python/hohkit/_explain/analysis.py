"""From a table to a report: fit a forest, and explain it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hohkit._data.design import Design
from hohkit._models import TreeEnsemble
from hohkit._render.report import Report
from hohkit._trees.forest import ConditionalForestClassifier, ConditionalForestRegressor

from .call import explain
from .outcome import Outcome


def analyse(
    X: pd.DataFrame,
    y: pd.Series,
    design: Design,
    *,
    saved_model: Path | None,
    n_trees: int,
    positive: Any,
    random_state: int,
    n_jobs: int,
    **options: Any,
) -> Report:
    """`options` go to `explain`."""
    run: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    if saved_model is not None:
        model = TreeEnsemble.from_model(saved_model)
        found = explain(model, X, y, positive=positive, groups=design, **run, **options)
        found.model, report = model, found.report()
        note = "The saved model may have seen these rows, so only the decisions are its own."
        return replace(report, notes=[*report.notes, note], result=found)
    outcome, _ = Outcome.of(y, None, None, positive)
    kind = ConditionalForestClassifier if outcome.labels else ConditionalForestRegressor
    forest = kind(n_trees, **run).fit(X, y, groups=design.groups.codes if design.groups else False)
    found = explain(forest, X, y, positive=positive, groups=design, **run, **options)
    found.model = forest
    return replace(found.report(), result=found)
