"""Conditional forests for classes and for numbers."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from hohkit._base.checks import require_number
from hohkit._base.parallel import running
from hohkit._data.estimator import TableClassifier
from hohkit._data.training import Response
from hohkit._data.training.response import Scale

from .base import PARAMETERS, ConditionalForest, OutOfBag

_SIZE = """Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : {"sqrt", "log2", "oob"}, int, float or None
        The features tested in each node: a rule, a count or a share. None tests all, which is plain bagging.
        "oob" picks the count by the out-of-bag loss of trial forests, which pays on wide tables."""


class ConditionalForestClassifier(TableClassifier, ConditionalForest):
    __doc__ = f"""A forest of conditional inference trees for classes.

    {_SIZE}
    balanced : bool
        Give each tree equally many rows of each class. Probabilities then treat classes as equally common.
    {PARAMETERS}
    classes_ : numpy.ndarray
    oob_decision_function_ : numpy.ndarray
        Each training row's class probabilities from the trees that did not see it, or NaN if all did.
    oob_prediction_ : numpy.ndarray
        The likeliest class by those, or None.
    oob_score_ : float
        The accuracy of those classes.
    """

    oob_decision_function_: Any = OutOfBag()

    def __init__(
        self,
        n_estimators: int = 500,
        max_features: Any = "sqrt",
        balanced: bool = False,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        *,
        max_depth: int | None = None,
        bootstrap: bool = False,
        sample_fraction: float | None = None,
        scores: str = "rank",
        weighting: str = "importance",
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> None:
        self.balanced = balanced
        super().__init__(
            n_estimators,
            max_features,
            min_samples_split,
            min_samples_leaf,
            max_depth=max_depth,
            bootstrap=bootstrap,
            sample_fraction=sample_fraction,
            scores=scores,
            weighting=weighting,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_classes(y, n_rows)

    def _from_core(self, predicted: np.ndarray) -> np.ndarray:
        return np.hstack([1 - predicted, predicted]) if predicted.shape[1] == 1 else predicted

    def _record_out_of_bag(
        self, predicted: np.ndarray, known: np.ndarray, response: Response, weights: Any
    ) -> None:
        self.oob_decision_function_ = predicted
        likeliest, unknown = predicted.argmax(axis=1), np.isnan(predicted[:, 0])
        self.oob_prediction_ = self.classes_[likeliest]
        if unknown.any():
            self.oob_prediction_ = self.oob_prediction_.astype(object)
            self.oob_prediction_[unknown] = None
        right = (likeliest == response.values)[known]
        self.oob_score_ = float(np.average(right, weights=weights)) if known.any() else np.nan

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean over trees of the share of each of `classes_` in each row's leaf."""
        return self._from_core(self._average(self._new_columns(X)))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class ConditionalForestRegressor(MultiOutputMixin, RegressorMixin, ConditionalForest):
    __doc__ = f"""A forest of conditional inference trees for one or several numbers.

    {_SIZE}
    {PARAMETERS}
    oob_prediction_ : numpy.ndarray
        Each training row's prediction from the trees that did not see it, or NaN if all did.
    oob_score_ : float
        The R² of those predictions.
    """

    _scale: Scale

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_numbers(y, n_rows)

    def _from_core(self, predicted: np.ndarray) -> np.ndarray:
        numbers = self._scale.from_scores(predicted)
        return numbers[:, 0] if numbers.shape[1] == 1 else numbers

    def _record_out_of_bag(
        self, predicted: np.ndarray, known: np.ndarray, response: Response, weights: Any
    ) -> None:
        self.oob_prediction_ = predicted
        scored = response.values[known], predicted[known].reshape(-1, len(response.names))
        pair = map(self._scale.to_scores, scored)
        self.oob_score_ = float(r2_score(*pair, sample_weight=weights)) if known.sum() > 1 else np.nan

    def predict(self, X: Any) -> np.ndarray:
        """The mean over trees of the mean response in each row's leaf."""
        return self._from_core(self._average(self._new_columns(X)))

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Quantiles of the training responses that share leaves with each row.

        Returns rows by quantiles, or a vector if `quantiles` is one number.
        """
        columns = self._new_columns(X)
        builder = self._builder_for("A quantile")
        response = builder.training.response
        if len(response.names) > 1:
            raise ValueError(f"Quantiles need one response, but this forest has {len(response.names)}.")
        probabilities = [require_number("quantiles", value, 0, 1) for value in np.ravel(quantiles)]
        with running(self.n_jobs, self.progress, "Rows", columns.n_rows) as runner:
            found = self._forest.predict_quantiles(builder, columns, probabilities, runner)
        return self._scale.from_scores(found).reshape(columns.n_rows, *np.shape(quantiles))
