"""Prints the tables of docs/methods/conditional-trees.md: how often noise and real effects split a node."""

import runpy
from pathlib import Path

import numpy as np

import hohkit as hk

shared_xy = runpy.run_path(str(Path(__file__).parents[1] / "tests/shared_data.py"))["shared_xy"]
X = shared_xy("gut/abundance.csv.gz", "methanogens")[0].to_numpy()
COMMON = np.flatnonzero((X > 0).mean(axis=0) > 0.8)


def high(rng):
    taxon = X[:, rng.choice(COMMON)]
    return taxon > np.median(taxon)


CASES = {
    "noise, 5% positives": (400, lambda rng: rng.random(len(X)) < 0.05),
    "noise, log-normal": (400, lambda rng: rng.lognormal(size=len(X))),
    "a taxon doubles a log-normal response": (100, lambda rng: rng.lognormal(size=len(X)) * (1 + high(rng))),
    "a taxon lifts a class from 2% to 8%": (100, lambda rng: rng.random(len(X)) < 0.02 + 0.06 * high(rng)),
}

print("| response | runs | defaults | partykit's settings |\n| --- | ---: | ---: | ---: |")
for name, (runs, draw) in CASES.items():
    responses = [draw(np.random.default_rng(run)) for run in range(runs)]
    tree = hk.ConditionalTreeClassifier if responses[0].dtype == bool else hk.ConditionalTreeRegressor
    rates = [
        np.mean(
            [
                tree(max_depth=1, random_state=run, **options).fit(X, y).n_leaves_ > 1
                for run, y in enumerate(responses)
            ]
        )
        for options in ({}, {"test": "asymptotic", "scores": "raw"})
    ]
    print(f"| {name} | {runs} | {rates[0]:.1%} | {rates[1]:.1%} |", flush=True)


def middling_node_splits(run, features, response):
    """Whether a node of 1,100 rows splits, in a table whose other 9,000 rows its root sets apart."""
    rng = np.random.default_rng(run)
    node, y = features(rng), np.asarray(response(rng), float)
    X = np.c_[np.arange(10_100) < 1100, np.r_[node, np.zeros((9000, node.shape[1]))]]
    tree = hk.ConditionalTreeRegressor(max_depth=2, n_permutations=999, random_state=run)
    return tree.fit(X, np.r_[y, np.full(9000, -1e3)]).n_leaves_ > 2


FEATURES = {
    "normal": lambda rng: rng.normal(size=(1100, 20)),
    "gut taxa": lambda rng: X[np.ix_(rng.choice(len(X), 1100, False), rng.choice(X.shape[1], 20, False))],
}
NOISE = {
    "half positive": lambda rng: rng.random(1100) < 0.5,
    "2% positive": lambda rng: rng.random(1100) < 0.02,
    "log-normal": lambda rng: rng.lognormal(size=1100),
}
print(f"\n| 20 features | {' | '.join(NOISE)} |\n| --- |{' ---: |' * len(NOISE)}")
for name, features in FEATURES.items():
    rates = [np.mean([middling_node_splits(run, features, y) for run in range(1000)]) for y in NOISE.values()]
    print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)
