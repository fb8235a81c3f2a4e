"""How often `explain` reports something, with and without a true effect.

python benches/explain_error_rates.py [RUNS [WORD]] runs the cases whose name holds WORD.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import hohkit as hk

ROWS, TAXA = 600, 30
PERSON, STUDY = np.repeat(np.arange(100), 6), np.repeat(np.arange(6), 100)


def taxa(rng, log_odds=-0.8, rows=ROWS):
    present = rng.random((rows, TAXA)) < expit(log_odds)
    return pd.DataFrame(present * rng.lognormal(size=(rows, TAXA))).add_prefix("t")


def independent(rng):
    return taxa(rng), np.zeros(ROWS), {}


def dense(rng):
    return taxa(rng, np.inf), np.zeros(ROWS), {}


def people(rng):
    X = taxa(rng, rng.normal(-1, 3, (100, TAXA))[PERSON])
    return X, rng.normal(0, 1.5, 100)[PERSON], {"groups": PERSON}


def series(rng):
    """Twenty people, in each of whom both taxa and response drift."""

    def drift(width):
        return rng.normal(0, 0.6, (20, 30, width)).cumsum(axis=1).reshape(ROWS, width)

    return taxa(rng, drift(TAXA) - 1), drift(1)[:, 0] / 2, {"groups": np.arange(ROWS) // 30}


def studies(rng):
    return taxa(rng, rng.normal(-0.8, 1.5, (6, TAXA))[STUDY]), 0.6 * (STUDY - 2.5), {"blocks": STUDY}


def age(rng):
    years = rng.uniform(30, 80, ROWS)
    X = taxa(rng, (years[:, None] - 58) / 8 * rng.uniform(-1, 1, TAXA))
    return X, (years - 55) / 10, {"covariates": pd.Series(years, name="age")}


def all_three(rng):
    years, study = rng.uniform(30, 80, 100)[PERSON], PERSON // 25
    tracks = (years[:, None] - 58) / 8 * rng.uniform(-1, 1, TAXA)
    X = taxa(rng, tracks + rng.normal(-0.8, 1.5, (4, TAXA))[study] + rng.normal(0, 2, (100, TAXA))[PERSON])
    signal = (years - 55) / 10 + 0.6 * (study - 1.5) + rng.normal(size=100)[PERSON]
    return X, signal, {"groups": PERSON, "blocks": study, "covariates": pd.Series(years, name="age")}


RESPONSES = {
    "even classes": lambda rng, signal: rng.random(ROWS) < expit(signal),
    "rare class": lambda rng, signal: rng.random(ROWS) < expit(signal - 3),
    "log-normal": lambda rng, signal: np.exp(signal + rng.normal(0, 1.5, ROWS)),
}


def explained(X, y, roles, seed):
    kind = hk.ConditionalForestClassifier if y.dtype == bool else hk.ConditionalForestRegressor
    forest = kind(60, "sqrt", random_state=seed).fit(X, y, groups=roles.get("groups"))
    return hk.explain(forest, X, y, **roles, random_state=seed)


def rates(make, respond, runs):
    counts = np.zeros(3)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        X, signal, roles = make(rng)
        noise = explained(X, respond(rng, signal), roles, seed)
        counts[:2] += len(noise.decisions) > 0, bool(noise.better_than_chance)
        if seed % 4 == 0:
            y = respond(rng, signal + 1.5 * ((X.t0 > X.t0.median()).to_numpy() - 0.3))
            counts[2] += "t0" in set(explained(X, y, roles, seed).features["feature"])
    return counts / [runs, runs, len(range(0, runs, 4))]


if __name__ == "__main__":
    runs, word = int([*sys.argv, 200][1]), [*sys.argv, "", ""][2]
    print("| rows | response | noise gives a decision | noise beats chance | a true taxon is found |")
    for make in (independent, dense, people, series, studies, age, all_three):
        for response, respond in RESPONSES.items():
            if word in f"{make.__name__} {response}":
                shares = " | ".join(f"{share:.0%}" for share in rates(make, respond, runs))
                print(f"| {make.__name__} | {response} | {shares} |", flush=True)
