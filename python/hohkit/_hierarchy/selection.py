"""Which columns the machine may split by, and in what form."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._identifiers import IDENTIFIER, article_columns, identifier_columns

from .attributes import Attribute, Listed, Named, is_textual, listed_values, read_attribute
from .evidence import Evidence, as_list, column_of
from .lists import ListReader
from .restating import is_result
from .spelling import Cells

EMPTY, CONSTANT, RESULT = "empty", "constant", "restates the verdict"

_MOST_LISTED_VALUES = 200


@dataclass(frozen=True)
class Selection:
    attributes: list[Attribute]
    #: The columns that cannot or must not split, each with the reason.
    left_out: dict[Hashable, str]

    @classmethod
    def of(
        cls, evidence: Evidence, names: Any, exclude: Any, keep: Any, multivalued: Any, fewest_tests: float
    ) -> Self:
        """A listed value becomes an attribute if at least `fewest_tests` name it."""
        table, roles = evidence.table, (evidence.response, evidence.weighted_by, evidence.study)
        named, excluded, kept = (_columns(each, table) for each in (names, exclude, keep))
        chosen = [name for name in table.columns if name not in roles] if names is None else named
        if evidence.response in chosen:
            raise ValueError(
                f"Column {evidence.response!r} holds the verdicts, so it cannot be an attribute."
            )
        if not chosen and names is not None:
            raise ValueError("attributes is empty. Name at least one column, or leave it out to use all.")
        chosen = [name for name in chosen if name not in excluded]
        detecting = isinstance(multivalued, str) and multivalued == "auto"
        readers = {} if detecting else _stated_readers(multivalued, table)
        attributes: dict[Hashable, list[Attribute]] = {}
        left_out: dict[Hashable, str] = {}
        for name in chosen:
            column = table[name]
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
        unasked = [name for name in attributes if name not in named + kept]
        left_out |= {
            name: RESULT for name in unasked if any(is_result(a, evidence.verdicts) for a in attributes[name])
        }
        left_out |= {name: IDENTIFIER for name in article_columns(table) if name in unasked}
        if suspects := [name for name in unasked if _may_identify(attributes[name], name in readers)]:
            left_out |= identifier_columns(table[suspects])
        usable = [each for name in attributes if name not in left_out for each in attributes[name]]
        return cls(usable, {name: left_out[name] for name in chosen if name in left_out})

    def left_out_as(self, reason: str) -> list[Hashable]:
        return [name for name, why in self.left_out.items() if why == reason]

    @property
    def columns(self) -> list[Hashable]:
        return list(dict.fromkeys(attribute.column for attribute in self.attributes))


def _columns(names: Any, table: pd.DataFrame) -> list[Hashable]:
    return list(dict.fromkeys(column_of(table, name).name for name in as_list(names)))


def _stated_readers(multivalued: Any, table: pd.DataFrame) -> dict[Hashable, ListReader]:
    separators: dict[Hashable, Any] = dict.fromkeys(
        _columns(None if multivalued is False else multivalued, table)
    )
    if isinstance(multivalued, Mapping):
        separators |= multivalued
    for name, separator in separators.items():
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
    """Combinations of a few listed values seldom repeat, but they identify nothing."""
    first = found[0]
    return not (
        stated or isinstance(first, Listed) or (isinstance(first, Named) and len(first.positions) < 3)
    )
