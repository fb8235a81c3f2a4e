"""Draws the README's pictures from simulated data."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import rasterio
from scipy.ndimage import gaussian_filter

import hohkit as hk

FOLDER = Path(__file__).parent / "pictures"
SHAPE, CELL, WEST, NORTH = (300, 400), 0.02, -30, 45


def draw_effects():
    effects = hk.datasets.make_effects(raw=True)
    hk.machine_hoh(effects, study="Article", measure="ROM").plot(FOLDER / "effects.png", node_numbers=False)


def draw_cohorts():
    X = hk.datasets.make_abundances(800, 60)
    common = X.columns[(X > 0).mean().between(0.4, 0.9)][:8]
    risk = (X[common].rank(pct=True) - 0.5) @ [5, 4, 3.5, 3, -3, -3.5, -4, -5]
    y = np.where(risk + np.random.default_rng(0).logistic(size=800) > 0, "cases", "controls")
    study = np.resize(["Oslo", "Lima", "Kobe", "Accra"], 800)
    hk.associations(X, y, blocks=study).plot_forest(FOLDER / "cohorts.png", top=8)


def draw_range(folder):
    rng = np.random.default_rng(3)

    def field(reach):
        widths = reach, reach / 3, reach / 9
        total = sum(gaussian_filter(rng.normal(size=SHAPE), width) * width**1.5 for width in widths)
        return (total - total.mean()) / total.std()

    def points(weights, count):
        row, column = np.unravel_index(
            rng.choice(weights.size, count, p=weights.ravel() / weights.sum()), SHAPE
        )
        return pd.DataFrame(
            {"longitude": WEST + CELL * (column + 0.5), "latitude": NORTH - CELL * (row + 0.5)}
        )

    south, east = np.mgrid[-1:1:300j, -1:1:400j]
    height = 0.55 * field(22) + 1.5 - 2.6 * (south**2 + east**2)
    altitude = 500 * (height.clip(0) + field(9).clip(0) * height.clip(0, 1))
    present = {
        "temperature": 17 - altitude / 170 + 2.5 * south + 0.6 * field(20),
        "rainfall": np.exp(6.7 + 0.3 * field(14) + altitude / 4000),
        "soil_ph": 6 + 0.6 * field(6),
    }
    future = present | {"temperature": present["temperature"] + 2.2, "rainfall": 0.93 * present["rainfall"]}
    grid = {
        "crs": "EPSG:4326",
        "transform": rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH),
        "nodata": np.nan,
    }
    for period, layers in ("present", present), ("2090", future):
        (folder / period).mkdir()
        for name, cells in layers.items():
            path = folder / period / f"{name}.tif"
            with rasterio.open(path, "w", "GTiff", *SHAPE[::-1], 1, dtype="float32", **grid) as file:
                file.write(np.where(height > 0, cells, np.nan), 1)

    effort = np.exp(1.1 * field(10)) * (height > 0)
    niche = np.exp(-(((present["temperature"] - 12.8) / 1.5) ** 2) / 2)
    niche /= 1 + np.exp((880 - present["rainfall"]) / 90)
    hk.sdm.analyse(
        points(effort * niche, 220),
        folder / "present",
        target_group=points(effort, 4000),
        scenarios={"2090": folder / "2090"},
        map=folder / "maps",
    ).projection.save_pictures()
    shutil.copy(folder / "maps" / "overview.png", FOLDER / "range.png")


draw_effects()
draw_cohorts()
with TemporaryDirectory() as scratch:
    draw_range(Path(scratch))
