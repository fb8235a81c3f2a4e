"""The true reason that the machine found no split."""

from collections.abc import Iterator, Sequence

import numpy as np

from hohkit._base.words import counted, p_text, series
from hohkit._trees.tree.engine import FEWEST_TESTABLE_GROUPS

from .attributes import Attribute
from .evidence import Evidence
from .growth import Growth
from .nodes import Node

_MOST_NAMED = 5


def why_unsplit(evidence: Evidence, nodes: Sequence[Node], growth: Growth, within: str) -> Iterator[str]:
    options, attributes, noun = growth.options, growth.selection.attributes, evidence.scale.noun
    starts = [node for node in nodes if node.subtree]
    needed = max(options.min_samples_split, 2 * options.min_samples_leaf)
    largest = max(len(node.rows) for node in nodes if node.attribute is None)
    n_articles = len(evidence.design.groups or evidence.outcomes)
    if largest < needed:
        yield (
            f"No split{within}: too few {noun}s ({largest:,}), as it takes at least {needed:,} {noun}s to "
            "look."
        )
        return
    if n_articles < growth.fewest_articles:
        yield f"No split: too few articles ({n_articles:,}), as a branch takes {growth.fewest_articles:,}."
        return
    if not attributes:
        reasons = ", ".join(dict.fromkeys(growth.selection.left_out.values()))
        yield f"No split: no column can serve as an attribute{f' ({reasons})' if reasons else ''}."
        return
    enough = counted(options.min_samples_leaf, noun)
    enough += f" and {counted(growth.fewest_articles, 'article')}" * (growth.fewest_articles > 1)
    uncut = [
        each
        for each in attributes
        if not any(_can_be_cut(each, node.rows, evidence, growth) for node in starts)
    ]
    if tested := [node for node in starts if node.candidates]:
        closest = min(tested, key=lambda node: node.candidates[0].p_value).candidates[0]
        name, p_value = closest.attribute.name, closest.p_value
        if p_value < options.alpha:
            yield f"No split{within}: {name} passes the test, but no cut leaves {enough} on both sides."
            return
        yield f"No split{within} at alpha = {options.alpha:g}. The closest is {name}, {p_text(p_value)}."
        if evidence.design.groups and n_articles < FEWEST_TESTABLE_GROUPS:
            yield f"With only {counted(n_articles, 'article')}, too few to compare, this says little."
        cut = {each.column for each in attributes if each not in uncut}
        cut.update(node.attribute.column for node in nodes if node.attribute)
        if (
            names := [name for name in growth.selection.columns if name not in cut]
        ) and options.test != "asymptotic":
            shown = series(names) if len(names) <= _MOST_NAMED else counted(len(names), "attribute")
            yield f"Not tested, as no cut leaves {enough} on both sides: {shown}."
        return
    outcomes = evidence.outcomes[max(starts, key=lambda node: len(node.rows)).rows]
    if options.max_depth == 0:
        why = "max_depth is 0"
    elif (outcomes == outcomes[0]).all():
        why = f"the {evidence.scale.outcomes} are all the same"
    elif len(uncut) == len(attributes):
        why = f"no attribute varies enough to leave {enough} on both sides of a cut"
    else:
        why = nothing_to_compare(evidence)
    yield f"No split{within}: {why}."


def _can_be_cut(attribute: Attribute, rows: np.ndarray, evidence: Evidence, growth: Growth) -> bool:
    rows, fewest = rows[~np.isnan(attribute.values[rows])], growth.options.min_samples_leaf
    _, codes, counts = np.unique(attribute.values[rows], return_inverse=True, return_counts=True)
    if len(rows) < 2 * fewest:
        return False
    articles = rows if evidence.articles is None else evidence.articles[rows]
    if attribute.type.kind == "category":
        others = articles[codes != counts.argmax()]
        return len(others) >= fewest and len(np.unique(others)) >= growth.fewest_articles
    order, below = np.argsort(codes), counts.cumsum()
    # How many articles have begun by each row, from the bottom and from the top.
    begun = [np.sort(np.unique(articles[way], return_index=True)[1]) for way in (order, order[::-1])]
    sides = np.array([below, len(rows) - below])
    n_articles = np.array([firsts.searchsorted(side) for firsts, side in zip(begun, sides, strict=True)])
    return bool(((sides >= fewest) & (n_articles >= growth.fewest_articles)).all(axis=0).any())


def nothing_to_compare(evidence: Evidence) -> str:
    """Why rows that differ in their attributes and outcomes still cannot be set against each other."""
    design, scale, alike = evidence.design, evidence.scale, []
    if design.blocks:
        alike.append(f"are of one {design.blocks.name}")
    if design.covariates is not None:
        alike.append(f"are alike in {series(design.covariates.columns)}")
    # Verdicts are shuffled within strata. Effects are not.
    if not evidence.fewest_articles:
        if design.groups and design.groups.repeats:
            alike.append(
                f"are from one article, or from articles of like size ({len(design.groups):,} in all)"
            )
        if evidence.row_weights is not None:
            alike.append("have like weights")
    if not alike:
        return f"where an attribute is reported, the {scale.outcomes} are all the same"
    return (
        f"only {scale.noun}s that {series(alike)} are compared, and these never differ in both context and "
        "outcome"
    )
