"""Classes, columns, pairs and refusals."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import ensemble

import hohkit as hk

X, y = hk.datasets.make_interactions(600)
NODES = pd.DataFrame(
    {
        "tree": 0,
        "node": [0, 1, 2],
        "left": [1, None, None],
        "right": [2, None, None],
        "feature": ["V1", None, None],
        "threshold": [0.0, None, None],
    }
)


@pytest.fixture(scope="module")
def forest():
    return hk.ConditionalForestClassifier(30).fit(X, y)


@pytest.mark.parametrize(
    "model", [hk.ConditionalForestClassifier(5), lgb.LGBMClassifier(n_estimators=5, verbose=-1)]
)
def test_the_case_is_explained_and_not_the_control(model):
    model.fit(X, np.where(y, "case", "control"))
    case, control = hk.shapley(model, X), hk.shapley(model, X, positive="Control")
    assert (case.positive, control.positive) == ("case", "control")
    np.testing.assert_array_equal(case.values, -control.values)
    for found, chance in zip((case, control), model.predict_proba(X).T, strict=True):
        expected = chance if found.scale == "probability" else np.log(chance / (1 - chance))
        np.testing.assert_allclose(found.prediction, expected, atol=1e-12)
        np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), expected, atol=1e-12)


def test_one_of_several_classes():
    features = X.drop(columns="group")
    model = hk.ConditionalForestClassifier(5).fit(features, X["group"])
    every, one = hk.shapley(model, features), hk.shapley(model, features, positive="c")
    assert (every.outputs, every.positive, one.outputs, one.positive) == (list("abcd"), None, None, "c")
    np.testing.assert_array_equal(every.values[..., 2], one.values)
    pd.testing.assert_frame_equal(every.to_frame()["c"], one.to_frame())
    pd.testing.assert_frame_equal(every.local_effects(output="c"), one.local_effects())


def test_values_follow_the_columns_of_x(forest):
    plain = hk.shapley(forest, X).to_frame()
    other = X.iloc[:, ::-1].assign(name="text")
    pd.testing.assert_frame_equal(hk.shapley(forest, other).to_frame(), plain.iloc[:, ::-1].assign(name=0.0))
    polar = pl.from_pandas(X.astype({"group": str}))
    np.testing.assert_array_equal(hk.shapley(forest, polar).values, plain)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csc_array])
def test_a_later_change_to_x_changes_nothing(numbers, form):
    table, response = form(numbers[0]), numbers[1]
    model = ensemble.RandomForestRegressor(3).fit(table, response)
    expected, found = model.predict(table), hk.shapley(model, table)
    (table.data if form is sparse.csc_array else getattr(table, "iloc", table))[:] = 0
    np.testing.assert_allclose(found.prediction, expected)


def test_an_explanations_pairs(forest):
    explanation = hk.explain(forest, X, y, resamples=10)
    edges = {frozenset(pair) for pair in explanation.edges[["feature_a", "feature_b"]].to_numpy()}
    found = hk.shapley(forest, X, pairs=explanation.edges)
    assert sorted(map(set, found.pairs), key=sorted) == sorted(map(set, edges), key=sorted)
    assert found.interaction_values.shape == (len(X), len(edges))
    assert "group" in found.interactions.iloc[0].tolist()
    assert hk.shapley(forest, X, explanation).pairs == found.pairs
    assert len(hk.shapley(forest, X, explanation.interactions).pairs) == len(explanation.interactions) > 0
    assert hk.shapley(forest, X, explanation.edges[:0]).interaction_values.shape == (len(X), 0)


def test_the_interactions_of_one_hot_columns_add_up():
    table = pd.get_dummies(X)
    model = ensemble.RandomForestClassifier(10, random_state=0).fit(table, y)
    apart = hk.shapley(model, table, [("V3", f"group_{level}") for level in "abcd"]).interaction_values
    joined = hk.shapley(model, table, [("group", "V3"), ("V3", "group")]).interaction_values
    np.testing.assert_allclose(joined, apart.sum(axis=1, keepdims=True), atol=1e-14)


def test_a_node_table_without_sizes_counts_given_rows():
    nodes = NODES.assign(value_present=[None, 0.2, 0.6], value_absent=[None, 0.8, 0.4])
    with pytest.raises(ValueError, match="cover_from="):
        hk.shapley(nodes, X)
    found, left = hk.shapley(nodes, X[:9], cover_from=X), X["V1"] <= 0
    assert (found.positive, found.scale) == ("present", "probability")
    assert found.base_value == pytest.approx(0.6 - 0.4 * left.mean())
    np.testing.assert_allclose(found.to_frame()["V1"], np.where(left[:9], 0.2, 0.6) - found.base_value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": [("V1", "v2")]}, "Did you mean 'V2'"),
        ({"pairs": ("V1", "V2")}, "must be two features"),
        ({"pairs": [("V1", "V1")]}, "two different"),
        ({"pairs": [(0, 99)]}, "no column 99"),
        ({"pairs": X}, "feature_a"),
        ({"pairs": "all"}, "list of pairs"),
        ({"positive": "sick"}, "no class 'sick'"),
        ({"X": X.drop(columns="V3")}, "lacks the column 'V3'"),
        ({"X": X[:0]}, "no rows"),
        ({"X": X.assign(V2=np.inf)}, "'V2' contains infinity"),
        ({"X": sparse.coo_array((10**6, 10**5))}, "past the limit"),
        ({"model": hk.ConditionalForestClassifier()}, "not fitted"),
        ({"model": NODES}, "no column 'value'"),
        ({"model": NODES.assign(value=1, cover=[1, 2, -1])}, "negative weight"),
        ({"model": NODES.assign(value=1, n=1), "positive": 1}, "one number"),
        ({"model": ensemble.AdaBoostRegressor(n_estimators=2).fit(X[["V1"]], y)}, "median"),
    ],
)
def test_bad_input_names_its_cause(forest, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        hk.shapley(**{"model": forest, "X": X} | options)
