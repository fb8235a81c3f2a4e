"""Local effects, figures, the page and saving."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.ensemble import GradientBoostingRegressor

import hohkit as hk
from mixed_tables import mixed_table

X, y = mixed_table(0, 211)


@pytest.fixture(scope="module")
def forest():
    return hk.ConditionalForestRegressor(20).fit(X, y)


@pytest.fixture(scope="module")
def found(forest):
    return hk.shapley(forest, X.set_axis([f"S{at}" for at in X.index]), [("site", "number")], response="mass")


def texts(figure):
    return {" ".join(text.get_text().split()) for text in figure.findobj(Text)}


@pytest.mark.parametrize("feature", ["number", "count", "gaps"])
def test_a_curve_adds_up_the_models_changes_in_each_bin(forest, found, feature):
    curve, rows = found.local_effects(feature, bins=8), X.dropna(subset=feature)
    points = curve.dropna()
    edges, effects = points["value"].to_numpy(float), points["effect"].to_numpy()
    bins = pd.cut(rows[feature], edges, labels=False, include_lowest=True).to_numpy()
    low, high = (forest.predict(rows.assign(**{feature: edges[bins + side]})) for side in (0, 1))
    np.testing.assert_allclose(np.diff(effects), pd.Series(high - low).groupby(bins).mean(), atol=1e-12)
    assert np.interp(rows[feature], edges, effects).mean() == pytest.approx(0, abs=1e-12)
    assert curve["n"].sum() == len(X)
    if feature == "gaps":
        lost = forest.predict(rows.assign(gaps=np.nan)) - forest.predict(rows)
        assert curve["effect"].iloc[-1] == pytest.approx(lost.mean())


def test_a_step_between_levels_comes_from_the_rows_of_both(forest, found):
    effects, rows = found.local_effects("site").set_index("value")["effect"], X[X["site"].isin(["c", "d"])]
    step = forest.predict(rows.assign(site="d")) - forest.predict(rows.assign(site="c"))
    assert effects["d"] - effects["c"] == pytest.approx(step.mean())
    assert step.mean() > 0.5


def test_the_effect_of_a_correlate_is_not_borrowed():
    rng = np.random.default_rng(0)
    cause = rng.exponential(size=1000) * (rng.random(1000) < 0.3)
    table = pd.DataFrame({"s__Veillonella_parvula": cause, "echo": cause + rng.normal(size=1000) / 3})
    shares = hk.shapley(GradientBoostingRegressor(n_estimators=40).fit(table, cause > 0), table)
    curves = shares.local_effects(table.columns).groupby("feature", sort=False)["effect"]
    np.testing.assert_allclose(curves.last() - curves.first(), [1, 0], atol=0.02)
    for figure in shares.plot(), shares.plot_effects():
        assert "Veillonella parvula" in texts(figure)


def test_the_beeswarm_shows_each_value(found):
    axes = found.plot_beeswarm(top=3).axes[0]
    leading = found.importance["feature"][:3].tolist()
    assert [label.get_text() for label in axes.get_yticklabels()] == leading
    across, down = axes.collections[0].get_offsets().T
    for place, feature in enumerate(leading):
        np.testing.assert_array_equal(
            np.sort(across[down.round() == place]), np.sort(found.to_frame()[feature])
        )


def test_the_waterfall_leads_from_the_base_to_the_prediction(found):
    figure = found.plot_waterfall("S5", top=3)
    bars = figure.axes[0].patches
    assert bars[-1].get_x() == pytest.approx(found.base_value)
    assert bars[0].get_x() + bars[0].get_width() == pytest.approx(found.prediction[5])
    assert (
        {"S5", "4 other features", "Predicted mass"} <= texts(figure) == texts(found.plot_waterfall(5, top=3))
    )
    for row, cause in (211, "at most 210"), ("s5", "Did you mean 'S5'"):
        with pytest.raises(ValueError, match=cause):
            found.plot_waterfall(row)


def test_every_kind_of_column_is_drawn(found, tmp_path):
    figure = found.plot_effects(tmp_path / "effects.pdf", features=X.columns)
    assert {*X.columns, "NA", "mid", "True", str(X["day"].min().date())} <= texts(figure)


def test_the_page_keeps_users_text_as_text(open_report, tmp_path):
    name = "<script>alert(1)</script> $x^$"
    table = X.rename(columns={"number": name})
    model = hk.ConditionalTreeClassifier().fit(table, pd.qcut(y, 3, ["<b>", "mid", "top"]))
    hk.shapley(model, table, [(name, "site")]).to_html(tmp_path / "page.html")
    page = open_report(tmp_path / "page.html")
    assert page.locator("figure svg").count() == 9
    assert f"{name} × site" in page.inner_text("body")


def test_one_row_and_a_model_without_splits(forest):
    assert "1 row in 20 trees" in hk.shapley(forest, X[:1]).to_html()
    flat = hk.shapley(hk.ConditionalTreeRegressor(min_samples_split=1000).fit(X, y), X)
    assert not flat.values.any()
    assert flat.base_value == pytest.approx(y.mean())
    assert "no feature moves it" in flat.to_html()


def test_saving_keeps_the_rows_only_on_request(found, tmp_path):
    hk.save(found, tmp_path / "whole", with_data=True)
    for whole in hk.load(tmp_path / "whole"), pickle.loads(pickle.dumps(found)):
        pd.testing.assert_frame_equal(whole.to_frame(), found.to_frame())
        pd.testing.assert_frame_equal(whole.local_effects(bins=5), found.local_effects(bins=5))
    hk.save(found, tmp_path / "bare")
    bare = hk.load(tmp_path / "bare")
    assert repr(bare) == repr(found)
    assert "S5" not in bare.to_html()
    pd.testing.assert_frame_equal(bare.local_effects(), found.local_effects())
    for call in lambda: bare.values, lambda: bare.prediction, bare.plot_waterfall:
        with pytest.raises(ValueError, match="with_data=True"):
            call()
