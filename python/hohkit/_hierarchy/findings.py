"""A hierarchy's headline: what the evidence shows, how firmly, and what was assumed."""

from collections.abc import Collection, Hashable, Iterator
from typing import Any

import numpy as np

from hohkit._base.words import counted, p_text, series
from hohkit._data.design import Design

from .contrasts import FEWEST_TESTS
from .doubts import doubts, leading_article, seldom_returning
from .effects.evidence import EffectEvidence
from .evidence import Evidence
from .growth import Growth
from .nesting import Nesting
from .nodes import MOST_NAMED_LEVELS, rules
from .stability import Stability
from .unsplit import nothing_to_compare, why_unsplit

_ALPHA = 0.05
# Growth from an expert's leaves has spent alpha already, so their own test gets little more.
_SHARE_OF_ALPHA_LEFT = 0.1
_MOST_NAMED = 5


def findings(nesting: Nesting, stability: Stability | None = None) -> list[str]:
    """The headline, the branches that stand out, and the machine's first contrast."""
    evidence, growth, scale = nesting.evidence, nesting.growth, nesting.scale
    headline = [f"{evidence.size_text}: {scale.overall_text(nesting.table.iloc[0])}"]
    headline.append(_machine_finding(nesting, growth) if growth else _expert_finding(nesting))
    used = dict.fromkeys(node.attribute for node in nesting.nodes if node.attribute)
    if restating := dict.fromkeys(each.column for each in used if evidence.may_be_result(each)):
        headline.append(f"But a split by {series(restating)} may only restate the {scale.outcomes}.")
    stability = stability or nesting.quick_stability
    headline += [*doubts(evidence, nesting.nodes, stability), *assumptions(evidence)]
    return [" ".join(headline), *_extremes(nesting, seldom_returning(stability)), *_first_contrast(nesting)]


def leading_p_value(nesting: Nesting) -> float | None:
    """Adjusted for every attribute and leaf that the machine began with, or for an expert's splits."""
    growth = nesting.growth
    if growth is None:
        return float(tested["p_value"].min()) if len(tested := nesting.split_tests) else None
    first = [candidate.p_value for node in nesting.nodes if node.subtree for candidate in node.candidates]
    if not first:
        return None
    looks = sum(bool(node.subtree) for node in nesting.nodes) * len(growth.selection.attributes)
    return min(first) if growth.options.adjust else min(1.0, looks * min(first))


def assumptions(evidence: Evidence) -> Iterator[str]:
    """What was taken for the effects, articles, blocks and covariates, and how to override a guess."""
    design, rows = evidence.design, f"{evidence.scale.noun}s"
    if isinstance(evidence, EffectEvidence):
        yield from evidence.reading.assumed
    yield from article_sentences(design, evidence.given["study"], rows)
    if design.groups and (unstated := int(design.groups.unstated.sum())) > 1:
        unused = " and enter no p-value" * bool(evidence.unplaced.any())
        yield f"The {unstated:,} {rows} without one may be related, so they count as one{unused}."
    if isinstance(evidence, EffectEvidence) and len(design.groups or evidence.outcomes) == 1:
        yield "With one article, nothing shows how articles differ, so the interval holds for this one only."
    if design.blocks:
        yield f"{rows.capitalize()} are only compared within each {design.blocks.name}."
    if design.covariates is not None:
        yield f"Findings hold given {series(design.covariates.columns)}."


def article_sentences(design: Design, stated: Any, rows: str) -> Iterator[str]:
    if design.groups is None:
        why = (
            "" if stated is False else ", as no column seems to name articles. If one does, give it as study="
        )
        yield f"The {rows} count as independent{why}."
        return
    used = f"{rows} with the same {design.groups.name} count as one article"
    if "groups" in design.guessed and stated is not None:
        name = stated if np.ndim(stated) == 0 else getattr(stated, "name", None) or "The given study"
        used = f"{name} hardly ever repeats, so {used}"
    else:
        used = used[0].upper() + used[1:]
    yield f"{used}." + " To override: study= or study=False." * ("groups" in design.guessed)
    if design.groups.filled:
        yield "Its blank cells were read as the same as above."


def _expert_finding(nesting: Nesting) -> str:
    tested, evidence = nesting.split_tests.sort_values("p_value", kind="stable"), nesting.evidence
    outcomes, noun = nesting.scale.outcomes, nesting.scale.noun
    if not nesting.is_tested:
        return "The levels were not tested."
    if not len(tested):
        if (evidence.outcomes == evidence.outcomes[0]).all():
            return f"No split can be tested, as the {outcomes} are all the same."
        if not len(nesting.contrasts):
            return f"No split can be tested: that takes two branches, and {2 * FEWEST_TESTS} {noun}s."
        return f"No split can be tested: {nothing_to_compare(evidence)}."
    passing = tested[tested["p_value"] < _ALPHA].sort_values("node")
    named = [
        f"{row.attribute}{f' within [{row.node}]' if row.node else ''} ({p_text(row.p_value)})"
        for row in (passing if len(passing) else tested[:1]).itertuples()
    ]
    allowing = f", allowing for {len(tested):,} splits" * (len(tested) > 1)
    if not len(passing):
        return f"No split passes its test{allowing}. The closest is by {named[0]}."
    rest = [f"in {counted(len(named) - _MOST_NAMED, 'further split')}"] * (len(named) > _MOST_NAMED)
    return f"The {outcomes} differ by {series([*named[:_MOST_NAMED], *rest])}{allowing}."


def _machine_finding(nesting: Nesting, growth: Growth) -> str:
    within, outcomes = " within the expert's leaves" if growth.start else "", nesting.scale.outcomes
    first: dict[Any, float] = {}
    for node in sorted(nesting.nodes, key=lambda node: node.depth):
        if node.split:
            first.setdefault(node.split.attribute.column, node.split.p_value)
    if first:
        return (
            f"The {outcomes} differ{within} by "
            f"{series(f'{name} ({p_text(p)})' for name, p in first.items())}."
        )
    sentences = list(why_unsplit(nesting.evidence, nesting.nodes, growth, within))
    # Nobody takes what an effect was computed from for a context.
    if (results := len(growth.selection.results)) and not isinstance(nesting.evidence, EffectEvidence):
        sentences.append(
            f"Left out: {counted(results, 'column')} from which the verdicts follow (see the notes)."
        )
    return " ".join(sentences)


def _first_contrast(nesting: Nesting) -> Iterator[str]:
    nodes, scale = nesting.nodes, nesting.scale
    if not nesting.is_machine_split:
        return
    units = "articles" if nesting.evidence.design.groups else f"{scale.noun}s"
    chosen = [row for row in nesting.contrasts.itertuples() if nodes[row.node].split and row.difference >= 0]
    for row in sorted(chosen, key=lambda row: nodes[row.node].depth)[:1]:
        honest = (
            "Halves of the evidence seldom choose that attribute, so it is likely less"
            if np.isnan(row.honest_difference)
            else f"On {units} that did not choose the cut, "
            f"it is {scale.difference_text(row.honest_difference, row.honest_low, row.honest_high)}"
        )
        yield (
            f"The contrast of [{row.branch}] with [{row.against}] is "
            f"{scale.difference_text(row.difference, row.low, row.high)}. {honest}."
        )


def _doubt(nesting: Nesting, number: int, unstable: Collection[Hashable]) -> str:
    nodes, evidence = nesting.nodes, nesting.evidence
    node = nodes[number]
    if article := leading_article(evidence, node.rows, np.delete(np.arange(evidence.n_rows), node.rows)):
        return f" But this rests mostly on {article}."
    while node.parent >= 0:
        node = nodes[node.parent]
        if node.split and node.split.attribute.column in unstable:
            return f" But this rests on the unstable split by {node.split.attribute.column}."
    return ""


def _extremes(nesting: Nesting, unstable: Collection[Hashable]) -> Iterator[str]:
    """Of the branches that pass their test, those whose intervals lie furthest out."""
    growth, table, scale, chosen = nesting.growth, nesting.table, nesting.scale, nesting.is_machine_split
    # A branch is named only once a split has passed, so that noise gets one chance and not two.
    if not (chosen or (growth.start if growth else (nesting.split_tests["p_value"] < _ALPHA).any())):
        return
    alpha = _ALPHA if growth is None else growth.options.alpha * (1 if chosen else _SHARE_OF_ALPHA_LEFT)
    tested = nesting.all_branch_tests[nesting.all_branch_tests["p_value"] < alpha]
    if tested.empty:
        return
    passing = table.loc[tested["node"]].assign(
        is_higher=tested["higher"].array, p_branch=tested["p_value"].array
    )
    passing, (estimate, low, high) = passing[passing["leaf"]] if chosen else passing, scale.columns
    lead = ((passing[estimate] - table[estimate][0]) / (table[high][0] - table[low][0])).round(9)
    strongest = passing[passing["is_higher"] & (lead > 0)].nlargest(1, low)
    weakest = passing[~passing["is_higher"] & (lead < 0)].nsmallest(1, high)
    where = rules(nesting.nodes, scale.noun, MOST_NAMED_LEVELS)
    for word, rows in ("above", strongest), ("below", weakest):
        for row in rows.to_dict("records"):
            tests = f"the {counted(row['n'], scale.noun)} of [{row['id']}] {where[row['id']]}"
            doubt = _doubt(nesting, row["id"], unstable)
            yield f"Most clearly {word} average: {scale.estimate_text(row)} in {tests}.{doubt}"
    if strongest.empty and weakest.empty and not chosen:
        for row in passing.nsmallest(1, "p_branch").to_dict("records"):
            yield (
                f"Among comparable {scale.noun}s, {scale.quantity} is "
                f"{'higher' if row['is_higher'] else 'lower'} in [{row['id']}] {where[row['id']]} than "
                "elsewhere, though over all of them it is not."
            )
