"""Finds the absences among records whose response nobody named."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.identifiers import words_of
from hohkit._data.spelling import is_tick

from .presence import meaning_of, presence_of

_STATUS = {"presence", "presences", "present", "pres", "absence", "absences", "presabs", "pa", "occ"}
_STATUS |= {"occurrence", "occurrencestatus", "occupied", "occupancy", "detected", "detection", "observed"}
_STATUS |= {"presenceabsence", "seen", "found"}
_COUNT = {"count", "counts", "abundance", "individuals", "individualcount", "quantity", "catch", "density"}
_FILLER = {"a", "abs", "absent", "individual", "is", "n", "no", "number", "observation", "of", "or"}
_FILLER |= {"organism", "p", "species", "status", "total"}
#: Amounts that are often 0, and flags, in the downloads of GBIF, eBird and iNaturalist.
_OTHER_AMOUNTS = {"accuracy", "agreements", "alt", "altitude", "aspect", "day", "depth", "disagreements"}
_OTHER_AMOUNTS |= {"distance", "duration", "effort", "elev", "elevation", "fold", "hour", "id", "minute"}
_OTHER_AMOUNTS |= {"month", "precision", "slope", "temperature", "time", "uncertainty", "year"}
_OTHER_AMOUNTS |= {"hours", "minutes", "observers"}
_OTHER_FLAGS = {"approved", "captive", "cluster", "coordinate", "coordinates", "disagreements", "geospatial"}
_OTHER_FLAGS |= {"media", "obscured", "repatriated", "reported", "reviewed", "sequenced"}
#: A download leaves these fields blank for most sightings.
_DARWIN_CORE = {"individual", "individualcount", "occurrencestatus", "quantity", "status"}
#: With fewer absences than this, in number or in share, records are a collection and no survey.
_FEWEST_ABSENCES, _LEAST_SHARE = 10, 0.1
_FEW_VALUES = 20
_SPELLED_OUT = re.compile("absen|background|detect|occupied|found|seen|observed", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Sightings:
    """What each record says of the species."""

    #: The column that says it, if any does.
    response: Hashable | None
    present: np.ndarray
    #: The records that say neither.
    blank: np.ndarray
    #: Whether the absences are to be used as such. Otherwise there is a background in their place.
    is_survey: bool
    note: str = ""

    @classmethod
    def of(
        cls,
        records: pd.DataFrame,
        response: Any = None,
        positive: Any = None,
        *,
        others: Collection[Hashable] = (),
        has_background: bool = False,
    ) -> Self:
        """`response` is a column, None to find it, or False for none. `others` have another job."""
        found = response is None
        response = absence_column(records, others) if found else None if response is False else response
        if response is None:
            if positive is not None:
                raise ValueError("positive= names a value of the response. Name its column with response=.")
            return cls(None, np.ones(len(records), bool), np.zeros(len(records), bool), False)
        require_known(response, records.columns)
        blank, present = records[response].isna().to_numpy(), np.zeros(len(records), bool)
        present[~blank] = presence_of(records[response][~blank], positive)
        n_absent = (~present & ~blank).sum()
        enough = n_absent >= max(_FEWEST_ABSENCES, _LEAST_SHARE * len(records))
        if found and not enough and words_of(response) & _DARWIN_CORE:
            present, blank = present | blank, np.zeros(len(records), bool)
        if not present.any():
            raise ValueError(f"The response {response!r} has no presences.")
        is_survey, note = bool(enough or not found) and not has_background, ""
        if found or not is_survey:
            use = "They serve as absences" if is_survey else "They are left out, and a background stands in"
            note = f"Column {response!r} marks {n_absent:,} of {len(records):,} records as absences. {use}."
            note += " To take all records as presences, give response=False." if found else ""
        return cls(response, present, blank, is_survey, note)


def absence_column(records: pd.DataFrame, others: Collection[Hashable] = ()) -> Hashable | None:
    """The column that evidently marks absences, or None if none may. Doubt is an error."""
    columns = {
        name: values for name, values in records.items() if name not in others or is_named_for_it(name)
    }
    marks = {name: rows for name, values in columns.items() if (rows := _absences(values)) is not None}
    evident = [name for name in marks if is_named_for_it(name)]
    if not evident and any(_says_all_present(values) for values in columns.values()):
        return None
    if not evident and len(marks) == 1:
        evident = [name for name in marks if any(map(_spells_it_out, columns[name].dropna().unique()))]
    if evident:
        widest = max(evident, key=lambda name: marks[name].sum())
        if all((marks[name] == marks[widest])[marks[name] | columns[name].notna()].all() for name in evident):
            return widest
    if doubtful := evident or list(marks):
        raise ValueError(
            f"The records may include absences: see the zeros, blanks or words in {listing(doubtful)}. Name "
            "the column of presence and absence with response=, or give response=False if every record is a "
            "presence."
        )
    return None


def is_named_for_it(name: Hashable) -> bool:
    words = words_of(name)
    return bool(words & (_STATUS | _COUNT)) and words <= _STATUS | _COUNT | _FILLER


def _says_all_present(values: pd.Series) -> bool:
    """Whether it is a column such as GBIF's `occurrenceStatus`, with nothing but presences."""
    is_status = is_named_for_it(values.name) and words_of(values.name) & _STATUS
    return bool(is_status and values.notna().all() and all(map(meaning_of, values.unique())))


def _spells_it_out(level: Any) -> bool:
    """Whether a value is a word such as "absent". "F", "no" and "0" also answer other questions."""
    return isinstance(level, str) and meaning_of(level) is False and bool(_SPELLED_OUT.search(level))


def _absences(values: pd.Series) -> pd.Series | None:
    """The rows that would be absences if the column were the response, or None if it cannot be."""
    words, named = words_of(values.name), is_named_for_it(values.name)
    if values.dtype.kind in "mM" or not all(map(pd.api.types.is_scalar, values.dropna()[:1])):
        return None
    meanings = {level: meaning_of(level) for level in values.dropna().unique().tolist()}
    is_other = words & _OTHER_FLAGS or (words & _OTHER_AMOUNTS and len(meanings) > 2)
    if not meanings or (is_other and not words & (_STATUS | _COUNT)):
        return None
    absent = [level for level, meaning in meanings.items() if meaning is False]
    unclear = [level for level, meaning in meanings.items() if meaning is None]
    if absent:
        rows = values.isin(absent)
        if named or any(map(_spells_it_out, absent)):
            return rows
        # One code, such as -9999 or "?", may stand among counts.
        if len(unclear) > 1 or len(absent) + len(unclear) == len(meanings):
            return None
        # A single zero among many values starts a running number, or is a measurement.
        return rows if rows.sum() > 1 or len(meanings) <= min(_FEW_VALUES, len(values) - 1) else None
    if len(meanings) == 1:
        ticked = is_tick(next(iter(meanings))) and values.isna().any()
        may_be_unfilled = words & (_COUNT | _OTHER_AMOUNTS | {"status"})
        return values.isna() if ticked and not may_be_unfilled else None
    # Reading the column will tell which value is the presence, or refuse.
    coded = named and words & _STATUS and (unclear or set(meanings) == {1, 2})
    return values.notna() if coded or set(meanings) == {-1, 1} else None
