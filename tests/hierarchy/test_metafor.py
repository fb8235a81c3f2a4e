"""Effect sizes and their models against metafor and clubSandwich, on our own table and five real ones."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hohkit as hk
from shared_data import shared_path, shared_table

FOLDER = Path(__file__).with_name("metafor")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
FITS = EXPECTED["fits"]
REAL = ["assink2016", "bcg", "curtis1998", "konstantopoulos2011", "white2020"]

pytestmark = pytest.mark.filterwarnings("ignore:A cell is empty")


@pytest.fixture
def table():
    return hk.effect_sizes(pd.read_csv(FOLDER / "data.csv"), "ROM")


def assert_matches(found, expected, **renamed):
    """Our correction of the errors has CR2's aim but a simpler form, so they differ a little."""
    found = {renamed.get(name, name): value for name, value in found.items()}
    assert {"estimate", "low", "high"} <= found.keys()
    for name in found.keys() & expected.keys():
        tolerance = {"rel": 0.002, "abs": 2e-4}
        if name in ("standard_error", "low", "high"):
            tolerance = {"abs": 0.06 * expected["standard_error"]}
        assert found[name] == pytest.approx(expected[name], **{"rel": 0.03} if name == "df" else tolerance), (
            name
        )


@pytest.mark.parametrize("measure", EXPECTED["sizes"])
def test_effect_sizes(table, measure):
    found = hk.effect_sizes(table, measure)
    for name, expected in EXPECTED["sizes"][measure].items():
        assert found[name][:12].tolist() == pytest.approx(expected, rel=1e-8)


def test_nodes(table):
    nodes = hk.expert_hoh(table, levels="Setting").nodes
    for node, name in enumerate(["root", "field", "greenhouse"]):
        assert_matches(nodes.iloc[node], FITS[name])
    assert_matches(hk.machine_hoh(table.drop_duplicates("Article")).nodes.iloc[0], FITS["first_rows"])


def test_contrasts(table):
    for name, options in {
        "between": {"levels": "Setting"},
        "within": {"levels": "Nitrogen"},
        "adjusted": {"levels": "Setting", "blocks": "Organ", "covariates": "Latitude"},
    }.items():
        assert_matches(hk.expert_hoh(table, **options).contrasts.iloc[0], FITS[name], difference="estimate")


def test_checks(table):
    hoh = hk.machine_hoh(table)
    assert_matches(hoh.leave_one_out().set_index("article").loc["A01"], FITS["without_first"])
    assert_matches(hoh.small_studies.iloc[0], FITS["egger_by_size"], slope="estimate")
    bare = hk.machine_hoh(table[["Article", "yi", "vi"]])
    assert_matches(bare.small_studies.iloc[0], FITS["egger_by_error"], slope="estimate")


@pytest.mark.parametrize("name", REAL)
def test_real_meta_analyses(name):
    case = json.loads(shared_path(f"expected/effects/{name}.json").read_text())
    table = shared_table(f"effect_sizes/{name}.csv")
    if case["measure"]:
        table = hk.effect_sizes(table, case["measure"], **case["columns"])
    for column in "yi", "vi":
        assert table[column].tolist() == pytest.approx(case[column], abs=1e-7)
    nodes = hk.expert_hoh(table, "yi", [case["level"]], variance="vi", study=case["study"]).nodes
    assert_matches(nodes.iloc[0], case["root"])
    for level, expected in case["branches"].items():
        assert_matches(nodes.set_index("label").loc[f"{case['level']}: {level}"], expected)


@pytest.mark.parametrize(
    ("name", "study", "measure"),
    [
        *zip(
            REAL,
            ["study", "author and year", "paper", "district", "study_id"],
            [None, "OR", "ROM", None, "ZCOR"],
            strict=True,
        )
    ],
)
def test_real_files_need_no_option(hohkit_command, name, study, measure):
    data = json.loads(hohkit_command("hoh", shared_path(f"data/effect_sizes/{name}.csv"), "--json").stdout)
    assert (data["settings"]["study"], data["settings"]["measure"]) == (study, measure)
    assert not {"yi", "vi", "m1i", "n2i", "tpos", "r", "n", "esid"} & {*data["settings"]["attributes"]}
