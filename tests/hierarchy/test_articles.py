"""Finding the articles, reading their blank cells, and pairing arguments with the table."""

import json

import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_table

ARTICLE = np.repeat(np.arange(40), 4)
NAMES = [
    first + rest for first in "BCDFG" for rest in ("ell", "ames", "ole", "unn", "ox", "ray", "ird", "ack")
]


def review(seed=0, **columns):
    """Forty articles of four like tests."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.choice(["one", "two"], (40, 3)), columns=["A", "B", "C"])
    table["Response"] = random.choice(list("SQ"), 40)
    return table.iloc[ARTICLE].reset_index(drop=True).assign(**columns)


def found(table, **options):
    hoh = hk.expert_hoh(table, levels="A", **options)
    return hoh.report().settings["study"], hoh.nodes.get("articles", [None])[0]


def on_first_rows(labels, mark=None):
    labels = pd.Series(labels, dtype=object)
    return labels.where(labels != labels.shift(), mark)


@pytest.mark.parametrize(
    "name",
    [
        "Publication",
        "study_id",
        "Ref.",
        "Author(s)",
        "First author",
        "Author_Year",
        "PMID",
        "studlab",
        "Source",
        "ID",
        "Artículo",
        "xq",
    ],
)
@pytest.mark.parametrize("labels", [np.array(NAMES)[ARTICLE], 100 + 3 * ARTICLE], ids=["text", "numbers"])
def test_articles_are_found_under_any_name(name, labels):
    table = review(**{name: labels}).sample(frac=1, random_state=0)
    assert found(table) == (name, 40)
    assert found(table, study=False) == (None, None)


@pytest.mark.parametrize(
    "labels", [[f"{name} et al." for name in NAMES], [f"10.1111/j.{at}" for at in range(40)]]
)
def test_citations_are_articles_though_their_verdicts_differ(labels):
    table = pd.DataFrame(
        {"A": list("ab") * 80, "Response": list("SQQS") * 40, "xq": np.array(labels)[ARTICLE]}
    )
    assert found(table) == ("xq", 40)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("Study", ["field", "lab", "greenhouse", "mesocosm", "model"]),
        ("Publication", [0, 1]),
        ("Publication year", range(1980, 2020)),
        ("Study type", NAMES[:8]),
        ("Source", ["Scopus", "WoS", "by hand"]),
        ("Species", NAMES),
        ("Season", [f"{season} {year}" for season in ("Spring", "Autumn") for year in range(2000, 2004)]),
    ],
)
def test_a_context_is_not_taken_for_the_articles(name, levels):
    table = review(**{name: np.resize(list(levels), 40)[ARTICLE]})
    assert found(table) == (None, None)
    assert name not in hk.machine_hoh(table).left_out


def test_the_best_of_several_columns_is_chosen():
    paper, row = np.array(NAMES)[ARTICLE], np.arange(160)
    assert found(review(Study=row // 2, Paper=paper)) == ("Paper", 40)
    assert found(review(Reference=row // 2, Study=paper)) == ("Study", 40)
    assert found(review(Study=row % 4 + 1, Paper=paper)) == ("Paper", 40)
    assert found(review(Author=np.array(NAMES)[ARTICLE % 8], Year=1990 + ARTICLE // 8)) == (
        "Author and Year",
        40,
    )
    assert found(review(Author=paper, Year=1990 + row % 4)) == ("Author", 40)


@pytest.mark.parametrize("slips", [0, 1])
def test_a_named_column_that_never_repeats_gives_way(slips):
    table = review(Study=[f"T{max(at, slips)}" for at in range(160)], Publication=np.array(NAMES)[ARTICLE])
    assert found(table, study="Study") == ("Publication", 40)
    headline = hk.machine_hoh(table, study="Study").report().findings[0]
    assert "Study hardly ever repeats, so tests with the same Publication count as one article" in headline
    assert "study= or study=False" in headline
    assert found(table.assign(Study=np.arange(160) // 2), study="Study") == ("Study", 80)


@pytest.mark.parametrize("mark", [None, "", '"', "ibid."])
@pytest.mark.parametrize("study", [None, "Paper"])
def test_blank_cells_mean_as_above_even_where_that_row_is_dropped(mark, study):
    full = review(Paper=np.array(NAMES)[ARTICLE], Quality=1)
    full.loc[::8, "Response"] = None
    full.loc[4::8, "Quality"] = 0
    sparse = full.assign(Paper=on_first_rows(full["Paper"], mark))
    one, other = (hk.machine_hoh(table, weights="Quality", study=study) for table in (full, sparse))
    pd.testing.assert_frame_equal(one.nodes, other.nodes)
    assert other.nodes["articles"][0] == 40
    assert "read as the same as above" in other.report().findings[0]


def test_an_article_may_come_back_in_another_section():
    assert found(review(Paper=on_first_rows(np.array(NAMES)[ARTICLE % 30]))) == ("Paper", 30)


def test_other_blanks_are_filled_from_a_title_or_count_as_one():
    doi = pd.Series(ARTICLE).map("10.1111/{}".format).mask(ARTICLE % 4 == 1).mask(ARTICLE == 2, "None")
    assert found(review(DOI=doi, Title=np.array(NAMES)[ARTICLE]), study="DOI") == ("DOI", 40)
    assert found(review(DOI=doi)) == ("DOI", 30)
    assert "The 44 tests without one may be related" in str(hk.machine_hoh(review(DOI=doi)))


@pytest.mark.parametrize("choice", [["--where", "Part=late"], ["--by", "Part"]])
def test_the_command_reads_blanks_before_it_chooses_rows(hohkit_command, tmp_path, choice):
    table = review(Paper=on_first_rows(np.array(NAMES)[ARTICLE]), Part=["early", "late", "late", "late"] * 40)
    table.to_csv(tmp_path / "tests.csv", index=False)
    for options in [], ["--groups", "Paper"], ["--levels", "A"]:
        data = json.loads(hohkit_command("hoh", "tests.csv", *choice, *options, "--json").stdout)
        root = data.get("results", [data])[-1]["nodes"][0]
        assert (root["n"], root["articles"]) == (120, 40)


@pytest.mark.parametrize("argument", ["weights", "study", "blocks", "covariates"])
def test_an_index_in_another_order_is_refused(evidence, argument):
    values = evidence["Year"].sort_values()
    with pytest.raises(ValueError, match=rf"{argument}\.loc\[evidence\.index\].*{argument}\.to_numpy"):
        hk.machine_hoh(evidence, **{argument: values})
    with pytest.raises(ValueError, match="another order"):
        hk.expert_hoh(evidence, levels="Habitat", **{argument: values})
    assert hk.expert_hoh(evidence, levels="Habitat", **{argument: values.sort_index()}).nodes["n"][0] == 391


def test_too_many_levels_for_the_articles_that_were_found_do_not_fail_the_call():
    table = hk.datasets.make_evidence(1200)
    table["Species"] = [f"sp{at % 600}" for at in range(len(table))]
    assert hk.machine_hoh(table, n_permutations=99).left_out["Species"] == "too many levels"


@pytest.mark.parametrize(
    ("name", "study", "count"),
    [
        ("assink2016", "study", 17),
        ("curtis1998", "paper", 29),
        ("konstantopoulos2011", "district", 11),
        ("white2020", "study_id", 41),
    ],
)
def test_the_articles_of_real_tables_are_found(name, study, count):
    table = shared_table(f"effect_sizes/{name}.csv")
    hoh = hk.machine_hoh(table.assign(Response=np.resize(list("SQ"), len(table))), n_permutations=99)
    assert (hoh.report().settings["study"], hoh.nodes["articles"][0]) == (study, count)
    assert not {"esid", "school", "id", "obs"} & {*hoh.report().settings["attributes"]}
