"""Rules, outlines and pictures of the tree estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import hohkit as hk


@pytest.fixture
def X():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "depth": np.where(random.random(900) < 0.1, np.nan, random.random(900)),
            "area": random.normal(1e9, 1, 900),
            "soil": random.choice(["clay", "loam", "peat", "sand"], 900),
            "cover": pd.Categorical.from_codes(
                random.integers(0, 3, 900), ["low", "mid", "high"], ordered=True
            ),
        }
    )


@pytest.fixture
def y(X):
    soil = X["soil"].map({"clay": 0, "loam": 2, "peat": 1, "sand": 3})
    return (4 * X["depth"].fillna(0.5) + (X["area"] - 1e9) + soil + X["cover"].cat.codes).rename("richness")


def holds(rule, X):
    """Reads a rule as a person would."""
    met = []
    for condition in rule.split(" & "):
        text = condition.strip("()")
        known = text.removesuffix(", or missing")
        name = next(name for name in X if name in known)
        fits = (
            X[name].isin(known.split(": ")[1].split("; "))
            if ": " in known
            else X.eval(known, engine="python")
        )
        met.append(fits | (X[name].isna() & (known != text)))
    return np.all(met, axis=0)


def test_each_rule_selects_exactly_its_leaf(X, y):
    tree = hk.ConditionalTreeRegressor(test="asymptotic", max_depth=6).fit(X, y)
    rules, leaves = tree.rules(), tree.apply(X)
    assert len(rules) == tree.n_leaves_ > 25
    assert rules["rule"].str.contains("< depth <=").any()
    for row in rules.itertuples():
        assert all(row.rule.count(name) <= 1 for name in X)
        assert (holds(row.rule, X) == (leaves == row.node)).all()
        assert (row.n, row.prediction) == pytest.approx(
            ((leaves == row.node).sum(), y[leaves == row.node].mean())
        )


def test_the_printed_form():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40)})
    tree = hk.ConditionalTreeClassifier()
    assert str(tree) == "ConditionalTreeClassifier()"
    with pytest.raises(NotFittedError):
        tree.rules()
    assert str(tree.fit(days, ["dry"] * 10 + ["wet"] * 30)).splitlines()[1:] == [
        "[0] All rows (40 rows): split by day, p < 0.001",
        "|- [1] day <= 2024-01-10 (10 rows): dry (100%)",
        "`- [2] day > 2024-01-10 (30 rows): wet (100%)",
    ]
    assert tree.rules()[["prediction", "share_wet"]].to_numpy().tolist() == [["dry", 0], ["wet", 1]]
    assert tree.fit(days, ["dry", "wet"] * 20).rules()["rule"].tolist() == ["All rows"]


def test_thirty_leaves_of_box_plots_are_legible_and_right(X, y, legible):
    tree = hk.ConditionalTreeRegressor(test="asymptotic", max_depth=6).fit(
        X, pd.DataFrame({"a": y, "b": y**2})
    )
    figure, leaves = tree.plot(), tree.apply(X)
    assert tree.n_leaves_ >= 30
    legible(figure)
    boxes = [path.get_extents().intervalx for path in figure.axes[1].collections[0].get_paths()]
    quartiles = [
        np.quantile(y[leaves == leaf], [0.25, 0.75], method="inverted_cdf") for leaf in np.unique(leaves)
    ]
    assert np.array(boxes) == pytest.approx(np.array(quartiles))


@pytest.mark.parametrize("ordered", [False, True])
def test_class_bars_name_many_classes(X, y, legible, ordered):
    classes = pd.Categorical(
        pd.qcut(y, 10, [f"a rather long name of class {at}" for at in range(10)]), ordered=ordered
    )
    texts = legible(hk.ConditionalTreeClassifier(test="asymptotic", max_depth=2).fit(X, classes).plot())
    assert ("3 other classes" in texts) != ordered


def test_survival_curves_end_at_the_estimate(X, y, legible):
    outcome = pd.DataFrame({"days": np.exp(y / 4), "died": np.arange(len(y)) % 4 > 0})
    tree = hk.ConditionalSurvivalTree(test="asymptotic", max_depth=2).fit(X, outcome)
    figure, leaves = tree.plot(), tree.apply(X)
    legible(figure)
    assert tree.rules()["events"].tolist() == outcome["died"].groupby(leaves).sum().tolist()
    ones, zeros = figure.axes[1].get_yticks().reshape(-1, 2).T
    ends = (zeros - [line.get_ydata()[-1] for line in figure.axes[1].lines]) / (zeros - ones)
    assert ends == pytest.approx(tree.predict_survival(X, 1e9)[np.unique(leaves, return_index=True)[1], 0])
