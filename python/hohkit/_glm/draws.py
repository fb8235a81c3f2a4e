"""The two classes of a response, and how many rows each model takes of them."""

from dataclasses import dataclass
from math import log
from typing import Any, Self

import numpy as np

from hohkit._checks import listing
from hohkit._tree.response import Response


def two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two labels in order, and for each row whether it has the second."""
    response = Response.of_classes(y, n_rows)
    response.require_two_classes()
    if len(response.classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The response {response.names[0]!r} holds "
            f"{listing(response.classes)}."
        )
    return response.classes, response.values == 1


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
