"""A hierarchy as a tree of boxes, each with a bar of its verdicts."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import is_color_like, to_hex

from hohkit._base.files import PathLike
from hohkit._hierarchy.evidence import VERDICTS
from hohkit._hierarchy.wording import MOST_LEVELS, counts_text, support_text
from hohkit._models.conditions import headed, split_text
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD, Card, Layout
from hohkit._render.figures import BLUE, INK, ORANGE, Picture, finish, styled

if TYPE_CHECKING:
    from hohkit._hierarchy.result import Hierarchy

# Dark, light and medium, so that they also differ in grey print.
COLOURS = (BLUE, "#D9D9D9", ORANGE)

_BOX_WIDTH, _DEEP_BOX_WIDTH, _LEAST_PAGE_WIDTH = 170.0, 134.0, 300.0
_BAR, _WHISKER, _PERCENTAGE = 8.0, 5.0, 25.0
# With more leaves, a box saves a line by showing its share beside the bar, so that the figure fits a page.
_MOST_ROOMY_LEAVES = 8


@styled
def plot_hierarchies(
    hierarchies: Sequence[tuple[str, "Hierarchy"]], path: PathLike | None, colours: Sequence[Any] | None
) -> Picture:
    """Titled hierarchies, side by side, over one legend."""
    colours = COLOURS if colours is None else colours
    if len(colours) != 3 or not all(map(is_color_like, colours)):
        raise ValueError(f"colours must be three colours, for {', '.join(VERDICTS)}, not {colours!r}.")
    compact = any(each.nodes["leaf"].sum() > _MOST_ROOMY_LEAVES for _, each in hierarchies)
    parts, left = [], MARGIN
    for title, hierarchy in hierarchies:
        lines, headings = diagram.wrapped(title, _LEAST_PAGE_WIDTH, bold=True), _headings(hierarchy)
        top = MARGIN + (LINE * len(lines) + PAD if lines else 0)
        top += max((LINE * len(_heading_lines(name)) + 2 for name in headings.values()), default=0)
        width = _BOX_WIDTH if compact or hierarchy.nodes["depth"].max() < 3 else _DEEP_BOX_WIDTH
        layout = diagram.lay_out(_cards(hierarchy, headings, compact), width, top, left, even=not compact)
        parts.append((hierarchy, lines, headings, top, layout))
        left = layout.right + 3 * MARGIN
    room = max(layout.right - MARGIN, _LEAST_PAGE_WIDTH)
    caption = diagram.wrapped(_caption([hierarchy for _, hierarchy in hierarchies], compact), room)
    foot = max(part[-1].bottom for part in parts) + MARGIN
    figure, axes = diagram.page(room + 2 * MARGIN, foot + LINE * (1 + len(caption)) + PAD + MARGIN)
    for number, (hierarchy, lines, headings, top, layout) in enumerate(parts):
        diagram.write(axes, layout.boxes[0].left, MARGIN, lines, weight="bold")
        columns = dict(zip(hierarchy.nodes["depth"], layout.boxes, strict=True))
        for depth, name in headings.items():
            heading = _heading_lines(name)
            diagram.write(
                axes, columns[depth].left + PAD, top - LINE * len(heading) - 2, heading, style="italic"
            )
        diagram.draw_boxes(axes, layout, "node" + "-beside" * number)
        _draw_bars(axes, layout, hierarchy, colours, compact)
    diagram.draw_legend(axes, dict(zip(VERDICTS, map(to_hex, colours), strict=True)), MARGIN, foot, room)
    diagram.write(axes, MARGIN, foot + LINE + PAD, caption)
    return finish(figure, path)


def _headings(hierarchy: "Hierarchy") -> dict[int, Hashable]:
    """By depth, the expert's attribute, where the whole column shares one."""
    names: dict[int, set[Hashable]] = {}
    for node in hierarchy._nodes:
        if node.attribute:
            names.setdefault(node.depth + 1, set()).add(None if node.split else node.attribute.column)
    return {depth: found.pop() for depth, found in names.items() if len(found) == 1 and None not in found}


def _heading_lines(name: Hashable) -> list[str]:
    return diagram.wrapped(str(name), diagram.LEAST_ROOM)


def _cards(hierarchy: "Hierarchy", headings: dict[int, Hashable], compact: bool) -> list[Card]:
    cards = []
    for node, row in zip(hierarchy._nodes, hierarchy.nodes.itertuples(), strict=True):
        label = node.label(MOST_LEVELS)
        if node.depth in headings:
            label = label.removeprefix(headed(headings[node.depth], ""))
        details = [counts_text(row), "" if compact else support_text(row, "–")]
        footer = split_text(row.feature, row.p_value) if node.split else ""
        cards.append(Card(node.parent, f"[{row.id}] {label}", details, footer, _BAR + _WHISKER + 2))
    return cards


def _caption(hierarchies: Sequence["Hierarchy"], compact: bool) -> str:
    weights = {each._evidence.weighted_by for each in hierarchies if each._evidence.weights is not None}
    parts = [f"Counts are {' / '.join(VERDICTS)}."]
    parts += [f"Bars and percentages are weighted by {name}." for name in sorted(weights, key=str)]
    parts.append(
        "Beside a bar is the share supported, and under it its 95% interval."
        if compact
        else "The line under a bar is the 95% interval of the share supported."
    )
    if any(len(each._nodes) == 1 for each in hierarchies):
        parts.append("The machine found no attribute that splits the evidence.")
    return " ".join(parts)


def _draw_bars(
    axes: Axes, layout: Layout, hierarchy: "Hierarchy", colours: Sequence[Any], compact: bool
) -> None:
    shares = hierarchy.nodes[[f"{verdict}_share" for verdict in VERDICTS]].to_numpy()
    intervals = hierarchy.nodes[["supported_low", "supported_high"]].to_numpy()
    # One length, so that the eye can compare any two bars.
    length = min(box.width for box in layout.boxes) - 2 * PAD - compact * _PERCENTAGE
    pieces, whiskers = [], []
    for box, share, interval in zip(layout.boxes, shares, intervals, strict=True):
        left, top = box.left + PAD, box.panel_top + 2
        pieces += diagram.bar_pieces(share, left, top, length, _BAR)
        whiskers.append([(left + length * end, top + _BAR + _WHISKER / 2) for end in interval])
        if compact:
            diagram.write(axes, left + length + 3, top - 1, [f"{share[0]:.0%}"])
    axes.add_collection(PolyCollection(pieces, facecolors=list(colours), linewidths=0), autolim=False)
    axes.add_collection(LineCollection(whiskers, colors=INK, linewidths=0.9), autolim=False)
