import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_path

CASES = [
    "airquality",
    "eel",
    "enemy_release",
    "enemy_release_paper",
    "gbsg2_survival",
    "gut",
    "iris",
    "mammoexp_ordinal",
    "pathways_blocks",
    "pathways_missing",
    "quakes_two_responses",
    "titanic_weights",
]
ESTIMATORS = {
    "classification": hk.ConditionalTreeClassifier,
    "ordinal": hk.ConditionalTreeClassifier,
    "regression": hk.ConditionalTreeRegressor,
    "survival": hk.ConditionalSurvivalTree,
}


def fit_case(name):
    path = shared_path(f"expected/trees/{name}.json")
    case = json.loads(path.read_text())
    table = pd.read_csv(path.parent / case["data"]).astype(dict.fromkeys(case["categorical"], "category"))
    for column, levels in (case["ordered"] or {}).items():
        table[column] = pd.Categorical(table[column], levels, ordered=True)
    X, response = table[case["features"]], case["response"]
    tree = ESTIMATORS[case["kind"]](test="asymptotic", scores="raw", weighting="counts", **case["options"])
    y = table[response if len(response) > 1 else response[0]]
    return case, X, tree.fit(X, y, table.get(case["weight"]), table.get(case["blocks"]))


def assert_matches(tree, X, leaves, splits, *, loosely=False):
    assert (pd.factorize(tree.apply(X))[0] == pd.factorize(np.array(leaves))[0]).all()
    expected = pd.DataFrame(splits).sort_values(["n", "statistic"])
    found = tree.splits_.sort_values(["n", "statistic"])
    assert found["n"].tolist() == expected["n"].tolist()
    np.testing.assert_allclose(found["statistic"], expected["statistic"], rtol=1e-6)
    np.testing.assert_allclose(found["p_value"], expected["p_value"], rtol=0.02 if loosely else 1e-6)
    assert loosely or found["feature"].tolist() == expected["feature"].tolist()


@pytest.mark.parametrize("name", CASES)
def test_matches_partykit(name):
    case, X, tree = fit_case(name)
    # In the gut data, partykit skips features below an absolute variance, and equal columns stand in.
    assert_matches(tree, X, case["leaf"], case["splits"], loosely=name == "gut")


@pytest.mark.parametrize(
    ("name", "kind", "response"),
    [
        ("number", "regression", "mass"),
        ("two_numbers", "regression", ["mass", "length"]),
        ("two_classes", "classification", "present"),
        ("three_classes", "classification", "stage"),
        ("ordinal", "ordinal", "grade"),
        ("survival", "survival", ["time", "event"]),
        ("counts", "classification", "present"),
        ("blocks", "regression", "mass"),
    ],
)
def test_matches_partykit_on_simulated_data(name, kind, response):
    folder = Path(__file__).with_name("partykit")
    table, leaves, splits = (pd.read_csv(folder / f"{part}.csv") for part in ("data", "leaves", "splits"))
    table["grade"] = pd.Categorical(table["grade"], ["egg", "larva", "adult"], ordered=True)
    X = table[["depth", "slope", "visits", "gappy", "soil"]]
    design = {"counts": {"sample_weight": table["count"]}, "blocks": {"blocks": table["site"]}}.get(name, {})
    tree = ESTIMATORS[kind](test="asymptotic", scores="raw", weighting="counts")
    tree.set_params(min_samples_split=30 if name == "blocks" else 20)
    assert_matches(tree.fit(X, table[response], **design), X, leaves[name], splits[splits["case"] == name])


def test_the_papers_settings_give_its_leaves():
    _, X, tree = fit_case("enemy_release_paper")
    assert sorted(np.unique(tree.apply(X), return_counts=True)[1]) == [17, 24, 27, 54, 126]
