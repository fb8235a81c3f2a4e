"""The leading features' effects, over all rows and in each block."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._explain.pictures.canvas import picture
from hohkit._explain.wording import one_of
from hohkit._render.figures import GREY, INK, Picture, finish, notice, styled
from hohkit._render.labels import short_labels

from ...layout import COLOURS, FONT, MARGIN, draw_key, key_shape, room_for, rows_at
from ..tested import Tested
from .common import NOTHING, effect_title, leading

_WIDTH, _AXIS = 190, 30
_POOLED = {"marker": "D", "markersize": 4, "color": INK}


@styled
def draw_forest(found: Tested, top: int, path: PathLike | None) -> Picture:
    order, labels = leading(found, top)
    if not labels:
        return finish(notice(NOTHING), path)
    effects = found.effects.take(found.leaders.features[order])
    (low, high), rows, n_blocks = effects.interval(), np.arange(len(labels)), len(found.blocks)
    # Too many blocks to colour are dots on one line.
    apart = n_blocks <= len(COLOURS)
    key, styles = ["All rows"], list[dict[str, Any]]([_POOLED])
    if apart:
        key += short_labels(found.blocks, 22)
        styles += [{"marker": "o", "markersize": 3, "color": colour} for colour in COLOURS[:n_blocks]]
    else:
        key += short_labels([f"One {one_of(found.settings['blocks'])}, by its size"], 40)
        styles += [{"marker": "o", "markersize": 4, "color": GREY, "alpha": 0.6, "markeredgewidth": 0}]
    left, height = room_for(labels), len(rows) * max(20, 9 + 3.6 * n_blocks * apart)
    width = left + _WIDTH + MARGIN + 4
    figure = picture(width, MARGIN + height + _AXIS + key_shape(key, width)[1] * bool(n_blocks))
    axes = rows_at(figure, (left, MARGIN, _WIDTH, height), len(rows), labels)

    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    effect = np.where(effects.is_tested, effects.effect, np.nan)
    for block in range(1, 1 + n_blocks * apart):
        places, colour = rows - 0.5 + 0.76 * block / (n_blocks + 0.7), COLOURS[block - 1]
        axes.hlines(places, low[:, block], high[:, block], color=colour, linewidth=0.7)
        axes.plot(effect[:, block], places, "o", markersize=2.6, color=colour)
    if not apart:
        sizes = 4 + 26 * effects.n_rows[:, 1:] / effects.n_rows[:, 1:].max()
        places = np.repeat(rows - 0.18, n_blocks)
        axes.scatter(effect[:, 1:].ravel(), places, sizes.ravel(), color=GREY, alpha=0.6, linewidths=0)
    places = rows + (0.32 if apart else 0.22) * bool(n_blocks)
    axes.hlines(places, low[:, 0], high[:, 0], color=INK, linewidth=1.3)
    axes.plot(effect[:, 0], places, linestyle="", **styles[0])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.set_xlabel(effect_title(found), fontsize=FONT)
    if n_blocks:
        draw_key(figure, key, styles)
    return finish(figure, path)
