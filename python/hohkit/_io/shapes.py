"""Reads points and polygons from GeoPackage, shapefile and GeoJSON."""

import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known

#: How each format starts. GDAL goes by content, and would follow the addresses in a file of another kind.
SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": (9994).to_bytes(4, "big")}
SHAPE_FILES = (*SIGNATURES, ".geojson")
DEGREES = "EPSG:4326"


@dataclass(frozen=True, eq=False)
class Shapes:
    #: Of shapely's geometries.
    geometries: np.ndarray
    attributes: pd.DataFrame
    crs: Any

    def as_points(self) -> pd.DataFrame:
        """The attributes, after `longitude` and `latitude` in WGS 84, and `x` and `y` in any other system."""
        import shapely
        from rasterio.crs import CRS
        from rasterio.warp import transform

        if shapely.get_dimensions(self.geometries).max(initial=0) or (
            shapely.get_num_geometries(self.geometries).max(initial=0) > 1
        ):
            raise ValueError("It holds lines, polygons or sets of points, but a record is one point.")
        east, north = shapely.bounds(self.geometries)[:, :2].T
        crs = CRS.from_user_input(self.crs) if self.crs else None
        places = {} if crs and crs.is_geographic else {"x": east, "y": north}
        if crs and (crs.is_geographic or crs.is_projected):
            degrees, known = np.full((2, len(east)), np.nan), ~np.isnan(east)
            degrees[:, known] = transform(crs, DEGREES, east[known], north[known])
            places = {"longitude": degrees[0], "latitude": degrees[1], **places}
        others = self.attributes.loc[:, [str(name).lower() not in places for name in self.attributes]]
        return pd.concat([pd.DataFrame(places, others.index), others], axis=1)


def read_shapes(path: Path, kind: str, layer: str | None = None) -> Shapes:
    """`kind` is "Point" or "Polygon", and chooses among the layers of a file."""
    try:
        import pyogrio
        import shapely
    except ImportError:
        raise ImportError("Points and polygons need two packages: pip install pyogrio shapely.") from None
    if (suffix := path.suffix.lower()) not in (*SHAPE_FILES, ".json"):
        raise ValueError(f"Its name must end in {', '.join(SHAPE_FILES)}.")
    with path.open("rb") as file:
        if suffix not in SIGNATURES:
            return _from_geojson(file.read())
        if not file.read(16).startswith(SIGNATURES[suffix]):
            raise ValueError(f"It is damaged, or no {suffix} file.")
    try:
        with warnings.catch_warnings(action="ignore"):
            kinds = dict(pyogrio.list_layers(path.absolute()).tolist())
            if layer is None:
                layer = _only_layer(kinds, kind)
            require_known(layer, kinds, "layer")
            meta, _, geometries, fields = pyogrio.raw.read(path.absolute(), layer=layer, force_2d=True)
        attributes = pd.DataFrame(dict(zip(meta["fields"], fields, strict=True)), range(len(geometries)))
        return Shapes(shapely.from_wkb(geometries), attributes, meta["crs"])
    except (RuntimeError, shapely.errors.ShapelyError) as error:
        raise ValueError(f"It is damaged or incomplete ({error}).") from None


def _only_layer(kinds: dict[str, str | None], kind: str) -> str:
    drawn = [name for name, found in kinds.items() if found]
    names = [name for name in drawn if kind in str(kinds[name])] or drawn
    if len(names) != 1:
        hint = " Choose one with sheet=." if names and kind == "Point" else ""
        raise ValueError(
            f"It must hold one layer of {kind.lower()}s, but has {listing(names) or 'none'}.{hint}"
        )
    return names[0]


def _from_geojson(raw: bytes) -> Shapes:
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    try:
        content = json.loads(raw)
        features = content.get("features", [content])
        parts = [feature.get("geometry", feature) for feature in features]
        geometries = np.array([part and shape(part) for part in parts], object)
        attributes = pd.DataFrame(
            [feature.get("properties") or {} for feature in features], range(len(parts))
        )
    except (ValueError, TypeError, AttributeError, LookupError, ShapelyError) as error:
        raise ValueError(f"It is no valid GeoJSON ({error}).") from None
    code = re.search(r"EPSG:+(\d+)", str(content.get("crs")))
    return Shapes(geometries, attributes, f"EPSG:{code[1]}" if code else _degrees_if_so(geometries))


def _degrees_if_so(geometries: np.ndarray) -> str | None:
    """The standard says WGS 84, but programs also write other systems without naming them."""
    import shapely

    return None if (abs(shapely.bounds(geometries)) > 360).any() else DEGREES
