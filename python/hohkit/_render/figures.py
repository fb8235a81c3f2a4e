"""What every figure shares: colours, style, and saving."""

import textwrap
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from hohkit._base.files import PathLike, written_whole

from .labels import printable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Okabe and Ito's colour-blind safe palette.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
#: For text that matters less.
MUTED = "#5A5A5A"
#: With more, points are drawn as an image, also in SVG and PDF.
RASTERISED_POINTS = 3000

FORMATS = (".png", ".svg", ".pdf")

_STYLE = {
    # Users' text stays text: "$x^2$" is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    # Journals ask for text that can be edited.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "hohkit",
}


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorates every function that draws or renders, and leaves the user's own settings alone."""

    @wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
            return draw(*arguments, **options)

    return in_style


class Picture(Figure):
    """A matplotlib figure that needs no pyplot, shows in a notebook, and saves in hohkit's style."""

    savefig = styled(Figure.savefig)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def finish(figure: Picture, path: PathLike | None) -> Picture:
    """The last step of every plot method: save the figure if a path is given, and return it."""
    _make_printable(figure)
    if path is not None:
        if Path(path).suffix.lower() not in FORMATS:
            raise ValueError(f"Cannot draw to {path}: the name must end in {', '.join(FORMATS)}.")
        # In memory first, as matplotlib's PDF writer hides a full disk behind another error. The limit keeps
        # a wide picture within the pixels that viewers open.
        drawn, dpi = BytesIO(), min(200, 16_000 / max(figure.get_size_inches()))
        figure.savefig(drawn, format=Path(path).suffix[1:].lower(), dpi=dpi)
        with written_whole(path) as scratch:
            scratch.write_bytes(drawn.getvalue())
    return figure


@styled
def _make_printable(figure: Picture) -> None:
    """Whichever way the figure is saved later, no text in it can break the file."""
    for axis in figure.findobj(Axis):
        # An axis writes its labels anew each time that it is drawn.
        places = axis.get_majorticklocs()
        labels = axis.get_major_formatter().format_ticks(list(places))
        if (cleaned := list(map(printable, labels))) != labels:
            axis.set_ticks(places, cleaned)
    for text in figure.findobj(Text):
        text.set_text(printable(text.get_text()))


def wrap(text: object, width: int, most_lines: int | None = None) -> str:
    """A sentence in lines. Names go through `short_labels`, which keeps them apart."""
    return textwrap.fill(printable(text), width, max_lines=most_lines, placeholder="…")


@styled
def notice(text: str) -> Picture:
    """A picture that only says why there is nothing to draw."""
    figure = Picture(figsize=(6, 2))
    figure.text(0.5, 0.5, wrap(text, 80, most_lines=8), ha="center", va="center")
    return figure
