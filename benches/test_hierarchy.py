"""Hierarchies against partykit, which the paper used, and against metafor and pandas."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from scipy.stats import MonteCarloMethod, chi2_contingency

import hohkit as hk
from shared_data import shared_table

ENEMY_RELEASE = "enemy_release/evidence.csv"
MONTE_CARLO = 'ctree(Response ~ ., d, testtype = "MonteCarlo", nresample = 9999)'
THREE_LEVELS = "rma.mv(yi, vi, random = ~ 1 | Article / row, data = d, sparse = TRUE)"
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
    race(lambda: hk.expert_hoh(evidence, levels=LEVELS, study=False, test=False).nodes, peers)


@pytest.mark.parametrize("n_articles", [120, 50_000])
def test_expert_hierarchy_with_its_articles_found(race, n_articles):
    evidence = hk.datasets.make_evidence(n_articles)

    def count():
        return cross_tables(evidence), [
            evidence.groupby(LEVELS[:depth])["Article"].nunique() for depth in (1, 2, 3)
        ]

    race(
        lambda: hk.expert_hoh(evidence, levels=LEVELS, test=False).nodes,
        {"pandas, counts of tests and articles": count},
    )


@pytest.mark.parametrize("n_articles", [120, 5000])
def test_expert_hierarchy_with_its_splits_tested(race, n_articles):
    evidence = hk.datasets.make_evidence(n_articles)

    def tested():
        nodes = [(evidence, LEVELS[0])]
        nodes += [(rows, LEVELS[depth]) for depth in (1, 2) for _, rows in evidence.groupby(LEVELS[:depth])]
        tables = (pd.crosstab(rows[name], rows["Response"]) for rows, name in nodes)
        return [chi2_contingency(table, False, method=MonteCarloMethod()) for table in tables]

    peers = {"pandas and SciPy, 9,999 random tables": tested}
    race(lambda: hk.expert_hoh(evidence, levels=LEVELS, study=False, n_jobs=1).nodes, peers)


def effects(n_articles):
    """Four to an article."""
    table = hk.datasets.make_effects(4 * n_articles)
    table = table[table.groupby("Article")["yi"].transform("size") >= 4].groupby("Article").head(4)
    return table[: 4 * n_articles].reset_index(drop=True)


@pytest.mark.parametrize("part", ["nodes", "report"])
def test_1800_effects_against_metafors_root_alone(race, r_seconds, part):
    table = effects(450)
    peer = r_seconds("metafor", THREE_LEVELS, table, "d$row <- seq_len(nrow(d))")
    get = {"nodes": lambda hoh: hoh.nodes, "report": lambda hoh: hoh.report()}[part]
    race(lambda: get(hk.machine_hoh(table, n_jobs=1)), {"metafor": peer}, target=10 if part == "nodes" else 2)


@pytest.mark.parametrize("n_articles", [450, 4500])
def test_ten_times_the_effects(race, n_articles):
    """The ratio is about 1 if time grows in proportion."""
    small, large = effects(n_articles), effects(10 * n_articles)
    peers = {"ten hierarchies of a tenth": lambda: [hk.machine_hoh(small, n_jobs=1).nodes for _ in range(10)]}
    race(lambda: hk.machine_hoh(large, n_jobs=1).nodes, peers, target=0.8)


def test_leaving_out_each_of_100_articles(race, r_seconds):
    table = effects(100)
    one = r_seconds("metafor", THREE_LEVELS, table[4:], "d$row <- seq_len(nrow(d))")
    hoh = hk.machine_hoh(table)
    race(lambda: hoh.leave_one_out(n_jobs=1), {"metafor (one fit, times 100)": one and 100 * one})


def test_effect_sizes_of_100000_rows(race, r_seconds):
    table = hk.datasets.make_effects(28_600, raw=True)
    call = 'escalc("SMD", m1i = m1i, sd1i = sd1i, n1i = n1i, m2i = m2i, sd2i = sd2i, n2i = n2i, data = d)'
    race(lambda: hk.effect_sizes(table, "SMD"), {"metafor": r_seconds("metafor", call, table)})


@pytest.mark.parametrize("n_articles", [120, 50_000])
def test_evidence_map(race, n_articles):
    table = hk.datasets.make_evidence(n_articles)
    peers = {
        "pandas": lambda: (
            table.groupby(["Habitat", "Continent"])["Article"].agg(["size", "nunique"]).unstack()
        )
    }
    race(lambda: hk.evidence_map(table, "Habitat", "Continent", "Article"), peers, target=0.5)


@pytest.mark.parametrize("table", [hk.datasets.make_evidence(100), effects(50)], ids=["verdicts", "effects"])
def test_the_command_on_200_rows_against_importing_pandas(race, tmp_path, table):
    """Both run from compiled modules, as they do once installed."""
    table.to_csv(tmp_path / "table.csv", index=False)
    cached = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path / "cache")}

    def python(*words):
        subprocess.run([sys.executable, *words], cwd=tmp_path, env=cached, check=True, capture_output=True)

    python(*(command := ("-m", "hohkit", "hoh", "table.csv")))
    race(lambda: python(*command), {"import pandas": lambda: python("-c", "import pandas")}, target=1 / 1.5)
