"""Pictures of an evaluation."""

from itertools import cycle

import numpy as np
from matplotlib.patches import Patch

from hohkit._base.files import PathLike
from hohkit._render.figures import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    PALETTE,
    PURPLE,
    VERMILION,
    Picture,
    finish,
    styled,
)
from hohkit.sdm._places.axes import as_map, stretch_at
from hohkit.sdm._places.coordinates import in_one_piece, is_longitude

from .learners import LEARNERS
from .scored import Scored

_LINES = dict(zip(LEARNERS, cycle([(ORANGE, "--"), (BLUE, "-"), (GREEN, "-."), (PURPLE, ":")])))


@styled
def plot_roc(scored: Scored, path: PathLike | None) -> Picture:
    figure = Picture(figsize=(4.8, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=PALE)
    roc = scored.tally.roc
    for model, rows in scored.scores.groupby("model", sort=False):
        colour, dashes = _LINES[model]
        label = f"{model}, AUC {rows['auc'].iloc[0]:.3f}"
        axes.plot([0, *roc.index], [0, *roc[model]], color=colour, linestyle=dashes, label=label)
        axes.scatter(1 - rows["specificity"], rows["sensitivity"], color=colour, edgecolor="white", zorder=3)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(loc="lower right")
    return finish(figure, path)


@styled
def plot_sites(scored: Scored, path: PathLike | None) -> Picture:
    if not (rows := scored.rows) or rows.coordinates is None:
        raise ValueError("A map of the sites needs coordinates. Give them to evaluate().")
    coordinates, present = in_one_piece(rows.coordinates), rows.present
    held_out = rows.predictions if "folds" in scored.settings else None
    east, north = coordinates.to_numpy().T
    stretch = stretch_at(is_longitude(coordinates.columns[0]), coordinates.iloc[:, 1].mean())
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
            east, north, c=held_out[scored.best], vmin=0, vmax=1, cmap="viridis", **dots
        )
        figure.colorbar(shown, cax=panels[1].inset_axes((1.02, 0, 0.03, 1)))
        panels[1].set_title("Held-out suitability")
        panels[2].scatter(east, north, c=np.take(PALETTE, held_out["fold"], mode="wrap"), **dots)
        panels[2].set_title("Folds")
    for axes in panels:
        axes.set_xlabel(str(coordinates.columns[0]))
        as_map(axes, stretch)
    return finish(figure, path)


def _dot_size(count: int, width: float) -> float:
    return float(np.clip(width**2 * 35 / count**0.6, 1.5, 25))
