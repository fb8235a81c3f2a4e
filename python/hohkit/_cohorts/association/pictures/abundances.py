"""The leading features' raw values by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._explain.pictures.canvas import picture
from hohkit._render.figures import BLUE, GREY, VERMILION, Picture, finish, notice, styled
from hohkit._render.labels import short_labels

from ...layout import FONT, MARGIN, draw_key, key_shape, room_for, rows_at
from ..tested import Tested
from .common import NOTHING, leading

_BOXES, _BARS, _GAP, _AXIS = 140, 56, 14, 30
_THICKNESS = 5.5


@styled
def draw_abundances(found: Tested, top: int, path: PathLike | None) -> Picture:
    order, labels = leading(found, top)
    if not labels:
        return finish(notice(NOTHING), path)
    leaders = found.leaders
    features, shares, quantiles = leaders.features[order], leaders.shares[order], leaders.quantiles[order]
    is_abundance = np.isin(features, found.abundances)
    has_bars, n_classes = bool((shares < 1).any()), len(leaders.classes)
    colours = [BLUE, VERMILION] if n_classes == 2 else [BLUE, GREY, VERMILION]
    prefix = "" if found.outcome.labels else f"{short_labels([found.outcome.name], 16)[0]} "
    key = short_labels([prefix + label for label in leaders.classes], 36)

    # A feature on a scale of its own needs room for the scale's ends.
    own_scales = not is_abundance.all()
    row_height = 9 + (_THICKNESS + 1) * n_classes + 6 * own_scales
    left, height = room_for(labels), len(labels) * row_height
    width = left + _BOXES + (_GAP + _BARS) * has_bars + MARGIN + 10
    figure = picture(width, MARGIN + height + _AXIS + key_shape(key, width)[1])
    boxes = rows_at(figure, (left, MARGIN, _BOXES, height), len(labels), labels)
    offsets = (np.arange(n_classes)[::-1] - (n_classes - 1) / 2) * (_THICKNESS + 1) - 3 * own_scales
    places = np.arange(len(labels))[:, None] + offsets / row_height
    scaled = _on_the_axis(boxes, found, features, quantiles, is_abundance)
    for at, colour in enumerate(colours):
        least, low, median, high, most = scaled[:, at].T
        boxes.hlines(places[:, at], least, most, color=colour, linewidth=0.8)
        # A little more than the box, so that one value alone still shows.
        boxes.hlines(places[:, at], low - 0.008, high + 0.008, color=colour, linewidth=_THICKNESS)
        boxes.plot(median, places[:, at], "|", color="white", markersize=_THICKNESS, markeredgewidth=0.8)
    if has_bars:
        bars = rows_at(figure, (left + _BOXES + _GAP, MARGIN, _BARS, height), len(labels))
        for at, colour in enumerate(colours):
            bars.hlines(places[:, at], 0, 100 * shares[:, at], color=colour, linewidth=_THICKNESS)
        bars.set(xlim=(0, 100), xticks=[0, 50, 100])
        bars.set_xlabel("Not zero (%)" if own_scales else "Present (%)", fontsize=FONT)
    draw_key(figure, key[::-1], [{"marker": "s", "color": colour} for colour in colours[::-1]])
    return finish(figure, path)


def _on_the_axis(
    axes: Axes, found: Tested, features: np.ndarray, quantiles: np.ndarray, is_abundance: np.ndarray
) -> np.ndarray:
    """The quantiles between 0 and 1. Abundances share a log scale, and any other feature has its own."""
    scaled = np.full(quantiles.shape, np.nan)
    axes.set(xlim=(-0.03, 1.03), xticks=[])
    if np.isfinite(logs := np.log10(quantiles[is_abundance])).any():
        low, high = np.floor(np.nanmin(logs)), np.floor(np.nanmax(logs)) + 1
        scaled[is_abundance] = (logs - low) / (high - low)
        powers = [at for at in MaxNLocator(4, integer=True).tick_values(low, high) if low <= at <= high]
        axes.set_xticks([(at - low) / (high - low) for at in powers], [_power(int(at)) for at in powers])
        axes.set_xlabel("Abundance where present", fontsize=FONT)
    else:
        axes.set_xlabel("Value, each on its own scale", fontsize=FONT)
    for row in np.flatnonzero(~is_abundance & np.isfinite(quantiles).any(axis=(1, 2))):
        low, high = np.nanmin(quantiles[row]), np.nanmax(quantiles[row])
        scaled[row] = (quantiles[row] - low) / (high - low or 1)
        type_ = found.schema.type(features[row])
        for place, value, side in (0, low, "left"), (1, high, "right"):
            text = type_.text(round(value) if type_.levels else value, 3)
            axes.text(
                place, row + 0.47, short_labels([text], 14)[0], ha=side, va="bottom", fontsize=6.5, color=GREY
            )
    return scaled


def _power(exponent: int) -> str:
    if -2 <= exponent <= 3:
        return f"{10.0**exponent:g}"
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
