"""How often a report on effect sizes claims a finding, in noise and where a shift is planted.

benches/effect_error_rates.py measures the same from more reviews.
"""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import hohkit as hk

CLAIM = re.compile("effects differ|Most clearly|Among comparable|Small studies")
MEAN = 0.1


def review(seed, shift, n_articles=60, **options):
    return hk.datasets.make_effects(
        n_articles, **{"between": shift, "within": 0, **options}, random_state=seed
    )


def machine(table, **options):
    return hk.machine_hoh(table, **{"n_permutations": 499, "n_jobs": 1, **options})


def expert(table, **options):
    return hk.expert_hoh(table, levels=["Setting", "Organ"], n_jobs=1, **options)


def changed(change, build=machine, **options):
    """`change(table, article, random)` gives new columns."""

    def run(seed, shift):
        table, random = review(seed, shift), np.random.default_rng([seed, 1])
        return build(table.assign(**change(table, pd.factorize(table["Article"])[0], random)), **options)

    return run


def confounder(values):
    def change(table, article, random):
        cause = values(random)[article] + 1 * (table["Setting"] == "greenhouse")
        return {"Cause": cause, "yi": table["yi"] + 0.4 * cause}

    return change


def shared_controls(table, article, random):
    return {"yi": table["yi"] + random.normal(size=60)[article] * np.sqrt(table["vi"])}


def unequal_spread(table, article, random):
    rare = (random.random(60) < 0.2)[article]
    return {"Rare": rare, "yi": table["yi"] + rare * random.normal(0, 0.7, 60)[article]}


def outliers(table, article, random):
    return {"yi": table["yi"] + (random.random(len(table)) < 0.02) * random.exponential(3, len(table))}


def gaps(table, article, random):
    return {
        name: table[name].mask((random.random(60) < 0.3)[article]) for name in ("Article", "Taxon", "Days")
    }


def large_g(table, article, random):
    """Hedges' g enters its own variance, which a plain Egger's test takes for bias."""
    return {"yi": table["yi"] + 1, "vi": table["vi"] * (1 + (table["yi"] + 1) ** 2 / 8)}


LEVELS, NUMBERS = confounder(lambda r: r.integers(0, 12, 60)), confounder(lambda r: r.normal(size=60))
KINDS = {
    "60 articles": lambda seed, shift: machine(review(seed, shift)),
    "20 articles": lambda seed, shift: machine(review(seed, shift, 20)),
    "Skewed articles": lambda seed, shift: machine(review(seed, shift, skewed=True)),
    "One effect an article": lambda seed, shift: machine(review(seed, shift).drop_duplicates("Article")),
    "Shared controls": changed(shared_controls),
    "A rare level that varies more": changed(unequal_spread),
    "Outliers in 2% of rows": changed(outliers),
    "An attribute of 25 levels": changed(lambda _, at, r: {"Genus": r.integers(25, size=60).astype(str)[at]}),
    "30% of articles and of two attributes not reported": changed(gaps),
    "A mean g of 1.1, without sample sizes": changed(large_g),
    "A confounder as 13 blocks": changed(LEVELS, blocks="Cause"),
    "A confounder as a covariate": changed(NUMBERS, covariates="Cause"),
    "An expert's three splits": changed(lambda *_: {}, expert),
    "The same, with the blocks": changed(LEVELS, expert, blocks="Cause"),
    "The same, with the covariate": changed(NUMBERS, expert, covariates="Cause"),
}


def rate(kind, shift, runs):
    reports = (KINDS[kind](seed, shift).report() for seed in range(runs))
    return np.mean([bool(CLAIM.search(" ".join([*each.findings, *each.cautions]))) for each in reports])


def coverage(runs, n_articles=60, **options):
    roots = [
        machine(review(seed, 0, n_articles, **options), max_depth=0).nodes.iloc[0] for seed in range(runs)
    ]
    return np.mean([root["low"] < MEAN < root["high"] for root in roots])


def power(name, runs, **shifts):
    return np.mean([name in set(machine(review(seed, 0, **shifts)).nodes["feature"]) for seed in range(runs)])


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_seldom_a_finding_and_a_shift_is(kind):
    assert rate(kind, 0, 25) <= binom.ppf(0.999, 25, 0.05) / 25
    assert rate(kind, 1.2, 3) == 1


def test_the_same_noise_is_a_finding_without_the_design():
    for run in changed(shared_controls, study=False), changed(NUMBERS, exclude="Cause"):
        assert sum(run(seed, 0).nodes["p_value"].notna().any() for seed in range(16)) >= 5


def test_intervals_cover_and_small_shifts_are_found():
    assert coverage(100) >= 0.89
    assert coverage(60, 3) >= 0.9
    assert power("Setting", 50, between=0.35) >= 0.6
    assert power("Nitrogen", 50, within=0.2) >= 0.7
