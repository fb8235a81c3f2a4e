"""Maps of the evidence."""

import json

import numpy as np
import pandas as pd
import pytest

import hohkit as hk


@pytest.fixture
def table(evidence):
    both = evidence["Continent"].notna() & (evidence.index % 5 == 0) & (evidence["Continent"] != "Asia")
    return evidence.drop(columns="Response").assign(
        Continent=evidence["Continent"].mask(both, evidence["Continent"] + "; asia")
    )


def listed(table):
    rows = table.assign(Continent=table["Continent"].str.replace("asia", "Asia").str.split("; "))
    return rows.explode("Continent").dropna(subset="Continent")


def test_counts_are_those_of_each_listed_value(table):
    found, groups = (
        hk.evidence_map(table, "Continent", "Habitat"),
        listed(table).groupby(["Continent", "Habitat"]),
    )
    assert found.tests.stack().to_dict() == groups.size().to_dict()
    assert found.articles.stack().to_dict() == groups["Article"].nunique().to_dict()
    assert found.table.columns.tolist() == ["Continent", "Habitat", "n", "articles"]
    assert found.studies("asia", "marine").index.tolist() == groups.groups["Asia", "marine"].tolist()
    assert f"Not counted: {table['Continent'].isna().sum()} tests" in str(found)
    pd.testing.assert_frame_equal(hk.evidence_map(table, "Habitat", "Continent").tests.T, found.tests)
    assert hk.evidence_map(table, "Continent", "Habitat", False).articles is None


def test_numbers_are_binned_and_a_column_can_meet_itself(table):
    found = hk.evidence_map(table, {"attribute": "Year", "bins": [2009]}, "Method")
    assert found.tests.sum(axis=1).tolist() == [(table["Year"] <= 2009).sum(), (table["Year"] > 2009).sum()]
    together = hk.evidence_map(table, "Continent", "Continent")
    assert together.tests.loc["Asia", "Europe"] == (table["Continent"] == "Europe; asia").sum()
    assert "<svg" in together.to_html()


def test_the_figure_is_legible_and_darker_where_there_is_more(table, legible):
    found = hk.evidence_map(table, "Habitat", "Continent")
    for width in None, "89mm":
        figure = found.plot(width=width, labels={"Habitat": "Biome"})
        assert "Biome" in legible(figure)
    cells = {
        patch.get_gid(): sum(patch.get_facecolor()) for patch in figure.axes[0].patches if patch.get_gid()
    }
    brightness = [cells[f"cell-{row}-{column}"] for row, column in np.ndindex(found.tests.shape)]
    assert (np.diff(np.array(brightness)[np.argsort(found.tests.to_numpy().ravel())]) <= 0).all()
    assert "80 most studied of the 200" in " ".join(
        hk.evidence_map(table, "Article", "Method").plot().axes[0].texts[at].get_text() for at in range(-4, 0)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:0], "no rows"),
        (lambda table: table.assign(Habitat=None), "'Habitat' is empty"),
        (lambda table: table.rename(columns={"Habitat": "Habitats"}), "Did you mean"),
        (
            lambda table: table.assign(Habitat=table.index.astype(str), Method=table.index.astype(str)),
            "the limit",
        ),
    ],
)
def test_bad_input_is_named(table, change, message):
    with pytest.raises(ValueError, match=message):
        hk.evidence_map(change(table), "Habitat", "Method")


def test_a_click_on_a_cell_lists_its_studies(hohkit_command, table, tmp_path, open_report):
    table.to_csv(tmp_path / "tests.csv", index=False)
    words = "map tests.csv --rows Habitat --columns Continent --out map.html --json"
    cells = pd.DataFrame(json.loads(hohkit_command(*words.split()).stdout)["cells"])
    assert cells["n"].sum() == len(listed(table))
    page = open_report(tmp_path / "map.html")
    page.get_by_role("button", name="marine with Asia").click()
    expected = listed(table).query("Habitat == 'marine' and Continent == 'Asia'")["Article"].tolist()
    assert page.locator(".linked tbody tr:visible td:first-child").all_inner_texts() == expected


def test_all_continents_are_not_also_two_that_were_run_together(hohkit_command, tmp_path):
    cells = [
        "Asia",
        "Asia",
        "Europe",
        "Asia; Europe",
        "Europe; Asia",
        "Europe Asia",
        "Africa",
        "All continents",
    ]
    table = pd.DataFrame({"Title": [f"Paper {at}" for at in range(8)], "Continent": cells, "Method": "field"})
    found = hk.evidence_map(table, "Continent", "Method").tests["field"].to_dict()
    assert found == {"Africa": 2, "Asia": 5, "Europe": 4, "Europe Asia": 1}
    table.to_csv(tmp_path / "table.csv", index=False)
    done = hohkit_command("map", tmp_path / "table.csv", "--rows", "Continent", "--columns", "Method")
    assert "Left out" not in done.output
