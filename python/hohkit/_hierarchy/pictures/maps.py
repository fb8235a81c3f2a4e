"""The gaps of a hierarchy, and a map of the evidence, as grids of counts."""

from itertools import pairwise, product

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex

from hohkit._base.files import PathLike
from hohkit._hierarchy.cells import NOT_REPORTED
from hohkit._hierarchy.gaps import MOST_MAP_COLUMNS, MOST_MAP_ROWS, Crossing, Level, fits_a_map
from hohkit._hierarchy.look import Look
from hohkit._render.figures import INK, VERMILION, Picture, finish, styled

from .grid import Cell, draw_grid

_GAP_FILLS = VERMILION + "90", VERMILION + "30", "#EEEEEE"
_SHADES = LinearSegmentedColormap.from_list("counts", ["#DDECF6", "#8FC1E0", "#0072B2", "#003F63"])
_EMPTY, _MOST_SHADES = "#F5F5F5", 5


@styled
def plot_gaps(crossing: Crossing, fewer_than: int, noun: str, look: Look, path: PathLike | None) -> Picture:
    """The columns are the last level of each combination, and the rows are the others, nested."""
    if not (found := crossing.combinations):
        raise ValueError("There are no combinations to map. Name the attributes to cross, with levels=[...].")
    if not fits_a_map(found):
        raise ValueError(f"Cannot draw {len(found):,} combinations legibly. Use gaps() to list them.")
    seen = {
        level: at for at, level in enumerate(dict.fromkeys(level for each in found for level in each.path))
    }

    def place(level: Level) -> tuple[int, int]:
        return look.rank([level.text]), seen[level]

    rows = sorted({each.path[:-1] for each in found}, key=lambda row: [*map(place, row)])
    columns = sorted({each.path[-1] for each in found}, key=place)
    cells = {
        (rows.index(each.path[:-1]), columns.index(each.path[-1])): (
            Cell([f"{each.n:,}"], _GAP_FILLS[(each.n > 0) + (each.n >= fewer_than)])
            if each.reported
            else Cell([NOT_REPORTED], "white")
        )
        for each in found
    }
    legend = dict(
        zip((f"no {noun}s", f"fewer than {fewer_than}", f"{fewer_than} or more"), _GAP_FILLS, strict=True)
    )
    return finish(draw_grid(rows, columns, cells, legend, crossing.caption, look), path)


@styled
def plot_map(
    tests: pd.DataFrame, articles: pd.DataFrame | None, caption: str, look: Look, path: PathLike | None
) -> Picture:
    counts, chosen = tests.to_numpy(), []
    notes = [
        "Each cell gives its tests" + (", and in brackets their articles." if articles is not None else ".")
    ]
    for axis, totals, most in (
        (tests.index, counts.sum(1), MOST_MAP_ROWS),
        (tests.columns, counts.sum(0), MOST_MAP_COLUMNS),
    ):
        fullest = np.argsort(-totals, kind="stable")[:most].tolist()
        by_size = isinstance(look.order, str)
        chosen.append(fullest if by_size else sorted(fullest, key=lambda at: (look.rank([axis[at]]), at)))
        if len(axis) > most:
            notes.append(
                f"These are the {most} most studied of the {len(axis):,} values of {look.name(axis.name)}."
            )
    starts = _class_starts(int(counts.max()))
    fills = [to_hex(_SHADES(at / max(2, len(starts) - 1))) for at in range(len(starts))]
    cells = {}
    for (y, row), (x, column) in product(*map(enumerate, chosen)):
        if count := int(counts[row, column]):
            shade = int(np.searchsorted(starts, count, "right")) - 1
            lines = [f"{count:,}", *([] if articles is None else [f"({articles.iat[row, column]:,})"])]
            is_dark = shade / max(2, len(starts) - 1) > 0.55
            cells[y, x] = Cell(lines, fills[shade], "white" if is_dark else INK, f"cell-{row}-{column}")
        else:
            cells[y, x] = Cell([], _EMPTY)
    names = [
        f"{start:,}" + f"–{stop - 1:,}" * (stop - 1 > start)
        for start, stop in pairwise([*starts, int(counts.max()) + 1])
    ]
    rows, columns = (
        [Level(axis.name, axis.name, axis[at]) for at in places]
        for axis, places in zip(tests.axes, chosen, strict=True)
    )
    legend = {"no tests": _EMPTY} | dict(zip(names, fills, strict=True))
    return finish(
        draw_grid([(row,) for row in rows], columns, cells, legend, " ".join([*notes, caption]), look), path
    )


def _class_starts(most: int) -> list[int]:
    """Round counts that rise by about equal factors, since a few cells hold most of the evidence."""
    rounds = [step * 10**power for power in range(10) for step in (1, 2, 5) if step * 10**power <= most]
    return (
        [
            rounds[at]
            for at in dict.fromkeys(np.linspace(0, len(rounds) - 1, _MOST_SHADES).round().astype(int))
        ]
        if most
        else []
    )
