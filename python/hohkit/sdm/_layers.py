"""A stack of GeoTIFF layers on one grid, read window by window."""

import os
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from hohkit._checks import require_known
from hohkit._files import PathLike

LayerSource = PathLike | Iterable[PathLike] | Mapping[str, PathLike]

#: The tag on the maps that hohkit writes, so that one among the layers never becomes a predictor.
OWN_TAG = "HOHKIT_MAP"

_SUFFIXES = (".tif", ".tiff")
# Programs write these, and the largest 32-bit floats, for cells without data.
_USUAL_CODES, _LARGEST = (-9999, -32768), 1e38
_TILE_SIDE = 512
_WINDOW_VALUES = 1 << 21
# GDAL would otherwise keep blocks until it holds a twentieth of the machine's memory.
_CACHE_BYTES = 64 << 20
#: Grids match if their corners agree to this share of a cell.
_GRID_TOLERANCE = 1e-3


@contextmanager
def using_rasterio() -> Iterator[Any]:
    """The module, with a bounded cache."""
    try:
        import rasterio
    except ImportError:
        raise ImportError("GeoTIFF layers need rasterio: pip install 'hohkit[maps]'.") from None
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        yield rasterio


@dataclass(frozen=True, eq=False)
class Layer:
    file: Any
    band: int

    def read(self, window: Any, out: np.ndarray) -> None:
        """Fill `out` with the cells in their own units, and NaN where there are no data."""
        out[:] = self.file.read(self.band, window=window).ravel()
        out[(self.file.read_masks(self.band, window=window).ravel() == 0) | (abs(out) > _LARGEST)] = np.nan
        for code in _USUAL_CODES if self.file.nodata is None else ():
            if (out == code).any():
                raise ValueError(
                    f"{self.file.name} holds {code}, but declares no value for cells without data. Declare "
                    f"one, for example with gdal_translate -a_nodata {code}."
                )
        out *= self.file.scales[self.band - 1]
        out += self.file.offsets[self.band - 1]


class Layers:
    """Open layers by name. `grid` is a file with the size, transform and coordinate system of all."""

    def __init__(self, layers: dict[Hashable, Layer]) -> None:
        self.layers, self.names = layers, list(layers)
        self.grid = layers[self.names[0]].file
        for name, layer in layers.items():
            if difference := _grid_difference(self.grid, layer.file):
                raise ValueError(
                    f"The layers {self.names[0]!r} and {name!r} are on different grids: {difference}. "
                    "Resample them to one grid first, for example with gdalwarp."
                )
        self.tiled = all(layer.file.profile.get("tiled") for layer in layers.values())

    def windows(self) -> Iterator[Any]:
        """Squares of tiled files and whole rows of others, so that each block is decoded about once."""
        from rasterio.windows import Window

        height, width = self.grid.shape
        across = _TILE_SIDE if self.tiled else width
        down = _TILE_SIDE if self.tiled else max(1, _WINDOW_VALUES // (width * max(8, len(self.names))))
        for top, left in product(range(0, height, down), range(0, width, across)):
            yield Window(left, top, min(across, width - left), min(down, height - top))

    def read(self, window: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which cells of the window have data in every layer, and the layers' values at those."""
        values = np.empty((len(self.names), window.height * window.width))
        for (name, layer), out in zip(self.layers.items(), values, strict=True):
            try:
                layer.read(window, out)
            except OSError as error:
                raise OSError(f"Cannot read the layer {name!r}: {layer.file.name} is damaged.") from error
        usable: np.ndarray = np.logical_not(np.isnan(values).any(axis=0))
        return usable, (values if usable.all() else values.compress(usable, axis=1)).T


@contextmanager
def open_layers(source: LayerSource, names: Sequence[Hashable] | None = None) -> Iterator[Layers]:
    """All the layers, or only those with these names, which may differ from the files' in case."""
    with using_rasterio() as rasterio, ExitStack() as stack:
        found: dict[Hashable, Layer] = {}
        for stem, path in _files(source):
            if not path.is_file():
                raise FileNotFoundError(f"There is no file or folder of layers at {path}.")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                file = stack.enter_context(rasterio.open(path, driver="GTiff"))
            if OWN_TAG in file.tags():
                continue
            for band, description in enumerate(file.descriptions, 1):
                name = stem if file.count == 1 else description or f"{stem}_{band}"
                if name in found:
                    raise ValueError(f"Two layers are named {name!r}: in {found[name].file.name} and {path}.")
                found[name] = Layer(file, band)
        if not found:
            raise ValueError("There are no layers. Maps that hohkit wrote do not count.")
        yield Layers(found if names is None else {name: _named(name, found) for name in names})


def _files(source: LayerSource) -> Iterator[tuple[str, Path]]:
    """Each file with its name."""
    if isinstance(source, Mapping):
        yield from ((name, Path(path)) for name, path in source.items())
        return
    for given in map(Path, [source] if isinstance(source, str | os.PathLike) else source):
        if given.is_dir():
            paths = [path for path in sorted(given.glob("[!.]*")) if path.suffix.lower() in _SUFFIXES]
            if not paths:
                raise ValueError(f"There are no GeoTIFF layers (.tif, .tiff) in {given}.")
            yield from ((path.stem, path) for path in paths)
        else:
            yield given.stem, given


def _named(name: Hashable, layers: dict[Hashable, Layer]) -> Layer:
    alike = [other for other in layers if str(other).casefold() == str(name).casefold()]
    if name not in layers and len(alike) == 1:
        return layers[alike[0]]
    require_known(name, layers, "layer")
    return layers[name]


def _grid_difference(first: Any, other: Any) -> str | None:
    if first.crs != other.crs:
        return f"their coordinate systems are {first.crs or 'unknown'} and {other.crs or 'unknown'}"
    if first.shape != other.shape:
        return f"they have {first.height} × {first.width} and {other.height} × {other.width} cells"
    to_first = matrix_of(~first.transform) @ matrix_of(other.transform)
    corners = np.transpose([(0, 0, 1), (first.width, 0, 1), (0, first.height, 1)])
    if not np.allclose(to_first @ corners, corners, rtol=0, atol=_GRID_TOLERANCE):
        return f"their bounds are {tuple(first.bounds)} and {tuple(other.bounds)}"
    return None


def matrix_of(transform: Any) -> np.ndarray:
    """An affine transform as the 3 × 3 matrix that acts on (x, y, 1)."""
    return np.reshape(tuple(transform), (3, 3))
