"""A bar of each node's verdicts, with the interval of the first verdict's share."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, is_color_like, to_hex
from matplotlib.ticker import PercentFormatter

from hohkit._base.words import counted, series
from hohkit._hierarchy.drawing import Drawing
from hohkit._hierarchy.look import Look
from hohkit._hierarchy.verdicts.scale import VerdictScale
from hohkit._render import diagram
from hohkit._render.diagram import LINE, PAD
from hohkit._render.figures import BLUE, INK, ORANGE

from .panel import Panel, Place, Row

# Dark, light and medium, so that they also differ in grey print.
_COLOURS = LinearSegmentedColormap.from_list("verdicts", [BLUE, "#D9D9D9", ORANGE], 255)
_LEAF_BAR, _INNER_BAR, _WHISKER = 9.0, 5.0, 6.0


class Bars(Panel):
    height_above = LINE + PAD

    def __init__(self, drawings: Sequence[Drawing], look: Look, is_wide: bool) -> None:
        self._is_wide = is_wide
        scales = [each.scale for each in drawings if isinstance(each.scale, VerdictScale)]
        self._scale, names = scales[0], [look.name(name) for name in scales[0].names]
        colours = [_COLOURS(at / max(1, len(names) - 1)) for at in range(len(names))]
        colours = colours if look.colours is None else look.colours
        if len(colours) != len(names) or not all(map(is_color_like, colours)):
            raise ValueError(
                f"colours must be {len(names)} colours, for {', '.join(names)}, not {colours!r}."
            )
        self._colours = [to_hex(colour) for colour in colours]
        self._legend = dict(zip(names, self._colours, strict=True))
        self.heading = f"{names[0][0].upper()}{names[0][1:]} (95% CI)"
        self.axis_label = str(look.labels.get(self._scale.response, "Share of the tests"))
        weights = dict.fromkeys(
            look.name(each.weighted_by) for each in scales if each.weighted_by is not None
        )
        self.caption = f"The line under a bar is the 95% interval of the share {names[0]}."
        self.caption += f" Counts are {' / '.join(names)}." * is_wide
        self.caption += f" Shares are weighted by {series(weights)}." if weights else ""

    def details(self, row: Row) -> list[str]:
        if self._is_wide:
            return [self._scale.size_text(row)]
        return [f"{self.numbers(row)[0]} of {counted(row['n'], 'test')}"]

    def numbers(self, row: Row) -> list[str]:
        share, low, high = (row[column] for column in self._scale.columns)
        return [f"{share:.0%} ({100 * low:.0f}–{100 * high:.0f})", self._scale.counts_text(row)]

    def row_height(self, row: Row) -> float:
        return 2 * LINE + PAD

    def draw(self, axes: Axes, places: Sequence[Place], length: float) -> None:
        pieces, whiskers, dots = [], [], []
        for place in places:
            height = _LEAF_BAR if place.row["leaf"] else _INNER_BAR
            top = place.middle - (height + _WHISKER) / 2
            pieces += diagram.bar_pieces(
                [place.row[name] for name in self._scale.predicted], 0, top, 1, height
            )
            (share, low, high), y = (
                (place.row[name] for name in self._scale.columns),
                top + height + _WHISKER * 0.6,
            )
            whiskers.append([(low, y), (high, y)])
            dots.append((share, y))
        axes.add_collection(PolyCollection(pieces, facecolors=self._colours, linewidths=0), autolim=False)
        axes.add_collection(LineCollection(whiskers, colors=INK, linewidths=0.9), autolim=False)
        axes.plot(*zip(*dots, strict=True), "o", color=INK, markersize=2.4, clip_on=False)
        axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1] if length > 150 else [0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.tick_params(labeltop=True)
        self.label_axis(axes, length)

    def legend_height(self, width: float) -> float:
        return diagram.legend_size(list(self._legend), width)[1]

    def draw_legend(self, page: Axes, left: float, top: float, width: float) -> None:
        diagram.draw_legend(page, self._legend, left, top, width)
