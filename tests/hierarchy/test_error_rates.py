"""How often noise splits and real effects are found, in simulated reviews of about 250 tests.

Run as a script, this file prints the table in docs/methods/hierarchies.md from more reviews.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import hohkit as hk

N_ARTICLES = 163
SHARES = np.array([0.42, 0.17, 0.41])


def review(seed, agreement=0.0, effect=0.0, of="Habitat", weighted=False):
    """`effect` moves that share of the verdicts from questioned to supported between the levels of `of`."""
    random = np.random.default_rng(seed)
    article = np.repeat(np.arange(N_ARTICLES), random.geometric(0.65, N_ARTICLES))
    n = len(article)

    def of_articles(values):
        return random.choice(values, N_ARTICLES)[article]

    table = pd.DataFrame(
        {
            "Habitat": of_articles(["land", "water"]),
            "Continent": of_articles(list("ABCDEF")),
            "Taxon": of_articles(["plants"] * 8 + ["fish", "birds"]),
            "Year": of_articles(np.arange(1990, 2020)),
            "Method": random.choice(["experiment", "survey"], n),
            "Enemies": random.choice(np.array(["specialist", "generalist", None, None]), n),
            "Replicates": random.geometric(0.1, n),
            "Article": article,
        }
    )
    shift = effect * ((table[of] == table[of].max()).to_numpy() - 0.5)
    if weighted:
        # From 1 to 80, and the best studies support the hypothesis far less often.
        quality = random.random(n) ** 2
        table["Quality"] = np.round(80**quality)
        shift = shift + 0.2 - 0.55 * quality
    luck = np.where(random.random(n) < agreement, random.random(N_ARTICLES)[article], random.random(n))
    table["Response"] = np.array(list("SIQ"))[
        (luck[:, None] > SHARES.cumsum()[:2] + shift[:, None]).sum(axis=1)
    ]
    return table


def grown(seed, study=False, start=False, options=None, **scenario):
    table = review(seed, **scenario)
    if not study:
        table = table.drop(columns="Article")
    return hk.machine_hoh(
        table,
        weights="Quality" if "Quality" in table else None,
        start=hk.expert_hoh(table, levels=["Habitat", "Method"], test=False) if start else None,
        random_state=seed,
        n_jobs=1,
        **({"n_permutations": 999} if options is None else options),
    )


def split_rate(runs, by=None, **scenario):
    """The share of reviews in which the machine splits at all, or by one attribute."""

    def splits(seed):
        nodes = grown(seed, **scenario).nodes.dropna(subset="p_value")
        return len(nodes) > 0 if by is None else by in set(nodes["feature"])

    return np.mean([splits(seed) for seed in range(runs)])


NOISE = {
    "independent tests": {},
    "weights related to the verdicts": {"weighted": True},
    "articles agree, with study": {"agreement": 0.8, "study": True},
    "articles agree, with study and weights": {"agreement": 0.8, "study": True, "weighted": True},
    "within the leaves of an expert": {"start": True, "effect": 0.4},
}
UNGUARDED = {
    "articles agree, without study": {"agreement": 0.8},
    "the paper's settings": {"options": {"test": "asymptotic", "scores": "raw", "adjust": False}},
}
EFFECTS = {
    "independent tests": {"by": "Habitat"},
    "weights": {"by": "Habitat", "weighted": True},
    "study, attribute of articles": {"by": "Habitat", "agreement": 0.8, "study": True},
    "study, attribute of tests": {"by": "Method", "of": "Method", "agreement": 0.8, "study": True},
    "study, though articles do not agree": {"by": "Habitat", "study": True},
}


@pytest.mark.parametrize("scenario", NOISE)
def test_noise_splits_at_most_alpha_of_the_time(scenario):
    assert split_rate(200, **NOISE[scenario]) <= binom.ppf(0.99, 200, 0.05) / 200


@pytest.mark.parametrize("scenario", UNGUARDED)
def test_the_same_noise_does_split_without_the_guards(scenario):
    assert split_rate(100, **UNGUARDED[scenario]) > 0.12


@pytest.mark.parametrize("scenario", EFFECTS)
def test_real_effects_are_found(scenario):
    assert split_rate(30, effect=0.4, **EFFECTS[scenario]) >= (0.4 if scenario == "weights" else 0.85)


def coverage(runs, study):
    def covers(seed):
        table = review(seed, agreement=0.8)
        leaves = hk.expert_hoh(table, levels=["Continent"], study=None if study else False).nodes[1:]
        return ((leaves["supported_low"] <= SHARES[0]) & (leaves["supported_high"] >= SHARES[0])).mean()

    return np.mean([covers(seed) for seed in range(runs)])


def test_intervals_cover_the_truth_only_if_they_know_the_articles():
    assert coverage(60, study=False) < 0.915 < coverage(60, study=True) < 0.98


if __name__ == "__main__":
    rate = partial(split_rate, 4000, options={})
    for name, scenario in (NOISE | UNGUARDED).items():
        print(f"Noise, {name}: {rate(**scenario):.1%}")
    for name, scenario in EFFECTS.items():
        print(f"Effect, {name}: {split_rate(500, options={}, effect=0.3, **scenario):.0%}")
    print(f"Coverage: {coverage(500, True):.1%} with study, {coverage(500, False):.1%} without")
