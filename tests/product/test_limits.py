"""Past a limit, a call is refused before it takes the memory. Below one, it takes no more than it needs."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")

CAPPED = """
import re, resource
import numpy as np, pandas as pd, pytest, hohkit as hk
from scipy import sparse

Tree, Forest = hk.ConditionalTreeClassifier, hk.ConditionalForestClassifier
hk.explain, hk.BaggedGLM
rng = np.random.default_rng(0)
in_use = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (in_use + (900 << 20),) * 2)
"""

REFUSALS = """
X, y = rng.normal(size=(20_000, 2)), rng.random(20_000) < 0.4
levels = pd.DataFrame({"soil": rng.integers(5000, size=len(y)).astype(str)})
forest = Forest(300, max_depth=1).fit(X, y)
for call in [
    lambda: Tree().fit(np.broadcast_to(0.0, (10**9, 3)), y),
    lambda: Tree().fit(sparse.coo_array((len(y), 10**9)), y),
    lambda: Tree().fit(X, np.arange(len(y))),
    lambda: Tree(test="permutation", weighting="counts").fit(X, y, np.full(len(y), 10**6)),
    lambda: Tree().fit(levels, y, blocks=X[:, 0] > 0),
    lambda: Forest(10**6).fit(X, y),
    lambda: Forest(weighting="counts").fit(X, y, np.full(len(y), 10**6)),
    lambda: forest.apply(np.broadcast_to(0.0, (10**7, 2))),
    lambda: hk.explain(forest, X, y, resamples=10**9),
    lambda: hk.BaggedGLM(n_models=10**9).fit(X, y),
    lambda: hk.BaggedGLM().fit(levels, y),
]:
    with pytest.raises(ValueError, match="limit|at most"):
        call()
"""

# Dense, this matrix would take 1.5 GiB.
SPARSE = """
X = sparse.random_array((2000, 100_000), density=0.002, format="csc", rng=rng).tolil()
X[:600, 7] = 1 + rng.random((600, 1))
X, y = X.tocsr(), (np.arange(2000) < 600) ^ (rng.random(2000) < 0.05)
assert Tree(max_depth=1).fit(X, y).splits_["feature"].tolist() == ["x7"]
forest = Forest(20, max_features=5000, max_depth=8).fit(X, y)
assert forest.feature_importances_.argmax() == 7
assert forest.score(X, y) > 0.8
assert hk.explain(forest, X, y).features["feature"].iloc[0] == "x7"
"""


# Each call meets the cap at another step, since a block of a different size takes up the rest.
SHORTAGES = """
X = rng.normal(size=(6_000_000, 1))
y = X[:, 0] + rng.normal(size=len(X)) > 0
stumps = Forest(20_000, max_depth=1).fit(X[:50], y[:50])
for n_jobs, room, call in [
    (1, 600, lambda: stumps.apply(X[:100_000])),
    (1, 150, lambda: Tree(max_depth=1, n_jobs=n_jobs).fit(X, y)),
    (2, 350, lambda: Tree(max_depth=1, n_jobs=n_jobs).fit(X, y)),
    (2, 300, lambda: Forest(2, max_depth=1, n_jobs=n_jobs).fit(X, y)),
    (2, 500, lambda: hk.independence_test(X[:2_000_000], y[:2_000_000], "permutation", n_jobs=n_jobs)),
    (2, 20, lambda: Forest(100_000, n_jobs=n_jobs).fit(X[:3000], y[:3000])),
]:
    in_use = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
    taken = np.empty(max(0, resource.getrlimit(resource.RLIMIT_AS)[0] - in_use - (room << 20)), np.uint8)
    with pytest.raises(MemoryError):
        call()
    del taken
    assert Tree(n_jobs=n_jobs).fit(X[:1000], y[:1000]).n_leaves_ > 1
"""


@pytest.mark.parametrize("script", [REFUSALS, SPARSE, SHORTAGES], ids=["refusals", "sparse", "shortages"])
def test_under_a_memory_cap(script):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED + script], env=one_thread, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
