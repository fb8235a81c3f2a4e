import re

import numpy as np
import pandas as pd
import pytest

from hohkit import datasets
from shared_data import shared_xy


def by_the_rules(simulation):
    """The response, worked out from the text of the rules."""

    def holds(condition):
        if match := re.fullmatch("group is (.)", condition):
            return simulation.X["group"] == match[1]
        names, sign, limit = re.fullmatch(r"(.+) ([<>≤]) (\S+)", condition).groups()
        # The rules give limits to six digits.
        value = simulation.X[names.split(" × ")].prod(axis=1).map(lambda x: float(f"{x:.6g}"))
        return {">": value.gt, "<": value.lt, "≤": value.le}[sign](float(limit))

    return np.any(
        [np.all([holds(c) for c in rule.split(" and ")], axis=0) for rule in simulation.rules], axis=0
    )


def test_the_papers_simulation():
    simulation = datasets.make_interactions()
    X, y = simulation
    assert X.shape == (1000, 13)
    assert X["group"].value_counts().tolist() == [250] * 4
    values = X.drop(columns="group").to_numpy()
    assert (values.mean(), values.std()) == pytest.approx((0.5, 1), abs=0.03)
    assert (y != by_the_rules(simulation)).sum() == 50
    assert len(simulation.interactions) == 10
    assert set().union(*simulation.interactions) == set(simulation.features)


@pytest.mark.parametrize("real", [False, True])
def test_the_phenotype_follows_its_rules(real):
    abundance = shared_xy("gut/abundance.csv.gz", "methanogens")[0] if real else datasets.make_abundances()
    simulation = datasets.make_phenotype(abundance, noise=0.1, random_state=3)
    pd.testing.assert_frame_equal(simulation.X.drop(columns="group"), abundance)
    assert (simulation.y != by_the_rules(simulation)).sum() == round(0.1 * len(abundance))
    assert ((abundance[list(simulation.features[:-1])] > 0).mean() >= 0.3).all()
    assert len(simulation.interactions) == 8


def test_a_phenotype_needs_common_taxa():
    with pytest.raises(ValueError, match="needs 6 uncorrelated taxa"):
        datasets.make_phenotype(datasets.make_abundances(50, 5))


def test_abundances_are_sparse_percentages():
    abundance = datasets.make_abundances()
    np.testing.assert_allclose(abundance.sum(axis=1), 100)
    assert 0.5 < (abundance == 0).mean(axis=None) < 0.8


def test_evidence_has_the_stated_contexts_and_agreement():
    def support(agreement):
        tests = datasets.make_evidence(10_000, agreement=agreement)
        context = tests["Method"].mask(tests["Habitat"] == "freshwater", "freshwater")
        supported = (tests["Response"] == "supported").astype(float)
        rest = supported - supported.groupby(context).transform("mean")
        return supported.groupby(context).mean().to_dict(), rest.corr(rest.groupby(tests["Article"]).shift())

    stated = pytest.approx({"freshwater": 0.1, "observational": 0.75, "experimental": 0.35}, abs=0.03)
    assert support(0) == (stated, pytest.approx(0, abs=0.04))
    shares, likeness = support(0.8)
    assert shares == stated
    assert likeness > 0.3


@pytest.mark.parametrize(
    "make",
    [
        datasets.make_abundances,
        datasets.make_evidence,
        lambda **seed: datasets.make_interactions(**seed).X,
        lambda **seed: datasets.make_phenotype(datasets.make_abundances(), **seed).y,
    ],
)
def test_the_seed_decides(make):
    assert make().equals(make(random_state=0))
    assert not make().equals(make(random_state=1))
