"""A fitted tree as a picture: its boxes on the left, and a panel on one scale for all leaves on the right."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hohkit import _diagram as diagram
from hohkit._diagram import LINE, MARGIN, PAD, SIZE, Card
from hohkit._figures import BLUE, INK, PALE, PALETTE, SKY, Picture, finish, styled
from hohkit._files import PathLike

from .rules import describe

_BOX_WIDTH, _PANEL_WIDTH, _PANEL_GAP = 136.0, 150.0, 26.0
_BAR, _CURVE = 12.0, 42.0
_MOST_PANELS, _MOST_ORDERED_CLASSES, _MOST_STEPS = 6, 12, 400
_QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95

#: By leaf, how far down the page its row's middle lies.
Rows = dict[int, float]


@dataclass(frozen=True)
class _Panels:
    titles: list[str]
    painters: list[Callable[[Axes, Rows], None]]
    legend: dict[str, str]
    caption: str = ""
    row_height: float = 0.0


@styled
def plot_tree(tree: Any, path: PathLike | None) -> Picture:
    panels = {"numbers": _box_panels, "survival": _curve_panels}.get(tree._response.kind, _class_panels)(tree)
    cards = [
        Card(
            node.parent,
            f"[{at}] {node.label}",
            [", ".join(filter(None, [node.size, node.outcome]))],
            node.split,
            row_height=panels.row_height,
        )
        for at, node in enumerate(describe(tree))
    ]
    titles = diagram.wrapped_apart(panels.titles, _PANEL_WIDTH, bold=True, most_lines=3)
    top = MARGIN + LINE * (max(map(len, titles)) + 2)
    layout = diagram.lay_out(cards, _BOX_WIDTH, top + PAD)
    bottom = layout.bottom + PAD
    lefts = layout.right + _PANEL_GAP + (_PANEL_WIDTH + _PANEL_GAP) * np.arange(len(titles))
    width = lefts[-1] + _PANEL_WIDTH + _PANEL_GAP
    room, foot = width - 2 * MARGIN, bottom + 2 * LINE
    caption = diagram.wrapped(panels.caption, room)
    legend_width, legend = diagram.legend_size(list(panels.legend), room)
    height = foot + legend + LINE * len(caption) + MARGIN
    figure, page = diagram.page(width, height)
    diagram.draw_boxes(page, layout)
    diagram.draw_legend(page, panels.legend, min(lefts[0], width - MARGIN - legend_width), foot, room)
    diagram.write(page, MARGIN, foot + legend, caption)
    leaves = {at: box for at, box in enumerate(layout.boxes) if not box.children}
    leaders = [[(box.right, box.middle), (lefts[0] - 14, box.middle)] for box in leaves.values()]
    page.add_collection(
        LineCollection(leaders, colors="#AAAAAA", linewidths=0.6, linestyles=":"), autolim=False
    )
    for left, title, paint in zip(lefts, titles, panels.painters, strict=True):
        diagram.write(page, left + _PANEL_WIDTH / 2, MARGIN, title, ha="center", weight="bold")
        axes = figure.add_axes(
            (left / width, 1 - bottom / height, _PANEL_WIDTH / width, (bottom - top) / height)
        )
        axes.set(yticks=[], ylim=(bottom, top), axisbelow=True)
        axes.spines[["left", "top"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.get_offset_text().set_fontsize(SIZE)
        axes.tick_params(labelsize=SIZE, labeltop=True, length=2, pad=2)
        axes.grid(axis="x", color=PALE, lw=0.5)
        paint(axes, {at: box.middle for at, box in leaves.items()})
    return finish(figure, path)


def _class_panels(tree: Any) -> _Panels:
    order = tree._response.class_order
    names, shares = list(map(str, tree._response.classes[order])), tree._shares[:, order]
    colours = list(PALETTE)
    if tree._response.kind == "ordered" and len(names) <= _MOST_ORDERED_CLASSES:
        colours = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.95, len(names)))]
    elif len(names) > len(colours):
        common = np.sort(np.argsort(-(tree._grown.sizes @ shares), kind="stable")[: len(colours)])
        names = [*(names[at] for at in common), f"{len(names) - len(common):,} other classes"]
        shares = np.column_stack([shares[:, common], 1 - shares[:, common].sum(axis=1)])
        colours.append(PALE)
    colours = colours[: len(names)]

    def paint(axes: Axes, rows: Rows) -> None:
        bars = [diagram.bar_pieces(shares[leaf], 0, y - _BAR / 2, 1, _BAR) for leaf, y in rows.items()]
        pieces = [piece for bar in bars for piece in bar]
        axes.add_collection(PolyCollection(pieces, facecolors=colours, linewidths=0), autolim=False)
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return _Panels([str(tree._response.names[0])], [paint], dict(zip(names, colours, strict=True)))


def _box_panels(tree: Any) -> _Panels:
    names = [str(name) for name in tree._response.names]
    caption = "Boxes show the quartiles, and whiskers the 5th and 95th percentiles."
    if len(names) > _MOST_PANELS:
        caption += f" These are the first {_MOST_PANELS} of {len(names):,} responses."
    columns = tree._response.values.T[:_MOST_PANELS]
    return _Panels(
        names[:_MOST_PANELS], [partial(_paint_boxes, tree, values) for values in columns], {}, caption
    )


def _paint_boxes(tree: Any, values: np.ndarray, axes: Axes, rows: Rows) -> None:
    boxes, lines = [], []
    for leaf, y in rows.items():
        members = tree._grown.leaves == leaf
        weights = None if tree._weights is None else tree._weights[members]
        low, first, median, third, high = np.quantile(
            values[members], _QUANTILES, weights=weights, method="inverted_cdf"
        )
        boxes += diagram.bar_pieces([1], first, y - _BAR / 2, third - first, _BAR)
        lines += [
            [(low, y), (first, y)],
            [(third, y), (high, y)],
            [(median, y - _BAR / 2), (median, y + _BAR / 2)],
        ]
    axes.add_collection(PolyCollection(boxes, facecolors=SKY, edgecolors=INK, linewidths=0.5))
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=[0.7, 0.7, 1.4]))
    axes.autoscale_view(scaley=False)
    axes.ticklabel_format(axis="x", scilimits=(-3, 5))


def _curve_panels(tree: Any) -> _Panels:
    times = tree._response.values[:, 0]

    def paint(axes: Axes, rows: Rows) -> None:
        for leaf, y in rows.items():
            steps, survival = (values[:: len(values) // _MOST_STEPS + 1] for values in tree._curves[leaf])
            x = np.r_[0, steps, times[tree._grown.leaves == leaf].max()]
            floor = y + _CURVE / 2
            heights = floor - _CURVE * np.r_[1, survival, np.r_[1, tree._curves[leaf][1]][-1]]
            axes.fill_between(x, heights, floor, step="post", color=SKY, alpha=0.25, lw=0)
            axes.step(x, heights, where="post", color=BLUE, lw=0.9)
        axes.set_xlim(0, times.max() or 1)
        axes.set_yticks(
            [y + side * _CURVE / 2 for y in rows.values() for side in (-1, 1)], ["1", "0"] * len(rows)
        )
        axes.grid(axis="y", color=PALE, lw=0.5)

    caption = "Each curve is the Kaplan-Meier chance of having had no event yet."
    return _Panels([str(tree._response.names[0])], [paint], {}, caption, _CURVE + LINE)
