"""Prepares tables of sites: joins records to a background, and finds the columns that must not predict."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._data.sites import Sites, with_singles
from hohkit.sdm._places.coordinates import coordinate_pairs

from .absences import Sightings
from .presence import meaning_of

_SPECIES_COLUMNS = frozenset({"species", "speciesname", "scientificname", "spid", "taxon", "taxonname"})
_MOST_CODES = 25
#: With fewer rows in a class, a true predictor may well be 0 at just the absences.
_FEWEST_TO_RESTATE = 10


@dataclass(frozen=True, eq=False)
class Records:
    """Records that are to be set against a table of background sites."""

    #: Without the columns that mark absences or name sites.
    table: pd.DataFrame
    #: Which rows are presences.
    present: np.ndarray
    sites: Sites
    notes: list[str]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        background: pd.DataFrame,
        response: Any = None,
        positive: Any = None,
        groups: Any = None,
        keep: Collection[Hashable] = (),
        ignored: Collection[Hashable] = (),
    ) -> Self:
        """The `ignored` columns are no predictors, and mark absences only if their names say so."""
        varying = [name for name in table if name in background and background[name].nunique() > 1]
        axes = [name for pair in coordinate_pairs(table.columns) for name in pair]
        sites = Sites.of(table, np.ones(len(table), bool), groups, keep, by_name=True)
        others = [*varying, *axes, *sites.codes, *ignored]
        seen = Sightings.of(table, response, positive, others=others, has_background=True)
        # A column such as `species`, which holds "background" there, would tell the tables apart.
        labels = [
            name
            for name in table
            if name in background
            and name not in (*varying, *keep, *ignored, seen.response)
            and len(background) >= _FEWEST_TO_RESTATE
            and not table[name].isin(background[name].dropna()[:1]).any()
        ]
        notes = [seen.note] if seen.note else []
        notes += [f"Left out, as they only mark the background: {listing(labels)}."] if labels else []
        unwanted = [*labels, seen.response, *sites.codes, *ignored]
        return cls(table[[name for name in table if name not in unwanted]], seen.present, sites, notes)

    def with_background(
        self, background: pd.DataFrame, rows: Any = True
    ) -> tuple[pd.DataFrame, np.ndarray, Any]:
        """The presences among `rows` and then the background: the table, its response and its groups."""
        if absent := [name for name in self.table if name not in background]:
            raise ValueError(
                f"The background lacks the column {listing(absent)}. Add it there, or leave it out."
            )
        chosen = self.present & rows
        table = pd.concat([self.table[chosen], background[self.table.columns]], ignore_index=True)
        groups = self.sites.groups and with_singles(self.sites.groups.take(chosen), len(background))
        return table, np.arange(len(table)) < chosen.sum(), groups


def restating_columns(X: pd.DataFrame, present: np.ndarray) -> list[Hashable]:
    """Those that are blank, 0 or "absent" at just the absences, as a count or a catch's weight is."""
    if min(present.sum(), (~present).sum()) < _FEWEST_TO_RESTATE:
        return []
    found = []
    for name, values in X.items():
        levels = values[~present].dropna().unique() if values[~present][:50].nunique() < 3 else [1]
        if all(meaning_of(level) is False for level in levels):
            at_presences = values[present]
            if at_presences.notna().all() and not at_presences.isin(levels).any():
                found.append(name)
    return found


def species_column(records: pd.DataFrame) -> Hashable | None:
    """The column of text that names the species. One with a single name comes first."""
    named = [
        name for name in records if "".join(filter(str.isalnum, str(name).casefold())) in _SPECIES_COLUMNS
    ]
    filled = [name for name in named if records[name].dtype.kind == "O" and records[name].notna().any()]
    return min(filled, key=lambda name: records[name].nunique() > 1, default=None)


def count_other_species(own: pd.DataFrame, whole: pd.DataFrame) -> int:
    name = species_column(own)
    return 0 if name is None else whole[name].nunique() - own[name].nunique()


def possible_class_codes(X: pd.DataFrame) -> list[Hashable]:
    """The columns that hold only a few whole numbers."""
    distinct = {name: values.dropna().unique() for name, values in X.items() if values.dtype.kind in "iuf"}
    return [
        name for name, found in distinct.items() if 2 < len(found) <= _MOST_CODES and not (found % 1).any()
    ]
