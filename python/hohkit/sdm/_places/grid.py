"""A grid of cells on the earth: which cell a point is in, and how large a cell is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

#: Two places are one if they agree to this share of a cell.
TOLERANCE = 1e-3
_LATTICE_SIDE = 65
#: Measured on a sphere, the cells of an equal-area projection of the ellipsoid differ by over 1%.
_EQUAL_AREAS = 0.97
_EARTH_KILOMETRES = 6371.007


@dataclass(frozen=True, eq=False)
class Grid:
    """`matrix` turns (column, row, 1), counted from the first cell's corner, into (east, north, 1)."""

    crs: Any
    matrix: np.ndarray
    height: int
    width: int

    @classmethod
    def of(cls, file: Any) -> Self:
        return cls(file.crs or None, np.reshape(tuple(file.transform), (3, 3)), file.height, file.width)

    def __str__(self) -> str:
        west, south, east, north = self.bounds
        span = f"{west:.7g} to {east:.7g} east and {south:.7g} to {north:.7g} north"
        return f"{span}, in {self.system}"

    @property
    def system(self) -> str:
        if self.crs is None:
            return "an unknown system"
        return ":".join(self.crs.to_authority() or [self.crs.to_proj4() or "a local system"])

    @property
    def transform(self) -> Any:
        from rasterio import Affine

        return Affine(*self.matrix[:2].ravel())

    @property
    def in_degrees(self) -> bool:
        return bool(self.crs and self.crs.is_geographic)

    @property
    def cell_size(self) -> float:
        return float(abs(np.linalg.det(self.matrix)) ** 0.5)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        east, north = self.places(*self._lattice(2))
        return east.min(), north.min(), east.max(), north.max()

    @property
    def could_be_degrees(self) -> bool:
        west, south, east, north = self.bounds
        return bool(max(-west, east) <= 360 + self.cell_size and max(-south, north) <= 90 + self.cell_size)

    def places(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.matrix[:2] @ [columns, rows, np.ones(len(rows))]

    def positions(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        return np.linalg.inv(self.matrix)[:2] @ [east, north, np.ones(len(east))]

    def centres(self, cells: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(cells, self.width)
        return self.places(columns + 0.5, rows + 0.5)

    def cells_at(self, points: np.ndarray, crs: Any = None) -> np.ndarray:
        """The number of each point's cell, counted row by row, or -1. Longitudes wrap."""
        east, north = points if crs is None else converted(points, crs, self.crs)
        if self.in_degrees:
            turns = np.floor((east - self.bounds[0]) / 360)
            east = np.where(abs(east) <= 360, east - 360 * turns, east)
        # Rounding must not move a point on the line between two cells into the earlier one.
        columns, rows = np.floor(self.positions(east, north) + 1e-9)
        inside = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        return np.where(inside, rows * self.width + columns, -1).astype(np.int64)

    def part(self, window: Any) -> Self:
        shift = np.array([[1, 0, window.col_off], [0, 1, window.row_off], [0, 0, 1]])
        return replace(self, matrix=self.matrix @ shift, height=window.height, width=window.width)

    def turned(self) -> list[Self]:
        """The grid, and if it is in degrees, itself a whole turn to the west and to the east."""
        shifts = [np.array([[1, 0, east], [0, 1, 0], [0, 0, 1]]) for east in (-360, 360) if self.in_degrees]
        return [self, *(replace(self, matrix=shift @ self.matrix) for shift in shifts)]

    def window_over(self, other: "Grid", margin: int = 0) -> Any:
        """The window of the cells that the other grid covers, or None if there are none."""
        from rasterio.warp import transform_bounds
        from rasterio.windows import Window

        west, south, east, north = other.bounds
        if other.crs != self.crs:
            west, south, east, north = transform_bounds(other.crs, self.crs, *other.bounds, densify_pts=50)
            if not np.isfinite([west, south, east, north]).all():
                return Window(0, 0, self.width, self.height)
            east += 360 * (east < west)
        corners = self.positions(np.array([west, west, east, east]), np.array([south, north] * 2))
        first = np.maximum(np.floor(corners.min(axis=1) + TOLERANCE) - margin, 0).astype(int)
        last = np.minimum(np.ceil(corners.max(axis=1) - TOLERANCE) + margin, (self.width, self.height))
        size = last.astype(int) - first
        return Window(*first.tolist(), *size.tolist()) if (size > 0).all() else None

    def has_system_of(self, other: "Grid") -> bool:
        """Whether the other's coordinate system, however it is spelled, puts this grid in the same place."""
        if self.crs == other.crs:
            return True
        points = self.centres(self.spread_cells(5))
        moves = np.hypot(*(converted(points, self.crs, other.crs) - points))
        moves = moves[~np.isnan(moves)]
        if other.in_degrees:
            moves = np.minimum(moves, abs(moves - 360))
        return len(moves) > 0 and bool(moves.max() <= TOLERANCE * self.cell_size)

    def offset_in(self, other: "Grid") -> tuple[int, int] | None:
        """The column and row of the other grid at which this one starts, if their cells coincide."""
        corners = np.array(self._lattice(2))
        shifts = other.positions(*self.places(*corners)) - corners
        column, row = whole = shifts[:, 0].round()
        coincide = self.crs == other.crs and (abs(shifts.T - whole) <= TOLERANCE).all()
        return (int(column), int(row)) if coincide else None

    def meets(self, other: "Grid") -> bool:
        return any(
            (first.cells_at(second.centres(second.spread_cells(_LATTICE_SIDE)), second.crs) >= 0).any()
            for first, second in ((self, other), (other, self))
        )

    def areas(self, cells: np.ndarray) -> np.ndarray:
        """The area of each cell on the ground, as a share of the grid's largest."""
        lattice = self._area_lattice
        if lattice is None or lattice.min() > _EQUAL_AREAS * lattice.max():
            return np.ones(len(cells))
        return self.square_kilometres(cells) / lattice.max()

    def square_kilometres(self, cells: np.ndarray) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        if self._area_lattice is None:
            return np.full(len(cells), (self.cell_size * self.unit_kilometres) ** 2)
        steps = (_LATTICE_SIDE - 1) / np.maximum([[self.height - 1], [self.width - 1]], 1)
        return map_coordinates(
            self._area_lattice, np.divmod(cells, self.width) * steps, order=1, mode="nearest"
        )

    @property
    def unit_kilometres(self) -> float:
        """The length of a unit of the axes, unless they are degrees. An unknown one is taken for a metre."""
        return (self.crs.linear_units_factor[1] if self.crs and self.crs.is_projected else 1) / 1000

    def in_kilometres(self, points: np.ndarray) -> np.ndarray:
        """One row a point, so that the straight distances between near ones are those on the ground."""
        if self._area_lattice is None:
            return points.T * self.unit_kilometres
        return _on_the_globe(points if self.in_degrees else converted(points, self.crs, "EPSG:4326"))

    def assumed(self) -> Self:
        """In degrees if it names no system and they fit. A plot's own grid starts at 0, 0."""
        from rasterio.crs import CRS

        if self.crs or not self.could_be_degrees or not any(self.bounds[:2]):
            return self
        return replace(self, crs=CRS.from_epsg(4326))

    def cells_in(self, window: Any) -> np.ndarray:
        (top, bottom), (left, right) = window.toranges()
        return np.add.outer(np.arange(top, bottom) * self.width, np.arange(left, right)).ravel()

    @cached_property
    def _area_lattice(self) -> np.ndarray | None:
        """The km² of cells on a lattice from corner to corner, or None where the map's own will do."""
        if not self.crs or not (self.crs.is_geographic or self.crs.is_projected):
            return None
        columns, rows = self._lattice(_LATTICE_SIDE, inset=0.5)
        ends = []
        for across, down in (0, 0), (0.01, 0), (0, 0.01):
            places = self.places(columns + across, rows + down)
            ends.append(
                _on_the_globe(places if self.in_degrees else converted(places, self.crs, "EPSG:4326"))
            )
        areas = np.linalg.norm(np.cross(ends[1] - ends[0], ends[2] - ends[0]), axis=1) / 0.01**2
        # The corners of a map of the world lie off the earth.
        known, flat = areas[areas > 0], (self.cell_size * self.unit_kilometres) ** 2
        if not len(known) or (
            not self.in_degrees and (np.fmin(known / flat, flat / known) > _EQUAL_AREAS).all()
        ):
            return None
        return np.where(areas > 0, areas, np.median(known)).reshape(_LATTICE_SIDE, -1)

    def _lattice(self, side: int, inset: float = 0) -> tuple[np.ndarray, np.ndarray]:
        sides = (np.linspace(inset, count - inset, side) for count in (self.width, self.height))
        columns, rows = np.meshgrid(*sides)
        return columns.ravel(), rows.ravel()

    def spread_cells(self, side: int) -> np.ndarray:
        columns, rows = self._lattice(side, inset=0.5)
        return np.unique(rows.astype(np.int64) * self.width + columns.astype(np.int64))


def _on_the_globe(degrees: np.ndarray) -> np.ndarray:
    east, north = np.radians(degrees)
    return (
        _EARTH_KILOMETRES * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def crs_of(given: Any) -> Any:
    from rasterio.crs import CRS

    try:
        return None if given is None else CRS.from_user_input(given)
    except ValueError:
        raise ValueError(f"crs= must name a coordinate system, such as EPSG:4326, not {given!r}.") from None


def converted(given: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Two rows, east and north, in the target system, with NaN for those that have no place in it."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    if source == target:
        return given
    east, north = given
    points, pending = np.full((2, len(east)), np.nan), [np.flatnonzero(~np.isnan(east + north))]
    while pending:
        rows = pending.pop()
        try:
            points[:, rows] = transform(source, target, east[rows], north[rows])
        except CPLE_BaseError:
            # One impossible point fails the whole call.
            pending += np.array_split(rows, 2) if len(rows) > 1 else []
    return np.where(np.isfinite(points), points, np.nan)
