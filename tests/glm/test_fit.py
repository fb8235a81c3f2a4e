"""Single models against statsmodels and naive penalised fits, and the hard cases."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from hohkit import BaggedGLM
from hohkit.datasets import make_occurrences
from shared_data import shared_table, shared_xy


def parameters(glm, i):
    return np.r_[glm.intercepts_[i], glm.coefs_[i]]


def logit_fit(design, y):
    # statsmodels is given columns of one size, as it would lose accuracy on raw squares.
    design = np.c_[np.ones(len(design)), np.asarray(design, float)]
    sizes = np.abs(design).max(axis=0)
    return sm.Logit(np.asarray(y), design / sizes).fit(disp=0, tol=1e-9, maxiter=200).params / sizes


def assert_maximum_likelihood(glm, design, y, models=None):
    for i in models or range(glm.n_models):
        rows = glm.draw(i)
        expected = logit_fit(np.asarray(design, float)[rows], np.asarray(y)[rows])
        np.testing.assert_allclose(parameters(glm, i), expected, rtol=1e-6)


def assert_firth(glm, design, y, i):
    rows = glm.draw(i)
    design = np.c_[np.ones(len(rows)), np.asarray(design, float)[rows]]
    p = expit(design @ parameters(glm, i))
    leverages = (np.linalg.qr(design * np.sqrt(p * (1 - p))[:, None])[0] ** 2).sum(axis=1)
    np.testing.assert_allclose(design.T @ (np.asarray(y)[rows] - p + leverages * (0.5 - p)), 0, atol=1e-5)


def fit_with_one_message(X, y, match, **options):
    with pytest.warns(UserWarning, match=match) as caught:
        glm = BaggedGLM(**{"n_models": 40, **options}).fit(X, y)
    assert len(caught) == 1
    assert np.isfinite(glm.coefs_).all()
    assert np.isfinite(glm.predict_proba(X)).all()
    return glm


@pytest.mark.parametrize(("n_presences", "n_noise", "ratio"), [(30, 0, 1), (101, 7, 2.5), (700, 60, 1)])
def test_models_match_statsmodels(n_presences, n_noise, ratio):
    X, y = make_occurrences(n_presences, 5000, n_noise=n_noise)
    assert_maximum_likelihood(BaggedGLM(12, ratio).fit(X, y), X, y)


def test_unscaled_squares_and_levels_match_statsmodels():
    X, y = make_occurrences(200, 2000, n_noise=1)
    X = X * [900, 0.01, 1e-6, 1] + [18_652, 0.1, 0, 0]
    habitat = pd.Series(np.resize(["bog", "fen", "wood"], len(X)))
    glm = BaggedGLM(6, terms="quadratic").fit(X.assign(habitat=habitat), y)
    assert glm.term_names_ == [*X, "habitat=fen", "habitat=wood", *(f"{name}^2" for name in X)]
    assert_maximum_likelihood(glm, np.c_[X, habitat == "fen", habitat == "wood", X**2], y)


def test_an_outlier_costs_the_other_draws_no_accuracy():
    X, y = make_occurrences(60, 1000)
    X.loc[np.flatnonzero(y == 0)[0], "temperature"] = -1e9
    assert_maximum_likelihood(BaggedGLM(5).fit(X, y), X, y)


def test_the_penalty_is_used_exactly_where_no_maximum_exists():
    from scipy.optimize import linprog

    X, y = make_occurrences(9, 400, n_noise=2)
    glm = fit_with_one_message(X, y, "separated", n_models=120)
    for i, method in enumerate(glm.methods_):
        rows = glm.draw(i)
        signed = np.c_[np.ones(len(rows)), X.iloc[rows]] * (2 * y.to_numpy()[rows, None] - 1)
        widest = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(rows)), bounds=(-1, 1))
        assert method == ("firth" if widest.fun < -1e-7 else "maximum likelihood")
        if method == "firth":
            assert_firth(glm, X, y, i)
    assert glm.methods_.value_counts().min() == 0 < (glm.methods_ == "firth").sum() < 120


def test_five_separated_presences():
    X = pd.DataFrame({"depth": np.r_[np.arange(10.0, 15), np.linspace(0, 5, 200)]})
    y = np.arange(205) < 5
    glm = fit_with_one_message(X, y, "40 of 40 draws were perfectly separated")
    assert_firth(glm, X, y, 7)
    assert (glm.predict(X) == y).all()


@pytest.mark.parametrize("rare", ["a first level", "the last level"])
def test_a_level_without_presences(rare):
    X, y = make_occurrences(60, 600)
    X["soil"] = np.resize(["clay", "sand"], len(X)).astype(object)
    X.loc[np.flatnonzero(y == 0)[:8], "soil"] = rare
    glm = fit_with_one_message(X, y, "lacked a level.*Firth")
    design = pd.get_dummies(X, drop_first=True)
    for i, method in enumerate(glm.methods_):
        drawn = X.iloc[glm.draw(i)]
        assert method == ("firth" if (drawn["soil"] == rare).any() else "reduced")
        if method == "firth":
            assert_firth(glm, design, y, i)
        else:
            fitted = expit(np.c_[np.ones(120), design.iloc[drawn.index]].astype(float) @ parameters(glm, i))
            own = pd.get_dummies(drawn, drop_first=True).astype(float)
            np.testing.assert_allclose(fitted, expit(sm.add_constant(own) @ logit_fit(own, y[drawn.index])))
    typical = X.iloc[[0, 0]].assign(soil=[rare, "clay"])
    assert np.diff(glm.predict_proba(typical)[:, 1]) > 0


def test_more_terms_than_rows_take_the_ridge():
    X, y = make_occurrences(6, 300, n_noise=20)
    glm = fit_with_one_message(X, y, "40 of 40 draws .* ridge")
    rows, scales = glm.draw(3), X.std(ddof=0)
    peer = LogisticRegression(C=2.5**2, solver="newton-cholesky", tol=1e-12).fit(
        (X / scales).iloc[rows], y[rows]
    )
    np.testing.assert_allclose(glm.coefs_[3] * scales, peer.coef_[0], atol=1e-5)


def test_a_species_that_never_meets_frost_is_not_predicted_in_the_hardest():
    X, y = make_occurrences(150, 3000)
    random = np.random.default_rng(0)
    X["frost"] = np.where(y == 1, random.random(len(X)) < 0.05, (random.geometric(0.2, len(X)) - 4).clip(0))
    glm = fit_with_one_message(X, y, "along a gradient", terms="quadratic")
    assert glm.predict_proba(X[X["frost"] > 8])[:, 1].max() < 0.05


def test_collinear_and_constant_columns_are_named_and_change_nothing():
    X, y = make_occurrences()
    padded = X.assign(total=2 * X["rainfall"] - X["slope"] + 7, one=1.0, empty=np.nan, region="north")
    glm = fit_with_one_message(padded, y, "constant or empty: 'one', 'empty', 'region'.*collinear.*'total'")
    np.testing.assert_array_equal(glm.coefs_[:, :5], BaggedGLM(40).fit(X, y).coefs_)
    assert not glm.coefs_[:, 5:].any()


def test_the_square_of_a_binary_column_needs_no_message():
    X, y = make_occurrences(200, 1000)
    with warnings.catch_warnings(action="error"):
        glm = BaggedGLM(5, terms="quadratic").fit(X.assign(lime=np.arange(1200) % 2), y)
    assert glm.summary().set_index("term").loc["lime^2", "left_out"] == "two values only"


def test_draws_are_fresh_even_and_without_replacement():
    X, y = make_occurrences(20, 100, n_noise=0)
    glm = BaggedGLM(1000, ratio=2).fit(X[["slope"]], y)
    draws = np.array([glm.draw(i) for i in range(1000)])
    assert draws.shape == (1000, 60)
    assert (np.diff(draws) > 0).all()
    assert len(np.unique(draws, axis=0)) == 1000
    counts = np.bincount(draws.ravel())
    assert (counts[y == 1] == 1000).all()
    assert np.abs(counts[y == 0] - 400).max() < 60


def test_more_presences_than_absences():
    X, y = make_occurrences(900, 80, detection=1)
    glm = BaggedGLM(5).fit(X, y)
    assert np.bincount(y[glm.draw(2)]).tolist() == [80, 80]
    assert_maximum_likelihood(glm, X, y)


@pytest.mark.parametrize("ratio", [None, 1e300])
def test_taking_all_rows_gives_the_ordinary_glm(ratio):
    X, y = make_occurrences()
    glm = BaggedGLM(3, ratio).fit(X, y)
    assert len(glm.draw(2)) == len(X)
    assert_maximum_likelihood(glm, X, y)


def test_swiss_trees_reach_the_mark():
    records, background, survey = (
        shared_table(f"swiss_trees/{name}.csv.gz") for name in ("presences", "background", "survey")
    )
    areas = []
    for species, presences in records.groupby("spid"):
        X = pd.concat([presences, background]).drop(columns=["spid", "x", "y"])
        y = np.arange(len(X)) < len(presences)
        with warnings.catch_warnings(action="ignore"):
            glm = BaggedGLM(100, terms="quadratic").fit(X, y)
        areas.append(roc_auc_score(survey[species], glm.predict_proba(survey)[:, 1]))
        if species == "swi01":
            assert_maximum_likelihood(BaggedGLM().fit(X, y), X, y, [0, 2500, 4999])
    assert np.mean(areas) >= 0.790


@pytest.mark.filterwarnings("ignore:.*draws")
def test_eels_are_predicted_where_the_method_is_missing():
    X, y = shared_xy("eel/train.csv", "Angaus")
    test, truth = shared_xy("eel/test.csv", "Angaus_obs")
    glm = BaggedGLM(300).fit(X.drop(columns="Site"), y)
    assert roc_auc_score(truth, glm.predict_proba(test)[:, 1]) > 0.82
