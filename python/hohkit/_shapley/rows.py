"""All that a result knows of single rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hohkit._data.columns import ColumnType

from .compute import Subject

_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Rows:
    subject: Subject
    #: Outputs by columns by rows. The columns are the features, and then the pairs.
    cells: np.ndarray
    #: For each of the subject's columns, its position among the features.
    places: np.ndarray
    labels: pd.Index
    #: Chooses the rows that a beeswarm shows, where there are too many.
    seed: int

    @cached_property
    def raw_outputs(self) -> np.ndarray:
        return self.subject.predict()

    @cached_property
    def mean_sizes(self) -> np.ndarray:
        """Outputs by columns. Taken in parts, so that there is never a second copy of the cells."""
        flat = self.cells.reshape(-1, len(self.labels))
        parts = np.array_split(flat, min(len(flat), 1 + flat.size // _CELLS_AT_ONCE))
        return np.concatenate([abs(part).mean(axis=1) for part in parts]).reshape(self.cells.shape[:2])

    def column_of(self, feature: int) -> int | None:
        """Its position among the subject's columns, if the model takes it."""
        return next(iter(np.flatnonzero(self.places == feature).tolist()), None)

    def raw_values(self, feature: int) -> tuple[np.ndarray, ColumnType]:
        """The encoded values of a feature that the model takes."""
        columns, column = self.subject.columns, self.places.tolist().index(feature)
        return columns.column(column), columns.schema.type(column)
