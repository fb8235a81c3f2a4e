"""From records and layers to a table of presences and background cells."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_integer, require_known, seed_of
from hohkit._columns import as_frame
from hohkit._saved import Saved

from ._coordinates import is_longitude, split_coordinates
from ._layers import Layers, LayerSource, matrix_of, open_layers
from ._presence import presence_of

_REASONS = (
    "without coordinates",
    "outside the layers",
    "on a cell without data",
    "in the same cell as another",
)
_MOST_BACKGROUND = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SiteTable(Saved):
    """The layers' values at each site. It unpacks as `X, y`.

    Attributes
    ----------
    X : DataFrame
        One row a cell and one column a layer. The records come first, in their own order.
    y : Series
        1 for a presence, and 0 for an absence or a background cell.
    coordinates : DataFrame
        The centres of the cells, in the layers' coordinate system.
    left_out : DataFrame
        The records that are not in the table, with their own index and a column `left_out` that says why.
    """

    X: pd.DataFrame
    y: pd.Series
    coordinates: pd.DataFrame
    left_out: pd.DataFrame

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    def __repr__(self) -> str:
        return (
            f"SiteTable of {self.y.sum():,} presences and {(self.y == 0).sum():,} other cells in "
            f"{self.X.shape[1]} layers; {len(self.left_out):,} records left out"
        )


def site_table(
    records: Any,
    layers: LayerSource,
    *,
    coordinates: Any = "auto",
    crs: Any = None,
    n_background: int = 10_000,
    response: Hashable | None = None,
    positive: Any = None,
    names: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    random_state: Any = 0,
) -> SiteTable:
    """Read the layers at the records, keep one record a cell, and draw background cells.

    One warning counts the records that were left out.

    Parameters
    ----------
    records : frame
        One row a record of the species.
    layers : folder, file, list of files, or dict of name to file
        GeoTIFFs on one grid. A layer has the name of its file, or in a file with several bands its
        band's description.
    coordinates : "auto" or two column names
        East, then north. "auto" looks for names such as x and y, or longitude and latitude.
    crs : str, optional
        The records' coordinate system, such as "EPSG:4326". The default is that of the layers, except that
        columns named longitude and latitude are WGS 84 where the layers are projected.
    n_background : int, default 10000
        Cells drawn evenly, without replacement, from those that have data in every layer and no record.
    response : column name, optional
        For a survey with true absences. No background is drawn, and a cell with any presence is a presence.
    positive : optional
        The value of the response that is a presence, where that is not evident.
    names : list of str, optional
        The layers to read, if not all.
    categorical : list of str
        The layers whose numbers are classes, such as land cover.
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
            "with coordinates= (--coordinates)."
        )
    present = np.ones(len(records), bool)
    if response is not None:
        require_known(response, records.columns)
        present, n_background = presence_of(records[response], positive), 0
    categorical = [categorical] if isinstance(categorical, str) else categorical

    with open_layers(layers, names) as stack:
        for name in categorical:
            require_known(name, stack.names, "layer")
        grid = stack.grid
        cells = _cells_of(places, grid, crs)
        found, values = _read_cells(stack, np.unique(cells[cells >= 0]), n_background, seed_of(random_state))
        reasons = _reasons(places, cells, found, present)
        if (reasons != "").all():
            raise ValueError(
                f"None of the {len(records):,} records lies on a cell with data. The layers span "
                f"{tuple(grid.bounds)} in {grid.crs or 'an unknown system'}. Check that east comes before "
                "north, and give the records' system with crs= (--crs)."
            )
        kept = reasons == ""
        chosen = np.r_[cells[kept], np.setdiff1d(found, cells)]
        rows, columns = np.divmod(chosen, grid.width)
        centres = matrix_of(grid.transform)[:2] @ [columns + 0.5, rows + 0.5, np.ones(len(chosen))]
        axes = ["longitude", "latitude"] if grid.crs and grid.crs.is_geographic else ["x", "y"]

    X = pd.DataFrame(values[pd.Index(found).get_indexer(chosen)], columns=stack.names)
    for name in categorical:
        X[name] = (X[name].astype(int) if (X[name] % 1 == 0).all() else X[name]).astype("category")
    y = pd.Series(np.r_[present[kept], np.zeros(len(chosen) - kept.sum(), int)], name=response)
    if not kept.all():
        counts = ", ".join(f"{count:,} {why}" for why in _REASONS if (count := (reasons == why).sum()))
        warnings.warn(f"Left out {(~kept).sum():,} of {len(records):,} records: {counts}.", stacklevel=2)
    return SiteTable(
        X, y, pd.DataFrame(centres.T, columns=axes), records[~kept].assign(left_out=reasons[~kept])
    )


def _cells_of(places: pd.DataFrame, grid: Any, crs: Any) -> np.ndarray:
    """The number of each point's cell, counted row by row, or -1."""
    east, north = places.to_numpy().T
    in_degrees = ((abs(east) <= 360) & (abs(north) <= 90)).any()
    if crs is None and is_longitude(places.columns[0]) and in_degrees and grid.crs and grid.crs.is_projected:
        crs = "EPSG:4326"
    if crs is not None:
        east, north = _projected(east, north, crs, grid.crs)
    columns, rows = np.floor(matrix_of(~grid.transform)[:2] @ [east, north, np.ones(len(east))])
    inside = (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)
    return np.where(inside, rows * grid.width + columns, -1).astype(np.int64)


def _projected(east: np.ndarray, north: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """The points in the target system, with NaN for those that have no place in it."""
    from rasterio._err import CPLE_BaseError
    from rasterio.crs import CRS
    from rasterio.warp import transform

    if not target:
        raise ValueError("The layers have no coordinate system, so the records cannot be converted to it.")
    source, points = CRS.from_user_input(source), np.full((2, len(east)), np.nan)
    pending = [np.flatnonzero(~np.isnan(east + north))]
    while pending:
        rows = pending.pop()
        try:
            points[:, rows] = transform(source, target, east[rows], north[rows])
        except CPLE_BaseError:
            # One impossible point fails the whole call.
            pending += np.array_split(rows, 2) if len(rows) > 1 else []
    return np.where(np.isfinite(points), points, np.nan)


def _read_cells(
    stack: Layers, wanted: np.ndarray, n_background: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and values of the wanted cells that have data, and of the background."""
    width = stack.grid.width
    rows, columns = np.divmod(wanted, width)
    parts = []
    background, background_values = np.empty(0, np.int64), np.empty((0, len(stack.names)))
    for window in stack.windows():
        (top, bottom), (left, right) = window.toranges()
        here = wanted[(rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)]
        if not len(here) and not n_background:
            continue
        usable, values = stack.read(window)
        cells = np.add.outer(np.arange(top, bottom) * width, np.arange(left, right)).ravel()[usable]
        recorded = np.isin(cells, here)
        parts.append((cells[recorded], values[recorded]))
        fresh = np.flatnonzero(~recorded)[_luckiest(cells[~recorded], n_background, seed)]
        background, background_values = (
            np.r_[background, cells[fresh]],
            np.r_[background_values, values[fresh]],
        )
        stay = _luckiest(background, n_background, seed)
        background, background_values = background[stay], background_values[stay]
    numbers, tables = zip(*parts, (background, background_values), strict=True)
    return np.concatenate(numbers), np.concatenate(tables)


def _luckiest(cells: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The positions of the cells with the lowest hashes: a sample that the files' layout does not affect."""
    if len(cells) <= count:
        return np.arange(len(cells))
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.argpartition(pd.util.hash_array(cells.astype(np.uint64) + salt), count)[:count]


def _reasons(places: pd.DataFrame, cells: np.ndarray, found: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Why each record is left out, or an empty string."""
    presences_first = np.argsort(~present, kind="stable")
    repeated = np.empty(len(cells), bool)
    repeated[presences_first] = pd.Index(cells[presences_first]).duplicated()
    return np.select([places.isna().any(axis=1), cells < 0, ~np.isin(cells, found), repeated], _REASONS, "")
