"""What an estimator makes of the arguments of its `fit`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hohkit._base.checks import listing
from hohkit._data.columns import Columns, as_frame
from hohkit._data.design import Partition
from hohkit._data.labels import positive_position
from hohkit._data.sites import Sites
from hohkit._data.training import Response

from .domain import without_unused_levels
from .notes import code_notes


@dataclass(frozen=True, eq=False)
class Survey:
    #: Without its site codes.
    X: Any
    columns: Columns
    present: np.ndarray
    groups: Partition | None
    classes: np.ndarray
    #: The position of the presence in `classes`.
    presence: int
    notes: list[str]

    @classmethod
    def of(cls, X: Any, columns: Columns, y: Any, groups: Any) -> Self:
        classes, presence, present = _two_classes(y, columns.n_rows)
        sites = Sites.of(X, present, groups)
        repeated = [name for name in sites.codes if sites.groups or as_frame(X)[name].duplicated().any()]
        # With no other column, the sites are what the user means to compare.
        if repeated := repeated if len(repeated) < len(columns.names) else []:
            X = replace(sites, codes=tuple(repeated)).predictors(X)
            columns = Columns.of(X)
        guesses = [sites.design.sentence(), *sites.design.notes()] if sites.design.guessed else []
        notes = [*guesses, *code_notes(sites.design, repeated)]
        return cls(X, without_unused_levels(columns, X), present, sites.groups, classes, presence, notes)


def _two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The two labels in order, the position of the presence, and for each row whether it is one."""
    response = Response.of_classes(y, n_rows)
    response.require_two_classes()
    if len(response.classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The response {response.names[0]!r} holds "
            f"{listing(response.classes)}."
        )
    position = positive_position(list(response.classes))
    return response.classes, position, response.values == position
