"""The Bagging GLM against batched NumPy, on one thread."""

import runpy
import timeit
from functools import partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from hohkit import BaggedGLM, sdm
from hohkit.datasets import make_occurrences
from shared_data import shared_path, shared_table

pytestmark = pytest.mark.filterwarnings("ignore:.*draws", "ignore::RuntimeWarning")


def swiss(species, n_presences=None):
    records, background = (shared_table(f"swiss_trees/{name}.csv.gz") for name in ("presences", "background"))
    presences = records[records["spid"] == species]
    presences = presences.sample(n_presences, random_state=0) if n_presences else presences
    X = pd.concat([presences, background], ignore_index=True).drop(columns=["spid", "x", "y"])
    return X, np.arange(len(X)) < len(presences)


def scaled_time(call, factor):
    """A slow peer's seconds for the whole job, from a part that is `factor` times smaller."""
    with threadpool_limits(1):
        return factor * min(timeit.repeat(call, number=1, repeat=2))


def numpy_prediction(glm, cells, dtype):
    """In place, on chunks that stay in the cache."""
    weights, means = -np.c_[glm.coefs_, glm.intercepts_].T.astype(dtype, order="C"), np.empty(len(cells))
    cells = np.c_[cells, np.ones(len(cells))].astype(dtype, order="C")
    for start in range(0, len(cells), 64):
        chunk = cells[start : start + 64] @ weights
        np.exp(chunk, out=chunk)
        chunk += 1
        means[start : start + 64] = np.reciprocal(chunk, out=chunk).mean(axis=1)
    return means


FITS = {
    "swi01": (lambda: swiss("swi01"), 5),
    # The peer cannot fit separated draws of the Swiss trees: its solver stops at a singular matrix.
    "20 presences": (lambda: make_occurrences(20, 10_000, n_noise=1, detection=0.01), 2),
    "5,000 presences": (lambda: swiss("swi06", 5000), 2),
    "60 terms": (lambda: make_occurrences(500, 10_000, n_noise=57), 2),
}


@pytest.mark.parametrize("case", FITS)
def test_fit_5000_models(race, case):
    make, target = FITS[case]
    X, y = make()
    baseline = runpy.run_path(shared_path("baselines.py"))["bagged_glm"]
    Z, y = ((X - X.mean()) / X.std()).to_numpy(), np.asarray(y, bool)
    factor = 1 if y.sum() < 100 else 10
    peer = scaled_time(lambda: baseline(Z[y], Z[~y], 5000 // factor), factor)
    race(lambda: BaggedGLM(n_jobs=1).fit(X, y), {"NumPy": peer}, target)


@pytest.fixture(scope="module")
def million_cells():
    X, y = swiss("swi01")
    glm, cells = BaggedGLM(n_jobs=1).fit(X, y), X.sample(1_000_000, replace=True, random_state=0)
    part = cells[:20_000]
    np.testing.assert_allclose(glm.predict_proba(part)[:, 1], numpy_prediction(glm, part, float), atol=1e-7)
    kinds = "float32", "float64"
    peers = {f"NumPy, {kind}": scaled_time(partial(numpy_prediction, glm, part, kind), 50) for kind in kinds}
    return glm, cells, peers


def test_predict_a_million_cells(race, million_cells):
    glm, cells, peers = million_cells
    race(lambda: glm.predict_proba(cells), peers, 3)


def test_map_a_million_cells(race, million_cells, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    glm, cells, peers = million_cells
    grid = {"width": 1000, "height": 1000, "crs": "EPSG:2056", "transform": rasterio.Affine.scale(100, -100)}
    for name, values in cells.items():
        with rasterio.open(tmp_path / f"{name}.tif", "w", count=1, dtype="float32", **grid) as file:
            file.write(values.to_numpy(np.float32).reshape(1, 1000, 1000))
    race(lambda: sdm.predict_map(glm, tmp_path, tmp_path / "map.tif"), peers, 3)


def test_intervals_for_repeated_visits(race):
    """Against the one clustered fit that a user would otherwise run for intervals."""
    import statsmodels.api as sm

    X, y = make_occurrences(500, 10_000, n_noise=10)
    X, y, sites = X.to_numpy().repeat(4, axis=0), y.to_numpy().repeat(4), np.arange(len(X)).repeat(4)
    model = sm.GLM(y, sm.add_constant(X), sm.families.Binomial())
    peer = scaled_time(lambda: model.fit(cov_type="cluster", cov_kwds={"groups": sites}).conf_int(), 1)
    race(lambda: BaggedGLM(1, None, n_jobs=1).fit(X, y, sites).summary(), {"statsmodels": peer}, 2)
