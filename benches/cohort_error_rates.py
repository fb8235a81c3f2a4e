"""Prints the error rates and the power in docs/methods/cohorts.md. It takes a few minutes."""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

import hohkit as hk

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cohort_data import blocked_wilcoxon, cohorts

QUIET = {"progress": False}


def tails():
    print("rows, cases, prevalence: the share of 100,000 null p-values below 0.05, 0.01 and 0.001")
    for rows, cases, prevalence in (20, 10, 0.3), (200, 100, 0.05), (300, 10, 0.05), (500, 25, 0.02):
        X = sparse.random_array((rows, 100_000), density=prevalence, rng=0)
        p_values = hk.associations(X, np.arange(rows) < cases, **QUIET).table["p_value"]
        print(
            rows, cases, prevalence, *(f"{(p_values <= level).mean():.4f}" for level in (0.05, 0.01, 0.001))
        )


def discoveries(runs=200):
    print("response, shift: false discovery rate, power, and the coverage of null effects")
    for kind, shift in product(["classes", "numbers", "gaps", "unadjusted"], [0.7, 1.2]):
        rates = []
        for seed in range(runs):
            X, y, known = cohorts(
                seed, visits=3, taxa=200, true=20, effect=shift, age_effect=1.2, numeric=kind == "numbers"
            )
            age = known["age"].mask((known["person"] % 5 < 2) & (kind == "gaps"))
            design = (False,) * 3 if kind == "unadjusted" else (known["person"], known["study"], age)
            table = hk.associations(X, y, *design, **QUIET).table
            found, covered = table["q_value"] <= 0.05, (table["low"] <= 0) & (table["high"] >= 0)
            rates.append((found[20:].sum() / max(found.sum(), 1), found[:20].mean(), covered[20:].mean()))
        print(kind, shift, np.mean(rates, axis=0).round(3))


def beside_wilcoxon(runs=200):
    print("independent rows in blocks: true taxa found by hohkit, by a blocked Wilcoxon test, and by both")
    counts = np.zeros(3, int)
    for seed in range(runs):
        X, y, known = cohorts(seed, taxa=200, true=20, effect=0.6)
        ours = hk.associations(X, y, blocks=known["study"], **QUIET).is_found[:20]
        theirs = (
            blocked_wilcoxon(X.to_numpy(), (y == "case").to_numpy(), known["study"].to_numpy())[:20] <= 0.05
        )
        counts += ours.sum(), theirs.sum(), (ours & theirs).sum()
    print(counts)


def headlines(runs=300):
    print("data without a true effect: claims by the whole headline, and by the validation alone")
    kinds = {
        "independent rows": {"people": 160},
        "people, studies and age": {"people": 160, "visits": 2, "age_effect": 1},
        "the same with a number": {"people": 160, "visits": 2, "age_effect": 1, "numeric": True},
    }
    for kind, options in kinds.items():
        claims = []
        for seed in range(runs):
            X, y, known = cohorts(seed, taxa=40, true=0, **options)
            design = known["person"], known["study"], known["age"]
            found = hk.analyse(
                X,
                y,
                *(design if "visits" in options else (False, design[1], False)),
                trees=100,
                resamples=10,
                **QUIET,
            )
            claims.append((found.report().p_value <= 0.05, found.validation.p_value <= 0.05))
        print(kind, np.mean(claims, axis=0).round(3))


if __name__ == "__main__":
    tails()
    discoveries()
    beside_wilcoxon()
    headlines()
