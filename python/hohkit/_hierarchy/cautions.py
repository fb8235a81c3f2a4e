"""What a reviewer should know before trusting a hierarchy."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hohkit._base.checks import listing
from hohkit._base.words import counted, series
from hohkit._data.articles import find_articles
from hohkit._data.identifiers import FREE_TEXT, IDENTIFIER, left_out_note

from .attributes import Attribute, Listed, Named, Ticked, listed_spellings, listed_values
from .cells import Cells
from .evidence import Evidence
from .lists import ListReader
from .lookalikes import near_duplicates
from .nodes import Node
from .restating import RESULT, STATISTIC, may_be_result
from .selection import CONSTANT, EMPTY, MANY_LEVELS, Selection

if TYPE_CHECKING:
    from .result import Hierarchy

_MOST_SHOWN = 5
_FEWEST_NUMBERS = 6
_NUMBER = re.compile(r"[-+]?[\d.,]+ ?%?")
_FEW_TESTS, _MANY_RARE_LEVELS = 5, 3
_UNADJUSTED = (
    "The p-values are not adjusted for the number of attributes, so splits arise by chance far more often."
)
_UNSPLIT = "Support may still differ between contexts, if the tests are too few to show it."


def cautions(hierarchy: "Hierarchy") -> list[str]:
    evidence, nodes, growth = hierarchy._evidence, hierarchy._nodes, hierarchy._growth
    used = [node.attribute for node in nodes if node.attribute]
    attributes = list(dict.fromkeys([*used, *(growth.selection.attributes if growth else ())]))
    return [
        *(_results_left_out(growth.selection) if growth else ()),
        *_restating(used, evidence),
        *_rows_left_out(evidence),
        *_mostly_unreported(nodes),
        *_rare_levels(nodes),
        *([_UNSPLIT] if len(nodes) == 1 and nodes[0].trials else ()),
        *([_UNADJUSTED] if growth and not growth.options.adjust else ()),
        *_articles(evidence),
        *_ticks(attributes),
        *_numbers_as_text(attributes),
        *_gaps_as_text(attributes),
        *_spellings(attributes, evidence),
        *_lists(attributes, used),
        *(_columns_left_out(growth.selection, evidence) if growth else ()),
    ]


def _rows_left_out(evidence: Evidence) -> Iterator[str]:
    for count, lack in (
        (evidence.n_without_verdict, "no verdict"),
        (evidence.n_without_weight, "a weight of 0"),
    ):
        if count:
            yield f"Left out: {counted(count, 'row')} with {lack}."


def _columns_left_out(selection: Selection, evidence: Evidence) -> Iterator[str]:
    articles = evidence.design.groups.columns if evidence.design.groups else ()
    if identifying := {
        name: why
        for name, why in selection.left_out.items()
        if why in (IDENTIFIER, FREE_TEXT) and name not in articles
    }:
        yield left_out_note(identifying)
    ignored = [
        f"{counted(len(names), 'column') if len(names) > _MOST_SHOWN else series(names)} ({reason})"
        for reason in (CONSTANT, EMPTY, MANY_LEVELS)
        if (names := selection.left_out_as(reason))
    ]
    if ignored:
        yield f"Ignored: {'; '.join(ignored)}."


def _results_left_out(selection: Selection) -> Iterator[str]:
    for name in selection.left_out_as(RESULT):
        yield (
            f"Left out {name}: it all but restates the verdict, alone or with another column, so it seems "
            "to be a result rather than a context. The keep option brings it back."
        )
    if names := selection.left_out_as(STATISTIC):
        yield (
            f"Left out as statistics of the tests, from which verdicts follow: {series(names)}. "
            "The keep option brings a column back."
        )


def _articles(evidence: Evidence) -> Iterator[str]:
    design = evidence.design
    if design.groups and (design.groups.filled or evidence.unplaced.any()):
        yield design.groups.note
    if design.blocks and design.blocks.note:
        yield design.blocks.note
    if (
        design.groups is None
        and (found := find_articles(evidence.table, evidence.response))
        and found.repeats
    ):
        yield (
            f"The tests count as independent, but {evidence.n_rows:,} of them share {len(found):,} values "
            f"of {found.name}. If it names their articles, give it as the study, or "
            "p-values may be too small."
        )


def _ticks(attributes: Sequence[Attribute]) -> Iterator[str]:
    if names := dict.fromkeys(each.column for each in attributes if isinstance(each, Ticked)):
        yield f"Read as ticks, so that a blank cell means no: {', '.join(map(str, names))}."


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


def _restating(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
    for name in dict.fromkeys(each.column for each in attributes if may_be_result(each, evidence.verdicts)):
        yield (
            f"{name} may be a result rather than a context. If the verdicts were derived from it, "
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
        if not isinstance(attribute, Named | Listed) or isinstance(attribute, Ticked):
            continue
        cells = Cells.of(evidence.table[name])
        if isinstance(attribute, Listed):
            usual, levels = (
                listed_spellings(cells, attribute.reader),
                tuple(listed_values(cells, attribute.reader)),
            )
        else:
            usual, levels = cells.usual(), attribute.type.levels
        if groups := near_duplicates(levels):
            yield f"{name} has levels that look alike but were kept apart: {_groups_text(groups)}."
        by_level: dict[str, list[str]] = {}
        for text in sorted(usual):
            by_level.setdefault(usual[text], []).append(text)
        joined += [group for group in by_level.values() if len(group) > 1 and group not in joined]
    if joined:
        yield f"Read as one level, as they differ only in case, spaces or hyphens: {_groups_text(joined)}."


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
                "Each such list is a branch of its own."
            )
