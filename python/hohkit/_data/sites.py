"""Finds the sites of a survey that were visited more than once."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.identifiers import words_of

from .agreement import Agreement
from .design import Design, Partition

_LABELS = frozenset({"id", "identifier", "name", "code", "no", "nr", "num", "number", "label", "key", "ref"})
_QUALIFIERS = frozenset({"sample", "sampling", "survey", "study", "monitoring", "field"})
_SITES = frozenset({"site", "sites", "plot", "station", "stn", "transect", "quadrat", "route", "releve"})
#: With a few values these are kinds of place, as "upstream" and "downstream" are of a location.
_PLACES = frozenset({"camera", "cell", "lake", "loc", "locality", "location", "nest", "patch", "place"})
_PLACES |= {"point", "pond", "reach", "reef", "segment", "square", "stand", "trap", "unit", "wetland"}
_JOINED = re.compile(f"({'|'.join(sorted(_SITES | _PLACES))})(?:{'|'.join(sorted(_LABELS))})")
_FEWEST_SITES, _FEWEST_PLACES, _FEWEST_UNNAMED = 3, 10, 20
_FAR_BEYOND_CHANCE = 1e-3
#: In the `attrs` of a frame: the columns that were read from layers, and so are no codes.
MEASURED = "measured"


@dataclass(frozen=True, eq=False)
class Sites:
    """The units of a survey, and the columns that only name its sites and so are no predictors."""

    design: Design
    codes: tuple[Hashable, ...]

    @classmethod
    def of(
        cls,
        X: Any,
        present: np.ndarray,
        groups: Any = None,
        keep: Collection[Hashable] = (),
        *,
        by_name: bool = False,
    ) -> Self:
        """`groups` is values, a column's name, None to find them, or False for none. It may be `Sites` that
        were found in a wider table. The columns in `keep` stay predictors.

        `by_name` is for downloads of records, whose many other columns repeat for reasons of their own.
        """
        sites = groups if isinstance(groups, cls) else cls._found(X, present, groups, by_name)
        codes = (name for name in dict.fromkeys(sites.codes) if name not in keep and name in as_frame(X))
        return replace(sites, codes=tuple(codes))

    @classmethod
    def _found(cls, X: Any, present: np.ndarray, groups: Any, by_name: bool) -> Self:
        given = Design.of(X, len(present), groups)
        table = as_frame(X) if is_frame(X) else pd.DataFrame()
        table = table.loc[:, ~table.columns.duplicated()] if table.columns.has_duplicates else table
        if measured := getattr(X, "attrs", {}).get(MEASURED):
            table = table.drop(columns=list(measured), errors="ignore")
        named = [found for name in table if _names_places(name) and (found := _named_sites(table[name]))]
        codes = [found.name for found in named]
        if given.groups and given.groups.name in table:
            codes.append(given.groups.name)
        if groups is not None:
            return cls(given, tuple(codes))
        if by_name:
            complete = [found for found in named if found.repeats and not found.note]
            best = min(complete, key=lambda found: (len(found) < _FEWEST_PLACES, len(found)), default=None)
            return cls(Design(best, guessed=("groups",) if best else ()), tuple(codes))
        scores, rest = present.astype(float)[:, None], table.drop(columns=codes) if codes else table
        labels = [found for name in _possible_labels(rest) if (found := _small_groups(rest[name]))]
        unnamed = [found for found in labels if _fixes_a_measurement(found, rest)]
        best = _best([found for found in named if found.repeats], unnamed, scores)
        best = best or _equal_rows(rest if is_frame(X) else X, scores)
        if not best:
            unnamed = [found for found in labels if _response_agrees(found, rest, scores)]
            best = _best([], unnamed, scores)
        codes += [found.name for found in unnamed if best and found.lies_within(best)]
        return cls(Design(best, guessed=("groups",) if best else ()), tuple(codes))

    @property
    def groups(self) -> Partition | None:
        return self.design.groups

    def predictors(self, X: Any) -> Any:
        return as_frame(X).drop(columns=list(self.codes)) if self.codes else X


def with_singles(groups: Partition, count: int) -> pd.Series:
    """The groups' numbers, and then `count` rows that are each a group."""
    return pd.Series(np.r_[groups.codes, len(groups) + np.arange(count)], name=groups.name)


def _names_places(name: Hashable) -> bool:
    return bool(stems := _stems(name)) and stems <= _SITES | _PLACES


def _named_sites(values: pd.Series) -> Partition | None:
    words, stems = words_of(values.name), _stems(values.name)
    if not _holds_labels(values):
        return None
    labelled = stems != words - _QUALIFIERS
    fewest = 2 if labelled else _FEWEST_SITES if stems & _SITES else _FEWEST_PLACES
    count = _count_distinct(values)
    # Whole numbers under "reach" may be lengths.
    if values.dtype.kind in "iuf" and not (labelled or stems & _SITES or _is_numbering(values, count)):
        return None
    return Partition.of(values, mend=True) if count >= fewest else None


def _stems(name: Hashable) -> set[str]:
    """The words of a name, apart from those such as "ID", which may be joined on as in "siteid"."""
    words = words_of(name) - _LABELS - _QUALIFIERS
    return {joined[1] if (joined := _JOINED.fullmatch(word)) else word for word in words}


def _possible_labels(table: pd.DataFrame) -> list[Hashable]:
    """A look at some rows rules out nearly every column of measurements."""
    kinds = np.array([dtype.kind for dtype in table.dtypes], dtype="U1")
    numeric = np.flatnonzero(np.isin(kinds, list("iuf")))
    some = table.iloc[:: max(1, len(table) // 50), numeric].to_numpy(float, na_value=np.nan)
    whole = numeric[~((np.floor(some) < some) | (some < 0)).any(axis=0)]
    return table.columns[sorted([*whole, *np.flatnonzero(np.isin(kinds, list("OU")))])].tolist()


def _small_groups(values: pd.Series) -> Partition | None:
    """The many groups of a column of text or of consecutive numbers, whatever its name."""
    if (
        not _holds_labels(values)
        or not _FEWEST_PLACES <= (count := _count_distinct(values)) <= values.count() / 1.1
    ):
        return None
    if values.dtype.kind in "iuf" and not ("id" in words_of(values.name) or _is_numbering(values, count)):
        return None
    groups = Partition.of(values, mend=True)
    return groups if groups.sizes.max() <= len(values) / 4 else None


def _fixes_a_measurement(groups: Partition, table: pd.DataFrame) -> bool:
    """Whether a column of many values has just one in each group, and is no smooth function of its number."""
    largest = table[groups.codes == groups.sizes.argmax()].select_dtypes("number")
    steady = ~(np.diff(largest.to_numpy(float, na_value=np.nan), axis=0) != 0).any(axis=0)
    for name in largest.columns[steady].drop(groups.name, errors="ignore"):
        cells, one_each = table[name].to_numpy(float, na_value=np.nan), np.empty(len(groups))
        one_each[groups.codes] = cells
        fixed = np.array_equal(one_each[groups.codes], cells, equal_nan=True)
        if fixed and len(np.unique(one_each)) > len(groups) / 2:
            if table[groups.name].dtype.kind not in "iuf":
                return True
            in_order = one_each[np.argsort(pd.to_numeric(groups.labels, errors="coerce"))]
            if np.nanvar(np.diff(pd.Series(in_order).rank())) > len(groups) ** 2 / 24:
                return True
    return False


def _response_agrees(groups: Partition, table: pd.DataFrame, scores: np.ndarray) -> bool:
    if len(groups) < max(_FEWEST_UNNAMED, groups.sizes.mean()):
        return False
    if table[groups.name].dtype.kind in "iuf" and _has_a_distribution(table[groups.name]):
        return False
    # A measurement, such as a temperature in whole degrees, makes its neighbouring values agree as well.
    tests = (
        [Agreement.of, Agreement.beyond_trend] if table[groups.name].dtype.kind in "iuf" else [Agreement.of]
    )
    return all(test(scores, groups).p_value * table.shape[1] < _FAR_BEYOND_CHANCE for test in tests)


def _has_a_distribution(values: pd.Series) -> bool:
    """Whether neighbouring numbers are about equally common, and far ones not, as with rain in whole mm."""
    counts = np.unique(values.dropna(), return_counts=True)[1]
    deviations = counts - counts.mean()
    return bool(deviations[1:] @ deviations[:-1] * len(counts) ** 0.5 > 2 * deviations @ deviations)


def _equal_rows(X: Any, scores: np.ndarray) -> Partition | None:
    """Without any code, rows that share every one of several fine measurements are one site."""
    if not isinstance(X, pd.DataFrame | np.ndarray) or X.ndim != 2:
        return None
    table = pd.DataFrame(X, copy=False).select_dtypes(["integer", "floating"])
    if table.shape[1] < 2 or _count_distinct(table.iloc[:, 0]) > len(table) / 1.1:
        return None
    table = table.astype(float)
    hashes = pd.util.hash_pandas_object(table, index=False)
    if not _FEWEST_PLACES <= _count_distinct(hashes) <= len(hashes) / 1.1:
        return None
    codes, found = pd.factorize(hashes)
    groups = Partition("predictors", codes.astype(np.uint32), tuple(range(len(found))))
    fine = (table.apply(_count_distinct) > len(groups) / 4).sum() >= 2
    return groups if fine and Agreement.of(scores, groups).p_value < 10 * _FAR_BEYOND_CHANCE else None


def _best(named: list[Partition], unnamed: list[Partition], scores: np.ndarray) -> Partition | None:
    """The code whose rows agree most clearly, or a coarser named one that holds its sites whole."""
    many = [found for found in named if len(found) >= _FEWEST_PLACES]
    if not (candidates := many + unnamed or named):
        return None
    best = max(candidates, key=lambda found: Agreement.of(scores, found).z)
    return min((found for found in many if best.lies_within(found)), key=len, default=best)


def _holds_labels(values: pd.Series) -> bool:
    if values.dtype.kind == "f":
        return bool((values.iloc[:50].dropna() % 1 == 0).all() and (values.dropna() % 1 == 0).all())
    kind = pd.api.types.infer_dtype(values)
    return kind in ("integer", "string") or (kind == "categorical" and not values.cat.ordered)


def _count_distinct(values: pd.Series) -> int:
    """pandas' `nunique` crashes, and raises nothing, where its hash table finds no memory."""
    known = values.dropna()
    if known.dtype.kind not in "iuf":
        return len(set(known))
    ordered = np.sort(known.to_numpy())
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]) + bool(len(ordered)))


def _is_numbering(values: pd.Series, count: int) -> bool:
    return bool(values.min() >= 0 and float(values.max()) - float(values.min()) < 1.25 * count)
