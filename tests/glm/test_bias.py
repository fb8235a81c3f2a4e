"""Target groups, effort, study areas, buffers and thinning, and downloads as they come."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist, pdist

import hohkit as hk
from hohkit import sdm
from hohkit._cli import main

warp, shapely, pyogrio = map(pytest.importorskip, ["rasterio.warp", "shapely", "pyogrio"])
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return CliRunner().invoke(main, f"sdm {line} --models 9 --no-forest --null-species 19 --json".split())


def data_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def in_degrees(east, north):
    return warp.transform("EPSG:2056", "EPSG:4326", east, north)


def write_shapes(path, geometries, crs, **fields):
    columns = [np.array(values, object) for values in fields.values()]
    kind = geometries[0].geom_type
    pyogrio.raw.write(path, shapely.to_wkb(geometries), columns, [*fields], geometry_type=kind, crs=crs)


def points(count, columns=600):
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "x": 2_600_050 + 100 * random.integers(columns, size=count),
            "y": 1_199_450 - 100 * random.integers(35, size=count),
        }
    )


def test_a_target_group_gives_each_visited_cell_once(landscape):
    group = points(900, 30)
    sites = sdm.site_table(landscape.records, landscape.folder, target_group=group, n_background=300)
    visited = pd.concat([group, sites.coordinates[sites.y == 1]])
    assert sorted(sites.target_group[["x", "y"]].to_numpy().tolist()) == np.unique(visited, axis=0).tolist()
    with pytest.raises(ValueError, match="0 cells beyond the species' own"):
        sdm.site_table(landscape.records, landscape.folder, target_group=landscape.records)


@pytest.mark.parametrize("count", [2000, 40_000])
def test_cells_are_drawn_by_effort_which_is_no_predictor(landscape, count):
    path = landscape.write("visits", np.tile(np.repeat([0, 1, 9], 200), (40, 1)).astype(np.int16))
    sites = sdm.site_table(landscape.records, landscape.folder, effort=path, n_background=count)
    assert "visits" not in sites.X
    thirds = np.bincount(((sites.target_group["x"] - 2_600_000) // 20_000).astype(int)) / count
    assert thirds == pytest.approx([0, 0.1, 0.9], abs=0.02)


@pytest.mark.parametrize("name", ["area.geojson", "area.gpkg", "area.shp"])
def test_a_polygon_in_another_system_limits_records_background_and_map(landscape, name):
    corners = [2_600_000, 2_630_000, 2_630_000, 2_600_000], [1_190_000, 1_190_000, 1_210_000, 1_210_000]
    write_shapes(name, [shapely.Polygon(np.transpose(in_degrees(*corners)))], "EPSG:4326")
    found = sdm.analyse(
        landscape.records, "layers", area=name, map="map.tif", n_background=300, n_models=5, forest=False
    )
    assert found.evaluation.coordinates["x"].max() < 2_630_000
    assert found.evaluation.tally.n_presences == (landscape.records["x"] < 2_630_000).sum()
    assert found.map.n_cells == 300 * 40 - 25


def test_a_buffer_and_thinning_are_in_kilometres(landscape):
    sites = sdm.site_table(landscape.records[:9], landscape.folder, buffer=0.55)
    places = sites.coordinates
    assert 500 < cdist(places[sites.y == 0], places[sites.y == 1]).min(axis=1).max() < 550
    every, thinned = (
        sdm.site_table(landscape.records, landscape.folder, thin=km, n_background=9) for km in (None, 2)
    )
    kept = thinned.coordinates[thinned.y == 1]
    assert pdist(kept).min() >= 2000
    assert cdist(every.coordinates[every.y == 1], kept).min(axis=1).max() < 2000


def test_background_points_take_their_predictors_from_the_layers(landscape):
    landscape.records.to_csv("records.csv", index=False)
    points(250).to_csv("points.csv", index=False)
    data = data_of(command("records.csv --layers layers --background points.csv"))
    assert (data["absences"], len(data["coefficients"])) == (250, 3)


def test_the_other_species_of_a_table_are_offered_as_the_target_group(landscape):
    table = pd.concat([landscape.records.assign(species="ash"), points(400).assign(species="oak")])
    table.to_csv("records.csv", index=False)
    line = "records.csv --layers layers --n-background 400 --where species=ash"
    assert "give it again as --target-group" in " ".join(data_of(command(line))["notes"])
    assert "where people looked" in " ".join(
        data_of(command(f"{line} --target-group records.csv"))["findings"]
    )


def test_the_names_of_species_do_not_predict_against_other_species_records():
    X, y = hk.datasets.make_occurrences(40, 200, n_noise=0)
    table = X.assign(species=np.where(y, "ash", np.resize(["oak", "elm"], 240)))
    found = sdm.analyse(table[y == 1], background=table, n_models=5, forest=False)
    assert found.model.term_names_ == [*X]


def test_many_species_can_be_their_own_target_group():
    X, y = hk.datasets.make_occurrences(120, 900)
    records, background = X[y == 1].assign(name=["oak", "ash"] * 60), X[y == 0]
    models = sdm.fit_species(records, "name", background=background, target_group=True, n_models=5)
    assert models["oak"].prevalence_ == 60 / (60 + 120 + 300)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--area far.geojson", "study area misses the layers"),
        ("--area fake.gpkg", "damaged, or no .gpkg"),
        ("--thin 40", "Too few records"),
        ("--buffer 0", "buffer must be above 0"),
        ("--effort layers/rain.tif --target-group records.csv", "Give one of them"),
    ],
)
def test_what_cannot_work_is_refused_before_any_model_is_fitted(landscape, monkeypatch, more, message):
    monkeypatch.delattr("hohkit.sdm._analysis.call.evaluate")
    landscape.records.to_csv("records.csv", index=False)
    write_shapes("far.geojson", [shapely.box(-9, 37, -8, 38)], "EPSG:4326")
    (landscape.folder.parent / "fake.gpkg").write_text("<OGRVRTDataSource/>")
    assert message in command(f"records.csv --layers layers {more}").stderr


def test_a_gbif_download_loses_its_false_records_and_counts_them(landscape):
    east, north = in_degrees(*landscape.records[:40].to_numpy().T)
    table = pd.DataFrame({"gbifID": 858_029_749 + np.arange(40), "species": "Lacerta agilis"}).assign(
        scientificName=["Lacerta agilis Linnaeus, 1758", "Lacerta agilis argus (Laurenti, 1768)"] * 20,
        locality=['"Old mill, 5" wide', "Bern"] * 20,
        occurrenceStatus=["ABSENT"] + ["PRESENT"] * 39,
        individualCount=["", "2"] * 20,
        decimalLatitude=[*north[:-3], 0, 0, ""],
        decimalLongitude=[*east[:-3], 0, 0, ""],
        coordinateUncertaintyInMeters=["", "7071"] * 20,
        basisOfRecord=["HUMAN_OBSERVATION", "FOSSIL_SPECIMEN"] + ["PRESERVED_SPECIMEN"] * 38,
    )
    with zipfile.ZipFile("download.zip", "w") as archive:
        archive.writestr(
            "0012345.csv", "\n".join("\t".join(map(str, row)) for row in [table, *table.to_numpy()])
        )
    data = data_of(command("download.zip --layers layers --n-background 300"))
    assert (data["title"], data["presences"]) == ("Where Lacerta agilis occurs", 35)
    for part in "2 at (0, 0)", "1 fossil", "1 marked absent", "1 without coordinates", "uncertain by more":
        assert part in " ".join(data["notes"])


def test_an_ebird_download_is_read_as_it_comes(landscape):
    east, north = in_degrees(*landscape.records[:40].to_numpy().T)
    fields = {
        "GLOBAL UNIQUE IDENTIFIER": [f"URN:CornellLabOfOrnithology:EBIRD:OBS{k}" for k in range(40)],
        "CATEGORY": "species",
        "COMMON NAME": "Wallcreeper",
        "SCIENTIFIC NAME": "Tichodroma muraria",
        "OBSERVATION COUNT": ["X", "1", "12", "2"] * 10,
        "IBA CODE": "",
        "LOCALITY ID": [f"L{k}" for k in range(40)],
        "LATITUDE": north,
        "LONGITUDE": east,
        "OBSERVATION DATE": "2021-05-03",
        "DURATION MINUTES": [0, 30, 45, 12] * 10,
        "EFFORT DISTANCE KM": ["", "0", "1.2", "3"] * 10,
        "NUMBER OBSERVERS": [1, 2] * 20,
        **dict.fromkeys(["ALL SPECIES REPORTED", "HAS MEDIA", "APPROVED", "REVIEWED"], (0, 1) * 20),
        "SPECIES COMMENTS": ["", "on the wall"] * 20,
        "": "",
    }
    pd.DataFrame(fields).to_csv("ebd_wallcr1_relMay-2024.txt", sep="\t", index=False)
    data = data_of(command("ebd_wallcr1_relMay-2024.txt --layers layers --n-background 300"))
    assert (data["title"], data["presences"]) == ("Where Tichodroma muraria occurs", 40)


@pytest.mark.parametrize("name", ["points.gpkg", "points.shp", "points.geojson"])
def test_points_of_a_gis_file_are_records(landscape, name):
    write_shapes(
        name, shapely.points(landscape.records), "EPSG:2056", species=["ash"] * len(landscape.records)
    )
    found, expected = (
        sdm.site_table(records, "layers", n_background=9)
        for records in (hk.read_table(name), landscape.records)
    )
    pd.testing.assert_frame_equal(found.X, expected.X)
