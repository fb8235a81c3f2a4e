"""Noise must split about alpha of the time, and real effects must be found."""

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_xy

QUICK = {"max_depth": 1, "n_permutations": 319}


@pytest.fixture(scope="module")
def gut():
    return np.asfortranarray(shared_xy("gut/abundance.csv.gz", "methanogens")[0])


def split_rate(estimator, draw, runs, **options):
    """The share of stumps that split. `draw(rng)` gives the arguments of `fit`."""
    fits = (
        estimator(**QUICK | options, random_state=run).fit(*draw(np.random.default_rng(run)))
        for run in range(runs)
    )
    return np.mean([fit.n_leaves_ > 1 for fit in fits])


def above_median_of_a_common_taxon(gut, rng):
    taxon = gut[:, rng.choice(np.flatnonzero((gut > 0).mean(axis=0) > 0.8))]
    return taxon > np.median(taxon)


def test_a_rare_class_of_noise_seldom_splits_the_gut_data(gut):
    def draw(rng):
        return gut, rng.random(len(gut)) < 0.05

    assert 0.01 <= split_rate(hk.ConditionalTreeClassifier, draw, 120) <= 0.1
    assert split_rate(hk.ConditionalTreeClassifier, draw, 30, test="asymptotic", scores="raw") > 0.25


def test_log_normal_noise_seldom_splits_the_gut_data(gut):
    assert (
        0.01
        <= split_rate(hk.ConditionalTreeRegressor, lambda rng: (gut, rng.lognormal(size=len(gut))), 120)
        <= 0.1
    )


def test_a_doubled_response_is_found(gut):
    def draw(rng):
        return gut, rng.lognormal(size=len(gut)) * (1 + above_median_of_a_common_taxon(gut, rng))

    assert split_rate(hk.ConditionalTreeRegressor, draw, 20) >= 0.9


def test_a_lifted_class_is_found(gut):
    def draw(rng):
        return gut, rng.random(len(gut)) < np.where(above_median_of_a_common_taxon(gut, rng), 0.08, 0.02)

    assert split_rate(hk.ConditionalTreeClassifier, draw, 30) > 0.55


def test_large_nodes_still_shuffle_sparse_features_against_a_rare_class():
    X = np.asfortranarray(np.random.default_rng(0).random((12_000, 40)) < 0.001, dtype=float)

    def draw(rng):
        return X, rng.random(len(X)) < 0.005

    assert split_rate(hk.ConditionalTreeClassifier, draw, 80, min_leaf_fraction=0) <= 0.11
    assert split_rate(hk.ConditionalTreeClassifier, draw, 20, min_leaf_fraction=0, test="asymptotic") > 0.5


def test_large_nodes_use_the_tail_where_it_is_safe():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    assert hk.ConditionalTreeClassifier(max_depth=1).fit(X, y).splits_["test"].tolist() == ["asymptotic"]


@pytest.mark.parametrize(("n_rows", "test"), [(9000, "permutation"), (11_000, "asymptotic")])
def test_only_large_tables_use_the_tail_in_nodes_of_middling_size(n_rows, test):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    y = 9 * (X[:, 0] > 0) + X[:, 1] + rng.normal(size=n_rows)
    assert hk.ConditionalTreeRegressor(max_depth=2).fit(X, y).splits_["test"].tolist() == [test] * 3


def test_rows_of_unknown_groups_are_not_taken_as_independent():
    def draw(rng):
        people = rng.permutation(np.repeat(np.arange(40), 8))
        X = pd.DataFrame(rng.normal(size=(40, 5))[people] + 0.3 * rng.normal(size=(320, 5)))
        names = np.where(people < 10, "unknown", np.char.add("P", people.astype(str)))
        vars(X)["metadata"] = pd.DataFrame({"subject_id": names})
        return X, rng.normal(size=40)[people] + 0.5 * rng.normal(size=320)

    with pytest.warns(UserWarning, match="80 rows with no subject_id"):
        assert split_rate(hk.ConditionalTreeRegressor, draw, 60) <= 0.15


@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize("kind", ["number", "category"])
def test_a_feature_known_only_in_atypical_rows_keeps_its_error_rate(kind, blocked):
    def draw(rng):
        known = rng.random(400) < 0.2
        x = pd.Series(rng.normal(size=400) if kind == "number" else rng.choice(list("abc"), 400)).where(known)
        y = rng.random(400) < np.where(known, 0.5, 0.03)
        return x.to_frame(), y, None, rng.integers(3, size=400) if blocked else None

    # Within blocks the test is conservative here.
    assert (0 if blocked else 0.015) <= split_rate(hk.ConditionalTreeClassifier, draw, 200) <= 0.09


def test_importance_weights_related_to_the_response_keep_the_error_rate():
    def draw(rng):
        weights = np.exp(rng.uniform(0, np.log(80), 250))
        return rng.normal(size=(250, 5)), rng.random(250) < np.where(weights > 20, 0.5, 0.08), weights

    assert 0.015 <= split_rate(hk.ConditionalTreeClassifier, draw, 250) <= 0.09


@pytest.mark.parametrize(("effect", "lowest", "highest"), [(0, 0.015, 0.09), (1.2, 0.8, 1)])
def test_groups_whose_rows_agree_keep_error_rate_and_power(effect, lowest, highest):
    def draw(rng):
        groups = np.repeat(np.arange(80), rng.geometric(0.25, 80))
        X = np.c_[rng.integers(2, size=(80, 4))[groups], rng.normal(size=len(groups))]
        y = effect * X[:, 0] + rng.normal(size=80)[groups] + 0.5 * rng.normal(size=len(groups))
        return X, y, None, None, groups

    assert lowest <= split_rate(hk.ConditionalTreeRegressor, draw, 200) <= highest
