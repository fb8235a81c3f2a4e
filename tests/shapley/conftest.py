import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def numbers():
    """Few features, so that paths repeat them, with ties and zeros."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 5)).round(1)
    X[:, 2] *= rng.random(250) < 0.4
    return X, np.sin(3 * X).sum(axis=1) + 2 * X[:, 0] * X[:, 1] + rng.normal(size=250) / 3
