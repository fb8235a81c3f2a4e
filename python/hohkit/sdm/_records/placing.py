"""Puts records on the layers' grid, and reads the cells there."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.columns import as_frame
from hohkit._io.shapes import Shapes
from hohkit.sdm._layers.files import longitude_and_latitude
from hohkit.sdm._layers.stack import Layers
from hohkit.sdm._places.coordinates import at_null_island, is_longitude, split_coordinates
from hohkit.sdm._places.grid import Grid, crs_of

#: Takes a window, which of its cells have data, their numbers and their values.
Visitor = Callable[[Any, np.ndarray, np.ndarray, np.ndarray], None]


def as_records(given: Any, what: str) -> pd.DataFrame:
    """A frame, in which the points of a GeoDataFrame have become columns."""
    if hasattr(given, "to_crs"):
        attributes = pd.DataFrame(given.drop(columns=given.geometry.name))
        return Shapes(np.asarray(given.geometry), attributes, given.crs).as_points()
    return as_frame(given, what)


def places_of(records: pd.DataFrame, coordinates: Any, what: str = "record") -> pd.DataFrame:
    _, places = split_coordinates(records, coordinates)
    if places is None:
        raise ValueError(
            f"Cannot tell which of {listing(records.columns)} are the coordinates of each {what}. Name them, "
            "east first, with coordinates=."
        )
    if places.dropna().empty:
        raise ValueError(f"No {what} has both of the coordinates {listing(places.columns)}.")
    return places


def unplaced(places: pd.DataFrame, grid: Grid, crs: Any) -> np.ndarray:
    """The points at 0, 0 in degrees. In any other system that may be a true place."""
    return at_null_island(places) & bool(crs.is_geographic if crs else grid.in_degrees)


def cells_of(given: Any, what: str, grid: Grid, coordinates: Any, crs: Any) -> tuple[np.ndarray, int]:
    """The cell of each further point, or −1, and how many lie at 0, 0."""
    table = as_records(given, what)
    has_names = np.shape(coordinates) == (2,) and all(name in table for name in coordinates)
    places = places_of(table, coordinates if has_names else "auto", what)
    _, crs, _ = systems_of(grid, places, crs)
    unknown = unplaced(places, grid, crs)
    return np.where(unknown, -1, grid.cells_at(places.to_numpy().T, crs)), int(unknown.sum())


def systems_of(grid: Grid, places: pd.DataFrame, crs: Any) -> tuple[Grid, Any, list[str]]:
    """The grid with its coordinate system, the records' system if it may differ, and any guess in words."""
    east, north = places.to_numpy().T
    named_degrees = any(map(is_longitude, places.columns)) and (np.fmax(abs(east), abs(north)) <= 360).any()
    crs = crs_of(crs)
    if grid.crs and (crs or not grid.crs.is_projected):
        return grid, crs, []
    if grid.crs:
        # No survey of a whole region lies within 360 m of its projection's origin.
        tiny = not grid.could_be_degrees and not ((abs(east) > 360) | (abs(north) > 90)).any()
        guess = "The records were taken to be in degrees of WGS 84. If they are not, give crs=."
        unnamed = (
            tiny
            and not named_degrees
            and (grid.cell_size >= 50 or (grid.cells_at(places.to_numpy().T) < 0).all())
        )
        return (
            grid,
            longitude_and_latitude() if named_degrees or unnamed else None,
            [guess] if unnamed else [],
        )
    if (crs.is_geographic if crs else named_degrees) and not grid.could_be_degrees:
        raise ValueError(
            f"The records are in degrees, but the layers span {grid}. They have no coordinate system, so the "
            "records cannot be converted to it."
        )
    # A plot's own grid starts at 0, 0.
    if crs or not grid.could_be_degrees or (not named_degrees and not any(grid.bounds[:2])):
        return replace(grid, crs=crs), None, []
    guess = (
        "The layers name no coordinate system, and were taken to be in degrees. If they are not, give crs=."
    )
    return replace(grid, crs=longitude_and_latitude()), None, [] if named_degrees else [guess]


def read_cells(stack: Layers, wanted: np.ndarray, visit: Visitor | None = None) -> pd.DataFrame:
    """The values of the wanted cells that have data, by their numbers. `visit` is shown all cells."""
    wanted = np.unique(wanted[wanted >= 0])
    rows, columns = np.divmod(wanted, stack.grid.width)
    parts = [(wanted[:0], np.empty((0, len(stack.names))))]
    for window in stack.windows() if len(wanted) else ():
        (top, bottom), (left, right) = window.toranges()
        here = wanted[(rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)]
        if len(here) or visit:
            usable, values = stack.read(window)
            cells = stack.grid.cells_in(window)[usable]
            chosen = np.isin(cells, here)
            parts.append((cells[chosen], values[chosen]))
            if visit:
                visit(window, usable, cells, values)
    cells, values = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(values, cells, stack.names)


def require_a_fit(stack: Layers, grid: Grid, places: pd.DataFrame, crs: Any) -> None:
    """Raises if no record is on a cell with data, or if far more would be with east and north swapped."""
    points = places.dropna().to_numpy().T
    cells = np.array([grid.cells_at(points, crs), grid.cells_at(points[::-1], crs)])
    straight, swapped = np.isin(cells, read_cells(stack, cells.ravel()).index).sum(axis=1)
    if swapped > len(points.T) / 2 and swapped >= 2 * straight:
        first, second = places.columns
        raise ValueError(
            f"The coordinates seem to be swapped: {straight:,} of {len(points.T):,} records lie on a "
            f"cell with data, but {swapped:,} would if {second!r} were east and {first!r} north. Name "
            "them with coordinates=, where east comes before north."
        )
    if not straight:
        raise ValueError(
            f"None of the {len(places):,} records lies on a cell with data in every layer. The layers span "
            f"{grid}. If the records are in another system, give it with crs=."
        )
