"""Every combination of a plan's levels with its number of tests, including those that nobody has tested."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, permutations
from typing import Self

import numpy as np
import pandas as pd

from hohkit._base.words import counted

from .attributes import Binned
from .axes import Axis, Readers
from .nodes import Node
from .plan import Step, steps_below

#: An axis, and a position in its levels.
_Place = tuple[Axis, int]

MOST_COMBINATIONS = 100_000
_MOST_MACHINE_ATTRIBUTES = 3
MOST_MAP_ROWS, MOST_MAP_COLUMNS = 80, 30


@dataclass(frozen=True)
class Level:
    #: The attribute's, and its column's.
    name: Hashable
    column: Hashable
    text: str


@dataclass(frozen=True)
class Combination:
    path: tuple[Level, ...]
    n: int
    #: False where one of the attributes was never coded for these tests, so that their number is unknown.
    reported: bool = True


@dataclass(frozen=True)
class Crossing:
    """The combinations of a plan. A value that is not reported is no study to be done, so it forms none."""

    combinations: list[Combination]
    #: Why the numbers do not add up to that of the tests.
    caption: str

    @classmethod
    def of(cls, steps: Sequence[Step], n_rows: int, readers: Readers, noun: str) -> Self:
        walk = _Walk(n_rows, readers)
        every = walk.combinations(steps, np.arange(n_rows), (), True) if steps else iter(())
        if len(found := list(islice(every, MOST_COMBINATIONS + 1))) > MOST_COMBINATIONS:
            raise ValueError(
                f"The levels form more than {MOST_COMBINATIONS:,} combinations. Merge levels, or name fewer."
            )
        never_coded = not all(each.reported for each in found)
        return cls(found, count_caption(int((~walk.counted).sum()), never_coded, walk.has_lists, noun))

    def gaps(self, fewer_than: int) -> pd.DataFrame:
        found = self.combinations
        names = list(dict.fromkeys(level.name for each in found for level in each.path))
        count: Hashable = "n" if "n" not in names else "n_tests"
        gaps = sorted(
            (each for each in found if each.reported and each.n < fewer_than), key=lambda each: each.n
        )
        rows = [{level.name: level.text for level in each.path} | {count: each.n} for each in gaps]
        return pd.DataFrame(rows, columns=[*names, count]).astype({count: int})


def count_caption(n_uncounted: int, never_coded: bool, has_lists: bool, noun: str) -> str:
    sentences = [
        f"Not counted: {counted(n_uncounted, noun)} with one of these attributes not reported."
        * bool(n_uncounted),
        "Where an attribute was never coded, it is not reported, and no gap." * never_coded,
        f"{'An' if noun == 'effect' else 'A'} {noun} counts for each value that it lists." * has_lists,
    ]
    return " ".join(filter(None, sentences))


class _Walk:
    def __init__(self, n_rows: int, readers: Readers) -> None:
        self._axis, self._never_coded = cache(partial(Axis.of, readers=readers)), cache(_never_coded)
        self._has_blanks = cache(lambda axis: bool(np.isnan(axis.attribute.values).any()))
        self._level = cache(
            lambda axis, at: Level(axis.attribute.name, axis.attribute.column, axis.levels[at])
        )
        self.counted, self.has_lists = np.zeros(n_rows, bool), False

    def combinations(
        self, steps: Sequence[Step], rows: np.ndarray, path: tuple[_Place, ...], reported: bool
    ) -> Iterator[Combination]:
        if not steps:
            self.counted[rows] = True
            # Also where the attribute stands above the branch that lacks it.
            lacking = (
                self._never_coded(level, axis)
                for level, (axis, _) in permutations(path, 2)
                if self._has_blanks(axis)
            )
            levels = tuple(self._level(*place) for place in path)
            yield Combination(levels, len(rows), bool(len(rows)) or (reported and not any(lacking)))
            return
        axis = self._axis(steps[0].attribute)
        values, self.has_lists = axis.attribute.values[rows], self.has_lists or axis.holds is not None
        reported = reported and not (len(rows) and np.isnan(values).all())
        for level in _possible_levels(axis, path):
            below = steps[1:] if (branch := axis.branches[level]) is None else steps_below(steps, branch)
            yield from self.combinations(
                below, rows[axis.has(level, values)], (*path, (axis, level)), reported
            )


def _never_coded(level: _Place, other: Axis) -> bool:
    axis, position = level
    values = other.attribute.values[axis.has(position, axis.attribute.values)]
    return bool(len(values) and np.isnan(values).all())


def _possible_levels(axis: Axis, path: tuple[_Place, ...]) -> Iterable[int]:
    """Where a column is divided again, more finely, only the levels within the coarser one can occur."""
    name, values = axis.attribute.name, axis.attribute.values
    coarser = [step.has(level, step.attribute.values) for step, level in path if step.attribute.name == name]
    if not coarser:
        return range(len(axis.levels))
    within = set(values[np.all(coarser, axis=0)].tolist())
    return [level for level, branch in enumerate(axis.branches) if branch in within]


def fits_a_map(found: Sequence[Combination]) -> bool:
    rows, columns = {each.path[:-1] for each in found}, {each.path[-1] for each in found}
    return len(rows) <= MOST_MAP_ROWS and len(columns) <= MOST_MAP_COLUMNS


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
