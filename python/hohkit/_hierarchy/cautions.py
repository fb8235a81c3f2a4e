"""What a reviewer should know before trusting a hierarchy."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hohkit._checks import listing
from hohkit._conditions import counted, p_text, series
from hohkit._identifiers import FEWEST_ARTICLES, FREE_TEXT, IDENTIFIER, article_columns, left_out_note

from .attributes import Attribute, Listed, Named, listed_values
from .evidence import Evidence
from .lists import ListReader
from .nodes import Node
from .restating import restates
from .selection import CONSTANT, EMPTY, RESULT, Selection
from .spelling import Cells, near_duplicates

if TYPE_CHECKING:
    from .result import Hierarchy

_MOST_SHOWN = 5
_FEWEST_NUMBERS = 6
_NUMBER = re.compile(r"[-+]?[\d.,]+ ?%?")
_FEW_TESTS, _MANY_RARE_LEVELS = 5, 3
_UNADJUSTED = (
    "The p-values are not adjusted for the number of attributes, so splits arise by chance far more often."
)


def cautions(hierarchy: "Hierarchy") -> list[str]:
    evidence, nodes, growth = hierarchy._evidence, hierarchy._nodes, hierarchy._growth
    used = [node.attribute for node in nodes if node.attribute]
    attributes = list(dict.fromkeys([*used, *(growth.selection.attributes if growth else ())]))
    return [
        *(_results_left_out(growth.selection) if growth else ()),
        *_restating(attributes, evidence),
        *_rows_left_out(evidence),
        *_mostly_unreported(nodes),
        *_rare_levels(nodes),
        *(_weak_evidence(nodes, growth.options.alpha) if growth else ()),
        *([_UNADJUSTED] if growth and not growth.options.adjust else ()),
        *(_shared_articles(evidence, growth.selection) if growth else ()),
        *_numbers_as_text(attributes),
        *_gaps_as_text(attributes),
        *_spellings(attributes, evidence),
        *_lists(attributes, used),
        *(_columns_left_out(growth.selection) if growth else ()),
    ]


def _rows_left_out(evidence: Evidence) -> Iterator[str]:
    for count, lack in (
        (evidence.n_without_verdict, "no verdict"),
        (evidence.n_without_weight, "a weight of 0"),
    ):
        if count:
            yield f"Left out: {counted(count, 'row')} with {lack}."


def _columns_left_out(selection: Selection) -> Iterator[str]:
    if identifying := {
        name: why for name, why in selection.left_out.items() if why in (IDENTIFIER, FREE_TEXT)
    }:
        yield left_out_note(identifying)
    ignored = [
        f"{len(names):,} {reason} columns" if len(names) > _MOST_SHOWN else f"{series(names)} ({reason})"
        for reason in (CONSTANT, EMPTY)
        if (names := selection.left_out_as(reason))
    ]
    if ignored:
        yield f"Ignored: {'; '.join(ignored)}."


def _results_left_out(selection: Selection) -> Iterator[str]:
    for name in selection.left_out_as(RESULT):
        yield (
            f"Left out {name}: it all but restates the verdict, and its name suggests a result "
            "rather than a context. The keep option brings it back."
        )


def _shared_articles(evidence: Evidence, selection: Selection) -> Iterator[str]:
    if evidence.articles is not None:
        return
    for name in (name for name in article_columns(evidence.table) if name not in selection.columns):
        counts = Cells.of(evidence.table[name]).counts
        if FEWEST_ARTICLES <= len(counts) < 0.9 * sum(counts):
            yield (
                f"The tests count as independent, but {sum(counts):,} of them share {len(counts):,} values "
                f"of {name}. If it names their articles, give it as the study, or p-values may be too small."
            )
            return


def _mostly_unreported(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes[1:]:
        if nodes[node.parent].split and 2 * node.n_missing > len(node.rows):
            yield (
                f"Most tests under {node.label(_MOST_SHOWN)!r} do not report that attribute. "
                "They took no part in choosing the split, and only follow the larger branch."
            )


def _rare_levels(nodes: Sequence[Node]) -> Iterator[str]:
    for number, node in enumerate(nodes):
        if node.split and node.split.attribute.type.kind == "category":
            values = node.split.attribute.values[node.rows]
            counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
            if (rare := int((counts < _FEW_TESTS).sum())) >= _MANY_RARE_LEVELS:
                yield (
                    f"The split of node {number} groups {len(counts)} levels of "
                    f"{node.split.attribute.column} by their verdicts, and {rare} of them have fewer than "
                    f"{_FEW_TESTS} tests. Their side is largely chance, so the contrast is exaggerated."
                )


def _weak_evidence(nodes: Sequence[Node], alpha: float) -> Iterator[str]:
    for number, node in enumerate(nodes):
        if node.split and node.split.p_value > alpha / 2:
            yield (
                f"The split of node {number} by {node.split.attribute.name} only just passes "
                f"({p_text(node.split.p_value)}). Check its stability before you report it."
            )
    if len(nodes) == 1 and nodes[0].trials:
        yield "Support may still differ between contexts, if the tests are too few to show it."


def restating_columns(attributes: Iterable[Attribute], evidence: Evidence) -> list[Hashable]:
    return list(dict.fromkeys(each.column for each in attributes if restates(each, evidence.verdicts)))


def _restating(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
    for name in restating_columns(attributes, evidence):
        yield (
            f"{name} all but restates the verdict. If the verdicts were derived from it, "
            "a split by it says nothing: exclude it."
        )


def _numbers_as_text(attributes: Sequence[Attribute]) -> Iterator[str]:
    for attribute in attributes:
        levels = attribute.type.levels if attribute.type.kind == "category" else ()
        words = [level for level in levels if not _NUMBER.fullmatch(level)]
        if len(levels) >= _FEWEST_NUMBERS and 4 * len(words) <= len(levels):
            because = f", because it also holds {listing(words, 3)}" if words else ""
            yield f"{attribute.column} looks like numbers but was read as categories{because}."


def _gaps_as_text(attributes: Sequence[Attribute]) -> Iterator[str]:
    """Not read as missing, because NA may be North America."""
    if names := dict.fromkeys(each.column for each in attributes if {"NA", "N/A"} & {*each.type.levels}):
        yield f"NA counts as a level of {series(names)}. If it means not reported, empty those cells."


def _spellings(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
    joined: list[list[str]] = []
    for name, attribute in {each.column: each for each in attributes}.items():
        if not isinstance(attribute, Named | Listed):
            continue
        cells = Cells.of(evidence.table[name])
        spelled, levels = cells.texts, attribute.type.levels
        if isinstance(attribute, Listed):
            spelled = [value for text in cells.texts for value in attribute.reader.split(text)]
            levels = tuple(listed_values(cells, attribute.reader))
        if groups := near_duplicates(levels):
            yield f"{name} has levels that look alike but were kept apart: {_groups_text(groups)}."
        by_key: dict[str, list[str]] = {}
        for text in sorted(set(spelled)):
            by_key.setdefault(text.casefold(), []).append(text)
        joined += [group for group in by_key.values() if len(group) > 1 and group not in joined]
    if joined:
        yield f"Read as one level, as they differ only in case: {_groups_text(joined)}."


def _groups_text(groups: list[list[str]]) -> str:
    shown = "; ".join(" and ".join(map(repr, group[:_MOST_SHOWN])) for group in groups[:_MOST_SHOWN])
    return shown + (f"; and {len(groups) - _MOST_SHOWN:,} more" if len(groups) > _MOST_SHOWN else "")


def _lists(attributes: Sequence[Attribute], used: Sequence[Attribute]) -> Iterator[str]:
    split: list[Hashable] = list(
        dict.fromkeys(each.column for each in attributes if isinstance(each, Listed))
    )
    if split:
        yield f"Cells that list several values were read as yes or no for each: {', '.join(map(str, split))}."
    for attribute in dict.fromkeys(used):
        if isinstance(attribute, Named) and ListReader.detect(attribute.column, attribute.type.levels):
            yield (
                f"{attribute.column} lists several values in some cells. "
                "Each such list is a level of its own."
            )
