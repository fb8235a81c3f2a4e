"""Every row's Shapley value for each of the leading features."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._data.columns import ColumnType
from hohkit._render.figures import BLUE, GREEN, GREY, INK, PALE, VERMILION, Picture, finish, styled
from hohkit._render.labels import short_labels

from ..attribution import Attribution
from ..rows import Rows
from .common import TEXT, WIDTH, axis_title, nothing_to_draw

_MOST_ROWS = 3000
_SLOTS = 110
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("value", [BLUE, "#C9B8CF", VERMILION])
_UNRANKED = {"category": GREEN, "missing": INK}


@styled
def draw_beeswarm(found: Attribution, output: int, top: int, path: PathLike | None) -> Picture:
    if not (features := found.leading(output, top)):
        return finish(nothing_to_draw(), path)
    labels = short_labels(found.names(features), 28, 2)
    pitch = 0.29 if any("\n" in label for label in labels) else 0.25
    figure = Picture(figsize=(WIDTH, 1.15 + pitch * max(len(features), 2)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels, linespacing=0.95)
    axes.set_ylim(len(labels) - 0.45, -0.55)
    axes.tick_params(labelsize=TEXT, left=False)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if isinstance(found.source, Rows):
        _draw_points(figure, axes, found.source, output, features)
        start = "Shapley value"
    else:
        axes.barh(range(len(labels)), found.importances[output, features], height=0.62, color=BLUE)
        start = "Mean absolute Shapley value"
    axes.set_xlabel(f"{start}\n({axis_title(found, output, '', 38)})")
    return finish(figure, path)


def _draw_points(figure: Picture, axes: Axes, rows: Rows, output: int, features: list[int]) -> None:
    # In a random order, so that no colour hides another.
    shown = np.random.default_rng(rows.seed).permutation(len(rows.labels))[:_MOST_ROWS]
    values = rows.cells[output, features][:, shown]
    slots = np.round((values - values.min()) / (np.ptp(values) or 1) * _SLOTS)
    heights = np.arange(len(features))[:, None] + [_offsets(own) for own in slots]
    raw = [(column[shown], type_) for column, type_ in map(rows.raw_values, features)]
    axes.axvline(0, color=GREY, linewidth=0.7, zorder=1)
    axes.grid(axis="y", color=PALE, linewidth=0.5, linestyle=":")
    axes.set_axisbelow(True)
    axes.scatter(
        values.ravel(),
        heights.ravel(),
        s=float(np.clip(160 / np.sqrt(len(shown)), 4, 20)),
        c=np.concatenate([_colours(*column) for column in raw]),
        linewidths=0,
        zorder=2,
        rasterized=values.size > 1000,
    )
    if len(shown) < len(rows.labels):
        axes.set_title(f"{len(shown):,} of {len(rows.labels):,} rows", loc="left", fontsize=TEXT, color=GREY)
    present = {
        "category": any(type_.kind == "category" for _, type_ in raw),
        "missing": any(np.isnan(column).any() for column, _ in raw),
    }
    keys = [
        Line2D([], [], color=_UNRANKED[name], marker="o", ms=4, ls="", label=name)
        for name in present
        if present[name]
    ]
    if keys:
        figure.legend(
            handles=keys, loc="outside lower right", ncols=2, fontsize=TEXT, handletextpad=0, borderpad=0
        )
    if any(type_.kind != "category" for _, type_ in raw):
        colours = ScalarMappable(cmap=_LOW_TO_HIGH)
        bar = figure.colorbar(
            colours, ax=axes, location="top", shrink=0.55, aspect=22, fraction=0.5, pad=0.01, ticks=[]
        )
        bar.outline.set_visible(False)
        bar.ax.set_title("The feature's value", fontsize=TEXT, pad=3)
        for text, x, side in ("low ", 0, "right"), (" high", 1, "left"):
            bar.ax.text(x, 0.5, text, ha=side, va="center", fontsize=TEXT, transform=bar.ax.transAxes)


def _offsets(slots: np.ndarray) -> np.ndarray:
    """Spreads the points of each slot evenly, over a height that grows with the root of their number."""
    groups = pd.Series(slots).groupby(slots)
    ranks, sizes = groups.cumcount().to_numpy(), groups.transform("size").to_numpy()
    reach = 0.4 * np.sqrt((sizes - 1) / max(sizes.max() - 1, 12))
    # The golden ratio keeps the points that are drawn last from gathering on one side.
    places = np.where(sizes > 12, ranks * 0.618034 % 1, ranks / np.maximum(sizes - 1, 1))
    return reach * (2 * places - 1)


def _colours(column: np.ndarray, type_: ColumnType) -> np.ndarray:
    """By rank among the distinct values, so that the few rows that have a taxon get all the colours."""
    colours = np.tile(to_rgba(_UNRANKED["missing"]), (len(column), 1))
    known = ~np.isnan(column)
    distinct, ranks = np.unique(column[known], return_inverse=True)
    shades = ranks / (len(distinct) - 1) if len(distinct) > 1 else ranks + 0.5
    colours[known] = to_rgba(_UNRANKED["category"]) if type_.kind == "category" else _LOW_TO_HIGH(shades)
    return colours
