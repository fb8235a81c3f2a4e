"""scikit-learn's own checks. Bagging GLM has its run in tests/glm."""

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

import hohkit as hk

SHUFFLED_ROWS = (
    "Weights act as repeated rows in the same order, but this check also reorders the rows, and so the draws."
)


class UncensoredTree(hk.ConditionalSurvivalTree):
    """The checks know only responses of one column, so this adds the event column that they lack."""

    def _read_response(self, y, n_rows):
        return super()._read_response(with_events(y), n_rows)

    def score(self, X, y):
        return super().score(X, with_events(y))


def with_events(y):
    return np.c_[np.abs(np.asarray(y)), np.ones(len(np.asarray(y)))]


def expected_failures(estimator):
    if "Forest" not in type(estimator).__name__:
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": SHUFFLED_ROWS for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [
        hk.ConditionalTreeClassifier(weighting="counts"),
        hk.ConditionalTreeRegressor(weighting="counts"),
        UncensoredTree(weighting="counts"),
        hk.ConditionalForestClassifier(30),
        hk.ConditionalForestRegressor(30),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)
