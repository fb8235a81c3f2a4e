"""One row's way from the base value to its prediction."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hohkit._base.checks import require_integer
from hohkit._base.files import PathLike
from hohkit._base.words import counted
from hohkit._render.figures import BLUE, GREY, INK, VERMILION, Picture, finish, styled
from hohkit._render.labels import short_labels

from ..attribution import Attribution
from .common import TEXT, WIDTH, axis_title, value_text


@styled
def draw_waterfall(
    found: Attribution, output: int, row: int | None, top: int, path: PathLike | None
) -> Picture:
    rows, predictions = found.rows_for("A waterfall"), found.predictions()[:, output]
    row = int(predictions.argmax()) if row is None else row
    labels, steps = _steps(found, output, row, require_integer("top", top, 1, 200))
    base, prediction = found.base_values[output], predictions[row]
    # From the top, where the largest step ends at the prediction.
    ends = base + steps[::-1].cumsum()[::-1]
    places, last = np.arange(len(steps)), len(steps)
    pitch = 0.3 if any("\n" in label for label in labels) else 0.24
    figure = Picture(figsize=(WIDTH, 0.8 + pitch * (last + 2)), layout="constrained")
    axes = figure.subplots()

    axes.barh(
        places, steps, left=ends - steps, height=0.62, color=np.where(steps > 0, VERMILION, BLUE), zorder=3
    )
    axes.vlines([*ends, base], np.arange(-1, last), np.arange(last + 1), color=GREY, linewidth=0.6)
    axes.plot([prediction, base], [-1, last], "o", color=INK, markersize=4.5, zorder=4)
    axes.set_yticks(range(-1, last + 1), ["Prediction", *labels, "Base value"], linespacing=0.95)
    for label in axes.get_yticklabels()[:: last + 1]:
        label.set_fontweight("bold")
    _write_numbers(axes, np.r_[prediction, steps, base])
    low, high = min([base, *ends]), max([base, *ends])
    margin = 0.05 * ((high - low) or abs(base) or 1)
    axes.set(xlim=(low - margin, high + margin), ylim=(last + 0.6, -1.6))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params(labelsize=TEXT, left=False)
    axes.spines["left"].set_visible(False)
    title = axis_title(found, output, "", 34)
    axes.set_xlabel(title[:1].upper() + title[1:])
    label = rows.labels[row]
    name = label if isinstance(label, str) else f"Row {label}"
    figure.suptitle(short_labels([name], 60)[0], x=0.015, ha="left", fontsize=9.5)
    return finish(figure, path)


def _steps(found: Attribution, output: int, row: int, top: int) -> tuple[list[str], np.ndarray]:
    """The largest values, each with its feature's own value in this row, and then the sum of the rest."""
    rows = found.rows_for("A waterfall")
    values = rows.cells[output, : len(found.features), row]
    order = np.argsort(-abs(values), kind="stable")[: np.count_nonzero(values)].tolist()
    shown, rest = (order, []) if len(order) <= top + 1 else (order[:top], order[top:])
    labels = []
    for name, (column, type_) in zip(
        short_labels(found.names(shown), 30), map(rows.raw_values, shown), strict=True
    ):
        value = short_labels([value_text(column[row], type_)], 26)[0]
        labels.append(f"{name} = {value}" if len(name + value) <= 30 else f"{name}\n= {value}")
    if not rest:
        return labels, values[shown]
    return [*labels, counted(len(rest), "other feature")], np.r_[values[shown], values[rest].sum()]


def _write_numbers(axes: Axes, numbers: np.ndarray) -> None:
    """In a column of their own, with as many decimals as give the first step two or three digits."""
    decimals = max(0, 1 - int(np.floor(np.log10((abs(numbers[1]) or 1) / 5))))
    form = f",.{decimals}f" if decimals <= 6 and abs(numbers).max() < 1e9 else ".3g"
    for place, number in enumerate(numbers, -1):
        is_step = 0 <= place < len(numbers) - 2
        axes.annotate(
            format(number, "+" * is_step + form).replace("-", "−"),
            (1, place),
            (12 + 5.2 * max(len(format(other, "+" + form)) for other in numbers), 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            ha="right",
            va="center_baseline",
            fontsize=TEXT,
            fontweight="normal" if is_step else "bold",
        )
