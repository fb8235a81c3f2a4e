import json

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


@pytest.mark.parametrize("name", CASES)
def test_matches_partykit(name):
    case, X, tree = fit_case(name)
    leaves = tree.apply(X)
    assert (pd.factorize(leaves)[0] == pd.factorize(np.array(case["leaf"]))[0]).all()
    expected = pd.DataFrame(case["splits"]).sort_values(["n", "statistic"])
    found = tree.splits_.sort_values(["n", "statistic"])
    assert found["n"].tolist() == expected["n"].tolist()
    np.testing.assert_allclose(found["statistic"], expected["statistic"], rtol=1e-6)
    # In the gut data, partykit skips features below an absolute variance, and equal columns stand in.
    np.testing.assert_allclose(found["p_value"], expected["p_value"], rtol=0.02 if name == "gut" else 1e-6)
    assert name == "gut" or found["feature"].tolist() == expected["feature"].tolist()


def test_the_papers_settings_give_its_leaves():
    _, X, tree = fit_case("enemy_release_paper")
    assert sorted(np.unique(tree.apply(X), return_counts=True)[1]) == [17, 24, 27, 54, 126]
