"""Pictures of an evaluation and of a map."""

from itertools import cycle
from math import cos, radians

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from sklearn.metrics import roc_curve

from hohkit._base.files import PathLike
from hohkit._render.figures import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALE,
    PALETTE,
    PURPLE,
    VERMILION,
    Picture,
    finish,
    styled,
)

from ._coordinates import in_one_piece, is_longitude
from ._learners import LEARNERS
from ._scores import scorable_folds

_LINES = dict(zip(LEARNERS, cycle([(ORANGE, "--"), (BLUE, "-"), (GREEN, "-."), (PURPLE, ":")])))


@styled
def plot_roc(predictions: pd.DataFrame, scores: pd.DataFrame, path: PathLike | None) -> Picture:
    figure = Picture(figsize=(4.8, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=PALE)
    grid, folds = np.linspace(0, 1, 401), list(scorable_folds(predictions))
    for model, rows in scores.groupby("model", sort=False):
        curves = [np.interp(grid, *roc_curve(fold["present"], fold[model])[:2]) for fold in folds]
        colour, dashes = _LINES[model]
        label = f"{model}, AUC {rows['auc'].iloc[0]:.3f}"
        axes.plot([0, *grid], [0, *np.mean(curves, axis=0)], color=colour, linestyle=dashes, label=label)
        axes.scatter(1 - rows["specificity"], rows["sensitivity"], color=colour, edgecolor="white", zorder=3)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(loc="lower right")
    return finish(figure, path)


@styled
def plot_sites(
    coordinates: pd.DataFrame, present: np.ndarray, held_out: pd.DataFrame | None, path: PathLike | None
) -> Picture:
    """`held_out` has each site's `suitability` and `fold`."""
    coordinates = in_one_piece(coordinates)
    east, north = coordinates.to_numpy().T
    stretch = _stretch(is_longitude(coordinates.columns[0]), coordinates.iloc[:, 1].mean())
    extent = coordinates.max() - coordinates.min()
    shape = extent.iloc[1] * stretch / extent.iloc[0] if extent.iloc[0] > 0 else 1
    n_panels = 1 if held_out is None else 3
    width = 6.5 if held_out is None else 3.3
    figure = Picture(figsize=(width * n_panels, 1.3 + width * np.clip(shape, 0.3, 1.3)), layout="constrained")
    panels = figure.subplots(1, n_panels, sharex=True, sharey=True, squeeze=False)[0]
    dots = {"s": _dot_size(len(east), width), "linewidths": 0, "rasterized": len(east) > 500}
    panels[0].scatter(east[~present], north[~present], color="#BBBBBB", **dots)
    panels[0].scatter(
        east[present], north[present], color=VERMILION, **dots | {"s": _dot_size(present.sum(), width)}
    )
    key = [Patch(color=VERMILION, label="Presence"), Patch(color="#BBBBBB", label="Absence or background")]
    figure.legend(handles=key, loc="outside lower left", ncols=2)
    panels[0].set(title="Sites", ylabel=str(coordinates.columns[1]))
    if held_out is not None:
        shown = panels[1].scatter(
            east, north, c=held_out["suitability"], vmin=0, vmax=1, cmap="viridis", **dots
        )
        figure.colorbar(shown, cax=panels[1].inset_axes((1.02, 0, 0.03, 1)))
        panels[1].set_title("Held-out suitability")
        panels[2].scatter(east, north, c=np.take(PALETTE, held_out["fold"], mode="wrap"), **dots)
        panels[2].set_title("Folds")
    for axes in panels:
        axes.set_xlabel(str(coordinates.columns[0]))
        _as_map(axes, stretch)
    return finish(figure, path)


@styled
def plot_map(
    suitability: np.ma.MaskedArray,
    outside: np.ma.MaskedArray | None,
    extent: tuple[float, float, float, float],
    geographic: bool,
    path: PathLike | None,
) -> Picture:
    left, right, bottom, top = extent
    stretch = _stretch(geographic, (bottom + top) / 2)
    shape = np.clip(abs((top - bottom) / (right - left)) * stretch, 0.3, 1.3)
    figure = Picture(figsize=(7, 0.9 + 5.5 * shape), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(suitability, vmin=0, vmax=1, cmap="viridis", extent=extent, interpolation="nearest")
    figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.03, 1)), label="Suitability")
    if outside is not None and outside.filled(0).any():
        marks = np.ma.masked_equal(outside.filled(0), 0)
        axes.imshow(marks, cmap=ListedColormap([VERMILION]), extent=extent, interpolation="nearest")
        key = Patch(color=VERMILION, label="Outside the training range")
        figure.legend(handles=[key], loc="outside lower left", labelcolor=INK)
    _as_map(axes, stretch)
    return finish(figure, path)


def _dot_size(count: int, width: float) -> float:
    return float(np.clip(width**2 * 35 / count**0.6, 1.5, 25))


def _stretch(geographic: bool, latitude: float) -> float:
    """How much longer a unit is northwards than eastwards."""
    return 1 / cos(radians(latitude)) if geographic and abs(latitude) < 85 else 1


def _as_map(axes: Axes, stretch: float) -> None:
    axes.set_aspect(stretch)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=7, colors=GREY)
