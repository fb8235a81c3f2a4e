"""Verdicts and attributes as reviewers type them."""

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from hohkit._hierarchy.attributes import including
from hohkit._hierarchy.lists import ListReader
from hohkit._hierarchy.lookalikes import near_duplicates
from shared_data import shared_table


def counts(cells, **options):
    hoh = hk.expert_hoh(pd.DataFrame({"Response": cells, "A": "a"}), levels="A", **options)
    return hoh.nodes.loc[0, ["supported", "inconsistent", "questioned"]].tolist(), hoh.notes


def test_usual_spellings_of_verdicts():
    found, notes = counts(["S", " supported", "Undecided", "MIXED", "i", "Not  supported", None, " "])
    assert found == [2, 3, 1]
    assert notes == ["Left out: 2 rows with no verdict."]


def test_other_verdicts_must_be_mapped():
    with pytest.raises(ValueError, match="'Response' holds 'yes', which is not a known verdict"):
        counts(["yes", "Q"])
    assert counts(["Yes", "Q", "?"], verdicts={"yes": "S", "?": None})[0] == [1, 0, 1]
    assert counts([1, 1, 0, np.nan], verdicts={1: "supported", 0: "questioned"})[0] == [2, 0, 1]
    with pytest.raises(ValueError, match="maps 'yes' to 'good'"):
        counts(["yes"], verdicts={"yes": "good"})


def test_case_and_spaces_make_no_new_level(evidence):
    messy = evidence.copy()
    messy.loc[::5, "Habitat"] = " " + messy["Habitat"].str.upper()
    messy.loc[::3, "Article"] = messy["Article"].str.title() + " "
    messy["Continent"] = messy["Continent"].fillna(" ")
    hoh = hk.machine_hoh(messy, study="Article")
    pd.testing.assert_frame_equal(hoh.nodes, hk.machine_hoh(evidence, study="Article").nodes)
    assert "'MARINE' and 'marine'" in str(hoh)


def test_identifiers_are_left_out_and_named_unless_asked_for(evidence):
    evidence = evidence.sort_values("Response").assign(Row=np.arange(len(evidence)), Blank=None, Same="x")
    evidence["Title"] = [f"On the spread of species {row}" for row in evidence["Row"]]
    hoh = hk.machine_hoh(evidence)
    assert {
        "Row": "identifier",
        "Title": "free text",
        "Blank": "empty",
        "Same": "constant",
    }.items() <= hoh.left_out.items()
    assert "Row, Title" in str(hoh)
    assert hk.machine_hoh(evidence, attributes=["Row"]).nodes["feature"][0] == "Row"


@pytest.mark.parametrize("name", ["Title", "doi", "Publication", "Study_ID", "Paper no", "articleid"])
def test_a_few_articles_with_many_tests_do_not_split(name):
    table = pd.DataFrame({name: np.repeat(list("abcdef"), 20), "Response": np.repeat(list("SQSQSQ"), 20)})
    hoh = hk.machine_hoh(table)
    assert hoh.left_out == {name: "identifier"}
    assert hoh.nodes["articles"].tolist() == [6]
    assert "give it as the study" in str(hk.machine_hoh(table, study=False))
    assert len(hk.machine_hoh(table.rename(columns={name: "Study type"})).nodes) == 3


@pytest.mark.parametrize(
    "pair",
    [
        ("North America", "North-America"),
        ("Field/Lab", "Lab & Field"),
        ("Insects", "Inscets"),
        ("Individual", "Indivdual"),
        ("Experiment", "Experimental"),
    ],
)
def test_near_duplicates_are_found(pair):
    assert [set(group) for group in near_duplicates([*pair, "Other"])] == [set(pair)]


def test_levels_that_only_resemble_each_other_are_not():
    levels = [
        "North America",
        "South America",
        "Enclosure",
        "Exclosure",
        "biotic",
        "abiotic",
        "A - B",
        "A = B",
    ]
    assert near_duplicates([*levels, "1.5 m", "15 m", "< 5", "> 5", "Phase II", "Phase III", "a", "b"]) == []


def test_an_attribute_that_restates_the_verdict_is_pointed_out(evidence):
    random = np.random.default_rng(0)
    slips = random.random(len(evidence)) < 0.03
    evidence["Significant"] = (evidence["Response"] == "supported") ^ slips
    evidence["Effect"] = evidence["Response"].map(
        {"supported": 1, "inconsistent": 0, "questioned": 2}
    ) + random.random(len(evidence))
    hoh = hk.machine_hoh(evidence, study="Article")
    assert hoh.left_out == dict.fromkeys(["Significant", "Effect"], "restates the verdict")
    assert hoh.nodes["feature"][0] == "Habitat"
    assert "We left out Significant and Effect" in hoh.methods()
    # Under a name that could be a context, or when asked for, it splits, with a warning.
    for hoh, name in (
        (hk.machine_hoh(evidence.rename(columns={"Significant": "Island"})), "Island"),
        (hk.machine_hoh(evidence, keep="Significant"), "Significant"),
    ):
        assert hoh.nodes["feature"][0] == name
        assert f"a split by {name} may only restate the verdicts" in hoh.report().findings[0]
    assert "Outcome" not in hk.machine_hoh(evidence.rename(columns={"Habitat": "Outcome"})).left_out


def test_the_proportion_behind_the_tens_rule_does_not_split():
    tests = shared_table("invasion_hypotheses/evidence.csv").query("hypothesis == 'Tens rule'")
    name = "Observed_proportion_of_species_making_the_transition"
    tests[name] = pd.to_numeric(tests[name].str.replace(",", ".").str.rstrip("%"), errors="coerce")
    hoh = hk.machine_hoh(tests, "support_for_hypothesis")
    assert hoh.notes[0].startswith(f"Left out {name}: it all but restates")
    assert name not in set(hoh.nodes["feature"])


def test_na_is_no_verdict_but_may_be_a_continent(evidence):
    assert counts(["S", "NA", "n/a"]) == ([1, 0, 0], ["Left out: 2 rows with no verdict."])
    hoh = hk.expert_hoh(evidence.fillna({"Continent": "NA"}), levels="Continent")
    assert "Continent: NA" in set(hoh.nodes["label"])
    assert hoh.notes[0].startswith("NA counts as a level of Continent")


def test_numbers_with_a_stray_word_are_pointed_out(evidence):
    evidence["Year"] = evidence["Year"].astype(object).mask(evidence.index == 0, "in press")
    assert (
        "Year looks like numbers but was read as categories, because it also holds 'in press'."
        in hk.machine_hoh(evidence).notes
    )


def listing_regions(join):
    """Tests that include Asia support the hypothesis, whatever else they include."""
    random = np.random.default_rng(0)
    regions = [
        random.choice(["Africa", "Asia", "Europe", "Oceania"], random.integers(1, 4), False).tolist()
        for _ in range(200)
    ]
    in_asia = np.array(["Asia" in each for each in regions])
    verdicts = np.where(random.random(200) < np.where(in_asia, 0.8, 0.2), "S", "Q")
    return pd.DataFrame({"Response": verdicts, "Region": [join(each) for each in regions]}), in_asia


@pytest.mark.parametrize("join", [", ".join, ";".join, "/".join, " and ".join, " & ".join, str, list])
def test_listed_values_become_yes_or_no(join):
    table, in_asia = listing_regions(join)
    hoh = hk.machine_hoh(table)
    assert hoh.nodes["label"].tolist()[1:] == ["Region: includes Asia", "Region: does not include Asia"]
    assert ((hoh.apply(table) == 1) == in_asia).all()


def test_lists_can_be_stated_or_kept_whole():
    table, in_asia = listing_regions("+".join)
    assert hk.machine_hoh(table, multivalued={"Region": "+"}).nodes["n"][1] == in_asia.sum()
    table, _ = listing_regions(", ".join)
    assert "includes" not in hk.machine_hoh(table, multivalued=None).nodes["label"][1]


def test_separators_within_a_value_are_left_alone():
    assert (
        ListReader.detect("Comparison", ["Aliens and natives", "Only aliens", "Size, growth and/or survival"])
        is None
    )
    reader = ListReader.detect(
        "Outcome", ["Growth, size and or age", "Spread", "Spread/Growth, size and or age"]
    )
    assert reader.split("Spread/Growth, size and or age") == ["Spread", "Growth, size and or age"]


@pytest.mark.parametrize("cells", [["Insecta; Diptera", "Insecta; Odonata"], ["Y", "N", "N/A"]])
def test_lineages_and_abbreviations_are_no_lists(cells):
    assert ListReader.detect("Kind", cells) is None


def test_all_stands_for_every_value():
    values = ["Asia", "Europe", "Antarctica"]
    texts = ["All continents", "all continents except asia and Antarctica", "All islands"]
    found = including(texts, ListReader("Continent"), dict(zip(values, values, strict=True)), values)
    assert found.tolist() == [[True, True, True], [False, True, False], [False, False, False]]


@pytest.mark.parametrize("join", [", ".join, "; ".join, "/".join])
def test_values_that_never_stand_alone_are_still_listed(join):
    table, in_asia = listing_regions(lambda each: join(each) if len(each) > 1 else None)
    known = table["Region"].notna()
    assert hk.machine_hoh(table[known]).nodes["n"][1] == in_asia[known].sum()


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["North America", "North-America", "north_america ", "Europe"], 2),
        (["AA", "Aa", "aa"], 3),
        (["CD4+", "CD4-", "cd4+"], 2),
        (["Co", "CO", "Ni"], 3),
    ],
)
def test_one_rule_decides_which_spellings_are_one_level(cells, levels):
    table = pd.DataFrame({"A": cells * 10, "Response": "S"})
    hoh = hk.expert_hoh(table, levels="A")
    assert len(hoh.nodes) - 1 == len(hoh.gaps(fewer_than=100)) == levels
    assert np.bincount(hoh.apply(table))[1:].tolist() == hoh.nodes["n"][1:].tolist()


def test_plans_and_verdicts_follow_the_same_rule():
    table = pd.DataFrame({"A": ["North-America", "AA", "aa", "Aa"], "Response": ["Not_supported", *"SSS"]})
    merge = {"far": ["north america"], "recessive": ["aa"]}
    nodes = hk.expert_hoh(table, levels={"attribute": "A", "merge": merge}).nodes
    assert dict(zip(nodes["label"][1:], nodes["questioned"][1:], strict=True)) == {
        "A: AA": 0,
        "A: Aa": 0,
        "A: recessive": 0,
        "A: far": 1,
    }


@pytest.mark.parametrize("tick", ["Y", "x", "✓", 1.0, True, "Tillage", ["x", "X", "yes"]], ids=str)
@pytest.mark.parametrize("blank", [None, ""])
def test_ticks_and_blanks_are_two_levels(tick, blank):
    random = np.random.default_rng(0)
    ticked = random.random(160) < 0.4
    cells = [np.ravel(tick)[at % np.size(tick)].item() if on else blank for at, on in enumerate(ticked)]
    table = pd.DataFrame(
        {"Tillage": cells, "Response": np.where(random.random(160) < 0.2 + 0.6 * ticked, "S", "Q")}
    )
    for hoh in hk.machine_hoh(table), hk.expert_hoh(table, levels="Tillage"):
        assert hoh.nodes["n"][1:].tolist() == [ticked.sum(), (~ticked).sum()]
        assert hoh.nodes["label"][2] == "Tillage: (blank)"
        assert ((hoh.apply(table) == 1) == ticked).all()
        assert hoh.apply(pd.DataFrame({"Tillage": ["yes", "no", None]})).tolist() == [1, 2, 2]


def test_one_value_with_gaps_is_no_tick(evidence):
    evidence["Realm"] = np.where(evidence["Habitat"] == "marine", "coastal", None)
    assert hk.machine_hoh(evidence).left_out["Realm"] == "constant"


@pytest.mark.parametrize("seed", range(12))
def test_no_frame_breaks_a_hierarchy_or_its_report(seed):
    random = np.random.default_rng(seed)
    n = random.choice([2, 25, 90])
    verdicts = np.resize([0, 2, 1, 0], n)
    pools = [
        [1e300, -1e-300, np.nan],
        ["a", 1, None, 2.5],
        [True, False, None],
        pd.to_datetime(["2020-01-01", "2021-06-01", None]),
        pd.to_timedelta([1, 2, 3], unit="D"),
        pd.Categorical(["low", "high", None], ["low", "mid", "high"], ordered=True),
        pd.array([1, 2, None], "Int64"),
        pd.cut([1, 5, 9], [0, 3, 6, 10]),
        ["", ";", "[]", "['']", "all", "a;b", "a"],
        [None],
    ]
    table = pd.DataFrame({"Response": np.array(list("SIQ"))[verdicts]}, index=np.zeros(n))
    for name, pool in enumerate(pools):
        picks = np.where(random.random(n) < (name == seed % len(pools)), verdicts, random.integers(0, 9, n))
        table[name] = pd.Series(pool).iloc[picks % len(pool)].array
    levels = random.choice(len(pools), 2, replace=False).tolist()
    for hoh in hk.machine_hoh(table, n_permutations=199), hk.expert_hoh(table, levels=levels):
        leaves = hoh.nodes.query("leaf")
        assert np.bincount(hoh.apply(table))[leaves["id"]].tolist() == leaves["n"].tolist()
        assert f"{n} tests" in hoh.to_json()
