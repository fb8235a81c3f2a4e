"""A fitted tree as a picture: its boxes on the left, and a panel on one scale for all leaves on the right."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hohkit._base.files import PathLike
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD, SIZE, Card
from hohkit._render.figures import BLUE, INK, PALE, PALETTE, SKY, Picture, finish, styled

from .fitted import FittedTree
from .leaves import ClassLeaves, NumberLeaves, SurvivalLeaves

_BOX_WIDTH, _PANEL_WIDTH, _PANEL_GAP = 136.0, 150.0, 26.0
_BAR, _CURVE = 12.0, 42.0
_MOST_PANELS, _MOST_ORDERED_CLASSES, _MOST_STEPS = 6, 12, 400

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
def plot_tree(tree: FittedTree, path: PathLike | None) -> Picture:
    match tree.leaves:
        case NumberLeaves():
            panels = _box_panels(tree.leaves)
        case SurvivalLeaves():
            panels = _curve_panels(tree.leaves)
        case ClassLeaves():
            panels = _class_panels(tree.leaves, tree.sizes)
    cards = [
        Card(
            node.parent,
            f"[{at}] {node.label}",
            [", ".join(filter(None, [node.size, node.outcome]))],
            node.split,
            row_height=panels.row_height,
        )
        for at, node in enumerate(tree.described())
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


def _class_panels(leaves: ClassLeaves, sizes: np.ndarray) -> _Panels:
    names, shares = list(map(str, leaves.classes[leaves.shown_order])), leaves.shares[:, leaves.shown_order]
    colours = list(PALETTE)
    if leaves.order is not None and len(names) <= _MOST_ORDERED_CLASSES:
        colours = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.95, len(names)))]
    elif len(names) > len(colours):
        common = np.sort(np.argsort(-(sizes @ shares), kind="stable")[: len(colours)])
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

    return _Panels([str(leaves.name)], [paint], dict(zip(names, colours, strict=True)))


def _box_panels(leaves: NumberLeaves) -> _Panels:
    names = [str(name) for name in leaves.names]
    caption = "Boxes show the quartiles, and whiskers the 5th and 95th percentiles."
    if len(names) > _MOST_PANELS:
        caption += f" These are the first {_MOST_PANELS} of {len(names):,} responses."
    columns = np.moveaxis(leaves.quantiles, 2, 0)[:_MOST_PANELS]
    return _Panels(
        names[:_MOST_PANELS], [partial(_paint_boxes, quantiles) for quantiles in columns], {}, caption
    )


def _paint_boxes(quantiles: np.ndarray, axes: Axes, rows: Rows) -> None:
    boxes, lines = [], []
    for leaf, y in rows.items():
        low, first, median, third, high = quantiles[leaf]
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


def _curve_panels(leaves: SurvivalLeaves) -> _Panels:
    def paint(axes: Axes, rows: Rows) -> None:
        for leaf, y in rows.items():
            steps, survival = (values[:: len(values) // _MOST_STEPS + 1] for values in leaves.curves[leaf])
            x = np.r_[0, steps, leaves.curves[leaf][0][-1]]
            floor = y + _CURVE / 2
            heights = floor - _CURVE * np.r_[1, survival, np.r_[1, leaves.curves[leaf][1]][-1]]
            axes.fill_between(x, heights, floor, step="post", color=SKY, alpha=0.25, lw=0)
            axes.step(x, heights, where="post", color=BLUE, lw=0.9)
        axes.set_xlim(0, max(times[-1] for times, _ in leaves.curves.values()) or 1)
        axes.set_yticks(
            [y + side * _CURVE / 2 for y in rows.values() for side in (-1, 1)], ["1", "0"] * len(rows)
        )
        axes.grid(axis="y", color=PALE, lw=0.5)

    caption = "Each curve is the Kaplan-Meier chance of having had no event yet."
    return _Panels([str(leaves.name)], [paint], {}, caption, _CURVE + LINE)
