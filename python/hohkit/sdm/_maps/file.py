"""Writes a GeoTIFF whole or not at all."""

import errno
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from hohkit._base.files import PathLike, written_whole
from hohkit.sdm._layers.files import GEOTIFF, OWN_TAG
from hohkit.sdm._layers.layer import using_rasterio
from hohkit.sdm._places.grid import Grid

NO_DATA, NO_CLASS = -9999.0, 255

Writer = Callable[[Any, np.ndarray, np.ndarray], None]

#: What GIS programs leave beside a file: statistics, overviews and masks. They would show the old map.
_COMPANIONS = (".aux.xml", ".aux", ".ovr", ".OVR", ".ovr.aux.xml", ".ovr.ovr", ".msk", ".MSK", ".msk.ovr")
_STORAGE = {"compress": "deflate", "zlevel": 1, "interleave": "band", "bigtiff": "if_safer"}
# Three bands of bytes would otherwise be called red, green and blue.
_STORAGE["photometric"] = "minisblack"


def is_map_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() in GEOTIFF


def require_map_name(path: PathLike) -> None:
    if not is_map_name(path):
        raise ValueError(f"Cannot write a map to {path}: the name must end in .tif or .tiff.")


def require_no_layer(paths: Iterable[Path], layers: Sequence[Path]) -> None:
    for path in filter(Path.exists, paths):
        if any(layer.exists() and layer.samefile(path) for layer in layers):
            raise ValueError(f"{path} is one of the layers. Write the map to another file.")


@contextmanager
def map_writer(
    path: PathLike, grid: Grid, bands: Sequence[str], *, tiled: bool, maker: str, classes: bool = False
) -> Iterator[Writer]:
    """Yields a function of a window, which of its cells have data, and their values, one row a band."""
    dtype, empty = ("uint8", NO_CLASS) if classes else ("float32", NO_DATA)
    profile = {name: getattr(grid, name) for name in ("width", "height", "crs", "transform")}
    profile |= {"driver": "GTiff", "count": len(bands), "dtype": dtype, "nodata": empty, "tiled": tiled}
    failure = OSError(errno.EIO, "The map could not be written whole; the disk may be full", str(path))
    checksums: list[tuple[Any, int]] = []

    def write(window: Any, usable: np.ndarray, values: np.ndarray) -> None:
        cells = np.full((len(bands), len(usable)), empty, dtype)
        cells[:, usable] = values if classes else np.where(np.isnan(values), empty, values)
        try:
            out.write(cells.reshape(-1, window.height, window.width), window=window)
        except rasterio.errors.RasterioIOError as error:
            raise failure from error
        checksums.append((window, crc32(cells.data)))

    with using_rasterio() as rasterio, written_whole(path) as scratch:
        try:
            with rasterio.open(scratch, "w", **profile, **_STORAGE) as out:
                out.descriptions = bands
                out.update_tags(**{OWN_TAG: maker})
                yield write
            # GDAL writes the last blocks as it closes the file, and rasterio reports no failure there.
            with rasterio.open(scratch) as out:
                whole = out.tags().get(OWN_TAG) == maker and bool(out.crs) == bool(grid.crs)
                if not whole or any(crc32(out.read(window=at).data) != known for at, known in checksums):
                    raise failure
        except rasterio.errors.RasterioIOError as error:
            raise failure from error
        # A coordinate system for which GeoTIFF has no keys is kept in a companion.
        system = Path(f"{scratch}.aux.xml")
        companion = system.read_bytes() if system.exists() else None
    for name in {Path(path), Path(path).resolve()}:
        for suffix in _COMPANIONS:
            Path(f"{name}{suffix}").unlink(missing_ok=True)
        if companion:
            with written_whole(f"{name}.aux.xml") as scratch:
                scratch.write_bytes(companion)
