"""What a headline claims, and what it admits."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, norm

import hohkit as hk
from shared_data import shared_table


def headline(hoh):
    return hoh.report().findings[0]


def effects(seed, n=200):
    """Effects that depend on Habitat, with the verdicts of their z-values."""
    random = np.random.default_rng(seed)
    habitat, size = random.choice(["land", "water"], n), random.integers(8, 400, n)
    variance = 4 / size
    effect = 0.45 * (habitat == "land") + random.normal(0, np.sqrt(0.04 + variance))
    z = effect / np.sqrt(variance)
    verdicts = np.select([z > 1.96, z < -1.96], ["S", "Q"], "I")
    return pd.DataFrame({"Habitat": habitat, "Response": verdicts}), effect, variance, size


RESULTS = {
    "metafor": lambda y, v, n: {"yi": y.round(3), "vi": v.round(4)},
    "in words": lambda y, v, n: {"Hedges' g": y, "Standard error": v**0.5, "Sample size": n},
    "unnamed": lambda y, v, n: {"x1": y, "x2": v},
    "unnamed, with weights": lambda y, v, n: {"x1": y, "x2": 1 / v},
    "an interval": lambda y, v, n: {"from": y - 1.96 * v**0.5, "CI_upper": y + 1.96 * v**0.5},
    "a p-value": lambda y, v, n: {"p": 2 * norm.sf(abs(y) / v**0.5)},
    "a statistic": lambda y, v, n: {"Score": y / v**0.5},
    "raw means": lambda y, v, n: {"mean_treated": 5 + y, "mean_control": 5 + 0 * y + v, "n_control": n},
    "a code": lambda y, v, n: {"Code": np.sign(y) * (abs(y) > 1.96 * v**0.5)},
    "a direction": lambda y, v, n: {"Found": np.where(y > 1.96 * v**0.5, "positive", "ns")},
}


@pytest.mark.parametrize("kind", RESULTS)
def test_columns_from_which_the_verdicts_follow_do_not_split(kind):
    for seed in range(5):
        table, *numbers = effects(seed)
        columns = RESULTS[kind](*numbers)
        hoh = hk.machine_hoh(table.assign(**columns).sort_values("Response"), n_permutations=199)
        assert set(hoh.left_out) == set(columns)
        assert "differ by Habitat" in headline(hoh)


@pytest.mark.parametrize("name", ["Nitrogen", "Slope of the site", "z", "N treatment"])
def test_a_strong_context_is_still_reported(name):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = random.normal(size=200)
        verdicts = np.where(random.random(200) < np.where(x > 0, 0.95, 0.05), "S", "Q")
        table = pd.DataFrame({name: x, "Plots": random.integers(3, 50, 200), "Response": verdicts})
        assert f"differ by {name}" in headline(hk.machine_hoh(table, n_permutations=199))


def test_a_plain_context_may_even_decide_the_verdicts():
    table = pd.DataFrame({"Latitude": np.linspace(0, 70, 100), "Response": ["S"] * 40 + ["Q"] * 60})
    assert "differ by Latitude (p < 0.001). The tests" in headline(hk.machine_hoh(table))


def test_the_pooled_table_does_not_report_the_tens_rules_own_measure():
    table = shared_table("invasion_hypotheses/evidence.csv")
    name = "Observed_proportion_of_species_making_the_transition"
    table[name] = pd.to_numeric(table[name].str.replace(",", ".").str.rstrip("%"), errors="coerce")
    hoh = hk.machine_hoh(table, "support_for_hypothesis", n_permutations=199, max_depth=2)
    assert hoh.left_out[name] == "restates the verdict"
    assert hoh.nodes["feature"][0] == "hypothesis"


def one_large_article(seed, effect_in_all):
    random = np.random.default_rng(seed)
    article = np.r_[np.zeros(60, int), np.repeat(np.arange(1, 41), 3)]
    method = random.random(180) < 0.5
    chance = np.where((article == 0) | effect_in_all, 0.05 + 0.9 * method, 0.5)
    verdicts = np.where(random.random(180) < chance, "S", "Q")
    return pd.DataFrame({"Paper": [f"P{at}" for at in article], "Method": method, "Response": verdicts})


def test_a_split_that_rests_on_one_article_says_so():
    lone, broad = (
        [hk.machine_hoh(one_large_article(s, each), n_permutations=199) for s in range(10)]
        for each in (False, True)
    )
    assert sum("by Method rests mostly on one article (P0)" in headline(hoh) for hoh in lone) >= 9
    assert not any("one article (" in str(hoh) for hoh in broad)
    assert "But this rests mostly on one article (P0)" in str(
        hk.expert_hoh(one_large_article(0, False), levels="Method")
    )


def test_a_split_that_seldom_returns_says_so(enemy_release, evidence):
    hoh = hk.machine_hoh(enemy_release)
    assert "subsamples, the split by Asia returns in only" in headline(hoh)
    assert "by Comparison returns" not in headline(hoh)
    assert "unstable split by Asia" in hoh.report().findings[1]
    assert "in 30 subsamples" in hoh.report(hoh.stability(30)).findings[0]
    assert "subsamples" not in headline(hk.machine_hoh(evidence)) + headline(hk.machine_hoh(halves(24)))


def test_the_test_of_two_branches_is_fishers():
    table = pd.DataFrame(
        {"A": ["a"] * 30 + ["b"] * 30, "Response": list("S" * 20 + "Q" * 10 + "S" * 11 + "I" * 19)}
    )
    hoh = hk.expert_hoh(table, levels="A")
    assert hoh.branch_tests["higher"].tolist() == [True, False]
    expected = fisher_exact([[20, 10], [11, 19]]).pvalue
    assert [*hoh.branch_tests["p_value"], *hoh.contrasts["p_value"]] == pytest.approx(
        [expected] * 3, abs=0.006
    )


def test_a_share_that_blocks_reverse_is_not_called_high():
    cells = [("x", "a", 72, 90), ("x", "b", 29, 30), ("y", "a", 1, 30), ("y", "b", 27, 90)]
    rows = [(block, a, "SQ"[at >= s]) for block, a, s, n in cells for at in range(n)]
    table = pd.DataFrame(rows, columns=["Region", "A", "Response"])
    assert "above average: 61% supported" in str(hk.expert_hoh(table, levels="A"))
    _, within = hk.expert_hoh(table, levels="A", blocks="Region").report().findings
    assert within.startswith("Among comparable tests, support is lower in [1] A: a")


def halves(n, **columns):
    return pd.DataFrame(
        {"A": np.arange(n) < n // 2, "Response": np.where(np.arange(n) < n // 2, "S", "Q"), **columns}
    )


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (halves(18), {}, "too few tests (18), as it takes at least 20"),
        (halves(60), {"min_samples_leaf": 40}, "too few tests (60), as it takes at least 80"),
        (halves(60), {"max_depth": 0}, "max_depth is 0"),
        (halves(60, A=np.arange(60) < 4), {}, "no attribute varies enough to leave 7 tests"),
        (
            halves(60, A=np.arange(60) < 4, B=np.arange(60) % 2),
            {},
            "Not tested, as no cut leaves 7 tests on both sides: A",
        ),
        (halves(60, A="same"), {}, "no column can serve as an attribute (constant)"),
        (halves(60, Site=np.arange(60) // 30), {"blocks": "Site"}, "only tests that are of one Site"),
        (halves(60, Paper=np.arange(60) // 15 + 1), {}, "With only 4 articles"),
        (
            halves(60, Paper=np.repeat([1, 2, 3], [30, 6, 24])).query("Paper < 3"),
            {"study": "Paper", "min_samples_leaf": 5},
            "articles of like size (2 in all)",
        ),
    ],
)
def test_no_split_gives_the_true_reason(table, options, reason):
    hoh = hk.machine_hoh(table, **options)
    assert len(hoh.nodes) == 1
    assert reason in headline(hoh)


def test_the_report_states_its_leading_p_value(evidence):
    noise = {"attributes": ["Taxon", "Indicator"]}
    assert hk.machine_hoh(evidence).report().p_value < 0.001
    assert (
        (hoh := hk.machine_hoh(evidence, **noise)).report().p_value == hoh.runner_ups["p_value"].min() > 0.05
    )
    unadjusted = hk.machine_hoh(evidence, adjust=False, **noise)
    assert unadjusted.report().p_value == min(1, 2 * unadjusted.runner_ups["p_value"].min())
    assert hk.machine_hoh(evidence[:15]).report().p_value is None


def test_gaps_count_each_listed_value_in_any_spelling(legible):
    cells = [
        "North America",
        "Europe",
        "North-America",
        "europe, North America",
        "Asia, Europe",
        "All continents",
    ]
    table = pd.DataFrame({"Continent": cells, "Response": "S"})
    hoh = hk.expert_hoh(table, levels="Continent")
    assert dict(hoh.gaps(fewer_than=9).to_numpy()) == {"Asia": 2, "Europe": 4, "North America": 4}
    assert "A test counts for each value that it lists." in " ".join(legible(hoh.plot_gaps()))
    merged = {"attribute": "Continent", "merge": {"West": ["Europe", "North America"]}}
    assert dict(hoh.gaps([merged], 9).to_numpy()) == {"Asia": 2, "West": 6}
    assert len(hk.expert_hoh(table, levels="Continent", multivalued=None).gaps()) == 5


@pytest.mark.parametrize("levels", [["Topic", "Enemy"], ["Enemy", "Topic"], ["Topic", "Enemy", "Method"]])
def test_an_attribute_that_was_never_coded_is_no_gap(levels, legible):
    enemies = ["insect"] * 20 + ["fungus"] * 20 + ["insect"] * 20 + [None] * 20
    table = pd.DataFrame(
        {"Topic": ["a"] * 40 + ["b"] * 20 + ["c"] * 20, "Enemy": enemies, "Method": list("xy") * 40}
    )
    hoh = hk.expert_hoh(table.assign(Response="S"), levels=levels)
    assert set(zip(hoh.gaps()["Topic"], hoh.gaps()["Enemy"], strict=True)) == {("b", "fungus")}
    assert "not reported" in legible(hoh.plot_gaps())


def test_enemy_release_in_north_america_is_no_gap():
    table = shared_table("invasion_hypotheses/evidence.csv")
    counts = hk.expert_hoh(table, "support_for_hypothesis", ["hypothesis", "Continent"]).gaps(fewer_than=999)
    # 142 tests name it, and one covers all continents but Antarctica.
    assert counts.set_index(["hypothesis", "Continent"])["n"]["Enemy release", "North America"] == 143
