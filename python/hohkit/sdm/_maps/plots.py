"""Pictures of maps. They are laid out in inches, so that no shape of map can push a label off the page."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize, TwoSlopeNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from hohkit._base.files import PathLike
from hohkit._render.figures import BLUE, INK, SKY, VERMILION, Picture, finish, notice, styled, wrap
from hohkit.sdm._places.axes import stretch_at
from hohkit.sdm._places.coordinates import KILOMETRES_A_DEGREE
from hohkit.sdm._places.grid import Grid

from .panels import CHANGE, OUTSIDE_BAND, RANGE, SIMILARITY, SPREAD, SUITABILITY, Panel, Pixels

_UNSUITABLE = "#E2E2E2"
#: By the value in the file.
_CLASSES = {
    RANGE: {"Unsuitable": _UNSUITABLE, "Suitable": BLUE},
    CHANGE: {"Unsuitable": _UNSUITABLE, "Loss": VERMILION, "Gain": SKY, "Stays suitable": BLUE},
}
_SCALES = {
    SUITABILITY: ("Suitability", "viridis"),
    SPREAD: ("Standard deviation", "magma_r"),
    SIMILARITY: ("Similarity (MESS)", "RdBu"),
}
#: In inches: the map's largest width and height, and the margins around it.
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 3.4, 3.8, 0.68, 0.2, 0.46, 1.16
_HATCH_PIXELS, _HATCH_PERIOD = 700, 14


@styled
def plot_panels(panels: Sequence[Panel], path: PathLike | None) -> Picture:
    files = [file for panel in panels for file in (panel.file, panel.hatched) if file]
    if missing := [file for file in files if not file.exists()]:
        return finish(notice(f"The map {missing[0]} is no longer there."), path)
    pixels = [Pixels.of(panel.file, panel.band) for panel in panels]
    sizes = [_size(each.grid) for each in pixels]
    n_columns = min(2, len(panels))
    n_rows, cell = (
        ceil(len(panels) / n_columns),
        (_LEFT + _WIDTH + _RIGHT, _TOP + max(h for _, h in sizes) + _BOTTOM),
    )
    figure = Picture(figsize=(n_columns * cell[0], n_rows * cell[1]))
    for position, (panel, cells, (width, height)) in enumerate(zip(panels, pixels, sizes, strict=True)):
        left, bottom = cell[0] * (position % n_columns), cell[1] * (n_rows - 1 - position // n_columns)
        axes = _placed(figure, left + _LEFT + (_WIDTH - width) / 2, bottom + _BOTTOM, width, height)
        image = _draw_cells(axes, cells.values, cells.grid, **_colours(panel.kind, cells.values))
        # White is the middle of that scale.
        axes.set_facecolor("#C8C8C8" if panel.kind == SIMILARITY else "white")
        keys = [Patch(color=colour, label=name) for name, colour in _CLASSES.get(panel.kind, {}).items()]
        if keys:
            _legend(figure, keys, left + cell[0] / 2, bottom + 0.46)
        else:
            bar = _placed(figure, left + _LEFT + 1.25, bottom + 0.5, _WIDTH - 1.35, 0.1)
            figure.colorbar(image, cax=bar, orientation="horizontal").outline.set_visible(False)
            bar.locator_params(nbins=4)
            bar.tick_params(labelsize=8, length=2)
            bar.text(-0.06, 0.4, _SCALES[panel.kind][0], ha="right", va="center", transform=bar.transAxes)
        if marks := _hatch(axes, panel, cells.grid) + _draw_records(axes, panel.records, cells.grid):
            _legend(figure, marks, left + cell[0] / 2, bottom + 0.16)
        _label_axes(axes, cells.grid, width)
        _draw_scale_bar(figure, cells.grid, width, left + _LEFT + _WIDTH, bottom + 0.75)
        title = wrap(panel.title, 46, 2)
        axes.set_title(title, size=9.5)
    return finish(figure, path)


def _stretch(grid: Grid) -> float:
    return stretch_at(grid.in_degrees, sum(grid.bounds[1::2]) / 2)


def _size(grid: Grid) -> tuple[float, float]:
    west, south, east, north = grid.bounds
    shape = (north - south) * _stretch(grid) / (east - west)
    return min(_WIDTH, _HEIGHT / shape), min(_HEIGHT, _WIDTH * shape)


def _placed(figure: Picture, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def _legend(figure: Picture, keys: list[Any], middle: float, height: float) -> None:
    place = tuple(np.divide([middle, height], figure.get_size_inches()))
    spacing = {"columnspacing": 1.1, "handlelength": 1.3, "handletextpad": 0.4}
    figure.legend(handles=keys, loc="center", bbox_to_anchor=place, ncols=len(keys), fontsize=8.5, **spacing)


def _colours(kind: str, values: np.ma.MaskedArray) -> dict[str, Any]:
    if classes := _CLASSES.get(kind):
        return {"cmap": ListedColormap([*classes.values()]), "norm": Normalize(-0.5, len(classes) - 0.5)}
    low, high = values.filled(0).min(), values.filled(0).max()
    norms = {
        SUITABILITY: Normalize(0, 1),
        SPREAD: Normalize(0, max(0.25, high)),
        SIMILARITY: TwoSlopeNorm(0, min(-10, low), max(10, high)),
    }
    return {"cmap": _SCALES[kind][1], "norm": norms[kind]}


def _draw_cells(axes: Axes, values: np.ndarray, grid: Grid, **style: Any) -> Any:
    place = Affine2D(grid.matrix) + axes.transData
    extent = 0, grid.width, grid.height, 0
    return axes.imshow(
        values, extent=extent, transform=place, interpolation="nearest", aspect="auto", **style
    )


def _hatch(axes: Axes, panel: Panel, grid: Grid) -> list[Any]:
    """As a picture, since outlines around scattered cells would grow without bound."""
    if not panel.hatched or (found := Pixels.of(panel.hatched, OUTSIDE_BAND)).grid.crs != grid.crs:
        return []
    if not (outside := found.values.filled(0) > 0).any():
        return []
    inches = np.array(_size(found.grid))[::-1]
    repeats = np.ceil(_HATCH_PIXELS / _WIDTH * inches / outside.shape).astype(int)
    outside = outside.repeat(repeats[0], axis=0).repeat(repeats[1], axis=1)
    rows, columns = (
        np.arange(count) * side / count for count, side in zip(outside.shape, inches, strict=True)
    )
    phase = (rows[:, None] + columns) * _HATCH_PIXELS / _WIDTH % _HATCH_PERIOD
    # A dark line beside a light one shows on any colour.
    shades = np.ma.masked_where(~outside | (phase >= 3.6), phase >= 1.8)
    _draw_cells(axes, shades, found.grid, cmap=ListedColormap([INK, "white"]), vmin=0, vmax=1)
    return [
        Patch(
            facecolor="none", edgecolor=INK, linewidth=0.5, hatch="/////", label="Outside the training range"
        )
    ]


def _draw_records(axes: Axes, records: np.ndarray | None, grid: Grid) -> list[Any]:
    if records is None or (cells := grid.cells_at(records.T)).max() < 0:
        return []
    east, north = records[cells >= 0].T
    east = (east - grid.bounds[0]) % 360 + grid.bounds[0] if grid.in_degrees else east
    size = float(np.clip(28 / len(east) ** 0.45, 1, 4.5))
    style: dict[str, Any] = {"marker": "o", "linestyle": "", "color": "white", "markeredgecolor": INK}
    axes.plot(east, north, markersize=size, markeredgewidth=size / 6, rasterized=len(east) > 1000, **style)
    return [Line2D([], [], markersize=4, markeredgewidth=0.6, label=f"Records ({len(east):,})", **style)]


def _label_axes(axes: Axes, grid: Grid, width: float) -> None:
    west, south, east, north = grid.bounds
    in_metres = not grid.in_degrees and max(map(abs, grid.bounds)) * grid.unit_kilometres < 5
    factor = 1 if grid.in_degrees else grid.unit_kilometres * (1000 if in_metres else 1)
    unit = "m" if in_metres else "km"
    names = (
        ("Longitude (°)", "Latitude (°)") if grid.in_degrees else (f"Easting ({unit})", f"Northing ({unit})")
    )
    axes.set(xlim=(west, east), ylim=(south, north), xlabel=names[0], ylabel=names[1])
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(lambda value, _: f"{round(value * factor, 6) + 0:.7g}".replace("-", "−"))
    axes.locator_params("x", nbins=max(1, int(width * 1.4)))
    axes.locator_params("y", nbins=max(1, min(4, int(_size(grid)[1] * 3))))
    axes.tick_params(labelsize=8, length=2.5)
    axes.spines[:].set(visible=True, linewidth=0.6)


def _draw_scale_bar(figure: Picture, grid: Grid, width: float, right: float, height: float) -> None:
    """Below the map, where it hides nothing. It is true in the map's middle."""
    west, south, east, north = grid.bounds
    middle = np.array([grid.height // 2 * grid.width + grid.width // 2])
    unit = grid.square_kilometres(middle)[0] ** 0.5 / grid.cell_size
    an_inch = (east - west) / width * (KILOMETRES_A_DEGREE / _stretch(grid) if grid.in_degrees else unit)
    power = 10.0 ** floor(log10(0.8 * an_inch))
    length = max(step * power for step in (1, 2, 5) if step * power <= 0.8 * an_inch)
    label = f"{length:,.0f} km" if length >= 1 else f"{1000 * length:g} m"
    if grid.in_degrees and north - south > 20:
        label += f" at {(north + south) / 2:.0f}°".replace("-", "−")
    bar = _placed(figure, right - length / an_inch, height, length / an_inch, 0.03)
    bar.set(xticks=[], yticks=[], facecolor=INK)
    bar.spines[:].set_visible(False)
    bar.text(1, 1.6, label, ha="right", va="bottom", size=7.5, transform=bar.transAxes)
