"""Findings that pass their test, but rest on little: on one article, or on the luck of the sample."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from hohkit._base.words import series

from .evidence import Evidence
from .nodes import Node, children_of, reported_rows
from .stability import Stability

# An attribute should return in most subsamples. Its cut has neighbours that do nearly as well.
_ATTRIBUTE_RETURNS, _CUT_RETURNS = 0.5, 0.25
# At those rates, 20 subsamples reach these about once in a thousand times.
_ATTRIBUTE_SURE, _CUT_SURE = 0.85, 0.6
_MOST_NAMED, _LONGEST_LABEL = 4, 60


def doubts(evidence: Evidence, nodes: Sequence[Node], stability: Stability | None) -> Iterator[str]:
    """Sentences about the machine's splits."""
    resting = [
        f"The split of [{number}] by {node.split.attribute.column} rests mostly on {article}."
        for number, (node, branches) in enumerate(zip(nodes, children_of(nodes), strict=True))
        if node.split
        and (article := leading_article(evidence, *(reported_rows(nodes, at) for at in branches)))
    ]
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
    weights = np.ones(len(rows)) if evidence.row_weights is None else evidence.row_weights[rows]
    in_one, leaning = np.arange(len(rows)) < len(one), evidence.leanings(one, other)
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


def is_beyond_doubt(stability: Stability) -> bool:
    """Whether 20 subsamples already show that more would raise none."""
    used = stability.attributes[stability.attributes["in_hierarchy"]]
    return bool(
        (used["frequency"] >= _ATTRIBUTE_SURE).all() and (stability.splits["frequency"] >= _CUT_SURE).all()
    )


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
