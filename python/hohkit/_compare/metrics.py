"""Scores of held-out predictions, and their uncertainty."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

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


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of held-out rows: numbers, or rows by classes of chances with each row's position among the classes."""

    actual: np.ndarray
    predicted: np.ndarray
    strata: np.ndarray | None
    #: Of the training rows' numbers. R² is against it, since no learner knows a fold's own mean.
    mean: float = 0.0

    @classmethod
    def of(cls, model: Any | None, train: Sample, test: Sample) -> Self:
        """Without a model, the training rows' mean in each stratum."""
        if not test.classify:
            predicted = (
                _stratum_means(train.y[:, None], train, test)[:, 0]
                if model is None
                else model.predict(test.X)
            )
            return cls(test.y, predicted, test.strata, train.y.mean())
        classes = np.union1d(train.y, test.y)
        chances = np.zeros((len(test), len(classes)))
        if model is None:
            chances = _stratum_means(train.y[:, None] == classes, train, test)
        else:
            chances[:, classes.searchsorted(model.classes_)] = model.predict_proba(test.X)
        return cls(classes.searchsorted(test.y), chances, test.strata)

    def take(self, rows: np.ndarray) -> Self:
        strata = None if self.strata is None else self.strata[rows]
        return replace(self, actual=self.actual[rows], predicted=self.predicted[rows], strata=strata)

    def scores(self) -> dict[str, float]:
        return {name: self.score(name) for name in (FOR_CLASSES if self.predicted.ndim == 2 else FOR_NUMBERS)}

    def score(self, metric: str) -> float:
        actual, predicted = self.actual, self.predicted
        match metric:
            case "r2":
                return r2(actual, predicted, self.strata, self.mean)
            case "rmse":
                return np.sqrt(np.mean((actual - predicted) ** 2))
            case "mae":
                return np.abs(actual - predicted).mean()
            case "auc":
                return mean_auc(actual, predicted, np.arange(predicted.shape[1]), self.strata)
            case "brier":
                return brier(actual, predicted)
            case "log_loss":
                return -np.log(predicted[np.arange(len(actual)), actual].clip(_LEAST_PROBABILITY)).mean()
        hits, sizes = np.bincount(actual, predicted.argmax(axis=1) == actual), np.bincount(actual)
        return (
            hits.sum() / sizes.sum() if metric == "accuracy" else (hits[sizes > 0] / sizes[sizes > 0]).mean()
        )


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
