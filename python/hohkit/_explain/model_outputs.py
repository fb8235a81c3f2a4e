"""Reads a fitted model's outputs as scores of the response that is explained."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from hohkit._data.labels import positive_position
from hohkit._data.spelling import matching_level, respelled
from hohkit._models import TreeEnsemble

from .outcome import Outcome


@dataclass(frozen=True, eq=False)
class ModelOutputs:
    ensemble: TreeEnsemble
    #: The positions among the model's classes of those that count as positive. None for a number.
    positives: list[int] | None

    @classmethod
    def of(cls, ensemble: TreeEnsemble, X: Any, y: pd.Series, outcome: Outcome, n_jobs: int | None) -> Self:
        if not outcome.labels:
            return cls(ensemble, None)
        y = respelled(y)
        present = y.drop_duplicates().sort_values().tolist()
        classes = [] if ensemble.classes is None else ensemble.classes.tolist()
        if len(outcome.positives) > 1 and outcome.labels[1] in classes:
            return cls(ensemble, [classes.index(outcome.labels[1])])
        if all(matching_level(label, classes) is not None for label in present):
            return cls(ensemble, [positive_position(classes, label) for label in outcome.positives])
        # XGBoost and others know classes only by number. Each stands for the one whose rows score highest.
        by_class = _by_class(ensemble, X, n_jobs)
        means = np.array([by_class[(y == label).to_numpy(bool)].mean(axis=0) for label in present])
        labels = [present[at] for at in means.argmax(axis=0)]
        return cls(ensemble, [at for at, label in enumerate(labels) if label in outcome.positives])

    def scores(self, X: Any, n_jobs: int | None) -> np.ndarray:
        """Numbers, or scores that rise with the chance of being positive."""
        if self.positives is not None:
            return _by_class(self.ensemble, X, n_jobs)[:, self.positives].sum(axis=1)
        raw = self.ensemble.predict(X, n_jobs=n_jobs, progress=False)
        return np.exp(raw) if self.ensemble.flat_model().scale == "log of the prediction" else raw


def own_scores(
    ensemble: TreeEnsemble, X: Any, y: pd.Series, outcome: Outcome, n_jobs: int | None
) -> np.ndarray | None:
    """None for a model without leaf values, of several numbers, or whose outputs have no stated meaning."""
    if ensemble.flat_model().outputs is None or ensemble.task is None:
        return None
    scores = ModelOutputs.of(ensemble, X, y, outcome, n_jobs).scores(X, n_jobs)
    return scores if scores.ndim == 1 else None


def _by_class(ensemble: TreeEnsemble, X: Any, n_jobs: int | None) -> np.ndarray:
    raw = ensemble.predict(X, n_jobs=n_jobs, progress=False)
    if raw.ndim == 1:
        return np.column_stack([-raw, raw])
    return raw if ensemble.flat_model().scale == "probability" else special.softmax(raw, axis=1)
