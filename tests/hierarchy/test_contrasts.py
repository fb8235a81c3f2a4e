"""Tests of an expert's splits, contrasts between branches, and the machine's honest ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from statsmodels.stats.proportion import confint_proportions_2indep

import hohkit as hk


def test_an_experts_splits_are_tested_and_allow_for_their_number(evidence):
    hoh = hk.expert_hoh(evidence, levels=["Taxon", "Method"], study=False)
    tests = hoh.split_tests.set_index("node")
    table = pd.crosstab(evidence["Taxon"], evidence["Response"])
    assert tests["p_alone"][0] == pytest.approx(chi2_contingency(table).pvalue, abs=0.02)
    first = (tests["p_alone"] / hoh.nodes["n"][tests.index]).idxmin()
    assert tests["p_value"][first] == pytest.approx(
        tests["p_alone"][first] * 2 * len(evidence) / hoh.nodes["n"][first]
    )
    assert hoh.nodes["p_value"].dropna().to_dict() == tests["p_value"].to_dict()
    assert hoh.report().p_value == tests["p_value"].min()


def test_untested_levels_claim_nothing(evidence):
    hoh = hk.expert_hoh(evidence, levels="Habitat", test=False)
    assert hoh.nodes["p_value"].isna().all()
    assert hoh.report().p_value is None
    assert len(hoh.report().findings) == 1


def test_contrasts_of_shares_are_newcombes(evidence):
    hoh = hk.expert_hoh(evidence, levels="Habitat", study=False)
    nodes = hoh.nodes
    for row in hoh.contrasts.itertuples():
        counts = nodes.loc[[row.branch, row.against], ["supported", "n"]].to_numpy().ravel()
        assert (row.low, row.high) == pytest.approx(confint_proportions_2indep(*counts, method="newcomb"))
        assert row.difference > 0
        assert (row.p_value < 0.05) == (nodes["label"][row.against] == "Habitat: freshwater")
    assert len(hoh.contrasts) == 3


def test_unreported_values_take_no_part(effects):
    blank = effects.index % 4 == 0
    changed = effects.assign(Setting=effects["Setting"].mask(blank), yi=effects["yi"] + 5 * blank)
    with_blanks, without = (hk.expert_hoh(each, levels="Setting") for each in (changed, effects[~blank]))
    assert with_blanks.nodes["statistic"][0] == pytest.approx(without.nodes["statistic"][0])
    assert with_blanks.contrasts["difference"].tolist() == pytest.approx(
        without.contrasts["difference"].tolist()
    )


def honest_and_chosen(tables, **options):
    rows = [hk.machine_hoh(table, max_depth=1, n_permutations=199, **options).contrasts for table in tables]
    return pd.concat(rows)[["honest_difference", "difference"]].mean()


def test_the_honest_contrast_of_noise_is_nothing():
    tables = [hk.datasets.make_effects(60, between=0, within=0, random_state=seed) for seed in range(40)]
    honest, chosen = honest_and_chosen(
        tables, attributes=["Taxon", "Year", "Latitude"], alpha=1, adjust=False
    )
    assert abs(honest) < 0.07
    assert chosen > 0.2
    verdicts = [table.assign(Response=np.where(table.pop("yi") > 0.1, "S", "Q")) for table in tables]
    honest, chosen = honest_and_chosen(
        verdicts, attributes=["Taxon", "Year", "Latitude"], alpha=1, adjust=False
    )
    assert abs(honest) < 0.07
    assert chosen > 0.15


def test_the_honest_contrast_of_a_clear_effect_is_that_effect():
    tables = [hk.datasets.make_effects(between=0.6, within=0, random_state=seed) for seed in range(10)]
    assert honest_and_chosen(tables).tolist() == pytest.approx([0.6, 0.6], abs=0.06)
