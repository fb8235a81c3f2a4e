"""Scores on held-out sites, folds, and many species."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from hohkit import BaggedGLM, sdm
from hohkit.datasets import make_occurrences
from hohkit.sdm._places.coordinates import coordinate_pairs

QUICK = {"n_models": 30, "forest": False}


def located(X, seed=0):
    east, north = np.random.default_rng(seed).uniform(0, 100, (2, len(X)))
    return X.assign(x=east, y=north)


def test_scores_follow_from_models_that_never_saw_the_site():
    X, y = make_occurrences(60, 900)
    result = sdm.evaluate(X, y, n_models=30)
    predictions, scores = result.predictions, result.scores
    assert scores["model"].tolist() == ["Ordinary GLM", *result.models]
    assert [*result.models][1:] == ["Bagging GLM", "Balanced forest", "Smooth GLM", "Ensemble"]
    assert predictions.groupby("fold")["present"].sum().tolist() == [12] * 5
    held = predictions["fold"] == 2
    refitted = BaggedGLM(30).fit(X[~held], y[~held])
    np.testing.assert_array_equal(predictions.loc[held, "Bagging GLM"], refitted.predict_proba(X[held])[:, 1])

    ordinary, tuned, bagged, forest, *_ = scores.itertuples()
    areas = [roc_auc_score(fold["present"], fold["Bagging GLM"]) for _, fold in predictions.groupby("fold")]
    called = predictions["Bagging GLM"] > 0.5
    assert bagged.auc == pytest.approx(np.mean(areas))
    assert bagged.sensitivity == called[y == 1].mean()
    assert bagged.tss == pytest.approx(called[y == 1].mean() - called[y == 0].mean())
    assert ordinary.sensitivity < 0.2 < 0.5 < min(tuned.sensitivity, bagged.sensitivity)
    assert forest.auc > 0.65
    ensemble = sdm.SpeciesEnsemble().fit(X[~held], y[~held])
    np.testing.assert_array_equal(predictions.loc[held, "Ensemble"], ensemble.predict_proba(X[held])[:, 1])


def test_the_best_threshold_comes_from_the_training_sites():
    X, y = make_occurrences(60, 900)
    test = make_occurrences(200, 900, random_state=1)
    result = sdm.evaluate(X, y, test=tuple(test), **QUICK)
    fitted = BaggedGLM(1, None).fit(X, y).predict_proba(X)[:, 1]

    def skill(threshold):
        return (fitted[y == 1] > threshold).mean() - (fitted[y == 0] > threshold).mean()

    assert skill(result.scores["threshold"][1]) == pytest.approx(max(map(skill, fitted)))
    scores, random = result.predictions["Bagging GLM"].to_numpy(), np.random.default_rng(0)
    resampled = [
        roc_auc_score(test.y[rows], scores[rows]) for rows in random.integers(1100, size=(150, 1100))
    ]
    assert result.scores["auc_standard_error"][2] == pytest.approx(np.std(resampled), rel=0.2)


def test_twelve_presences_in_five_folds():
    result = sdm.evaluate(*make_occurrences(12, 400), n_models=100)
    assert sorted(result.predictions.groupby("fold")["present"].sum()) == [2, 2, 2, 3, 3]
    assert result.scores.notna().all(axis=None)
    assert "only 12 sites" in result.report().notes[0]


def test_fewer_presences_than_folds():
    result = sdm.evaluate(*make_occurrences(3, 100), **QUICK)
    assert "only 3 folds" in result.notes[-1]
    with pytest.raises(ValueError, match="at least two presences"):
        sdm.evaluate(*make_occurrences(1, 100), **QUICK)


def test_noise_scores_near_chance():
    random = np.random.default_rng(0)
    results = [
        sdm.evaluate(random.normal(size=(1000, 15)), np.arange(1000) < 100, n_models=20) for _ in range(6)
    ]
    assert np.mean([result.scores["auc"] for result in results], axis=0) == pytest.approx(0.5, abs=0.04)
    for result in results:
        assert "not clearly better than guessing" in " ".join(result.report().findings)


def test_coordinates_make_blocks_and_are_no_predictors():
    X, y = make_occurrences(60, 900)
    X = located(X)
    result = sdm.evaluate(X, y, block_size=20, **QUICK)
    assert not {"x", "y"} & set(result.model.term_names_)
    blocks = (X[["x", "y"]] - X[["x", "y"]].min()) // 20
    assert (result.predictions.groupby([blocks["x"], blocks["y"]])["fold"].nunique() == 1).all()
    assert result.predictions.groupby("fold")["present"].sum().between(9, 15).all()
    assert "x" in sdm.evaluate(X, y, coordinates=None, **QUICK).model.term_names_


def test_blocks_shrink_around_clustered_presences():
    X, y = make_occurrences(40, 600)
    X = located(X)
    X.loc[y == 1, ["x", "y"]] = 41 + X.loc[y == 1, ["x", "y"]] / 15
    result = sdm.evaluate(X, y, **QUICK)
    assert result.settings["folds"] == 5
    assert result.settings["block_size"] < 5
    assert "in the units of x and y, shrunk" in result.report().findings[0]
    with pytest.raises(ValueError, match="lie in one block"):
        sdm.evaluate(X, y, block_size=35, **QUICK)


@pytest.mark.parametrize(
    "pair",
    [
        "X Y",
        "lon lat",
        "Long Lat",
        "decimalLongitude decimalLatitude",
        "POINT_X POINT_Y",
        "UTM_E UTM_N",
        "Easting Northing",
        "x_coord y_coord",
        "longitude_wgs84 latitude_wgs84",
        "Lon(E) Lat(N)",
    ],
)
def test_usual_names_of_coordinates(pair):
    east, north = pair.split()
    assert coordinate_pairs([north, "slope", east]) == [(east, north)]


def test_other_names_are_no_coordinates():
    assert not coordinate_pairs(["x1", "y1", "E", "N", "Latitude", "long_grass", "aspect_x", "aspect_y"])


def test_responses_as_people_write_them():
    X, y = make_occurrences()
    expected = sdm.evaluate(X, y, **QUICK).scores
    for response, positive in [
        (y.map({0: "pseudo-absence", 1: "Presence"}), None),
        (y * (1 + X.index % 4), None),
        (y.map({0: "empty", 1: "eel"}), "eel"),
    ]:
        pd.testing.assert_frame_equal(sdm.evaluate(X, response, positive=positive, **QUICK).scores, expected)
    pd.testing.assert_frame_equal(sdm.evaluate(sparse.coo_array(X), y, **QUICK).scores, expected)
    for unclear in (y + 1, y.mask(X.index == 0, -9999)):
        with pytest.raises(ValueError, match="unclear which is a presence"):
            sdm.evaluate(X, unclear, **QUICK)


def test_the_report_pickles_and_keeps_text():
    X, y = make_occurrences()
    attack = "<script>alert(1)</script>"
    result = sdm.evaluate(located(X).rename(columns={"slope": attack}), y.rename(attack), **QUICK)
    page = pickle.loads(pickle.dumps(result)).to_html()
    assert attack not in page
    assert "spatial blocks" in page


def test_each_species_of_a_survey_gets_its_own_model():
    X, y = make_occurrences(100, 900)
    species = pd.DataFrame({"oak": y, "ash": (X["slope"] + X["noise1"] > 1) ^ (X.index % 9 == 0), "elm": 0})
    species["oak"] = species["oak"].mask(X.index < 50)
    with pytest.warns(UserWarning, match="No model for 'elm'"):
        models = sdm.fit_species(located(X).join(species), ["oak", "ash", "elm"], n_models=10)
    assert "one class" in models.failed["elm"]
    np.testing.assert_array_equal(models["oak"].coefs_, BaggedGLM(10).fit(X[50:], y[50:]).coefs_)
    assert list(pickle.loads(pickle.dumps(models)).predict(X)) == ["oak", "ash"]
    assert models.summary().groupby("species").size().tolist() == [5, 5]


def test_records_of_many_species_share_a_background():
    X, y = make_occurrences(120, 900)
    records, background = X[y == 1].assign(name=["oak", "ash"] * 60), X[y == 0]
    models = sdm.fit_species(records, "name", background=background, n_models=10)
    alone = BaggedGLM(10).fit(pd.concat([X[y == 1][1::2], background]), np.arange(960) < 60)
    np.testing.assert_array_equal(models["ash"].coefs_, alone.coefs_)
