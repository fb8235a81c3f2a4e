"""Simulated surveys whose true coefficients are known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def survey(random, n_sites, intercept, *, slope=1.0, visits=1, curved=False):
    """The predictors, the response, and the true coefficient of each term.

    Only `warmth` has an effect. With several visits, each finds the species at 80% of the occupied sites.
    """
    warmth = random.normal(size=n_sites)
    X = pd.DataFrame(
        {
            "warmth": 10 + 2 * warmth,
            "noise": random.normal(size=n_sites),
            "skewed": random.lognormal(size=n_sites),
            "soil": np.where(np.arange(n_sites) % 10, "clay", "peat"),
        }
    )
    occupied = random.random(n_sites) < expit(intercept + slope * warmth - curved * warmth**2 / 2)
    occupied[random.choice(n_sites, 2, replace=False)] |= occupied.sum() < 2
    truth = {"warmth": slope / 2 + curved * 2.5, "warmth^2": -curved / 8}
    if visits == 1:
        return X, occupied, truth
    X = X.assign(site=[f"S{number}" for number in range(n_sites)]).loc[X.index.repeat(visits)]
    return X.reset_index(drop=True), occupied.repeat(visits) & (random.random(len(X)) < 0.8), truth


def interval_rates(model, runs, n_sites, intercept, **options):
    """How often intervals hold the true effect and a true zero, and how often they show the effect."""
    random, rows = np.random.default_rng(0), []
    for _ in range(runs):
        X, y, truth = survey(random, n_sites, intercept, **options)
        summary = model.fit(X, y).summary()
        true = summary["term"].map(truth).fillna(0)
        holds = (summary["low"] <= true) & (true <= summary["high"])
        rows.append([holds[true != 0].mean(), holds[true == 0].mean(), summary["low"][0] > 0])
    return pd.Series(np.mean(rows, axis=0), ["effect", "noise", "power"])
