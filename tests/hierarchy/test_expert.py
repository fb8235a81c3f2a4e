from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import hohkit as hk

PLAN = """
# A review
study = "Article"

[[levels]]
attribute = "Habitat"
merge = { aquatic = ["Freshwater", "marine"] }
under.aquatic = [{ attribute = "Year", bins = [2009], labels = ["early", "late"] }]

[[levels]]
attribute = "Method"
"""


def test_counts_match_a_cross_table_and_children_sum_to_their_parent(evidence):
    hoh = hk.expert_hoh(evidence, levels=["Continent", "Method"])
    nodes, filled = hoh.nodes, evidence.fillna({"Continent": "not reported"})
    expected = pd.crosstab([filled["Continent"], filled["Method"]], filled["Response"])
    leaves = nodes.query("leaf")
    assert leaves["rule"].tolist() == [f"Continent: {a} & Method: {b}" for a, b in expected.index]
    assert (leaves[expected.columns].to_numpy() == expected.to_numpy()).all()
    sums = nodes[1:].groupby("parent")["n"].sum()
    assert sums.tolist() == nodes["n"][sums.index].tolist()
    assert np.bincount(hoh.apply(evidence))[leaves["id"]].tolist() == leaves["n"].tolist()


def test_intervals_are_wilsons(evidence):
    for row in hk.expert_hoh(evidence, levels=["Habitat", "Continent"], study=False).nodes.itertuples():
        expected = binomtest(row.questioned, row.n).proportion_ci(method="wilson")
        assert (row.questioned_low, row.questioned_high) == pytest.approx(expected)


def test_unequal_weights_widen_intervals():
    table = pd.DataFrame({"Response": ["S", "Q"] * 20, "A": "a", "w": [1e6] * 4 + [1e-6] * 36})
    root = hk.expert_hoh(table, levels="A", weights="w").nodes.iloc[0]
    assert (root["supported_low"], root["supported_high"]) == pytest.approx(
        binomtest(2, 4).proportion_ci(method="wilson")
    )


def test_a_file_merges_bins_and_varies_by_branch(evidence, tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN, encoding="utf-8-sig", newline="\r\n")
    hoh = hk.expert_hoh(evidence, levels=tmp_path / "plan.toml")
    aquatic, early = evidence["Habitat"] != "terrestrial", evidence["Year"] <= 2009
    assert hoh.nodes.query("leaf").set_index("rule")["n"].to_dict() == {
        "Habitat: aquatic & Year: early": (aquatic & early).sum(),
        "Habitat: aquatic & Year: late": (aquatic & ~early).sum(),
        "Habitat: terrestrial & Method: experimental": (
            ~aquatic & (evidence["Method"] == "experimental")
        ).sum(),
        "Habitat: terrestrial & Method: observational": (
            ~aquatic & (evidence["Method"] == "observational")
        ).sum(),
    }
    assert hoh.nodes["articles"][0] == 200
    assert "Habitat (merged into aquatic and terrestrial), Year (cut at 2009) and Method" in hoh.methods()
    new = pd.DataFrame({"Habitat": ["marine", "caves", "marine"], "Year": [2009, 2009, None], "Method": None})
    assert hoh.nodes["label"][hoh.apply(new)].tolist() == ["Year: early", "All tests", "Habitat: aquatic"]


def test_numbers_keep_their_order_and_many_are_binned(evidence):
    evidence["Plots"] = np.resize([10, 2, 1], len(evidence))
    assert hk.expert_hoh(evidence, levels="Plots").nodes["label"].tolist()[1:] == [
        "Plots: 1",
        "Plots: 2",
        "Plots: 10",
    ]
    sizes = hk.expert_hoh(evidence, levels="Year").nodes["n"][1:]
    assert (sizes / len(evidence)).tolist() == pytest.approx([1 / 3] * 3, abs=0.05)


def test_dates_are_binned(evidence):
    evidence["Date"] = pd.to_datetime(evidence["Year"].astype(str), format="%Y")
    nodes = hk.expert_hoh(evidence, levels={"attribute": "Date", "bins": [pd.Timestamp("2005-06-30")]}).nodes
    assert (nodes["label"][1], nodes["n"][1]) == ("Date: up to 2005-06-30", (evidence["Year"] <= 2005).sum())


def test_gaps_are_the_combinations_with_few_tests(evidence):
    names = ["Habitat", "Continent", "Taxon"]
    sizes = evidence.groupby(names).size()
    every = {key: sizes.get(key, 0) for key in product(*(evidence[name].dropna().unique() for name in names))}
    expected = {key: n for key, n in every.items() if n < 3}
    assert 0 in expected.values()
    for gaps in (
        hk.expert_hoh(evidence, levels=names).gaps(fewer_than=3),
        hk.machine_hoh(evidence).gaps(names, 3),
    ):
        assert gaps.set_index(names)["n"].to_dict() == expected


def test_gaps_say_how_many_tests_they_do_not_count(evidence, legible):
    hoh = hk.expert_hoh(evidence, levels=["Taxon", "Continent", "Habitat"])
    words = f"Not counted: {evidence['Continent'].isna().sum()} tests"
    assert words in str(hoh)
    assert words in " ".join(legible(hoh.plot_gaps()))


def test_a_few_lucky_tests_are_not_the_strongest_support():
    verdicts = {"lucky": "S" * 5, "solid": "S" * 45 + "Q" * 5, "poor": "S" * 5 + "Q" * 45, "unlucky": "Q" * 5}
    table = pd.DataFrame([(a, v) for a, each in verdicts.items() for v in each], columns=["A", "Response"])
    _, strongest, weakest = hk.expert_hoh(table, levels="A").report().findings
    assert strongest == "Most clearly above average: 90% supported (79-96) in the 50 tests of [3] A: solid."
    assert weakest.endswith("A: poor.")


def test_a_declared_level_is_a_gap_and_an_impossible_combination_is_not(evidence):
    coarse = {"attribute": "Habitat", "merge": {"aquatic": ["freshwater", "marine"]}}
    assert hk.expert_hoh(evidence, levels=[coarse, "Habitat"]).gaps().empty
    evidence["Method"] = pd.Categorical(evidence["Method"], ["observational", "experimental", "model"])
    assert hk.expert_hoh(evidence, levels="Method").gaps().to_numpy().tolist() == [["model", 0]]


def test_the_machines_gaps_bin_numbers_where_it_cuts_them():
    table = pd.DataFrame({"Depth": np.repeat([1.5, 2.5, 7.5], 20), "Response": ["S"] * 40 + ["Q"] * 20})
    assert hk.machine_hoh(table).gaps(fewer_than=100).to_numpy().tolist() == [
        ["over 2.5", 20],
        ["up to 2.5", 40],
    ]


@pytest.mark.parametrize(
    ("levels", "error", "message"),
    [
        (None, ValueError, "at least one attribute"),
        (["Habitt"], ValueError, "Did you mean 'Habitat'"),
        (["Response"], ValueError, "holds the verdicts"),
        ({"merge": {}}, ValueError, "does not name its attribute"),
        ({"attribute": "Year", "bin": [1]}, ValueError, "Did you mean 'bins'"),
        ({"attribute": "Year", "bins": [2010, 2000]}, ValueError, "rising order"),
        ({"attribute": "Year", "bins": ["2000"]}, TypeError, "must each be a number"),
        ({"attribute": "Year", "bins": [2000], "labels": ["a"]}, ValueError, "2 bins"),
        ({"attribute": "Habitat", "bins": 2}, TypeError, "cannot be binned"),
        ({"attribute": "Habitat", "merge": {"wet": ["marin"]}}, ValueError, "Did you mean 'marine'"),
        ({"attribute": "Habitat", "merge": {"a": "marine", "b": "marine"}}, ValueError, "two groups"),
        ({"attribute": "Habitat", "merge": ["marine"]}, TypeError, "merge must map"),
        ({"attribute": "Habitat", "under": {"marin": []}}, ValueError, "Did you mean 'marine'"),
        ({"attribute": "Habitat", "includes": "Asia"}, ValueError, "no Habitat value 'Asia'"),
    ],
)
def test_a_faulty_plan_is_explained(evidence, levels, error, message):
    with pytest.raises(error, match=message):
        hk.expert_hoh(evidence, levels=levels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"levels = [Habitat]", "plan.toml is not valid TOML.*line 1"),
        ('levels = ["Habitat"]'.encode("utf-16"), "not UTF-8"),
        (b'level = ["Habitat"]', "Did you mean 'levels'"),
        (b'[verdicts]\nyes = "S"\nlevels = ["Habitat"]', "above any"),
    ],
)
def test_a_faulty_file_is_explained(evidence, tmp_path, content, message):
    (tmp_path / "plan.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        hk.expert_hoh(evidence, levels=tmp_path / "plan.toml")


def test_a_plan_too_large_to_read_is_refused():
    table = pd.DataFrame(
        {"Response": "S", "A": np.arange(20_000).astype(str), "B": (np.arange(20_000) % 400).astype(str)}
    )
    with pytest.raises(ValueError, match="more than 10,000 nodes"):
        hk.expert_hoh(table, levels="A")
    with pytest.raises(ValueError, match="more than 100,000 combinations"):
        hk.expert_hoh(table, levels="B").gaps(["B", "A"])
