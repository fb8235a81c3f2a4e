"""Which columns the machine may split by, and in what form."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list
from hohkit._data.articles import counts_along
from hohkit._data.identifiers import (
    FREE_TEXT,
    IDENTIFIER,
    identifier_columns,
    is_label,
    names_articles,
    source_of,
)
from hohkit._data.roles import is_context

from .attributes import (
    Attribute,
    Listed,
    Named,
    is_textual,
    listed_spellings,
    listed_values,
    merged_names,
    read_attribute,
)
from .cells import Cells
from .evidence import Evidence, column_of
from .lists import ListReader
from .plan import attribute_of, merges_of, steps_of

EMPTY, CONSTANT, MANY_LEVELS = "empty", "constant", "too many levels"

_MOST_LISTED_VALUES = 200
# The core's limits, where tests are shuffled within strata: on levels, and on levels times tests.
MOST_LEVELS, MOST_CELLS = 500, 2**27


@dataclass(frozen=True)
class Selection:
    attributes: list[Attribute]
    #: The columns that cannot or must not split, each with the reason.
    left_out: dict[Hashable, str]

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        names: Any,
        exclude: Any,
        keep: Any,
        multivalued: Any,
        merge: Any,
        fewest_tests: float,
    ) -> Self:
        """A listed value becomes an attribute if at least `fewest_tests` name it."""
        table, roles = evidence.table, [*evidence.roles.values(), *evidence.adjusted_for]
        names, merge, levels = _without_levels(names, merges_of(merge, table), evidence)
        if "groups" not in evidence.design.guessed:
            roles.append(evidence.study)
        named, excluded, kept = (_columns(each, table) for each in (names, exclude, keep))
        chosen = [name for name in table.columns if name not in roles] if names is None else named
        if evidence.response in chosen:
            raise ValueError(
                f"Column {evidence.response!r} holds the {evidence.scale.outcomes}, so it cannot be an "
                "attribute."
            )
        if not chosen and names is not None:
            raise ValueError("attributes is empty. Name at least one column, or leave it out to use all.")
        chosen = [name for name in chosen if name not in excluded]
        readers = stated_readers(multivalued, table)
        articles = [name for name in chosen if name not in named + kept and _marks_articles(name, evidence)]
        attributes: dict[Hashable, list[Attribute]] = {}
        left_out = dict.fromkeys(articles, IDENTIFIER)
        for name in (name for name in chosen if name not in articles):
            column = table[name]
            if name in levels:
                attributes[name] = levels[name]
                continue
            cells = Cells.of(column) if is_textual(column) else None
            whole: Attribute = read_attribute(column, cells)
            known = whole.values[~np.isnan(whole.values)]
            if not len(known) or known.min() == known.max():
                left_out[name] = CONSTANT if len(known) else EMPTY
                continue
            reader = (readers or {}).get(name)
            if cells and readers is None and whole.type.kind == "category":
                reader = ListReader.detect(name, cells.texts)
            listed = _listed(cells, reader, fewest_tests, merge.get(name, {})) if cells and reader else []
            if name in merge and not listed:
                whole = attribute_of(column, {"attribute": name, "merge": merge[name]})
            attributes[name] = listed or [whole]
        unasked = [name for name in attributes if name not in [*named, *kept, *merge]]
        left_out |= {
            name: IDENTIFIER
            for name in unasked
            if names_articles(table[name]) or _numbers_tests(table[name], evidence)
        }
        if suspects := [name for name in unasked if _may_identify(attributes[name], name in (readers or ()))]:
            left_out |= identifier_columns(table[suspects])
        if evidence.design or evidence.row_weights is not None:
            most = min(MOST_LEVELS, MOST_CELLS // evidence.n_rows)
            wide = [name for name in unasked if name not in left_out and attributes[name][0].n_levels > most]
            left_out |= dict.fromkeys(wide, MANY_LEVELS)
        candidates = [each for name in attributes if name not in left_out for each in attributes[name]]
        results = evidence.result_columns(candidates)
        left_out |= {name: why for name, why in results.items() if name in unasked}
        usable = [each for name in attributes if name not in left_out for each in attributes[name]]
        return cls(usable, {name: left_out[name] for name in chosen if name in left_out})

    def left_out_as(self, reason: str) -> list[Hashable]:
        return [name for name, why in self.left_out.items() if why == reason]

    @property
    def results(self) -> list[Hashable]:
        """The columns that were left out as results of the tests."""
        others = IDENTIFIER, FREE_TEXT, EMPTY, CONSTANT, MANY_LEVELS
        return [name for name, why in self.left_out.items() if why not in others]

    @property
    def columns(self) -> list[Hashable]:
        return list(dict.fromkeys(attribute.column for attribute in self.attributes))


def _without_levels(
    names: Any, merge: Mapping[Hashable, Any], evidence: Evidence
) -> tuple[Any, dict[Hashable, Any], dict[Hashable, list[Attribute]]]:
    """An entry of `names` may be an expert's level. Gives plain names, all merges, and the rest."""
    entries, merges = [names] if isinstance(names, Mapping) else as_list(names), dict(merge)
    levels: dict[Hashable, list[Attribute]] = {}
    for entry in (entry for entry in entries if isinstance(entry, Mapping)):
        if "under" in entry:
            raise ValueError("The machine chooses what follows a branch, so its attributes take no 'under'.")
        if entry.keys() == {"attribute", "merge"}:
            merges |= merges_of({entry["attribute"]: entry["merge"]}, evidence.table)
        elif entry.keys() != {"attribute"}:
            (step,) = steps_of(entry, evidence.table, evidence.response)
            levels.setdefault(entry["attribute"], []).append(step.attribute)
    plain = [entry["attribute"] if isinstance(entry, Mapping) else entry for entry in entries]
    return None if names is None else plain, merges, levels


def _columns(names: Any, table: pd.DataFrame) -> list[Hashable]:
    return list(dict.fromkeys(column_of(table, name).name for name in as_list(names)))


def _marks_articles(name: Hashable, evidence: Evidence) -> bool:
    """A year that helps to name the articles, or a measure that each of them has, is a context as well."""
    articles = evidence.design.groups
    if articles is None or name not in articles.columns[:1]:
        return False
    column = evidence.table[name]
    if column.dtype.kind not in "iuf" or source_of(name) is not None or is_label(name):
        return True
    return bool(column.dropna().is_monotonic_increasing)


def _numbers_tests(column: pd.Series, evidence: Evidence) -> bool:
    """1, 2, 3 along the tests of each article. In articles of one size, these may as well be its doses."""
    articles = evidence.design.groups
    if not (articles and articles.repeats) or column.dtype.kind not in "iuf" or is_context(column.name):
        return False
    if np.ptp(articles.sizes) == 0 and not str(column.name).lower().endswith(("id", "no", "nr", "number")):
        return False
    return counts_along(articles, column.to_numpy(float, na_value=np.nan))


def stated_readers(multivalued: Any, table: pd.DataFrame) -> dict[Hashable, ListReader] | None:
    """None where lists are to be detected."""
    if isinstance(multivalued, str) and multivalued == "auto":
        return None
    separators: dict[Hashable, Any] = dict.fromkeys(
        _columns(None if multivalued is False else multivalued, table)
    )
    if isinstance(multivalued, Mapping):
        separators |= multivalued
    for name, separator in separators.items():
        if not (separator is None or (isinstance(separator, str) and separator)):
            raise TypeError(f"The separator of column {name!r} must be text, such as ';', not {separator!r}.")
    return {name: ListReader(name, separator=separator) for name, separator in separators.items()}


def _listed(
    cells: Cells, reader: ListReader, fewest_tests: float, groups: Mapping[Any, Any]
) -> list[Attribute]:
    usual = listed_spellings(cells, reader)
    new_names = merged_names(reader.column, groups, usual)
    usual = {text: new_names.get(value, value) for text, value in usual.items()}
    counts = listed_values(cells, reader, usual)
    common = [value for value, count in counts.items() if count >= fewest_tests]
    # Values that nearly all differ are prose with commas in it, unless the user says otherwise.
    if reader.known is not None and len(counts) > min(sum(cells.counts) / 2, _MOST_LISTED_VALUES):
        return []
    return list(Listed.each_of(cells, reader, usual, common))


def _may_identify(found: list[Attribute], stated: bool) -> bool:
    """Combinations of a few listed values seldom repeat, but they identify nothing."""
    first = found[0]
    return not (
        stated or isinstance(first, Listed) or (isinstance(first, Named) and len(first.type.levels) < 3)
    )
