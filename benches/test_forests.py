"""Forests, beside oneDAL, scikit-learn, ranger and party.

Snap ML and YDF are slower than the fastest of these at every fit, and so are not raced.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import hohkit as hk
from shared_data import shared_xy

Classifier, Regressor = hk.ConditionalForestClassifier, hk.ConditionalForestRegressor
SPLIT_XY = "x <- d[names(d) != 'y']; y <- d$y"


def in_12_levels(X):
    return pd.DataFrame(X).apply(lambda column: "level " + pd.qcut(column, 12, labels=False).astype(str))


def onedal_forest(classify, trees, **options):
    from sklearnex import ensemble

    return (ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor)(
        trees, n_jobs=1, **options
    )


@pytest.fixture
def race_fit(race, r_seconds, onedal):
    def run(X, y, trees, target=2, options=None, ranger=""):
        classify, options = y.dtype.kind != "f", options or {}
        ours, theirs = (
            (Classifier, RandomForestClassifier) if classify else (Regressor, RandomForestRegressor)
        )
        response = "factor(y)" if classify else "y"
        call = f"ranger(x = x, y = {response}, num.trees = {trees}, num.threads = 1, verbose = FALSE{ranger})"
        frame, labels = pd.DataFrame(X), pd.factorize(y)[0] if classify else y
        # The peers get ready numbers in their own precision, and take levels as ordered, as ranger does.
        codes = {
            name: pd.factorize(text, sort=True)[0]
            for name, text in frame.select_dtypes(exclude="number").items()
        }
        numbers = np.ascontiguousarray(pd.DataFrame(codes) if codes else frame, np.float32)
        same = ({} if classify else {"max_features": 0.5, "min_samples_split": 5}) | options
        peers = {
            "scikit-learn": lambda: theirs(trees, **same).fit(numbers, labels),
            "ranger": r_seconds("ranger", call, frame.assign(y=y), SPLIT_XY),
        }
        if not np.isnan(numbers).any():
            peers["oneDAL"] = lambda: onedal_forest(classify, trees, **same).fit(numbers, labels)
        race(lambda: ours(trees, n_jobs=1, **options).fit(X, y), peers, target)

    return run


def test_gut_leaves_of_7(race_fit):
    options = {"max_features": 35, "min_samples_split": 20, "min_samples_leaf": 7}
    ranger = ", mtry = 35, min.node.size = 20, min.bucket = 7"
    race_fit(*shared_xy("gut/abundance.csv.gz", "methanogens"), 500, 5, options, ranger)


def test_gut_defaults(race_fit):
    race_fit(*shared_xy("gut/abundance.csv.gz", "methanogens"), 500, 6)


@pytest.mark.parametrize("kind", ["classes", "regression"])
def test_100000_by_30_with_10_trees(race_fit, kind):
    if kind == "classes":
        X, y = make_classification(100_000, 30, n_informative=10, random_state=0)
    else:
        X, y = make_friedman1(100_000, 30, noise=1, random_state=0)
    race_fit(X, y, 10, 4)


@pytest.mark.parametrize("kind", ["150 rows", "20 classes", "categories", "missing", "numbers", "wide"])
def test_100_trees(race_fit, kind):
    n_rows, n_features = {"150 rows": (150, 10), "wide": (300, 5000)}.get(kind, (5000, 30))
    n_classes = 20 if kind == "20 classes" else 2
    X, y = make_classification(n_rows, n_features, n_informative=8, n_classes=n_classes, random_state=0)
    if kind == "categories":
        X = in_12_levels(X)
    elif kind == "missing":
        X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    race_fit(X, y, 100)


def test_12_levels_beside_ranger(race, r_seconds):
    X, y = make_classification(5000, 30, n_informative=8, random_state=0)
    X, call = (
        in_12_levels(X),
        "ranger(x = x, y = factor(y), num.trees = 100, num.threads = 1, verbose = FALSE)",
    )
    peer = r_seconds("ranger", call, X.assign(y=y), SPLIT_XY)
    race(lambda: Classifier(100, n_jobs=1).fit(X, y), {"ranger": peer}, 4)


def test_sparse_2000_by_100000_with_20_trees(race):
    X = sparse.random_array((2000, 100_000), density=0.01, format="csc", rng=np.random.default_rng(0))
    X = sparse.csc_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    y = np.ravel(X[:, :50].sum(axis=1)) > 0
    race(
        lambda: Classifier(20, n_jobs=1).fit(X, y),
        {"scikit-learn": lambda: RandomForestClassifier(20).fit(X, y)},
    )


@pytest.mark.usefixtures("onedal")
@pytest.mark.parametrize(("n_rows", "trees", "target"), [(1, 500, 2), (200_000, 100, 4), (1_000_000, 50, 4)])
def test_prediction(race, n_rows, trees, target):
    X, y = make_classification(10_000 + n_rows, 30, n_informative=10, random_state=0)
    ours, plain, intel = (
        model.fit(X[:10_000], y[:10_000])
        for model in (Classifier(trees), RandomForestClassifier(trees, n_jobs=-1), onedal_forest(True, trees))
    )
    ours.n_jobs = plain.n_jobs = 1
    new, single = X[10_000:], X[10_000:].astype(np.float32)
    peers = {
        "scikit-learn": lambda: plain.predict_proba(single),
        "oneDAL": lambda: intel.predict_proba(new),
        "oneDAL in single precision": lambda: intel.predict_proba(single),
    }
    race(lambda: ours.predict_proba(new), peers, target)


@pytest.mark.parametrize("kind", ["5000 rows", "30000 rows of few values"])
def test_quantiles(race, r_seconds, kind):
    X, y = make_friedman1(int(kind.split()[0]), 10, noise=1, random_state=0)
    X = X[:, :3].round() if "few" in kind else X
    setup = f"{SPLIT_XY}; m <- ranger(x = x, y = y, quantreg = TRUE)"
    peer = r_seconds(
        "ranger", 'predict(m, x, type = "quantiles", num.threads = 1)', pd.DataFrame(X).assign(y=y), setup
    )
    forest = Regressor().fit(X, y).set_params(n_jobs=1)
    race(lambda: forest.predict_quantiles(X), {"ranger": peer})


@pytest.mark.parametrize("conditional", [False, True], ids=["plain", "conditional"])
def test_importance_of_pathways(race, r_seconds, conditional):
    X, y = shared_xy("methanogens/pathways.csv.gz", "Mtbc")
    X, forest = X.iloc[:, 7:], Classifier(100, n_jobs=1)
    forest.fit(X, y)

    def measure():
        forest._importances.clear()
        forest.permutation_importance(conditional)

    setup = "d$y <- factor(d$y); m <- cforest(y ~ ., d, controls = cforest_unbiased(ntree = 100, mtry = 9))"
    race(
        measure,
        {"party, plain": r_seconds("party", "varimp(m)", X.assign(y=y), setup)},
        2 if conditional else 100,
    )
