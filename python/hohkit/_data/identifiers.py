"""Finds the columns that only say which row is which, and so must not be predictors."""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

IDENTIFIER, FREE_TEXT = "identifier", "free text"

_KEY_WORDS = frozenset({"id", "identifier", "index", "key", "accession", "barcode", "pmid", "unnamed"})
_UNIT_WORDS = frozenset(
    {"case", "code", "no", "nr", "number", "participant", "patient", "plot", "record", "row"}
    | {"sample", "site", "station", "study", "subject"}
)
_SOURCE_WORDS = frozenset({"abstract", "author", "authors", "citation", "doi", "title", "url"})
_LABEL_WORDS = _KEY_WORDS - {"pmid"} | {"", "code", "label", "n", "name", "no", "nr", "num", "number"}
_TIME_WORDS = frozenset({"age", "date", "day", "days", "hour", "month", "time", "week", "year", "years"})
# With fewer values than this, a measurement or a category may well have no repeats.
_FEWEST_VALUES = 10


class Source(IntEnum):
    """What a column's name says that it holds, from the surest sign of an article to the weakest."""

    ARTICLE, ADDRESS, STUDY, AUTHOR = range(4)


_SOURCE_NAMES = {
    Source.ADDRESS: "abstract doi pmid pubmed title url",
    Source.AUTHOR: "author autor auteur",
    Source.ARTICLE: "article articulo artikel bib bibkey bibtex citation cite citekey manuscript paper pub "
    "publication publikation ref reference referencia referenz",
    Source.STUDY: "estudio etude studie studlab study trial",
}
_SOURCE_OF_WORD = {word: kind for kind, words in _SOURCE_NAMES.items() for word in words.split()}
_SOURCE_QUALIFIERS = frozenset(
    {"and", "first", "full", "last", "lead", "main", "of", "original", "primary", "short", "source", "unique"}
)
# With fewer values, a column called Study more likely holds the kind of study.
_FEWEST_ARTICLES = 5
_KINDS_OF_STUDY = frozenset(
    {"book", "experiment", "experimental", "field", "greenhouse", "grey", "journal", "lab", "laboratory"}
    | {"mesocosm", "observational", "preprint", "published", "review", "survey", "thesis", "unpublished"}
)
_CITATION = re.compile(r"(?:.*\b10\.\d{4,}/|.*\bet[ ._]al|[^\W\d_]\D*(?:19|20)\d\d(?!\d))", re.IGNORECASE)
_SEASON = re.compile(
    r"(?:spring|summer|autumn|fall|winter|wet|dry|jan|feb|apr|jul|aug|sep|oct|nov|dec)", re.I
)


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


def source_of(name: Hashable) -> Source | None:
    """For names such as Title, Study_ID or "Author (year)", but not "Study type" or "Publication year"."""
    plain = unicodedata.normalize("NFKD", str(name)).encode("ascii", "ignore").decode()
    words = {
        word if word in _SOURCE_OF_WORD else word.removesuffix("id").removesuffix("s")
        for word in words_of(plain) - _LABEL_WORDS
    }
    kinds = {_SOURCE_OF_WORD.get(word) for word in words - _LABEL_WORDS - _SOURCE_QUALIFIERS - {"year"}}
    if "year" in words:
        return Source.ARTICLE if Source.AUTHOR in kinds and None not in kinds else None
    if None in kinds:
        return None
    return next((kind for kind in _SOURCE_NAMES if kind in kinds), None)


def is_label(name: Hashable, beside: frozenset[str] = frozenset()) -> bool:
    """For names such as ID or "Code no", which may also hold the words `beside`."""
    return bool(words := words_of(name)) and words <= _LABEL_WORDS - {"n", "num", "number"} | beside


def are_articles(source: Source, labels: Sequence[Any]) -> bool:
    """Whether the labels of a column with such a name are articles, and not a flag or a kind of study."""
    if len(labels) >= _FEWEST_VALUES or len(labels) < 2:
        return len(labels) >= 2
    if not all(isinstance(label, str) for label in labels):
        return len(labels) >= (_FEWEST_ARTICLES if 0 in labels else 3)
    if all(re.search(r"\d|et al", label) for label in labels):
        return True
    if any(len(words := words_of(label)) <= 3 and words & _KINDS_OF_STUDY for label in labels):
        return False
    return len(labels) >= (3 if source in (Source.ADDRESS, Source.AUTHOR) else _FEWEST_ARTICLES)


def are_citations(labels: Sequence[Any]) -> bool:
    """Whether labels read as "Ames 2004", "Bell et al." or a DOI."""
    some = labels[:50]
    if len(some) < _FEWEST_ARTICLES or not isinstance(some[0], str):
        return False
    cited = [text for text in map(str, some) if _CITATION.match(text) and not _SEASON.match(text)]
    # "Year 2004" and "Year 2005" are no two authors.
    several = len({re.sub(r"\d{4}", "", text) for text in cited}) >= _FEWEST_ARTICLES
    return several and len(cited) >= 0.7 * len(some)


def names_articles(column: pd.Series) -> bool:
    """Whether a column tells articles apart, even where each value has many rows."""
    source = source_of(column.name)
    if source is None or source in (Source.ADDRESS, Source.AUTHOR):
        return source is not None
    return are_articles(source, column.dropna().astype(object).map(_hashable).unique().tolist())


def _hashable(cell: Any) -> Hashable:
    return cell if isinstance(cell, Hashable) else str(cell)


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
