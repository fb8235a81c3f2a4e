"""What the pictures of cohorts share: rows with labels, and a key."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hohkit._explain.pictures.canvas import axes_at, label_width
from hohkit._render.figures import PALETTE, Picture

FONT, MARGIN, KEY_LINE = 8, 6, 12
#: Yellow does not show on white.
COLOURS = PALETTE[:6]


def room_for(labels: Sequence[str]) -> float:
    """From the picture's left edge to axes that bear these labels."""
    return MARGIN + 4 + max(label_width(label, FONT) for label in labels)


def rows_at(
    figure: Picture, box: tuple[float, float, float, float], count: int, labels: Sequence[str] = ()
) -> Axes:
    """Axes of `count` rows from the top, every other one shaded. `box` is left, top, width and height."""
    axes = axes_at(figure, *box)
    axes.set_ylim(count - 0.5, -0.5)
    axes.set_yticks(range(len(labels)), labels, linespacing=1)
    axes.tick_params(labelsize=FONT, length=2, pad=2)
    axes.tick_params(axis="y", length=0, pad=4)
    axes.spines["left"].set_visible(False)
    for row in range(0, count, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
    return axes


def key_shape(labels: Sequence[str], width: float) -> tuple[int, float]:
    """The columns and the height of a key in a picture of this width."""
    widest = 24 + max(label_width(label, FONT) for label in labels)
    columns = max(1, min(len(labels), int((width - 2 * MARGIN) // widest)))
    return columns, KEY_LINE * -(-len(labels) // columns) + MARGIN


def draw_key(figure: Picture, labels: Sequence[str], styles: Sequence[dict[str, Any]]) -> None:
    """At the foot of the picture."""
    figure.legend(
        [Line2D([], [], **{"linestyle": "", **style}) for style in styles],
        # matplotlib passes over a label that starts with an underscore.
        [f" {label}" if label.startswith("_") else label for label in labels],
        loc="lower center",
        ncols=key_shape(labels, figure.get_size_inches()[0] * 72)[0],
        fontsize=FONT,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.2,
        labelspacing=0.45,
        borderaxespad=0.2,
    )
