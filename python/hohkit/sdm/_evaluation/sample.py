"""The sites of an evaluation: its predictors, places and units."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hohkit._base.checks import listing
from hohkit._data.columns import Columns
from hohkit._data.design import Design, Partition
from hohkit._data.sites import Sites
from hohkit.sdm._ensemble.members import Fitting
from hohkit.sdm._ensemble.target_group import Contrast, dense_frame
from hohkit.sdm._glm.domain import without_unused_levels
from hohkit.sdm._glm.notes import code_notes
from hohkit.sdm._places.coordinates import are_compact, split_coordinates
from hohkit.sdm._records.tables import restating_columns


@dataclass(frozen=True, eq=False)
class Sample:
    X: Any
    present: np.ndarray
    places: pd.DataFrame | None
    design: Design
    notes: list[str]
    #: How many of the last rows are a target group's.
    n_target: int = 0

    @classmethod
    def of(
        cls, X: Any, present: np.ndarray, places: pd.DataFrame | None, groups: Any, keep: Collection[Hashable]
    ) -> Self:
        """Without the site codes of X, and whatever restates the response."""
        sites = Sites.of(X, present, groups, keep)
        X, design = sites.predictors(X), sites.design
        if design.guessed and design.groups and places is not None and not are_compact(design.groups, places):
            design = Design()
        notes = [*design.notes(), *code_notes(design, sites.codes)]
        if not isinstance(X, pd.DataFrame):
            return cls(X.tocsr() if hasattr(X, "tocsr") else X, present, places, design, notes)
        if leaks := [name for name in restating_columns(X, present) if name not in keep]:
            X = X.drop(columns=leaks)
            notes.append(
                f"Left out, as they restate the response: {listing(leaks)}. keep= brings a column back."
            )
        if X.columns.empty and notes:
            raise ValueError(f"No column is left to serve as a predictor. {' '.join(notes)}")
        return cls(X, present, places, design, notes)

    def against(self, target_group: Any, seed: int) -> Self:
        """With the target group in place of most of the background."""
        found = Contrast.of(self.X, self.present, self.design.groups, target_group, seed)
        places = self.places
        if places is not None:
            table = dense_frame(target_group)
            theirs = split_coordinates(table, [*places] if places.columns.isin(table).all() else "auto")[1]
            if theirs is None:
                raise ValueError(
                    f"The target group needs the coordinates {listing(places.columns)} too, so that its "
                    "sites are held out with their neighbours."
                )
            theirs = theirs.set_axis(places.columns, axis=1).iloc[found.target_rows]
            places = pd.concat([places.iloc[found.rows], theirs], ignore_index=True)
        design = replace(self.design, groups=found.groups)
        return type(self)(found.X, found.present, places, design, self.notes, len(found.target_rows))

    def by_place(self) -> Self:
        """Rows with the same coordinates become one site."""
        if self.places is None or self.design.groups:
            return self
        east, north = self.places.to_numpy().T
        # A row without coordinates gets a place of its own.
        points = np.where(np.isnan(east + north), np.inf + 1j * np.arange(len(east)), east + 1j * north)
        groups = replace(Partition.of(pd.Series(points, name="coordinates")), columns=())
        return replace(self, design=Design(groups, guessed=("groups",))) if groups.repeats else self

    def with_categories(self) -> Self:
        """A column of text then keeps its type even in a fold that has none of its values."""
        if not isinstance(self.X, pd.DataFrame):
            return self
        text = [name for name, values in self.X.items() if pd.api.types.infer_dtype(values) == "string"]
        return replace(self, X=self.X.astype(dict.fromkeys(text, "category"))) if text else self

    def fitting(self, running: dict[str, Any], rows: np.ndarray | None = None) -> Fitting:
        X, present, groups = self.X, self.present, self.design.groups
        if rows is not None:
            X, present, groups = _safe_indexing(X, rows), present[rows], groups and groups.take(rows)
        return Fitting(without_unused_levels(Columns.of(X), X), present, groups, running)


def some_of_each(present: np.ndarray, most: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """The positions of at most so many presences, and so many other rows."""
    sides = zip((present, ~present), most, strict=True)
    return np.concatenate([random.permutation(np.flatnonzero(side))[:count] for side, count in sides])
