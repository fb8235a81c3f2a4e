"""A map that was written."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike

from .panels import SUITABILITY, Panel

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


@dataclass(frozen=True, eq=False)
class SuitabilityMap(Saved):
    """A map that was written.

    Attributes
    ----------
    path : Path
    n_cells : int
        The cells with data in every layer.
    n_outside : int
        Those among them that are outside the training range.
    outside_by_layer : dict
        How many cells each layer puts outside the range.
    cautions : list of str
        That the layers seem to be in other units, or lie mostly outside the training range.
    title : str
    has_spread : bool
    records : ndarray or None
        The coordinates of the presences, if an evaluation gave them.
    """

    path: Path
    n_cells: int
    n_outside: int
    outside_by_layer: dict[Any, int]
    cautions: list[str]
    title: str
    has_spread: bool
    records: np.ndarray | None = field(repr=False)

    def __str__(self) -> str:
        return " ".join(
            [*self.cautions, f"{self.path} holds {self.n_cells:,} cells.", self.outside_text()]
        ).strip()

    def outside_text(self) -> str:
        if not self.n_outside:
            return ""
        worst = max(self.outside_by_layer, key=self.outside_by_layer.__getitem__)
        share = f" ({self.n_outside / self.n_cells:.0%})" * (100 * self.n_outside >= self.n_cells)
        return (
            f"{self.n_outside:,} of its cells{share} are outside the training range, most often in {worst!r}."
        )

    def plot(
        self,
        path: PathLike | None = None,
        *,
        mark_outside: bool = True,
        records: Any = None,
        title: str | None = None,
    ) -> "Picture":
        """Draw the suitability, and hatch the cells outside the training range. Save it if `path` is given.

        `records` are two columns of coordinates in the map's system, or False to show none.
        """
        from .plots import plot_panels

        points = self.records if records is None else None if records is False else np.asarray(records, float)
        hatched = self.path if mark_outside else None
        return plot_panels([Panel(SUITABILITY, self.path, title or self.title, hatched, points)], path)

    def without_rows(self) -> Self:
        return replace(self, records=None)
