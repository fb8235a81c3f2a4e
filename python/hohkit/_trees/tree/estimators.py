"""Conditional inference trees for classes, numbers and survival."""

from typing import Any, cast

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from hohkit._data.estimator import TableClassifier
from hohkit._data.training import Response
from hohkit._data.training.survival import concordance

from .base import PARAMETERS, ConditionalTree
from .leaves import ClassLeaves, NumberLeaves, SurvivalLeaves


class ConditionalTreeClassifier(TableClassifier, ConditionalTree):
    __doc__ = f"""A conditional inference tree for classes.

    If `y` is an ordered category, the tests look for a trend along that order. `classes_` is always sorted.
    {PARAMETERS}classes_ : numpy.ndarray
    """

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_classes(y, n_rows)

    @property
    def _leaves(self) -> ClassLeaves:
        return cast(ClassLeaves, self._fitted.leaves)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of each of `classes_` in each row's leaf."""
        leaves = self.apply(X)
        return self._leaves.shares[leaves]

    def predict(self, X: Any) -> np.ndarray:
        """The commonest class in each row's leaf."""
        leaves = self.apply(X)
        return self.classes_[self._leaves.shares.argmax(axis=1)[leaves]]


class ConditionalTreeRegressor(MultiOutputMixin, RegressorMixin, ConditionalTree):
    __doc__ = f"""A conditional inference tree for one or several numbers.
    {PARAMETERS}"""

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_numbers(y, n_rows)

    @property
    def _leaves(self) -> NumberLeaves:
        return cast(NumberLeaves, self._fitted.leaves)

    def predict(self, X: Any) -> np.ndarray:
        """The mean response in each row's leaf: a vector for one response, and a matrix for several."""
        leaves = self.apply(X)
        return (
            self._leaves.means[leaves, 0] if self._leaves.means.shape[1] == 1 else self._leaves.means[leaves]
        )


class ConditionalSurvivalTree(ConditionalTree):
    __doc__ = f"""A conditional inference tree for right-censored times, by log-rank scores.

    `y` has two columns: the time, and 1 for an event or 0 for a censored time.
    {PARAMETERS}"""

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_survival(y, n_rows)

    @property
    def _leaves(self) -> SurvivalLeaves:
        return cast(SurvivalLeaves, self._fitted.leaves)

    def predict(self, X: Any) -> np.ndarray:
        """The median survival time in each row's leaf, or infinity where over half outlast the study."""
        leaves = self.apply(X)
        return self._leaves.medians[leaves]

    def predict_risk(self, X: Any) -> np.ndarray:
        """The events in each row's leaf, over those expected from the hazard of all training rows."""
        leaves = self.apply(X)
        return self._leaves.risks[leaves]

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Rows by times: the Kaplan-Meier chance of surviving each time, in each row's leaf."""
        leaves, times = self.apply(X), np.atleast_1d(np.asarray(times, dtype=float))
        by_node = np.ones((len(self._fitted.sizes), len(times)))
        for leaf, (steps, survival) in self._leaves.curves.items():
            by_node[leaf] = np.r_[1, survival][steps.searchsorted(times, "right")]
        return by_node[leaves]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance of `predict_risk` with the times: 0.5 is chance and 1 perfect."""
        risk = self.predict_risk(X)
        time, event = Response.of_survival(y, len(risk)).values.T
        return concordance(time, event, risk)
