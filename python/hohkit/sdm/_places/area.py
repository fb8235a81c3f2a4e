"""A study area that is given as polygons."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hohkit._io.errors import naming
from hohkit._io.shapes import read_shapes

from .grid import Grid, converted, crs_of

#: A straight side bends in another system, so it is first cut into pieces of this share of the extent.
_PIECE = 0.01


@dataclass(frozen=True, eq=False)
class Area:
    #: Shapely's, in the system of the grid.
    outline: Any
    grid: Grid

    @classmethod
    def of(cls, given: Any, grid: Grid) -> Self:
        """From a file, a GeoDataFrame, or a geometry in the layers' own system."""
        import shapely
        from shapely.affinity import translate

        geometries, crs = _geometries(given)
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(geometries)))
        outline = shapely.union_all(parts[shapely.get_dimensions(parts) == 2])
        if outline.is_empty:
            raise ValueError("The study area holds no polygon.")
        west, south, east, north = outline.bounds
        if crs and grid.crs and (crs := crs_of(crs)) != grid.crs:
            outline = shapely.segmentize(outline, _PIECE * max(east - west, north - south))
            outline = shapely.transform(outline, lambda points: _moved(points, crs, grid.crs))
        if grid.in_degrees:
            outline = shapely.union_all(
                [translate(shapely.make_valid(outline), turn) for turn in (-360, 0, 360)]
            )
        if not outline.intersects(shapely.box(*grid.bounds)):
            raise ValueError(
                f"The study area misses the layers. Its polygon spans {west:.7g} to {east:.7g} east and "
                f"{south:.7g} to {north:.7g} north, and they span {grid}. Check their coordinate systems."
            )
        shapely.prepare(outline)
        return cls(outline, grid)

    def holds(self, points: np.ndarray) -> np.ndarray:
        import shapely

        return shapely.intersects_xy(self.outline, *points)

    def covers(self, window: Any) -> np.ndarray:
        """Whether the centre of each cell lies inside."""
        import shapely
        from rasterio.features import geometry_mask

        part = self.grid.part(window)
        if not self.outline.intersects(shapely.box(*part.bounds)):
            return np.zeros(part.height * part.width, bool)
        return geometry_mask([self.outline], (part.height, part.width), part.transform, invert=True).ravel()


def _geometries(given: Any) -> tuple[np.ndarray, Any]:
    from shapely.geometry import shape

    if isinstance(given, str | os.PathLike):
        with naming(Path(given)):
            shapes = read_shapes(Path(given), "Polygon")
        return shapes.geometries, shapes.crs
    if hasattr(given, "geometry") and hasattr(given, "crs"):
        return np.asarray(given.geometry), given.crs
    if hasattr(given, "__geo_interface__") or isinstance(given, dict):
        return np.array([shape(given)]), None
    raise TypeError(f"area must be a file of polygons, a GeoDataFrame or a geometry, not {given!r}.")


def _moved(points: np.ndarray, source: Any, target: Any) -> np.ndarray:
    if np.isnan(moved := converted(points.T, source, target)).any():
        raise ValueError("The study area's polygon lies beyond the layers' coordinate system. Check its own.")
    return moved.T
