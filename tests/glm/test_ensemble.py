"""Smooth terms, the ensemble, target groups, and curves along collinear predictors."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import hohkit as hk
from hohkit.sdm import SpeciesEnsemble


def test_a_smooth_model_is_the_optimum_of_its_penalised_likelihood():
    random = np.random.default_rng(0)
    x = random.normal(size=801)
    y = random.random(801) < expit(1 - 2 * x**2)
    knots = np.sort(x)[::100]
    ramps = np.clip((x[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    design = np.c_[np.ones(801), (x - np.median(x)) / x.std(), ramps]
    precisions = np.r_[0, 0.3**-2, [0.35**-2] * 8]

    def loss(coefs):
        return np.logaddexp(0, np.where(y, -1, 1) * (design @ coefs)).sum() + precisions @ coefs**2 / 2

    expected = expit(design @ minimize(loss, np.zeros(10)).x)
    found = hk.BaggedGLM(1, None, "smooth").fit(x[:, None], y).predict_proba(x[:, None])[:, 1]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def biased_records(seed=0):
    """The species follows warmth, and people look near roads."""
    random = np.random.default_rng(seed)
    land = pd.DataFrame(random.normal(size=(20_000, 2)), columns=["warmth", "road"])
    occupied = random.random(len(land)) < expit(2 * land["warmth"] - 1)
    visited = random.random(len(land)) < expit(3 * land["road"] - 5)
    X = pd.concat([land[occupied & visited][:150], land[:1500]], ignore_index=True)
    return X, np.arange(len(X)) < 150, land[visited], land[-3000:], occupied[-3000:]


def test_a_target_group_corrects_for_where_people_looked():
    X, y, group, land, occupied = biased_records()
    plain, corrected = (
        roc_auc_score(occupied, SpeciesEnsemble().fit(X, y, given).predict_proba(land)[:, 1])
        for given in (None, group)
    )
    assert corrected > plain + 0.08
    with pytest.raises(ValueError, match="lacks the column 'road'"):
        SpeciesEnsemble().fit(X, y, group[["warmth"]])


def test_the_ensemble_is_its_learners_mean_on_any_threads_and_after_saving(tmp_path):
    X, y, group, land, _ = biased_records()
    labels = np.where(y, "found", "not found")
    model = SpeciesEnsemble(n_jobs=1).fit(X, labels, group)
    forest, smooth = model.predict_members(land).to_numpy().T
    np.testing.assert_allclose(model.predict_proba(land)[:, 0], (forest + smooth) / 2)
    np.testing.assert_allclose(model.predict_suitability(land)["spread"], abs(forest - smooth) / 2)
    others = [SpeciesEnsemble(n_jobs=3).fit(X, labels, group)]
    for with_data in False, True:
        hk.save(model, tmp_path / "model.hohkit", with_data=with_data)
        others.append(hk.load(tmp_path / "model.hohkit"))
    for other in others:
        np.testing.assert_array_equal(other.predict_proba(land), model.predict_proba(land))
    assert others[1].plot_responses().axes


def test_curves_keep_to_the_combinations_that_occur():
    random = np.random.default_rng(0)
    hot, cold = random.multivariate_normal([30, 2], [[9, 4], [4, 9]], 3000).T
    X = pd.DataFrame({"bio5": hot, "bio6": cold, "bio7": hot - cold})
    y = random.random(3000) < expit(0.5 * (hot - 35))
    with pytest.warns(UserWarning, match="'bio5', 'bio6', 'bio7', some follow from the others"):
        model = hk.BaggedGLM(30, terms="quadratic").fit(X, y)
    for _, sites in model.transects_.along(model.domain_, None):
        np.testing.assert_allclose(sites.column(0) - sites.column(1), sites.column(2), atol=1e-6)
    curve = model.response_curves(["bio5"])
    assert curve["suitability"].is_monotonic_increasing
    assert curve["moves_with"][0] == "bio6, bio7"
