"""A grid of cells, whose rows may be nested."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from matplotlib.patches import Rectangle

from hohkit._hierarchy.gaps import Level
from hohkit._hierarchy.look import Look
from hohkit._models.conditions import headed
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD
from hohkit._render.figures import INK, MUTED, PALE, Picture

_CELL_WIDTH, _SIDE_WIDTH, _LEAST_PAGE_WIDTH, _MOST_PAGE_WIDTH = 66.0, 150.0, 240.0, 6.7 * 72
_TURNED_HEADINGS = 110.0


@dataclass(frozen=True)
class Cell:
    lines: list[str]
    fill: str
    ink: str = INK
    #: Its id in SVG.
    link: str | None = None


def draw_grid(
    rows: Sequence[tuple[Level, ...]],
    columns: Sequence[Level],
    cells: Mapping[tuple[int, int], Cell],
    legend: dict[str, str],
    caption: str,
    look: Look,
) -> Picture:
    """`cells` are by row and column. Without a width, the page is as wide as they need."""
    # A level is written only in the first row that it spans.
    starts = [
        [
            row[depth] if row[depth:] and row[: depth + 1] != above[: depth + 1] else None
            for above, row in zip([(), *rows], rows, strict=False)
        ]
        for depth in range(max(map(len, rows)))
    ]
    narrowest = max(diagram.text_width(line) for cell in cells.values() for line in [*cell.lines, "0"]) + PAD
    inner = (look.width or _MOST_PAGE_WIDTH) - 2 * MARGIN
    # The sides yield to the cells, but not so far that a word must break while there is room.
    longest = _longest_word([level for levels in starts for level in levels if level], look) + 2 * PAD + 1
    spare = (inner - (narrowest - PAD / 2) * len(columns)) / max(1, len(starts))
    side_room = min(
        0.45 * inner / max(1, len(starts)), max(spare - PAD / 2 * len(columns), min(longest, spare), 40)
    )
    sides = [_labels(levels, look, min(_SIDE_WIDTH, max(24, side_room - 2 * PAD))) for levels in starts]
    widths = [
        max(
            [diagram.text_width(line, bold=True) for line in title]
            + [*map(diagram.text_width, chain(*labels))]
        )
        for title, labels in sides
    ]
    *lefts, left = accumulate((width + 2 * PAD for width in widths), initial=MARGIN)
    cell_width = (inner + MARGIN - left) / len(columns)
    if look.width is None:
        cell_width = max(narrowest, min(_CELL_WIDTH, cell_width))
    elif cell_width < narrowest - PAD / 2 - 0.01:
        needed = (left + MARGIN + narrowest * len(columns)) / 72
        raise ValueError(
            f"The {len(columns)} columns need a width of {needed:.1f} inches. Swap the axes, or merge levels."
        )
    right = left + cell_width * len(columns)

    title, heads = _labels(columns, look, cell_width - PAD, right - left)
    if turned := _longest_word(columns, look) > cell_width - PAD or max(map(len, heads)) > 5:
        heads = _labels(columns, look, _TURNED_HEADINGS, most_lines=max(1, int(cell_width / LINE)))[1]
    head_height = max(max(map(diagram.text_width, lines)) if turned else LINE * len(lines) for lines in heads)
    top = (
        MARGIN
        + max([LINE * len(title) + PAD / 2 + head_height, *(LINE * len(each) for each, _ in sides)])
        + PAD
    )
    fewest = max(len(cell.lines) for cell in cells.values())
    heights = [
        LINE * max([fewest, *(len(labels[at]) for _, labels in sides)]) + 1.5 * PAD for at in range(len(rows))
    ]
    *tops, bottom = accumulate(heights, initial=top)
    room = inner if look.width else max(right - MARGIN, _LEAST_PAGE_WIDTH)
    notes, foot = (
        diagram.wrapped(caption, room),
        bottom + MARGIN + diagram.legend_size(list(legend), room)[1] + PAD,
    )
    figure, axes = diagram.page(room + 2 * MARGIN, foot + LINE * len(notes) + MARGIN)

    diagram.write(axes, (left + right) / 2, MARGIN, title, ha="center", weight="bold")
    for at, lines in enumerate(heads):
        middle = left + cell_width * (at + 0.5)
        if turned:
            diagram.write_upwards(axes, middle - LINE * len(lines) / 2, top - PAD, lines)
        else:
            diagram.write(axes, middle, top - PAD - LINE * len(lines), lines, ha="center")
    for x, (name, labels) in zip(lefts, sides, strict=True):
        diagram.write(axes, x, top - PAD - LINE * len(name), name, weight="bold")
        for y, height, lines in zip(tops, heights, labels, strict=True):
            diagram.write(axes, x, y + (height - LINE * len(lines)) / 2, lines)
        axes.hlines([y for y, lines in zip(tops, labels, strict=True) if lines], x, left, PALE, lw=0.5)
    for (row, column), cell in cells.items():
        x, y, height = left + cell_width * column, tops[row], heights[row]
        axes.add_artist(
            Rectangle((x + 0.5, y + 0.5), cell_width - 1, height - 1, fc=cell.fill, lw=0, gid=cell.link)
        )
        y += (height - LINE * len(cell.lines)) / 2
        diagram.write(axes, x + cell_width / 2, y, cell.lines, ha="center", color=cell.ink)
    diagram.draw_legend(axes, legend, MARGIN, bottom + MARGIN, room)
    diagram.write(axes, MARGIN, foot, notes, color=MUTED)
    return figure


def _longest_word(levels: Sequence[Level], look: Look) -> float:
    words = (word for level in levels for word in look.name(level.text).replace("_", "_ ").split())
    return max(map(diagram.text_width, words), default=0.0)


def _labels(
    levels: Sequence[Level | None],
    look: Look,
    width: float,
    title_width: float | None = None,
    most_lines: int = 12,
) -> tuple[list[str], list[list[str]]]:
    """The lines of a title, if the levels share their column, and of each level."""
    names = {look.name(level.column) for level in levels if level}

    def text(level: Level) -> str:
        return (
            look.name(level.text)
            if len(names) == 1
            else headed(look.name(level.column), look.name(level.text))
        )

    title = diagram.wrapped(names.copy().pop(), title_width or width, bold=True) if len(names) == 1 else []
    return title, diagram.wrapped_apart(
        [text(level) if level else "" for level in levels], width, most_lines=most_lines
    )
