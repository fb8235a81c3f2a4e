"""The kinds of response, and the scores that each gives the linear statistic."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.columns import ColumnType, as_frame, as_series
from hohkit._data.columns.frames import is_frame
from hohkit._data.spelling import respelled, respelling_note, respellings

from .survival import logrank_scores

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Scale:
    """Brings each column of numbers near 1, exactly, so that squares neither overflow nor vanish."""

    offsets: np.ndarray | float
    #: Of two.
    exponents: np.ndarray

    def to_scores(self, numbers: np.ndarray) -> np.ndarray:
        return np.ldexp(numbers - self.offsets, -self.exponents)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.ldexp(scores, self.exponents) + self.offsets


@dataclass(frozen=True, eq=False)
class Response:
    """`values` holds each row's position in `classes`, its numbers, or its time and event."""

    kind: Literal["classes", "ordered", "numbers", "survival"]
    names: tuple[Hashable, ...]
    values: np.ndarray
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: For ordered classes: each one's position among all levels, used or not.
    positions: np.ndarray | None = None
    #: For numbers: what is taken off each column, so that an offset does not swamp its squares.
    offsets: np.ndarray | float = 0.0

    @classmethod
    def of_classes(cls, y: Any, n_rows: int) -> Self:
        """Classes are sorted even where they have an order of their own: scikit-learn's metrics assume it."""
        series = _complete(as_series(y, "y", n_rows))
        if series.dtype == object and pd.api.types.infer_dtype(series).startswith("mixed"):
            raise TypeError(
                f"Unknown label type: the response {series.name!r} mixes types: {listing(series.unique())}."
            )
        if changes := respellings(series):
            warnings.warn(respelling_note(series.name, changes), stacklevel=4)
        codes, found = pd.factorize(respelled(series, changes).infer_objects())
        classes, places = np.unique(np.asarray(found), return_inverse=True)
        if (
            classes.dtype.kind in "fc"
            and not (np.isfinite(classes) & (classes == classes.real.round())).all()
        ):
            raise ValueError(
                f"Unknown label type: the response {series.name!r} is continuous or infinite "
                f"({listing(classes[::-1], 3)}), not classes. Use a regressor."
            )
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"The response {series.name!r} has {len(classes):,} classes; the limit is {MOST_CLASSES:,}."
            )
        labels = places.astype(np.uint32)[codes]
        if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered:
            positions = series.cat.categories.get_indexer(classes).astype(float)
            return cls("ordered", (series.name,), labels, classes, positions)
        return cls("classes", (series.name,), labels, classes)

    @classmethod
    def of_numbers(cls, y: Any, n_rows: int) -> Self:
        columns = _columns_of(y, n_rows)
        values = _numbers(columns)
        low, high = values.min(axis=0), values.max(axis=0)
        # Subtraction is exact among numbers within a factor of two, and others have no offset to speak of.
        offsets = np.where(high / 2 <= low, low, np.where(low / 2 >= high, high, 0.0))
        return cls("numbers", tuple(column.name for column in columns), values, offsets=offsets)

    @classmethod
    def of_survival(cls, y: Any, n_rows: int) -> Self:
        columns = _columns_of(y, n_rows)
        if len(columns) != 2:
            raise ValueError(
                f"A survival response needs two columns, time and event, but y has {len(columns)}."
            )
        (time, event), values = (column.name for column in columns), _numbers(columns)
        if not np.isin(values[:, 1], (0, 1)).all():
            found = listing(np.unique(values[:, 1]), 4)
            raise ValueError(
                f"The event column {event!r}, y's second, must hold 1 or 0 (censored), not {found}."
            )
        if not values[:, 1].any():
            raise ValueError(f"The event column {event!r} holds no event.")
        if (values[:, 0] < 0).any():
            raise ValueError(f"The time column {time!r} holds negative times.")
        return cls("survival", (time, event), values)

    @classmethod
    def infer(cls, y: Any, n_rows: int) -> Self:
        """Numbers if `y` holds numbers, and otherwise classes."""
        columns = _columns_of(y, n_rows)
        numeric = len(columns) > 1 or ColumnType.of(columns[0]).kind == "number"
        return cls.of_numbers(y, n_rows) if numeric else cls.of_classes(y, n_rows)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def require_two_classes(self) -> None:
        if len(self.classes) and (self.values == self.values[0]).all():
            only = listing([self.classes[self.values[0]]])
            raise ValueError(
                f"The response {self.names[0]!r} has only one class, {only}. At least two are needed."
            )

    def scores(self, weights: np.ndarray | None) -> tuple[np.ndarray, int] | np.ndarray:
        """For the core: labels and the number of classes, or a matrix of numbers."""
        if self.kind == "classes":
            return self.values, len(self.classes)
        if self.positions is not None:
            return self.positions[self.values][:, None]
        if self.kind == "survival":
            return logrank_scores(self.values[:, 0], self.values[:, 1], weights)[:, None]
        return np.ascontiguousarray(self.scale.to_scores(self.values))

    @property
    def scale(self) -> Scale:
        return Scale(self.offsets, np.frexp(np.abs(self.values - self.offsets).max(axis=0))[1])

    def first_column(self) -> pd.Series:
        """The classes, or the first number, or the event: what groups are judged by."""
        values = (
            self.classes[self.values] if len(self.classes) else self.values[:, int(self.kind == "survival")]
        )
        return pd.Series(values, name=self.names[0])


def _columns_of(y: Any, n_rows: int) -> list[pd.Series]:
    if isinstance(y, np.ndarray) and y.dtype.names:
        y = pd.DataFrame(y)
    if not is_frame(y) and (getattr(y, "ndim", None) or np.asarray(y, dtype=object).ndim) < 2:
        return [_complete(as_series(y, "y", n_rows))]
    frame = as_frame(y, "y") if is_frame(y) else as_frame(y, "y").add_prefix("y")
    if not 0 < frame.shape[1] <= MOST_CLASSES:
        raise ValueError(f"y has {frame.shape[1]:,} columns, but the limit is 1 to {MOST_CLASSES:,}.")
    return [_complete(as_series(column, "y", n_rows)) for _, column in frame.items()]


def _complete(series: pd.Series) -> pd.Series:
    if missing := int(series.isna().sum()):
        raise ValueError(
            f"The response {series.name!r} is missing (NaN) in {missing:,} rows. Leave those rows out."
        )
    return series


def _numbers(columns: list[pd.Series]) -> np.ndarray:
    values = np.empty((len(columns[0]), len(columns)))
    for position, column in enumerate(columns):
        if ColumnType.of(column).kind not in ("number", "boolean"):
            raise TypeError(
                f"The response {column.name!r} must hold numbers, not {listing(column.unique(), 3)}."
            )
        values[:, position] = column.to_numpy(np.float64)
        if np.isinf(values[:, position]).any():
            raise ValueError(f"The response {column.name!r} contains infinity.")
    return values
