"""Layers as people have them: other formats, other grids, and other ways to mark a gap."""

import gzip
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.io import netcdf_file

from hohkit import BaggedGLM, sdm
from shared_data import shared_path, shared_table

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DIAGONAL = pd.DataFrame({"longitude": 5.05 + 0.1 * np.arange(40), "latitude": 49.95 - 0.1 * np.arange(40)})
RAIN = np.random.default_rng(0).integers(400, 700, (50, 60)).astype("float32")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layer(name, cells, west=5, north=50, step=0.1, mask=None, **options):
    bands = np.reshape(cells, (-1, *np.shape(cells)[-2:]))
    profile = {"crs": "EPSG:4326", "transform": rasterio.Affine(step, 0, west, 0, -step, north)}
    profile |= dict(zip(["count", "height", "width"], bands.shape, strict=True)) | options
    with rasterio.open(name, "w", dtype=bands.dtype, **profile) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return name


def slope(west, north, step, height, width):
    """A plane, which averaging and interpolation both reproduce."""
    rows, columns = np.mgrid[:height, :width] + 0.5
    return 2 * (west + step * columns) + north - step * rows


def netcdf(name, **variables):
    """As xarray writes one: south first, with no coordinate system."""
    with netcdf_file(name, "w") as file:
        axes = {"lat": 45.05 + 0.1 * np.arange(50), "lon": 5.05 + 0.1 * np.arange(60)}
        for (axis, values), units in zip(axes.items(), ["degrees_north", "degrees_east"], strict=True):
            file.createDimension(axis, len(values))
            file.createVariable(axis, "d", (axis,))[:] = values
            file.variables[axis].units = units
        for variable, cells in variables.items():
            file.createVariable(variable, "f", ("lat", "lon"))[:] = cells[::-1]
    return name


def at_records(layers, records=DIAGONAL, **options):
    sites = sdm.site_table(records, layers, n_background=0, **options)
    return sites.X


@pytest.mark.parametrize("suffix", ["asc", "grd", "img", "bil", "rst", "sdat", "nc", "gpkg", "txt", "dat"])
def test_every_format_gives_the_same_table_alone_and_in_a_folder(suffix):
    from rasterio.shutil import copy

    expected = sdm.site_table(DIAGONAL, layer("rain.tif", RAIN), n_background=99).X
    Path("layers").mkdir()
    copy("rain.tif", f"layers/rain.{suffix}", driver={"txt": "AAIGrid", "dat": "ENVI"}.get(suffix))
    DIAGONAL.assign(z=1).to_csv("layers/records.csv", index=False)
    Path("layers/README.txt").write_text("Rain in mm")
    layer("layers/picture.png", np.zeros((9, 9), "uint8"), crs=None, transform=None)
    for source in "layers", f"layers/rain.{suffix}":
        pd.testing.assert_frame_equal(sdm.site_table(DIAGONAL, source, n_background=99).X, expected)


def test_archives_mosaics_and_converted_copies():
    expected = at_records(layer("rain.tif", RAIN))
    Path("rain.asc.gz").write_bytes(gzip.compress(Path(layer("rain.asc", RAIN, crs=None)).read_bytes()))
    with ZipFile("download.zip", "w") as archive:
        archive.write("rain.tif", "bio/rain.tif")
        archive.writestr("readme.txt", "Rain in mm")
    Path("tiles").mkdir()
    source = """<SimpleSource><SourceFilename relativeToVRT="1">{0}.tif</SourceFilename>
        <SrcRect xOff="0" yOff="0" xSize="30" ySize="50"/><DstRect xOff="{0}" yOff="0" xSize="30" ySize="50"/>
        </SimpleSource>"""
    for left in 0, 30:
        layer(f"tiles/{left}.tif", RAIN[:, left : left + 30], west=5 + left / 10)
    Path("tiles/rain.vrt").write_text(
        '<VRTDataset rasterXSize="60" rasterYSize="50"><GeoTransform>5,0.1,0,50,0,-0.1</GeoTransform>'
        f'<VRTRasterBand dataType="Float32">{source.format(0)}{source.format(30)}'
        "</VRTRasterBand></VRTDataset>"
    )
    for layers in "rain.asc.gz", "download.zip", "tiles", ".":
        pd.testing.assert_frame_equal(at_records(layers), expected)


def test_a_broken_layer_in_a_folder_is_never_passed_over():
    layer("rain.tif", RAIN)
    Path("warmth.asc").write_text("<html>Not found</html>")
    with pytest.raises(OSError, match=r"warmth\.asc"):
        at_records(".")


def test_netcdf_variables_keep_their_names():
    X = at_records(netcdf("climate.nc", rain=RAIN, warmth=RAIN / 30))
    assert list(X) == ["rain", "warmth"]
    np.testing.assert_array_equal(X["rain"], RAIN.diagonal()[:40])
    assert list(at_records(netcdf("future.nc", rain=RAIN))) == ["rain"]
    assert list(at_records([netcdf(f"{month}.nc", tmax=RAIN) for month in ("may", "june")])) == [
        "may",
        "june",
    ]
    assert list(at_records("may.nc", names=["may"])) == list(at_records({"may": "june.nc"})) == ["may"]


def test_published_layers():
    records = shared_table("grassland/occurrence_PO.csv")
    assert sdm.site_table(records, shared_path("data/grassland/layers")).X.shape[1] == 5
    lizard = shared_path("data/lizard")
    sites = sdm.site_table(
        shared_table("lizard/records.csv"), lizard / "present.nc", names=["bio05", "bio13"]
    )
    assert sdm.predict_map(BaggedGLM(5).fit(*sites), lizard / "future.nc", "map.tif").n_cells > 2000


@pytest.mark.parametrize(
    ("west", "north", "step", "height", "width", "done"),
    [
        (4, 51, 0.1, 70, 80, "cropped"),
        (4.5, 50.5, 0.025, 240, 280, "by averaging"),
        (4.03, 51.07, 0.25, 30, 35, "bilinear"),
        (4.55, 50.55, 0.1, 70, 80, "bilinear"),
    ],
)
def test_a_layer_on_another_grid_is_aligned(west, north, step, height, width, done):
    layer("a.tif", RAIN), layer("b.tif", RAIN + 1)
    layer("slope.tif", slope(west, north, step, height, width), west, north, step)
    with pytest.warns(UserWarning, match=done):
        sites = sdm.site_table(DIAGONAL, ".")
    assert len(sites.X) == RAIN.size
    np.testing.assert_allclose(sites.X["slope"], sites.coordinates @ [2, 1], rtol=1e-9)
    drawn = sdm.predict_map(glm := BaggedGLM(5).fit(*sites), ".", "map.tif")
    with rasterio.open(drawn.path) as file:
        mapped = [cell[0] for cell in file.sample(sites.coordinates[:50].to_numpy())]
    np.testing.assert_allclose(mapped, glm.predict_proba(sites.X[:50])[:, 1], rtol=1e-6)


def test_gaps_and_classes_are_not_blended():
    random = np.random.default_rng(0)
    layer("a.tif", RAIN), layer("b.tif", RAIN + 1)
    layer("cover.tif", random.choice([10, 20, 90], (150, 180)).astype("uint8"), step=0.1 / 3)
    layer("regions.tif", 7 * random.integers(500, size=(20, 24)).astype("int16"), step=0.25)
    layer("soil.tif", np.where(random.random((100, 120)) < 0.3, -9999, 6.5), step=0.05)
    X = sdm.site_table(DIAGONAL, ".", categorical=["regions"], no_data=-9999).X
    assert set(X["cover"]) == {10, 20, 90}
    assert not (X["regions"].astype(int) % 7).any()
    np.testing.assert_allclose(X["soil"], 6.5)


def test_a_much_finer_layer_is_read_in_pieces(monkeypatch):
    layer("a.tif", RAIN), layer("b.tif", RAIN + 1)
    layer("fine.tif", np.random.default_rng(0).random((350, 420)), step=0.1 / 7)
    whole = sdm.site_table(DIAGONAL, ".").X
    monkeypatch.setattr("hohkit.sdm._layers.stack.WINDOW_VALUES", 2000)
    pd.testing.assert_frame_equal(sdm.site_table(DIAGONAL, ".").X, whole)


def test_a_layer_in_another_system_is_reprojected():
    from rasterio.warp import transform

    layer("a.tif", RAIN), layer("b.tif", RAIN + 1)
    layer("slope.tif", slope(3.7e6, 3.2e6, 5000, 170, 170), 3.7e6, 3.2e6, 5000, crs="EPSG:3035")
    with pytest.warns(UserWarning, match="'slope' reprojected from EPSG:3035"):
        sites = sdm.site_table(DIAGONAL, ".")
    east, north = transform("EPSG:4326", "EPSG:3035", *sites.coordinates.to_numpy().T)
    np.testing.assert_allclose(sites.X["slope"], 2 * np.array(east) + north, rtol=0, atol=4000)


@pytest.mark.parametrize("options", [{"west": 40}, {"crs": "EPSG:3035"}])
def test_layers_of_different_places_are_refused(options):
    with pytest.raises(ValueError, match="does not overlap"):
        at_records([layer("a.tif", RAIN), layer("b.tif", RAIN, **options)])


@pytest.mark.parametrize("crs", ["OGC:CRS84", "+proj=longlat +ellps=WGS84 +towgs84=0,0,0", "EPSG:4258"])
@pytest.mark.parametrize("name", ["b.tif", "b.asc"])
def test_spellings_of_one_system_need_no_alignment(crs, name):
    with warnings.catch_warnings(action="error", category=UserWarning):
        X = at_records([layer("a.tif", RAIN), layer(name, RAIN, crs=crs)])
    assert X["a"].equals(X["b"])


@pytest.mark.parametrize("kind", ["uint8", "uint16", "float32"])
def test_alpha_masks_and_no_data_all_count(kind):
    cells, seen = (RAIN / 4).astype(kind), np.full(RAIN.shape, 255, "uint8")
    cells[:, -1], seen[:5] = 7, 0
    with_alpha = layer("a.tif", np.stack([cells, seen]).astype(kind), alpha="YES", nodata=7)
    for path in with_alpha, layer("b.tif", cells, mask=seen, nodata=7):
        assert sdm.site_table(DIAGONAL, path).X.shape == (45 * 59, 1)


def test_a_named_fourth_band_of_bytes_is_data():
    with rasterio.open(layer("four.tif", np.stack([RAIN % 5] * 4).astype("uint8")), "r+") as file:
        file.descriptions = list("abcd")
    assert sdm.site_table(DIAGONAL, "four.tif").X.shape == (RAIN.size, 4)


@pytest.mark.parametrize(
    ("code", "kind", "low", "high"),
    [
        (65535, "uint16", 0, 9000),
        (32767, "int16", -300, 300),
        (32762, "int16", 0, 9000),
        (255, "uint8", 0, 100),
        (-128, "int8", -40, 40),
        (-99, "int16", 0, 4000),
        (-999, "int16", 0, 4000),
        (-999.9, "float32", -40, 40),
        (9999, "int16", 0, 4000),
        (-9999, "float32", -20_000, 0),
        (-(2**31), "int32", 0, 1e6),
        (1e20, "float32", 0, 1),
        (9.96921e36, "float32", 0, 1),
        (-1e30, "float64", 0, 1e9),
    ],
)
@pytest.mark.parametrize("declared", [None, 101])
def test_an_undeclared_fill_value_is_no_measurement(code, kind, low, high, declared):
    cells = np.random.default_rng(0).uniform(low, high, RAIN.shape).astype(kind)
    cells[cells == 101] = 100
    cells[:, -10:] = code
    path = layer("rain.tif", cells, nodata=declared)
    with pytest.raises(ValueError, match=r"'rain' holds .* no_data=") as refusal:
        sdm.site_table(DIAGONAL, path)
    advised = float(str(refusal.value).split(" holds ")[1].split(",")[0])
    assert len(sdm.site_table(DIAGONAL, path, no_data=advised).X) == 50 * 50
    assert len(sdm.site_table(DIAGONAL, path, no_data=False).X) == 50 * 60


def test_real_values_that_look_like_codes_stay():
    random = np.random.default_rng(0)
    real = {
        "brightness": np.arange(3000) % 256,
        "mask": 255 * (np.arange(3000) % 2),
        "depth": -np.arange(3000) * 9,
        "capped": np.minimum(np.arange(3000), 999),
        "classes": np.resize([11, 21, 42, 90, 95, 99], 3000),
        "peak": np.r_[255, np.arange(2999) % 150],
        "molecules": 10 ** random.uniform(12, 22, 3000),
        "depths": -np.arange(3000),
    }
    for name, cells in real.items():
        layer(f"{name}.tif", cells.reshape(50, 60).astype(float))
    assert sdm.site_table(DIAGONAL, ".").X.shape == (3000, len(real))


@pytest.mark.parametrize("crs", ["EPSG:4326", None])
@pytest.mark.parametrize(("west", "turn"), [(140, -360), (-220, 360), (-100, 360), (200, -360)])
def test_longitudes_wrap(west, turn, crs):
    east = west + np.arange(0.5, 100)
    records = pd.DataFrame({"lon": np.where(abs(east + turn) < 360, east + turn, east), "lat": 30.5})
    X = at_records(layer("sea.tif", np.tile(east, (40, 1)), west, 60, 1, crs=crs), records)
    np.testing.assert_array_equal(X["sea"], east)


@pytest.mark.parametrize("step", [2, 4])
def test_layers_that_start_at_other_meridians_are_aligned(step):
    def waves(west, step):
        return np.tile(np.sin(np.radians(west + step * np.arange(0.5, 360 / step))), (40 // step, 1))

    layers = [layer("a.tif", waves(-180, 2), -180, 60, 2), layer("b.tif", waves(0, step), 0, 60, step)]
    X = sdm.site_table(DIAGONAL, layers, n_background=1000).X
    assert X["a"].min() < -0.99 < 0.99 < X["a"].max()
    np.testing.assert_allclose(X["a"], X["b"], atol=0.02)


def test_swapped_coordinates_are_suggested_even_if_a_few_fit():
    path, random = layer("a.tif", RAIN, west=0, north=50, step=1), np.random.default_rng(0)
    records = pd.DataFrame({"x": random.uniform(1, 49, 100), "y": random.uniform(48, 59, 100)})
    with pytest.raises(ValueError, match=r"swapped: .* 100 would if 'y' were east"):
        at_records(path, records)
    assert len(at_records(path, records, coordinates=("y", "x"))) > 80
    records["y"] += 20 * (records["y"] > 50)
    assert 5 < len(at_records(path, records)) < 30


@pytest.fixture
def server():
    """The address of a web server of the test's own, and the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as running, rasterio.Env(GDAL_HTTP_TIMEOUT=2):
        Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}/rain.tif", requests
        running.shutdown()


def virtual(path, source):
    Path(path).write_text(
        '<VRTDataset rasterXSize="60" rasterYSize="50"><GeoTransform>5,0.1,0,50,0,-0.1</GeoTransform>'
        '<Metadata><MDI key="licence">https://example.org</MDI></Metadata><VRTRasterBand dataType="Float32">'
        f'<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    return path


def test_a_virtual_layer_reads_only_local_files(server):
    address, requests = server
    layer("tile.tif", RAIN)
    assert at_records(virtual("rain.vrt", virtual("inner.vrt", "tile.tif"))).size
    for source in address, f"/vsicurl/{address}", virtual("inner.txt", address):
        with pytest.raises(ValueError, match="remote source"):
            at_records(virtual("rain.vrt", source))
    with pytest.raises(OSError, match="in a ring"):
        at_records(virtual("rain.vrt", "rain.vrt"))
    assert requests == []
