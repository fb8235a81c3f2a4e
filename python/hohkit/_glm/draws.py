"""The two classes of a response, and how many rows each model takes of them."""

from dataclasses import dataclass
from math import log
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from hohkit._checks import listing
from hohkit._columns import as_series


def two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two labels in order, and for each row whether it has the second."""
    if y is None:
        raise ValueError("BaggedGLM requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    response = as_series(y, n_rows=n_rows)
    name = f"The response {response.name!r}"
    if n_missing := response.isna().sum():
        raise ValueError(f"{name} is missing (NaN) in {n_missing:,} rows. Leave them out.")
    try:
        classes = np.sort(np.asarray(response.infer_objects().unique()))
    except TypeError:
        raise TypeError(f"{name} mixes text and numbers: {listing(response.unique())}.") from None
    if classes.dtype.kind == "f" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise ValueError(f"Unknown label type: continuous. {name} holds {listing(classes, 4)}.")
    if len(classes) == 1:
        raise ValueError(f"{name} has one class, {listing(classes)}. A model needs presences and absences.")
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. {name} holds {listing(classes)}.")
    return classes, (response == classes[1]).to_numpy(bool)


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
