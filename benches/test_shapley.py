"""Shapley values on one thread, from the fitted model to the array, against each package that gives them."""

from functools import cache
from importlib.util import find_spec

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost as xgb
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier

import hohkit as hk
from shared_data import shared_xy

TARGET = 10


@cache
def gut():
    X, y = shared_xy("gut/abundance.csv.gz", "methanogens")
    return X.set_axis([f"taxon{j}" for j in range(X.shape[1])], axis=1), y.factorize(sort=True)[0]


def race_values(race, model, X, with_woodelf=True):
    few = X[:20]
    theirs = shap.TreeExplainer(model).shap_values(few)
    np.testing.assert_allclose(hk.shapley(model, few).values, np.atleast_3d(theirs)[..., -1], atol=1e-4)
    peers = {"shap": lambda: shap.TreeExplainer(model).shap_values(X)}
    if isinstance(model, xgb.XGBModel):
        peers["pred_contribs"] = lambda: model.get_booster().predict(xgb.DMatrix(X), pred_contribs=True)
    if with_woodelf and find_spec("woodelf"):
        from woodelf import WoodelfExplainer

        peers["woodelf"] = lambda: WoodelfExplainer(model).shap_values(X)
    race(lambda: hk.shapley(model, X, n_jobs=1), peers, TARGET)


def test_200_gut_rows_in_100_deep_trees(race):
    X, y = gut()
    # woodelf's work grows exponentially with the depth.
    race_values(race, RandomForestClassifier(100, random_state=0).fit(X, y), X[:200], with_woodelf=False)


@pytest.mark.parametrize("library", ["XGBoost", "LightGBM"])
@pytest.mark.filterwarnings("ignore:LightGBM binary")
def test_all_gut_rows_in_300_boosted_trees(race, library):
    X, y = gut()
    kind = xgb.XGBClassifier if library == "XGBoost" else lgb.LGBMClassifier
    model = kind(n_estimators=300, learning_rate=0.05, n_jobs=1, verbosity=-(library == "LightGBM"))
    race_values(race, model.fit(X, y), X)


@pytest.mark.parametrize("n_rows", [100, 20_000])
def test_ten_features_in_100_boosted_trees(race, n_rows):
    X, y = make_friedman1(20_000, noise=1, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    race_values(race, xgb.XGBRegressor(n_estimators=100, n_jobs=1).fit(X[:10_000], y[:10_000]), X[:n_rows])
