"""Estimates with their intervals, one a row."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.collections import LineCollection

from . import diagram
from .diagram import LINE, MARGIN, PAD, SIZE
from .figures import BLUE, GREY, INK, MUTED, Picture, styled

#: More rows than this are drawn close together, without their names.
MOST_NAMED = 100
_UNNAMED_HEIGHT = 400.0


@styled
def plot_intervals(
    names: Sequence[str],
    values: np.ndarray,
    label: str,
    caption: str,
    *,
    width: float,
    filled: Sequence[bool] | None = None,
    band: tuple[float, ...] | None = None,
    line: float | None = None,
    ticks: Callable[[float], str] | None = None,
    logarithmic: bool = False,
) -> Picture:
    """`values` and `band` hold an estimate and its two limits. The width is in points."""
    inner, is_named = width - 2 * MARGIN, len(names) <= MOST_NAMED
    labels = diagram.wrapped_apart(names, 0.42 * inner, most_lines=2) if is_named else [[]] * len(names)
    heights = np.array(
        [LINE * len(lines) + PAD if is_named else _UNNAMED_HEIGHT / len(names) for lines in labels]
    )
    middles, bottom = MARGIN + heights.cumsum() - heights / 2, MARGIN + heights.sum()
    left = (
        MARGIN + max((diagram.text_width(line) for lines in labels for line in lines), default=PAD) + 2 * PAD
    )
    right, notes = width - MARGIN - 2 * PAD, diagram.wrapped(caption, inner)
    title = diagram.wrapped(label, right - left, most_lines=2)
    foot = bottom + LINE * (1 + len(title)) + 3 * PAD
    figure, page = diagram.page(width, foot + LINE * len(notes) + MARGIN)
    for lines, middle in zip(labels, middles, strict=True):
        diagram.write(page, MARGIN, middle - LINE * len(lines) / 2, lines)
    diagram.write(page, MARGIN, foot, notes, color=MUTED)

    axes = diagram.panel(page, left, MARGIN, right, bottom)
    if logarithmic:
        axes.set_xscale("log")
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(diagram.round_ticks(max(2, int((right - left) / 40))))
    axes.xaxis.set_major_formatter(
        lambda value, _: (ticks or "{:z.6g}".format)(round(value, 12)).replace("-", "−")
    )
    if band:
        axes.axvspan(band[1], band[2], color="#EEEEEE", lw=0, zorder=0)
        axes.axvline(band[0], color=GREY, lw=0.6, zorder=1)
    if line is not None:
        axes.axvline(line, color=GREY, lw=0.6, ls=(0, (3, 2)), zorder=1)
    spans = [[(low, y), (high, y)] for (_, low, high), y in zip(values, middles, strict=True)]
    axes.add_collection(
        LineCollection(spans, colors=INK if is_named else GREY, linewidths=0.9 if is_named else 0.3)
    )
    faces = BLUE if filled is None else np.where(filled, BLUE, "white").tolist()
    axes.scatter(
        values[:, 0], middles, 22 if is_named else 4, faces, edgecolors=BLUE, linewidths=0.9, zorder=3
    )
    axes.autoscale_view(scaley=False)
    axes.set_xlabel("\n".join(title), size=SIZE, labelpad=2)
    return figure
