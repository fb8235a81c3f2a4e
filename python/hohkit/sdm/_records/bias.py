"""Limits sites to where the species could have been recorded, and thins them."""

from typing import Any

import numpy as np

from hohkit.sdm._places.area import Area
from hohkit.sdm._places.grid import Grid


class Region:
    """The cells in a study area, if there is one, and within `buffer` km of a record, if that is given."""

    def __init__(self, grid: Grid, area: Area | None, buffer: float | None, records: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self._grid, self._area, self._buffer = grid, area, buffer
        self._records = KDTree(_kilometres(grid, np.unique(records[records >= 0]))) if buffer else None

    def holds(self, cells: np.ndarray, in_area: np.ndarray | None = None) -> np.ndarray:
        if in_area is None and self._area:
            in_area = self._area.holds(self._grid.centres(cells))
        inside = np.ones(len(cells), bool) if in_area is None else in_area.copy()
        if self._records:
            places = _kilometres(self._grid, cells[inside])
            inside[inside] = np.isfinite(self._records.query(places, distance_upper_bound=self._buffer)[0])
        return inside

    def covers(self, window: Any, usable: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """`holds`, but faster, for the usable cells of a window."""
        return self.holds(cells, self._area.covers(window)[usable] if self._area else None)


def too_close(grid: Grid, cells: np.ndarray, kilometres: float, seed: int) -> np.ndarray:
    """In a random order, each cell that stays removes those within this distance."""
    from scipy.spatial import KDTree

    places, order = _kilometres(grid, cells), np.argsort(cells)
    tree, removed = KDTree(places), np.zeros(len(cells), bool)
    for row in np.random.default_rng(seed).permutation(order):
        if not removed[row]:
            removed[tree.query_ball_point(places[row], kilometres * (1 - 1e-9))] = True
            removed[row] = False
    return removed


def _kilometres(grid: Grid, cells: np.ndarray) -> np.ndarray:
    # A cell in the corner of a world map may lie off the earth.
    return np.nan_to_num(grid.in_kilometres(grid.centres(cells)))
