"""Pictures of coefficients and response curves."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hohkit._base.files import PathLike
from hohkit._data.columns import Schema
from hohkit._data.columns.kinds import level_text
from hohkit._render.figures import BLUE, GREEN, GREY, ORANGE, PALE, VERMILION, Picture, finish, styled, wrap
from hohkit._render.labels import short_labels

_MOST_TERMS, _MOST_PANELS = 40, 24
_MEMBERS = [(GREEN, "--", "^"), (ORANGE, ":", "v")]
_MOST_LEVELS = 12
_REFIT = "This model has no intervals. Fit it anew for them."


@styled
def plot_coefficients(summary: pd.DataFrame, path: PathLike | None) -> Picture:
    used = summary[summary["left_out"] == ""]
    shown = used.loc[used["effect"].abs().nlargest(_MOST_TERMS).index[::-1]]
    figure = Picture(figsize=(5.6, 1.2 + 0.22 * len(shown)), layout="constrained")
    axes = figure.subplots()
    rows, effects = np.arange(len(shown)), shown["effect"].to_numpy()
    low, high = (shown.get(name, shown["effect"]).to_numpy() for name in ("effect_low", "effect_high"))
    clear = ((low > 0) | (high < 0)) & ("low" in shown)
    colours = np.where(clear, np.where(effects > 0, BLUE, VERMILION), GREY).tolist()
    # One interval without bounds must not flatten the others.
    ends = np.abs([low, high])[np.isfinite([low, high])]
    edge = 1.05 * min(ends.max(initial=np.abs(effects).max(initial=1e-9)), 3 * np.abs(effects).max(initial=1))
    axes.axvline(0, color=PALE, zorder=0)
    axes.hlines(rows, low.clip(-edge), high.clip(max=edge), colors=colours, alpha=0.4, linewidth=4)
    axes.scatter(effects, rows, c=colours, s=16, zorder=3)
    for side, cut_off in ("<", low < -edge), (">", high > edge):
        tips = np.full(cut_off.sum(), edge if side == ">" else -edge)
        axes.scatter(tips, rows[cut_off], marker=side, color=GREY, s=22)
    axes.set_yticks(rows, short_labels(shown["term"], 40))
    axes.set_xlabel("Change in log-odds for one standard deviation,\nalong a ramp, or for a level")
    cut = f"The {len(shown)} largest of {len(used)} terms. " if len(shown) < len(used) else ""
    key = "Bars: 95% intervals, grey where they include zero" if "low" in shown else _REFIT
    axes.set_title(f"{cut}{key}", size=8, color=GREY)
    return finish(figure, path)


@styled
def plot_responses(
    curves: pd.DataFrame, schema: Schema, path: PathLike | None, members: Sequence[str] = ()
) -> Picture:
    """`members` are further columns to draw, for the learners of an ensemble."""
    panels = sorted(curves.groupby("feature", sort=False), key=lambda item: -np.ptp(item[1]["suitability"]))
    shown = panels[:_MOST_PANELS]
    n_columns = max(1, min(2 if len(shown) == 4 else 3 if len(shown) <= 12 else 4, len(shown)))
    n_rows = max(1, ceil(len(shown) / n_columns))
    figure = Picture(figsize=(max(5, 0.5 + 1.6 * n_columns), 0.8 + 1.4 * n_rows), layout="constrained")
    labels = short_labels([name for name, _ in shown], 22, 2)
    for position, (name, curve) in enumerate(shown):
        axes = figure.add_subplot(n_rows, n_columns, position + 1, ylim=(-0.02, 1.02), yticks=[0, 0.5, 1])
        _draw_curve(axes, curve, bool(schema.type(schema.names.index(name)).levels), members)
        axes.set_xlabel(labels[position] + " *" * bool(curve["moves_with"].iloc[0]))
        if position % n_columns:
            axes.tick_params(labelleft=False)
        else:
            axes.set_ylabel("Suitability")
    key = [f"The {len(shown)} strongest of {len(panels)} predictors."] if len(shown) < len(panels) else []
    key += [] if members else ["Bands: 95% intervals." if "low" in curves else _REFIT]
    key += ["* Collinear predictors move with it."] if curves["moves_with"].any() else []
    figure.suptitle(wrap(" ".join(key), 80), size=8, color=GREY)
    if len(members) > 1 and shown:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return finish(figure, path)


def _draw_curve(axes: Axes, curve: pd.DataFrame, has_levels: bool, members: Sequence[str]) -> None:
    middle = curve["suitability"]
    low, high = curve.get("low", middle), curve.get("high", middle)
    if has_levels:
        positions, stride = np.arange(len(curve)), ceil(len(curve) / _MOST_LEVELS)
        axes.vlines(positions, low, high, color=BLUE, alpha=0.25, linewidth=5)
        axes.scatter(positions, middle, color=BLUE, s=14, zorder=3, label="Ensemble")
        for name, (colour, _, marker) in zip(members, _MEMBERS, strict=False):
            axes.scatter(positions, curve[name], color=colour, marker=marker, s=9, label=name)
        labels = short_labels(map(level_text, curve["value"]), 14)
        axes.set_xticks(positions[::stride], labels[::stride], rotation=35, ha="right", size=7)
        axes.set_xlim(-0.5, len(curve) - 0.5)
        return
    values = curve["value"].infer_objects()
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
        axes.xaxis.set_major_formatter("{x:g} d")
    elif values.dtype.kind == "M":
        axes.tick_params("x", labelrotation=35, labelsize=7)
    if values.dtype.kind != "M":
        axes.locator_params("x", nbins=3)
    axes.fill_between(values, low, high, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(values, middle, color=BLUE, zorder=3, label="Ensemble")
    for name, (colour, dashes, _) in zip(members, _MEMBERS, strict=False):
        axes.plot(values, curve[name], color=colour, linestyle=dashes, linewidth=1.1, label=name)
