"""Independence tests and single trees, beside NumPy and partykit."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

import hohkit as hk
from shared_data import shared_path, shared_xy

ASYMPTOTIC = {"test": "asymptotic", "scores": "raw", "n_jobs": 1}
AS_FACTOR = "d$y <- factor(d$y)"


def gut():
    return shared_xy("gut/abundance.csv.gz", "methanogens")


def pathways():
    X, y = shared_xy("methanogens/pathways.csv.gz", "Mtbc")
    return X.loc[:, "1CMET2_PWY_N10_formyl_tetrahydrofolate_biosynthesis":], y


def simulated(n_rows, n_features=20):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")
    return X, X["x0"] + X["x1"] * (X["x2"] > 0) + rng.normal(size=n_rows), rng


@pytest.mark.parametrize(
    "data", [gut, pathways, lambda: simulated(200, 10)[:2]], ids=["gut", "pathways", "small"]
)
def test_independence(race, data):
    X, y = data()
    baseline, arrays = (
        runpy.run_path(shared_path("baselines.py"))["permutation_test"],
        (X.to_numpy(), y.to_numpy()),
    )
    race(lambda: hk.independence_test(X, y, n_jobs=1), {"NumPy": lambda: baseline(*arrays)}, 4)


@pytest.mark.parametrize("design", ["blocks", "sample_weight", "groups"])
def test_900_levels_on_100000_rows(race, design):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"x": pd.Categorical(rng.integers(900, size=100_000))}), rng.normal(size=100_000)
    values = {
        "blocks": rng.integers(10, size=len(y)),
        "sample_weight": rng.uniform(0.5, 1.5, len(y)),
        "groups": rng.integers(20_000, size=len(y)),
    }[design]
    race(lambda: hk.independence_test(X, y, n_jobs=1, **{design: values}), {})


@pytest.mark.parametrize(
    ("options", "target"), [(ASYMPTOTIC, 50), ({"n_jobs": 1}, 4)], ids=["asymptotic", "default"]
)
def test_gut_tree(race, r_seconds, options, target):
    X, y = gut()
    peer = r_seconds("partykit", "ctree(y ~ ., d)", X.assign(y=y), AS_FACTOR)
    race(lambda: hk.ConditionalTreeClassifier(**options).fit(X, y), {"partykit": peer}, target)


@pytest.mark.parametrize(
    ("options", "target"), [(ASYMPTOTIC, 10), ({"n_jobs": 1}, 10)], ids=["asymptotic", "default"]
)
def test_tree_200000_by_20(race, r_seconds, options, target):
    X, y, _ = simulated(200_000)
    peer = r_seconds("partykit", "ctree(y ~ ., d)", X.assign(y=y > 0), AS_FACTOR)
    race(lambda: hk.ConditionalTreeClassifier(**options).fit(X, y > 0), {"partykit": peer}, target)


@pytest.mark.parametrize("test", ["asymptotic", "auto"])
@pytest.mark.parametrize(
    "kind", ["regression", "survival", "20 classes", "categories", "missing", "weights", "blocks, 1000 rows"]
)
def test_tree_5000_by_20(race, r_seconds, kind, test):
    # With blocks, partykit takes a minute on all rows.
    X, y, rng = simulated(1000 if "blocks" in kind else 5000)
    tree, extra, setup, formula, arguments = hk.ConditionalTreeRegressor, {}, "", "y ~ .", ""
    if kind == "survival":
        y = pd.DataFrame({"y": rng.exponential(np.exp(y)), "event": rng.integers(2, size=len(y))})
        tree, formula = hk.ConditionalSurvivalTree, "survival::Surv(y, event) ~ ."
    elif kind == "20 classes":
        tree, y, setup = hk.ConditionalTreeClassifier, pd.qcut(y, 20, labels=False), AS_FACTOR
    elif kind == "categories":
        X = X.apply(lambda column: "level " + pd.qcut(column, 10, labels=False).astype(str))
    elif kind == "missing":
        X = X.mask(rng.random(X.shape) < 0.2)
    elif kind != "regression":
        codes = rng.integers(1, 4, len(y))
        extra = {"sample_weight" if kind == "weights" else "blocks": codes}
        setup = "w <- d$w; d$w <- NULL"
        arguments = "weights = w," if kind == "weights" else "cluster = factor(w),"
    frame = X.join(y if kind == "survival" else y.rename("y")).assign(**{"w": codes} if extra else {})
    # partykit's shuffles are slow, so it gets 199 of them against hohkit's 9,999.
    control = 'testtype = "MonteCarlo", nresample = 199' if test == "auto" else ""
    peer = r_seconds(
        "partykit", f"ctree({formula}, d, {arguments} control = ctree_control({control}))", frame, setup
    )
    name = "partykit with 199 shuffles" if test == "auto" else "partykit"
    race(lambda: tree(test=test, weighting="counts", n_jobs=1).fit(X, y, **extra), {name: peer})


@pytest.mark.parametrize("work", ["independence", "default tree", "asymptotic tree", "forest"])
def test_two_threads(race, work):
    X, y = gut()
    tall, number, _ = simulated(200_000)
    call = {
        "independence": lambda n_jobs: hk.independence_test(X, y, n_jobs=n_jobs),
        "default tree": lambda n_jobs: hk.ConditionalTreeClassifier(n_jobs=n_jobs).fit(X, y),
        "asymptotic tree": lambda n_jobs: hk.ConditionalTreeRegressor(test="asymptotic", n_jobs=n_jobs).fit(
            tall, number
        ),
        "forest": lambda n_jobs: hk.ConditionalForestClassifier(n_jobs=n_jobs).fit(X, y),
    }[work]
    race(lambda: call(2), {"one thread": lambda: call(1)}, 1.7)


def test_tree_on_a_million_rows(race):
    X, y, _ = simulated(1_000_000)
    race(lambda: hk.ConditionalTreeClassifier(n_jobs=1).fit(X, y > 0), {})


def test_tree_on_sparse_2000_by_100000(race):
    X = sparse.random_array((2000, 100_000), density=0.01, format="csc", rng=np.random.default_rng(0))
    y = X[:, :3].sum(axis=1) > 0
    race(lambda: hk.ConditionalTreeClassifier(n_jobs=1).fit(X, y), {})


@pytest.mark.parametrize("n_rows", [1, 1_000_000])
def test_tree_prediction(race, n_rows):
    X, y, _ = simulated(20_000 + n_rows)
    ours = hk.ConditionalTreeRegressor(n_jobs=1).fit(X[:20_000], y[:20_000])
    theirs = DecisionTreeRegressor(max_leaf_nodes=ours.n_leaves_).fit(X[:20_000], y[:20_000])
    new = X[20_000:]
    race(lambda: ours.predict(new), {"scikit-learn": lambda: theirs.predict(new)})
