"""One band of a raster file, with NaN wherever it has no data."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np

from hohkit.sdm._places.grid import Grid

from .fill_values import evident_fill_values, may_hold_fill

#: Only the limits of 32-bit floats, which programs write for cells without data, lie beyond this.
_LARGEST = 1e38
_TILE_SIDE = 512
WINDOW_VALUES = 1 << 21
# GDAL would otherwise keep blocks until it holds a twentieth of the machine's memory.
_CACHE_BYTES = 64 << 20
_MOST_CLASSES = 100


@contextmanager
def using_rasterio() -> Iterator[Any]:
    """The module, with a bounded cache. GDAL's network file systems may open no name."""
    try:
        import rasterio
    except ImportError:
        raise ImportError("Layers need rasterio: pip install rasterio.") from None
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES, CPL_VSIL_CURL_ALLOWED_FILENAME="none"):
        yield rasterio


def windows_of(grid: Grid, tiled: bool, n_layers: int = 1) -> Iterator[Any]:
    """Squares of tiled files and whole rows of others, so that each block is decoded about once."""
    from rasterio.windows import Window

    across = _TILE_SIDE if tiled else grid.width
    down = _TILE_SIDE if tiled else max(1, WINDOW_VALUES // (grid.width * max(8, n_layers)))
    for top, left in product(range(0, grid.height, down), range(0, grid.width, across)):
        yield Window(left, top, min(across, grid.width - left), min(down, grid.height - top))


@dataclass(eq=False)
class Layer:
    name: str
    file: Any
    band: int
    grid: Grid
    #: The band that is 0 where this one has no data.
    alpha: int | None = None
    #: Another name that it answers to.
    alias: str | None = None
    #: Further codes for no data, or False if the user vouches for every value.
    no_data: tuple[float, ...] | Literal[False] = ()

    @property
    def tiled(self) -> bool:
        return bool(self.file.block_shapes[self.band - 1][1] < self.file.width)

    def read(self, window: Any) -> np.ndarray:
        """The cells in their own units."""
        cells = self._stored(window)
        if self.no_data is not False and may_hold_fill(cells) and (codes := self._fill_values):
            raise ValueError(
                f"The layer {self.name!r} holds {' and '.join(f'{code:.10g}' for code in codes)}, but "
                "declares no value of that kind for cells without data. If those cells have none, name "
                "that value with no_data=. If every value is real, give no_data=False."
            )
        scale, offset = self.file.scales[self.band - 1], self.file.offsets[self.band - 1]
        return cells if (scale, offset) == (1, 0) else cells * scale + offset

    @cached_property
    def looks_like_classes(self) -> bool:
        """Whether it has a colour table, or only a few whole numbers."""
        if self.file.colorinterp[self.band - 1].name == "palette":
            return True
        values = np.empty(0)
        for cells in self._all_stored():
            values = np.union1d(values, cells[~np.isnan(cells)])
            if len(values) > _MOST_CLASSES or (values % 1).any():
                return False
        return bool(self.file.scales[self.band - 1] == 1)

    @cached_property
    def _fill_values(self) -> list[float]:
        return evident_fill_values(self._all_stored())

    def _all_stored(self) -> Iterator[np.ndarray]:
        return map(self._stored, windows_of(self.grid, self.tiled))

    def _stored(self, window: Any) -> np.ndarray:
        """The numbers as the file holds them. GDAL's own mask heeds only one of the ways to mark a gap."""
        file, flags = self.file, {flag.name for flag in self.file.mask_flag_enums[self.band - 1]}
        try:
            stored = file.read(self.band, window=window)
            gaps = np.zeros(stored.shape, bool)
            if flags != {"nodata"} and flags.isdisjoint({"all_valid", "alpha"}):
                gaps |= file.read_masks(self.band, window=window) == 0
            if self.alpha:
                gaps |= ~(file.read(self.alpha, window=window) > 0)
        except OSError as error:
            raise OSError(errno.EIO, f"The layer {self.name!r} is damaged", file.name) from error
        if stored.dtype.kind == "c":
            raise ValueError(f"The layer {self.name!r} holds complex numbers.")
        with np.errstate(over="ignore", invalid="ignore"):
            for code in (file.nodatavals[self.band - 1], *(self.no_data or ())):
                if code is not None:
                    # NumPy rounds a Python float to the precision of the file's floats.
                    gaps |= stored == float(code)
            cells = stored.astype(np.float64)
        if stored.dtype.kind == "f":
            gaps |= abs(stored) > _LARGEST
        cells[gaps] = np.nan
        return cells
