"""The response that decisions predict: one class against the rest, or a number."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_known
from hohkit._columns import ColumnType


@dataclass(frozen=True)
class Outcome:
    """The core sees classes as 0 and 1, and a number as its distance from `centre` in units of `scale`."""

    name: Hashable
    #: The label of all other rows, then the positive class. Empty for a number.
    labels: tuple[Any, ...] = ()
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(
        cls, y: pd.Series, task: str | None, known: np.ndarray | None, positive: Any
    ) -> tuple[Self, np.ndarray]:
        """The outcome and its values, given the model's task and classes where it states them."""
        if missing := int(y.isna().sum()):
            raise ValueError(f"The response {y.name!r} is missing in {missing:,} rows. Leave them out.")
        kind, distinct = ColumnType.of(y).kind, y.nunique()
        if distinct < 2:
            raise ValueError(f"The response {y.name!r} has only one value, so there is nothing to explain.")
        if task == "classification" or (
            task is None and (kind != "number" or distinct == 2 or positive is not None)
        ):
            labels = _labels(y, known, positive)
            return cls(y.name, labels), (y == labels[1]).to_numpy(np.float64)
        if positive is not None:
            raise ValueError("positive names a class, but this is a regression model.")
        if kind not in ("number", "boolean"):
            raise TypeError(f"The model predicts a number, but {y.name!r} holds {listing(y.unique(), 3)}.")
        values = y.to_numpy(np.float64)
        if np.isinf(values).any():
            raise ValueError(f"The response {y.name!r} contains infinity.")
        # Squares of the raw values could overflow or vanish.
        size = float(np.abs(values).max())
        centre, scale = float(np.mean(values / size)), float(np.std(values / size))
        return cls(y.name, (), centre * size, scale * size), (values / size - centre) / scale

    @property
    def quantity(self) -> str:
        """What a prediction is, in words."""
        return f"chance of {self.name} = {self.labels[1]}" if self.labels else str(self.name)


def _labels(y: pd.Series, known: np.ndarray | None, positive: Any) -> tuple[Any, Any]:
    present = y.drop_duplicates().sort_values().tolist()
    classes = present if known is None else np.asarray(known).tolist()
    if not set(present) <= set(classes):
        # XGBoost and others are fitted on classes numbered from 0.
        if len(present) != len(classes) or classes != list(range(len(classes))):
            raise ValueError(
                f"The response {y.name!r} holds {listing(present)}, but the model knows {listing(classes)}."
            )
        classes = present
    if positive is None:
        if len(classes) > 2:
            raise ValueError(
                f"The response {y.name!r} has {len(classes):,} classes. Name the one to explain with "
                f"positive=, from {listing(classes)}."
            )
        positive = classes[1]
    if not isinstance(positive, Hashable):
        raise TypeError(f"positive must be one class, not {positive!r}.")
    require_known(positive, present, "class")
    positive = present.pop(present.index(positive))
    return present[0] if len(present) == 1 else f"not {positive}", positive
