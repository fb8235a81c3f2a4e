"""Chooses among a learner's settings, on its training rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import StandardScaler

from .sample import Sample

Settings = dict[str, Any]
#: A fitted estimator, and the settings that tuning chose for it.
Fitted = tuple[Any, Settings]

#: Settings are chosen on a sample of at most this many rows.
MOST_TUNING_ROWS = 10_000


def squared_error(y: np.ndarray, predicted: np.ndarray, classes: np.ndarray | None) -> float:
    """The loss of tuning. For classes it is the Brier score, which one confident miss cannot swamp."""
    target = y if classes is None else y[:, None] == classes
    return float(np.mean((predicted - target) ** 2))


def fit_of(model: Any, X: Any, y: np.ndarray) -> float:
    classes = getattr(model, "classes_", None)
    return -squared_error(y, model.predict(X) if classes is None else model.predict_proba(X), classes)


def search(estimator: Any, grid: Any, sample: Sample, scoring: Any = fit_of) -> tuple[float, Settings]:
    """The best score in a grid, higher being better, and its settings. The first wins a tie."""
    # By hand, since GridSearchCV's bookkeeping takes longer than a small fit.
    sample = sample.at_most(MOST_TUNING_ROWS)
    candidates, folds, model = list(ParameterGrid(grid)), sample.tuning_folds(), clone(estimator)
    scores = np.zeros(len(candidates))
    for train, test in folds:
        known, held_out = sample.X[train], sample.X[test]
        if getattr(model, "kernel", None) == "precomputed":
            known, held_out = known[:, train], held_out[:, train]
        for at, settings in enumerate(candidates):
            fitted = model.set_params(**settings).fit(known, sample.y[train])
            scores[at] += scoring(fitted, held_out, sample.y[test]) / len(folds)
    return float(scores.max()), candidates[scores.argmax()]


def best(results: list[tuple[float, Any]]) -> Any:
    return max(results, key=lambda result: result[0])[1]


def standardised(sample: Sample) -> Sample:
    """Penalties and stopping rules must not depend on the unit of a numeric response."""
    return (
        sample
        if sample.classify
        else replace(sample, y=StandardScaler().fit_transform(sample.y[:, None])[:, 0])
    )


def fit(model: Any, sample: Sample) -> Any:
    """The model, fitted as on a `standardised` sample, but predicting in the response's own unit."""
    if not sample.classify:
        model = TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False)
    return model.fit(sample.X, sample.y)
