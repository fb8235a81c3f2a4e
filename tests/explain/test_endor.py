"""Results that endoR itself produced."""

import json

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_path


def key(conditions):
    return " & ".join(sorted(f"{feature}={level}" for feature, level in conditions))


def assert_same(ours, expected, names):
    expected = expected.set_index(expected.pop(names).map(lambda text: " & ".join(sorted(text.split(" & ")))))
    assert sorted(ours.index) == sorted(expected.index)
    np.testing.assert_allclose(ours.loc[expected.index, expected.columns], expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("case", ["whole", "stable", "regression"])
def test_decisions_and_network_match(case):
    folder = shared_path(f"expected/decisions/{case}")
    X = pd.read_csv(folder / "data.csv")
    y, rows = X.pop("y"), folder / "resamples.csv"
    ex = hk.explain(
        hk.TreeEnsemble.from_table(pd.read_csv(folder / "forest.csv")),
        X,
        y,
        resamples=np.loadtxt(rows, int, delimiter=",") if rows.exists() else None,
        significance=None,
        **json.loads((folder / "options.json").read_text()),
    )
    decisions = ex.decisions.set_index(ex.decisions["conditions"].map(key))
    assert_same(decisions, pd.read_csv(folder / "decisions.csv"), "rule")
    names = [key([row[:2]]) for row in ex.nodes.to_numpy()]
    names += [key([row[:2], row[2:4]]) for row in ex.edges.to_numpy()]
    network = pd.concat([ex.nodes, ex.edges]).set_axis(names)
    assert_same(network, pd.read_csv(folder / "network.csv"), "conditions")
