"""Held-out scores, their curves, and the matrix of transfer."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from hohkit._base.files import PathLike
from hohkit._explain.pictures.canvas import axes_at, label_width, picture, with_warning
from hohkit._render.figures import BLUE, GREY, INK, Picture, finish, styled
from hohkit._render.labels import short_labels

from ..layout import COLOURS, FONT, MARGIN, draw_key, key_shape, room_for, rows_at
from .scored import Scores

_SIDE, _LEFT, _AXIS = 200, 44, 32
_SHADES = LinearSegmentedColormap.from_list("score", ["#FFFFFF", BLUE]).with_extremes(bad="#EEEEEE")


@styled
def draw_curves(scores: Scores, warning: str, path: PathLike | None) -> Picture:
    table, curves, outcome = scores.table, scores.curves, scores.outcome
    rows = np.flatnonzero(table[scores.metric].notna())
    labels, coloured = table.iloc[rows, 0].tolist(), 0 < len(rows) <= len(COLOURS)
    key = [
        f"{name}: {scores.title} {scores.text(int(row))}"
        for name, row in zip(short_labels(labels, 24), rows, strict=True)
    ]
    width = _LEFT + _SIDE + 2 * MARGIN + 10
    figure = picture(width, MARGIN + _SIDE + _AXIS + (key_shape(key, width)[1] if coloured else 0))
    axes = axes_at(figure, _LEFT, MARGIN, _SIDE, _SIDE)
    members = curves.groupby(curves.columns[0], sort=False).indices
    for at, label in enumerate(labels):
        x, y = curves.iloc[members[label], 1:].to_numpy().T
        colour, alpha = (COLOURS[at], 1) if coloured else (BLUE, 0.45)
        axes.plot(
            x,
            y,
            "-" if outcome.labels else "o-",
            color=colour,
            alpha=alpha,
            linewidth=1.2,
            markersize=3,
            clip_on=False,
        )
    if outcome.labels:
        names = short_labels(outcome.captions, 20)
        titles = f"False positive rate, among {names[0]}", f"True positive rate, among {names[1]}"
        axes.set(xlim=(0, 1), ylim=(0, 1))
    else:
        titles = tuple(f"{word} {short_labels([outcome.name], 30)[0]}" for word in ("Predicted", "Observed"))  # type: ignore[assignment]
        span = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.set(xlim=span, ylim=span)
        axes.ticklabel_format(scilimits=(-2, 4))
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8, transform=axes.transAxes)
    axes.tick_params(labelsize=FONT, length=2, pad=2)
    axes.set_xlabel(titles[0], fontsize=FONT)
    axes.set_ylabel(titles[1], fontsize=FONT)
    if coloured:
        draw_key(figure, key, [{"linestyle": "-", "color": colour} for colour in COLOURS[: len(key)]])
    return finish(with_warning(figure, warning), path)


@styled
def draw_scores(scores: Scores, warning: str, path: PathLike | None) -> Picture:
    table = scores.table.sort_values(scores.metric, ascending=False, kind="stable")
    names = short_labels(table.iloc[:, 0], 24)
    labels, rows = (
        [f"{name} ({n:,})" for name, n in zip(names, table["n"], strict=True)],
        np.arange(len(table)),
    )
    left, height = room_for(labels), max(13 * len(rows), 40)
    figure = picture(left + 160 + 2 * MARGIN, MARGIN + height + _AXIS)
    axes = rows_at(figure, (left, MARGIN, 160, height), len(rows), labels)
    axes.axvline(scores.chance, color=GREY, linestyle=":", linewidth=0.8)
    axes.hlines(rows, table["low"], table["high"], color=BLUE, linewidth=1)
    axes.plot(table[scores.metric], rows, "o", color=BLUE, markersize=4, clip_on=False)
    # One wild interval must not squeeze the rest.
    least = max(axes.get_xlim()[0], min(-1.0, 1.1 * table[scores.metric].min()))
    axes.set_xlim(max(least, 0) if scores.outcome.labels else least, 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.set_xlabel(f"{scores.title} while left out (rows in brackets)", fontsize=FONT)
    return finish(with_warning(figure, warning), path)


@styled
def draw_transfer(scores: Scores, transfer: pd.DataFrame, path: PathLike | None) -> Picture:
    cells, size = np.vstack([transfer.to_numpy(), scores.table[scores.metric]]), len(transfer)
    names = short_labels(transfer.index, 22)
    labels = [*(f"{name} ({number})" for number, name in enumerate(names, 1)), "All the others"]
    left, top, cell = room_for(labels), MARGIN + 24, float(np.clip(200 / size, 17, 34))
    height = min(cell, 22) * (size + 1)
    figure = picture(
        left + max(cell * size, label_width("R² when tested on", FONT)) + MARGIN, top + height + MARGIN
    )
    axes = axes_at(figure, left, top, cell * size, height)
    shades = np.clip((cells - scores.chance) / (1 - scores.chance), 0, 1)
    edges = np.arange(size + 2) - 0.5
    axes.pcolormesh(
        edges[:-1], edges, shades, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=0.5
    )
    for (row, column), value in np.ndenumerate(cells):
        if not np.isnan(value):
            text = f"{value:.2f}" if value > -0.995 else f"{value:.0f}" if value > -99.5 else "<−99"
            text = (text.replace("0.", ".") if cell < 24 else text).replace("-", "−").replace("1.00", "1")
            ink = "white" if shades[row, column] > 0.7 else INK
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center_baseline",
                fontsize=7 if cell < 24 else FONT,
                color=ink,
            )
    for at in range(size):
        axes.add_artist(
            Rectangle((at - 0.5, at - 0.5), 1, 1, fill=False, edgecolor=INK, linewidth=0.6, clip_on=False)
        )
    axes.axhline(size - 0.5, color=INK, linewidth=0.8)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size + 0.5, -0.5))
    axes.set_xticks(
        range(size), [f"({number})" if cell > 20 else str(number) for number in range(1, size + 1)]
    )
    axes.set_yticks(range(size + 1), labels)
    axes.tick_params(labelsize=FONT, length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.annotate(
        f"{scores.title} when tested on",
        (0.5, 1),
        (0, 15),
        "axes fraction",
        "offset points",
        ha="center",
        fontsize=FONT,
    )
    axes.annotate(
        "Trained on", (0, 1), (-4, 4), "axes fraction", "offset points", ha="right", fontsize=FONT, color=GREY
    )
    return finish(figure, path)
