"""A grid of the number of tests in each combination of levels."""

from collections.abc import Sequence
from itertools import accumulate

from matplotlib.patches import Rectangle

from hohkit._base.files import PathLike
from hohkit._hierarchy.cells import NOT_REPORTED
from hohkit._hierarchy.gaps import Crossing, Level, fits_a_map
from hohkit._models.conditions import headed
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD
from hohkit._render.figures import PALE, VERMILION, Picture, finish, styled

_CELL_WIDTH, _SIDE_WIDTH, _LEAST_PAGE_WIDTH = 66.0, 150.0, 220.0
_FILLS = VERMILION + "90", VERMILION + "30", "#EEEEEE"


@styled
def plot_gaps(crossing: Crossing, fewer_than: int, path: PathLike | None) -> Picture:
    """The columns are the last level of each combination, and the rows are the others, nested."""
    if not (found := crossing.combinations):
        raise ValueError("There are no combinations to map. Name the attributes to cross, with levels=[...].")
    if not fits_a_map(found):
        raise ValueError(f"Cannot draw {len(found):,} combinations legibly. Use gaps() to list them.")
    rows = list(dict.fromkeys(each.path[:-1] for each in found))
    columns = list(dict.fromkeys(each.path[-1] for each in found))
    # A level is written only in the first row that it spans.
    starts = [
        [
            row[depth] if row[depth:] and row[: depth + 1] != above[: depth + 1] else None
            for above, row in zip([(), *rows], rows, strict=False)
        ]
        for depth in range(max(map(len, rows)))
    ]
    sides = [_labels(levels, _SIDE_WIDTH) for levels in starts]
    widths = [
        max(
            [diagram.text_width(line, bold=True) for line in title]
            + [diagram.text_width(line) for lines in labels for line in lines]
        )
        for title, labels in sides
    ]
    *lefts, left = accumulate((width + 2 * PAD for width in widths), initial=MARGIN)
    title, heads = _labels(columns, _CELL_WIDTH - PAD, _CELL_WIDTH * len(columns))
    top = MARGIN + LINE * max([len(title) + max(map(len, heads)), *(len(each) for each, _ in sides)]) + PAD
    heights = [
        LINE * max([1, *(len(labels[at]) for _, labels in sides)]) + 2 * PAD for at in range(len(rows))
    ]
    *tops, bottom = accumulate(heights, initial=top)
    right = left + _CELL_WIDTH * len(columns)
    room = max(right - MARGIN, _LEAST_PAGE_WIDTH)
    caption = diagram.wrapped(crossing.caption(), room)
    figure, axes = diagram.page(room + 2 * MARGIN, bottom + LINE * (1 + len(caption)) + PAD + 2 * MARGIN)

    diagram.write(axes, (left + right) / 2, MARGIN, title, ha="center", weight="bold")
    for at, lines in enumerate(heads):
        diagram.write(
            axes, left + _CELL_WIDTH * (at + 0.5), top - PAD - LINE * len(lines), lines, ha="center"
        )
    for x, (name, labels) in zip(lefts, sides, strict=True):
        diagram.write(axes, x, top - PAD - LINE * len(name), name, weight="bold")
        for y, lines in zip(tops, labels, strict=True):
            diagram.write(axes, x, y + PAD, lines)
        axes.hlines([y for y, lines in zip(tops, labels, strict=True) if lines], x, left, PALE, lw=0.5)
    for each in found:
        x, row = left + _CELL_WIDTH * columns.index(each.path[-1]), rows.index(each.path[:-1])
        fill = _FILLS[(each.n > 0) + (each.n >= fewer_than)] if each.reported else "white"
        axes.add_artist(Rectangle((x, tops[row]), _CELL_WIDTH, heights[row], fc=fill, ec="white", lw=1))
        text = f"{each.n:,}" if each.reported else NOT_REPORTED
        diagram.write(axes, x + _CELL_WIDTH / 2, tops[row] + (heights[row] - LINE) / 2, [text], ha="center")
    names = "no tests", f"fewer than {fewer_than}", f"{fewer_than} or more"
    diagram.draw_legend(axes, dict(zip(names, _FILLS, strict=True)), MARGIN, bottom + MARGIN, room)
    diagram.write(axes, MARGIN, bottom + MARGIN + LINE + PAD, caption)
    return finish(figure, path)


def _labels(
    levels: Sequence[Level | None], width: float, title_width: float = _SIDE_WIDTH
) -> tuple[list[str], list[list[str]]]:
    """The lines of a title, if the levels share their column, and of each level."""
    names = {axis.attribute.column for axis, _ in filter(None, levels)}

    def text(level: Level) -> str:
        value = level[0].levels[level[1]]
        return str(value) if len(names) == 1 else headed(level[0].attribute.column, value)

    title = diagram.wrapped(str(*names), title_width, bold=True) if len(names) == 1 else []
    return title, diagram.wrapped_apart([text(level) if level else "" for level in levels], width)
