"""What a map needs of a model: its suitability, and the range of its training sites."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.estimator import TableClassifier, TableEstimator
from hohkit._data.labels import positive_position
from hohkit.sdm._glm.domain import Domain


class RangedModel(TableClassifier, TableEstimator):
    """A fitted classifier, with the range of its training sites."""

    def __init__(self, model: Any, domain: Domain) -> None:
        self.model, self.domain = model, domain
        self.domain_, self.classes_ = domain, model.classes_
        self._remember(domain.schema)

    def fit(self, X: Any, y: Any) -> Self:
        raise TypeError("This model is fitted by sdm.analyse.")

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X)


def mapped(model: Any, domain: Domain) -> Any:
    return model if hasattr(model, "domain_") else RangedModel(model, domain)


def suitability_of(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """The columns `suitability` and `spread`, which is empty for a single model."""
    if hasattr(model, "predict_suitability"):
        return model.predict_suitability(X)
    chances = model.predict_proba(X)[:, positive_position(model.classes_)]
    return pd.DataFrame({"suitability": chances, "spread": np.nan}, index=X.index)
