"""Which records are presences, and where the background lies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hohkit import sdm

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_column(landscape, **columns):
    return landscape.records[:60].assign(**{name: np.resize(cells, 60) for name, cells in columns.items()})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Presence-Absence", [1, 0]),
        ("PA", [True, False]),
        ("count", [3, 0, 1, 0]),
        ("individualCount", [12.0, 0.0]),
        ("OBSERVATION COUNT", ["X", "0", "10+", "0"]),
        ("occurrenceStatus", ["PRESENT", "ABSENT"]),
        ("occ", [1, -1]),
        ("Lacerta schreiberi", ["detected", "not detected"]),
    ],
)
def test_an_evident_column_of_absences_is_used(landscape, name, cells):
    records = with_column(landscape, **{name: cells, "hasGeospatialIssues": [True, False, False]})
    sites = sdm.site_table(records, landscape.folder)
    assert sites.y.tolist() == [1, 0] * 30
    assert f"{name!r} marks 30 of 60" in sites.notes[0]
    assert sdm.site_table(records, landscape.folder, response=False).y.sum() == 60


@pytest.mark.parametrize(
    "columns",
    [
        {"Lacerta": [1, 0]},
        {"Lacerta": [1] * 59 + [0]},
        {"Anzahl": [4, 0, 17, 2]},
        {"kg": [0.31, 0.0, 2.5]},
        {"v3": ["Y", "N", "?"]},
        {"v3": [1, 0, -9999]},
        {"v3": [1, -1]},
        {"v3": np.array(["x", None])},
        {"day1": [1, 0], "day2": [0, 0, 1]},
        {"presence": [1, 0], "count": [0, 0, 1]},
        {"presence": ["ja", "vielleicht"]},
        {"presence": [1, 2]},
    ],
)
def test_a_column_that_may_hold_absences_is_refused(landscape, columns):
    with pytest.raises(ValueError, match=next(iter(columns))):
        sdm.site_table(with_column(landscape, **columns), landscape.folder)


def test_the_other_columns_of_a_download_are_no_absences(landscape):
    records = with_column(
        landscape,
        row=range(60),
        sex=["F", "M", "U"],
        elevation=[0, 0, 120, 300],
        anomaly=[-2, -1, 0, 1],
        individualCount=[1, np.nan],
        hasGeospatialIssues=[True, False],
        countryCode=["NO", "SE", "FI"],
        year=[1999, 2020],
    )
    assert sdm.site_table(records, landscape.folder).y.sum() == 60
    assert (
        sdm.site_table(records.assign(occurrenceStatus="PRESENT", v3=[0, 1] * 30), landscape.folder).y.sum()
        == 60
    )


def test_a_few_absences_in_a_collection_make_no_survey(landscape):
    records = with_column(landscape, individualCount=[0, *[2, np.nan] * 15])
    sites = sdm.site_table(records, landscape.folder, n_background=500)
    assert sites.y.value_counts().to_dict() == {1: 58, 0: 500}
    assert sites.left_out["left_out"].tolist() == ["marked absent"] * 2


def globe(path, step, crs="EPSG:4326"):
    """A layer of the distance from the equator, in degrees."""
    half = 70 if crs == "EPSG:4326" else 11e6
    north = half - step * np.arange(0.5, 2 * half / step)
    degrees = north if crs == "EPSG:4326" else np.degrees(np.arctan(np.sinh(north / 6_378_137)))
    width = round(180 / 70 * len(north) * (1 if crs == "EPSG:4326" else 0.7))
    transform = rasterio.Affine(step, 0, -width * step / 2, 0, -step, half)
    shape = {"count": 1, "height": len(north), "width": width}
    with rasterio.open(path, "w", dtype="float64", crs=crs, transform=transform, **shape) as file:
        file.write(np.tile(abs(degrees)[:, None], width), 1)
    return path


@pytest.mark.parametrize(("step", "crs"), [(0.5, "EPSG:4326"), (2.5, "EPSG:4326"), (1e5, "EPSG:3857")])
def test_a_species_spread_evenly_has_no_taste_for_the_tropics(tmp_path, step, crs):
    """The second grid has fewer cells than the background asks for."""
    random, limit = np.random.default_rng(0), np.sin(np.radians(69.5))
    north = np.degrees(np.arcsin(random.uniform(-limit, limit, 1500)))
    records = pd.DataFrame({"longitude": random.uniform(-175, 175, 1500), "latitude": north})
    X, y = sdm.site_table(records, globe(tmp_path / "polar.tif", step, crs))
    assert roc_auc_score(y, X["polar"]) == pytest.approx(0.5, abs=0.025)
    assert (X["polar"][y == 0] > 30).mean() == pytest.approx(1 - 0.5 / np.sin(np.radians(70)), abs=0.025)
    tropical = sdm.site_table(records[abs(north) < 30], tmp_path / "polar.tif")
    assert roc_auc_score(tropical.y, tropical.X["polar"]) < 0.3
