"""The response that decisions predict: one class against the rest, or a number."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.columns import ColumnType
from hohkit._data.labels import positive_position
from hohkit._data.spelling import matching_level, respelled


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
        y = respelled(y)
        kind = ColumnType.of(y).kind
        distinct = len(np.unique(y.to_numpy())) if y.dtype.kind in "iuf" else y.nunique()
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

    def position_among(self, classes: np.ndarray) -> int:
        """Of the positive class."""
        return positive_position(classes.tolist(), self.labels[1])

    @property
    def quantity(self) -> str:
        """What a prediction is, in words."""
        return f"chance of {self.name} = {self.labels[1]}" if self.labels else str(self.name)


def _labels(y: pd.Series, known: np.ndarray | None, positive: Any) -> tuple[Any, Any]:
    present = y.drop_duplicates().sort_values().tolist()
    classes = present if known is None else np.asarray(known).tolist()
    # XGBoost and others are fitted on classes numbered from 0.
    if classes != list(range(len(present))) and any(
        matching_level(label, classes) is None for label in present
    ):
        raise ValueError(
            f"The response {y.name!r} holds {listing(present)}, but the model knows {listing(classes)}."
        )
    positive = present.pop(positive_position(present, positive, y.name))
    return present[0] if len(present) == 1 else f"not {positive}", positive
