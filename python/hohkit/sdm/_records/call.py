"""From records and layers to a table of presences and background cells."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_integer, seed_of
from hohkit._data.columns import as_frame
from hohkit._data.sites import Sites, with_singles
from hohkit.sdm._layers.files import LayerSource, longitude_and_latitude
from hohkit.sdm._layers.stack import Layers, NoData, open_layers
from hohkit.sdm._places.coordinates import are_compact, coordinate_pairs, is_longitude, split_coordinates
from hohkit.sdm._places.grid import Grid

from .absences import Sightings
from .background import Background
from .table import SiteRows, SiteTable
from .tables import species_column

_REASONS = (
    "without a response",
    "marked absent",
    "without coordinates",
    "outside the layers",
    "on a cell without data",
    "in the same cell as another",
)
_MOST_BACKGROUND = 10_000_000


def site_table(
    records: Any,
    layers: LayerSource,
    *,
    coordinates: Any = "auto",
    crs: Any = None,
    n_background: int = 10_000,
    response: Hashable | Literal[False] | None = None,
    positive: Any = None,
    groups: Any = None,
    names: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    no_data: NoData = None,
    random_state: Any = 0,
) -> SiteTable:
    """Read the layers at the records, keep one record a cell, and draw background cells.

    Each of the table's `notes` is also a warning.

    Parameters
    ----------
    records : frame
        One row a record of the species.
    layers : folder, file, list of files, or dict of name to file
        Any rasters that GDAL reads. A layer has the name of its file, its NetCDF variable, or in a file
        with several bands its band's description. Layers on different grids are aligned.
    coordinates : "auto" or two column names
        East, then north. "auto" looks for names such as x and y, or longitude and latitude.
    crs : str, optional
        The records' coordinate system, such as "EPSG:4326". The default is that of the layers, except that
        columns named longitude and latitude are WGS 84 where the layers are projected. Layers that
        name no system are taken to be in this one.
    n_background : int, default 10000
        Cells drawn evenly by area, without replacement, from those that have data in every layer and no
        record. A coarse grid may have fewer to give.
    response : column name, None or False
        The column of presence and absence, or of counts, in a survey. No background is then drawn, and a
        cell with any presence is a presence. None looks for it, and refuses records that may hide absences.
        False says that every record is a presence.
    positive : optional
        The value of the response that is a presence, where that is not evident.
    groups : values, column name, None or False
        The site of each record. None looks for a repeated site code, and False says that there is none.
    names : list of str, optional
        The layers to read, if not all.
    categorical : list of str
        The layers whose numbers are classes, such as land cover.
    no_data : number, list of numbers or False, optional
        Codes for cells without data that the files do not declare. Without it, a layer that evidently holds
        such a code is refused. False says that every value is real.
    random_state : int, generator or None, default 0

    Returns
    -------
    SiteTable
    """
    n_background = require_integer("n_background", n_background, 0, _MOST_BACKGROUND)
    records = as_frame(records, "records")
    _, places = split_coordinates(records, coordinates)
    if places is None:
        raise ValueError(
            f"Cannot tell which of {listing(records.columns)} are the coordinates. Name them, east first, "
            "with coordinates=."
        )
    if places.dropna().empty:
        raise ValueError(f"No record has both of the coordinates {listing(places.columns)}.")
    axes = [*places.columns, *(name for pair in coordinate_pairs(records.columns) for name in pair)]
    codes = Sites.of(
        records.drop(columns=axes, errors="ignore"), np.ones(len(records), bool), groups, by_name=True
    )
    seen = Sightings.of(records, response, positive, others=[*axes, *codes.codes])
    categorical = [categorical] if isinstance(categorical, str) else categorical

    with open_layers(layers, names, categorical, no_data) as stack:
        grid, crs, notes = _systems(stack.grid, places, crs)
        cells = grid.cells_at(places.to_numpy().T, crs)
        count = 0 if seen.is_survey else n_background
        background = Background(grid, count, len(stack.names), seed_of(random_state)) if count else None
        found, values = _read_cells(stack, cells[seen.present | (seen.is_survey & ~seen.blank)], background)
        if np.isin(cells, found).sum() <= len(places.dropna()) / 2:
            _require_a_fit(stack, grid, places, crs)
    reasons = _reasons(places, cells, found, seen)
    kept = reasons == ""
    chosen = np.r_[cells[kept], np.setdiff1d(found, cells[kept])]
    X = pd.DataFrame(values[pd.Index(found).get_indexer(chosen)], columns=stack.names)
    for name in categorical:
        X[name] = (X[name].astype(int) if (X[name] % 1 == 0).all() else X[name]).astype("category")
    y = pd.Series(np.r_[seen.present[kept], np.zeros(len(chosen) - kept.sum(), int)], name=seen.response)
    centres = grid.centres(chosen).T
    notes = [*filter(None, [seen.note]), *stack.notes, *notes]
    if (
        (named := species_column(records)) is not None
        and named != seen.response
        and records[named].nunique() > 1
    ):
        notes.append(f"The records of {records[named].nunique():,} species in {named!r} were pooled.")
    sites = codes.groups and codes.groups.take(kept)
    if sites and not (
        (sites.repeats or seen.is_survey) and (groups is not None or are_compact(sites, places[kept]))
    ):
        sites = None
    if not kept.all():
        counts = ", ".join(f"{count:,} {why}" for why in _REASONS if (count := (reasons == why).sum()))
        notes.append(f"Left out {(~kept).sum():,} of {len(records):,} records: {counts}.")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    rows = SiteRows(
        X,
        y,
        pd.DataFrame(centres, columns=["longitude", "latitude"] if grid.in_degrees else ["x", "y"]),
        records[~kept].assign(left_out=reasons[~kept]),
        with_singles(sites, len(chosen) - kept.sum()) if sites else None,
    )
    return SiteTable(rows, notes, not seen.is_survey)


def _systems(grid: Grid, places: pd.DataFrame, crs: Any) -> tuple[Grid, Any, list[str]]:
    """The grid with its coordinate system, the records' system if it may differ, and any guess in words."""
    from rasterio.crs import CRS

    east, north = places.to_numpy().T
    named_degrees = any(map(is_longitude, places.columns)) and (np.fmax(abs(east), abs(north)) <= 360).any()
    if crs is not None:
        try:
            crs = CRS.from_user_input(crs)
        except ValueError:
            raise ValueError(f"crs= must name a coordinate system, such as EPSG:4326, not {crs!r}.") from None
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


def _read_cells(stack: Layers, wanted: np.ndarray, background: Background | None) -> tuple[np.ndarray, ...]:
    """The numbers and values of the wanted cells that have data, and of the background."""
    width, wanted = stack.grid.width, np.unique(wanted[wanted >= 0])
    rows, columns = np.divmod(wanted, width)
    parts = [(wanted[:0], np.empty((0, len(stack.names))))]
    for window in stack.windows() if len(wanted) else ():
        (top, bottom), (left, right) = window.toranges()
        here = wanted[(rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)]
        if len(here) or background:
            usable, values = stack.read(window)
            cells = np.add.outer(np.arange(top, bottom) * width, np.arange(left, right)).ravel()[usable]
            recorded = np.isin(cells, here)
            parts.append((cells[recorded], values[recorded]))
            if background:
                background.offer(cells, values, ~recorded)
    return tuple(map(np.concatenate, zip(*parts, *([background.drawn()] if background else []), strict=True)))


def _require_a_fit(stack: Layers, grid: Grid, places: pd.DataFrame, crs: Any) -> None:
    """Raises if no record is on a cell with data, or if far more would be with east and north swapped."""
    points = places.dropna().to_numpy().T
    cells = np.array([grid.cells_at(points, crs), grid.cells_at(points[::-1], crs)])
    straight, swapped = np.isin(cells, _read_cells(stack, cells.ravel(), None)[0]).sum(axis=1)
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


def _reasons(places: pd.DataFrame, cells: np.ndarray, found: np.ndarray, seen: Sightings) -> np.ndarray:
    """Why each record is left out, or an empty string."""
    presences_first = np.lexsort([seen.blank, ~seen.present])
    repeated = np.empty(len(cells), bool)
    repeated[presences_first] = pd.Index(cells[presences_first]).duplicated()
    unwanted = ~(seen.present | seen.is_survey)
    faults = [seen.blank, unwanted, places.isna().any(axis=1), cells < 0, ~np.isin(cells, found), repeated]
    return np.select(faults, _REASONS, "")
