"""Looks through pipelines, searches and other estimators that hold one model."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .steps import flattened, require_readable


def unwrap(estimator: Any) -> tuple[list[Any], Any, bool]:
    """The transformers that rows pass, the model that they reach, and if its response was transformed."""
    steps: list[Any] = []
    is_transformed = False
    while True:
        if isinstance(estimator, Pipeline):
            steps += [part for _, step in estimator.steps[:-1] for part in flattened(step)]
            estimator = estimator.steps[-1][1]
            continue
        _require_fitted(estimator)
        if isinstance(estimator, RFE):
            steps.append(estimator)
        is_transformed |= isinstance(estimator, TransformedTargetRegressor)
        inner = _inner(estimator)
        if inner is None:
            break
        estimator = inner
    for step in steps:
        require_readable(step)
    return steps, estimator, is_transformed


def _inner(estimator: Any) -> Any:
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator.regressor_
    if isinstance(estimator, RFE | FixedThresholdClassifier | TunedThresholdClassifierCV):
        return getattr(estimator, "estimator_", estimator.estimator)
    if hasattr(estimator, "cv_results_") and not getattr(estimator, "refit", True):
        raise ValueError(f"This {type(estimator).__name__} kept no model. Fit it with refit=True.")
    return getattr(estimator, "best_estimator_", None)


def _require_fitted(estimator: Any) -> None:
    if isinstance(estimator, BaseEstimator):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise NotFittedError(f"This {type(estimator).__name__} is not fitted. Call fit first.") from None
