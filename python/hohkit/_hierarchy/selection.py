"""Which columns the machine may split by, and in what form."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._checks import require_known
from hohkit._identifiers import IDENTIFIER, identifier_columns

from .attributes import Attribute, Listed, Named, is_textual, listed_values, read_attribute
from .evidence import Evidence, column_of
from .lists import ListReader
from .spelling import Cells

EMPTY, CONSTANT = "empty", "constant"

_MOST_LISTED_VALUES = 200
_ARTICLE = re.compile(r"(article|paper|publication|reference|study)?\W?_?(id|key|no|name|(title|doi))?")
# With fewer values, a column called Study more likely holds the kind of study.
_FEWEST_ARTICLES = 5


@dataclass(frozen=True)
class Selection:
    attributes: list[Attribute]
    #: The columns that cannot or must not split, each with the reason.
    left_out: dict[Hashable, str]

    @classmethod
    def of(cls, evidence: Evidence, names: Any, multivalued: Any, fewest_tests: float) -> Self:
        """A listed value becomes an attribute if at least `fewest_tests` name it."""
        table, roles = evidence.table, (evidence.response, evidence.weighted_by, evidence.study)
        chosen = [name for name in table.columns if name not in roles] if names is None else _as_names(names)
        if evidence.response in chosen:
            raise ValueError(
                f"Column {evidence.response!r} holds the verdicts, so it cannot be an attribute."
            )
        if not chosen and names is not None:
            raise ValueError("attributes is empty. Name at least one column, or leave it out to use all.")
        detecting = isinstance(multivalued, str) and multivalued == "auto"
        readers = {} if detecting else _stated_readers(multivalued, evidence)
        attributes: dict[Hashable, list[Attribute]] = {}
        left_out: dict[Hashable, str] = {}
        for name in chosen:
            column = column_of(table, name)
            cells = Cells.of(column) if is_textual(column) else None
            whole = read_attribute(column, cells)
            known = whole.values[~np.isnan(whole.values)]
            if not len(known) or known.min() == known.max():
                left_out[name] = CONSTANT if len(known) else EMPTY
                continue
            reader = readers.get(name)
            if cells and detecting and whole.type.kind == "category":
                reader = ListReader.detect(name, cells.texts)
            listed = _listed(cells, reader, fewest_tests) if cells and reader else []
            attributes[name] = listed or [whole]
        if names is None:
            left_out |= dict.fromkeys(article_columns(table, attributes), IDENTIFIER)
            # Combinations of a few listed values seldom repeat, but they identify nothing.
            suspects = [name for name, found in attributes.items() if _may_identify(found, name in readers)]
            left_out |= identifier_columns(table[suspects]) if suspects else {}
        kept = [each for name in attributes if name not in left_out for each in attributes[name]]
        return cls(kept, {name: left_out[name] for name in chosen if name in left_out})

    @property
    def columns(self) -> list[Hashable]:
        return list(dict.fromkeys(attribute.column for attribute in self.attributes))


def article_columns(table: pd.DataFrame, names: Iterable[Hashable]) -> list[Hashable]:
    """Columns such as Title or Study_ID. They name articles, even where each value has many tests."""
    matches = {name: _ARTICLE.fullmatch(str(name).strip().casefold()) for name in names}
    return [
        name
        for name, match in matches.items()
        if match and (match[3] or (match[1] and table[name].nunique() >= _FEWEST_ARTICLES))
    ]


def _as_names(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) or not np.iterable(names) else list(dict.fromkeys(names))


def _stated_readers(multivalued: Any, evidence: Evidence) -> dict[Hashable, ListReader]:
    if multivalued is None or multivalued is False:
        return {}
    separators = multivalued if isinstance(multivalued, Mapping) else dict.fromkeys(_as_names(multivalued))
    for name, separator in separators.items():
        require_known(name, evidence.table.columns)
        if not (separator is None or (isinstance(separator, str) and separator)):
            raise TypeError(f"The separator of column {name!r} must be text, such as ';', not {separator!r}.")
    return {name: ListReader(name, separator=separator) for name, separator in separators.items()}


def _listed(cells: Cells, reader: ListReader, fewest_tests: float) -> list[Attribute]:
    counts = listed_values(cells, reader)
    common = [value for value, count in counts.items() if count >= fewest_tests]
    # Values that nearly all differ are prose with commas in it, unless the user says otherwise.
    if reader.known is not None and len(counts) > min(sum(cells.counts) / 2, _MOST_LISTED_VALUES):
        return []
    return list(Listed.each_of(cells, reader, common))


def _may_identify(found: list[Attribute], stated: bool) -> bool:
    first = found[0]
    return not (
        stated or isinstance(first, Listed) or (isinstance(first, Named) and len(first.positions) < 3)
    )
