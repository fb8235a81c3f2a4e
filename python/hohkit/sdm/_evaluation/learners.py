"""The models that an evaluation fits, scores, draws and maps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from hohkit._data.columns import Columns
from hohkit._data.design import Partition
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._glm.domain import without_unused_levels

ORDINARY, BAGGED, FOREST = "Ordinary GLM", "Bagging GLM", "Balanced forest"

#: A later learner is mapped if its AUC is higher by this, or by two standard errors.
_WORTH_A_CHANGE = 0.01


@dataclass(frozen=True)
class Learner:
    name: str
    #: Its name within a sentence.
    called: str
    #: An unfitted model, with the settings of a `BaggedGLM`.
    build: Callable[[BaggedGLM], Any]
    #: Whether 0.5 means even odds. If not, it is also scored at its best threshold, and is never mapped.
    balanced: bool = True

    def fit(self, like: BaggedGLM, X: Any, present: np.ndarray, groups: Partition | None = None) -> Any:
        """A model to predict with, which need have no intervals."""
        model = self.build(like)
        if isinstance(model, BaggedGLM):
            columns = without_unused_levels(Columns.of(X), X)
            return model.fit_columns(columns, present, None, intervals=False)
        return model.fit(X, present.astype(int), groups=groups.codes if groups else False)


def _balanced_forest(like: BaggedGLM) -> Any:
    from hohkit._trees.forest import ConditionalForestClassifier

    return ConditionalForestClassifier(
        balanced=True, random_state=like.random_state, n_jobs=like.n_jobs, progress=like.progress
    )


#: The simpler come first.
LEARNERS = {
    learner.name: learner
    for learner in (
        Learner(ORDINARY, "ordinary GLM", lambda like: clone(like).set_params(n_models=1, ratio=None), False),
        Learner(BAGGED, "Bagging GLM", clone),
        Learner(FOREST, "balanced forest", _balanced_forest),
    )
}


def best_learner(scores: pd.DataFrame) -> str:
    """The simplest balanced learner that no later one beats."""
    best, *others = (row for row in scores.itertuples() if LEARNERS[row.model].balanced)
    for row in others:
        if row.auc - best.auc > _WORTH_A_CHANGE or is_clearly_higher(row, best):
            best = row
    return best.model


def is_clearly_higher(first: Any, second: Any) -> bool:
    """For two rows of the table of scores."""
    return bool(first.auc - second.auc > 2 * np.hypot(first.auc_standard_error, second.auc_standard_error))
