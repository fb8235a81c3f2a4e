"""Associations, validation and the whole command, each beside the same work done by hand."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import hohkit as hk
from cohort_data import blocked_wilcoxon, cohorts
from shared_data import shared_path

from .test_commands import hohkit

SIZES = {
    "small": (200, 200),
    "large": (2000, 1000),
    "ten times the rows": (20_000, 1000),
    "ten times the taxa": (2000, 10_000),
}
each_size = pytest.mark.parametrize("size", SIZES)


@cache
def table(size):
    return cohorts(0, people=SIZES[size][0], taxa=SIZES[size][1], true=20, age_effect=0.3)


def wilcoxon_by_study(X, positive, study):
    return [
        stats.mannwhitneyu(X[positive & (study == name)], X[~positive & (study == name)])
        for name in set(study)
    ]


@each_size
def test_associations(race, size):
    X, y, known = table(size)
    by_hand = X.to_numpy(), (y == "case").to_numpy(), known["study"].to_numpy()
    race(
        lambda: hk.associations(X, y, blocks=known["study"], n_jobs=1).table,
        {
            "SciPy by study": lambda: wilcoxon_by_study(*by_hand),
            "NumPy, pooled only": lambda: blocked_wilcoxon(*by_hand),
        },
    )


@pytest.mark.filterwarnings("ignore")
def test_associations_of_repeated_samples(race):
    """A mixed model for each taxon, as MaAsLin fits. Ten are timed, and stand for all."""
    import time

    import statsmodels.formula.api as models

    X, y, known = cohorts(0, people=400, visits=5, taxa=1000, true=20, age_effect=0.3)
    start = time.perf_counter()
    for name in X.columns[:10]:
        rows = known.assign(y=y, logs=np.log2(X[name] + 0.5))
        models.mixedlm("logs ~ y + study + age", rows, groups="person").fit()
    seconds = (time.perf_counter() - start) * X.shape[1] / 10
    race(
        lambda: hk.associations(X, y, known["person"], known["study"], known["age"], n_jobs=1).table,
        {"statsmodels": seconds},
    )


def left_out_by_hand(forest, X, positive, study):
    """Each study from the others, and the others from each."""
    for name in set(study):
        for train in study != name, study == name:
            roc_auc_score(
                positive[~train], forest.fit(X[train], positive[train]).predict_proba(X[~train])[:, 1]
            )


@each_size
def test_validate(race, size):
    X, y, known = table(size)
    trees, by_hand = (
        500 if size == "small" else 100,
        (X.to_numpy(), (y == "case").to_numpy(), known["study"].to_numpy()),
    )
    peers = {"scikit-learn": RandomForestClassifier}
    try:
        from sklearnex.ensemble import RandomForestClassifier as OneDal

        peers["oneDAL"] = OneDal
    except ImportError:
        pass
    race(
        lambda: hk.validate(X, y, known["study"], hk.ConditionalForestClassifier(trees), n_jobs=1),
        {
            name: lambda kind=kind: left_out_by_hand(kind(trees, n_jobs=1), *by_hand)
            for name, kind in peers.items()
        },
    )


@pytest.mark.parametrize("rows", [200, 2000, 20_000])
def test_confounding(race, rows):
    rng = np.random.default_rng(0)
    metadata = pd.DataFrame(np.c_[rng.normal(size=(rows, 15)), rng.integers(4, size=(rows, 15))]).add_prefix(
        "c"
    )
    y, tree = rng.random(rows) < 0.5, DecisionTreeClassifier(max_leaf_nodes=10)
    race(
        lambda: hk.confounding(metadata, y),
        {
            "scikit-learn": lambda: [
                cross_val_score(tree, metadata[[name]], y, scoring="roc_auc") for name in metadata
            ]
        },
    )


COMMANDS = {
    "colorectal": (
        "colorectal/abundance.tsv.gz --metadata colorectal/metadata.tsv --response study_condition",
        10,
    ),
    "gut": (
        "gut/abundance.csv.gz --metadata gut/samples.csv --same-order --taxonomy gut/taxonomy.csv "
        "--response methanogens",
        20,
    ),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_whole_command(race, tmp_path, name):
    """On all cores, against its limit in seconds on two."""
    line, limit = COMMANDS[name]
    words = [shared_path(f"data/{word}") if "/" in word else word for word in line.split()]
    race(
        lambda: hohkit("explain", *words, "--out=report.html", folder=tmp_path),
        {"the limit": limit},
        target=1,
    )


@each_size
def test_whole_command_with_a_test_cohort(race, tmp_path, size):
    X, y, known = table(size)
    rows = pd.concat([y, known[["study", "age"]], X.round(3)], axis=1)
    rows[known["study"] != "Accra"].to_csv(tmp_path / "old.csv", index=False)
    rows[known["study"] == "Accra"].to_csv(tmp_path / "new.csv", index=False)
    race(
        lambda: hohkit(
            "explain", "old.csv", "--response=disease", "--test=new.csv", "--out=report.html", folder=tmp_path
        ),
        {},
    )
