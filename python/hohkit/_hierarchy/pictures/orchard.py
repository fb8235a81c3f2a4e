"""An orchard plot (Nakagawa et al. 2021): each leaf's effects, with the leaf's intervals."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import is_color_like, to_rgba
from matplotlib.ticker import MaxNLocator

from hohkit._hierarchy.drawing import Drawing
from hohkit._hierarchy.effects.scale import MODEL_BASED, EffectScale
from hohkit._hierarchy.look import Look
from hohkit._render import diagram
from hohkit._render.diagram import LINE, PAD, SIZE
from hohkit._render.figures import GREY, INK, MUTED, PALETTE, RASTERISED_POINTS

from .panel import Panel, Place, Row

LEAF_COLOURS = PALETTE[:6]
_THICK, _THIN, _DIAMOND = 3.4, 0.8, 3.6
# In square points: the area of nearly the most precise effect among a few hundred.
_AREA = 70.0
_SAMPLE = 16.0
_FEW = 15


class Orchard(Panel):
    def __init__(self, drawings: Sequence[Drawing], look: Look, is_wide: bool) -> None:
        self._is_wide = is_wide
        scale = drawings[0].scale
        assert isinstance(scale, EffectScale)
        self._drawings, self._scale, self._points = drawings, scale, drawings[0].points
        self._colours = LEAF_COLOURS if look.colours is None else look.colours
        self._colours = [self._colours] if is_color_like(self._colours) else self._colours
        if not len(self._colours) or not all(map(is_color_like, self._colours)):
            raise ValueError(f"colours must be a list of colours, not {look.colours!r}.")
        n_leaves = sum(int(each.table["leaf"].sum()) for each in drawings)
        self._leaf_height = float(np.clip(330 / n_leaves, 26, 110 if n_leaves == 1 else 62)) * bool(
            self._points
        )
        self.heading, self.axis_label = "Mean (95% CI)", axis_label(scale, look)
        self.height_above = 2 * LINE + 2 * PAD if scale.natural else 0
        self._limits, n_beyond = self._range()
        notes = ["† Too few articles for a robust interval, so it is model-based."] * any(
            (each.table["interval"] == MODEL_BASED).any() for each in drawings
        )
        notes += ["A triangle is an effect beyond the axis."] * bool(n_beyond)
        notes = ["k = effects (articles), above the mean (95% CI)."] * (not is_wide) + notes
        notes += ["The single effects were not saved."] * (self._points is None)
        self.caption, self._entries = " ".join(notes), ["95% confidence interval", "95% prediction interval"]
        if self._points:
            precisions = self._points[1] ** -0.5
            self._precise = float(np.quantile(precisions, 0.95))
            self._area = (
                _AREA
                * float(np.clip(np.sqrt(200 / len(precisions)), 0.12, 1.3))
                * min(1, self._leaf_height / 45)
            )
            self._area *= 1 if is_wide else 0.55
            ticks = np.asarray(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(0, self._precise))
            self._shown_precisions = ticks[(ticks > 0) & (ticks <= 2 * self._precise)][:3]

    def details(self, row: Row) -> list[str]:
        if self._is_wide:
            return [self._scale.size_text(row)]
        return [f"k = {row['n']:,} ({row['articles']:,})", self.numbers(row)[0]]

    def numbers(self, row: Row) -> list[str]:
        natural = self._scale.natural_text(row["estimate"], row["low"], row["high"])
        lines = [self._scale.estimate_text(row) + "†" * (row["interval"] == MODEL_BASED), natural]
        return [line.replace("-", "−") for line in lines if line]

    def row_height(self, row: Row) -> float:
        return max(2 * LINE + PAD, self._leaf_height * row["leaf"])

    def draw(self, axes: Axes, places: Sequence[Place], length: float) -> None:
        axes.set_xlim(self._limits)
        effect_axis(axes, self._scale, length)
        self.label_axis(axes, length)
        leaves, inner = ([place for place in places if place.row["leaf"] == kind] for kind in (True, False))
        for place, colour in zip(leaves, cycle(self._colours)):
            self._draw_effects(axes, place, colour)
            axes.plot(
                place.row["estimate"],
                place.middle,
                "o",
                mfc="white",
                mec=INK,
                mew=0.7,
                markersize=3.8,
                zorder=5,
            )
        for chosen, ends, thickness, colour in (
            (inner, ("prediction_low", "prediction_high"), _THIN, GREY),
            (leaves, ("prediction_low", "prediction_high"), _THIN, INK),
            (leaves, ("low", "high"), _THICK, INK),
        ):
            lines = [[(place.row[end], place.middle) for end in ends] for place in chosen]
            axes.add_collection(
                LineCollection(lines, colors=colour, linewidths=thickness, zorder=3), autolim=False
            )
            for x, y in (point for line in lines for point in line if thickness == _THIN):
                if not self._limits[0] <= x <= self._limits[1]:
                    side = int(x > self._limits[1])
                    axes.plot(
                        self._limits[side],
                        y,
                        marker=5 if side else 4,
                        color=colour,
                        markersize=3,
                        clip_on=False,
                    )
        corners = ("low", 0), ("estimate", -_DIAMOND), ("high", 0), ("estimate", _DIAMOND)
        diamonds = [[(place.row[name], place.middle + rise) for name, rise in corners] for place in inner]
        axes.add_collection(PolyCollection(diamonds, facecolors=MUTED, linewidths=0, zorder=4), autolim=False)

    def legend_height(self, width: float) -> float:
        return self._legend_places(width)[-1][1] + LINE + 2

    def draw_legend(self, page: Axes, left: float, top: float, width: float) -> None:
        places = [(left + x, top + y) for x, y in self._legend_places(width)]
        for (x, y), text, thickness in zip(places, self._entries, (_THICK, _THIN), strict=False):
            page.plot([x, x + _SAMPLE], [y + LINE / 2] * 2, color=INK, lw=thickness, solid_capstyle="butt")
            diagram.write(page, x + _SAMPLE + PAD, y, [text])
        if self._points:
            x, y = places[-1]
            diagram.write(page, x, y, [label := "Precision (1/SE):"])
            x += diagram.text_width(label) + 2 * PAD
            for precision in self._shown_precisions:
                page.scatter(x, y + LINE / 2, self._areas(precision), "none", edgecolors=GREY, linewidths=0.6)
                diagram.write(page, x + 2 * PAD, y, [text := f"{precision:g}"])
                x += diagram.text_width(text) + 4.5 * PAD

    def _legend_places(self, width: float) -> list[tuple[float, float]]:
        lengths = [_SAMPLE + PAD + diagram.text_width(text) for text in self._entries]
        if self._points:
            numbers = (diagram.text_width(f"{each:g}") + 4.5 * PAD for each in self._shown_precisions)
            lengths.append(diagram.text_width("Precision (1/SE):") + sum(numbers))
        return diagram.flowed(lengths, width, 2.5 * PAD)

    def _areas(self, precisions: np.ndarray) -> np.ndarray:
        return self._area * np.clip(precisions / self._precise, 0.03, 3)

    def _range(self) -> tuple[tuple[float, float], int]:
        """The axis, and the effects beyond it. A wild effect or interval must not squeeze the rest."""
        tables = [each.table for each in self._drawings]
        root, effects = tables[0].iloc[0], self._points[0] if self._points else np.empty(0)
        ends = np.concatenate(
            [table[["low", "high", "prediction_low", "prediction_high"]] for table in tables]
        ).ravel()
        means = np.concatenate([table["estimate"] for table in tables])
        core = np.r_[
            np.quantile(effects, [0.05, 0.95]) if len(effects) else np.quantile(ends, [0.1, 0.9]), means
        ]
        reach = max(np.ptp(core), root["high"] - root["low"])
        shown = np.r_[core, 0, effects, ends]
        shown = shown[(shown >= core.min() - reach) & (shown <= core.max() + reach)]
        low, high = shown.min() - 0.04 * np.ptp(shown), shown.max() + 0.04 * np.ptp(shown)
        return (float(low), float(high)), int(((effects < low) | (effects > high)).sum())

    def _draw_effects(self, axes: Axes, place: Place, colour: str) -> None:
        drawing = self._drawings[place.drawing]
        if drawing.points is None:
            return
        effects, variances = (values[drawing.nodes[place.row["id"]].rows] for values in drawing.points)
        x, areas = np.clip(effects, *self._limits), self._areas(variances**-0.5)
        reach = place.height / 2 - 0.55 * np.sqrt(self._area) - 1
        rise = _swarm(x, self._limits) * reach
        if len(x) <= _FEW:
            # Each of a few effects matters, so none may hide behind the interval.
            clear = np.minimum(_THICK / 2 + np.sqrt(areas) / 2 + 0.5, reach)
            rise = np.where(rise > 0, 1, -1) * clear + rise * (1 - clear / reach)
        y = place.middle + rise
        # The large ones go behind.
        order, many = np.argsort(-areas), len(drawing.points[0]) > RASTERISED_POINTS
        style = {
            "facecolors": [to_rgba(colour, 0.35)],
            "edgecolors": [to_rgba(colour, 0.8)],
            "linewidths": 0.3 * (not many),
        }
        inside = order[(x == effects)[order]]
        axes.scatter(x[inside], y[inside], areas[inside], zorder=2, rasterized=many, **style)  # type: ignore[arg-type]
        for marker, beyond in ("<", effects < x), (">", effects > x):
            if beyond.any():
                axes.scatter(x[beyond], y[beyond], 14, marker=marker, clip_on=False, zorder=2, **style)  # type: ignore[arg-type]


def axis_label(scale: EffectScale, look: Look) -> str:
    return str(look.labels.get(scale.response, scale.axis_label))


def effect_axis(axes: Axes, scale: EffectScale, length: float) -> None:
    """Ticks, a line at no effect, and the natural scale along the top. The limits must be set."""
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(diagram.round_ticks(max(4, int(length / 32))))
    axes.xaxis.set_major_formatter(lambda value, _: f"{round(value, 12):z.6g}".replace("-", "−"))
    axes.axvline(0, color=GREY, lw=0.6, ls=(0, (3, 2)), zorder=1)
    axes.set_xlim(low, high)
    if (natural := scale.natural) is None:
        return
    ticks: dict[float, str] = {}
    for value in natural.ticks:
        text = (f"{value:+,}%" if value and natural.is_percent else f"{value:g}").replace("-", "−")
        at, room = float(natural.inverse(value)), diagram.text_width(text)
        apart = (
            abs(at - other) * length / (high - low) > (room + diagram.text_width(words)) / 2 + 2 * PAD
            for other, words in ticks.items()
        )
        if (
            low <= at <= high
            and min(at - low, high - at) * length / (high - low) > room / 2 - 2 * PAD
            and all(apart)
        ):
            ticks[at] = text
    top = axes.secondary_xaxis("top")
    top.set_ticks(list(ticks), list(ticks.values()))
    top.tick_params(labelsize=SIZE, length=2, pad=2, width=0.6, labelcolor=MUTED, color=GREY)
    top.spines["top"].set(visible=True, color=GREY, linewidth=0.6)
    top.set_xlabel(natural.name.capitalize(), size=SIZE, labelpad=3, color=MUTED)


def _swarm(x: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """From -1 to 1: evenly scattered, and the further out the more effects lie nearby."""
    counts, edges = np.histogram(x, 60, limits)
    density = np.convolve(counts, np.exp(-0.5 * (np.arange(-9, 10) / 3) ** 2), "same")
    nearby = np.interp(x, (edges[1:] + edges[:-1]) / 2, density)
    # Steps by the golden ratio never bunch.
    scatter = 2 * ((0.5 + 0.618034 * np.argsort(np.argsort(x, kind="stable"))) % 1) - 1
    return scatter * nearby / max(nearby.max(), 6)
