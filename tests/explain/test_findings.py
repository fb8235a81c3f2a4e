"""What is there is found, and what is not is not."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import hohkit as hk
from shared_data import shared_xy

FORESTS = [RandomForestClassifier, hk.ConditionalForestClassifier]


@pytest.mark.parametrize("forest", FORESTS)
def test_the_papers_simulation(forest):
    counts = []
    for seed in range(100, 104):
        truth = hk.datasets.make_interactions(random_state=seed)
        X = pd.get_dummies(truth.X)
        ex = hk.explain(forest(120, random_state=seed).fit(X, truth.y), X, truth.y)
        found = [
            set(map(frozenset, t[["feature_a", "feature_b"]].to_numpy())) for t in (ex.edges, ex.interactions)
        ]
        counts.append([(len(pairs & truth.interactions), len(pairs - truth.interactions)) for pairs in found])
    edges, interactions = np.mean(counts, axis=0)
    assert edges[0] >= 9
    assert edges[1] <= 1.5
    assert interactions[0] >= 8.5
    assert interactions[1] <= 0.3


@pytest.mark.parametrize("forest", FORESTS)
def test_cirrhosis(forest):
    X, y = shared_xy("cirrhosis/abundance.csv.gz", "status")
    X = X.filter(regex="^[fgs]_")
    leaders = hk.explain(forest(500, random_state=0).fit(X, y), X, y, bins=3).features["feature"][:5]
    assert {"s_Megasphaera_micronuciformis", "s_Veillonella_parvula"} <= set(leaders)


@pytest.mark.parametrize("kind", ["even", "rare", "skewed", "mostly zero"])
def test_noise_gives_no_edges(kind):
    for seed in range(3):
        random = np.random.default_rng(seed)
        X = random.lognormal(size=(400, 20)) * (random.random((400, 20)) < np.linspace(0.03, 1, 20))
        noise = random.lognormal(0, 2, 400)
        y = {"even": noise > 1, "rare": noise > 30, "skewed": noise, "mostly zero": noise * (noise > 20)}[
            kind
        ]
        forest = RandomForestClassifier if y.dtype == bool else RandomForestRegressor
        assert hk.explain(forest(30, random_state=0).fit(X, y), X, y, bins=3).edges.empty


def test_additive_effects_give_edges_but_no_interactions():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 6))
    y = X[:, :3].sum(axis=1) + random.normal(size=1500)
    ex = hk.explain(RandomForestRegressor(30, max_features=2, random_state=0).fit(X, y), X, y)
    assert len(ex.edges) >= 3
    assert ex.interactions.empty


def test_the_p_value_is_twice_the_exact_mid_p_times_the_number_of_levels():
    X = pd.DataFrame({"a": np.arange(200) < 12, "b": np.arange(200) % 2})
    y = np.isin(np.arange(200), [0, 1, 2, 3, 4, 50, 60, 70])
    nodes = {"tree": 0, "node": [0, 1, 2], "left": [1, None, None], "right": [2, None, None]}
    stump = pd.DataFrame(nodes | {"feature": ["a", None, None], "threshold": 0.5})
    p_values = hk.explain(stump, X, y, resamples=None).decisions["p_value"].tolist()
    mid_p = hypergeom.sf([4, 5], 200, 8, 12).mean()
    assert p_values == pytest.approx([4 * 2 * mid_p] * 2)


def test_a_condition_is_tested_mainly_in_the_direction_that_the_others_lead():
    row = np.arange(400)
    X = pd.DataFrame({"a": row < 100, "b": row % 2 == 0})
    y = X["a"] & (X["b"] | (row < 70))
    nodes = {"tree": 0, "node": range(5), "left": [1, None, 3, None, None], "right": [2, None, 4, None, None]}
    tree = pd.DataFrame(nodes | {"feature": ["a", None, "b", None, None], "threshold": 0.5})
    decisions = hk.explain(tree, X, y, resamples=None).decisions.set_index("prediction")
    # All 50 rows with b are positive, of 85 in 100. Only b's own two levels could have joined a.
    assert decisions.loc[1, "p_value"] == pytest.approx(2 * hypergeom.pmf(50, 100, 85, 50) / 2 / 0.9)


def test_the_summary_gives_the_overall_rate_and_its_cautions():
    row = np.arange(200)
    X, y = pd.DataFrame({"g__Blautia": row < 50, "s__Blautia_obeum": row < 48}), row < 50
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    summary = repr(hk.explain(forest, X, y, groups=row // 2, expected_false=100))
    for phrase in ("against 25% overall", "has no edges", "count as one unit", "several ranks"):
        assert phrase in summary
    assert "against 25% overall" in repr(hk.explain(forest, X, y, balanced=True))
