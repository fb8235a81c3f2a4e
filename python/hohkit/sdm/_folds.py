"""Splits sites into folds: stratified, by whole sites, or by square blocks of the map."""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Self

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from hohkit._data.design import Partition

from ._coordinates import in_one_piece

_BLOCKS_A_SIDE = (10, 20, 40, 80)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Squares of the map. All rows of a group lie in the square of its centre."""

    partition: Partition
    size: float

    @classmethod
    def of(
        cls,
        present: np.ndarray,
        coordinates: pd.DataFrame,
        groups: Partition | None,
        n_folds: int,
        size: float | None,
    ) -> Self:
        """Without a `size`, they shrink from a tenth of the extent until each fold can have both classes."""
        if n_missing := coordinates.isna().any(axis=1).sum():
            raise ValueError(
                f"Spatial folds need coordinates, but {n_missing:,} sites have none. Leave them out, or ask "
                "for stratified folds with spatial=False."
            )
        places = in_one_piece(coordinates).to_numpy()
        places = groups.means(places)[groups.codes] if groups else places
        offsets = places - places.min(axis=0)
        # Up to the next number with three digits, so that sides read well and no site lies on the far edge.
        extent = float(Context(3).next_plus(Decimal(offsets.max() or 1)))
        for side in [size] if size else [float(f"{extent / count:.6g}") for count in _BLOCKS_A_SIDE]:
            partition = Partition.of(pd.Series(np.floor(offsets / side) @ np.array([1, 1j]), name="block"))
            if units_of_rarer_class(present, partition) >= n_folds:
                break
        return cls(partition, side)


def units_of_rarer_class(present: np.ndarray, units: Partition | None) -> int:
    """In how many rows, groups or blocks the presences occur, or the absences if they are in fewer."""
    sides = present, ~present
    return int(min(len(np.unique(units.codes[rows])) if units else rows.sum() for rows in sides))


def are_compact(groups: Partition, coordinates: pd.DataFrame) -> bool:
    """Whether each group is one place, as plot 1 is not if every site has a plot 1."""
    places = in_one_piece(coordinates)
    scatter = (places - places.groupby(groups.codes).transform("mean")).var().sum()
    return bool(scatter <= places.var().sum() / 4)


def stratified_folds(present: np.ndarray, groups: Partition | None, count: int, seed: int) -> np.ndarray:
    """The fold of each row. There are `count`, or as many as the rarer class has sites."""
    if min(present.sum(), (~present).sum()) < 2:
        raise ValueError(
            "Scoring on held-out sites needs at least two presences and two absences, but there are "
            f"{present.sum():,} and {(~present).sum():,}."
        )
    if (possible := units_of_rarer_class(present, groups)) < 2 and groups:
        raise ValueError(
            f"All presences, or all absences, have one value of {groups.name!r}, so none can be held out. If "
            "the rows are independent, give groups=False."
        )
    shares = groups.means(present) if groups else present
    shuffled = np.random.default_rng(seed).permutation(len(shares))
    numbers = np.empty(len(shares), int)
    numbers[shuffled[np.argsort(shares[shuffled], kind="stable")]] = np.arange(len(shares)) % min(
        count, possible
    )
    return numbers[groups.codes] if groups else numbers


def spatial_folds(present: np.ndarray, blocks: Blocks, count: int, seed: int) -> np.ndarray:
    """The fold of each row. Whole blocks are dealt so that folds have about equal shares of each class."""
    if (possible := min(count, units_of_rarer_class(present, blocks.partition))) < 2:
        raise ValueError(
            f"All presences, or all absences, lie in one block of side {blocks.size:.4g}. Choose a smaller "
            "block_size=, or stratified folds with spatial=False."
        )
    shuffled = np.random.default_rng(seed).permutation(len(blocks.partition))[blocks.partition.codes]
    numbers = np.empty(len(present), int)
    for number, (_, rows) in enumerate(StratifiedGroupKFold(possible).split(shuffled, present, shuffled)):
        numbers[rows] = number
    return np.unique(numbers, return_inverse=True)[1]
