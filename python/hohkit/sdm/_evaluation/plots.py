"""Pictures of an evaluation."""

from itertools import cycle

import numpy as np
from matplotlib.patches import Patch

from hohkit._base.files import PathLike
from hohkit._base.words import p_text
from hohkit._render.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALE,
    PALETTE,
    PURPLE,
    VERMILION,
    Picture,
    finish,
    styled,
)
from hohkit._render.labels import short_labels
from hohkit.sdm._places.axes import as_map, stretch_at
from hohkit.sdm._places.coordinates import in_one_piece, is_longitude

from .learners import LEARNERS
from .scored import Scored

_LINES = dict(zip(LEARNERS, cycle([(GREY, ":"), (PURPLE, "-."), (GREEN, "--"), (ORANGE, ":"), (BLUE, "-")])))
_MOST_SETS = 15


@styled
def plot_roc(scored: Scored, path: PathLike | None) -> Picture:
    figure = Picture(figsize=(4.2, 4.1), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=PALE)
    roc = scored.tally.roc
    for model, rows in scored.scores.groupby("model", sort=False):
        colour, dashes = _LINES[model]
        label = f"{model}, AUC {rows['auc'].iloc[0]:.3f}"
        axes.plot([0, *roc.index], [0, *roc[model]], color=colour, linestyle=dashes, label=label)
        axes.scatter(1 - rows["specificity"], rows["sensitivity"], color=colour, edgecolor="white", zorder=3)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(loc="lower right", fontsize=8)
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
    width = 4.6 if held_out is None else 2.5
    figure = Picture(
        figsize=(width * n_panels, 1.1 + 0.85 * width * np.clip(shape, 0.3, 1.3)), layout="compressed"
    )
    panels = figure.subplots(1, n_panels, sharex=True, sharey=True, squeeze=False)[0]
    dots = {"s": _dot_size(len(east), width), "linewidths": 0, "rasterized": len(east) > 500}
    panels[0].scatter(east[~present], north[~present], color="#BBBBBB", **dots)
    panels[0].scatter(
        east[present], north[present], color=VERMILION, **dots | {"s": _dot_size(present.sum(), width)}
    )
    key = [
        Patch(color=VERMILION, label="Presences"),
        Patch(color="#BBBBBB", label=scored.tally.others.capitalize()),
    ]
    figure.legend(handles=key, loc="outside lower left", ncols=2)
    panels[0].set(title="Sites", ylabel=str(coordinates.columns[1]))
    if held_out is not None:
        shown = panels[1].scatter(
            east, north, c=held_out[scored.best], vmin=0, vmax=1, cmap="viridis", **dots
        )
        figure.colorbar(shown, ax=panels[1], aspect=15, ticks=[0, 0.5, 1])
        panels[1].set_title("Held-out suitability")
        panels[2].scatter(east, north, c=np.take(PALETTE, held_out["fold"], mode="wrap"), **dots)
        panels[2].set_title("Folds")
    for axes in panels:
        axes.set_xlabel(str(coordinates.columns[0]))
        as_map(axes, stretch)
    return finish(figure, path)


@styled
def plot_importance(scored: Scored, path: PathLike | None) -> Picture:
    if not len(table := scored.importance):
        raise ValueError("This evaluation was saved without importances. Run it again for them.")
    shown = table[:_MOST_SETS][::-1]
    labels = short_labels(shown["predictors"], 26, 2)
    figure = Picture(figsize=(4.6, 0.9 + 0.32 * len(shown)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(shown))
    axes.axvline(0, color=PALE, zorder=0)
    axes.barh(rows, shown["importance"], 0.6, xerr=shown["standard_error"].fillna(0), color=BLUE, ecolor=GREY)
    axes.set_yticks(rows, labels)
    axes.locator_params("x", nbins=4)
    axes.set_xlabel("Held-out AUC lost" + " (± s.e.)" * bool(shown["standard_error"].notna().any()))
    if len(shown) < len(table):
        axes.set_title(f"The {len(shown)} largest of {len(table)}", size=8, color=GREY)
    return finish(figure, path)


@styled
def plot_null_species(scored: Scored, path: PathLike | None) -> Picture:
    if not (null := scored.null):
        raise ValueError("There was no test against null species. It needs coordinates.")
    figure = Picture(figsize=(4.4, 2.7), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, areas, title in zip(panels, null.areas.T, ("Overall", "Within regions"), strict=True):
        bars = axes.hist(areas[1:], 14, color="#BBBBBB")[2][0]
        line = axes.axvline(areas[0], color=VERMILION, linewidth=2)
        axes.set(xlabel="Held-out AUC", title=title)
        axes.locator_params(nbins=4)
    panels[0].set_ylabel("Null species")
    labels = ["Null species", f"This species, {p_text(null.p_value)}"]
    figure.legend([bars, line], labels, loc="outside lower center", ncols=2)
    return finish(figure, path)


def _dot_size(count: int, width: float) -> float:
    return float(np.clip(width**2 * 35 / count**0.6, 1.5, 25))
