"""Finds the layers in files and folders, and names them."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any
from zipfile import BadZipFile, ZipFile

from hohkit._base.checks import listing
from hohkit._base.files import PathLike
from hohkit.sdm._places.grid import Grid

from .layer import Layer
from .local import open_local

LayerSource = PathLike | Iterable[PathLike] | Mapping[str, PathLike]

#: The tag on the maps that hohkit writes, so that one among the layers never becomes a predictor.
OWN_TAG = "HOHKIT_MAP"

GEOTIFF = (".tif", ".tiff")
#: In a folder, such a file is a layer, and an error if it does not open. Any other is one if it opens.
_RASTERS = {*GEOTIFF, ".asc", ".bil", ".bip", ".bsq", ".flt", ".grb", ".grb2", ".grd", ".grib", ".grib2"}
_RASTERS |= {".h5", ".hdf", ".hgt", ".img", ".jp2", ".nc", ".nc4", ".rst", ".sdat", ".vrt"}
#: Companions of a raster, documents and tables, some of which GDAL would open.
_NO_RASTERS = {".aux", ".gri", ".hdr", ".msk", ".ovr", ".prj", ".rrd", ".xml"}
_NO_RASTERS |= {".csv", ".html", ".json", ".kml", ".kmz", ".pdf", ".tsv", ".zip"}
_ANY_VARIABLE = re.compile(r"band_?(\d*|data)|z|layer|variable|data|values?|__xarray\w+", re.IGNORECASE)
_MASK_NAME = re.compile("alpha|mask|transparen", re.IGNORECASE)


def find_layers(source: LayerSource, stack: ExitStack, notes: list[str]) -> dict[str, Layer]:
    """Every layer by name. The files stay open as long as `stack`."""
    finder, layers = _Finder(stack, notes), []
    if isinstance(source, Mapping):
        for name, path in source.items():
            layers += finder.at(Path(path), name)
    else:
        for path in [source] if isinstance(source, str | os.PathLike) else source:
            layers += finder.at(Path(path))
        layers = _told_apart(layers)
    found: dict[str, Layer] = {}
    for layer in layers:
        if (other := found.setdefault(layer.name, layer)) is not layer:
            raise ValueError(
                f"Two layers are named {layer.name!r}: in {other.file.name} and {layer.file.name}."
            )
    if not found:
        raise ValueError("There are no layers. Maps that hohkit wrote do not count.")
    return found


def _told_apart(layers: list[Layer]) -> list[Layer]:
    """Files whose only variables have one name, such as a month's `tmax` each, go by their own names."""
    counts = Counter(layer.name for layer in layers)
    return [
        replace(layer, name=layer.alias, alias=None) if counts[layer.name] > 1 and layer.alias else layer
        for layer in layers
    ]


class _Finder:
    def __init__(self, stack: ExitStack, notes: list[str]) -> None:
        self.stack, self.notes = stack, notes

    def at(self, path: Path, name: str | None = None) -> list[Layer]:
        if not path.exists():
            raise FileNotFoundError(f"There is no file or folder of layers at {path}.")
        if path.is_dir() and not _is_one_raster(path):
            entries = [entry for entry in sorted(path.iterdir()) if entry.is_file() or _is_one_raster(entry)]
            return self._among(path, [str(entry) for entry in entries])
        if path.suffix.lower() == ".zip":
            try:
                with ZipFile(path) as archive:
                    members = sorted(member for member in archive.namelist() if not member.endswith("/"))
            except BadZipFile:
                raise OSError(f"Cannot read layers from {path}: it is damaged.") from None
            return self._among(path, [f"/vsizip/{path.absolute()}/{member}" for member in members])
        layers = self._in_file(self._open(str(path)), _stem(str(path)) if name is None else name)
        return layers if name is None or len(layers) != 1 else [replace(layers[0], name=name)]

    def _among(self, folder: Path, paths: list[str]) -> list[Layer]:
        files = {}
        for path in paths:
            suffix = PurePath(path.removesuffix(".gz")).suffix.lower()
            if suffix in _NO_RASTERS or PurePath(path).name.startswith("."):
                continue
            try:
                file = self._open(path)
            except OSError:
                if suffix in _RASTERS:
                    raise
                continue
            is_table = file.driver == "XYZ" and suffix != ".xyz"
            if suffix in _RASTERS or not (is_table or (file.count and file.transform.is_identity)):
                files[path] = file
        if not files:
            raise ValueError(f"There are no GeoTIFF layers in {folder}, nor any others that GDAL reads.")
        layers = [layer for path in _wholes(files) for layer in self._in_file(files[path], _stem(path))]
        # The same layer in two formats is one converted from the other.
        originals = {layer.name for layer in layers if layer.file.driver == "GTiff"}
        if copies := [item for item in layers if item.name in originals and item.file.driver != "GTiff"]:
            names = listing(layer.name for layer in copies)
            self.notes.append(f"{folder} holds {names} in two formats. The GeoTIFF was read.")
        return [layer for layer in layers if layer not in copies]

    def _open(self, path: str) -> Any:
        import rasterio

        # A relative name such as "zip:1.tif" would be taken for an address.
        address = path if path.startswith("/vsi") else os.path.abspath(path)
        return self._open_address(rasterio, f"/vsigzip/{address}" if path.endswith(".gz") else address, path)

    def _open_address(self, rasterio: Any, address: str, shown: str) -> Any:
        driver = "GTiff" if address.lower().endswith(GEOTIFF) else None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            try:
                return self.stack.enter_context(open_local(address, driver))
            except OSError as error:
                raise OSError(f"Cannot read layers from {shown}: {error}") from error

    def _in_file(self, file: Any, stem: str) -> list[Layer]:
        if OWN_TAG in file.tags():
            return []
        if file.count:
            variable = file.tags(1).get("NETCDF_VARNAME")
            if variable and file.transform.is_identity:
                raise ValueError(f"{file.name} is not on a regular grid. Put it on one, as gdalwarp does.")
            if not variable or _ANY_VARIABLE.fullmatch(variable):
                return list(self._bands(file, stem))
            pairs = zip(self._bands(file, variable), self._bands(file, stem), strict=True)
            return [replace(layer, alias=other.name) for layer, other in pairs]
        return self._variables(file)

    def _variables(self, container: Any) -> list[Layer]:
        import rasterio

        layers: list[Layer] = []
        others = []
        for key, address in container.tags(ns="SUBDATASETS").items():
            if key.endswith("_NAME"):
                file, name = self._open_address(rasterio, address, address), re.split("[:/]", address)[-1]
                if not file.transform.is_identity:
                    layers += self._bands(file, name)
                elif not name.endswith(("bnds", "bounds")):
                    others.append(name)
        if not layers:
            raise ValueError(f"{container.name} has no variable on a regular grid.")
        if others:
            self.notes.append(f"No layers, as they are not on a regular grid: {listing(others)}.")
        return layers

    def _bands(self, file: Any, stem: str) -> Iterator[Layer]:
        names = dict(enumerate(file.descriptions, 1))
        # GDAL calls the last of four bands of bytes alpha, unless it is told otherwise.
        masks = [band for band in names if file.colorinterp[band - 1].name == "alpha" and band > 1]
        alpha = next((band for band in masks if _MASK_NAME.search(names[band] or "alpha")), None)
        if alpha:
            del names[alpha]
            if len(names) == 3:
                self.notes.append(f"The fourth band of {file.name} is an alpha band, and so a mask.")
        grid, counts = Grid.of(file), Counter(names.values())
        if grid.crs is None and "degrees_north" in file.tags().values():
            grid = replace(grid, crs=longitude_and_latitude())
        for band, description in names.items():
            own = description if description and counts[description] == 1 else f"{stem}_{band}"
            yield Layer(stem if len(names) == 1 else own, file, band, grid, alpha)


def longitude_and_latitude() -> Any:
    from rasterio.crs import CRS

    return CRS.from_epsg(4326)


def _is_one_raster(folder: Path) -> bool:
    """An ArcInfo grid and a Zarr store are folders."""
    return folder.is_dir() and (folder.suffix == ".zarr" or (folder / "hdr.adf").exists())


def _stem(path: str) -> str:
    return PurePath(path.removesuffix(".gz")).stem


def _wholes(files: dict[str, Any]) -> list[str]:
    """Without the tiles of a mosaic, or a virtual file that only repeats others in its folder."""
    paths, dropped = {file.name: path for path, file in files.items()}, set()
    for path, file in files.items():
        parts = [paths[name] for name in map(os.path.normpath, file.files[1:]) if name in paths]
        if parts:
            dropped.update([path] if file.driver == "VRT" and len(parts) <= file.count else parts)
    return [path for path in files if path not in dropped]
