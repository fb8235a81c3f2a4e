"""Finds the columns that only say which row is which, and so must not be predictors."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

IDENTIFIER, FREE_TEXT = "identifier", "free text"

_KEY_WORDS = frozenset({"id", "identifier", "index", "key", "accession", "barcode", "pmid", "unnamed"})
_UNIT_WORDS = frozenset(
    {"case", "code", "no", "nr", "number", "participant", "patient", "plot", "record", "row"}
    | {"sample", "site", "station", "study", "subject"}
)
_SOURCE_WORDS = frozenset({"abstract", "author", "authors", "citation", "doi", "title", "url"})
_ARTICLE_WORDS = frozenset({"article", "paper", "publication", "reference", "study"})
_LABEL_WORDS = _KEY_WORDS | {"", "code", "name", "no", "nr", "number"}
_TIME_WORDS = frozenset({"age", "date", "day", "days", "hour", "month", "time", "week", "year", "years"})
# With fewer values than this, a measurement or a category may well have no repeats.
_FEWEST_VALUES = 10
# With fewer values, a column called Study more likely holds the kind of study.
FEWEST_ARTICLES = 5


def identifier_columns(table: pd.DataFrame) -> dict[Hashable, str]:
    """The columns that identify rows, each with its kind: `IDENTIFIER` or `FREE_TEXT`.

    These are running numbers, whole numbers with a name such as "site" or "sample_id" that seldom repeat,
    and text that seldom repeats or has a name such as "title" or "DOI".
    """
    found = {}
    kinds = np.array([dtype.kind for dtype in table.dtypes], dtype="U1")
    numeric = np.flatnonzero(np.isin(kinds, list("iuf")))
    # One look at the first rows rules out nearly every column of a wide table of measurements.
    first = table.iloc[:50, numeric].to_numpy(float, na_value=np.nan)
    suspects = numeric[~(np.floor(first) < first).any(axis=0) & ((first == 0).sum(axis=0) <= 3)]
    for position in sorted([*suspects, *np.flatnonzero(np.isin(kinds, list("OU")))]):
        name, values = table.columns[position], table.iloc[:, position].dropna()
        kind_of = _number_kind if kinds[position] in "iuf" else _text_kind
        if len(values) >= _FEWEST_VALUES and (kind := kind_of(words_of(name), values)):
            found[name] = kind
    return found


def article_columns(table: pd.DataFrame) -> list[Hashable]:
    """Columns such as Title or Study_ID. They name articles, even where each value has many rows."""
    found = []
    for name in table.columns:
        words = {word.removesuffix("id") for word in words_of(name)} - _LABEL_WORDS
        named = words and words <= _ARTICLE_WORDS | _SOURCE_WORDS
        if named and (words & _SOURCE_WORDS or table[name].nunique() >= FEWEST_ARTICLES):
            found.append(name)
    return found


def left_out_note(columns: Mapping[Hashable, str]) -> str:
    """The sentence that names what `identifier_columns` found."""
    what = "identifiers or free text" if FREE_TEXT in columns.values() else "identifiers"
    return f"Left out as {what}: {', '.join(map(str, columns))}."


def words_of(name: Hashable) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))}


def _number_kind(words: set[str], values: pd.Series) -> str | None:
    numbers = np.unique(values.to_numpy(float))
    if not np.isfinite(numbers).all() or (numbers != np.floor(numbers)).any():
        return None
    share = len(numbers) / len(values)
    running = share == 1 and numbers[-1] - numbers[0] == len(numbers) - 1 and not words & _TIME_WORDS
    # "Simpson index" and "sample size" are measurements, so only "id" counts beside other words.
    named = bool(words) and ("id" in words or words <= _KEY_WORDS | _UNIT_WORDS) and words != {"number"}
    return IDENTIFIER if running or (named and share > 0.5) else None


def _text_kind(words: set[str], values: pd.Series) -> str | None:
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return None
    if pd.api.types.infer_dtype(values) not in ("string", "categorical"):
        return None
    levels = values.unique()
    if len(levels) < _FEWEST_VALUES or not (len(levels) > len(values) / 2 or words & _SOURCE_WORDS):
        return None
    return FREE_TEXT if np.mean([str(level).count(" ") for level in levels[:100]]) >= 2 else IDENTIFIER
