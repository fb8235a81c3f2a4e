"""How many rows each model takes of each class."""

from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Draws:
    """Each model takes the whole of the smaller class, and `n_drawn` rows of the larger."""

    #: Each row's class, unless the model was saved without its rows.
    present: np.ndarray | None
    n_presences: int
    n_absences: int
    n_drawn: int
    seed: int

    @classmethod
    def of(cls, present: np.ndarray, ratio: float | None, seed: int) -> Self:
        absences, presences = np.bincount(present).tolist()
        smaller, larger = sorted([presences, absences])
        n_drawn = larger if ratio is None else max(1, round(min(ratio * smaller, larger)))
        return cls(present.astype(np.uint8), presences, absences, n_drawn, seed)

    @property
    def n_larger(self) -> int:
        return max(self.n_presences, self.n_absences)

    @property
    def all_alike(self) -> bool:
        return self.n_drawn == self.n_larger

    @property
    def counts(self) -> tuple[int, int]:
        """The presences and the absences in one draw."""
        if self.n_presences <= self.n_absences:
            return self.n_presences, self.n_drawn
        return self.n_drawn, self.n_absences

    def intercept_shift(self, prevalence: float) -> float:
        """What turns a draw's log-odds into those of a population with this share of presences."""
        presences, absences = self.counts
        return log(prevalence / (1 - prevalence)) - log(presences / absences)
