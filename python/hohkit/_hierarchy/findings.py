"""A hierarchy's headline: what the evidence shows, how firmly, and what was assumed."""

from collections.abc import Collection, Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hohkit._base.words import counted, p_text, series
from hohkit._trees.tree.engine import FEWEST_TESTABLE_GROUPS

from .attributes import Attribute
from .contrasts import FEWEST_TESTS
from .doubts import doubts, leading_article, seldom_returning
from .evidence import VERDICTS, Evidence
from .nodes import rules
from .restating import RESULT, STATISTIC, may_be_result
from .wording import MOST_LEVELS, body_text, support_text

if TYPE_CHECKING:
    from .growth import Growth
    from .result import Hierarchy
    from .stability import Stability

_ALPHA = 0.05
# Growth from an expert's leaves has spent alpha already, so their own test gets little more.
_SHARE_OF_ALPHA_LEFT = 0.1
_MOST_NAMED = 5


def findings(hierarchy: "Hierarchy", stability: "Stability | None" = None) -> list[str]:
    """The headline, and then the branches that stand out."""
    table, evidence, growth = hierarchy.nodes, hierarchy._evidence, hierarchy._growth
    shares = series(f"{table[f'{verdict}_share'].iloc[0]:.0%} {verdict}" for verdict in VERDICTS)
    headline = [f"{body_text(evidence)}: {shares}{'' if evidence.weights is None else ', by weight'}."]
    headline.append(_machine_finding(hierarchy, growth) if growth else _expert_finding(hierarchy))
    used = dict.fromkeys(node.attribute for node in hierarchy._nodes if node.attribute)
    if restating := dict.fromkeys(each.column for each in used if may_be_result(each, evidence.verdicts)):
        headline.append(f"But a split by {series(restating)} may only restate the verdicts.")
    stability = stability or hierarchy._quick_stability
    headline += [*doubts(hierarchy, stability), *design_sentences(evidence)]
    return [" ".join(headline), *_extremes(hierarchy, seldom_returning(stability))]


def leading_p_value(hierarchy: "Hierarchy") -> float | None:
    """Adjusted for every attribute and leaf that the machine began with, or for an expert's branches."""
    growth = hierarchy._growth
    if growth is None:
        return float(tested["p_value"].min()) if len(tested := hierarchy._branch_tests) else None
    first = [trial.p_value for node in hierarchy._nodes if node.graft for trial in node.trials]
    if not first:
        return None
    looks = sum(bool(node.graft) for node in hierarchy._nodes) * len(growth.selection.attributes)
    return min(first) if growth.options.adjust else min(1.0, looks * min(first))


def design_sentences(evidence: Evidence) -> Iterator[str]:
    """What was taken for the articles, blocks and covariates, and how to override a guess."""
    design, stated = evidence.design, evidence.given["study"]
    if design.groups is None:
        yield "The tests count as independent" + (
            "."
            if stated is False
            else ", as no column seems to name articles. If one does, give it as study=."
        )
    elif "groups" in design.guessed:
        name = stated if np.ndim(stated) == 0 else getattr(stated, "name", None) or "The given study"
        used = f"tests with the same {evidence.study} count as one article"
        used = used[0].upper() + used[1:] if stated is None else f"{name} hardly ever repeats, so {used}"
        yield f"{used}. To override: study= or study=False."
    else:
        yield f"Tests with the same {evidence.study} count as one article."
    if design.groups and design.groups.filled:
        yield "Its blank cells were read as the same as above."
    if unplaced := int(evidence.unplaced.sum()):
        yield f"The {unplaced:,} tests without one may be related, so they count as one and enter no p-value."
    if design.blocks:
        yield f"Tests are only compared within each {design.blocks.name}."
    if design.covariates is not None:
        yield f"Findings hold given {series(design.covariates.columns)}."


def _expert_finding(hierarchy: "Hierarchy") -> str:
    tested = hierarchy._branch_tests
    if not len(tested):
        n_rows = hierarchy._evidence.n_rows
        if len({*(hierarchy._evidence.verdicts == 0).tolist()}) == 1:
            return "No branch can differ in support."
        if not any(FEWEST_TESTS <= len(node.rows) <= n_rows - FEWEST_TESTS for node in hierarchy._nodes):
            return f"No branch can be tested: that takes {FEWEST_TESTS} tests within it and as many outside."
        return f"No branch can be tested: {_nothing_to_compare(hierarchy._evidence)}."
    p_value, count = tested["p_value"].min(), len(tested)
    how = f"({p_text(p_value)}{f', allowing for {count:,} branches' if count > 1 else ''})"
    return f"Support varies between branches {how}." if p_value < _ALPHA else f"No branch stands out {how}."


def _machine_finding(hierarchy: "Hierarchy", growth: "Growth") -> str:
    within = " within the expert's leaves" if growth.start else ""
    first: dict[Any, float] = {}
    for node in sorted(hierarchy._nodes, key=lambda node: node.depth):
        if node.split:
            first.setdefault(node.split.attribute.column, node.split.p_value)
    if first:
        return (
            f"The verdicts differ{within} by {series(f'{name} ({p_text(p)})' for name, p in first.items())}."
        )
    sentences = list(_why_unsplit(hierarchy, growth, within))
    if results := sum(why in (RESULT, STATISTIC) for why in growth.selection.left_out.values()):
        sentences.append(
            f"Left out: {counted(results, 'column')} from which the verdicts follow (see the notes)."
        )
    return " ".join(sentences)


def _why_unsplit(hierarchy: "Hierarchy", growth: "Growth", within: str) -> Iterator[str]:
    evidence, options, attributes = hierarchy._evidence, growth.options, growth.selection.attributes
    starts = [node for node in hierarchy._nodes if node.graft]
    needed = max(options.min_samples_split, 2 * options.min_samples_leaf)
    largest = max(len(node.rows) for node in hierarchy._nodes if node.attribute is None)
    if largest < needed:
        yield f"No split{within}: too few tests ({largest:,}), as it takes at least {needed:,} tests to look."
        return
    if not attributes:
        reasons = ", ".join(dict.fromkeys(growth.selection.left_out.values()))
        yield f"No split: no column can serve as an attribute{f' ({reasons})' if reasons else ''}."
        return
    fewest = options.min_samples_leaf
    uncut = [each for each in attributes if not any(_can_be_cut(each, node.rows, fewest) for node in starts)]
    if tested := [node for node in starts if node.trials]:
        closest = min(tested, key=lambda node: node.trials[0].p_value)
        name, p_value = closest.trials[0].attribute.name, closest.trials[0].p_value
        if p_value < options.alpha:
            yield f"No split{within}: {name} passes the test, but no cut leaves enough tests on both sides."
            return
        yield f"No split{within} at alpha = {options.alpha:g}. The closest is {name}, {p_text(p_value)}."
        if evidence.design.groups and (n_articles := len(evidence.design.groups)) < FEWEST_TESTABLE_GROUPS:
            yield f"With only {counted(n_articles, 'article')}, too few to compare, this says little."
        cut = {each.column for each in attributes if each not in uncut}
        cut.update(node.attribute.column for node in hierarchy._nodes if node.attribute)
        if (
            names := [name for name in growth.selection.columns if name not in cut]
        ) and options.test != "asymptotic":
            shown = series(names) if len(names) <= _MOST_NAMED else counted(len(names), "attribute")
            yield f"Not tested, as no cut leaves {counted(fewest, 'test')} on both sides: {shown}."
        return
    node = max(starts, key=lambda node: len(node.rows))
    varies = len(np.unique(evidence.verdicts[node.rows])) > 1
    if options.max_depth == 0:
        why = "max_depth is 0"
    elif varies and len(uncut) == len(attributes):
        why = f"no attribute varies enough to leave {counted(fewest, 'test')} on both sides of a cut"
    else:
        why = _nothing_to_compare(evidence) if varies else "all tests have the same verdict"
    yield f"No split{within}: {why}."


def _can_be_cut(attribute: Attribute, rows: np.ndarray, fewest: int) -> bool:
    values = attribute.values[rows]
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if attribute.type.kind == "category":
        return bool(counts.sum() >= 2 * fewest and counts.sum() - counts.max() >= fewest)
    below = counts.cumsum()
    return bool((np.minimum(below, counts.sum() - below) >= fewest).any())


def _nothing_to_compare(evidence: Evidence) -> str:
    """Why tests that differ in their attributes and verdicts still cannot be set against each other."""
    design, alike = evidence.design, []
    if design.blocks:
        alike.append(f"are of one {design.blocks.name}")
    if design.covariates is not None:
        alike.append(f"are alike in {series(design.covariates.columns)}")
    if design.groups and design.groups.repeats:
        alike.append(f"are from one article, or from articles of like size ({len(design.groups):,} in all)")
    if evidence.weights is not None:
        alike.append("have like weights")
    if not alike:
        return "where an attribute is reported, the verdicts are all the same"
    return f"only tests that {series(alike)} are compared, and these never differ in both context and verdict"


def _doubt(hierarchy: "Hierarchy", number: int, unstable: Collection[Hashable]) -> str:
    nodes, evidence = hierarchy._nodes, hierarchy._evidence
    node = nodes[number]
    if article := leading_article(evidence, node.rows, np.delete(np.arange(evidence.n_rows), node.rows)):
        return f" But this rests mostly on {article}."
    while node.parent >= 0:
        node = nodes[node.parent]
        if node.split and node.split.attribute.column in unstable:
            return f" But this rests on the unstable split by {node.split.attribute.column}."
    return ""


def _extremes(hierarchy: "Hierarchy", unstable: Collection[Hashable]) -> Iterator[str]:
    """Of the branches that pass their test, those whose intervals lie furthest out."""
    growth, table = hierarchy._growth, hierarchy.nodes
    chosen = any(node.split for node in hierarchy._nodes)
    if growth and not growth.start and not chosen:
        return
    alpha = _ALPHA if growth is None else growth.options.alpha * (1 if chosen else _SHARE_OF_ALPHA_LEFT)
    tested = hierarchy._branch_tests[hierarchy._branch_tests["p_value"] < alpha]
    passing = table.loc[tested["node"]].assign(higher=tested["higher"].array, p=tested["p_value"].array)
    passing = passing[passing["leaf"]] if chosen else passing
    lead = (passing["supported_share"] - table["supported_share"][0]).round(9)
    strongest = passing[passing["higher"] & (lead > 0)].nlargest(1, "supported_low")
    weakest = passing[~passing["higher"] & (lead < 0)].nsmallest(1, "supported_high")
    where = rules(hierarchy._nodes, MOST_LEVELS)
    for word, rows in ("above", strongest), ("below", weakest):
        for row in rows.itertuples():
            tests = f"the {counted(row.n, 'test')} of [{row.id}] {where[row.id]}"
            doubt = _doubt(hierarchy, row.id, unstable)
            yield f"Most clearly {word} average: {support_text(row)} in {tests}.{doubt}"
    if strongest.empty and weakest.empty and not chosen:
        for row in passing.nsmallest(1, "p").itertuples():
            yield (
                f"Among comparable tests, support is {'higher' if row.higher else 'lower'} in [{row.id}] "
                f"{where[row.id]} than elsewhere, though its plain share is not."
            )
