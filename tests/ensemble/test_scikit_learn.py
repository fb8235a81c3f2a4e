import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from hohkit import TreeEnsemble
from hohkit._models.nodes import float32_limit

MODELS = [
    tree.DecisionTreeClassifier(),
    tree.ExtraTreeRegressor(max_leaf_nodes=30),
    ensemble.RandomForestClassifier(5),
    ensemble.ExtraTreesRegressor(5),
    ensemble.BaggingClassifier(n_estimators=5, max_features=4, bootstrap_features=True),
    ensemble.BaggingRegressor(ensemble.RandomForestRegressor(2), n_estimators=2, max_features=3),
    ensemble.AdaBoostClassifier(n_estimators=5),
    ensemble.AdaBoostRegressor(n_estimators=5),
    ensemble.GradientBoostingClassifier(n_estimators=3),
    ensemble.GradientBoostingRegressor(n_estimators=5),
]


def leaves(model, X):
    if hasattr(model, "apply"):
        return model.apply(X).reshape(X.shape[0], -1)
    columns = getattr(model, "estimators_features_", [slice(None)] * len(model.estimators_))
    return np.hstack([leaves(member, X[:, j]) for member, j in zip(model.estimators_, columns, strict=True)])


def histogram_leaves(model, X):
    """The model has no `apply`, so each of its trees predicts the number of the node instead."""
    model = pickle.loads(pickle.dumps(model))
    known, positions = model._bin_mapper.make_known_categories_bitsets()
    found = []
    for predictor in (predictor for iteration in model._predictors for predictor in iteration):
        predictor.nodes["value"] = np.arange(len(predictor.nodes))
        found.append(predictor.predict(model._preprocess_X(X, reset=False), known, positions, 1))
    return np.transpose(found)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_rows_reach_the_librarys_leaves(model, numbers, with_gaps, on_thresholds, check):
    X, y = numbers
    takes_gaps = "Boost" not in type(model).__name__
    model = clone(model).set_params(random_state=0)
    model.fit(with_gaps(X) if takes_gaps else X, np.digitize(y, [-1, 1]) if is_classifier(model) else y)
    probes = on_thresholds(TreeEnsemble.from_model(model).bind(X)[0], X)
    check(model, sparse.csr_array(probes), leaves(model, probes))
    probes = with_gaps(probes) if takes_gaps else probes
    check(model, probes, leaves(model, probes))


with_categories = pytest.mark.skipif(
    not hasattr(tree.DecisionTreeRegressor(), "categorical_features"), reason="needs scikit-learn 1.10"
)


@with_categories
@pytest.mark.parametrize("model", MODELS[:4], ids=lambda model: type(model).__name__)
def test_category_splits(model, mixed, random, with_gaps, check):
    X, y = mixed
    model = clone(model).set_params(categorical_features="from_dtype", random_state=0).fit(X, y)
    shuffled = X.apply(lambda column: column.sample(frac=1, random_state=random).reset_index(drop=True))
    new = shuffled.assign(soil=X["soil"].cat.rename_categories({"peat": "unseen"}).astype(object))
    for rows in (X, shuffled, new):
        check(model, rows[rows.columns[::-1]], leaves(model, rows))

    n_levels = 400 if "Extra" in type(model).__name__ else 250
    codes = np.c_[random.normal(size=1500), random.integers(n_levels, size=1500) * 2 - 7]
    model.set_params(categorical_features=[1]).fit(with_gaps(codes[:900]), random.integers(2, size=900))
    probes = with_gaps(codes)
    assert check(model, probes, leaves(model, probes)).schema.type(1).kind == "category"


@with_categories
def test_members_with_their_own_levels_are_refused(mixed):
    member = tree.DecisionTreeClassifier(categorical_features=[1])
    model = ensemble.BaggingClassifier(member, 2).fit(mixed[0][["cover", "plot"]].to_numpy(float), mixed[1])
    with pytest.raises(ValueError, match="each number the levels"):
        TreeEnsemble.from_model(model)


def test_histogram_boosting(numbers, with_gaps, on_thresholds, check):
    X, y = numbers
    model = ensemble.HistGradientBoostingClassifier(max_iter=4).fit(with_gaps(X), np.digitize(y, [-1, 1]))
    probes = with_gaps(on_thresholds(TreeEnsemble.from_model(model).bind(X)[0], X))
    check(model, probes, histogram_leaves(model, probes))


def test_histogram_boosting_with_categories(mixed, check):
    X, y = mixed
    model = ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3).fit(X, y)
    new = X.assign(soil=X["soil"].cat.rename_categories({"peat": "unseen"}).astype(object))
    for rows in (X, new):
        check(model, rows[rows.columns[::-1]], histogram_leaves(model, rows))


def test_histogram_boosting_with_numbered_categories(mixed, check):
    X, y = mixed[0][["cover", "plot"]].to_numpy(float), mixed[1]
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[1]).fit(X, y)
    X[:20, 1] = 2
    assert check(model, X, histogram_leaves(model, X)).schema.type(1).kind == "category"


@pytest.mark.parametrize("strict", [False, True])
def test_float32_limit_is_the_last_value_that_passes(strict, random):
    limits = random.normal(size=2000) * 10.0 ** random.integers(-46, 37, 2000)
    limits = np.concatenate([limits, limits.astype(np.float32), [0, 1, -1, 2, 0.5]])
    last, passes = float32_limit(limits, strict=strict), np.less if strict else np.less_equal
    assert passes(last.astype(np.float32), limits).all()
    assert not passes(np.nextafter(last, np.inf).astype(np.float32), limits).any()


def test_columns_are_matched_by_name(numbers, check):
    X = pd.DataFrame(numbers[0], columns=['a "b"', "[c]", "d & e", "土", "<script>"])
    X["count"] = pd.Categorical(np.arange(len(X)) % 4 * 10)
    model = ensemble.RandomForestClassifier(3, random_state=0).fit(X, np.where(numbers[1] > 0, "yes", "no"))
    read = pickle.loads(pickle.dumps(TreeEnsemble.from_model(model)))
    assert (read.task, read.classes.tolist(), len(read)) == ("classification", ["no", "yes"], 3)
    assert read.feature_names == X.columns.tolist()
    shuffled = X[X.columns[::-1]].assign(note="text")
    for rows in (shuffled, pl.from_pandas(shuffled.astype({"count": int})), X.to_numpy(float)):
        assert check(read, rows, model.apply(X)).names == tuple(X.columns)
    with pytest.raises(ValueError, match="lacks the column '土'"):
        read.apply(X.drop(columns="土"))
    with pytest.raises(ValueError, match="duplicate column names: '土'"):
        read.apply(pd.concat([X, X["土"]], axis=1))
    with pytest.raises(TypeError, match="'土'"):
        read.apply(X.assign(土="text"))
    with pytest.raises(ValueError, match="5 columns, but the model was fitted on 6"):
        read.apply(numbers[0])


def test_other_models_are_refused_by_name(tmp_path):
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10) % 2
    with pytest.raises(NotFittedError, match="RandomForestClassifier is not fitted"):
        TreeEnsemble.from_model(ensemble.RandomForestClassifier())
    with pytest.raises(TypeError, match="LogisticRegression is not a supported"):
        TreeEnsemble.from_model(LogisticRegression().fit(X, y))
    with pytest.raises(TypeError, match="BaggingClassifier of LogisticRegression"):
        TreeEnsemble.from_model(ensemble.BaggingClassifier(LogisticRegression(), 2).fit(X, y))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(tree.DecisionTreeClassifier().fit(X, y)))
    with pytest.raises(ValueError, match="Pickles are never opened"):
        TreeEnsemble.from_model(tmp_path / "model.pkl")
