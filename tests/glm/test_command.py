"""`hohkit sdm`, as users type it."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from hohkit._cli import main
from hohkit.datasets import make_occurrences
from shared_data import shared_path


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sdm(line, *more):
    return CliRunner().invoke(
        main, ["sdm", *map(str, more), *line.split(), "--models", "30", "--null-species", "19"]
    )


def data_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def terms_in(data):
    return [row["term"] for row in data["coefficients"]]


def survey():
    X, y = make_occurrences(80, 600, n_noise=0)
    east, north = np.random.default_rng(0).uniform(0, 5, (2, len(X)))
    return X.assign(Site=X.index + 1, Longitude=east, Latitude=north, eel=y)


def test_a_survey_gives_a_report_without_coordinates_or_identifiers(tmp_path):
    survey().to_csv("sites.csv", index=False)
    data = data_of(sdm("sites.csv --response eel --json --out report.html"))
    assert terms_in(data) == ["temperature", "rainfall", "slope"]
    assert len(data["scores"]) == 6
    assert "spatial blocks" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_further_files_are_read_like_the_first():
    sites = survey().assign(soil=np.resize(["1", "2", "3a"], 680))
    sites.loc[::9, "slope"] = np.nan
    sites.to_csv("sites.csv", index=False, na_rep="-999")
    sites[sites["soil"] != "3a"].to_csv("some.csv", index=False, na_rep="-999")
    for name in "sites", "some":
        files = f"--predict {name}.csv --predictions {name}_out.csv"
        data_of(sdm(f"sites.csv --response eel --missing -999 --json {files}"))
    whole, some = pd.read_csv("sites_out.csv"), pd.read_csv("some_out.csv")
    assert some["suitability"].tolist() == whole["suitability"][whole["soil"] != "3a"].tolist()
    assert not some["outside_range"].any()


def test_the_report_points_to_class_codes_and_to_a_missed_optimum():
    sites = survey().assign(cover=np.resize([10, 20, 30], 680))
    sites["eel"] = (sites["slope"].rank(pct=True) - 0.5).abs() < 0.1
    sites.to_csv("sites.csv", index=False)
    plain = data_of(sdm("sites.csv --response eel --json"))
    mended = data_of(sdm("sites.csv --response eel --json --terms quadratic --categorical cover"))
    for advice in "--terms", "--categorical":
        assert advice in " ".join(plain["findings"] + plain["notes"])
        assert advice not in " ".join(mended["findings"] + mended["notes"])


def test_eels_are_scored_and_predicted_on_the_test_sites():
    train, test = shared_path("data/eel/train.csv"), shared_path("data/eel/test.csv")
    line = "--response Angaus --test-response Angaus_obs --predictions out.csv --json"
    data = data_of(sdm(line, train, "--test", test, "--predict", test))
    assert min(row["auc"] for row in data["scores"]) > 0.82
    assert any("500 of 500 test sites have missing values (Method at 500" in note for note in data["notes"])
    assert pd.read_csv("out.csv")["suitability"].between(0, 1).sum() == 500


@pytest.mark.parametrize("model", ["glm", "forest"])
def test_records_become_a_map(landscape, model):
    import rasterio

    landscape.records.to_csv("records.csv", index=False)
    line = f"records.csv --layers layers --map out.tif --map-model {model} --n-background 600 --no-forest"
    data = data_of(sdm(f"{line} --categorical cover --json --out map.png"))
    assert terms_in(data) == ["cover=2", "cover=3", "rain", "warmth"]
    with rasterio.open("out.tif") as out:
        assert np.corrcoef(out.read(1)[5:].ravel(), landscape.values["warmth"][5:].ravel())[0, 1] > 0.8


def test_many_species_are_a_batch_and_are_never_pooled(landscape, tmp_path):
    records = landscape.records.assign(species=np.resize(["ash", "oak"], len(landscape.records)))
    records.to_csv("records.csv", index=False)
    line = "records.csv --layers layers --map out.tif --n-background 500 --no-forest"
    assert "with --by" in sdm(line).output
    assert sdm(f"{line} --by species").exit_code == 0
    assert len(list(tmp_path.glob("out*.tif"))) == 2


def test_records_with_a_table_of_background():
    table = survey().drop(columns="Site")
    table[table["eel"] == 1].drop(columns="eel").assign(year=2020).to_csv("records.csv", index=False)
    table[table["eel"] == 0].to_csv("background.csv", index=False)
    data = data_of(sdm("records.csv --background background.csv --no-forest --json"))
    assert terms_in(data) == ["temperature", "rainfall", "slope"]
    assert (data["presences"], data["absences"]) == (80, 600)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "--response"),
        ("--response eel --map out.tif", "--map needs --layers"),
        ("--response slope", "unclear which is a presence"),
        ("--response eel --layers .", "no GeoTIFF layers"),
        ("--response eel --groups place", "no column 'place'"),
        ("--response eel --test sites.csv --test-response Eel", "Did you mean 'eel'"),
    ],
)
def test_bad_input_is_one_message(line, message):
    survey().assign(presence=lambda table: table["eel"]).to_csv("sites.csv", index=False)
    result = sdm(f"sites.csv {line}")
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize("more", ["", "--exclude Site", "--random-folds"])
def test_the_headline_names_the_sites_and_how_to_override_them(more):
    survey().loc[np.repeat(range(0, 680, 4), 3)].to_csv("sites.csv", index=False)
    data = data_of(sdm(f"sites.csv --response eel --json --no-forest {more}"))
    assert terms_in(data) == ["temperature", "rainfall", "slope"]
    assert "same Site (170 in all)" in data["findings"][-1]
    assert "--no-groups" in data["findings"][-1]
    data = data_of(sdm(f"sites.csv --response eel --json --no-forest --no-groups {more}"))
    assert "one unit" not in " ".join(data["findings"])
    assert terms_in(data) == ["temperature", "rainfall", "slope"]


def test_absences_among_records_are_used_or_refused(landscape):
    records, line = (
        landscape.records[:60],
        "records.csv --layers layers --n-background 200 --no-forest --json",
    )
    records.assign(count=[2, 0] * 30).to_csv("records.csv", index=False)
    assert [data_of(sdm(line))[key] for key in ("presences", "absences")] == [30, 30]
    records.assign(Lacerta=[2, 0] * 30).to_csv("records.csv", index=False)
    assert "with --response, or give --presence-only" in sdm(line).stderr
    assert data_of(sdm(f"{line} --response Lacerta"))["presences"] == 30
    assert data_of(sdm(f"{line} --presence-only"))["presences"] == 60


def test_absences_are_no_presences_beside_a_background():
    table = survey().drop(columns="Site")
    table[:300].to_csv("records.csv", index=False)
    table[300:].drop(columns="eel").to_csv("background.csv", index=False)
    line = "records.csv --background background.csv --no-forest --json"
    assert "'eel'. Name the column of presence and absence with --response" in sdm(line).stderr
    assert data_of(sdm(f"{line} --response eel"))["presences"] == table["eel"][:300].sum()


def test_the_map_and_the_predictions_are_of_the_ensemble(landscape):
    import rasterio

    rows, columns = np.nonzero(abs(landscape.values["warmth"]) < 0.1)
    records = pd.DataFrame({"x": 2_600_030 + 100 * columns, "y": 1_199_980 - 100 * rows})[100::12]
    records.to_csv("records.csv", index=False)
    pd.DataFrame({"warmth": [-1, 0, 1]}).to_csv("new.csv", index=False)
    line = "records.csv --layers layers --use-layer warmth --n-background 500 --map out.tif --json"
    assert data_of(sdm(f"{line} --predict new.csv --predictions out.csv"))["map"]["model"] == "Ensemble"
    assert (pd.read_csv("out.csv")["suitability"] > 0.5).tolist() == [False, True, False]
    with rasterio.open("out.tif") as out:
        assert (out.read(1)[rows, columns] > 0.5).mean() > 0.9


def test_a_fill_value_is_declared_with_the_option_that_the_message_gives(landscape):
    landscape.records.to_csv("records.csv", index=False)
    landscape.write("rain", np.where(landscape.values["rain"] < 0, -999, landscape.values["rain"]))
    line = "records.csv --layers layers --n-background 200 --no-forest --map out.tif --json"
    assert "with --no-data. If every value is real, give --all-values-real" in sdm(line).stderr
    assert data_of(sdm(f"{line} --no-data -999"))["map"]["cells"] == 40 * 600 - 25
