"""`explain` on one thread. A target is the peer's time over ours: 2 asks for half the time of the fit."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from threadpoolctl import threadpool_limits

import hohkit as hk
from shared_data import shared_xy

NO_CLIFF = 1 / 3


def gut():
    return shared_xy("gut/abundance.csv.gz", "methanogens")


def gut_numbers():
    X, y = gut()[0], "f__Ruminococcaceae"
    return X.drop(columns=y), np.log(X[y] + 0.1)


def simulation():
    X, y = hk.datasets.make_interactions()
    return pd.get_dummies(X), y


def pathways():
    X, y = shared_xy("methanogens/pathways.csv.gz", "Mtbc")
    return X.filter(like="PWY"), y


def wide_and_sparse():
    random = np.random.default_rng(0)
    causes = sparse.random_array((2000, 20), density=0.3, rng=random)
    X = sparse.hstack([causes, sparse.random_array((2000, 99_980), density=0.01, rng=random)], "csc")
    return sparse.csc_matrix(X), causes.sum(axis=1) + random.normal(0, 0.3, 2000) > 3


def more_rows(X, y):
    """Ten blurred copies of each row, each without a fifth of its taxa."""
    random, copies = np.random.default_rng(0), np.tile(X, (10, 1))
    return copies * random.lognormal(0, 0.5, copies.shape) * (random.random(copies.shape) > 0.2), np.tile(
        y, 10
    )


def more_features(X, y):
    """Nine shuffled copies of each column."""
    random = np.random.default_rng(0)
    return np.hstack([X, *(random.permutation(X) for _ in range(9))]), y


CASES = {
    "gut": (gut, RandomForestClassifier(500), "auto", 2),
    "simulation": (simulation, RandomForestClassifier(500), "auto", 1 / 0.7),
    "simulation, 3 bins": (simulation, RandomForestClassifier(500), 3, 1 / 0.7),
    "regression": (gut_numbers, RandomForestRegressor(500, max_features="sqrt"), "auto", NO_CLIFF),
    "boosted": (gut, HistGradientBoostingClassifier(), "auto", NO_CLIFF),
    "pathways, 3 bins": (pathways, RandomForestClassifier(500), 3, 1 / 1.2),
    "2000 trees": (gut, RandomForestClassifier(2000), "auto", NO_CLIFF),
    "sparse, 100 trees": (wide_and_sparse, RandomForestClassifier(100), "auto", NO_CLIFF),
}


@pytest.mark.parametrize("case", CASES)
def test_against_the_fit(race, case):
    load, model, bins, target = CASES[case]
    X, y = load()
    with threadpool_limits(1):
        start = time.perf_counter()
        model.set_params(random_state=0).fit(X, y)
        seconds = time.perf_counter() - start
    # A quick fit is timed again, as its first time includes warming up.
    fit = seconds if seconds > 2 else lambda: model.fit(X, y)
    race(lambda: hk.explain(model, X, y, bins=bins, n_jobs=1).decisions, {"scikit-learn's fit": fit}, target)


@pytest.mark.parametrize("enlarge", [more_rows, more_features])
def test_100_trees_and_explain_at_ten_times_the_size(race, enlarge):
    def run(X, y):
        return hk.explain(hk.ConditionalForestClassifier(100, n_jobs=1).fit(X, y), X, y, n_jobs=1).decisions

    usual = [part.to_numpy() for part in gut()]
    large = enlarge(*usual)
    race(lambda: run(*large), {"hohkit at the usual size": lambda: run(*usual)}, 1 / 30)
