"""Writes a GeoTIFF whole or not at all."""

import errno
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from hohkit._base.files import PathLike, written_whole
from hohkit.sdm._layers.files import GEOTIFF, OWN_TAG
from hohkit.sdm._layers.layer import using_rasterio
from hohkit.sdm._places.grid import Grid

NO_DATA = -9999.0

#: What GIS programs leave beside a file: statistics, overviews and masks. They would show the old map.
_COMPANIONS = (".aux.xml", ".aux", ".ovr", ".OVR", ".ovr.aux.xml", ".ovr.ovr", ".msk", ".MSK", ".msk.ovr")
_STORAGE = {"compress": "deflate", "zlevel": 1, "interleave": "band", "bigtiff": "if_safer"}


def require_map_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in GEOTIFF:
        raise ValueError(f"Cannot write a map to {path}: the name must end in .tif or .tiff.")


def write_map(
    path: PathLike,
    grid: Grid,
    bands: Sequence[str],
    parts: Iterable[tuple[Any, np.ndarray]],
    *,
    tiled: bool,
    maker: str,
) -> None:
    """`parts` yields each window with its cells, as 32-bit floats."""
    profile = {name: getattr(grid, name) for name in ("width", "height", "crs", "transform")}
    profile |= {"driver": "GTiff", "count": len(bands), "dtype": "float32", "nodata": NO_DATA, "tiled": tiled}
    failure = OSError(errno.EIO, "The map could not be written whole; the disk may be full", str(path))
    with using_rasterio() as rasterio, written_whole(path) as scratch:
        checksums = []
        try:
            with rasterio.open(scratch, "w", **profile, **_STORAGE) as out:
                out.descriptions = bands
                out.update_tags(**{OWN_TAG: maker})
                for window, cells in parts:
                    out.write(cells, window=window)
                    checksums.append((window, crc32(cells.data)))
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
