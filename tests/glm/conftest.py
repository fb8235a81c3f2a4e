"""A small landscape of GeoTIFF layers, and records of a species in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@dataclass
class Landscape:
    """Cells of 100 m in the Swiss grid. The top left corner of `rain` has no data."""

    folder: Path
    values: dict
    records: pd.DataFrame

    def write(self, name, values, west=2_600_000, **options):
        import rasterio

        bands = np.reshape(values, (-1, *np.shape(values)[-2:]))
        profile = {"crs": "EPSG:2056", "transform": rasterio.Affine(100, 0, west, 0, -100, 1_200_000)}
        profile |= dict(zip(["count", "height", "width"], bands.shape, strict=True)) | options
        path = self.folder / f"{name}.tif"
        with rasterio.open(path, "w", driver="GTiff", dtype=bands.dtype, **profile) as file:
            file.write(bands)
        return path


@pytest.fixture
def landscape(tmp_path):
    pytest.importorskip("rasterio")
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:40, :600]
    values = {
        "cover": random.integers(1, 4, rows.shape).astype(np.uint8),
        "rain": np.where((rows < 5) & (columns < 5), -1, 800 + 10 * rows).astype(np.int16),
        "warmth": (np.sin(columns / 15) + random.normal(0, 0.3, rows.shape)).astype(np.float32),
    }
    found = (random.random(rows.shape) < expit(2 * values["warmth"] - 5.5)) & (values["rain"] > 0)
    records = pd.DataFrame({"x": 2_600_030 + 100 * columns[found], "y": 1_199_980 - 100 * rows[found]})
    made = Landscape(tmp_path / "layers", values, records)
    made.folder.mkdir()
    for name, cells in values.items():
        made.write(name, cells, nodata=-1 if name == "rain" else None)
    return made
