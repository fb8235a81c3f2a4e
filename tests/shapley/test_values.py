"""The values, against their definition and against other libraries."""

from fractions import Fraction
from itertools import combinations

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import hohkit as hk
from mixed_tables import mixed_table
from shapley import definition

RESPONSES = {
    "number": lambda y: y,
    "counts": lambda y: np.exp(y / 4).round(),
    "numbers": lambda y: np.c_[y, y**2],
    "two": lambda y: (y > 0).astype(int),
    "three": lambda y: np.digitize(y, [-1, 1]),
    "labels": lambda y: np.c_[y > 0, abs(y) > 1].astype(int),
    "survival": lambda y: np.c_[np.exp(y), np.arange(len(y)) % 4 > 0],
}
FEW = {"n_estimators": 6, "random_state": 0}
LIGHT = FEW | {"verbose": -1, "n_jobs": 1, "min_child_samples": 4}


def assert_as_defined(model, X):
    pairs = list(combinations(range(X.shape[1]), 2))
    found, worths = hk.shapley(model, X, pairs), definition.worths(model, X)
    values = np.stack([definition.index(worths, j) for j in range(X.shape[1])], axis=1)
    joint = np.stack([definition.index(worths, *pair) / 2 for pair in pairs], axis=1)
    assert abs(values).max() > 1e-3
    np.testing.assert_allclose(found.values, values.squeeze(), atol=1e-12)
    np.testing.assert_allclose(found.interaction_values, joint.squeeze(), atol=1e-12)
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), found.prediction, atol=1e-12)
    return found


def named(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(
    ("model", "response", "scale"),
    [
        (DecisionTreeRegressor(), "number", "prediction"),
        (ensemble.RandomForestRegressor(**FEW), "numbers", "prediction"),
        (ensemble.RandomForestClassifier(**FEW), "two", "probability"),
        (ensemble.ExtraTreesClassifier(**FEW), "three", "probability"),
        (ensemble.GradientBoostingClassifier(**FEW), "two", "log-odds"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "three", "score"),
        (
            ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5),
            "counts",
            "log of the prediction",
        ),
        (xgb.XGBClassifier(**FEW), "two", "log-odds"),
        (xgb.XGBClassifier(**FEW), "three", "score"),
        (lgb.LGBMClassifier(**LIGHT), "two", "log-odds"),
        (lgb.LGBMRegressor(**LIGHT), "number", "prediction"),
    ],
    ids=named,
)
def test_values_are_those_of_the_shap_package(numbers, model, response, scale):
    shap, (X, y) = pytest.importorskip("shap"), numbers
    if not isinstance(model, ensemble.GradientBoostingClassifier):
        X = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    model.fit(X, RESPONSES[response](y), sample_weight=1 + np.arange(len(y)) % 3)
    found, peer = assert_as_defined(model, X[:70]), shap.TreeExplainer(model)
    values, joint = peer.shap_values(X[:70]), peer.shap_interaction_values(X[:70])
    base, joint = np.squeeze(peer.expected_value), joint[:, *np.triu_indices(5, 1)]
    if values.ndim > found.values.ndim:
        values, base, joint = values[..., 1], base[1], joint[..., 1]
    np.testing.assert_allclose(found.values, values, atol=1e-5)
    np.testing.assert_allclose(found.base_value, base, atol=1e-5)
    np.testing.assert_allclose(found.interaction_values, joint, atol=1e-5)
    assert found.scale == scale


@pytest.mark.parametrize(
    ("model", "response", "outputs"),
    [
        (ensemble.AdaBoostClassifier(**FEW), "three", [0, 1, 2]),
        (ensemble.BaggingClassifier(max_features=3, bootstrap_features=True, **FEW), "two", None),
        (ensemble.RandomForestClassifier(**FEW), "labels", [(0, 0), (0, 1), (1, 0), (1, 1)]),
        (xgb.XGBClassifier(**FEW), "labels", [0, 1]),
        (xgb.XGBRegressor(multi_strategy="multi_output_tree", **FEW), "numbers", [0, 1]),
        (xgb.XGBRegressor(booster="dart", rate_drop=0.5, **FEW), "number", None),
        (lgb.LGBMRegressor(zero_as_missing=True, **LIGHT), "number", None),
    ],
    ids=named,
)
def test_other_models_follow_the_definition(numbers, model, response, outputs):
    X, y = numbers
    found = assert_as_defined(model.fit(X, RESPONSES[response](y)), X[:30])
    assert found.outputs == outputs
    assert found.to_frame().shape == (30, 5 * len(outputs or [0]))


@pytest.mark.parametrize(
    ("model", "response", "method"),
    [
        (hk.ConditionalTreeClassifier(), "three", "predict_proba"),
        (hk.ConditionalTreeRegressor(), "numbers", "predict"),
        (hk.ConditionalSurvivalTree(), "survival", "predict_risk"),
        (hk.ConditionalForestClassifier(4), "three", "predict_proba"),
        (hk.ConditionalForestRegressor(4), "number", "predict"),
    ],
    ids=named,
)
def test_own_models_need_no_data(model, response, method, tmp_path):
    X, y = mixed_table(0)
    model.fit(X, RESPONSES[response](y.to_numpy() - 1))
    new = X[:20].assign(site=X["site"][:20].replace("b", "unseen"))
    found = assert_as_defined(model, new)
    np.testing.assert_allclose(found.prediction, getattr(model, method)(new), atol=1e-12)
    hk.save(model, tmp_path / "model")
    np.testing.assert_array_equal(hk.shapley(hk.load(tmp_path / "model"), new).values, found.values)


@pytest.mark.parametrize("n_levels", [4, 150])
def test_categories_are_as_the_libraries_own(n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, n_levels, size=(1500, 2))
    X = pd.DataFrame({at: pd.Categorical.from_codes(codes[:, at], range(n_levels)) for at in (0, 1)})
    X = X.rename(columns=str).assign(x=rng.normal(size=1500))
    y = np.sin(codes * 7).prod(axis=1) + X["x"] * (codes[:, 0] % 2)
    light = lgb.LGBMRegressor(min_data_per_group=5, cat_smooth=1, **LIGHT).fit(X, y)
    np.testing.assert_allclose(
        hk.shapley(light, X).values, light.predict(X, pred_contrib=True)[:, :-1], atol=1e-12
    )
    extreme = xgb.XGBRegressor(enable_categorical=True, **FEW).fit(X, y)
    own = extreme.get_booster().predict(xgb.DMatrix(X, enable_categorical=True), pred_contribs=True)
    np.testing.assert_allclose(hk.shapley(extreme, X).values, own[:, :-1], atol=1e-5)


def test_a_pipeline_is_explained_in_the_users_columns():
    X, y = mixed_table(0)
    X = X[["day", "site", "gaps", "number"]]
    amounts = make_pipeline(SimpleImputer(add_indicator=True), FunctionTransformer(np.negative))
    steps = make_column_transformer(
        (StandardScaler(), ["number"]), (OneHotEncoder(sparse_output=False), ["site"]), (amounts, ["gaps"])
    )
    model = make_pipeline(steps, ensemble.RandomForestRegressor(**FEW)).fit(X, y)
    used, found = assert_as_defined(model, X.iloc[:, 1:]), hk.shapley(model, X)
    np.testing.assert_array_equal(found.values, np.c_[np.zeros(len(X)), used.values])
    np.testing.assert_allclose(found.prediction, model.predict(X))
    # Which levels and gaps the other rows have must not matter.
    for row in range(12):
        np.testing.assert_allclose(
            hk.shapley(model, X[row : row + 1]).values[0], found.values[row], atol=1e-13
        )


def test_sparse_rows_are_as_dense_ones_but_in_xgboost(numbers):
    X, y = numbers
    table, forest = sparse.csr_array(X), ensemble.RandomForestRegressor(**FEW).fit(X, y)
    np.testing.assert_array_equal(hk.shapley(forest, table).values, hk.shapley(forest, X).values)
    table.data[::9] = 0
    booster = xgb.train({}, xgb.DMatrix(table, y), 6)
    own = booster.predict(xgb.DMatrix(table), pred_contribs=True)
    np.testing.assert_allclose(hk.shapley(booster, table).values, own[:, :-1], atol=1e-5)


def chain(features, sizes, values):
    """A node table in which each split sends 1 to a leaf, and 0 on to the next."""
    n = len(features)
    splits = {
        "node": range(n),
        "left": range(1, n + 1),
        "right": range(n + 1, 2 * n + 1),
        "feature": features,
    }
    leaves = {"node": [*range(n + 1, 2 * n + 1), n], "cover": sizes, "value": values}
    return pd.concat([pd.DataFrame(splits).assign(threshold=0.5), pd.DataFrame(leaves)]).assign(tree=0)


@pytest.mark.parametrize("depth", [60, 2000])
def test_a_path_of_very_many_features_loses_no_digits(depth):
    # Each split keeps 9 in 10, and only the last leaf has a value, so by symmetry all get equal shares.
    kept = Fraction(9, 10)
    sizes = [float(kept**level / 10) for level in range(depth)] + [float(kept**depth)]
    names = [f"f{at}" for at in range(depth)]
    found = hk.shapley(chain(names, sizes, [0] * depth + [1]), pd.DataFrame([[0] * depth], columns=names))
    np.testing.assert_allclose(found.values, float((1 - kept**depth) / depth), rtol=1e-11)


def test_a_path_far_deeper_than_any_stack():
    rng, depth = np.random.default_rng(0), 30_000
    nodes = chain(rng.choice(list("abc"), depth), rng.random(depth + 1), rng.normal(size=depth + 1))
    X = pd.DataFrame(rng.integers(2, size=(20, 3)), columns=list("abc"))
    found = hk.shapley(nodes, X)
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), found.prediction, atol=1e-11)


def test_no_bit_depends_on_threads_layout_or_the_other_rows(numbers):
    X, y = numbers
    model = ensemble.RandomForestRegressor(**FEW).fit(X, y)
    whole = hk.shapley(model, X, n_jobs=1).values
    np.testing.assert_array_equal(hk.shapley(model, np.asfortranarray(X), n_jobs=3).values, whole)
    np.testing.assert_array_equal(hk.shapley(model, X[::-7]).values, whole[::-7])
