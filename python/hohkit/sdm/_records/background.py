"""Draws background cells evenly by area, in one pass over the windows."""

import numpy as np
import pandas as pd

from hohkit.sdm._places.grid import Grid

#: Cells whose areas are within this of each other may all be taken, if there are too few to choose from.
_ALIKE = 0.8
#: Above this share of cells with a record, it matters that a cell counts only once.
_CROWDED = 0.1


class Background:
    """Keeps the cells with the lowest keys: a hash of the cell's number, divided by its area.

    That is Ohlsson's sequential Poisson sampling, and the layout of the files does not affect it.
    """

    def __init__(self, grid: Grid, count: int, n_layers: int, seed: int) -> None:
        self._grid, self._count = grid, count
        self._n_offered = self._n_free = 0
        self._salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        self._keys, self._cells, self._values = np.empty(0), np.empty(0, np.int64), np.empty((0, n_layers))

    def offer(self, cells: np.ndarray, values: np.ndarray, free: np.ndarray) -> None:
        self._n_offered, self._n_free = self._n_offered + len(free), self._n_free + int(free.sum())
        keys = pd.util.hash_array(cells.astype(np.uint64) + self._salt) / 2.0**64
        # No area is above 1, so most cells are out before theirs is known.
        bar = self._keys.max(initial=0) if len(self._keys) == self._count else np.inf
        rows = np.flatnonzero(free & (keys < bar))
        keys = keys[rows] / self._grid.areas(cells[rows])
        best = self._lowest(keys)
        keys, rows = np.r_[self._keys, keys[best]], rows[best]
        stay = self._lowest(keys)
        self._keys, self._cells = keys[stay], np.r_[self._cells, cells[rows]][stay]
        self._values = np.r_[self._values, values[rows]][stay]

    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells and their values."""
        areas = self._grid.areas(self._cells)
        if not len(areas) or areas.min() >= _ALIKE * areas.max():
            return self._cells, self._values
        # Once the largest cells run out, more would favour the small ones.
        limit = np.full(len(areas), min(self._keys.max(), 1 / areas.max()))
        if (free := self._n_free / self._n_offered) < 1 - _CROWDED:
            # Records that fall evenly by area leave a cell free at odds of 1 to exp(density × area) − 1.
            excess = np.expm1(-np.log(free) * areas / areas.mean()) / areas
            limit *= excess / excess.max()
        even = self._keys <= limit
        return self._cells[even], self._values[even]

    def _lowest(self, keys: np.ndarray) -> np.ndarray:
        count = self._count
        return np.arange(len(keys)) if len(keys) <= count else np.argpartition(keys, count)[:count]
