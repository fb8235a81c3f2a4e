"""A funnel plot, and the mean with single articles left out."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba

from hohkit._base.files import PathLike
from hohkit._hierarchy.drawing import Drawing
from hohkit._hierarchy.effects.scale import EffectScale
from hohkit._hierarchy.look import Look
from hohkit._render import diagram
from hohkit._render.diagram import LINE, MARGIN, PAD, SIZE
from hohkit._render.figures import BLUE, INK, MUTED, RASTERISED_POINTS, Picture, finish, notice, styled
from hohkit._render.intervals import plot_intervals

from .orchard import LEAF_COLOURS, axis_label, effect_axis

_WIDTH, _AXIS_ROOM = 4.5 * 72, 34.0


@styled
def plot_funnel(drawing: Drawing, look: Look, path: PathLike | None) -> Picture:
    """The funnel holds 95% of the effects, by their sampling errors and the heterogeneity together."""
    scale, root = drawing.scale, drawing.table.iloc[0]
    assert isinstance(scale, EffectScale)
    assert drawing.points is not None
    effects, errors = drawing.points[0], np.sqrt(drawing.points[1])
    leaves = drawing.table["id"][drawing.table["leaf"]].tolist()
    groups = {"": (np.arange(len(effects)), BLUE)}
    if 1 < len(leaves) <= len(LEAF_COLOURS):
        names = (f"[{leaf}] {drawing.label(leaf, look, 3)}" for leaf in leaves)
        names = (name if " more" not in name else name.split()[0] for name in names)
        groups = dict(
            zip(names, zip((drawing.nodes[at].rows for at in leaves), cycle(LEAF_COLOURS)), strict=True)
        )
    legend = {name: colour for name, (_, colour) in groups.items() if name}

    width = look.width or _WIDTH
    inner, left, right = width - 2 * MARGIN, MARGIN + _AXIS_ROOM, width - MARGIN - PAD
    top = MARGIN + (2 * LINE + 2 * PAD if scale.natural else 0)
    bottom = top + 0.66 * (right - left)
    caption = diagram.wrapped(
        "Around the mean, the dark funnel holds 95% of the effects by their sampling errors alone, and the "
        "light one with the heterogeneity.",
        inner,
    )
    legend_top = bottom + 2 * LINE + 3 * PAD
    foot = legend_top + diagram.legend_size(list(legend), inner)[1] + PAD / 2
    figure, page = diagram.page(width, foot + LINE * len(caption) + MARGIN)
    axes = diagram.panel(page, left, top, right, bottom)
    depths = np.linspace(0, 1.05 * errors.max(), 50)
    for spread, shade in (root["variance_between"] + root["variance_within"], "#F0F0F0"), (0, "#DEDEDE"):
        reach = 1.96 * np.sqrt(depths**2 + spread)
        axes.fill_betweenx(
            depths, root["estimate"] - reach, root["estimate"] + reach, color=shade, lw=0, zorder=0
        )
    axes.axvline(root["estimate"], color=INK, lw=0.8, zorder=1)
    many = len(effects) > RASTERISED_POINTS
    for rows, colour in groups.values():
        fill, edge = [to_rgba(colour, 0.45)], [to_rgba(colour, 0.9)]
        axes.scatter(
            effects[rows], errors[rows], 3 if many else 11, fill, edgecolors=edge, lw=0.3, rasterized=many
        )
    half = 1.08 * max(np.abs(effects - root["estimate"]).max(), depths[-1])
    axes.set(xlim=(root["estimate"] - half, root["estimate"] + half), ylim=(depths[-1], 0))
    axes.grid(False)
    axes.spines["left"].set_visible(True)
    axes.set_yticks(
        [tick for tick in diagram.round_ticks(5).tick_values(0, depths[-1]) if tick <= depths[-1]]
    )
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}")
    effect_axis(axes, scale, right - left)
    axes.set_xlabel(
        diagram.wrapped(axis_label(scale, look), right - left, most_lines=1)[0], size=SIZE, labelpad=2
    )
    axes.set_ylabel("Standard error", size=SIZE, labelpad=2)
    diagram.draw_legend(page, legend, MARGIN, legend_top, inner)
    diagram.write(page, MARGIN, foot, caption, color=MUTED)
    return finish(figure, path)


def plot_influence(
    influential: pd.DataFrame | None, drawing: Drawing, look: Look, path: PathLike | None
) -> Picture:
    scale, root = drawing.scale, drawing.table.iloc[0]
    assert isinstance(scale, EffectScale)
    if influential is None or influential.empty:
        return finish(notice("With one article, none can be left out."), path)
    table = influential.sort_values("estimate", ascending=False)
    articles = [look.name(str(article).removesuffix(".0")) for article in table["article"]]
    names = [f"without {'article ' * article.isdigit()}{article}" for article in articles]
    others = int(root["articles"]) > len(table)
    caption = (
        "The band is the mean of all articles, with its 95% interval." + " The others move it less." * others
    )
    values, band = table[["estimate", "low", "high"]].to_numpy(), tuple(root[["estimate", "low", "high"]])
    figure = plot_intervals(
        names, values, axis_label(scale, look), caption, width=look.width or _WIDTH, band=band
    )
    return finish(figure, path)
