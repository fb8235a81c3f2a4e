"""Pages that are laid out by hand: their text, legends and panels, and a tree of boxes from left to right.

Lengths are in points, and y runs down the page.
"""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from statistics import median

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from hohkit._render import MOST_DRAWN_LEAVES

from .figures import GREY, INK, PALE, Picture
from .labels import printable, shortened

Polygon = list[tuple[float, float]]

SIZE = 7.5
LINE = 1.3 * SIZE
PAD = 4.0
MARGIN = 8.0

#: The width of text that every box has room for.
LEAST_ROOM = 86.0

_GAP_ACROSS, _GAP_DOWN = 14.0, 5.0
# Hinting and the viewer's own font can make a line a little wider than measured.
_SLACK = 1.05
_MOST_LINES = 12
# A comparison stays on one line with its number, and so do counts such as 3 / 1 / 2.
_UNBROKEN = re.compile(r"((\bp )?[<=>≤]|(?<=\d) /) (?=-?\d)")
_NUMBERED = re.compile(r"(\[\w+\] )?(.*)", re.DOTALL)
_GLUE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class Card:
    """What a node's box holds, from the top: a bold title, details, and a footer."""

    parent: int
    title: str
    details: list[str] = field(default_factory=list)
    footer: str = ""
    #: The least height of the row that a leaf takes up.
    row_height: float = 0.0


@dataclass
class Box:
    """Where a card stands."""

    card: Card
    title: list[str]
    details: list[str]
    footer: list[str]
    width: float
    left: float
    top: float = 0.0
    children: list["Box"] = field(default_factory=list)

    @property
    def height(self) -> float:
        return 2 * PAD + LINE * (len(self.title) + len(self.details) + len(self.footer))

    @property
    def middle(self) -> float:
        return self.top + self.height / 2

    @property
    def right(self) -> float:
        return self.left + self.width


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]
    right: float
    bottom: float


def require_drawable(n_leaves: int) -> None:
    if n_leaves > MOST_DRAWN_LEAVES:
        raise ValueError(f"Cannot draw {n_leaves:,} leaves legibly: the limit is {MOST_DRAWN_LEAVES}.")


def lay_out(cards: list[Card], most_width: float, top: float) -> Layout:
    """Place the cards, each given after its parent: a column for each depth, and a row for each leaf."""
    require_drawable(len(cards) - len({card.parent for card in cards[1:]}))
    depths, rooms = {-1: -1}, dict[int, float]()
    for number, card in enumerate(cards):
        depth = depths[number] = depths[card.parent] + 1
        needed = max(text_width(card.title, bold=True), *map(text_width, [card.footer, *card.details])) + 1
        rooms[depth] = min(most_width - 2 * PAD, max(rooms.get(depth, LEAST_ROOM), needed))
    # Only a text that fills the widest box is shortened.
    footers = _shortened([card.footer for card in cards], most_width - 2 * PAD, False, _MOST_LINES)
    numbers, names = zip(*(_NUMBERED.findall(card.title)[0] for card in cards), strict=True)
    # Room is left for the number, without which titles must differ too.
    titles = _shortened(names, most_width - 2 * PAD, True, _MOST_LINES - 1)
    boxes: list[Box] = []
    for number, card in enumerate(cards):
        room = rooms[depths[number]]
        details = [line for detail in card.details for line in wrapped(detail, room)]
        title, footer = (
            _lines(numbers[number] + titles[number], room, True),
            _lines(footers[number], room, False),
        )
        boxes.append(Box(card, title, details, footer, room + 2 * PAD, MARGIN))
        if card.parent >= 0:
            boxes[-1].left = boxes[card.parent].right + _GAP_ACROSS
            boxes[card.parent].children.append(boxes[-1])
    bottom = _stack(boxes[0], top)
    return Layout(boxes, max(box.right for box in boxes), bottom)


def _stack(box: Box, top: float) -> float:
    """Place a subtree in a band of its own that starts at `top`, and return where the band ends."""
    if not box.children:
        row = max(box.height, box.card.row_height)
        box.top = top + (row - box.height) / 2
        return top + row
    bottom = top - _GAP_DOWN
    for child in box.children:
        bottom = _stack(child, bottom + _GAP_DOWN)
    box.top = median(child.middle for child in box.children) - box.height / 2
    overhang = max(0.0, top - box.top)
    _lower(box, overhang)
    return max(bottom + overhang, box.top + box.height)


def _lower(box: Box, distance: float) -> None:
    box.top += distance
    for child in box.children if distance else ():
        _lower(child, distance)


def page(width: float, height: float) -> tuple[Picture, Axes]:
    """A figure, and bare axes that cover it and count in points."""
    figure = Picture(figsize=(width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def panel(page: Axes, left: float, top: float, right: float, bottom: float) -> Axes:
    """Clear axes over a part of the page, with a scale across. Downwards they count the page's points."""
    width, height = page.get_xlim()[1], page.get_ylim()[0]
    axes = page.figure.add_axes(
        (left / width, 1 - bottom / height, (right - left) / width, (bottom - top) / height)
    )
    axes.set(yticks=[], ylim=(bottom, top), axisbelow=True, facecolor="none")
    axes.spines[["left", "top"]].set_visible(False)
    axes.spines[:].set(color=GREY, linewidth=0.6)
    axes.tick_params(labelsize=SIZE, length=2, pad=2, width=0.6, color=GREY, labelcolor=INK)
    axes.grid(axis="x", color=PALE, lw=0.4)
    return axes


def round_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 2.5, 5, 10])


def draw_boxes(axes: Axes, layout: Layout) -> None:
    """Draw frames, text and connecting lines. In SVG, the frame of card 3 has the id `node-3`."""
    elbows = []
    for number, box in enumerate(layout.boxes):
        fill = "#F5F5F5" if box.children else "white"
        corner = box.left, box.top
        axes.add_artist(
            Rectangle(corner, box.width, box.height, fc=fill, ec=GREY, lw=0.6, gid=f"node-{number}")
        )
        below = box.top + PAD + LINE * len(box.title)
        write(axes, box.left + PAD, box.top + PAD, box.title, weight="bold")
        write(axes, box.left + PAD, below, box.details)
        write(axes, box.left + PAD, below + LINE * len(box.details), box.footer, style="italic")
        fork = box.right + _GAP_ACROSS / 2
        elbows += [
            [(box.right, box.middle), (fork, box.middle), (fork, child.middle), (child.left, child.middle)]
            for child in box.children
        ]
    axes.add_collection(LineCollection(elbows, colors=GREY, linewidths=0.7), autolim=False)


def write(axes: Axes, left: float, top: float, lines: list[str], color: str = INK, **style: str) -> None:
    """Write lines at a fixed pitch, which does not depend on the letters in them."""
    for number, line in enumerate(lines):
        axes.text(left, top + LINE * number + SIZE, line, size=SIZE, color=color, **style)  # type: ignore[arg-type]


def write_upwards(axes: Axes, left: float, bottom: float, lines: list[str]) -> None:
    for number, line in enumerate(lines):
        axes.text(
            left + LINE * number + SIZE,
            bottom,
            line,
            size=SIZE,
            color=INK,
            rotation=90,
            rotation_mode="anchor",
        )


def bar_pieces(
    shares: Iterable[float], left: float, top: float, length: float, height: float
) -> list[Polygon]:
    """The corners of each piece of a stacked bar."""
    ends = accumulate((share * length for share in shares), initial=left)
    return [[(a, top), (b, top), (b, top + height), (a, top + height)] for a, b in pairwise(ends)]


def draw_legend(axes: Axes, colours: dict[str, str], left: float, top: float, width: float) -> None:
    for (x, y, lines), colour in zip(_legend_places(list(colours), width), colours.values(), strict=True):
        axes.add_artist(Rectangle((left + x, top + y + 1), SIZE, SIZE, fc=colour, lw=0))
        write(axes, left + x + LINE + 1, top + y, lines)


def legend_size(names: list[str], width: float) -> tuple[float, float]:
    """The width and height that a legend takes up, of the `width` that it may."""
    ends = [(x + _entry_width(lines), y + LINE) for x, y, lines in _legend_places(names, width)]
    return max((x for x, _ in ends), default=0.0), max((y for _, y in ends), default=0.0)


def _entry_width(lines: list[str]) -> float:
    return text_width("".join(lines)) + 2 * LINE


def _legend_places(names: list[str], width: float) -> list[tuple[float, float, list[str]]]:
    labels = wrapped_apart(names, width - 2 * LINE, most_lines=1)
    return [
        (x, y, lines)
        for (x, y), lines in zip(flowed([*map(_entry_width, labels)], width), labels, strict=True)
    ]


def flowed(lengths: list[float], width: float, gap: float = 0.0) -> list[tuple[float, float]]:
    """Where each of some items starts, if they fill one line after another."""
    places, x, y = [], 0.0, 0.0
    for length in lengths:
        if x and x + length > width:
            x, y = 0.0, y + LINE + 2
        places.append((x, y))
        x += length + gap
    return places


def wrapped(text: str, width: float, *, bold: bool = False, most_lines: int = _MOST_LINES) -> list[str]:
    """Lines no wider than `width`, broken at spaces or underscores, else at punctuation, else anywhere."""
    return wrapped_apart([text], width, bold=bold, most_lines=most_lines)[0]


def wrapped_apart(
    names: Iterable[Hashable], width: float, *, bold: bool = False, most_lines: int = _MOST_LINES
) -> list[list[str]]:
    """The same for several names, which stay different however they are shortened."""
    return [_lines(label, width, bold) for label in _shortened(names, width, bold, most_lines)]


def _shortened(names: Iterable[Hashable], width: float, bold: bool, most_lines: int) -> list[str]:
    return shortened(names, lambda text: len(_lines(text, width, bold)) <= most_lines, roomy=most_lines > 1)


def _lines(text: str, width: float, bold: bool) -> list[str]:
    rest = _UNBROKEN.sub(lambda found: found[0].replace(" ", _GLUE), text.replace(" <= ", " ≤ "))
    lines: list[str] = []
    while rest:
        end = fits = _letters_that_fit(rest, width, bold)
        if fits < len(rest):
            end = max(rest.rfind(" ", 0, fits + 1), rest.rfind("_", 1, fits) + 1)
        if end <= 0:
            end = max(rest.rfind(mark, 1, fits) for mark in "-/.|") + 1 or fits
        lines.append(rest[:end].replace(_GLUE, " "))
        rest = rest[end:].lstrip(" ")
    return lines


def _letters_that_fit(text: str, width: float, bold: bool) -> int:
    for count, letter in enumerate(text):
        width -= _advance(letter, bold)
        if width < 0:
            return max(count, 1)
    return len(text)


def text_width(text: str, bold: bool = False) -> float:
    return sum(_advance(letter, bold) for letter in printable(text).replace("\n", " "))


@cache
def _advance(letter: str, bold: bool) -> float:
    font = FontProperties(size=SIZE, weight="bold" if bold else "normal")
    # Between two bars, because a letter alone is measured by its ink.
    around, bars = (
        text_to_path.get_text_width_height_descent(s, font, False)[0] for s in (f"|{letter}|", "||")
    )
    return _SLACK * (around - bars)
