"""How often a report with no options claims a finding, in noise and where an effect is planted.

Run as a script, this file prints the table in docs/methods/hierarchies.md from more reviews.
"""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

import hohkit as hk

CLAIM = re.compile("verdicts differ|Most clearly|Among comparable")


def review(seed, effect):
    """Eighty articles of one to six tests, most of which share their article's luck."""
    random = np.random.default_rng(seed)
    article = np.repeat(np.arange(80), random.integers(1, 7, 80))
    n = len(article)
    table = pd.DataFrame(random.choice(["one", "two"], (80, 3)), columns=["Habitat", "B", "C"])
    table["Taxon"] = random.choice(list("abcdef"), 80)
    table = table.iloc[article].reset_index(drop=True).assign(Method=random.choice(["lab", "field"], n))
    luck = np.where(random.random(n) < 0.9, random.random(80)[article], random.random(n))
    chance = 0.5 + effect * ((table["Habitat"] == "one") - 0.5)
    table["Publication"] = [f"Paper {at}" for at in article]
    return table.assign(Response=np.where(luck < chance, "S", "Q")), article, luck, random


def machine(table, **options):
    return hk.machine_hoh(table, n_permutations=499, n_jobs=1, **options)


def expert(table, **options):
    return hk.expert_hoh(table, levels=["Habitat", "Taxon"], n_jobs=1, **options)


def plain(build):
    return lambda seed, effect: build(review(seed, effect)[0])


def unnamed(seed, effect):
    return machine(review(seed, effect)[0].rename(columns={"Publication": "xq"}))


def never_repeats(seed, effect):
    table = review(seed, effect)[0]
    return machine(table.assign(Study=np.arange(len(table))), study="Study")


def as_above(seed, effect):
    table = review(seed, effect)[0]
    return machine(table.assign(Publication=table["Publication"].mask(table["Publication"].duplicated())))


def unknown(seed, effect):
    table, article, *_ = review(seed, effect)
    return machine(table.assign(Publication=table["Publication"].mask(article % 3 == 1)))


def confounded(build, role):
    """A cause of the verdicts that also goes with Habitat."""

    def run(seed, effect):
        table, article, luck, random = review(seed, 0)
        cause = (random.normal(size=80) if role == "covariates" else random.integers(-1, 2, 80))[article]
        one = random.random(80)[article] < expit(1.2 * cause)
        verdicts = np.where(luck < expit(1.5 * cause + 5 * effect * (one - 0.5)), "S", "Q")
        table = table.assign(Habitat=np.where(one, "one", "two"), Cause=cause, Response=verdicts)
        return build(table, **{role: "Cause"})

    return run


def ticks(seed, effect):
    table = review(seed, effect)[0]
    return machine(table.assign(Habitat=np.where(table["Habitat"] == "one", "x", None)))


def derived(seed, effect):
    table, article, _, random = review(seed, 0)
    vi = 4 / random.integers(10, 200, len(table))
    yi = (
        0.1
        + effect * (table["Habitat"] == "one")
        + random.normal(0, 0.3, 80)[article]
        + random.normal(0, vi**0.5)
    )
    verdicts = np.select([yi > 1.96 * vi**0.5, yi < -1.96 * vi**0.5], ["S", "Q"], "I")
    return machine(table.assign(yi=yi, vi=vi, Response=verdicts))


KINDS = {
    "a column of articles": plain(machine),
    "the same under an unknown name": unnamed,
    "a named study that never repeats": never_repeats,
    "articles named only on their first row": as_above,
    "a third of the articles not named": unknown,
    "a confounder as blocks": confounded(machine, "blocks"),
    "a confounder as a covariate": confounded(machine, "covariates"),
    "ticks and blanks": ticks,
    "verdicts computed from yi and vi": derived,
    "an expert's three splits": plain(expert),
    "the same, with a confounder as blocks": confounded(expert, "blocks"),
    "the same, with a confounder as a covariate": confounded(expert, "covariates"),
}


def rate(kind, effect, runs):
    reports = [KINDS[kind](seed, effect).report() for seed in range(runs)]
    claims = [bool(CLAIM.search(" ".join(report.findings))) for report in reports]
    assert claims == [report.p_value < 0.05 for report in reports]
    return np.mean(claims)


@pytest.mark.parametrize("kind", KINDS)
def test_noise_is_seldom_a_finding_and_an_effect_is(kind):
    assert rate(kind, 0, 50) <= binom.ppf(0.999, 50, 0.05) / 50
    assert rate(kind, 0.6, 8) >= 0.75


@pytest.mark.parametrize("build", [machine, expert])
def test_the_same_noise_is_a_finding_without_the_design(build):
    ignoring = (
        plain(lambda table: build(table, study=False)),
        confounded(lambda table, **_: build(table), "blocks"),
    )
    for run in ignoring:
        assert sum(run(seed, 0).report().p_value < 0.05 for seed in range(16)) >= 5


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for kind in KINDS:
        print(f"| {kind} | {rate(kind, 0, runs):.1%} | {rate(kind, 0.4, runs // 5):.0%} |", flush=True)
