"""The response that decisions predict: one class against the rest, or a number."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._base.words import series
from hohkit._data.columns import ColumnType
from hohkit._data.labels import evident_control, positive_position
from hohkit._data.spelling import matching_level, respelled

_NEED_A_NAME = frozenset({"0", "1", "y", "n", "yes", "no", "true", "false"})


@dataclass(frozen=True)
class Outcome:
    """The core sees classes as 0 and 1, and a number as its distance from `centre` in units of `scale`."""

    name: Hashable
    #: The label of all other rows, then the positive class. Empty for a number.
    labels: tuple[Any, ...] = ()
    centre: float = 0.0
    scale: float = 1.0
    #: The classes that count as positive, and the others, where either side has several.
    sides: tuple[tuple[Any, ...], ...] = ()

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
            others, chosen = _sides(y, known, positive)
            rest = others[0] if len(others) == 1 else f"not {chosen[0]}"
            labels = rest, chosen[0] if len(chosen) == 1 else " or ".join(chosen)
            sides = (chosen, others) if len(others + chosen) > 2 else ()
            return cls(y.name, labels, sides=sides), y.isin(chosen).to_numpy(np.float64)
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
    def captions(self) -> tuple[str, ...]:
        """The two classes as headings call them. "1" or "yes" says nothing without the response's name."""
        bare = all(isinstance(label, str) and label.casefold() not in _NEED_A_NAME for label in self.labels)
        return tuple(str(label) if bare else f"{self.name} = {label}" for label in self.labels)

    @property
    def positives(self) -> tuple[Any, ...]:
        return self.sides[0] if self.sides else self.labels[1:]

    def chances(self, by_class: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Of being positive, from rows by a model's `classes`."""
        return by_class[:, [positive_position(classes.tolist(), label) for label in self.positives]].sum(
            axis=1
        )

    def values_of(self, y: pd.Series) -> np.ndarray:
        """Other rows' responses as the core sees them. NaN for a gap, or for a class that is new."""
        if not self.labels:
            if ColumnType.of(y).kind not in ("number", "boolean"):
                raise TypeError(
                    f"{self.name!r} is a number, but now holds {listing(y.dropna().unique(), 3)}."
                )
            return (y.to_numpy(np.float64, na_value=np.nan) - self.centre) / self.scale
        classes = [*self.positives, *(self.sides[1] if self.sides else self.labels[:1])]
        codes, labels = pd.factorize(y)
        places = [matching_level(label, classes) for label in labels.tolist()]
        return np.array([*(np.nan if at is None else at < len(self.positives) for at in places), np.nan])[
            codes
        ]

    @property
    def pooling(self) -> str:
        """Says which classes were taken together, if any were."""
        if not self.sides:
            return ""
        chosen, others = map(series, self.sides)
        if len(self.sides[0]) == 1:
            return f"{chosen} is compared with {others} together." if len(self.sides[1]) <= 8 else ""
        return (
            f"{chosen} together are compared with {others}. To single out one class, name it with positive=."
        )

    @property
    def quantity(self) -> str:
        """What a prediction is, in words."""
        return f"chance of {self.name} = {self.labels[1]}" if self.labels else str(self.name)


def _sides(y: pd.Series, known: np.ndarray | None, positive: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The other classes, and the positive ones."""
    present = y.drop_duplicates().sort_values().tolist()
    classes = present if known is None else np.asarray(known).tolist()
    # XGBoost and others are fitted on classes numbered from 0.
    if classes != list(range(len(present))) and any(
        matching_level(label, classes) is None for label in present
    ):
        raise ValueError(
            f"The response {y.name!r} holds {listing(present)}, but the model knows {listing(classes)}."
        )
    if positive is None and (control := evident_control(present)) is not None:
        return (present.pop(control),), tuple(present)
    positive = present.pop(positive_position(present, positive, y.name))
    return tuple(present), (positive,)
