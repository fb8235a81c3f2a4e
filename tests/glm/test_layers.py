"""From records and GeoTIFF layers to a table, and from a model to a map."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hohkit import BaggedGLM, sdm

rasterio = pytest.importorskip("rasterio")


def cells_of(landscape):
    return pd.DataFrame({name: cells.ravel() for name, cells in landscape.values.items()})


def fitted(landscape, **options):
    return BaggedGLM(20).fit(
        *sdm.site_table(landscape.records, landscape.folder, n_background=900, **options)
    )


def test_the_table_holds_the_layers_at_records_and_free_cells(landscape):
    sites = sdm.site_table(landscape.records, landscape.folder, n_background=3000)
    assert sites.y.value_counts().to_dict() == {1: len(landscape.records), 0: 3000}
    assert not sites.coordinates.duplicated().any()
    np.testing.assert_array_equal(sites.coordinates[sites.y == 1], landscape.records + np.array([20, -30]))
    for name in landscape.values:
        with rasterio.open(landscape.folder / f"{name}.tif") as file:
            expected = np.ravel(list(file.sample(sites.coordinates[::20].to_numpy())))
        np.testing.assert_array_equal(sites.X[name][::20], expected)
    assert sites.X["rain"].min() == 800
    assert np.histogram(sites.coordinates["x"][sites.y == 0], 10)[0].min() > 250
    other = sdm.site_table(landscape.records, landscape.folder, n_background=3000, random_state=1)
    assert len(sites.coordinates[sites.y == 0].merge(other.coordinates)) < 500


def test_unusable_records_are_reported(landscape):
    extra = pd.DataFrame({"x": [np.nan, 5, 2_600_010], "y": [1_199_000, 5, 1_199_990]})
    records = pd.concat([landscape.records, extra, landscape.records.head(2) + 5], ignore_index=True)
    with pytest.warns(UserWarning, match="Left out 5 .* 2 in the same cell.* 1 outside the layers"):
        sites = sdm.site_table(records, landscape.folder, n_background=10**6)
    reasons = ["without coordinates", "outside the layers", "on a cell without data"]
    assert sites.left_out["left_out"].tolist()[:3] == reasons
    assert sites.left_out.index[0] == len(landscape.records)
    assert len(sites.X) == 40 * 600 - 25
    with pytest.raises(ValueError, match="east comes before north"):
        sdm.site_table(records, landscape.folder, coordinates=("y", "x"))


def test_a_presence_wins_its_cell(landscape):
    survey = landscape.records.iloc[[0, 0, 1]].assign(seen=["no", "yes", "no"])
    with pytest.warns(UserWarning, match="same cell"):
        assert sdm.site_table(survey, landscape.folder, response="seen").y.tolist() == [1, 0]


def test_degrees_are_projected_onto_the_layers(landscape):
    from rasterio.warp import transform

    east, north = transform("EPSG:2056", "EPSG:4326", landscape.records["x"], landscape.records["y"])
    degrees = pd.DataFrame({"decimalLatitude": [*north, 999], "decimalLongitude": [*east, 7]})
    with pytest.warns(UserWarning, match="1 outside"):
        sites = sdm.site_table(degrees, landscape.folder)
    pd.testing.assert_frame_equal(sites.X, sdm.site_table(landscape.records, landscape.folder).X)
    with pytest.warns(UserWarning, match="taken to be in degrees"):
        unnamed = sdm.site_table(pd.DataFrame({"x": east, "y": north}), landscape.folder)
    pd.testing.assert_frame_equal(unnamed.X, sites.X)


def test_tiles_bands_and_packed_numbers_give_the_same_table(landscape):
    expected = sdm.site_table(landscape.records, landscape.folder, n_background=500)
    cover, rain, warmth = landscape.values.values()
    packed = np.where(rain < 0, np.nan, (rain - 800) / 10)
    path = landscape.write("stack", np.stack([cover, packed, warmth]), tiled=True)
    with rasterio.open(path, "r+") as file:
        file.descriptions, file.scales, file.offsets = list(landscape.values), (1, 10, 1), (0, 800, 0)
    pd.testing.assert_frame_equal(sdm.site_table(landscape.records, path, n_background=500).X, expected.X)


@pytest.mark.parametrize("tiled", [False, True])
def test_the_map_holds_the_predictions_on_the_same_grid(landscape, tmp_path, tiled):
    glm = fitted(landscape, categorical=["cover"])
    landscape.values["cover"][20, 550] = 9
    for name, cells in landscape.values.items():
        (landscape.folder / f"{name}.tif").unlink()
        landscape.write(name.upper(), cells, nodata=-1 if name == "rain" else None, tiled=tiled)
    landscape.write("unused", np.zeros((3, 3)))
    drawn = sdm.predict_map(glm, landscape.folder, tmp_path / "map.tif")

    cells = cells_of(landscape)
    expected = glm.predict_suitability(cells).assign(outside=glm.outside_range(cells).sum(axis=1))
    expected = expected.mask(cells["rain"] < 0, axis=0)
    with rasterio.open(drawn.path) as out, rasterio.open(landscape.folder / "RAIN.tif") as layer:
        assert (out.crs, out.transform, out.shape) == (layer.crs, layer.transform, layer.shape)
        bands = out.read(masked=True).filled(np.nan)
    np.testing.assert_allclose(bands.reshape(3, -1).T, expected, rtol=1e-6)
    assert bands[2, 20, 550] == drawn.outside_by_layer["cover"] == 1
    assert (drawn.n_cells, drawn.n_outside) == (len(cells) - 25, (expected["outside"] > 0).sum())


def test_other_classifiers_are_mapped_too(landscape, tmp_path):
    X, y = sdm.site_table(landscape.records, landscape.folder, names=["warmth"])
    model = LogisticRegression().fit(X, y)
    with rasterio.open(
        sdm.predict_map(model, landscape.folder, tmp_path / "map.tif", training=X).path
    ) as out:
        expected = model.predict_proba(cells_of(landscape)[["warmth"]])[:, 1]
        np.testing.assert_allclose(out.read(1).ravel(), expected, rtol=1e-5)


def test_undeclared_codes_for_no_data_never_become_values(landscape):
    expected, rain = fitted(landscape).coefs_, landscape.values["rain"]
    landscape.write("rain", np.where(rain < 0, np.finfo(np.float32).min, rain))
    np.testing.assert_array_equal(fitted(landscape).coefs_, expected)
    landscape.write("rain", np.where(rain < 0, -9999, rain))
    with pytest.raises(ValueError, match="holds -9999, but declares no value"):
        fitted(landscape)


def test_a_map_never_replaces_a_layer_or_becomes_one(landscape):
    glm = fitted(landscape)
    with pytest.raises(ValueError, match="is one of the layers"):
        sdm.predict_map(glm, landscape.folder, landscape.folder / "rain.tif")
    sdm.predict_map(glm, landscape.folder, landscape.folder / "map.tif")
    assert fitted(landscape).term_names_ == ["cover", "rain", "warmth"]


def test_a_missing_or_damaged_layer_leaves_the_old_map(landscape, tmp_path):
    glm, path, rain = fitted(landscape), tmp_path / "map.tif", landscape.folder / "rain.tif"
    path.write_text("old")
    rain.write_bytes(rain.read_bytes()[:20_000])
    with pytest.raises(OSError, match=r"rain\.tif"):
        sdm.predict_map(glm, landscape.folder, path)
    rain.rename(landscape.folder / "rainy.tif")
    with pytest.raises(ValueError, match="no layer 'rain'"):
        sdm.predict_map(glm, landscape.folder, path)
    assert path.read_text() == "old"


def test_memory_does_not_grow_with_the_grid(landscape, tmp_path):
    glm, peaks = fitted(landscape, names=["warmth"]), []
    for height in (1000, 4000):
        landscape.write("warmth", np.zeros((height, 600), np.float32))
        tracemalloc.start()
        sdm.predict_map(glm, landscape.folder, tmp_path / "map.tif")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_disk_that_fills_at_any_point_leaves_the_old_map(landscape, tmp_path):
    pytest.importorskip("resource")
    program = """
import pickle, resource, signal, sys
from pathlib import Path
from hohkit import sdm

model, path = pickle.load(sys.stdin.buffer), Path("map.tif")
size = sdm.predict_map(model, "layers", path).path.stat().st_size
path.write_text("old")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for room in (0, 200, size // 2, size - 3000, size - 300, size - 1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        sdm.predict_map(model, "layers", path)
    except OSError as error:
        print("map.tif" in str(error) and path.read_text() == "old")
"""
    model = pickle.dumps(fitted(landscape))
    done = subprocess.run([sys.executable, "-c", program], input=model, cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"True"] * 6, done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["layers", "map.tif"]


def test_a_new_map_drops_what_described_the_old_one(landscape, tmp_path):
    glm, path = fitted(landscape), tmp_path / "map.tif"
    sdm.predict_map(glm, landscape.folder, path)
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    with rasterio.open(path) as file:
        file.stats()
    assert len(list(tmp_path.glob("map.tif.*"))) == 2
    sdm.predict_map(glm, landscape.folder, path)
    assert not list(tmp_path.glob("map.tif.*"))
