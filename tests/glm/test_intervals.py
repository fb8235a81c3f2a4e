"""The 95% intervals of coefficients and curves."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from hohkit import BaggedGLM
from surveys import interval_rates, survey

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((600, 0), {}),
        ((600, 2.5), {}),
        ((1000, -4.4), {}),
        ((1000, -2.5), {"curved": True}),
        ((150, -2), {"visits": 5}),
    ],
)
def test_intervals_hold_the_truth_and_still_find_an_effect(size, options):
    model = BaggedGLM(20, terms="quadratic" if "curved" in options else "linear", n_jobs=1)
    rates = interval_rates(model, 100, *size, **options)
    assert rates["effect"] >= 0.9
    assert 0.93 <= rates["noise"] < 1
    assert rates["power"] >= 0.75


@pytest.mark.parametrize("visits", [1, 4])
def test_the_ordinary_glm_has_the_intervals_of_statsmodels(visits):
    X, y, _ = survey(np.random.default_rng(0), 4000, -1, visits=visits, curved=True)
    groups = pd.factorize(X["site"])[0] if visits > 1 else np.arange(len(X))
    X = X[["warmth", "noise"]]
    summary = BaggedGLM(1, None, "quadratic").fit(X, y, groups).summary()
    design = sm.add_constant(np.c_[X, X**2])
    fit = sm.GLM(y, design, sm.families.Binomial()).fit(cov_type="cluster", cov_kwds={"groups": groups})
    errors = (summary[["low", "high"]].to_numpy() - fit.conf_int()[1:]) / fit.bse[1:, None]
    assert abs(errors).max() < 0.12


def test_intervals_ignore_the_number_of_models_and_of_threads():
    X, y, _ = survey(np.random.default_rng(0), 300, -2, visits=3)
    one, several = (BaggedGLM(200, n_jobs=n_jobs).fit(X, y).summary() for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one, several, check_exact=True)
    limits = ["effect_low", "effect_high"]
    np.testing.assert_allclose(BaggedGLM(20).fit(X, y).summary()[limits], one[limits], atol=0.01)


def test_a_level_without_presences_counts_only_if_it_is_common():
    random, y = np.random.default_rng(0), np.arange(1000) < 40
    X = pd.DataFrame({"a": random.normal(size=1000), "soil": np.where(np.arange(1000) < 600, "clay", "sand")})
    X.loc[990:, "soil"] = "peat"
    summary = BaggedGLM(50).fit(X.assign(same=1), y).summary().set_index("term")
    assert summary.loc["soil=peat", "low"] < 0 < summary.loc["soil=peat", "high"]
    assert summary.loc["soil=sand", "high"] < 0
    assert summary.loc["same", ["low", "high"]].isna().all()


def test_presences_at_one_site_prove_nothing(tmp_path):
    X, _, _ = survey(np.random.default_rng(0), 50, 0, visits=10)
    glm = BaggedGLM(20).fit(X, X["site"] == "S7")
    assert np.isinf(glm.summary()[["low", "high"]]).all(axis=None)
    assert np.isfinite(glm.plot_coefficients(tmp_path / "plot.png").axes[0].get_xlim()).all()


def test_bands_hold_the_true_curve():
    random, held = np.random.default_rng(0), []
    for _ in range(60):
        X = pd.DataFrame({"warmth": random.normal(size=500)})
        y = random.random(500) < expit(X["warmth"])
        curve = BaggedGLM(1, None).fit(X, y).response_curves()
        held.append(expit(curve["value"]).between(curve["low"], curve["high"]).mean())
    assert 0.9 < np.mean(held) < 0.99
