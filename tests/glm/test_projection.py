"""Ranges, scenarios, similarity, clamping, and the pictures of maps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg

import hohkit as hk
from hohkit import sdm
from hohkit._cli import main

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS, COLUMNS = np.mgrid[:40, :60]
PRESENT = {
    "warmth": 15 + 5 * np.sin(COLUMNS / 4) + ROWS / 8,
    "rain": 900 + 300 * np.cos(ROWS / 3 + COLUMNS / 9),
}
WARMER = PRESENT | {"warmth": PRESENT["warmth"] + 2}
SEEN = np.random.default_rng(0).random(ROWS.shape) < 0.25 * np.exp(-(((PRESENT["warmth"] - 14) / 2) ** 2))
RECORDS = pd.DataFrame({"longitude": -69.75 + COLUMNS[SEEN] / 2, "latitude": -20.25 - ROWS[SEEN] / 2})
QUICK = "--models 9 --null-species 19 --n-background 400 --folds 2 --json"


def write(folder, layers, step=0.5, west=-70):
    Path(folder).mkdir(exist_ok=True)
    for name, cells in layers.items():
        grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(step, 0, west, 0, -step, -20)}
        with rasterio.open(
            f"{folder}/{name}.tif", "w", "GTiff", *cells.shape[::-1], 1, dtype="float64", **grid
        ) as file:
            file.write(cells, 1)
    return folder


def read(path):
    with rasterio.open(path) as file:
        return file.read(masked=True)


def command(line):
    return CliRunner().invoke(main, line.split())


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("now", PRESENT)
    RECORDS.to_csv("records.csv", index=False)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    sites = sdm.site_table(RECORDS, write(tmp_path_factory.mktemp("now"), PRESENT), n_background=600)
    return sites, sdm.evaluate(*sites, coordinates=sites.coordinates, n_models=9, folds=3, n_null=19)


def test_areas_are_those_on_a_sphere_over_the_cells_that_both_periods_have(fitted):
    result = fitted[1]
    write("later", WARMER | {"rain": np.where(ROWS < 6, np.nan, PRESENT["rain"])})
    found = sdm.project(result, "now", {2090: "later"}, "maps")
    now, later = (
        result.best_model.predict_proba(
            pd.DataFrame({name: cells[6:].ravel() for name, cells in layers.items()})
        )[:, 1]
        > result.threshold()
        for layers in (PRESENT, WARMER)
    )
    bands = -np.diff(np.sin(np.radians(-20 - np.arange(6, 41) / 2)))
    sizes = np.repeat(6371.007**2 * np.radians(0.5) * bands, 60)
    row = found.areas.iloc[0]
    assert [row["loss_km2"], row["gain_km2"], row["stable_km2"]] == pytest.approx(
        [sizes @ (now & ~later), sizes @ (~now & later), sizes @ (now & later)], rel=1e-4
    )
    change = read(found.path(2090, "change"))[0]
    assert change.mask[:6].all()
    np.testing.assert_array_equal(change[6:].ravel(), now + 2 * later)
    assert found.areas_by_learner["model"].tolist() == ["Ensemble", "Balanced forest", "Smooth GLM"]
    assert not found.cautions


def test_a_scenario_may_have_finer_cells_or_lie_elsewhere(fitted):
    write("fine", {name: cells.repeat(2, 0).repeat(2, 1) for name, cells in PRESENT.items()}, step=0.25)
    found = sdm.project(fitted[1], "now", {"fine": "fine", "far": write("far", PRESENT, west=20)}, "out.tif")
    assert found.areas[["scenario", "loss", "gain"]].to_numpy().tolist() == [["fine", 0, 0]]
    assert found.suitable_km2["far"] == pytest.approx(found.suitable_km2["present"])
    assert "shares no cell" in found.findings()[-1]
    assert found.path("fine", "change") == Path("out_fine_change.tif")


def test_similarity_is_the_mess_of_the_paper_and_clamping_stops_at_the_range(fitted):
    sites, result = fitted
    hot = PRESENT | {"warmth": PRESENT["warmth"] + 6}
    found = sdm.project(result, "now", {"hot": write("hot", hot)}, "maps", clamp=True, map_model="glm")
    each = []
    for name, known in sites.X.items():
        cells, low, high = hot[name].ravel(), known.min(), known.max()
        below = 100 * (known.to_numpy() < cells[:, None]).mean(axis=1)
        beyond = [100 * (cells - low) / (high - low), 100 * (high - cells) / (high - low)]
        each.append(np.select([below == 0, below == 100, below <= 50], [*beyond, 2 * below], 200 - 2 * below))
    np.testing.assert_allclose(read(found.path("hot", "similarity"))[0].ravel(), np.min(each, axis=0), atol=3)
    clamped = pd.DataFrame(
        {name: hot[name].ravel().clip(*known.agg(["min", "max"])) for name, known in sites.X.items()}
    )
    suitability, _, outside = read(found.path("hot"))
    np.testing.assert_allclose(suitability.ravel(), result.model.predict_proba(clamped)[:, 1], atol=1e-6)
    np.testing.assert_array_equal(outside.ravel() > 0, np.min(each, axis=0) < 0)


@pytest.mark.parametrize(
    ("name", "factor", "shift", "said"),
    [
        ("warmth", 10, 0, "'warmth' may be in other units"),
        ("warmth", 1, 273.15, "'warmth' may be in other units"),
        ("warmth", 1.8, 32, "'warmth' may be in other units"),
        ("rain", 1 / 25.4, 0, "'rain' may be in other units"),
        ("warmth", 1, 10, "mostly extrapolation"),
    ],
)
def test_other_units_and_extrapolation_lead_the_headline(fitted, name, factor, shift, said):
    write("later", PRESENT | {name: PRESENT[name] * factor + shift})
    assert said in sdm.project(fitted[1], "now", {"later": "later"}, "maps").report().findings[0]
    with pytest.warns(UserWarning, match=said):
        sdm.predict_map(fitted[1], "later", "map.tif")


@pytest.mark.parametrize("rows", [40, 3])
def test_no_text_of_a_map_leaves_the_page(fitted, rows):
    layers = write("part", {name: cells[:rows, : 60 if rows == 3 else 8] for name, cells in PRESENT.items()})
    figure = sdm.predict_map(fitted[1], layers, "map.tif").plot()
    FigureCanvasAgg(figure).draw()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0
    axes = figure.axes[0]
    assert "ensemble" in axes.get_title()
    assert all(label.get_text().startswith("−") for label in axes.get_yticklabels())


def test_one_command_goes_from_records_to_a_future_and_its_model_is_used_again():
    write("later", {"warmth": WARMER["warmth"]})
    scenario = "--project 2090=later --project 2090=now/rain.tif"
    line = f"sdm records.csv --layers now {scenario} --map maps/ --out report.html --save m.hohkit {QUICK}"
    Path("maps").mkdir()
    data = json.loads(command(line).stdout)
    assert any("km² of the range" in finding for finding in data["findings"])
    assert "Phillips" not in data["methods"]
    assert "projected it to 2090" in data["methods"]
    assert {"overview.png", "2090_change.png", "areas.csv"} <= {path.name for path in Path("maps").iterdir()}

    assert command("predict m.hohkit now --map again.tif").exit_code == 0
    np.testing.assert_array_equal(read("again.tif"), read("maps/present.tif"))
    pd.DataFrame({name: cells[0] for name, cells in PRESENT.items()}).to_csv("new.csv", index=False)
    assert command("predict m.hohkit new.csv --out new_out.csv").exit_code == 0
    np.testing.assert_allclose(pd.read_csv("new_out.csv")["chance_1"], read("again.tif")[0, 0], atol=1e-6)
    loaded = hk.load("m.hohkit")
    assert loaded.map.records is loaded.projection.maps["present"].records is None
    assert loaded.report().findings == data["findings"]


def test_each_species_of_a_batch_gets_a_folder_which_goes_with_it():
    line = f"sdm records.csv --layers now --by species --map maps --out pages --no-forest {QUICK}"
    for names in ["ash", "oak"], ["ash"]:
        RECORDS.assign(species=np.resize(names, len(RECORDS))).to_csv("records.csv", index=False)
        assert command(line).exit_code == 0
        assert sorted(path.parent.name for path in Path().glob("*/present.tif")) == [
            f"maps-{name}" for name in names
        ]


def test_scenarios_with_a_few_of_many_layers_choose_them():
    extra = {f"bio{k}": np.sin(ROWS / k + COLUMNS) for k in range(1, 7)}
    write("now", extra)
    write("later", WARMER | {"bio1": extra["bio1"]})
    found = sdm.analyse(
        RECORDS, "now", scenarios={"a": "later"}, map="m.tif", n_models=9, forest=False, n_null=0
    )
    assert "only the 3 of the 8 layers" in repr(found)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--project 2090=later --map maps", "The scenario '2090' lacks the layer 'rain'"),
        ("--project 2090=now", "--project needs --map"),
        ("--project present=now --map maps", "No scenario may be named"),
        ("--project a=now --project a_range=now --map maps", "would both write a_range.tif"),
        ("--map maps --threshold half", "threshold must be one of"),
        ("--map map.png", "must end in .tif"),
    ],
)
def test_what_cannot_be_projected_is_refused_before_any_model_is_fitted(monkeypatch, more, message):
    monkeypatch.delattr("hohkit.sdm._analysis.call.evaluate")
    write("later", {"warmth": WARMER["warmth"]})
    assert message in command(f"sdm records.csv --layers now {more}").stderr
    assert not Path("maps").exists()


def test_no_layer_is_written_over(fitted):
    with pytest.raises(ValueError, match="is one of the layers"):
        sdm.project(fitted[1], "now", {"rain": "now"}, "now")
    assert sorted(path.name for path in Path("now").iterdir()) == ["rain.tif", "warmth.tif"]
