"""What a reviewer should know: cautions, which could make a finding wrong, and notes on what was read."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hohkit._base.checks import listing
from hohkit._base.words import counted, series
from hohkit._data.articles import find_articles
from hohkit._data.identifiers import FREE_TEXT, IDENTIFIER, Source, left_out_note, source_of

from .attributes import Attribute, Listed, Named, Ticked, listed_spellings, listed_values
from .axes import Axis
from .cells import Cells
from .effects.evidence import EffectEvidence
from .effects.model import FEWEST_ROBUST_ARTICLES
from .effects.scale import MODEL_BASED
from .evidence import Evidence
from .lists import ListReader
from .lookalikes import near_duplicates
from .nesting import Nesting
from .nodes import Node
from .restating import RESULT, STATISTIC
from .selection import CONSTANT, EMPTY, MANY_LEVELS, Selection

_MOST_SHOWN = 5
_FEWEST_NUMBERS = 6
_NUMBER = re.compile(r"[-+]?[\d.,]+ ?%?")
_FEW_TESTS, _MANY_RARE_LEVELS = 5, 3
_UNADJUSTED = (
    "The p-values are not adjusted for the number of attributes, so splits arise by chance far more often."
)


def cautions(nesting: Nesting) -> list[str]:
    evidence, nodes, growth = nesting.evidence, nesting.nodes, nesting.growth
    return [
        *_restating([node.attribute for node in nodes if node.attribute], evidence),
        *_mostly_unreported(nodes, evidence),
        *_rare_levels(nodes, evidence),
        *([_UNADJUSTED] if growth and not growth.options.adjust else ()),
        *_articles_ignored(evidence),
        *_single_article(evidence),
        *(nesting.checks.cautions if nesting.checks else ()),
    ]


def notes(nesting: Nesting) -> list[str]:
    evidence, nodes, growth = nesting.evidence, nesting.nodes, nesting.growth
    used = [node.attribute for node in nodes if node.attribute]
    attributes = list(dict.fromkeys([*used, *(growth.selection.attributes if growth else ())]))
    quantity = evidence.scale.quantity
    unsplit = (
        f"{quantity[0].upper()}{quantity[1:]} may still differ between contexts, if the "
        f"{evidence.scale.noun}s are too few to show it."
    )
    return [
        *(_results_left_out(growth.selection, evidence) if growth else ()),
        *_rows_left_out(evidence),
        *_model_based(nesting),
        *([unsplit] if len(nodes) == 1 and nodes[0].candidates else ()),
        *_blanks(evidence),
        *reading_notes(attributes, evidence.table),
        *_lists(attributes, used),
        *(_columns_left_out(growth.selection, evidence) if growth else ()),
    ]


def reading_notes(
    attributes: Sequence[Attribute], table: pd.DataFrame, axes: Sequence[Axis] = ()
) -> list[str]:
    """How the cells of some attributes were read, and with their `axes` the values that they list."""
    return [
        *_ticks(attributes),
        *_numbers_as_text(attributes),
        *_gaps_as_text(attributes),
        *_spellings(attributes, table, {axis.attribute.column: axis.levels for axis in axes}),
    ]


def _rows_left_out(evidence: Evidence) -> Iterator[str]:
    if isinstance(evidence, EffectEvidence):
        yield from evidence.reading.notes
        return
    for lack, count in evidence.dropped.items():
        if count:
            yield f"Left out: {counted(count, 'row')} with {lack}."


def _model_based(nesting: Nesting) -> Iterator[str]:
    table = nesting.table
    if "interval" in table and (count := (table["interval"] == MODEL_BASED).sum()):
        yield (
            f"The interval of {counted(count, 'node')} is {MODEL_BASED}, with at least the whole review's "
            f"heterogeneity: a robust one takes {FEWEST_ROBUST_ARTICLES} articles that differ."
        )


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


def _results_left_out(selection: Selection, evidence: Evidence) -> Iterator[str]:
    if isinstance(evidence, EffectEvidence):
        if names := selection.results:
            yield (
                "Left out, as they give the effects or their precision and are no contexts: "
                f"{series(names)}. keep= brings a column back."
            )
        return
    for name in selection.left_out_as(RESULT):
        yield (
            f"Left out {name}: it all but restates the verdict, alone or with another column, so it seems "
            "to be a result rather than a context. keep= brings it back."
        )
    if names := selection.left_out_as(STATISTIC):
        yield (
            f"Left out as statistics of the tests, from which verdicts follow: {series(names)}. "
            "keep= brings a column back."
        )


def _blanks(evidence: Evidence) -> Iterator[str]:
    design = evidence.design
    if design.groups and (design.groups.filled or design.groups.unstated.sum() > 1):
        yield design.groups.note
    if design.blocks and design.blocks.note:
        yield design.blocks.note


def _articles_ignored(evidence: Evidence) -> Iterator[str]:
    if (
        evidence.design.groups is None
        and (found := find_articles(evidence.table, evidence.response))
        and found.repeats
    ):
        yield (
            f"The {evidence.scale.noun}s count as independent, but {evidence.n_rows:,} of them share "
            f"{len(found):,} values of {found.name}. If it names their articles, give it as the study, or "
            "p-values may be too small."
        )


def _single_article(evidence: Evidence) -> Iterator[str]:
    if evidence.design.groups is None and evidence.given["study"] is None and evidence.n_rows > 1:
        table = evidence.table
        named = [table[name] for name in table if source_of(name) in (Source.ARTICLE, Source.STUDY)]
        if named and all(column.notna().all() and column.astype(str).nunique() == 1 for column in named):
            yield (
                f"All {evidence.scale.noun}s have the same {named[0].name}. If they come from one article, "
                "the intervals and findings hold for that article only."
            )


def _ticks(attributes: Sequence[Attribute]) -> Iterator[str]:
    if names := dict.fromkeys(each.column for each in attributes if isinstance(each, Ticked)):
        yield f"Read as ticks, so that a blank cell means no: {', '.join(map(str, names))}."


def _mostly_unreported(nodes: Sequence[Node], evidence: Evidence) -> Iterator[str]:
    for number, node in enumerate(nodes[1:], 1):
        if (split := nodes[node.parent].split) and 2 * node.n_missing > len(node.rows):
            yield (
                f"Most {evidence.scale.noun}s of [{number}] do not report {split.attribute.column}. "
                "They took no part in choosing the split, and only follow the larger branch."
            )


def _rare_levels(nodes: Sequence[Node], evidence: Evidence) -> Iterator[str]:
    for number, node in enumerate(nodes):
        if node.split and node.split.attribute.type.kind == "category":
            values = node.split.attribute.values[node.rows]
            counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
            if (rare := int((counts < _FEW_TESTS).sum())) >= _MANY_RARE_LEVELS:
                yield (
                    f"The split of node {number} groups {len(counts)} levels of "
                    f"{node.split.attribute.column} by their {evidence.scale.outcomes}, and {rare} of them "
                    f"have fewer than {_FEW_TESTS} {evidence.scale.noun}s. Their side is largely chance, so "
                    "the contrast is exaggerated."
                )


def _restating(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
    for name in dict.fromkeys(each.column for each in attributes if evidence.may_be_result(each)):
        yield (
            f"{name} may be a result rather than a context. If the {evidence.scale.outcomes} were derived "
            "from it, a split by it says nothing: exclude it."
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


def _spellings(
    attributes: Sequence[Attribute], table: pd.DataFrame, shown: Mapping[Hashable, tuple[str, ...]]
) -> Iterator[str]:
    joined: list[list[str]] = []
    for name, attribute in {each.column: each for each in attributes}.items():
        if not isinstance(attribute, Named | Listed) or isinstance(attribute, Ticked):
            continue
        cells = Cells.of(table[name])
        if isinstance(attribute, Listed):
            usual = listed_spellings(cells, attribute.reader)
            levels = tuple(listed_values(cells, attribute.reader, attribute.usual))
        else:
            usual, levels = cells.usual(), shown.get(name, attribute.type.levels)
            if name in shown:
                usual = {text: level for text, level in usual.items() if level in levels}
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
