"""Compares two maps of a range, over the cells that both have."""

from collections.abc import Hashable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from hohkit.sdm._layers.layer import Layer, using_rasterio
from hohkit.sdm._layers.stack import Layers
from hohkit.sdm._maps.file import map_writer
from hohkit.sdm._places.grid import Grid

_BAND = "change: 0 unsuitable, 1 loss, 2 gain, 3 stays suitable"
COLUMNS = ["scenario", "model", "cells", "compared_km2", "present_km2", "future_km2"]
COLUMNS += ["loss_km2", "gain_km2", "stable_km2", "loss", "gain"]


def write_change(before: Path, after: Path, path: Path) -> pd.DataFrame | None:
    """Gives one row a band of the two, or None and no map where they share no cell."""
    with using_rasterio() as rasterio, ExitStack() as files:
        first, second = (files.enter_context(rasterio.open(each, driver="GTiff")) for each in (before, after))
        grids = [Grid.of(file).assumed() for file in (first, second)]
        layers: dict[Hashable, Layer] = {
            (period, band): Layer(str(file.name), file, band, grid, no_data=False)
            for period, (file, grid) in enumerate(zip((first, second), grids, strict=True))
            for band in file.indexes
        }
        try:
            stack = Layers(layers, layers, [])
        except ValueError:
            return None
        grid, names = stack.grid, first.descriptions
        areas, n_cells = np.zeros((len(names), 4)), 0
        with map_writer(path, grid, [_BAND], tiled=stack.tiled, maker=names[0], classes=True) as write:
            for window in stack.windows():
                usable, values = stack.read(window)
                codes = (values[:, : len(names)] + 2 * values[:, len(names) :]).T.astype(int)
                sizes = grid.square_kilometres(grid.cells_in(window)[usable])
                areas += [np.bincount(row, sizes, 4) for row in codes]
                n_cells += len(values)
                write(window, usable, codes[:1])
    if not n_cells:
        path.unlink()
        return None
    _, loss, gain, stable = areas.T
    present = np.where(loss + stable > 0, loss + stable, np.nan)
    columns = names, n_cells, areas.sum(axis=1), loss + stable, gain + stable, loss, gain, stable
    return pd.DataFrame(dict(zip(COLUMNS[1:], (*columns, loss / present, gain / present), strict=True)))
