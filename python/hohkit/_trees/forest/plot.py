"""The picture of a forest's importance."""

import numpy as np
import pandas as pd

from hohkit._base.files import PathLike
from hohkit._render.figures import BLUE, GREY, ORANGE, PALE, Picture, finish, styled
from hohkit._render.labels import short_labels


@styled
def plot_importance(
    tables: dict[str, pd.DataFrame], top: int, axis_label: str, path: PathLike | None
) -> Picture:
    """One row for each feature that is among the `top` in any table, and one point in it for each table."""
    best = pd.concat([table["importance"] for table in tables.values()], axis=1).max(axis=1)
    shown = best.nlargest(top).index
    labels = short_labels(next(iter(tables.values()))["feature"][shown], 42, 2)
    row_height = 0.34 if len(tables) > 1 or any("\n" in label for label in labels) else 0.24
    figure = Picture(figsize=(7, 1.1 + row_height * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=0.8)
    offsets = np.linspace(-0.16, 0.16, 2) if len(tables) > 1 else [0]
    for (name, table), offset, colour, marker in zip(
        tables.items(), offsets, (BLUE, ORANGE), "os", strict=False
    ):
        means, errors = table["importance"][shown], table["standard_error"][shown]
        places = np.arange(len(shown)) + offset
        axes.errorbar(means, places, xerr=2 * errors, fmt=marker, markersize=4, color=colour, label=name)
    axes.set_yticks(range(len(shown)), labels)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=f"{axis_label}, ± 2 standard errors")
    axes.grid(axis="y", color=PALE, linewidth=0.5)
    axes.tick_params(axis="y", length=0)
    if len(tables) > 1:
        figure.legend(loc="outside upper right", ncols=2)
    return finish(figure, path)
