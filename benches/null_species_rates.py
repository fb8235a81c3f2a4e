"""How often species that ignore the layers, and species that follow them, beat the null species.

Run it with tests/ on the path, and optionally the number of runs.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from hohkit import sdm
from shared_data import shared_path

N_RECORDS, N_BACKGROUND = 80, 2000


def field(random, smoothness):
    values = gaussian_filter(random.normal(size=(200, 200)), smoothness, mode="wrap")[:100, :100]
    return (values - values.mean()) / values.std()


def simulated(random):
    rows, columns = np.mgrid[:80, :100]
    layers = [field(random, smoothness)[:80].ravel() for smoothness in (10, 10, 6, 6, 3)]
    return np.c_[columns.ravel(), rows.ravel()], np.transpose(layers)


def iberia(random):
    names, madrid = ["bio05", "bio06", "bio13", "bio15", "bio04"], pd.DataFrame({"lon": [-3.7], "lat": 40.4})
    sites = sdm.site_table(madrid, shared_path("data/lizard/present.nc"), names=names)
    return sites.coordinates.to_numpy() * [0.77, 1], sites.X.to_numpy()


def chances(kind, places, Z, random):
    scaled = (places - places.min(axis=0)) / np.ptp(places, axis=0).max()

    def distances():
        return np.linalg.norm(scaled - random.choice(scaled), axis=1)

    across = scaled @ random.normal(size=2)
    return {
        "one patch": distances() < 0.12,
        "a large patch": distances() < 0.3,
        "three patches": sum(np.exp(-((distances() / 0.06) ** 2) / 2) for _ in range(3)),
        "a smooth random density": np.exp(1.5 * field(random, 10)[*(scaled.T * 99).astype(int)]),
        "half of the area": across > np.median(across),
        "follows two gradients": expit(2.5 * Z[:, 0] + 1.5 * Z[:, 2] - 4),
        "has an optimum in two layers": np.exp(-2 * ((Z[:, 0] - 0.5) ** 2 + (Z[:, 1] + 0.3) ** 2)),
        "follows one layer weakly": np.exp(Z[:, 2]),
    }[kind] + 1e-12


def run(world, kind, seed):
    random = np.random.default_rng([seed, len(kind)])
    places, X = world(random)
    weights = chances(kind, places, (X - X.mean(axis=0)) / X.std(axis=0), random)
    count = min(N_RECORDS, int(0.7 * (weights > 1e-9).sum()))
    found = random.choice(len(X), count, replace=False, p=weights / weights.sum())
    rows = np.r_[found, random.permutation(np.setdiff1d(np.arange(len(X)), found))[:N_BACKGROUND]]
    options = {"n_models": 20, "terms": "smooth", "forest": False, "n_null": 39, "random_state": seed}
    result = sdm.evaluate(X[rows], np.arange(len(rows)) < count, coordinates=places[rows], **options)
    return {"above chance": result.is_above_chance(result.best), "p_spatial": result.p_spatial <= 0.05}


KINDS = "one patch", "a large patch", "three patches", "a smooth random density", "half of the area"
KINDS += "follows two gradients", "has an optimum in two layers", "follows one layer weakly"

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for world in simulated, iberia:
        for kind in KINDS:
            runs = pd.DataFrame(run(world, kind, seed) for seed in range(int([*sys.argv, 60][1])))
            print(f"{world.__name__}, {kind}:", runs.mean().round(2).to_dict(), flush=True)
