import pytest

import hohkit as hk


@pytest.fixture(scope="session")
def fitted():
    X, y = hk.datasets.make_interactions(600, random_state=1)
    return hk.ConditionalForestClassifier(40).fit(X, y), X, y


@pytest.fixture(scope="session")
def ex(fitted):
    return hk.explain(*fitted, bins=3)
