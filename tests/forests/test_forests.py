import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hohkit as hk
from mixed_tables import mixed_table
from shared_data import shared_xy

Classifier, Regressor = hk.ConditionalForestClassifier, hk.ConditionalForestRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_defaults_reach_the_gut_datas_mark():
    X, y = shared_xy("gut/abundance.csv.gz", "methanogens")
    assert roc_auc_score(y, Classifier().fit(X, y).oob_decision_function_[:, 1]) >= 0.90


def test_regression_keeps_up_with_scikit_learn():
    X, y = make_friedman1(500, noise=1, random_state=0)
    peer = RandomForestRegressor(100, oob_score=True, random_state=0).fit(X, y)
    assert Regressor(100).fit(X, y).oob_score_ > peer.oob_score_ - 0.01


def test_predictions_average_the_leaves():
    X, y = load_wine(return_X_y=True)
    forest = Classifier(20, sample_fraction=1, min_samples_leaf=9).fit(X, y)
    by_tree = [pd.get_dummies(y).groupby(leaves).transform("mean") for leaves in forest.apply(X).T]
    np.testing.assert_allclose(forest.predict_proba(X), np.mean(by_tree, axis=0))
    assert np.isnan(forest.oob_score_)


@pytest.mark.parametrize("options", [{}, {"bootstrap": True}, {"balanced": True}, {"max_features": None}])
def test_out_of_bag_predictions_know_nothing_of_their_own_row(rng, options):
    X, y = rng.normal(size=(600, 4)), rng.random(600) < 0.3
    forest = Classifier(100, **options).fit(X, y)
    assert roc_auc_score(y, forest.predict_proba(X)[:, 1]) > 0.95
    assert roc_auc_score(y, forest.oob_decision_function_[:, 1]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("balanced", [False, True])
def test_groups_keep_a_persons_samples_out_of_bag_together(rng, balanced):
    person = np.repeat(np.arange(150), 4)
    X, y = (
        rng.normal(size=(150, 5))[person] + 0.01 * rng.normal(size=(600, 5)),
        (rng.random(150) < 0.4)[person],
    )
    forest = Classifier(100, balanced=balanced)
    assert roc_auc_score(y, forest.fit(X, y).oob_decision_function_[:, 1]) > 0.95
    assert roc_auc_score(y, forest.fit(X, y, groups=person).oob_decision_function_[:, 1]) < 0.65


def test_balanced_trees_see_equally_many_of_each_class(rng):
    y = rng.choice(3, 500, p=[0.85, 0.1, 0.05])
    stumps = Classifier(5, balanced=True, max_depth=0).fit(rng.normal(size=(500, 2)), y)
    np.testing.assert_allclose(stumps.predict_proba([[0, 0]]), 1 / 3)


def test_oob_picks_many_features_where_few_matter(rng):
    X = rng.normal(size=(200, 400))
    forest = Classifier(60, max_features="oob").fit(X, X[:, 0] > 0)
    assert forest.max_features_ > 100
    assert forest.max_features_losses_[forest.max_features_] < forest.max_features_losses_[20]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("leaves", ["small", "large", "repeated"])
def test_quantiles_match_their_definition(rng, leaves, weighted):
    X = rng.integers(2, size=(2100, 2)) if leaves == "repeated" else rng.random((2100, 3))
    y = np.maximum(X[:, 0] + rng.normal(size=2100), 0)[:2000]
    X, new, given = X[:2000], X[2000:], rng.lognormal(size=2000) if weighted else np.ones(2000)
    forest = Regressor(30, min_samples_leaf=250 if leaves == "large" else 5).fit(X, y, given)
    together = (forest.apply(new)[:, None] == forest.apply(X)) * given[:, None]
    weights = (together / together.sum(axis=1, keepdims=True)).sum(axis=2)
    wanted = [0, 0.1137, 0.5371, 0.9219, 1]
    expected = [
        np.quantile(y[row > 0], wanted, weights=row[row > 0], method="inverted_cdf") for row in weights
    ]
    np.testing.assert_allclose(forest.predict_quantiles(new, wanted), expected, atol=1e-12)
    assert forest.predict_quantiles(new, 0.5).shape == (100,)


def test_quantiles_cover_new_rows(rng):
    X = rng.random((3000, 4))
    y = 3 * X[:, 0] + (0.2 + X[:, 1]) * rng.normal(size=3000)
    low, high = Regressor(200).fit(X[:1500], y[:1500]).predict_quantiles(X[1500:], [0.05, 0.95]).T
    assert ((low <= y[1500:]) & (y[1500:] <= high)).mean() == pytest.approx(0.9, abs=0.04)


def test_sparse_input_grows_the_same_forest(rng):
    X = sparse.random_array((400, 60), density=0.05, rng=rng, data_sampler=rng.standard_normal)
    y = X @ rng.normal(size=60)
    assert np.allclose(
        Regressor(20).fit(X, y).predict(X), Regressor(20).fit(X.toarray(), y).predict(X.toarray())
    )


def test_heavy_rows_are_left_out_of_the_score_with_a_warning():
    X, y = mixed_table(0)
    with pytest.warns(UserWarning, match="10 rows are in every tree"):
        forest = Regressor(50, weighting="counts").fit(X, y, np.where(X.index < 10, 100, 1))
    assert np.isnan(forest.oob_prediction_).sum() == 10
    assert forest.oob_score_ > 0.3


def test_works_with_scikit_learns_tools():
    X, y = mixed_table(0)
    search = GridSearchCV(Classifier(20), {"min_samples_leaf": [1, 140]}, cv=3).fit(X, y > 1)
    assert search.best_params_ == {"min_samples_leaf": 1}
    assert (np.diff(partial_dependence(search, X, ["number"], grid_resolution=3)["average"][0]) > 0).all()
    numbers = X[["count", "gaps", "number"]]
    pipeline = make_pipeline(SelectFromModel(Regressor(50), max_features=1), Regressor(20)).fit(numbers, y)
    assert pipeline[0].get_feature_names_out().tolist() == ["number"]


def test_pickles_with_its_importance_and_ignores_later_changes_to_the_data():
    X, y = load_wine(return_X_y=True)
    forest, original = Classifier(30).fit(X, y), X.copy()
    copy = pickle.loads(pickle.dumps(forest))
    X[:] = 0
    assert (copy.predict_proba(original) == forest.predict_proba(original)).all()
    pd.testing.assert_frame_equal(copy.permutation_importance(), forest.permutation_importance())


@pytest.mark.parametrize("kind", [hk.ConditionalForestClassifier, hk.ConditionalForestRegressor])
def test_out_of_bag_results_are_those_of_the_last_fit_whenever_they_are_read(kind):
    X = np.random.default_rng(0).normal(size=(80, 3))
    first, last = (X[:, 0] > 0) * 1, (X[:60, 1] > 0) * 1
    expected, forest = kind(30).fit(X[:60], last), kind(30)
    assert not hasattr(forest, "oob_score_")
    assert len(forest.fit(X, first).oob_prediction_) == 80
    unread = pickle.dumps(forest.fit(X[:60], last))
    assert forest.without_rows().oob_score_ == expected.oob_score_
    assert not hasattr(forest.without_rows(), "oob_prediction_")
    np.testing.assert_array_equal(pickle.loads(unread).oob_prediction_, expected.oob_prediction_)
