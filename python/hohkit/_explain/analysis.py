"""From a table to a report: fit a forest, say how well it predicts, and explain it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.metrics import r2_score

from hohkit._checks import listing
from hohkit._ensemble import TreeEnsemble
from hohkit._forest import ConditionalForestClassifier, ConditionalForestRegressor
from hohkit._report import Report

from .call import explain
from .outcome import Outcome
from .selection import USUAL_SIGNIFICANCE


def analyse(
    X: pd.DataFrame,
    y: pd.Series,
    *,
    saved_model: Path | None,
    n_trees: int,
    positive: Any,
    groups: pd.Series | None,
    random_state: int,
    n_jobs: int,
    **options: Any,
) -> Report:
    """`options` go to `explain`."""
    saved = None if saved_model is None else TreeEnsemble.from_model(saved_model)
    task = saved.task if saved else None
    if positive is None and y.nunique() > 2 and (task == "classification" or y.dtype.kind not in "iuf"):
        raise ValueError(
            f"{y.name} has {y.nunique():,} classes. Name the one to explain with --positive, "
            f"from {listing(y.unique())}."
        )
    outcome, values = Outcome.of(y, task, None, positive)
    kind = ConditionalForestClassifier if outcome.labels else ConditionalForestRegressor
    forest = kind(n_trees, random_state=random_state, n_jobs=n_jobs).fit(X, y, groups=groups)
    positive = outcome.labels[1] if outcome.labels else None
    if outcome.labels:
        chances = forest.oob_decision_function_[:, forest.classes_.tolist().index(positive)]
        scores, summary, predicts = _judge_chances(values == 1, chances)
    else:
        scores, summary, predicts = _judge_numbers(y.to_numpy(float), forest.oob_prediction_)

    run: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    explanation = explain(saved or forest, X, y, positive=positive, groups=groups, **run, **options)
    report = explanation.report()
    findings, notes = list(report.findings), list(report.notes)
    if not predicts:
        verdict = f"There is nothing to explain: the forest predicts {y.name} no better than chance."
        doubt = ["Treat the decisions below as leads only.", *findings] if len(explanation.decisions) else []
        findings = [verdict, *doubt]
    if saved:
        notes.append(
            "The saved model may have been trained on these rows, so the held-out figures are those of a "
            "fresh forest. The decisions are the saved model's."
        )
    held_out = "rows" if groups is None else f"values of {groups.name}"
    return replace(
        report,
        findings=[f"On held-out {held_out}, {'a' if saved else 'the'} forest {summary}.", *findings],
        notes=notes,
        values={"held_out": scores, "better_than_chance": predicts, **report.values},
    )


def _known(actual: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(predicted)
    if len(np.unique(actual[known])) < 2:
        raise ValueError("Too few rows were held out to judge the forest. Use more trees, rows or groups.")
    return actual[known], predicted[known]


def _judge_chances(actual: np.ndarray, chances: np.ndarray) -> tuple[dict[str, float], str, bool]:
    actual, chances = _known(actual, chances)
    test = mannwhitneyu(chances[actual], chances[~actual], alternative="greater", method="asymptotic")
    auc = float(test.statistic / actual.sum() / (~actual).sum())
    accuracy, baseline = (
        float(np.mean((chances > 0.5) == actual)),
        float(max(actual.mean(), 1 - actual.mean())),
    )
    summary = f"has an accuracy of {accuracy:.0%} (always guessing: {baseline:.0%}) and an AUC of {auc:.2f}"
    # Out-of-bag predictions share their training rows, which spreads the AUC more than the test assumes.
    predicts = bool(test.pvalue < USUAL_SIGNIFICANCE / 5)
    return {"accuracy": accuracy, "baseline_accuracy": baseline, "auc": auc}, summary, predicts


def _judge_numbers(actual: np.ndarray, predicted: np.ndarray) -> tuple[dict[str, float], str, bool]:
    r2 = float(r2_score(*_known(actual, predicted)))
    return {"r2": r2}, f"explains {max(r2, 0):.0%} of the variance (R² = {r2:.2f})", r2 > 0
