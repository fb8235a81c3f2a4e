"""`explain` on one thread, against the time that the model took to fit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor

import hohkit as hk
from shared_data import shared_xy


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


CASES = {
    "gut": (gut, RandomForestClassifier(500), 2, 2),
    "simulation": (simulation, RandomForestClassifier(500), 3, 1 / 1.5),
    "regression": (gut_numbers, RandomForestRegressor(500, max_features="sqrt"), 2, 1 / 3),
    "boosted": (gut, HistGradientBoostingClassifier(), 2, 1 / 3),
    "dense": (pathways, RandomForestClassifier(500), 3, 1 / 3),
    "2000 trees": (gut, RandomForestClassifier(2000), 2, 1 / 3),
}


@pytest.mark.parametrize("case", CASES)
def test_explain(race, case):
    load, model, bins, target = CASES[case]
    X, y = load()
    model.set_params(random_state=0).fit(X, y)
    race(
        lambda: hk.explain(model, X, y, bins=bins, n_jobs=1).decisions,
        {"scikit-learn's fit": lambda: model.fit(X, y)},
        target,
    )
