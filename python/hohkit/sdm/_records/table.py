"""The layers' values at records and background cells."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from hohkit._base.archive.saved import Saved, needs_rows
from hohkit._data.sites import MEASURED
from hohkit.sdm._ensemble.target_group import WEIGHTED
from hohkit.sdm._places.coordinates import KILOMETRES

from .presence import BACKGROUND


@dataclass(frozen=True, eq=False)
class SiteRows:
    X: pd.DataFrame
    y: pd.Series
    coordinates: pd.DataFrame
    left_out: pd.DataFrame
    groups: pd.Series | None
    target_group: pd.DataFrame | None


class SiteTable(Saved):
    """The layers' values at each site. It unpacks as `X, y`.

    Attributes
    ----------
    X : DataFrame
        One row a cell and one column a layer. The records come first, in their own order.
    y : Series
        1 for a presence, and 0 for an absence or a background cell.
    coordinates : DataFrame
        The centres of the cells, in the layers' coordinate system.
    left_out : DataFrame
        The records that are not in the table, with their own index and a column `left_out` that says why.
    notes : tuple of str
        What was guessed or done to make the table.
    has_background : bool
        Whether the zeros are background cells, and not absences.
    groups : Series or None
        For `evaluate`: a number for each row's site, if the records name their sites.
    target_group : DataFrame or None
        For `evaluate` and `SpeciesEnsemble.fit`: the coordinates and layers' values where people looked.
    """

    def __init__(
        self, rows: SiteRows, notes: Iterable[str], has_background: bool | None, unit: float | None
    ) -> None:
        self._rows: SiteRows | None = rows
        #: The km in a unit of projected coordinates.
        self._unit = unit
        self.notes, self.has_background = tuple(notes), has_background
        self._summary = (
            f"SiteTable of {rows.y.sum():,} presences and {(rows.y == 0).sum():,} other cells in "
            f"{rows.X.shape[1]} layers; {len(rows.left_out):,} records left out"
        )

    @property
    def X(self) -> pd.DataFrame:
        return _marked(self._kept.X, MEASURED, tuple(self._kept.X.columns))

    @property
    def y(self) -> pd.Series:
        return _marked(self._kept.y, BACKGROUND, self.has_background)

    @property
    def coordinates(self) -> pd.DataFrame:
        return _marked(self._kept.coordinates, KILOMETRES, self._unit)

    @property
    def left_out(self) -> pd.DataFrame:
        return self._kept.left_out

    @property
    def groups(self) -> pd.Series | None:
        return self._kept.groups

    @property
    def target_group(self) -> pd.DataFrame | None:
        sites = self._kept.target_group
        return None if sites is None else _marked(sites, WEIGHTED, True)

    @property
    def _kept(self) -> SiteRows:
        if self._rows is None:
            raise needs_rows("A table of sites", "SiteTable")
        return self._rows

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    def __repr__(self) -> str:
        return self._summary

    def without_rows(self) -> Self:
        return self._replaced(_rows=None)

    def for_archive(self, with_data: bool) -> Self:
        if self._rows and not with_data:
            message = "Only the counts and notes of this SiteTable are saved. with_data=True keeps its sites."
            warnings.warn(message, stacklevel=2)
        return super().for_archive(with_data)


def _marked(table: Any, key: str, value: Any) -> Any:
    """What `evaluate` should know travels with the values."""
    table.attrs[key] = value
    return table
