"""How often splits and attributes return in subsamples, as bars."""

import pandas as pd
from matplotlib.patches import Rectangle

from hohkit._base.files import PathLike
from hohkit._hierarchy.look import Look
from hohkit._models.conditions import headed
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD
from hohkit._render.figures import BLUE, PALE, Picture, finish, styled

_MOST_BARS = 8


@styled
def plot_frequencies(
    splits: pd.DataFrame,
    attributes: pd.DataFrame,
    values: pd.DataFrame,
    scale: str,
    look: Look,
    path: PathLike | None,
) -> Picture:
    """Bars for the splits, the attributes and the listed values, on one scale."""
    groups = {
        "Splits": [(f"[{row.node}] {row.split}", row.frequency, True) for row in splits.itertuples()],
        "Attributes": [
            (look.name(row.attribute), row.frequency, row.in_hierarchy) for row in attributes.itertuples()
        ],
        "Listed values": [
            (headed(look.name(row.attribute), look.name(row.value)), row.frequency, row.in_hierarchy)
            for row in values[values["frequency"] > 0].itertuples()
        ],
    }
    label_width = min(190.0, 0.4 * look.width) if look.width else 190.0
    fills = {"in the hierarchy": BLUE, "not in it": "#AAAAAA"}
    titles, bars, top = [], [], MARGIN
    for title, rows in groups.items():
        shown = [row for at, row in enumerate(rows) if at < _MOST_BARS or row[2]][: 3 * _MOST_BARS]
        if rows:
            more = f" ({len(shown)} of {len(rows):,})" if len(shown) < len(rows) else ""
            titles.append((top, title + more))
            top += LINE + PAD
        labels = diagram.wrapped_apart([label for label, _, _ in shown], label_width, most_lines=4)
        for lines, (_, frequency, used) in zip(labels, shown, strict=True):
            bars.append((top, lines, frequency, used))
            top += LINE * len(lines) + PAD
        top += PAD * bool(rows)
    widths = [diagram.text_width(line) for _, lines, _, _ in bars for line in lines]
    left = (
        MARGIN + max([0, *widths, *(diagram.text_width(title, bold=True) for _, title in titles)]) + PAD + 6
    )
    width = look.width or left + 200 + 4 * MARGIN
    length = width - left - 4 * MARGIN
    below = diagram.wrapped(scale, length + 4 * MARGIN)
    foot = top + LINE * (1 + len(below)) + 2 * PAD
    figure, axes = diagram.page(width, foot + LINE + MARGIN)
    for share in 0, 0.5, 1:
        axes.plot([left + share * length] * 2, [MARGIN + LINE, top], color=PALE, lw=0.6, zorder=0)
        diagram.write(axes, left + share * length, top, [f"{share:.0%}"], ha="center")
    for y, title in titles:
        diagram.write(axes, left - PAD, y, [title], ha="right", weight="bold")
    for y, lines, frequency, used in bars:
        diagram.write(axes, left - PAD, y, lines, ha="right")
        y += LINE * (len(lines) - 1) / 2
        axes.add_artist(
            Rectangle((left, y), frequency * length, LINE, fc=list(fills.values())[not used], lw=0)
        )
        diagram.write(axes, left + frequency * length + 2, y, [f"{frequency:.0%}"])
    diagram.write(axes, left + length / 2, top + LINE + 2, below, ha="center")
    diagram.draw_legend(axes, fills, MARGIN, foot, width - 2 * MARGIN)
    return finish(figure, path)
