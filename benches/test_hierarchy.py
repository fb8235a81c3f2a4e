"""Hierarchies against partykit, which the paper used, and against pandas."""

import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_table

ENEMY_RELEASE = "enemy_release/evidence.csv"
MONTE_CARLO = 'ctree(Response ~ ., d, testtype = "MonteCarlo", nresample = 9999)'
LEVELS = ["Habitat", "Method", "Indicator"]


def cross_tables(evidence):
    return [
        pd.crosstab([evidence[name] for name in LEVELS[:depth]], evidence["Response"]) for depth in (1, 2, 3)
    ]


def test_default_hierarchy(race, r_seconds):
    evidence = shared_table(ENEMY_RELEASE)
    peer = r_seconds("partykit", MONTE_CARLO, evidence)
    race(lambda: hk.machine_hoh(evidence, n_jobs=1).nodes, {"partykit": peer}, target=30)


def test_default_hierarchy_with_its_headline(race, r_seconds):
    """The headline also regrows the hierarchy on 100 subsamples, which the peer does not."""
    evidence = shared_table(ENEMY_RELEASE)
    peer = r_seconds("partykit", MONTE_CARLO, evidence)
    race(lambda: hk.machine_hoh(evidence, n_jobs=1).report(), {"partykit": peer})


def test_the_papers_hierarchy(race, r_seconds):
    evidence, paper = shared_table(ENEMY_RELEASE), {"test": "asymptotic", "scores": "raw", "adjust": False}
    peer = r_seconds("partykit", 'ctree(Response ~ ., d, testtype = "Univariate")', evidence)
    race(lambda: hk.machine_hoh(evidence, n_jobs=1, **paper).nodes, {"partykit": peer})


def test_review_of_2000_tests(race, r_seconds):
    evidence = hk.datasets.make_evidence(1000).drop(columns="Article")
    peer = r_seconds("partykit", MONTE_CARLO, evidence)
    race(lambda: hk.machine_hoh(evidence, n_jobs=1).nodes, {"partykit": peer})


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_stability_of_1000_subsamples(race, r_seconds, n_jobs):
    evidence = shared_table(ENEMY_RELEASE)
    hoh = hk.machine_hoh(evidence)
    one = r_seconds("partykit", MONTE_CARLO, evidence.sample(frac=0.632, random_state=0))
    race(lambda: hoh.stability(n_jobs=n_jobs), {"partykit (one subsample, times 1,000)": one and 1000 * one})


@pytest.mark.parametrize("n_articles", [120, 50_000])
def test_expert_hierarchy(race, n_articles):
    evidence = hk.datasets.make_evidence(n_articles)
    peers = {"pandas, counts alone": lambda: cross_tables(evidence)}
    race(lambda: hk.expert_hoh(evidence, levels=LEVELS, study=False).nodes, peers)


@pytest.mark.parametrize("n_articles", [120, 50_000])
def test_expert_hierarchy_with_its_articles_found(race, n_articles):
    evidence = hk.datasets.make_evidence(n_articles)

    def count():
        return cross_tables(evidence), [
            evidence.groupby(LEVELS[:depth])["Article"].nunique() for depth in (1, 2, 3)
        ]

    race(
        lambda: hk.expert_hoh(evidence, levels=LEVELS).nodes, {"pandas, counts of tests and articles": count}
    )
