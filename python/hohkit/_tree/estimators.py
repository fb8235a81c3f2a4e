"""Conditional inference trees for classes, numbers and survival."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin

from hohkit._estimator import TableClassifier
from hohkit._training import Response
from hohkit._training.survival import concordance, kaplan_meier, logrank_scores, median_time

from .base import PARAMETERS, ConditionalTree


class ConditionalTreeClassifier(TableClassifier, ConditionalTree):
    __doc__ = f"""A conditional inference tree for classes.

    If `y` is an ordered category, the tests look for a trend along that order. `classes_` is always sorted.
    {PARAMETERS}classes_ : numpy.ndarray
    """

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_classes(y, n_rows)

    def _summarise_leaves(self) -> None:
        self.classes_ = self._response.classes
        shape = len(self._grown.sizes), len(self.classes_)
        cells = np.ravel_multi_index((self._grown.leaves, self._response.values), shape)
        sums = np.bincount(cells, self._weights, shape[0] * shape[1]).reshape(shape)
        self._shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def _leaf_values(self) -> np.ndarray:
        return self._shares[:, 1:] if len(self.classes_) == 2 else self._shares

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of each of `classes_` in each row's leaf."""
        leaves = self.apply(X)
        return self._shares[leaves]

    def predict(self, X: Any) -> np.ndarray:
        """The commonest class in each row's leaf."""
        leaves = self.apply(X)
        return self.classes_[self._shares.argmax(axis=1)[leaves]]


class ConditionalTreeRegressor(MultiOutputMixin, RegressorMixin, ConditionalTree):
    __doc__ = f"""A conditional inference tree for one or several numbers.
    {PARAMETERS}"""

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_numbers(y, n_rows)

    def _summarise_leaves(self) -> None:
        response, weights = self._response, np.maximum(self._leaf_sums(), np.finfo(float).tiny)
        means = [self._leaf_sums(column) / weights for column in response.to_scores(response.values).T]
        self._means = response.from_scores(np.column_stack(means))

    def _leaf_values(self) -> np.ndarray:
        return self._means

    def predict(self, X: Any) -> np.ndarray:
        """The mean response in each row's leaf: a vector for one response, and a matrix for several."""
        leaves = self.apply(X)
        return self._means[leaves, 0] if self._means.shape[1] == 1 else self._means[leaves]


class ConditionalSurvivalTree(ConditionalTree):
    __doc__ = f"""A conditional inference tree for right-censored times, by log-rank scores.

    `y` has two columns: the time, and 1 for an event or 0 for a censored time.
    {PARAMETERS}"""

    def _read_response(self, y: Any, n_rows: int) -> Response:
        return Response.of_survival(y, n_rows)

    def _summarise_leaves(self) -> None:
        (time, event), weights = self._response.values.T, self._weights
        members = pd.Series(time).groupby(self._grown.leaves).indices
        self._curves = {
            int(leaf): kaplan_meier(time[rows], event[rows], None if weights is None else weights[rows])
            for leaf, rows in members.items()
        }
        self._medians = np.full(len(self._grown.sizes), np.nan)
        self._medians[list(self._curves)] = [median_time(*curve) for curve in self._curves.values()]
        expected = self._leaf_sums(event - logrank_scores(time, event, weights))
        self._risks = self._leaf_sums(event) / np.maximum(expected, np.finfo(float).tiny)

    def _leaf_values(self) -> np.ndarray:
        # Not the median, which can be infinite.
        return self._risks[:, None]

    def predict(self, X: Any) -> np.ndarray:
        """The median survival time in each row's leaf, or infinity where over half outlast the study."""
        leaves = self.apply(X)
        return self._medians[leaves]

    def predict_risk(self, X: Any) -> np.ndarray:
        """The events in each row's leaf, over those expected from the hazard of all training rows."""
        leaves = self.apply(X)
        return self._risks[leaves]

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Rows by times: the Kaplan-Meier chance of surviving each time, in each row's leaf."""
        leaves, times = self.apply(X), np.atleast_1d(np.asarray(times, dtype=float))
        by_node = np.ones((len(self._grown.sizes), len(times)))
        for leaf, (steps, survival) in self._curves.items():
            by_node[leaf] = np.r_[1, survival][steps.searchsorted(times, "right")]
        return by_node[leaves]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance of `predict_risk` with the times: 0.5 is chance and 1 perfect."""
        risk = self.predict_risk(X)
        time, event = Response.of_survival(y, len(risk)).values.T
        return concordance(time, event, risk)
