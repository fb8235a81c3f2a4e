"""Each feature's importance, beside the influence of its levels."""

from collections import defaultdict
from collections.abc import Hashable

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from hohkit._base.checks import require_integer
from hohkit._base.files import PathLike
from hohkit._render.figures import GREY, INK, PALE, Picture, finish, notice, styled
from hohkit._render.labels import short_labels

from ..selection import Selection
from ..wording import Names, why_empty
from .canvas import MARGIN, axes_at, colours_for, draw_colour_bar, label_width, picture, with_warning

_BARS, _HEADER, _FOOTER, _GAP = 80, 62, 34, 14
_MOST_TILES = 6

#: A level's name, and its influence if any decision holds it.
Tile = tuple[str, float | None]


@styled
def draw_features(
    selection: Selection, names: Names, warning: str, top: int, path: PathLike | None
) -> Picture:
    features = selection.features.head(require_integer("top", top, 1, 500))
    if features.empty:
        return finish(notice(warning or " ".join(why_empty(selection))), path)
    labels = short_labels([names[feature] for feature in features["feature"]], 30, 2)
    tiles = _tiles(selection)
    strips = [tiles[feature] for feature in features["feature"]]
    left = MARGIN + 6 + max(label_width(label, 8) for label in labels)
    width = max(
        160, *(len(strip) * (8 + max(label_width(_caption(tile), 7) for tile in strip)) for strip in strips)
    )
    height = len(labels) * (22 if any("\n" in label for label in labels) else 15)
    figure = picture(left + _BARS + _GAP + width + MARGIN, _HEADER + height + _FOOTER)

    bars = axes_at(figure, left, _HEADER, _BARS, height)
    bars.barh(range(len(labels)), features["importance"], height=0.62, color="#4D4D4D", zorder=2)
    bars.set_yticks(range(len(labels)), labels, fontsize=8, linespacing=1)
    bars.set(ylim=(len(labels) - 0.5, -0.5), xlim=(0, None))
    bars.xaxis.set_major_locator(MaxNLocator(3))
    bars.tick_params(axis="x", labelsize=7.5, length=0, labeltop=True, labelbottom=len(labels) > 30)
    bars.tick_params(axis="y", length=0)
    bars.grid(axis="x", color=PALE, linewidth=0.5)
    bars.spines["bottom"].set_visible(False)
    bars.set_title("Importance", fontsize=8.5)

    colours = colours_for(selection.nodes["influence"].to_numpy())
    start = left + _BARS + _GAP
    _draw_strips(axes_at(figure, start, _HEADER, width, height), strips, colours)
    bar = axes_at(figure, start + width / 2 - 65, _HEADER - 26, 130, 7)
    draw_colour_bar(bar, colours, selection.candidates.outcome)
    notes = ["Blank: in no decision."] * any(value is None for strip in strips for _, value in strip)
    if len(features) < len(selection.features):
        notes.append(f"The top {len(features)} of {len(selection.features):,} features.")
    bars.annotate(" ".join(notes), (left, 16), xycoords="figure points", fontsize=7, color=GREY)
    return finish(with_warning(figure, warning), path)


def _tiles(selection: Selection) -> dict[Hashable, list[Tile]]:
    """Each feature's levels in their own order. Of many, only the most important."""
    nodes = [at for at, _ in selection.links("nodes")]
    influences, ranks = (
        dict(zip(nodes, values, strict=True)) for values in (selection.nodes["influence"], range(len(nodes)))
    )
    positions = defaultdict(list)
    for at, level in selection.levels.items():
        positions[level.feature].append(at)
    tiles = {}
    for feature, shown in positions.items():
        if len(shown) > _MOST_TILES:
            shown = sorted(sorted((at for at in shown if at in ranks), key=ranks.__getitem__)[:_MOST_TILES])
        labels = short_labels([selection.levels[at].text for at in shown], 18)
        tiles[feature] = list(zip(labels, map(influences.get, shown), strict=True))
    return tiles


def _caption(tile: Tile) -> str:
    name, value = tile
    if value is None:
        return name
    return f"{name}  " + format(
        value, "+.2f" if 0.01 <= abs(value) < 10 else "+,.0f" if 10 <= abs(value) < 1e7 else "+.1g"
    ).replace("-", "−")


def _draw_strips(axes: Axes, strips: list[list[Tile]], colours: ScalarMappable) -> None:
    axes.set(xlim=(0, 1), ylim=(len(strips) - 0.5, -0.5))
    axes.set_axis_off()
    for row, strip in enumerate(strips):
        for column, (name, value) in enumerate(strip):
            left, width = column / len(strip), 1 / len(strip)
            fill, ink = "#FAFAFA", "#999999"
            if value is not None:
                fill = colours.to_rgba(value)  # type: ignore[assignment, arg-type]
                ink = "white" if abs(value) > 0.74 * colours.get_clim()[1] else INK
            axes.add_artist(
                Rectangle((left, row - 0.5), width, 1, facecolor=fill, edgecolor="white", linewidth=1.5)
            )
            axes.text(
                left + width / 2,
                row,
                _caption((name, value)),
                ha="center",
                va="center_baseline",
                fontsize=7,
                color=ink,
            )
