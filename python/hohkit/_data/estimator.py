"""What hohkit's scikit-learn estimators share: tags, and the columns seen in training."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hohkit._base.archive.saved import Saved

from .columns import Columns, Schema, as_series
from .pairing import require_same_order
from .spelling import matching_level


class TableEstimator(Saved, BaseEstimator):
    """An estimator that takes any table: text, dates, missing values and sparse matrices."""

    _schema: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    @property
    def schema_(self) -> Schema:
        """The names and types of the training columns."""
        return self._schema

    def _training_columns(self, X: Any, y: Any) -> Columns:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        require_same_order(X, y, "y")
        if is_classifier(self) and getattr(y, "shape", (0,))[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return X if isinstance(X, Columns) else Columns.of(X)

    def _remember(self, schema: Schema) -> None:
        """The last step of a fit, so that a failed one leaves no half-fitted estimator."""
        self._schema = schema
        self.n_features_in_ = len(schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named and all(isinstance(name, str) for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _new_columns(self, X: Any) -> Columns:
        check_is_fitted(self, "n_features_in_")
        if isinstance(X, Columns) and X.schema == self._schema:
            return X
        return self._schema.encode(X, type(self).__name__)


class TableClassifier(ClassifierMixin):
    classes_: np.ndarray

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. As in `fit`, case and spaces do not make a class another."""
        require_same_order(X, y, "y")
        if self.classes_.dtype.kind in "OU":
            labels, classes = as_series(y), self.classes_.tolist()
            found = {label: matching_level(label, classes) for label in labels.dropna().unique()}
            y = labels.map({label: label if at is None else classes[at] for label, at in found.items()})
        return super().score(X, y, sample_weight)
