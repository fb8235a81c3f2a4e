"""What an evaluation claims: the test against null species, thresholds, importance and the Boyce index."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from scipy.stats import spearmanr

import hohkit as hk
from hohkit import sdm
from hohkit.sdm._evaluation.scores import boyce_index

QUICK = {"n_models": 10, "forest": False, "n_null": 19}


def species(seed, follows_climate):
    random = np.random.default_rng(seed)
    north, east = np.mgrid[:60, :70].reshape(2, -1)
    fields = [
        gaussian_filter(random.normal(size=(60, 70)), width, mode="wrap").ravel() for width in (6, 5, 4)
    ]
    land = pd.DataFrame({name: field / field.std() for name, field in zip("abc", fields, strict=True)})
    patch = np.hypot(east - random.uniform(10, 60), north - random.uniform(10, 50)) < 9
    chances = expit(3 * land["a"] - 4).to_numpy() if follows_climate else patch
    rows = np.r_[random.choice(4200, 70, False, chances / chances.sum()), random.choice(4200, 900, False)]
    return land.assign(x=east, y=north).iloc[rows].reset_index(drop=True), np.arange(970) < 70


def test_a_patch_that_ignores_the_layers_scores_well_and_claims_nothing():
    results = [sdm.evaluate(*species(seed, False), terms="smooth", **QUICK) for seed in range(10)]
    assert sum(result.is_above_chance(result.best) for result in results) >= 7
    assert sum(result.p_spatial <= 0.05 for result in results) <= 1
    for result in results:
        assert ("not clearly better than guessing" in result.report().findings[0]) != result.beats_guessing()
        assert result.report().p_value >= result.p_spatial


def test_a_species_that_follows_a_layer_beats_the_null_species():
    results = [sdm.evaluate(*species(seed, True), **QUICK) for seed in range(5)]
    assert [result.p_spatial for result in results] == [1 / 20] * 5
    assert "rest most on a" in repr(results[0])
    assert results[0].plot_null_species().axes


def test_without_coordinates_or_null_species_there_is_no_spatial_p():
    X, y = species(0, True)
    assert sdm.evaluate(X[["a", "b"]], y, **QUICK).p_spatial is None
    assert "no test against null species" in sdm.evaluate(X, y, **QUICK | {"n_null": 0}).notes[-1]
    with pytest.raises(ValueError, match="n_null must be at least 19"):
        sdm.evaluate(X, y, n_null=5)


def test_the_boyce_index_is_that_of_a_loop_over_windows():
    random = np.random.default_rng(0)
    found, available = random.beta(3, 2, 60), np.r_[0, 1, random.beta(2, 3, 500)]
    starts = np.linspace(0, 0.9, 101)
    counts = np.array(
        [[(abs(side - at - 0.05) < 0.05 + 1e-12).sum() for at in starts] for side in (found, available)]
    )
    used = counts[1] > 0
    assert boyce_index(found, available) == pytest.approx(
        spearmanr(starts[used], np.divide(*counts[:, used]))[0]
    )
    assert boyce_index(1 - found, 1 - available) < -0.9


def test_thresholds_come_from_folds_and_never_from_the_test_sites():
    X, y = hk.datasets.make_occurrences(100, 900)
    result = sdm.evaluate(X, y, **QUICK)
    scores = result.predictions["Bagging GLM"]

    def skill(threshold):
        return (scores[y == 1] > threshold).mean() - (scores[y == 0] > threshold).mean()

    assert skill(result.threshold("tss")) == pytest.approx(max(map(skill, scores)))
    assert (scores[y == 1] > result.threshold("omission")).sum() == 90
    tested = sdm.evaluate(X, y, test=tuple(hk.datasets.make_occurrences(random_state=1)), **QUICK)
    assert tested.thresholds["threshold"].tolist() == result.thresholds["threshold"].tolist()


def test_twins_share_one_importance_and_noise_has_none():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1200, 2)), columns=["warmth", "noise"])
    y = random.random(1200) < expit(2 * X["warmth"] - 2)
    result = sdm.evaluate(X.assign(twin=X["warmth"] + random.normal(0, 0.2, 1200)), y, n_models=10)
    importance = result.importance.set_index("predictors")["importance"]
    assert importance.to_dict() == pytest.approx({"warmth, twin": 0.35, "noise": 0}, abs=0.05)


def test_a_target_group_takes_away_a_pattern_that_is_only_effort():
    X, y = species(0, True)
    random = np.random.default_rng(1)
    group = X[~y & (random.random(970) < expit(3 * X["a"] - 4) * 3)]
    result = sdm.evaluate(X, y, target_group=pd.concat([group] * 3), **QUICK)
    assert result.tally.n_target == len(group)
    assert result.scores["auc"].max() < sdm.evaluate(X, y, **QUICK).scores["auc"].max() - 0.05
    with pytest.raises(ValueError, match="needs the coordinates"):
        sdm.evaluate(X, y, target_group=group[["a", "b", "c"]], **QUICK)


def test_background_is_never_called_absences(landscape):
    sites = sdm.site_table(landscape.records, landscape.folder, n_background=400)
    result = sdm.evaluate(*sites, coordinates=sites.coordinates, **QUICK)
    assert "400 background sites" in repr(result)
    assert "(side 6 km)" in repr(result)
    assert "absence" not in result.to_html().lower()
