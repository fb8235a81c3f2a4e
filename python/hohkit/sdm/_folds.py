"""Splits sites into folds: stratified, or by square blocks of the map."""

from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

_BLOCKS_A_SIDE = (10, 20, 40, 80)


@dataclass(frozen=True, eq=False)
class Folds:
    #: The fold of each site, from 0.
    numbers: np.ndarray
    block_size: float | None = None

    @property
    def count(self) -> int:
        return int(self.numbers.max()) + 1


def stratified_folds(present: np.ndarray, count: int, seed: int) -> Folds:
    """As many folds as asked for, or as the smaller class has sites."""
    smaller = int(np.bincount(present, minlength=2).min())
    if smaller < 2:
        raise ValueError(
            "Scoring on held-out sites needs at least two presences and two absences, but there are "
            f"{present.sum():,} and {(~present).sum():,}."
        )
    shuffled = np.random.default_rng(seed).permutation(len(present))
    numbers = np.empty(len(present), int)
    numbers[shuffled[np.argsort(present[shuffled], kind="stable")]] = np.arange(len(present)) % min(
        count, smaller
    )
    return Folds(numbers)


def spatial_folds(
    present: np.ndarray, coordinates: pd.DataFrame, count: int, block_size: float | None, seed: int
) -> Folds:
    """Whole blocks go to a fold, so that folds have about equal shares of each class.

    Without a `block_size`, blocks shrink from a tenth of the extent until each fold can have both classes.
    """
    if n_missing := coordinates.isna().any(axis=1).sum():
        raise ValueError(
            f"Spatial folds need coordinates, but {n_missing:,} sites have none. Leave them out, or ask for "
            "stratified folds with spatial=False (--random-folds)."
        )
    offsets = (coordinates - coordinates.min()).to_numpy()
    # Up to the next number with three digits, so that sides read well and no site lies on the far edge.
    extent = float(Context(3).next_plus(Decimal(offsets.max() or 1)))
    for size in [block_size] if block_size else [float(f"{extent / side:.6g}") for side in _BLOCKS_A_SIDE]:
        blocks = pd.factorize(np.floor(offsets / size) @ np.array([1, 1j]))[0]
        possible = min(count, len(np.unique(blocks[present])), len(np.unique(blocks[~present])))
        if possible == count:
            break
    if possible < 2:
        raise ValueError(
            f"All presences, or all absences, lie in one block of side {size:.4g}. Choose a smaller "
            "block_size (--block-size), or stratified folds with spatial=False (--random-folds)."
        )
    shuffled = np.random.default_rng(seed).permutation(blocks.max() + 1)[blocks]
    numbers = np.empty(len(present), int)
    for number, (_, rows) in enumerate(StratifiedGroupKFold(possible).split(offsets, present, shuffled)):
        numbers[rows] = number
    return Folds(np.unique(numbers, return_inverse=True)[1], size)
