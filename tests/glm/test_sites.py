"""Sites that were visited more than once, and the choice of the model to map."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hohkit import BaggedGLM, sdm
from hohkit._data.sites import Sites
from surveys import survey

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"n_models": 20, "forest": False}


@pytest.fixture
def visits():
    return survey(np.random.default_rng(0), 80, -0.5, visits=5)[:2]


def numbers_of(X):
    return pd.factorize(X["site"])[0]


def holds_sites_whole(result, X):
    return (result.predictions.groupby(numbers_of(X))["fold"].nunique() == 1).all()


@pytest.mark.parametrize("name", ["site", "Site_ID", "PLOTNO", "station code", "locality", "Fläche"])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_site_code_is_the_unit_and_no_predictor(visits, name, numbered):
    X, y = visits
    table = X.drop(columns="site").assign(**{name: numbers_of(X) + 1 if numbered else X["site"]})
    result = sdm.evaluate(table, y, **QUICK)
    assert result.model.term_names_ == ["warmth", "noise", "skewed", "soil=peat"]
    assert holds_sites_whole(result, X)
    assert f"same {name} (80 in all) count as one unit" in str(result)
    assert "groups=False" in str(pickle.loads(pickle.dumps(result)))
    with pytest.warns(UserWarning, match=name):
        pd.testing.assert_frame_equal(BaggedGLM(20).fit(table, y).summary(), result.model.summary())
    many = sdm.fit_species(table.assign(oak=y), ["oak"], n_models=20)
    pd.testing.assert_frame_equal(many["oak"].summary(), result.model.summary())


def test_sites_are_found_without_a_code_or_without_fixed_measurements(visits):
    X, y = visits
    bare = X.drop(columns="site")
    changing = bare.assign(**{name: X[name] + X.index / 1e3 for name in ("warmth", "noise", "skewed")})
    places = np.random.default_rng(0).random((80, 2))[numbers_of(X)]
    assert holds_sites_whole(sdm.evaluate(bare, y, **QUICK), X)
    assert holds_sites_whole(sdm.evaluate(changing.assign(v=X["site"]), y, **QUICK), X)
    assert holds_sites_whole(sdm.evaluate(changing, y, coordinates=places, spatial=False, **QUICK), X)


def test_a_site_with_several_points_stays_in_one_block(visits):
    X, y = visits
    random = np.random.default_rng(0)
    places = random.random((80, 2))[numbers_of(X)] + random.normal(0, 0.03, (400, 2))
    result = sdm.evaluate(X, y, coordinates=places, **QUICK)
    assert holds_sites_whole(result, X)
    assert result.settings["block_size"]


def test_measurements_are_no_site_codes(visits):
    X, y = visits
    cover = np.random.default_rng(0).integers(0, 30, 80)[numbers_of(X)]
    X = X.assign(cover=cover, squared=cover**2, cubed=cover**3, location=np.where(cover > 9, "up", "down"))
    for table in X, X.drop(columns="site"):
        assert {"cover", "location=up"} <= set(sdm.evaluate(table, y, **QUICK).model.term_names_)


def test_the_guess_can_be_overridden(visits):
    X, y = visits
    independent = sdm.evaluate(X, y, groups=False, **QUICK)
    assert not holds_sites_whole(independent, X)
    assert len(independent.model.term_names_) == 4
    pairs = sdm.evaluate(X.assign(pair=numbers_of(X) // 2), y, groups="pair", **QUICK)
    assert "same pair (40 in all)" in str(pairs)
    assert len(pairs.model.term_names_) == 4
    kept = sdm.evaluate(X, y, keep=["site"], **QUICK)
    assert "site=S1" in kept.model.term_names_
    assert holds_sites_whole(kept, X)


def test_a_few_large_sites_still_show_an_effect_within_them():
    X, y, _ = survey(np.random.default_rng(0), 600, -1, slope=2)
    result = sdm.evaluate(X.assign(Site=np.resize(list("ABC"), 600)), y, **QUICK)
    assert result.settings["folds"] == 3
    assert result.beats_guessing(result.best)


def test_training_sites_are_not_called_independent(visits):
    X, y = visits
    assert "independent" in str(sdm.evaluate(X[:300], y[:300], test=(X[300:], y[300:]), **QUICK))
    headline = str(sdm.evaluate(X[:300], y[:300], test=(X[200:], y[200:]), **QUICK))
    assert "independent" not in headline
    assert "100 of the test sites" in headline


def test_visits_make_no_skill_of_noise_and_keep_a_true_one():
    random, claims = np.random.default_rng(0), {0: [], 2: []}
    for slope in [0] * 16 + [2] * 4:
        result = sdm.evaluate(*survey(random, 120, -0.5, slope=slope, visits=4)[:2], n_models=10)
        claims[slope].append(result.beats_guessing(result.best) and result.report().p_value < 0.05)
    assert sum(claims[0]) <= 1
    assert all(claims[2])


def test_values_in_another_order_are_refused(visits):
    X, y = visits
    y = pd.Series(y)
    for call in (
        lambda: sdm.evaluate(X, y[::-1]),
        lambda: sdm.evaluate(X, y, groups=X["site"][::-1]),
        lambda: sdm.evaluate(X, y, coordinates=X[["warmth", "noise"]][::-1]),
        lambda: sdm.evaluate(X, y, test=(X, y[::-1])),
        lambda: sdm.fit_species(X, y.to_frame("oak")[::-1]),
        lambda: BaggedGLM().fit(X, y[::-1]),
    ):
        with pytest.raises(ValueError, match="another order"):
            call()


def test_columns_that_restate_the_response_are_no_predictors(visits):
    X, y = visits
    X = X.assign(count=y * (1 + X.index % 4), length=np.where(y, 30.5, np.nan), seen=np.where(y, "yes", "no"))
    result = sdm.evaluate(X, y, **QUICK)
    assert len(result.model.term_names_) == 4
    assert any("'count', 'length', 'seen'" in note for note in result.notes)


def test_records_with_a_background_lose_their_absences_and_labels():
    X, y, _ = survey(np.random.default_rng(0), 600, -1)
    records = X[:300].assign(name="oak", count=3 * y[:300], source="herbarium")
    background = X[300:].assign(source="random")
    model = sdm.fit_species(records, "name", background=background, n_models=5)["oak"]
    assert model.prevalence_ == y[:300].sum() / (y[:300].sum() + 300)
    assert len(model.term_names_) == 4
    with pytest.raises(ValueError, match=r"'Quercus'\. Name the column"):
        sdm.fit_species(records.rename(columns={"count": "Quercus"}), "name", background=background)


def test_blocks_are_squares_across_the_date_line():
    X, y, _ = survey(random := np.random.default_rng(0), 400, -1)
    east, north = random.uniform(175, 185, 400), random.uniform(-20, -10, 400)
    across = sdm.evaluate(X.assign(lon=(east + 180) % 360 - 180, lat=north), y, **QUICK)
    assert across.settings["block_size"] == pytest.approx(1, abs=0.01)


def test_the_best_model_is_the_ensemble_and_follows_a_narrow_optimum():
    X, y, _ = survey(np.random.default_rng(0), 600, -1)
    result = sdm.evaluate(X, y, n_models=20, forest=False)
    assert result.best_model is result.model
    result = sdm.evaluate(X, abs(X["warmth"] - 10) < 1, n_models=20)
    assert result.best == "Ensemble"
    assert (result.best_model.predict(X) == (abs(X["warmth"] - 10) < 1)).mean() > 0.95


def test_a_measurement_in_whole_numbers_is_no_site_code():
    random = np.random.default_rng(0)
    rain = random.gamma(4, 20, 3000).clip(20, 200).round()
    # Real layers have such steps, as neighbouring cells share a value.
    y = random.random(3000) < random.beta(1, 4, 201)[rain.astype(int)]
    X = pd.DataFrame({"bio13": rain, "warmth": random.normal(size=3000)})
    assert sdm.evaluate(X, y, n_models=5, forest=False).model.term_names_ == ["bio13", "warmth"]


def test_cells_that_cannot_be_hashed_do_not_crash_the_search_for_sites():
    X = pd.DataFrame({"site": [[k % 5] for k in range(60)], "tags": ["a", {"b"}] * 30, "warmth": range(60)})
    assert not Sites.of(X, np.arange(60) < 9).groups


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_the_search_for_sites_raises_where_memory_runs_out():
    program = """
import re, resource, numpy as np, pandas as pd
from hohkit._data.sites import Sites

X = pd.DataFrame(np.random.default_rng(0).normal(size=(2_000_000, 2)))
present = X[0].to_numpy() > 0
in_use = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
for room in range(10, 160, 10):
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (room << 20), resource.RLIM_INFINITY))
    try:
        Sites.of(X, present)
    except MemoryError:
        pass
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
