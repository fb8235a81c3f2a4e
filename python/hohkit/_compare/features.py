"""Turns any table into the complete, scaled numbers that scikit-learn's learners need."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hohkit._base.archive.saved import Saved
from hohkit._data.columns import Schema
from hohkit._data.estimator import TableEstimator

#: A column's rarer levels share one indicator.
MOST_LEVELS = 50


class TypedColumns(TransformerMixin, TableEstimator):
    """Matches columns by name, and gives levels as positions and dates as seconds. It learns nothing."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def fit(self, X: Any, y: Any = None) -> Self:
        self._remember(self.schema)
        return self

    def transform(self, X: Any) -> Any:
        values = self._new_columns(X).values
        # Sums depend on the memory's order in their last bits, and a frame's order on its history.
        return values.tocsr() if sparse.issparse(values) else np.ascontiguousarray(values)


class LogRatios(TransformerMixin, Saved, BaseEstimator):
    """Gives the columns at `positions` as centred log-ratios, and appends their centre so as to lose nothing.

    Half of a column's least abundance in training stands in for zero. A sparse matrix gets plain logarithms,
    which keep its zeros.
    """

    def __init__(self, positions: np.ndarray) -> None:
        self.positions = positions

    def fit(self, X: Any, y: Any = None) -> Self:
        if sparse.issparse(X):
            least, found = np.full(X.shape[1], np.inf), X.data > 0
            np.minimum.at(least, X.indices[found], X.data[found])
        else:
            least = np.where(X > 0, X, np.inf).min(axis=0)
        self.seen_ = self.positions[np.isfinite(least[self.positions])]
        self.zeros_ = np.full(X.shape[1], np.nan)
        self.zeros_[self.positions] = least[self.positions] / 2
        return self

    def transform(self, X: Any) -> Any:
        X = X.copy()
        if sparse.issparse(X):
            zeros = self.zeros_[X.indices]
            X.data = np.where(np.isnan(zeros), X.data, np.log1p(X.data.clip(0) / zeros))
            return X
        X[:, self.positions] = np.log1p(X[:, self.positions].clip(0) / self.zeros_[self.positions])
        logs = X[:, self.seen_]
        centres = np.nansum(logs, axis=1) / np.maximum((~np.isnan(logs)).sum(axis=1), 1)
        X[:, self.seen_] = logs - centres[:, None]
        return np.column_stack([X, centres])


def encoder(schema: Schema, is_sparse: bool, abundances: np.ndarray | None = None) -> Pipeline:
    if is_sparse:
        imputer = SimpleImputer(strategy="constant", add_indicator=True, keep_empty_features=True)
        numbers = make_pipeline(imputer, StandardScaler(with_mean=False))
    else:
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        numbers = make_pipeline(imputer, StandardScaler())
    if unordered := [j for j, type_ in schema.types.items() if type_.kind == "category"]:
        levels = OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=MOST_LEVELS, sparse_output=False
        )
        numbers = ColumnTransformer([("levels", levels, unordered)], remainder=numbers)
    # A fitted model must not depend on the setting of `transform_output` at the time that it is used.
    logs = [] if abundances is None or not len(abundances) else [("logs", LogRatios(abundances))]
    return Pipeline(
        [("columns", TypedColumns(schema)), *logs, ("numbers", numbers.set_output(transform="default"))]
    )
