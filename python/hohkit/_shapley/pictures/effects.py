"""Accumulated local effects over the features' raw values."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._render.figures import BLUE, GREY, INK, Picture, finish, styled
from hohkit._render.labels import short_labels

from ..attribution import Attribution
from ..effects import Curve
from .common import TEXT, WIDTH, axis_title, nothing_to_draw, value_text

_MOST_PANELS = 60


@styled
def draw_effects(
    found: Attribution, output: int, features: Sequence[int], bins: int, path: PathLike | None
) -> Picture:
    if len(features) > _MOST_PANELS:
        raise ValueError(f"One figure holds at most {_MOST_PANELS} features, not {len(features):,}.")
    if not features:
        return finish(nothing_to_draw(), path)
    curves = [found.curve(feature, bins) for feature in features]
    n_across = min(len(features), 2)
    n_down = -(-len(features) // n_across)
    figure = Picture(figsize=(WIDTH, max(2.6, 1.7 * n_down)), layout="constrained")
    panels = figure.subplots(n_down, n_across, sharey=True, squeeze=False).ravel()
    for axes, curve, name in zip(panels, curves, short_labels(found.names(features), 28, 2), strict=False):
        axes.axhline(0, color=GREY, linewidth=0.6)
        (_draw_levels if curve.type.levels else _draw_line)(axes, curve, output)
        if curve.missing_effect is not None:
            _draw_missing(axes, curve.missing_effect[output])
        axes.set_title(name, fontsize=TEXT, pad=4, linespacing=1)
        axes.tick_params(labelsize=TEXT - 0.5, length=2.5)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for axes in panels[len(features) :]:
        axes.remove()
    figure.supylabel(axis_title(found, output, "Effect on the ", 60 if n_down > 1 else 36), fontsize=9)
    return finish(figure, path)


def _draw_line(axes: Axes, curve: Curve, output: int) -> None:
    values, effects = curve.values, curve.effects[:, output]
    if curve.type.kind == "number" and _is_skewed(values):
        _draw_on_logarithms(axes, curve, effects)
        return
    axes.plot(values, effects, "o-", color=BLUE, markersize=2.5, linewidth=1.3)
    if curve.type.kind == "number":
        is_whole = bool((values % 1 == 0).all())
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=is_whole))
    elif len(values):
        ends = np.unique(values[[0, -1]])
        axes.set_xticks(ends, [value_text(end, curve.type)[:16] for end in ends])
        for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=False):
            label.set(horizontalalignment=side)


def _is_skewed(values: np.ndarray) -> bool:
    """Whether half of the points would crowd into the first twelfth of a plain axis."""
    positive = values[values > 0]
    return len(positive) > 2 and values[0] >= 0 and np.median(positive) < positive[-1] / 12


def _draw_on_logarithms(axes: Axes, curve: Curve, effects: np.ndarray) -> None:
    """Zero has no logarithm, so it stands apart on the left, with its share of the rows."""
    is_positive = curve.values > 0
    logs = np.log10(curve.values[is_positive])
    logs = np.maximum(logs, logs[-1] - 12)
    axes.plot(logs, effects[is_positive], "o-", color=BLUE, markersize=2.5, linewidth=1.3)
    powers = MaxNLocator(4, integer=True).tick_values(logs[0], logs[-1])
    powers = [int(power) for power in powers if logs[0] - 0.1 <= power <= logs[-1] + 0.3]
    ticks = {
        float(power): f"{10.0**power:,g}" if -4 < power < 5 else f"1e{power}".replace("-", "−")
        for power in powers
    }
    if not is_positive[0]:
        zero = logs[0] - 0.24 * (logs[-1] - logs[0])
        axes.plot([zero, logs[0]], effects[:2], ":", color=BLUE, linewidth=1)
        axes.plot(zero, effects[0], "o", color=BLUE, markersize=5)
        ticks[zero] = "0"
        share = curve.counts[0] / (curve.counts.sum() + curve.n_missing)
        axes.set_xlabel(f"zero in {share:.0%}; log scale", fontsize=TEXT - 0.5, color=GREY, labelpad=1)
    else:
        axes.set_xlabel("log scale", fontsize=TEXT - 0.5, color=GREY, labelpad=1)
    axes.set_xticks(list(ticks), list(ticks.values()))


def _draw_levels(axes: Axes, curve: Curve, output: int) -> None:
    places = np.arange(len(curve.values))
    axes.bar(places, curve.effects[:, output], width=0.6, color=BLUE)
    names = short_labels([value_text(value, curve.type) for value in curve.values], 14)
    is_crowded = len(names) * (1 + max(map(len, names), default=0)) > 26
    axes.set_xticks(places, names, rotation=90 if is_crowded else 0)
    if curve.n_left_out:
        axes.set_xlabel(f"and {curve.n_left_out:,} rarer", fontsize=TEXT - 0.5, color=GREY, labelpad=1)


def _draw_missing(axes: Axes, effect: float) -> None:
    low, high = axes.get_xlim()
    ticks = [
        (at, label.get_text()) for at, label in zip(axes.get_xticks(), axes.get_xticklabels(), strict=True)
    ]
    place = high + 0.14 * (high - low)
    axes.plot(place, effect, "D", color=INK, markersize=4)
    places, texts = zip(*[tick for tick in ticks if low <= tick[0] <= high], (place, "NA"), strict=True)
    axes.set_xticks(places, texts)
    axes.set_xlim(low, place + 0.08 * (high - low))
