"""Lets a forest be mapped without its training sites."""

from typing import Any, Self

import numpy as np

from hohkit._data.estimator import TableClassifier, TableEstimator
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
