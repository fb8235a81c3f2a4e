"""Splits sites into folds: stratified, by whole sites, or by square blocks of the map."""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Self

import numpy as np
import pandas as pd

from hohkit._data.design import Partition
from hohkit._data.folds import deal_folds
from hohkit.sdm._places.coordinates import in_one_piece

_BLOCKS_A_SIDE = (10, 20, 40, 80)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Squares of the map. All rows of a group lie in the square of its centre."""

    partition: Partition
    size: float
    #: The side that they would have had, if they had to shrink.
    shrunk_from: float | None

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
        sides = [size] if size else [float(f"{extent / count:.6g}") for count in _BLOCKS_A_SIDE]
        for side in sides:
            partition = Partition.of(pd.Series(np.floor(offsets / side) @ np.array([1, 1j]), name="block"))
            if units_of_rarer_class(present, partition) >= n_folds:
                break
        return cls(partition, side, sides[0] if side < sides[0] else None)


def units_of_rarer_class(present: np.ndarray, units: Partition | None) -> int:
    """In how many rows, groups or blocks the presences occur, or the absences if they are in fewer."""
    sides = present, ~present
    return int(min(len(np.unique(units.codes[rows])) if units else rows.sum() for rows in sides))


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
    return _dealt(present, groups, min(count, possible), seed)


def spatial_folds(present: np.ndarray, blocks: Blocks, count: int, seed: int) -> np.ndarray:
    """The fold of each row. Whole blocks are dealt so that folds have about equal shares of each class."""
    if (possible := min(count, units_of_rarer_class(present, blocks.partition))) < 2:
        raise ValueError(
            f"All presences, or all absences, lie in one block of side {blocks.size:.4g}. Choose a smaller "
            "block_size=, or stratified folds with spatial=False."
        )
    return _dealt(present, blocks.partition, possible, seed)


def _dealt(present: np.ndarray, units: Partition | None, count: int, seed: int) -> np.ndarray:
    numbers = np.empty(len(present), int)
    for number, (_, held) in enumerate(
        deal_folds(present.astype(int), units.codes if units else None, count, seed)
    ):
        numbers[held] = number
    return numbers
