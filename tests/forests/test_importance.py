import numpy as np
import pandas as pd
import pytest

import hohkit as hk


def importances(forest, **options):
    return forest.permutation_importance(**options).set_index("feature")["importance"]


@pytest.mark.parametrize("seed", range(3))
def test_many_levels_of_noise_score_near_zero_beside_a_weak_cause(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"cause": rng.random(1500) < 0.5, "levels": pd.Categorical(rng.integers(40, size=1500))})
    X["number"] = rng.normal(size=1500)
    forest = hk.ConditionalForestClassifier(200).fit(X, rng.random(1500) < 0.35 + 0.3 * X["cause"])
    table = forest.permutation_importance().set_index("feature")
    assert abs(table.importance["levels"]) < min(
        3 * table.standard_error["levels"], table.importance["cause"] / 3
    )
    assert forest.feature_importances_.tolist() == table.importance.tolist()


@pytest.mark.parametrize("correlation", [0.7, 0.9])
@pytest.mark.parametrize("classify", [False, True])
def test_a_correlate_loses_its_importance_and_causes_keep_theirs(correlation, classify):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 5)), columns=["cause", "correlate", "other cause", "a", "b"])
    X["correlate"] = correlation * X["cause"] + np.sqrt(1 - correlation**2) * X["correlate"]
    y = 2 * X["cause"] + X["other cause"] + 0.5 * rng.normal(size=1000)
    forest = (
        hk.ConditionalForestClassifier(200).fit(X, y > 0)
        if classify
        else hk.ConditionalForestRegressor(200).fit(X, y)
    )
    plain, conditional = importances(forest), importances(forest, conditional=True)
    assert conditional["correlate"] < 0.2 * plain["correlate"]
    assert conditional["cause"] > 5 * abs(conditional["correlate"])
    assert conditional["other cause"] == pytest.approx(plain["other cause"], rel=0.1)


def test_importance_is_the_rise_in_squared_error():
    X = np.random.default_rng(0).integers(2, size=(2000, 2))
    y = X @ [3.0, 1.0]
    # Another row's value differs half of the time, and then misses by the whole effect.
    expected = np.array([9, 1]) / 2 / y.var()
    np.testing.assert_allclose(
        hk.ConditionalForestRegressor(50).fit(X, y).feature_importances_, expected, rtol=0.03
    )


def test_standard_errors_cover_noise():
    rng = np.random.default_rng(0)
    table = (
        hk.ConditionalForestRegressor(300)
        .fit(rng.normal(size=(300, 100)), rng.normal(size=300))
        .permutation_importance()
    )
    assert 0.5 < (table.importance / table.standard_error).std() < 1.5


def test_the_plot_shows_names_as_text(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["$x^2$", "b", "c"])
    hk.ConditionalForestRegressor(20).fit(X, X["$x^2$"]).plot_importance(
        True, path=tmp_path / "importance.svg"
    )
    assert ">$x^2$<" in (tmp_path / "importance.svg").read_text()
