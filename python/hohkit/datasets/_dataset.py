"""What the generators with a known truth return."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_number, seed_of


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A table, a response, and the truth behind it. It unpacks as `X, y`.

    Attributes
    ----------
    X : DataFrame
    y : Series
    rules : tuple of str
        When the response is 1, before any label was flipped.
    features : tuple
        The columns that the response depends on.
    interactions : frozenset of frozenset
        The pairs of columns that act jointly.
    """

    X: pd.DataFrame
    y: pd.Series
    rules: tuple[str, ...]
    features: tuple[Hashable, ...]
    interactions: frozenset[frozenset[Hashable]]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        return "\n  ".join(
            [f"Simulation of {rows:,} rows by {columns:,} columns. {self.y.name} is 1 when:", *self.rules]
        )


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))


def equal_groups(n_rows: int, random: np.random.Generator) -> np.ndarray:
    """The groups a to d, as equal in size as they can be, in random order."""
    return random.permutation(np.resize(list("abcd"), n_rows))


def flipped(labels: np.ndarray, noise: float, random: np.random.Generator) -> np.ndarray:
    """Zeros and ones, of which the share `noise` are the opposite of `labels`."""
    count = round(require_number("noise", noise, 0, 0.5) * len(labels))
    return (labels ^ (random.permutation(len(labels)) < count)).astype(np.int64)


def numbered(stem: str, count: int) -> list[str]:
    """Names that sort in their own order."""
    return [f"{stem}_{number:0{len(str(count))}}" for number in range(1, count + 1)]
