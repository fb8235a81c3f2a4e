"""The error rate and the power under groups, blocks and covariates, and with the model's own cuts."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import hohkit as hk

PERSON, STUDY = np.repeat(np.arange(100), 4), np.repeat(np.arange(4), 100)


def taxa(rng, log_odds=-0.8, rows=400):
    present = rng.random((rows, 12)) < expit(log_odds)
    return pd.DataFrame(present * rng.lognormal(size=(rows, 12))).add_prefix("g__T")


def explained(X, y, **options):
    kind = hk.ConditionalForestClassifier if y.dtype == bool else hk.ConditionalForestRegressor
    return hk.explain(kind(30, "sqrt").fit(X, y), X, y, resamples=40, **options)


def people(rng):
    X = taxa(rng, rng.normal(-1, 4, (100, 12))[PERSON])
    return X, rng.normal(0, 2, 100)[PERSON], {"groups": PERSON}


def studies(rng):
    return taxa(rng, rng.normal(-0.8, 1.5, (4, 12))[STUDY]), STUDY - 1.5, {"blocks": STUDY}


def age(rng):
    years = pd.Series(rng.uniform(-2, 2, 400), name="age")
    return taxa(rng, np.outer(years, np.linspace(0, 1.5, 12))), years.to_numpy(), {"covariates": years}


def age_in_the_model(rng):
    X, signal, roles = age(rng)
    return X.join(roles["covariates"]), signal, {}


def study_in_the_model(rng):
    X, signal, _ = studies(rng)
    return X.assign(study=STUDY.astype(str)), signal, {}


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("make", [people, studies, age, age_in_the_model, study_in_the_model])
def test_only_a_true_taxon_is_found(make, classes):
    false = true = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, signal, roles = make(rng)
        signal = signal + 3 * (X["g__T0"].to_numpy() > 0) - 1 + rng.logistic(size=400)
        found = set(explained(X, signal > 0 if classes else signal, **roles).features["feature"]) - {"age"}
        false, true = false + bool(found - {"g__T0"}), true + ("g__T0" in found)
    assert false <= 1
    assert true >= 6


def test_a_covariate_among_the_predictors_is_still_a_finding():
    rng = np.random.default_rng(0)
    X, signal, _ = age_in_the_model(rng)
    found = explained(X, rng.random(400) < expit(1.5 * signal))
    assert found.features["feature"].tolist() == ["age"]
    assert found.better_than_chance


def test_the_groups_of_the_forest_are_taken_over_and_its_rates_are_the_rows_own():
    rng = np.random.default_rng(0)
    person = pd.Series(np.sort(rng.zipf(1.2, 400) % 150), name="person")
    X = taxa(rng)
    y = rng.random(400) < np.where(X["g__T0"] > 0, 0.8, 0.2)
    forest = hk.ConditionalForestClassifier(30).fit(X, y, groups=person)
    found = hk.explain(forest, X, y, bins=2)
    assert found.settings["groups"] == "person"
    assert hk.explain(forest, X, y, groups=False).settings["groups"] is None
    high = found.decisions.set_index("rule").loc["g__T0 is present"]
    assert (high["support"], high["prediction"]) == pytest.approx(
        ((X["g__T0"] > 0).mean(), y[X["g__T0"] > 0].mean())
    )


@pytest.mark.parametrize(("scale", "most"), [("log-odds", 0), ("chance", 0), ("neither", 5)])
def test_an_interaction_is_additive_on_neither_scale(scale, most):
    count = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = taxa(rng, 0, 2000)
        both = (X.iloc[:, :2] > 0).sum(axis=1).to_numpy()
        chance = {
            "log-odds": expit(2.2 * both - 4.5),
            "chance": 0.02 + 0.3 * both,
            "neither": 0.25 + 0.5 * (both == 1),
        }
        found = explained(X, rng.random(2000) < chance[scale])
        edges = found.edges
        np.testing.assert_array_equal(edges["p_interaction"], edges[["p_chance", "p_log_odds"]].max(axis=1))
        count += len(found.interactions)
    assert count == most


def test_an_effect_that_differs_only_between_people_is_no_interaction():
    count = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        person = np.repeat(np.arange(150), 8)
        X = taxa(rng, 0, 150).iloc[person].reset_index(drop=True)
        y = 2.0 * (X.iloc[:, :2] > 0).sum(axis=1).to_numpy() + rng.normal(size=150)[person]
        found = explained(X, y, groups=person)
        assert len(found.edges)
        count += len(found.interactions)
    assert count <= 1


@pytest.mark.parametrize("share", [0.07, 0.2, 0.85, 0.93])
def test_the_models_own_threshold_finds_an_effect_in_a_tail(share):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = taxa(rng, np.inf, 600)
        tail = (X["g__T0"] > X["g__T0"].quantile(share)).to_numpy() == (share > 0.5)
        found = explained(X, rng.random(600) < np.where(tail, 0.85, 0.25)).decisions
        own = found[found["conditions"].map(lambda rule: [name for name, _ in rule] == ["g__T0"])]
        assert own["support"].min() == pytest.approx(tail.mean(), abs=0.025)


def test_an_optimum_gets_two_cuts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((800, 4)), columns=list("abcd"))
    found = explained(X, rng.random(800) < np.where(X["a"].between(0.3, 0.7), 0.85, 0.15)).decisions
    assert found["conditions"][0] == (("a", "medium"),)


def test_chosen_cuts_keep_the_error_rate():
    reported = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        reported += len(explained(taxa(rng, np.inf, 200), rng.random(200) < 0.5).decisions) > 0
    assert reported <= 5


def test_a_model_of_noise_says_so_first_everywhere(tmp_path):
    rng = np.random.default_rng(0)
    X, y = taxa(rng), rng.random(400) < 0.5
    found = hk.explain(
        RandomForestClassifier(30, random_state=0).fit(X, y), X, y, significance=None, expected_false=1000
    )
    assert len(found.decisions)
    assert found.better_than_chance is False
    assert repr(found).startswith("There is nothing to explain")
    assert "no better than chance" in found.to_networkx().graph["caution"]
    assert "no better than chance" in found.report().keyed_tables()["decisions"]["caution"][0]
    for figure in (found.plot_network(), found.plot_features()):
        assert "nothing to explain" in figure.texts[0].get_text()


@pytest.mark.parametrize(
    "command", [["explain", "--trees", 40], ["compare", "--model", "conditional_forest"]]
)
def test_commands_find_the_people_and_can_be_overridden(hohkit_command, command):
    rng = np.random.default_rng(0)
    X = taxa(rng, np.inf, 100).iloc[PERSON] * rng.lognormal(0, 0.05, (400, 12))
    X.assign(code=[f"K{at}" for at in PERSON], y=rng.choice(["ill", "well"], 100)[PERSON]).to_csv(
        "t.csv", index=False
    )

    def run(*more):
        done = hohkit_command(
            command[0], "t.csv", "--response", "y", *command[1:], "--jobs", 1, "--json", *more
        )
        found = json.loads(done.stdout)
        area = (
            found["held_out"]["auc"] if "held_out" in found else max(row["mean"] for row in found["ranking"])
        )
        return area, " ".join(found["findings"])

    area, headline = run()
    assert area < 0.65
    assert "same code (100 in all)" in headline
    assert "--groups or --no-groups" in headline
    assert run("--no-groups", "--exclude", "code")[0] > 0.8


@pytest.mark.parametrize("classes", [True, False])
def test_compare_gives_no_credit_for_telling_studies_apart(classes):
    rng = np.random.default_rng(0)
    X, signal, roles = studies(rng)
    y = 1.5 * signal + rng.logistic(size=400)
    options = {"models": ["conditional_forest"], "refit": False, "n_jobs": 1}
    across, within = (
        hk.compare_models(X, y > 0 if classes else y, **more, **options) for more in ({}, roles)
    )
    assert across.report().p_value < 0.01
    assert within.report().p_value > 0.05
