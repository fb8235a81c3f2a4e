"""How many rows each model takes of each class."""

from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Draws:
    """Each model takes the whole of the smaller class, and `n_drawn` rows of the larger."""

    present: np.ndarray
    n_drawn: int
    seed: int

    @classmethod
    def of(cls, present: np.ndarray, ratio: float | None, seed: int) -> Self:
        smaller, larger = sorted(np.bincount(present).tolist())
        n_drawn = larger if ratio is None else max(1, round(min(ratio * smaller, larger)))
        return cls(present.astype(np.uint8), n_drawn, seed)

    @property
    def counts(self) -> tuple[int, int]:
        """The presences and the absences in one draw."""
        presences = int(np.count_nonzero(self.present))
        absences = len(self.present) - presences
        return (presences, self.n_drawn) if presences <= absences else (self.n_drawn, absences)

    def intercept_shift(self, prevalence: float) -> float:
        """What turns a draw's log-odds into those of a population with this share of presences."""
        presences, absences = self.counts
        return log(prevalence / (1 - prevalence)) - log(presences / absences)
