"""What one panel of a map shows, and its cells at the size of a picture."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hohkit.sdm._layers.layer import using_rasterio
from hohkit.sdm._places.grid import Grid

SUITABILITY, SPREAD, RANGE, CHANGE, SIMILARITY = KINDS = (
    "suitability",
    "spread",
    "range",
    "change",
    "similarity",
)
OUTSIDE_BAND = 3

_MOST_PIXELS_A_SIDE = 900


@dataclass(frozen=True, eq=False)
class Panel:
    kind: str
    file: Path
    title: str
    #: The map whose cells outside the training range are hatched.
    hatched: Path | None = None
    records: np.ndarray | None = None

    @property
    def band(self) -> int:
        return 2 if self.kind == SPREAD else 1


@dataclass(frozen=True, eq=False)
class Pixels:
    values: np.ma.MaskedArray
    grid: Grid

    @classmethod
    def of(cls, path: Path, band: int) -> Self:
        """Without the empty margins."""
        with using_rasterio() as rasterio, rasterio.open(path, driver="GTiff") as file:
            whole = rasterio.windows.Window(0, 0, file.width, file.height)
            filled = ~np.ma.getmaskarray(_shrunk(file, 1, whole))
            spans = [_span(filled.sum(axis=1 - axis), count) for axis, count in enumerate(file.shape)]
            window = rasterio.windows.Window.from_slices(*spans)
            values, grid = _shrunk(file, band, window), Grid.of(file).assumed().part(window)
        height, width = values.shape
        scale = np.diag([window.width / width, window.height / height, 1])
        return cls(values, replace(grid, matrix=grid.matrix @ scale, height=height, width=width))


def _shrunk(file: Any, band: int, window: Any) -> np.ma.MaskedArray:
    shrink = max(1, window.height / _MOST_PIXELS_A_SIDE, window.width / _MOST_PIXELS_A_SIDE)
    shape = [max(1, round(side / shrink)) for side in (window.height, window.width)]
    return file.read(band, window=window, out_shape=tuple(shape), masked=True)


def _span(filled: np.ndarray, count: int) -> tuple[int, int]:
    first, last = np.flatnonzero(filled)[[0, -1]] if filled.any() else (0, len(filled))
    step = count / len(filled)
    return max(0, int((first - 1) * step)), min(count, int((last + 2) * step))
