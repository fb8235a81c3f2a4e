"""Every combination of a plan's levels with its number of tests, including those that nobody has tested."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, permutations

import numpy as np
import pandas as pd

from hohkit._base.words import counted

from .attributes import Binned
from .axes import Axis, Readers
from .nodes import Node
from .plan import Step, steps_below

#: An axis, and a position in its levels.
Level = tuple[Axis, int]

_MOST_COMBINATIONS = 100_000
_MOST_MACHINE_ATTRIBUTES = 3
_MOST_MAP_ROWS, _MOST_MAP_COLUMNS = 80, 30


@dataclass(frozen=True)
class Combination:
    path: tuple[Level, ...]
    n: int
    #: False where one of the attributes was never coded for these tests, so that their number is unknown.
    reported: bool = True


class Crossing:
    """The combinations of a plan. A value that is not reported is no study to be done, so it forms none."""

    def __init__(self, steps: Sequence[Step], n_rows: int, readers: Readers) -> None:
        self._axis, self._never_coded = cache(partial(Axis.of, readers=readers)), cache(_never_coded)
        self._has_blanks = cache(lambda axis: bool(np.isnan(axis.attribute.values).any()))
        self._counted = np.zeros(n_rows, bool)
        walk = self._walk(steps, np.arange(n_rows), (), True) if steps else iter(())
        self.combinations = list(islice(walk, _MOST_COMBINATIONS + 1))
        if len(self.combinations) > _MOST_COMBINATIONS:
            raise ValueError(
                f"The levels form more than {_MOST_COMBINATIONS:,} combinations. Merge levels, or name fewer."
            )

    def gaps(self, fewer_than: int) -> pd.DataFrame:
        found = self.combinations
        names = list(dict.fromkeys(axis.attribute.name for each in found for axis, _ in each.path))
        count: Hashable = "n" if "n" not in names else "n_tests"
        gaps = sorted(
            (each for each in found if each.reported and each.n < fewer_than), key=lambda each: each.n
        )
        rows = [
            {axis.attribute.name: axis.levels[level] for axis, level in each.path} | {count: each.n}
            for each in gaps
        ]
        return pd.DataFrame(rows, columns=[*names, count]).astype({count: int})

    def caption(self) -> str:
        """Why the numbers do not add up to that of the tests."""
        sentences = []
        if count := int((~self._counted).sum()):
            sentences.append(
                f"Not counted: {counted(count, 'test')} with one of these attributes not reported."
            )
        if not all(each.reported for each in self.combinations):
            sentences.append("Where an attribute was never coded, it is not reported, and no gap.")
        if any(axis.holds is not None for each in self.combinations for axis, _ in each.path):
            sentences.append("A test counts for each value that it lists.")
        return " ".join(sentences)

    def _walk(
        self, steps: Sequence[Step], rows: np.ndarray, path: tuple[Level, ...], reported: bool
    ) -> Iterator[Combination]:
        if not steps:
            self._counted[rows] = True
            # Also where the attribute stands above the branch that lacks it.
            lacking = (
                self._never_coded(level, axis)
                for level, (axis, _) in permutations(path, 2)
                if self._has_blanks(axis)
            )
            yield Combination(path, len(rows), bool(len(rows)) or (reported and not any(lacking)))
            return
        axis = self._axis(steps[0].attribute)
        values = axis.attribute.values[rows]
        reported = reported and not (len(rows) and np.isnan(values).all())
        for level in _possible_levels(axis, path):
            below = steps[1:] if (branch := axis.branches[level]) is None else steps_below(steps, branch)
            yield from self._walk(below, rows[axis.has(level, values)], (*path, (axis, level)), reported)


def _never_coded(level: Level, other: Axis) -> bool:
    axis, position = level
    values = other.attribute.values[axis.has(position, axis.attribute.values)]
    return bool(len(values) and np.isnan(values).all())


def _possible_levels(axis: Axis, path: tuple[Level, ...]) -> Iterable[int]:
    """Where a column is divided again, more finely, only the levels within the coarser one can occur."""
    name, values = axis.attribute.name, axis.attribute.values
    coarser = [step.has(level, step.attribute.values) for step, level in path if step.attribute.name == name]
    if not coarser:
        return range(len(axis.levels))
    within = set(values[np.all(coarser, axis=0)].tolist())
    return [level for level, branch in enumerate(axis.branches) if branch in within]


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
