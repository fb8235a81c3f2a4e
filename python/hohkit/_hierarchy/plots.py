"""Pictures of hierarchies, of their gaps and of their stability."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import is_color_like, to_hex
from matplotlib.patches import Rectangle

from hohkit import _diagram as diagram
from hohkit._conditions import counted, headed, split_text
from hohkit._diagram import LINE, MARGIN, PAD, Card, Layout
from hohkit._figures import BLUE, GREY, INK, ORANGE, PALE, Picture, finish, styled
from hohkit._files import PathLike

from .evidence import VERDICTS
from .gaps import Combination, fits_a_map
from .wording import support_text

if TYPE_CHECKING:
    from .result import Hierarchy
    from .stability import Stability

# Dark, light and medium, so that they also differ in grey print.
COLOURS = (BLUE, "#D9D9D9", ORANGE)

_BOX_WIDTH, _NARROW_BOX_WIDTH = 150.0, 118.0
_BAR, _WHISKER = 8.0, 5.0
_MOST_LEVELS = 8
_MOST_BARS = 12


@styled
def plot_hierarchies(
    hierarchies: Sequence[tuple[str, "Hierarchy"]],
    path: PathLike | None = None,
    colours: Sequence[Any] | None = None,
    prefix: str = "node",
) -> Picture:
    """Titled hierarchies, side by side, over one legend."""
    colours = COLOURS if colours is None else colours
    if len(colours) != 3 or not all(map(is_color_like, colours)):
        raise ValueError(f"colours must be three colours, for {', '.join(VERDICTS)}, not {colours!r}.")
    layouts, titles, left = list[Layout](), list[list[str]](), MARGIN
    for title, hierarchy in hierarchies:
        width = _BOX_WIDTH if hierarchy.nodes["depth"].max() < 3 else _NARROW_BOX_WIDTH
        titles.append(diagram.wrapped(title, max(width, 2 * width * (len(hierarchies) == 1)), bold=True))
        top = MARGIN + (LINE * len(titles[-1]) + PAD if title else 0)
        layouts.append(diagram.lay_out(_cards(hierarchy), width, top, left))
        left = layouts[-1].right + 3 * MARGIN
    room = max(layouts[-1].right - MARGIN, 2 * _BOX_WIDTH)
    caption = diagram.wrapped(_caption([hierarchy for _, hierarchy in hierarchies]), room)
    foot = max(layout.bottom for layout in layouts) + MARGIN
    figure, axes = diagram.page(room + 2 * MARGIN, foot + LINE * (1 + len(caption)) + PAD + MARGIN)
    for number, ((_, hierarchy), layout) in enumerate(zip(hierarchies, layouts, strict=True)):
        diagram.write(axes, layout.boxes[0].left, MARGIN, titles[number], weight="bold")
        diagram.draw_boxes(axes, layout, prefix + "-beside" * number)
        _draw_bars(axes, layout, hierarchy, colours)
    diagram.draw_legend(axes, dict(zip(VERDICTS, map(to_hex, colours), strict=True)), MARGIN, foot, room)
    diagram.write(axes, MARGIN, foot + LINE + PAD, caption)
    return finish(figure, path)


def _cards(hierarchy: "Hierarchy") -> list[Card]:
    cards = []
    for node, row in zip(hierarchy._nodes, hierarchy.nodes.itertuples(), strict=True):
        counts = f"{counted(row.n, 'test')}: {row.supported:,} / {row.inconsistent:,} / {row.questioned:,}"
        details = [counts, support_text(row, "–")]
        if hasattr(row, "articles"):
            details.insert(1, counted(row.articles, "article"))
        footer = split_text(row.feature, row.p_value) if node.split else ""
        cards.append(
            Card(node.parent, f"[{row.id}] {node.label(_MOST_LEVELS)}", details, footer, _BAR + _WHISKER + 2)
        )
    return cards


def _caption(hierarchies: Sequence["Hierarchy"]) -> str:
    weights = {each._evidence.weighted_by for each in hierarchies if each._evidence.weights is not None}
    parts = ["Counts are supported / inconsistent / questioned."]
    parts += [f"Bars and percentages are weighted by {name}." for name in sorted(weights, key=str)]
    parts.append("The line under a bar is the 95% interval of the share supported.")
    if any(len(each._nodes) == 1 for each in hierarchies):
        parts.append("The machine found no attribute that splits the evidence.")
    return " ".join(parts)


def _draw_bars(axes: Axes, layout: Layout, hierarchy: "Hierarchy", colours: Sequence[Any]) -> None:
    shares = hierarchy.nodes[[f"{verdict}_share" for verdict in VERDICTS]].to_numpy()
    intervals = hierarchy.nodes[["supported_low", "supported_high"]].to_numpy()
    pieces, whiskers = [], []
    for box, share, interval in zip(layout.boxes, shares, intervals, strict=True):
        left, length, top = box.left + PAD, box.width - 2 * PAD, box.panel_top + 2
        pieces += diagram.bar_pieces(share, left, top, length, _BAR)
        whiskers.append([(left + length * end, top + _BAR + _WHISKER / 2) for end in interval])
    axes.add_collection(PolyCollection(pieces, facecolors=list(colours), linewidths=0), autolim=False)
    axes.add_collection(LineCollection(whiskers, colors=INK, linewidths=0.9), autolim=False)


@styled
def plot_gaps(found: Sequence[Combination], fewer_than: int, path: PathLike | None) -> Picture:
    """A grid whose columns are the last level of each combination, and whose rows are the others."""

    def text(path: Sequence[Any]) -> str:
        return " & ".join(headed(attribute.column, attribute.type.levels[code]) for attribute, code in path)

    if not found:
        raise ValueError("There are no combinations to map. Name the attributes to cross, with levels=[...].")
    if not fits_a_map(found):
        raise ValueError(f"Cannot draw {len(found):,} combinations legibly. Use gaps() to list them.")
    cells = {(text(each.path[:-1]) or "All tests", text(each.path[-1:])): each.n for each in found}
    rows, columns = (
        {name: at for at, name in enumerate(dict.fromkeys(names))} for names in zip(*cells, strict=True)
    )
    width, label_width = 72.0, min(190.0, max(map(diagram.text_width, rows)) + 1)
    heads = [diagram.wrapped(name, width - PAD) for name in columns]
    sides = [diagram.wrapped(name, label_width) for name in rows]
    left, top = MARGIN + label_width + PAD, MARGIN + LINE * max(map(len, heads)) + PAD
    tops = top + np.cumsum([0, *(LINE * len(lines) + 2 * PAD for lines in sides)])
    fills = {"no tests": ORANGE, f"fewer than {fewer_than}": "#F9E3B4", f"{fewer_than} or more": "#DCEBF5"}
    room = max(left + width * len(columns) - MARGIN, 2 * _BOX_WIDTH)
    figure, axes = diagram.page(room + 2 * MARGIN, tops[-1] + LINE + 2 * MARGIN)
    for at, lines in enumerate(heads):
        diagram.write(axes, left + width * (at + 0.5), top - PAD - LINE * len(lines), lines, ha="center")
    for at, lines in enumerate(sides):
        diagram.write(axes, left - PAD, tops[at] + PAD, lines, ha="right")
    for (row, column), n in cells.items():
        x, y, height = left + width * columns[column], tops[rows[row]], tops[rows[row] + 1] - tops[rows[row]]
        fill = list(fills.values())[(n > 0) + (n >= fewer_than)]
        axes.add_artist(Rectangle((x, y), width, height, fc=fill, ec=GREY, lw=0.4))
        diagram.write(axes, x + width / 2, y + (height - LINE) / 2, [f"{n:,}"], ha="center")
    diagram.draw_legend(axes, fills, MARGIN, tops[-1] + MARGIN, room)
    return finish(figure, path)


@styled
def plot_stability(stability: "Stability", path: PathLike | None) -> Picture:
    """Bars for the splits, the attributes and the listed values, on one scale."""
    listed = stability.values[stability.values["frequency"] > 0]
    groups = {
        "Splits": [(row.split, row.frequency, True) for row in stability.splits.itertuples()],
        "Attributes": [
            (str(row.attribute), row.frequency, row.in_hierarchy) for row in stability.attributes.itertuples()
        ],
        "Listed values": [
            (headed(row.attribute, row.value), row.frequency, row.in_hierarchy) for row in listed.itertuples()
        ],
    }
    label_width, length, fills = 190.0, 200.0, {"in the hierarchy": BLUE, "not in it": "#AAAAAA"}
    titles, bars, top = [], [], MARGIN
    for title, rows in groups.items():
        if rows:
            more = f" ({_MOST_BARS} of {len(rows):,})" if len(rows) > _MOST_BARS else ""
            titles.append((top, title + more))
            top += LINE + PAD
        for label, frequency, used in rows[:_MOST_BARS]:
            lines = diagram.wrapped(label.replace(" <= ", " ≤ "), label_width, most_lines=4)
            bars.append((top, lines, frequency, used))
            top += LINE * len(lines) + PAD
        top += PAD * bool(rows)
    left = MARGIN + label_width + PAD
    figure, axes = diagram.page(left + length + 4 * MARGIN, top + 3 * LINE + 2 * PAD + MARGIN)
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
    scale = f"Share of {stability.resamples:,} subsamples of the {stability.unit}"
    diagram.write(axes, left + length / 2, top + LINE + 2, [scale], ha="center")
    diagram.draw_legend(axes, fills, left, top + 2 * (LINE + PAD), length)
    return finish(figure, path)
