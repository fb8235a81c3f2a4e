import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score

import hohkit as hk
from mixed_tables import mixed_table

Classifier, Regressor = hk.ConditionalTreeClassifier, hk.ConditionalTreeRegressor


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_is_the_best_of_a_naive_search(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(25, size=120), rng.normal(size=120)
    y += 0.1 * x
    legal = [v for v in np.unique(x) if 7 <= (x <= v).sum() <= 113]
    best = max(legal, key=lambda v: abs(stats.pearsonr(x <= v, y).statistic))
    assert Regressor(max_depth=1).fit(x[:, None], y).splits_["threshold"].tolist() == [best]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_thousand_levels_are_divided_by_their_response(n_classes):
    rng = np.random.default_rng(0)
    level = rng.integers(1000, size=9000)
    y = np.where(level % 2 == 0, 0, rng.integers(1, n_classes, len(level)))
    X = pd.DataFrame({"level": pd.Categorical(level)})
    assert ((Classifier(max_depth=1).fit(X, y).predict(X) == 0) == (y == 0)).all()


def test_missing_values_and_new_levels_follow_the_heavier_child():
    X = pd.DataFrame({"site": ["a"] * 20 + ["b"] * 40, "x": np.arange(60.0)})
    y = X["site"].map({"a": "no", "b": "yes"})
    assert Classifier().fit(X[["site"]], y).predict(pd.DataFrame({"site": [None, "new", "a"]})).tolist() == [
        "yes",
        "yes",
        "no",
    ]
    assert Classifier().fit(X[["x"]], y).predict(pd.DataFrame({"x": [np.nan, 0]})).tolist() == ["yes", "no"]


def test_splits_speak_of_the_users_values():
    X, y = mixed_table(0, 1500)
    splits = Regressor().fit(X, y).splits_.groupby("feature").first()
    assert abs(splits.loc["day", "threshold"] - pd.Timestamp("2021-06-01")) < pd.Timedelta(days=90)
    assert set(splits.loc["site", "left_levels"]) == {"a", "d"}


def test_leaves_predict_their_training_rows_mean():
    X, y = mixed_table(1)
    Y, weights = np.c_[y, 1e200 * y**2], np.random.default_rng(0).uniform(0.5, 1, len(y))
    tree = Regressor().fit(X, Y, weights)
    leaves = tree.apply(X)
    assert tree.n_leaves_ == len(set(leaves)) > 2
    for leaf in set(leaves):
        np.testing.assert_allclose(
            tree.predict(X[leaves == leaf])[0], np.average(Y, 0, weights * (leaves == leaf))
        )


def test_ordered_classes_are_tested_for_a_trend():
    X, y = mixed_table(2)
    grades = pd.qcut(y, 3, ["poor", "fair", "good"])
    tree = Classifier().fit(X, grades)
    by_position = Regressor().fit(X, grades.cat.codes)
    assert tree.splits_["statistic"].tolist() == pytest.approx(by_position.splits_["statistic"].tolist())
    assert tree.score(X, grades) > 0.55


@pytest.mark.parametrize("estimator", [Classifier(), hk.ConditionalForestClassifier(20)])
def test_ordered_classes_do_not_invert_scikit_learns_metrics(estimator):
    X, y = mixed_table(2)
    assert cross_val_score(estimator, X, pd.qcut(y, 2, ["low", "high"]), scoring="roc_auc").mean() > 0.7


def test_polars_gives_the_same_tree():
    X, y = mixed_table(3)
    frame = pl.from_pandas(X).with_columns(
        pl.col("grade").cast(pl.String).cast(pl.Enum(["low", "mid", "high"]))
    )
    pd.testing.assert_frame_equal(Regressor().fit(frame, pl.Series(y)).splits_, Regressor().fit(X, y).splits_)


def test_survival_leaves_hold_kaplan_meier_curves():
    rng = np.random.default_rng(0)
    x = rng.random((300, 1))
    time, event = np.ceil(rng.exponential(np.where(x[:, 0] > 0.5, 30, 8))), rng.random(300) < 0.8
    tree = hk.ConditionalSurvivalTree(max_depth=1).fit(x, np.c_[time, event])
    rows = tree.apply(x) == 1
    curve = stats.ecdf(stats.CensoredData.right_censored(time[rows], ~event[rows])).sf
    np.testing.assert_allclose(tree.predict_survival([[0.0]], [0, 3, 7.5])[0], curve.evaluate([0, 3, 7.5]))
    assert tree.predict([[0.0]])[0] == curve.quantiles[curve.probabilities <= 0.5][0]

    risk = tree.predict_risk(x)
    earlier = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = ((risk[:, None] > risk) + 0.5 * (risk[:, None] == risk))[earlier].mean()
    assert tree.score(x, np.c_[time, event]) == pytest.approx(expected)


def test_skipping_hopeless_features_changes_no_split():
    from hohkit._data.columns import Columns
    from hohkit._data.training import Response, Training
    from hohkit._trees.tree.engine import TreeOptions, grow

    X, y = mixed_table(4, 3000)
    training = Training.of(Columns.of(X), Response.of_numbers(y, len(y)))
    quick, thorough = (grow(training, TreeOptions(), keep_findings=keep) for keep in (False, True))
    assert quick.leaves.tolist() == thorough.leaves.tolist()


def with_cell(value):
    return lambda X, y: (X.assign(number=X["number"].mask(X.index == 3, value)), y)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X, y[1:]), "299 values, but X has 300 rows"),
        (lambda X, y: (X, (y | True).rename("sick")), "'sick' has only one class"),
        (lambda X, y: (X, y.where(X.index > 0).rename("sick")), "'sick' is missing"),
        (lambda X, y: (X, X["number"]), "'number' is continuous"),
        (lambda X, y: (X, y, X["number"]), "'number' is negative"),
        (lambda X, y: (X, y, X["gaps"]), "'gaps' is missing"),
        (lambda X, y: (X, y, np.ones(3)), "sample_weight has 3 values"),
        (lambda X, y: (X, y, None, X["site"]), "blocks .*'site'.* is missing"),
        (lambda X, y: (X.rename(columns={"count": "flag"}), y), "duplicate column names: 'flag'"),
        (with_cell(np.inf), "'number' contains infinity"),
        (with_cell("n/a"), "'number' holds .*'n/a'"),
    ],
)
def test_bad_input_names_its_cause(spoil, message):
    X, y = mixed_table(0)
    with pytest.raises((ValueError, TypeError), match=message):
        Classifier().fit(*spoil(X, y > 1))


@pytest.mark.parametrize(
    "options",
    [{"alpha": 0}, {"test": "exact"}, {"scores": 1}, {"max_depth": -1}, {"n_permutations": 9}, {"n_jobs": 0}],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        Regressor(**options).fit(*mixed_table(0))


def test_prediction_matches_columns_by_name():
    X, y = mixed_table(0)
    tree = Regressor().fit(X, y)
    assert (tree.predict(X.iloc[:, ::-1].assign(extra=1)) == tree.predict(X)).all()
    with pytest.raises(ValueError, match="lacks the column 'site'"):
        tree.predict(X.drop(columns="site"))
