import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from hohkit import TreeEnsemble
from hohkit._base.parallel import Runner
from hohkit._models.nodes import Nodes


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(params=[0, 1])
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def numbers(random):
    """Columns of many scales with zeros and ties, and a response that uses them all."""
    X = random.normal(size=(300, 5))
    X[:, 1] = X[:, 1].round(1)
    X[:, 2] *= random.random(300) < 0.4
    signal = np.sin(3 * X).sum(axis=1) + random.normal(size=300) / 3
    return X * [1, 1, 1e-4, 1e6, 1] + [0, 0, 0, 0, 1000], signal


@pytest.fixture
def mixed(random):
    """A frame of every kind of column, with gaps, and classes that depend on each."""
    n = 400
    X = pd.DataFrame(
        {
            "depth [m]": random.normal(5, 2, n),
            "soil": pd.Categorical(
                random.choice(["peat", "clay", "sand", "a&b"], n), ["sand", "peat", "clay", "a&b"]
            ),
            "plot": pd.Categorical(random.choice(np.arange(40) * 3 + 1, n)),
            "cover": random.exponential(size=n) * (random.random(n) < 0.6),
            "grade": pd.Categorical(random.choice(["lo", "mid", "hi"], n), ["lo", "mid", "hi"], ordered=True),
            "grazed": random.random(n) < 0.5,
        }
    )
    codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column).astype(float)
    y = np.sin(2 * codes).sum(axis=1) + random.normal(size=n) / 3 > 0.5
    for name in ["depth [m]", "soil", "grade"]:
        X[name] = X[name].mask(random.random(n) < np.where(y, 0.15, 0.05))
    return X, y.astype(int)


@pytest.fixture
def with_gaps(random):
    return lambda X: np.where(random.random(X.shape) < 0.1, np.nan, X)


@pytest.fixture
def on_thresholds(random):
    """Rows whose cells lie on the thresholds of trees, or one float64 or float32 step beside them."""

    def rows(trees, X, extra=(0.0,)):
        nodes, probes = Nodes.of(trees), np.array(X, float)[random.integers(len(X), size=1500)]
        for feature in range(X.shape[1]):
            at = nodes.threshold[(nodes.feature == feature) & ~nodes.has_set]
            at = at[abs(at) < 1e30]
            beside = [
                np.nextafter(at.astype(kind), kind(way))
                for kind in (np.float64, np.float32)
                for way in (-1e38, 1e38)
            ]
            values = np.concatenate([at, at.astype(np.float32), *beside, np.repeat(extra, 1 + len(at) // 2)])
            if len(values):
                probes[:, feature] = random.choice(values, len(probes))
        return probes

    return rows


@pytest.fixture
def check():
    """Both `apply` and the trees from `bind` put the rows of X in the expected leaves."""

    def run(model, X, expected):
        ensemble = TreeEnsemble.from_model(model)
        expected = np.asarray(expected).reshape(X.shape[0], -1)
        np.testing.assert_array_equal(ensemble.apply(X), expected)
        trees, columns = ensemble.bind(X)
        np.testing.assert_array_equal(ensemble._model.numbered(trees.apply(columns, Runner())), expected)
        return columns

    return run
