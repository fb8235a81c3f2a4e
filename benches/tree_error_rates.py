"""Prints the table of docs/methods/conditional-trees.md: how often the root splits on the gut data."""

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
