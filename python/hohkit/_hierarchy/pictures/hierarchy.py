"""A hierarchy as an indented tree, with a row for each node, beside a panel on one axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from hohkit._base.files import PathLike
from hohkit._base.words import p_text
from hohkit._hierarchy.drawing import Drawing
from hohkit._hierarchy.effects.scale import EffectScale
from hohkit._hierarchy.look import Look
from hohkit._hierarchy.nodes import MOST_NAMED_LEVELS, children_of
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD
from hohkit._render.figures import GREY, MUTED, Picture, finish, styled

from .bars import Bars
from .orchard import Orchard
from .panel import Panel, Place

_WIDTH = 6.7 * 72
# Below this, the numbers go under the labels and not beside the panel.
_LEAST_WIDTH_FOR_NUMBERS = 5.2 * 72
_INDENT, _LEAST_TEXT, _GAP, _NUMBERS_GAP = 10.0, 70.0, 9.0, 14.0


@dataclass
class _Row:
    place: Place
    left: float
    title: list[str]
    details: list[str]
    split: list[str]
    numbers: list[str]

    @property
    def text_top(self) -> float:
        return self.place.middle - self.text_height / 2

    @property
    def text_height(self) -> float:
        return LINE * (len(self.title) + len(self.details) + len(self.split))


@styled
def plot_hierarchies(drawings: Sequence[Drawing], look: Look, path: PathLike | None) -> Picture:
    """One below the other."""
    for each in drawings:
        diagram.require_drawable(int(each.table["leaf"].sum()))
    scale, width = drawings[0].scale, look.width or _WIDTH
    beside = width >= _LEAST_WIDTH_FOR_NUMBERS
    panel: Panel = (Orchard if isinstance(scale, EffectScale) else Bars)(drawings, look, beside)
    records = [each.table.to_dict("records") for each in drawings]
    inner, numbers_width = width - 2 * MARGIN, 0.0
    if beside:
        lines = [line for table in records for row in table for line in panel.numbers(row)]
        numbers_width = min(0.25 * inner, max(map(diagram.text_width, lines))) + _NUMBERS_GAP
    rooms = [_text_room(*each, panel, look, beside) for each in zip(drawings, records, strict=True)]
    room = min(max(rooms), (0.36 if beside else 0.52) * inner)
    left, right = MARGIN + room + _GAP, width - MARGIN - (numbers_width or 1.5 * PAD)

    titles = [
        diagram.wrapped(each.title, inner if len(drawings) == 1 else room, bold=True) for each in drawings
    ]
    heading = diagram.wrapped(panel.heading, numbers_width - _NUMBERS_GAP + 1) if beside else []
    above = LINE * len(titles[0]) + PAD if len(drawings) == 1 and titles[0] else 0
    top = bottom = MARGIN + above + max(panel.height_above, LINE * len(heading) + 2)
    parts, title_tops = [], []
    for number, (drawing, table) in enumerate(zip(drawings, records, strict=True)):
        title_tops.append(bottom + 2 * PAD * bool(number) if len(drawings) > 1 else MARGIN)
        start = title_tops[-1] + LINE * len(titles[number]) + PAD if len(drawings) > 1 else bottom
        parts.append(_rows(number, drawing, table, panel, look, room, start, beside))
        bottom = parts[-1][-1].place.bottom

    footnotes = [
        line
        for text in _footnotes(drawings, panel, look)
        for line in diagram.wrapped(text, inner, most_lines=60)
    ]
    legend_top = bottom + panel.height_below(right - left)
    foot = legend_top + panel.legend_height(inner) + PAD / 2
    figure, page = diagram.page(width, foot + LINE * len(footnotes) + MARGIN)
    for number, (drawing, rows) in enumerate(zip(drawings, parts, strict=True)):
        diagram.write(page, MARGIN, title_tops[number], titles[number], weight="bold")
        _draw_tree(page, drawing, rows, "node" + "-beside" * number, width, right + _NUMBERS_GAP)
    diagram.write(page, right + _NUMBERS_GAP, top - 2 - LINE * len(heading), heading, color=MUTED)
    panel.draw(
        diagram.panel(page, left, top, right, bottom),
        [row.place for rows in parts for row in rows],
        right - left,
    )
    panel.draw_legend(page, MARGIN, legend_top, inner)
    diagram.write(page, MARGIN, foot, footnotes, color=MUTED)
    return finish(figure, path)


def _texts(
    drawing: Drawing, row: dict[str, Any], panel: Panel, look: Look, short: bool
) -> tuple[str, list[str], str]:
    """A node's title, its details and its split."""
    title = f"[{row['id']}] " * look.node_numbers + drawing.label(
        row["id"], look, MOST_NAMED_LEVELS, short=short
    )
    split = ""
    if not row["leaf"]:
        split = f"split by {look.name(row['feature'])}" + (
            f", {p_text(row['p_value'])}" if row["p_value"] >= 0 else ""
        )
    return title, panel.details(row), split


def _text_room(
    drawing: Drawing, table: list[dict[str, Any]], panel: Panel, look: Look, beside: bool
) -> float:
    """What the tree needs if no line is to break."""
    widths = []
    for row in table:
        title, details, split = _texts(drawing, row, panel, look, not beside)
        lines = [*details, split] if beside else details
        widest = max(diagram.text_width(title, bold=True), *map(diagram.text_width, lines), _LEAST_TEXT)
        widths.append(_INDENT * row["depth"] + widest + 1)
    return max(widths)


def _rows(
    number: int,
    drawing: Drawing,
    table: list[dict[str, Any]],
    panel: Panel,
    look: Look,
    room: float,
    top: float,
    beside: bool,
) -> list[_Row]:
    indent = min(_INDENT, max(0, room - _LEAST_TEXT) / max(1, drawing.table["depth"].max()))
    titles: dict[int, list[str]] = {}
    for siblings in [[0], *filter(None, children_of(drawing.nodes))]:
        own = room - indent * table[siblings[0]]["depth"]
        # Siblings leave their attribute to their parent's line if room is short, or it saves a line.
        long, short = (
            diagram.wrapped_apart(
                [_texts(drawing, table[at], panel, look, each)[0] for at in siblings], own, bold=True
            )
            for each in (False, True)
        )
        titles |= zip(
            siblings, short if not beside or sum(map(len, short)) < sum(map(len, long)) else long, strict=True
        )
    rows = []
    for node in drawing.ordered(look):
        record = table[node]
        own, (_, details, split) = (
            room - indent * record["depth"],
            _texts(drawing, record, panel, look, False),
        )
        row = _Row(
            Place(number, record, top, top),
            MARGIN + room - own,
            titles[node],
            [line for detail in details for line in diagram.wrapped(detail, own)],
            diagram.wrapped(split, own, most_lines=4),
            panel.numbers(record) if beside else [],
        )
        top = row.place.bottom = top + max(row.text_height + PAD + 1, panel.row_height(record))
        rows.append(row)
    return rows


def _draw_tree(
    page: Axes, drawing: Drawing, rows: list[_Row], prefix: str, width: float, numbers_left: float
) -> None:
    """In SVG, the row of node 3 has the id `node-3`."""
    by_node, elbows = {row.place.row["id"]: row for row in rows}, []
    for node, row in by_node.items():
        place, top = row.place, row.text_top
        fill = "white" if place.row["leaf"] else "#F4F4F4"
        band = Rectangle(
            (MARGIN / 2, place.top + 0.3), width - MARGIN, place.height - 0.6, fc=fill, lw=0, zorder=0
        )
        band.set_gid(f"{prefix}-{node}")
        page.add_artist(band)
        if place.row["leaf"]:
            page.plot([row.left, width - MARGIN / 2], [place.bottom] * 2, color="#E8E8E8", lw=0.5, zorder=0.5)
        diagram.write(page, row.left, top, row.title, weight="bold")
        diagram.write(page, row.left, top + LINE * len(row.title), row.details, color=MUTED)
        diagram.write(
            page, row.left, top + row.text_height - LINE * len(row.split), row.split, style="italic"
        )
        first = place.middle - LINE * len(row.numbers) / 2
        diagram.write(page, numbers_left, first, row.numbers[:1])
        diagram.write(page, numbers_left, first + LINE, row.numbers[1:], color=MUTED)
        if node:
            parent = by_node[drawing.nodes[node].parent]
            x, y = parent.left + (row.left - parent.left) / 4, top + LINE / 2
            elbows.append([(x, parent.text_top + parent.text_height + 1), (x, y), (row.left - 1.5, y)])
    page.add_collection(LineCollection(elbows, colors=GREY, linewidths=0.7), autolim=False)


def _footnotes(drawings: Sequence[Drawing], panel: Panel, look: Look) -> list[str]:
    notes = [panel.caption]
    if any(len(each.nodes) == 1 for each in drawings):
        notes[0] += " The machine found no attribute that splits the evidence."
    for drawing in drawings:
        for node in range(len(drawing.nodes)):
            if (whole := drawing.label(node, look, None)) != drawing.label(node, look, MOST_NAMED_LEVELS):
                notes.append(f"In full, {f'[{node}] ' * look.node_numbers}{whole}.")
    return [note.strip() for note in notes]
