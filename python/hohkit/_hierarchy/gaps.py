"""Every combination of a plan's levels with its number of tests, including those that nobody has tested."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from hohkit._conditions import counted

from .attributes import Attribute, Binned
from .nodes import Node
from .plan import Step, steps_below

#: An attribute, and a position in its levels.
Level = tuple[Attribute, int]

_MOST_COMBINATIONS = 100_000
_MOST_MACHINE_ATTRIBUTES = 3
_MOST_MAP_ROWS, _MOST_MAP_COLUMNS = 80, 30


@dataclass(frozen=True)
class Combination:
    path: tuple[Level, ...]
    n: int


def combinations(steps: Sequence[Step], n_rows: int) -> list[Combination]:
    """A value that is not reported is no study to be done, so it forms no combination."""
    found = list(islice(_walk(steps, np.arange(n_rows), ()), _MOST_COMBINATIONS + 1)) if steps else []
    if len(found) > _MOST_COMBINATIONS:
        raise ValueError(
            f"The levels form more than {_MOST_COMBINATIONS:,} combinations. Merge levels, or name fewer."
        )
    return found


def _walk(steps: Sequence[Step], rows: np.ndarray, path: tuple[Level, ...]) -> Iterator[Combination]:
    if not steps:
        yield Combination(path, len(rows))
        return
    attribute = steps[0].attribute
    values = attribute.values[rows]
    for code in _possible_levels(attribute, path):
        yield from _walk(steps_below(steps, code), rows[values == code], (*path, (attribute, code)))


def _possible_levels(attribute: Attribute, path: tuple[Level, ...]) -> Iterable[int]:
    """Where a column is divided again, more finely, only the levels within the coarser one can occur."""
    coarser = [step.values == code for step, code in path if step.name == attribute.name]
    if not coarser:
        return range(len(attribute.type.levels))
    return np.unique(attribute.values[np.all(coarser, axis=0)]).astype(int).tolist()


def gap_table(found: Sequence[Combination], fewer_than: int) -> pd.DataFrame:
    names = list(dict.fromkeys(attribute.name for each in found for attribute, _ in each.path))
    count: Hashable = "n" if "n" not in names else "n_tests"
    gaps = sorted((each for each in found if each.n < fewer_than), key=lambda each: each.n)
    rows = [
        {step.name: step.type.levels[code] for step, code in each.path} | {count: each.n} for each in gaps
    ]
    return pd.DataFrame(rows, columns=[*names, count]).astype({count: int})


def uncounted_text(found: Sequence[Combination], n_rows: int) -> str:
    """Without it, a combination whose tests leave an attribute unreported would pass for untested."""
    count = n_rows - sum(each.n for each in found)
    return (
        f"Not counted: {counted(count, 'test')} with one of these attributes not reported." if count else ""
    )


def fits_a_map(found: Sequence[Combination]) -> bool:
    rows, columns = {each.path[:-1] for each in found}, {each.path[-1] for each in found}
    return len(rows) <= _MOST_MAP_ROWS and len(columns) <= _MOST_MAP_COLUMNS


def steps_of_splits(nodes: Sequence[Node]) -> tuple[Step, ...]:
    """The attributes nearest to the root, with numbers binned where the hierarchy cuts them."""
    used = dict.fromkeys(
        node.attribute for node in sorted(nodes, key=lambda node: node.depth) if node.attribute
    )
    steps = []
    for attribute in islice(used, _MOST_MACHINE_ATTRIBUTES):
        ends = [
            node.condition.high
            for node in nodes
            if node.condition and nodes[node.parent].attribute is attribute
        ]
        cuts = np.setdiff1d(ends, np.inf)
        steps.append(Step(attribute if attribute.type.levels else Binned.of(attribute, cuts)))
    return tuple(steps)
