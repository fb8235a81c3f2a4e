"""Predictions, summaries, reproducibility, limits and saved state."""

import pickle
import time
from _thread import interrupt_main
from dataclasses import replace
from threading import Timer

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from scipy import sparse
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks

from hohkit import BaggedGLM
from hohkit.datasets import make_occurrences
from hohkit.sdm import SpeciesEnsemble

pytestmark = pytest.mark.filterwarnings("ignore:.*(draws|Left out)")


@pytest.fixture(scope="module")
def survey():
    X, y = make_occurrences(80, 900)
    return X.assign(soil=np.resize(["clay", "loam", "sand", "sand"], len(X))), y


@pytest.fixture(scope="module")
def glm(survey):
    return BaggedGLM(50).fit(*survey)


@parametrize_with_checks(
    [BaggedGLM(10), BaggedGLM(10, terms="quadratic"), BaggedGLM(10, terms="smooth"), SpeciesEnsemble()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_models", "n_rows"), [(1, 1), (7, 33), (50, 980)])
def test_predictions_are_the_mean_and_spread_of_the_models(n_models, n_rows):
    X, y = make_occurrences(80, 900)
    glm = BaggedGLM(n_models, terms="quadratic").fit(X, y)
    new = X.head(n_rows) * 3
    each = expit(np.c_[new, new**2] @ glm.coefs_.T + glm.intercepts_)
    predicted = glm.predict_suitability(new)
    np.testing.assert_allclose(predicted["suitability"], each.mean(axis=1), rtol=1e-11)
    np.testing.assert_allclose(predicted["spread"], each.std(axis=1), atol=1e-7)
    np.testing.assert_array_equal(glm.predict_proba(new)[:, 1], predicted["suitability"])


@pytest.mark.parametrize(("counts", "ratio"), [((300, 5000), 1), ((300, 5000), 3), ((5000, 300), 1)])
def test_shifted_probabilities_are_calibrated(counts, ratio):
    X, y = make_occurrences(*counts, detection=1)
    glm = BaggedGLM(100, ratio).fit(X, y)
    ordinary = BaggedGLM(1, None).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(glm.predict_at_prevalence(X) - ordinary).mean() < 0.005
    share = y[glm.draw(0)].mean()
    np.testing.assert_allclose(glm.predict_at_prevalence(X, share), glm.predict_proba(X)[:, 1])


def test_missing_values_and_new_levels_have_the_average_effect(survey, glm):
    X, _ = survey
    design = pd.get_dummies(X, drop_first=True).astype(float)
    filled = design.head(2).assign(**design[["slope", "soil_loam", "soil_sand"]].mean())
    expected = expit(filled.to_numpy() @ glm.coefs_.T + glm.intercepts_).mean(axis=1)
    new = X.head(2).assign(slope=np.nan, soil=[None, "peat"])
    np.testing.assert_allclose(glm.predict_proba(new)[:, 1], expected)
    assert glm.outside_range(new).to_numpy().nonzero() == ([1], [5])


def test_missing_training_values_take_the_mean(survey):
    X, y = survey
    gappy = X.assign(slope=X["slope"].mask(X.index % 5 == 0))
    filled = gappy.fillna({"slope": gappy["slope"].mean()})
    np.testing.assert_allclose(BaggedGLM(5).fit(gappy, y).coefs_, BaggedGLM(5).fit(filled, y).coefs_, 1e-7)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_declared_but_unused_level_is_new(survey, glm, ordered):
    X, y = survey
    levels = pd.CategoricalDtype(["chalk", "clay", "loam", "sand"], ordered)
    declared = BaggedGLM(50).fit(X.astype({"soil": levels}), y)
    new = X.head(1).assign(soil="chalk")
    assert declared.predict_proba(new).tolist() == glm.predict_proba(new).tolist()
    assert declared.outside_range(new)["soil"].all()


def test_summary_describes_the_coefficients(survey, glm):
    summary = glm.summary().set_index("term")
    np.testing.assert_allclose(summary["mean"], glm.coefs_.mean(axis=0))
    np.testing.assert_allclose(summary["spread"], glm.coefs_.std(axis=0))
    assert summary.loc["temperature", "sign_agreement"] == 1 > summary["sign_agreement"].min()
    effect = summary.loc["slope", "mean"] * survey[0]["slope"].std(ddof=0)
    assert summary.loc["slope", "effect"] == pytest.approx(effect)


def test_response_curves_find_an_optimum():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"pH": random.uniform(3, 9, 4000), "noise": random.normal(size=4000)})
    y = random.random(4000) < expit(-1 - (X["pH"] - 5.5) ** 2)
    curve = BaggedGLM(30, terms="quadratic").fit(X, y).response_curves(["pH"])
    assert curve.loc[curve["suitability"].idxmax(), "value"] == pytest.approx(5.5, abs=0.2)


def test_plots_take_every_kind_of_column_and_keep_text(survey, tmp_path):
    X, y = survey
    days = pd.to_timedelta(np.arange(len(X)) % 90, "D")
    X = X.assign(
        date=pd.Timestamp("2020-01-01") + days, wait=days[::-1] % pd.Timedelta("7D"), wet=X.index % 3 == 0
    )
    glm = BaggedGLM(20).fit(X.rename(columns={"slope": "$x^2$"}), y)
    for plot in (glm.plot_coefficients, glm.plot_responses):
        plot(tmp_path / "plot.svg")
        assert ">$x^2$<" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("unit", [1e-150, 1e-3, 1e150])
def test_units_and_column_order_do_not_matter(survey, unit):
    X, y = survey
    other = X.assign(slope=(X["slope"] + 40) * unit).iloc[:, ::-1]
    first, second = (
        BaggedGLM(20, terms="quadratic").fit(table, y).predict_proba(table) for table in (X, other)
    )
    np.testing.assert_allclose(first, second, atol=1e-8)


def test_containers_give_the_same_bits():
    X, y = make_occurrences()
    X = X.clip(lower=0)
    expected = BaggedGLM(20).fit(X, y).predict_proba(X)
    strided = np.repeat(X.to_numpy(), 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    for table in (strided, sparse.csr_array(X), pl.DataFrame(X.to_dict("list"))):
        np.testing.assert_array_equal(BaggedGLM(20).fit(table, y).predict_proba(table), expected)


def test_awkward_tables_give_finite_predictions():
    random = np.random.default_rng(0)
    pools = [[0.0], [np.nan], [0, 1], [1e308, -1e308, 0], [5e-324, 0], [1, 1 + 1e-15, np.nan], range(50)]
    pools += [["a", "b", None], [True, False], [0, 0, 0, 1, 1e12]]
    for _ in range(150):
        n_rows = random.integers(2, 40)
        chosen = [list(pools[kind]) for kind in random.integers(len(pools), size=random.integers(1, 6))]
        X = pd.DataFrame([[pool[random.integers(len(pool))] for pool in chosen] for _ in range(n_rows)])
        y = np.arange(n_rows) < random.integers(1, n_rows)
        glm = BaggedGLM(4, terms=random.choice(["linear", "quadratic"])).fit(X, y)
        predicted = glm.predict_proba(X)
        assert ((predicted >= 0) & (predicted <= 1)).all()


def test_a_model_depends_on_its_number_and_the_seed_alone(survey, glm):
    for n_models, n_jobs in [(1, 1), (50, 1), (77, 3)]:
        other = BaggedGLM(n_models, n_jobs=n_jobs).fit(*survey)
        np.testing.assert_array_equal(other.coefs_[:50], glm.coefs_[:n_models])
    assert not np.isin(BaggedGLM(50, random_state=1).fit(*survey).coefs_, glm.coefs_).any()


def test_dask_workers_give_the_same_bits(survey, glm):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(**options), parallel_config(backend="dask"):
        np.testing.assert_array_equal(BaggedGLM(50).fit(*survey).coefs_, glm.coefs_)


@pytest.mark.parametrize("n_presences", [5, 40, 300])
@pytest.mark.filterwarnings("ignore:.*draws")
def test_many_models_stay_accurate_in_single_precision_however_rows_are_batched(n_presences):
    random = np.random.default_rng(0)
    X = random.standard_t(3, (1500, 4))
    X[:, 3] = X[:, 2] + random.normal(size=1500) / 1000
    y = np.argsort(np.argsort(-X[:, 0] - random.logistic(size=1500))) < n_presences
    glm = BaggedGLM(1001, terms="quadratic").fit(X, y)
    new = X * random.choice([1, 1, 1, 3, 30, 1e30], (1500, 1))
    each = expit(np.c_[new, new**2] @ glm.coefs_.T + glm.intercepts_)
    predicted = glm.predict_suitability(new).to_numpy()
    np.testing.assert_allclose(predicted[:, 0], each.mean(axis=1), rtol=0, atol=1e-6)
    # One far-out model can carry the whole spread, and its rounding with it.
    np.testing.assert_allclose(predicted[:, 1], each.std(axis=1), rtol=0, atol=1e-5)
    np.testing.assert_allclose(predicted[:, 0], each.mean(axis=1), rtol=1e-4, atol=1e-100)
    batches = np.split(random.permutation(1500), [1, 8, 700])
    for rows in batches:
        np.testing.assert_array_equal(
            glm.set_params(n_jobs=1).predict_suitability(new[rows]), predicted[rows]
        )


@pytest.mark.parametrize("words", [("detected", "not detected"), ("Present", "absent"), ("yes", "no")])
def test_suitability_is_of_the_presence_wherever_its_word_sorts(survey, words):
    X, y = survey
    plain, worded = BaggedGLM(20).fit(X, y), BaggedGLM(20).fit(X, np.where(y, *words))
    pd.testing.assert_frame_equal(worded.predict_suitability(X), plain.predict_suitability(X))
    column = worded.classes_.tolist().index(words[0])
    np.testing.assert_array_equal(worded.predict_proba(X)[:, column], plain.predict_proba(X)[:, 1])
    np.testing.assert_array_equal(worded.predict(X), np.where(plain.predict(X), *words))


def test_class_codes_match_as_numbers_and_as_text():
    codes, y = pd.DataFrame({"soil": np.resize([1, 2, 3], 90)}), np.random.default_rng(0).random(90) < 0.3
    for training, new in (codes.astype("category"), codes.astype(str)), (codes.astype(str), codes * 1.0):
        glm = BaggedGLM(5).fit(training, y)
        np.testing.assert_array_equal(glm.predict_proba(new), glm.predict_proba(training))


def test_ctrl_c_stops_a_long_prediction(survey):
    glm = BaggedGLM(20_000).fit(*survey)
    sites = survey[0].sample(1_000_000, replace=True, random_state=0)
    Timer(0.5, interrupt_main).start()
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        glm.predict_proba(sites)
    assert time.perf_counter() - start < 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y * 0), "'present' has only one class"),
        (lambda X, y: (X, y + X.index % 2), "Only binary"),
        (lambda X, y: (X, y.mask(X.index < 3)), "missing .* in 3 rows"),
        (lambda X, y: (X.assign(slope=np.inf), y), "'slope' contains infinity"),
        (lambda X, y: (X.assign(site=X.index.astype(str)), y), "limit is 500. Column 'site' has 980 levels"),
        (lambda X, y: (sparse.eye_array(len(X), 100_000), y), "limit is 500"),
    ],
)
def test_bad_input_names_its_cause(survey, change, message):
    with pytest.raises(ValueError, match=message):
        BaggedGLM().fit(*change(*survey))


@pytest.mark.parametrize("options", [{"n_models": 0}, {"n_models": 10**9}, {"ratio": 0}, {"terms": "cubic"}])
def test_bad_options_are_named(survey, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BaggedGLM(**options).fit(*survey)


@pytest.mark.parametrize(
    "damage",
    [
        lambda glm: {"_terms": [replace(term, feature=99) for term in glm._terms]},
        lambda glm: {"_terms": [replace(term, shape="cube") for term in glm._terms]},
        lambda glm: {"_terms": [replace(term, scale=0.0) for term in glm._terms]},
        lambda glm: {"_terms": glm._terms[:-1]},
        lambda glm: {"_standardised": glm._standardised * np.nan},
        lambda glm: {"_standardised": glm._standardised[:0]},
    ],
)
def test_damaged_state_is_refused(survey, glm, damage):
    loaded = pickle.loads(pickle.dumps(glm))
    np.testing.assert_array_equal(loaded.predict_proba(survey[0]), glm.predict_proba(survey[0]))
    vars(loaded).update(damage(glm))
    with pytest.raises(ValueError, match="damaged"):
        loaded.predict_proba(survey[0])


def test_a_damaged_draw_is_refused(glm):
    loaded = pickle.loads(pickle.dumps(glm))
    loaded._draws = replace(glm._draws, n_drawn=10**12)
    with pytest.raises(ValueError, match="cannot draw"):
        loaded.draw(0)
