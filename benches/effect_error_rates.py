"""Prints the tables of docs/methods/effect-sizes.md: error rates, coverage and power in simulated reviews."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

import hohkit as hk

claims = runpy.run_path(str(Path(__file__).parents[1] / "tests/hierarchy/test_effect_claims.py"))
review, MEAN = claims["review"], claims["MEAN"]
RUNS = int(sys.argv[1]) if sys.argv[1:] else 2000
TRUE_EFFECTS = norm(MEAN, np.hypot(0.3, 0.15))
NOISE = {
    "60 articles": {},
    "20 articles": {"n_articles": 20},
    "60 skewed articles": {"skewed": True},
    "5 articles": {"n_articles": 5},
    "3 articles": {"n_articles": 3},
}


def grown(seed, shift=0, **options):
    return hk.machine_hoh(review(seed, shift, **options), study="Article", random_state=seed, n_jobs=1)


print("| noise | splits | the interval covers the mean | a new study lies in its range |")
for name, options in NOISE.items():
    roots = pd.DataFrame([grown(seed, **options).nodes.iloc[0] for seed in range(RUNS)])
    covers = (roots["low"] < MEAN) & (roots["high"] > MEAN)
    inside = TRUE_EFFECTS.cdf(roots["prediction_high"]) - TRUE_EFFECTS.cdf(roots["prediction_low"])
    new = "" if "skewed" in options else f"{inside.mean():.1%}"
    print(f"| {name} | {1 - roots['leaf'].mean():.1%} | {covers.mean():.1%} | {new} |", flush=True)

print("\n| shift | found |")
for name, shift in ("Setting", {"between": 0.35}), ("Nitrogen", {"within": 0.2}):
    found = [name in set(grown(seed, **shift).nodes["feature"]) for seed in range(RUNS)]
    print(f"| {shift} | {np.mean(found):.1%} |", flush=True)

print("\n| review | claims in noise | with a shift of 0.35 |")
for kind in claims["KINDS"]:
    noise, shifted = claims["rate"](kind, 0, RUNS // 5), claims["rate"](kind, 0.35, RUNS // 40)
    print(f"| {kind} | {noise:.1%} | {shifted:.0%} |", flush=True)
