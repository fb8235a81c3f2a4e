"""Findings that pass their test, but rest on little: on one article, or on the luck of the sample."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from hohkit._base.words import series

from .evidence import Evidence
from .selection import Selection
from .stability import SAMPLE_FRACTION, Stability, stability_of

if TYPE_CHECKING:
    from .result import Hierarchy

# An attribute should return in most subsamples. Its cut has neighbours that do nearly as well.
_ATTRIBUTE_RETURNS, _CUT_RETURNS = 0.5, 0.25
_MOST_SUBSAMPLES, _FEWEST_SUBSAMPLES, _MOST_TESTS_DRAWN = 100, 20, 200_000
# Enough to tell whether a p-value is below alpha, which is all that a subsample is asked.
_SHUFFLES_BEYOND_ALPHA = 12.5
_MANY_LEVELS = 30
_MOST_NAMED, _LONGEST_LABEL = 4, 60


def quick_stability(hierarchy: "Hierarchy") -> Stability | None:
    """Coarser than `Hierarchy.stability`, so that a headline can afford it."""
    growth = hierarchy._growth
    if growth is None or not any(node.split for node in hierarchy._nodes):
        return None
    options = growth.options
    shuffles = min(options.n_permutations, ceil(_SHUFFLES_BEYOND_ALPHA / options.alpha) + 5)
    # The test of an attribute takes time by the square of its levels. One that lost is seldom missed.
    used = {node.attribute for node in hierarchy._nodes}
    attributes = [
        each for each in growth.selection.attributes if each in used or each.n_levels <= _MANY_LEVELS
    ]
    work = hierarchy._evidence.n_rows * max(1, max(each.n_levels for each in attributes) / _MANY_LEVELS) ** 2
    count = np.clip(_MOST_TESTS_DRAWN // work, _FEWEST_SUBSAMPLES, _MOST_SUBSAMPLES)
    # Or a small node would seem unstable only because its subsamples are too small to be tested.
    split, leaf = (
        ceil(SAMPLE_FRACTION * size) for size in (options.min_samples_split, options.min_samples_leaf)
    )
    options = replace(options, n_permutations=shuffles, min_samples_split=split, min_samples_leaf=leaf)
    quick = replace(growth, selection=Selection(attributes, {}), options=options)
    return stability_of(hierarchy, int(count), SAMPLE_FRACTION, growth.seed, hierarchy._n_jobs, False, quick)


def doubts(hierarchy: "Hierarchy", stability: Stability | None) -> Iterator[str]:
    """Sentences about the machine's splits."""
    nodes, resting = hierarchy._nodes, []
    for number, node in enumerate(nodes):
        if node.split:
            attribute = node.split.attribute
            known = [
                child.rows[~np.isnan(attribute.values[child.rows])]
                for child in nodes
                if child.parent == number
            ]
            if article := leading_article(hierarchy._evidence, *known):
                resting.append(f"The split of [{number}] by {attribute.column} rests mostly on {article}.")
    yield from resting[:_MOST_NAMED]
    if len(resting) > _MOST_NAMED:
        yield f"So do {len(resting) - _MOST_NAMED:,} more splits, each on one article."
    if stability:
        yield from _unstable(stability)


def leading_article(evidence: Evidence, one: np.ndarray, other: np.ndarray) -> str:
    """Words for the article that gives most of the contrast between two sets of tests, or most of a set."""
    if evidence.articles is None or evidence.design.groups is None:
        return ""
    one, other = (rows[~evidence.unplaced[rows]] for rows in (one, other))
    if not (len(one) and len(other)):
        return ""
    rows = np.concatenate([one, other])
    weights = np.ones(len(rows)) if evidence.weights is None else evidence.weights[rows]
    in_one, totals = np.arange(len(rows)) < len(one), [evidence.totals(each) for each in (one, other)]
    leaning = (totals[0] / totals[0].sum() - totals[1] / totals[1].sum())[evidence.verdicts[rows]]
    contrast = (in_one - np.average(in_one, weights=weights)) * (
        leaning - np.average(leaning, weights=weights)
    )
    for part in contrast, in_one, ~in_one:
        by_article = np.bincount(evidence.articles[rows], weights * part)
        if 2 * by_article.max() > by_article.sum() > 0:
            label = str(evidence.design.groups.labels[by_article.argmax()]).removesuffix(".0")
            return (
                f"one article ({label if len(label) <= _LONGEST_LABEL else label[:_LONGEST_LABEL] + '...'})"
            )
    return ""


def seldom_returning(stability: Stability | None) -> dict[Hashable, float]:
    """The columns of the machine's splits that split fewer than half of the subsamples, and how many."""
    if stability is None or stability.of_expert:
        return {}
    used = stability.attributes[stability.attributes["in_hierarchy"]]
    return {row.attribute: row.frequency for row in used.itertuples() if row.frequency < _ATTRIBUTE_RETURNS}


def _unstable(stability: Stability) -> Iterator[str]:
    seldom, draws = seldom_returning(stability), f"in {stability.resamples:,} subsamples"
    if seldom:
        leads = "a lead rather than a finding" if len(seldom) == 1 else "leads rather than findings"
        shares = {f"by {name}": share for name, share in seldom.items()}
        yield f"Unstable, and so {leads}: {draws}, the split {_returns(shares)}."
    shifting = {
        f"of [{row.node}] by {row.attribute}": row.frequency
        for row in stability.splits.itertuples()
        if row.attribute not in seldom and row.frequency < _CUT_RETURNS
    }
    if shifting:
        yield f"Where to cut is uncertain: {draws}, the cut {_returns(shifting)}."


def _returns(shares: dict[str, float]) -> str:
    (name, share), *rest = shares.items()
    others = [f"{other} in {each:.0%}" for other, each in rest[:_MOST_NAMED]]
    others += [f"{len(rest) - _MOST_NAMED:,} more as seldom"] * (len(rest) > _MOST_NAMED)
    return series([f"{name} returns in only {share:.0%}", *others])
