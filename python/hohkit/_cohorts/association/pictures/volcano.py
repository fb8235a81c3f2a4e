"""Every feature's p-value over its effect."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._explain.pictures.canvas import axes_at, label_width, picture
from hohkit._render.figures import BLUE, GREY, INK, VERMILION, Picture, finish, notice, styled
from hohkit._render.labels import short_labels

from ...layout import FONT, MARGIN
from ..tested import Tested
from .common import NOTHING, effect_title, leading

_LEFT, _WIDTH, _HEIGHT, _AXIS, _LINE = 36, 250, 170, 32, 10
# More points than these are drawn as one image, which keeps a page small.
_MOST_SHAPES = 3000


@styled
def draw_volcano(found: Tested, top: int, path: PathLike | None) -> Picture:
    order, _ = leading(found, top)
    if not len(order):
        return finish(notice(NOTHING), path)
    effects, is_found = found.effects, found.is_found
    x, y = effects.effect[:, 0], -effects.log_p[:, 0] / np.log(10)
    named = [at for at in found.leaders.features[: len(order)] if is_found[at]]
    sides = [[at for at in named if x[at] < 0], [at for at in named if x[at] > 0]]
    numbers = {at: number for number, at in enumerate([*sides[0], *sides[1]], 1)}
    names = dict(zip(named, short_labels(found.labels(named), 32), strict=True))
    lines = [[f"{numbers[at]}  {names[at]}" for at in side] for side in sides]
    widths = [max((label_width(line, FONT - 0.5) for line in side), default=0) for side in lines]
    width = max(_LEFT + _WIDTH + MARGIN, sum(widths) + 3 * MARGIN)
    height = MARGIN + _HEIGHT + _AXIS + _LINE * max(map(len, sides)) + MARGIN
    figure = picture(width, height)
    axes = axes_at(figure, _LEFT, MARGIN, width - _LEFT - MARGIN, _HEIGHT)

    plain = effects.is_tested[:, 0] & ~is_found
    for chosen, colour in (plain, "#B0B0B0"), (is_found & (x < 0), BLUE), (is_found & (x > 0), VERMILION):
        style = {"markersize": 3.2, "markeredgewidth": 0, "alpha": 0.8, "rasterized": len(x) > _MOST_SHAPES}
        axes.plot(x[chosen], y[chosen], "o", color=colour, **style)  # type: ignore[arg-type]
    rate = found.settings["false_discovery_rate"]
    needed = -np.log10(rate * max(1, is_found.sum()) / effects.is_tested[:, 0].sum())
    reach, summit = 1.25 * np.nanmax(np.abs(x)) or 1, 1.08 * max(np.nanmax(y), 1.1 * needed, 1)
    axes.axhline(needed, color=GREY, linestyle=":", linewidth=0.8)
    axes.annotate(
        f"q = {rate:g}",
        (reach, needed),
        (0, 2),
        textcoords="offset points",
        ha="right",
        fontsize=7,
        color=GREY,
    )
    axes.set(xlim=(-reach, reach), ylim=(0, summit))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    axes.tick_params(labelsize=FONT, length=2, pad=2)
    axes.set_xlabel(effect_title(found), fontsize=FONT)
    axes.set_ylabel("−log₁₀ p", fontsize=FONT)
    for side, sign, text in zip(sides, (-1, 1), lines, strict=True):
        _number(axes, [(numbers[at], x[at], y[at]) for at in side], sign * 0.07 * reach, summit)
        left = MARGIN if sign < 0 else width - MARGIN - widths[1]
        for row, line in enumerate(text):
            place = left / width, 1 - (MARGIN + _HEIGHT + _AXIS + _LINE * row) / height
            figure.text(*place, line, va="top", fontsize=FONT - 0.5)
    return finish(figure, path)


def _number(axes: Axes, points: list[tuple[int, float, float]], shift: float, summit: float) -> None:
    """Writes each number outside its point, moved up as far as it takes to clear the one below."""
    step, floor = summit * (FONT + 0.5) / _HEIGHT, 0.0
    for rank, (number, x, y) in enumerate(sorted(points, key=lambda point: point[2])):
        level = min(max(y, floor), summit - step * (len(points) - rank - 0.5))
        outermost = max(
            (other for _, other, height in points if abs(height - level) < step), key=abs, default=x
        )
        edge = max(x, outermost, key=abs) + shift
        axes.plot([x, edge], [y, level], color=GREY, linewidth=0.4, zorder=1)
        axes.text(
            edge, level, str(number), ha="left" if shift > 0 else "right", va="center", fontsize=7, color=INK
        )
        floor = level + step
