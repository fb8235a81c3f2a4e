"""The true and false pairs that `explain` finds, and how often it takes additive effects for interactions."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import hohkit as hk

SEEDS, RUNS = range(2000, 2020), 100
ADDITIVE = {
    "a number, normal noise": lambda rng, total: total + rng.normal(size=len(total)),
    "a number, log-normal noise": lambda rng, total: total + rng.lognormal(size=len(total)),
    "log-odds": lambda rng, total: rng.random(len(total)) < expit(total - 1),
}


def pairs_found(forest, seed):
    truth = hk.datasets.make_interactions(random_state=seed)
    X = pd.get_dummies(truth.X)
    found = hk.explain(forest(500, random_state=seed).fit(X, truth.y), X, truth.y)
    for table in found.edges, found.interactions:
        pairs = set(map(frozenset, table[["feature_a", "feature_b"]].to_numpy()))
        yield from (len(pairs & truth.interactions), len(pairs - truth.interactions))


def claims(respond, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 12))
    y = respond(rng, X[:, :3].sum(axis=1))
    kind = hk.ConditionalForestClassifier if y.dtype == bool else hk.ConditionalForestRegressor
    found = hk.explain(kind(30, random_state=seed).fit(X, y), X, y)
    return [len(table) > 0 for table in (found.decisions, found.edges, found.interactions)]


if __name__ == "__main__":
    print("| forest | true edges | false edges | true interactions | false interactions |")
    for forest in RandomForestClassifier, hk.ConditionalForestClassifier:
        means = np.mean([list(pairs_found(forest, seed)) for seed in SEEDS], axis=0)
        print(f"| {forest.__name__} |", *(f"{mean:.2f} |" for mean in means), flush=True)
    print("| three additive effects on | decisions | edges | interactions |")
    for name, respond in ADDITIVE.items():
        shares = np.mean([claims(respond, seed) for seed in range(RUNS)], axis=0)
        print(f"| {name} |", *(f"{share:.0%} |" for share in shares), flush=True)
