"""Scores of held-out predictions, and their uncertainty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

from hohkit._data.metrics import auc, brier, r2

from .sample import Sample

# A single tree gives probabilities of 0, and one such miss would make its log loss infinite.
_LEAST_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Metric:
    title: str
    #: 1 if higher is better, and -1 if lower is.
    sign: int
    bounds: tuple[float, float] = (0, 1)


FOR_CLASSES = {
    "auc": Metric("AUC", 1),
    "accuracy": Metric("Accuracy", 1),
    "balanced_accuracy": Metric("Balanced accuracy", 1),
    "brier": Metric("Brier score", -1),
    "log_loss": Metric("Log loss", -1, (0, np.inf)),
}
FOR_NUMBERS = {
    "r2": Metric("R²", 1, (-np.inf, 1)),
    "rmse": Metric("RMSE", -1, (0, np.inf)),
    "mae": Metric("MAE", -1, (0, np.inf)),
}
METRICS = FOR_CLASSES | FOR_NUMBERS


def scores_of(model: Any | None, train: Sample, test: Sample) -> dict[str, float]:
    """Without a model, those of the training rows' mean in each stratum."""
    if not test.classify:
        predicted = (
            _stratum_means(train.y[:, None], train, test)[:, 0] if model is None else model.predict(test.X)
        )
        return {
            # Against the training mean: a fold's own mean is not known to any learner.
            "r2": r2(test.y, predicted, test.strata, train.y.mean()),
            "rmse": metrics.root_mean_squared_error(test.y, predicted),
            "mae": metrics.mean_absolute_error(test.y, predicted),
        }
    classes = np.union1d(train.y, test.y)
    chances, truth = np.zeros((len(test), len(classes))), classes.searchsorted(test.y)
    if model is None:
        chances = _stratum_means(train.y[:, None] == classes, train, test)
    else:
        chances[:, classes.searchsorted(model.classes_)] = model.predict_proba(test.X)
    return {
        "auc": mean_auc(test.y, chances, classes, test.strata),
        "accuracy": metrics.accuracy_score(truth, chances.argmax(axis=1)),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, chances.argmax(axis=1)),
        "brier": brier(truth, chances),
        "log_loss": -np.log(chances[np.arange(len(test)), truth].clip(_LEAST_PROBABILITY)).mean(),
    }


def _stratum_means(values: np.ndarray, train: Sample, test: Sample) -> np.ndarray:
    """Each stratum also gets one row of the overall mean, which is all that an unseen one has."""
    overall, strata = values.mean(axis=0), pd.DataFrame(values.astype(float)).groupby(train.strata)
    means = (strata.sum() + overall).div(strata.size() + 1, axis=0)
    return means.reindex(test.strata).fillna(pd.Series(overall)).to_numpy()


def mean_auc(
    y: np.ndarray, scores: np.ndarray, classes: np.ndarray, strata: np.ndarray | None = None
) -> float:
    """The mean over the classes in `y` of each one's AUC against the rest. NaN if there is only one."""
    present = np.flatnonzero(np.isin(classes, y))
    columns = present[1:] if len(classes) == 2 else present
    areas = [area for j in columns if not np.isnan(area := auc(y == classes[j], scores[:, j], strata))]
    return float(np.mean(areas)) if areas else np.nan


@dataclass(frozen=True)
class Estimate:
    """The mean of a score over folds."""

    mean: float
    standard_error: float
    degrees_of_freedom: int

    @classmethod
    def of(cls, scores: np.ndarray, n_folds: int) -> "Estimate":
        """Folds share training rows, so the error has the correction of Nadeau and Bengio (2003).

        Repeats bring no new rows, so they steady the error but do not shrink it.
        """
        scores = scores[~np.isnan(scores)]
        if len(scores) < 2:
            return cls(scores[0] if len(scores) else np.nan, np.nan, 0)
        variance = scores.var(ddof=1) * (1 / min(len(scores), n_folds) + 1 / (n_folds - 1))
        return cls(scores.mean(), variance**0.5, len(scores) - 1)

    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return stats.t.ppf(0.975, self.degrees_of_freedom) * self.standard_error

    def p_positive(self) -> float:
        """The one-sided p-value against a mean of zero or less."""
        if self.standard_error == 0:
            return float(self.mean <= 0)
        return stats.t.sf(self.mean / self.standard_error, self.degrees_of_freedom)
