"""Raw outputs against each library's own, and covers against its Shapley values."""

import gzip
import pickle
from itertools import combinations
from math import comb
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import hohkit as hk
from hohkit._base.parallel import Runner

pytestmark = pytest.mark.parametrize("random", [0], indirect=True)


def check(model, X, expected, tolerance=1e-12):
    """Also after pickling, and through the trees that are bound to the columns of X."""
    read = pickle.loads(pickle.dumps(hk.TreeEnsemble.from_model(model)))
    found = read.predict(X)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, tolerance, tolerance)
    bound = read._model.outputs.predict(*read.bind(X), Runner())
    np.testing.assert_allclose(bound, found.reshape(len(bound), -1)[:, -bound.shape[1] :], 1e-12, 1e-12)


def responses(model, y):
    if is_classifier(model):
        # The rarest class is missed by some bagged members.
        return [np.where(y > 0, "yes", "no"), np.digitize(y, [np.sort(y)[2], -1, 1])]
    return [y]


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
        tree.ExtraTreeRegressor(),
        ensemble.RandomForestClassifier(5, min_samples_leaf=3),
        ensemble.ExtraTreesRegressor(5),
        ensemble.BaggingClassifier(n_estimators=8, max_features=3, max_samples=0.2),
        ensemble.BaggingClassifier(ensemble.RandomForestClassifier(2), 4, max_samples=0.2),
        ensemble.BaggingRegressor(ensemble.GradientBoostingRegressor(n_estimators=2), 3, max_features=3),
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2), n_estimators=6),
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(), n_estimators=3),
        ensemble.AdaBoostRegressor(n_estimators=6),
        ensemble.GradientBoostingClassifier(n_estimators=3, subsample=0.7),
        ensemble.GradientBoostingClassifier(n_estimators=3, init="zero"),
        ensemble.GradientBoostingRegressor(n_estimators=3, loss="huber"),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
        ensemble.HistGradientBoostingRegressor(max_iter=3, loss="absolute_error"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learn(model, numbers):
    X = pd.DataFrame(numbers[0], columns=list("abcde"))
    for y in responses(model, numbers[1]):
        model = clone(model).set_params(random_state=0).fit(X, y)
        raw = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name))
        check(model, X, getattr(model, raw)(X))


def test_scikit_learn_with_several_responses_or_a_link(numbers):
    X, y = numbers
    model = ensemble.RandomForestRegressor(3).fit(X, np.c_[y, y**2])
    check(model, sparse.csr_array(X), model.predict(X))
    model = ensemble.RandomForestClassifier(3).fit(X, np.c_[y > 0, np.digitize(y, [-1, 1])])
    check(model, X, np.hstack(model.predict_proba(X)))
    model = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3).fit(X, np.exp(y))
    check(model, X, np.log(model.predict(X)))
    model = ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=3).fit(X, y > 1)
    check(model, X, model.decision_function(X))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"booster": "dart", "rate_drop": 0.5, "one_drop": True},
        {"booster": "dart", "rate_drop": 0.5, "learning_rate": 2, "early_stopping_rounds": 1},
        {"num_parallel_tree": 2, "subsample": 0.7, "base_score": 0.3},
        {"tree_method": "exact", "gamma": 3},
        {"multi_strategy": "multi_output_tree"},
    ],
    ids=str,
)
def test_xgboost(options, numbers, with_gaps, tmp_path):
    X, y = with_gaps(numbers[0]), numbers[1]
    for kind, target in [
        (xgb.XGBClassifier, y > 1),
        (xgb.XGBClassifier, np.digitize(y, [-1, 1])),
        (xgb.XGBRegressor, np.c_[y, y**2]),
    ]:
        model = kind(n_estimators=6, n_jobs=1, **options)
        model.fit(X[:200], target[:200], eval_set=[(X[200:], target[200:])], verbose=False)
        model.save_model(tmp_path / "model.json")
        for source in (model, tmp_path / "model.json"):
            check(source, X, model.predict(X, output_margin=True), 1e-5)


def test_every_objective_of_xgboost(numbers):
    from hohkit._models.xgboost_values import _IDENTITY, _LOG, _LOGIT

    X, y = numbers[0], (numbers[1] > 1) * 1.0
    for objective in sorted((_IDENTITY | _LOG | _LOGIT) - {"reg:linear"}):
        rows = xgb.DMatrix(X, y + (objective in _LOG), label_lower_bound=y + 1, label_upper_bound=y + 2)
        own = {"multi": {"num_class": 2}, "reg:q": {"quantile_alpha": [0.2, 0.9]}}.get(objective[:5], {})
        for start in ({}, {"base_score": 0.3}):
            booster = xgb.train({"objective": objective, "nthread": 1, **own, **start}, rows, 2)
            check(booster, X, booster.predict(rows, output_margin=True), 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"min_split_gain": 1e9},
    ],
    ids=str,
)
def test_lightgbm(options, mixed, tmp_path):
    X, y = mixed[0].rename(columns={"depth [m]": "depth"}), mixed[1]
    for kind, target in [
        (lgb.LGBMClassifier, y),
        (lgb.LGBMClassifier, y + X["grazed"]),
        (lgb.LGBMRegressor, y),
    ]:
        model = kind(n_estimators=4, n_jobs=1, verbose=-1, **options).fit(X, target)
        model.booster_.save_model(tmp_path / "model.txt")
        for source in (model, tmp_path / "model.txt"):
            check(source, X, model.predict(X, raw_score=True))


def test_a_pipeline(mixed):
    X, y = mixed
    falling = make_pipeline(SimpleImputer(add_indicator=True), FunctionTransformer(np.negative))
    steps = make_column_transformer((OneHotEncoder(), ["soil"]), (falling, ["depth [m]", "cover"]))
    model = make_pipeline(steps, ensemble.GradientBoostingClassifier(n_estimators=5)).fit(X, y)
    check(model, X, model.decision_function(X))


def test_own_models(mixed):
    X, y = mixed[0], mixed[1] + mixed[0]["cover"]
    for model in (hk.ConditionalTreeClassifier(alpha=0.5), hk.ConditionalForestClassifier(5)):
        for classes in (y > 1, np.digitize(y, [0.5, 1.5])):
            check(model.fit(X, classes), X, model.predict_proba(X))
    for model in (hk.ConditionalTreeRegressor(alpha=0.5), hk.ConditionalForestRegressor(5)):
        for values in (y + 1e6, np.c_[y * 1e300, y]):
            check(model.fit(X, values), X, model.predict(X))
    model = hk.ConditionalSurvivalTree(alpha=0.5).fit(X, np.c_[y + 1, X["grazed"]])
    check(model, X, model.predict_risk(X))


def cover_of(model):
    return hk.TreeEnsemble.from_model(model)._model.outputs.arrays()["cover"]


@pytest.mark.filterwarnings("ignore:.* rows are in every tree")
@pytest.mark.parametrize("weighting", ["importance", "counts"])
def test_own_covers_are_the_weights_that_reach_each_node(weighting, mixed, random):
    (X, y), weights = mixed, random.integers(1, 4, len(mixed[1]))
    whole = hk.ConditionalForestClassifier(1, sample_fraction=1, weighting=weighting)
    for model in (hk.ConditionalTreeClassifier(alpha=0.5, weighting=weighting), whole):
        cover, nodes = cover_of(model.fit(X, y, weights)), model.flat_model().trees.arrays()
        inner = nodes["feature"] >= 0
        reached = np.bincount(model.apply(X).ravel(), weights, len(cover))
        assert cover[~inner] / cover[0] == pytest.approx(reached[~inner] / weights.sum())
        assert cover[inner] == pytest.approx(cover[nodes["left"][inner]] + cover[nodes["right"][inner]])
    drawn = hk.ConditionalForestClassifier(5, bootstrap=True, weighting=weighting).fit(X, y, weights)
    recounted = drawn._forest.with_cover(drawn._builder, Runner()).outputs([0.0], [1.0])
    assert recounted.arrays()["cover"] == pytest.approx(cover_of(drawn))


def shapley_by_definition(model, row):
    """Over every subset of features. A feature outside the subset sends the row both ways, by cover."""
    read = hk.TreeEnsemble.from_model(model)
    trees, outputs = read._model.trees, read._model.outputs.arrays()
    sizes = trees.arrays()["tree_sizes"].astype(int)

    def expected(known, number, node=0):
        first, split = sizes[:number].sum(), trees.split(node, number)
        if split is None:
            return outputs["values"][first + node]
        children = np.array([split.left, split.right])
        shares = outputs["cover"][first + children] / outputs["cover"][first + node]
        if split.feature in known:
            left = trees.goes_left(np.array([first + node]), row[None, [split.feature]]).item()
            shares = [left, not left]
        return np.dot(shares, [expected(known, number, child) for child in children])

    count, values = len(row), np.zeros(len(row))
    for known in (set(some) for size in range(count + 1) for some in combinations(range(count), size)):
        worth = sum(expected(known, number) for number in range(len(trees)))
        for feature in range(count):
            has = feature in known
            values[feature] += (1 if has else -1) * worth / (count * comb(count - 1, len(known) - has))
    return values


@pytest.mark.parametrize("library", ["XGBoost", "LightGBM"])
def test_covers_give_the_librarys_shapley_values(library, numbers, with_gaps, random):
    X, y, weights = with_gaps(numbers[0][:, :3]), numbers[1] > 0, random.exponential(size=300)
    options = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1, "subsample": 0.8}
    if library == "XGBoost":
        model = xgb.XGBClassifier(**options, booster="dart", one_drop=True).fit(X, y, sample_weight=weights)
        expected = model.get_booster().predict(xgb.DMatrix(X), pred_contribs=True)
    else:
        model = lgb.LGBMClassifier(**options, subsample_freq=1, verbose=-1).fit(X, y, weights)
        expected = model.predict(X, pred_contrib=True)
    for row in range(4):
        assert shapley_by_definition(model, X[row]) == pytest.approx(expected[row, :3], abs=1e-6)


def test_scikit_learns_cover_is_its_weight_of_rows(numbers, random):
    (X, y), weights = numbers, random.exponential(size=300)
    model = tree.DecisionTreeRegressor(max_depth=4).fit(X, y, weights)
    assert cover_of(model) == pytest.approx(weights @ model.decision_path(X))
    model = ensemble.HistGradientBoostingRegressor(max_iter=1).fit(X, y, weights)
    leaves, counts = np.unique(hk.TreeEnsemble.from_model(model).apply(X), return_counts=True)
    assert cover_of(model)[[0, *leaves]].tolist() == [300, *counts]


def test_models_without_values_say_why_and_keep_their_splits(numbers):
    for model, reason in [
        (lgb.LGBMRegressor(n_estimators=2, linear_tree=True, verbose=-1, n_jobs=1), "linear models"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), "LinearRegression"),
        (ensemble.AdaBoostRegressor(ensemble.ExtraTreesRegressor(2), n_estimators=2), "no sum of leaf"),
        (ensemble.BaggingRegressor(ensemble.AdaBoostRegressor(n_estimators=2), 2), "no sum of leaf"),
    ]:
        read = hk.TreeEnsemble.from_model(model.fit(*numbers))
        assert read.apply(numbers[0]).shape == (300, len(read))
        with pytest.raises(ValueError, match=reason):
            read.predict(numbers[0])


def test_models_saved_in_format_1(random):
    """Each reader's ensemble and hohkit's own models, as 0.1.0 pickled them, with their leaves."""
    path = Path(__file__).parents[1] / "product" / "saved" / "format-1-ensembles.pickle.gz"
    X, ensembles, own = pickle.loads(gzip.decompress(path.read_bytes()))
    for read, leaves in ensembles:
        np.testing.assert_array_equal(read.apply(X), leaves)
        np.testing.assert_array_equal(
            read._model.numbered(read.bind(X)[0].apply(read.bind(X)[1], Runner())), leaves
        )
        with pytest.raises(ValueError, match=r"saved by hohkit 0\.1\.0"):
            read.predict(X)
    for model, predicted, n_drawn in own:
        check(model, X, predicted)
        assert cover_of(model)[0] == n_drawn
