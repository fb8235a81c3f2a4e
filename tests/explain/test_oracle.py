"""Deep trees, gaps, zeros and ties, against a literal reading of the method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import hohkit as hk
from explain import oracle


def problem(seed, classes, n_rows=260):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 11))
    signal = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=n_rows)
    X[:, 3] = np.maximum(X[:, 3] - 0.6, 0)
    X[:, 4] = np.minimum(X[:, 4], -0.3)
    X[:, 5] = X[:, 5] > 0
    X[:, 6] = X[:, 6].round()
    X[random.random(n_rows) < 0.15, 7] = np.nan
    X[:, 8] = X[:, 2]
    y = (signal > 0.3).astype(float) if classes else signal.round(seed % 2 * 3)
    forest = (ExtraTreesClassifier if classes else ExtraTreesRegressor)(2, max_features=3, random_state=seed)
    return forest.fit(X, y), X, y


def assert_as_the_oracle(forest, X, y, classes, **options):
    ex = hk.explain(forest, pd.DataFrame(X), y, significance=None, **options)
    decisions, links = oracle.explain(forest, X, y, classes, **options)
    found = {row[1]: row[2:8] for row in ex.decisions.itertuples(index=False)}
    network = {((row[0], row[1]),): row[2:4] for row in ex.nodes.itertuples(index=False)}
    network |= {(row[0:2], row[2:4]): row[4:6] for row in ex.edges.itertuples(index=False)}
    for ours, expected in ((found, decisions), (network, links)):
        assert len(expected) > 2
        assert ours.keys() == expected.keys()
        np.testing.assert_allclose([ours[key] for key in expected], list(expected.values()), atol=2e-7)
    return ex


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize(("seed", "bins", "max_decay"), [(0, 2, 0.05), (1, 3, 0.05), (2, 2, 0.5), (3, 3, 0)])
def test_one_pass(classes, seed, bins, max_decay):
    ex = assert_as_the_oracle(
        *problem(seed, classes), classes, bins=bins, resamples=None, max_decay=max_decay
    )
    assert ex.decisions["conditions"].map(len).max() > 4


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("draws", [130, 900, 5000])
def test_resamples(classes, draws):
    random = np.random.default_rng(draws)
    # Uneven chances leave rows out however many are drawn, and give some a weight above 255.
    chances = random.dirichlet(np.full(260, 0.25 if draws > 130 else 9), 4)
    chances[:, 0] += 0.1
    resamples = [random.choice(260, draws, p=row / row.sum()) for row in chances]
    options = {"bins": 2, "resamples": resamples, "expected_false": 1e5 / draws, "stability": 0.75}
    assert_as_the_oracle(*problem(5, classes), classes, **options)


def test_many_resamples_side_by_side():
    resamples = np.random.default_rng(0).integers(0, 90, (120, 45))
    assert_as_the_oracle(
        *problem(4, True, 90), True, bins=2, resamples=resamples, stability=0.55, expected_false=200
    )
