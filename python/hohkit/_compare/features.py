"""Turns any table into the complete, scaled numbers that scikit-learn's learners need."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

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


def encoder(schema: Schema, is_sparse: bool) -> Pipeline:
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
    return Pipeline([("columns", TypedColumns(schema)), ("numbers", numbers.set_output(transform="default"))])
