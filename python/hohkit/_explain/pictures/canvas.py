"""What both pictures share: measuring text, placing axes, and the colours of influence."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from hohkit._render.diagram import SIZE, text_width
from hohkit._render.figures import BLUE, VERMILION, Picture
from hohkit._render.labels import short_labels

from ..outcome import Outcome

MARGIN = 12
# Grey in the middle, so that a weak influence still shows on white.
_DIVERGING = LinearSegmentedColormap.from_list("influence", [BLUE, "#D2D2D2", VERMILION])


def label_width(label: str, size: float) -> float:
    """Of its longest line, in points."""
    return max(map(text_width, label.split("\n"))) * size / SIZE


def picture(width: float, height: float) -> Picture:
    return Picture(figsize=(width / 72, height / 72))


def axes_at(figure: Picture, left: float, top: float, width: float, height: float) -> Axes:
    whole_width, whole_height = figure.get_size_inches() * 72
    bottom = whole_height - top - height
    return figure.add_axes(
        (left / whole_width, bottom / whole_height, width / whole_width, height / whole_height)
    )


def colours_for(influences: np.ndarray) -> ScalarMappable:
    reach = float(np.abs(influences).max()) or 1.0
    return ScalarMappable(Normalize(-reach, reach), _DIVERGING)


def draw_colour_bar(axes: Axes, colours: ScalarMappable, outcome: Outcome) -> None:
    bar = axes.figure.colorbar(colours, axes, orientation="horizontal", ticks=MaxNLocator(4, symmetric=True))
    bar.outline.set_visible(False)
    bar.solids.set(rasterized=False, edgecolor="face")  # type: ignore[union-attr]
    axes.tick_params(labelsize=7.5, length=2)
    title = f"Influence on {'the ' if outcome.labels else ''}{outcome.quantity}"
    if len(title) > 36:
        title = f"Influence on{' the' if outcome.labels else ''}\n{short_labels([outcome.quantity], 36)[0]}"
    axes.set_title(title, fontsize=8.5, pad=5)


def with_warning(figure: Picture, warning: str) -> Picture:
    """Makes room above everything else for the warning, if there is one."""
    if not warning:
        return figure
    width, height = figure.get_size_inches() * 72
    text = fill(f"{warning} These are leads only.", int((width - 2 * MARGIN) / 5.6))
    room = 2 * MARGIN + 12 * (1 + text.count("\n"))
    figure.set_size_inches(width / 72, (height + room) / 72)
    for axes in figure.axes:
        left, bottom, across, up = axes.get_position().bounds
        axes.set_position((left, bottom * height / (height + room), across, up * height / (height + room)))
    top = 1 - MARGIN / (height + room)
    figure.text(0.5, top, text, ha="center", va="top", fontsize=9, fontweight="bold", color="#A8321B")
    return figure
