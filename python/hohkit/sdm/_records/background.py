"""Draws background cells, evenly by area or by effort, in one pass over the windows."""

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
        self._seed = seed
        self._keys, self._cells, self._values = np.empty(0), np.empty(0, np.int64), np.empty((0, n_layers))

    def offer(self, cells: np.ndarray, values: np.ndarray, free: np.ndarray) -> None:
        self._n_offered, self._n_free = self._n_offered + len(free), self._n_free + int(free.sum())
        keys = _uniform(cells, self._seed)
        # No area is above 1, so most cells are out before theirs is known.
        bar = self._keys.max(initial=0) if len(self._keys) == self._count else np.inf
        rows = np.flatnonzero(free & (keys < bar))
        keys = keys[rows] / self._grid.areas(cells[rows])
        best = _lowest(keys, self._count)
        keys, rows = np.r_[self._keys, keys[best]], rows[best]
        stay = _lowest(keys, self._count)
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


class Effort:
    """Draws cells in proportion to a weight, the heavier ones several times.

    The cells with the lowest keys stand in for all, with the weights of Duffield's priority sampling.
    """

    def __init__(self, count: int, n_layers: int, seed: int) -> None:
        self._count, self._seed = count, seed + 1
        self._kept = [np.empty(0), np.empty(0), np.empty(0, np.int64), np.empty((0, n_layers))]

    def offer(self, cells: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
        if (weights < 0).any():
            raise ValueError("The layer of effort has negative values. Give counts, or hours, or the like.")
        rows = np.flatnonzero(weights > 0)
        keys = _uniform(cells[rows], self._seed) / weights[rows]
        best = _lowest(keys, self._count)
        new = keys[best], weights[rows[best]], cells[rows[best]], values[rows[best]]
        joined = [np.concatenate(pair) for pair in zip(self._kept, new, strict=True)]
        stay = _lowest(joined[0], self._count)
        self._kept = [part[stay] for part in joined]

    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        keys, weights, cells, values = (part[self._kept[2].argsort()] for part in self._kept)
        if not len(keys):
            raise ValueError("The layer of effort is 0 or empty wherever the other layers have data.")
        ends = np.cumsum(np.maximum(weights, 1 / keys.max()) if len(keys) == self._count else weights)
        rows = ends.searchsorted((np.arange(self._count) + 0.5) / self._count * ends[-1])
        return cells[rows], values[rows]


def _uniform(cells: np.ndarray, seed: int) -> np.ndarray:
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return pd.util.hash_array(cells.astype(np.uint64) + salt) / 2.0**64


def _lowest(keys: np.ndarray, count: int) -> np.ndarray:
    return np.arange(len(keys)) if len(keys) <= count else np.argpartition(keys, count)[:count]
