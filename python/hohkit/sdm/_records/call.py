"""From records and layers to a table of presences and background cells."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list, require_integer, require_number, seed_of
from hohkit._base.files import PathLike
from hohkit._data.sites import Sites, with_singles
from hohkit.sdm._ensemble.target_group import FEWEST_SITES
from hohkit.sdm._layers.files import LayerSource
from hohkit.sdm._layers.stack import Layers, NoData, open_layers
from hohkit.sdm._places.area import Area
from hohkit.sdm._places.coordinates import are_compact, coordinate_pairs
from hohkit.sdm._places.grid import Grid, converted

from .absences import Sightings
from .background import Background, Effort
from .bias import Region, too_close
from .downloads import not_wild, vagueness_notes
from .placing import as_records, cells_of, places_of, read_cells, require_a_fit, systems_of, unplaced
from .table import SiteRows, SiteTable
from .tables import species_column

_MOST_BACKGROUND = 10_000_000
_TARGET, _POINTS = "target-group record", "background point"


def site_table(
    records: Any,
    layers: LayerSource,
    *,
    coordinates: Any = "auto",
    crs: Any = None,
    n_background: int = 10_000,
    target_group: Any = None,
    effort: PathLike | None = None,
    background: Any = None,
    area: Any = None,
    buffer: float | None = None,
    thin: float | None = None,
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
    records : frame or GeoDataFrame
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
    target_group : frame, optional
        The records of similar species, which show where people looked. Their cells become the table's
        `target_group`.
    effort : file or name of a layer, optional
        How much people looked in each cell. Cells drawn by it become the table's `target_group`.
    background : frame, optional
        Points to use in place of random cells.
    area : file of polygons, GeoDataFrame or geometry, optional
        Use only the records and cells within it.
    buffer : float, optional
        Take background only within so many km of a record.
    thin : float, optional
        Keep records, and the target group's, at least so many km apart.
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
    buffer, thin = (
        None if value is None else require_number(name, value, 0, above=True)
        for name, value in (("buffer", buffer), ("thin", thin))
    )
    if target_group is not None and effort is not None:
        raise ValueError("target_group= and effort= both say where people looked. Give one of them.")
    records, seed, categorical = as_records(records, "records"), seed_of(random_state), as_list(categorical)
    places = places_of(records, coordinates)
    axes = [*places.columns, *(name for pair in coordinate_pairs(records.columns) for name in pair)]
    codes = Sites.of(
        records.drop(columns=axes, errors="ignore"), np.ones(len(records), bool), groups, by_name=True
    )
    stands_in = any(given is not None for given in (target_group, effort, background))
    seen = Sightings.of(records, response, positive, others=[*axes, *codes.codes], has_background=stands_in)
    if seen.is_survey and buffer:
        raise ValueError("buffer= limits the background, but these records have absences in its place.")

    with open_layers(layers, names, categorical, no_data, effort) as stack:
        grid, system, guesses = systems_of(stack.grid, places, crs)
        outline = None if area is None else Area.of(area, grid)
        cells = grid.cells_at(places.to_numpy().T, system)
        reasons = _faults(records, places, seen, cells, grid, system, outline)
        further = {
            what: cells_of(given, what, grid, coordinates, crs)
            for what, given in ((_TARGET, target_group), (_POINTS, background))
            if given is not None
        }
        count = 0 if seen.is_survey or background is not None else n_background
        region = Region(grid, outline, buffer, cells[reasons == ""])
        draw = _Draw(
            stack,
            region,
            cells[reasons == ""],
            Background(grid, count, len(stack.names), seed) if count else None,
            Effort(n_background, len(stack.names), seed) if stack.aside else None,
        )
        wanted = np.concatenate([cells, *(found for found, _ in further.values())])
        known = read_cells(stack, wanted, draw.visit if draw.even or draw.by_effort else None)
        if np.isin(cells, known.index).sum() <= len(places.dropna()) / 2:
            require_a_fit(stack, grid, places, system)
    _mark_the_rest(reasons, cells, known.index, seen)
    for side in (seen.present, ~seen.present) if thin else ():
        left = np.flatnonzero(side & (reasons == ""))
        reasons[left[too_close(grid, cells[left], thin or 0, seed)]] = f"within {thin:g} km of another"
    kept = reasons == ""
    notes = [*filter(None, [seen.note]), *stack.notes, *guesses, *_record_notes(records, seen, reasons)]
    notes += vagueness_notes(records[kept], grid, cells[kept])
    if not (kept & seen.present).any():
        raise ValueError(f"No record of the species is left. {notes[-1]}")
    if (buffer or thin) and not grid.crs:
        notes.append("The layers name no coordinate system, and were taken to be in metres.")

    chosen = {what: _usable(what, *found, known.index, region, notes) for what, found in further.items()}
    others, target = known.loc[chosen.get(_POINTS, [])], None
    if draw.even:
        others = _by_cell(draw.even, stack)
        if others.empty:
            raise ValueError("No cell is left for the background. Use finer layers, or a larger area.")
    if draw.by_effort:
        target = _by_cell(draw.by_effort, stack)
    elif _TARGET in chosen:
        target = known.loc[_target_cells(chosen[_TARGET], draw.recorded, cells[kept], grid, thin, seed)]
    table = pd.concat([known.loc[cells[kept]], others, target])
    X, centres, size = _typed(table, categorical), _centres(grid, table.index), kept.sum() + len(others)

    sites = codes.groups and codes.groups.take(kept)
    if sites and not (
        (sites.repeats or seen.is_survey) and (groups is not None or are_compact(sites, places[kept]))
    ):
        sites = None
    for note in notes:
        warnings.warn(note, stacklevel=2)
    rows = SiteRows(
        X[:size],
        pd.Series(np.r_[seen.present[kept], np.zeros(len(others), int)], name=seen.response),
        centres[:size],
        records[~kept].assign(left_out=reasons[~kept]),
        with_singles(sites, len(others)) if sites else None,
        None
        if target is None
        else pd.concat([centres.drop(columns=X.columns, errors="ignore"), X], axis=1)[size:].reset_index(
            drop=True
        ),
    )
    unit = grid.unit_kilometres if grid.crs and grid.crs.is_projected else None
    return SiteTable(rows, notes, not seen.is_survey, unit)


@dataclass(frozen=True, eq=False)
class _Draw:
    stack: Layers
    region: Region
    recorded: np.ndarray
    even: Background | None
    by_effort: Effort | None

    def visit(self, window: Any, usable: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        inside = self.region.covers(window, usable, cells)
        if not inside.all():
            cells, values = cells[inside], values[inside]
        if self.even:
            self.even.offer(cells, values, ~np.isin(cells, self.recorded))
        if self.by_effort:
            self.by_effort.offer(cells, values, self.stack.read_aside(window)[usable][inside])


def _faults(
    records: pd.DataFrame,
    places: pd.DataFrame,
    seen: Sightings,
    cells: np.ndarray,
    grid: Grid,
    crs: Any,
    area: Area | None,
) -> np.ndarray:
    """Why each record is left out before any cell is read, or an empty string."""
    faults = {
        "without a response": seen.blank,
        "marked absent": ~(seen.present | seen.is_survey),
        "without coordinates": places.isna().any(axis=1).to_numpy(),
        "at (0, 0)": unplaced(places, grid, crs),
        "fossil or captive": not_wild(records),
        "outside the layers": cells < 0,
    }
    if area:
        points = places.to_numpy().T
        faults["outside the study area"] = ~area.holds(converted(points, crs, grid.crs) if crs else points)
    return np.select(list(faults.values()), list(faults), "").astype(object)


def _mark_the_rest(reasons: np.ndarray, cells: np.ndarray, known: pd.Index, seen: Sightings) -> None:
    reasons[(reasons == "") & ~np.isin(cells, known)] = "on a cell without data"
    presences_first = np.lexsort([~seen.present, reasons != ""])[: (reasons == "").sum()]
    reasons[presences_first[pd.Index(cells[presences_first]).duplicated()]] = "in the same cell as another"


def _record_notes(records: pd.DataFrame, seen: Sightings, reasons: np.ndarray) -> list[str]:
    notes, named = [], species_column(records)
    if named is not None and named != seen.response and records[named].nunique() > 1:
        notes.append(f"The records of {records[named].nunique():,} species in {named!r} were pooled.")
    if len(counts := pd.Series(reasons[reasons != ""]).value_counts()):
        causes = ", ".join(f"{count:,} {why}" for why, count in counts.items())
        notes.append(f"Left out {counts.sum():,} of {len(records):,} records: {causes}.")
    return notes


def _usable(
    what: str, cells: np.ndarray, n_unplaced: int, known: pd.Index, region: Region, notes: list[str]
) -> np.ndarray:
    """The cells of further points that have data and lie in the region."""
    usable = cells[np.isin(cells, known)]
    usable = usable[region.holds(usable)]
    if len(usable) < len(cells):
        unknown = f", {n_unplaced:,} of them at (0, 0)" if n_unplaced else ""
        notes.append(
            f"Left out {len(cells) - len(usable):,} of {len(cells):,} {what}s, as they are not on a cell "
            f"with data in the area{unknown}."
        )
    if not len(usable):
        raise ValueError(f"No {what} lies on a cell with data in the area. Check their coordinates.")
    return usable


def _target_cells(
    cells: np.ndarray, recorded: np.ndarray, kept: np.ndarray, grid: Grid, thin: float | None, seed: int
) -> np.ndarray:
    """Where the species itself was found, people looked as well."""
    if (count := len(np.setdiff1d(cells, recorded))) < FEWEST_SITES:
        raise ValueError(
            f"The target group has {count} cells beyond the species' own, and needs {FEWEST_SITES}. It "
            "should hold the records of other species."
        )
    cells = np.union1d(cells, kept)
    return cells[~too_close(grid, cells, thin, seed)] if thin else cells


def _by_cell(drawer: Background | Effort, stack: Layers) -> pd.DataFrame:
    cells, values = drawer.drawn()
    return pd.DataFrame(values, cells, stack.names).sort_index()


def _typed(table: pd.DataFrame, categorical: Sequence[str]) -> pd.DataFrame:
    X = table.reset_index(drop=True)
    for name in categorical:
        X[name] = (X[name].astype(int) if (X[name] % 1 == 0).all() else X[name]).astype("category")
    return X


def _centres(grid: Grid, cells: pd.Index) -> pd.DataFrame:
    names = ["longitude", "latitude"] if grid.in_degrees else ["x", "y"]
    return pd.DataFrame(grid.centres(cells.to_numpy(np.int64)).T, columns=names)
