"""What a reviewer should know before trusting a hierarchy."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hohkit._checks import listing
from hohkit._conditions import counted, p_text
from hohkit._identifiers import FREE_TEXT, IDENTIFIER, left_out_note

from .attributes import Attribute, Listed, Named, listed_values
from .evidence import Evidence
from .lists import ListReader
from .nodes import Node
from .selection import CONSTANT, EMPTY, Selection
from .spelling import Cells, near_duplicates

if TYPE_CHECKING:
    from .result import Hierarchy

# The share of wrong guesses at a verdict that knowing an attribute must prevent.
_RESTATING = 0.75
_FEWEST_WRONG_GUESSES = 7
_BIN_COUNTS = 5, 8, 12, 20
_MOST_SHOWN = 5
_FEWEST_ARTICLES, _FEWEST_NUMBERS = 5, 6
_NUMBER = re.compile(r"[-+]?[\d.,]+ ?%?")
_FEW_TESTS, _MANY_RARE_LEVELS = 5, 3
_ARTICLE_WORDS = ("publication", "article", "paper", "doi", "reference", "citation", "title", "study")
_UNADJUSTED = (
    "The p-values are not adjusted for the number of attributes, so splits arise by chance far more often."
)


def cautions(hierarchy: "Hierarchy") -> list[str]:
    evidence, nodes, growth = hierarchy._evidence, hierarchy._nodes, hierarchy._growth
    used = [node.attribute for node in nodes if node.attribute]
    attributes = list(dict.fromkeys([*used, *(growth.selection.attributes if growth else ())]))
    return [
        *_restating(attributes, evidence),
        *_rows_left_out(evidence),
        *_mostly_unreported(nodes),
        *_rare_levels(nodes),
        *(_weak_evidence(nodes, growth.options.alpha) if growth else ()),
        *([_UNADJUSTED] if growth and not growth.options.adjust else ()),
        *(_shared_articles(evidence, growth.selection) if growth else ()),
        *_numbers_as_text(attributes),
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
    for reason in CONSTANT, EMPTY:
        names = [str(name) for name, why in selection.left_out.items() if why == reason]
        if len(names) > _MOST_SHOWN:
            yield f"Ignored {len(names):,} {reason} columns."
        elif names:
            yield f"Ignored as {reason}: {', '.join(names)}."


def _shared_articles(evidence: Evidence, selection: Selection) -> Iterator[str]:
    if evidence.articles is not None:
        return
    unused = evidence.table.columns.difference(selection.columns, sort=False)
    for name in (name for word in _ARTICLE_WORDS for name in unused if word in str(name).casefold()):
        counts = Cells.of(evidence.table[name]).counts
        if _FEWEST_ARTICLES <= len(counts) < 0.9 * sum(counts):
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
        yield (
            "No split does not show that the hypothesis holds equally "
            "everywhere: the tests may be too few to tell."
        )


def restating_columns(attributes: Iterable[Attribute], evidence: Evidence) -> list[Hashable]:
    return list(dict.fromkeys(each.column for each in attributes if _restates(each, evidence.verdicts)))


def _restating(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
    for name in restating_columns(attributes, evidence):
        yield (
            f"{name} all but restates the verdict. If the verdicts were derived from it, "
            "a split by it says nothing: leave it out."
        )


def _restates(attribute: Attribute, verdicts: np.ndarray) -> bool:
    known = ~np.isnan(attribute.values)
    values, verdicts = attribute.values[known], verdicts[known]
    if 2 * len(values) < len(known):
        return False
    if attribute.type.levels:
        return _gives_away(values, verdicts)
    edges = (np.quantile(values, np.arange(1, count) / count) for count in _BIN_COUNTS)
    return any(_gives_away(np.searchsorted(each, values), verdicts) for each in edges)


def _gives_away(values: np.ndarray, verdicts: np.ndarray) -> bool:
    cells = 3 * values.astype(int) + verdicts
    supported, inconsistent, questioned = (
        np.bincount(cells, minlength=cells.max() // 3 * 3 + 3).reshape(-1, 3).T
    )
    contrasts = (
        (supported, questioned),
        (supported, inconsistent + questioned),
        (questioned, supported + inconsistent),
    )
    for one, other in contrasts:
        blind = min(one.sum(), other.sum())
        # Each test is guessed from the others of its level, and a tie is a coin's toss.
        wrong = (one * (1 + np.sign(other - one + 1)) + other * (1 + np.sign(one - other + 1))).sum() / 2
        if blind >= _FEWEST_WRONG_GUESSES and wrong <= (1 - _RESTATING) * blind:
            return True
    return False


def _numbers_as_text(attributes: Sequence[Attribute]) -> Iterator[str]:
    for attribute in attributes:
        levels = attribute.type.levels if attribute.type.kind == "category" else ()
        words = [level for level in levels if not _NUMBER.fullmatch(level)]
        if len(levels) >= _FEWEST_NUMBERS and 4 * len(words) <= len(levels):
            because = f", because it also holds {listing(words, 3)}" if words else ""
            yield f"{attribute.column} looks like numbers but was read as categories{because}."


def _spellings(attributes: Sequence[Attribute], evidence: Evidence) -> Iterator[str]:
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
        if groups := [group for group in by_key.values() if len(group) > 1]:
            yield f"{name} has levels that differ only in case and were read as one: {_groups_text(groups)}."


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
