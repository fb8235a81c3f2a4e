"""Regrows a hierarchy on subsamples, and counts what returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_integer, require_number, seed_of
from hohkit._core import Trees

from .attributes import Attribute, Listed
from .doubts import is_beyond_doubt
from .evidence import Evidence
from .growth import MANY_LEVELS, Growth
from .nodes import Node
from .selection import Selection
from .stability import Stability

SAMPLE_FRACTION = 0.632

# Two cuts of one attribute are the same split if they send this share of a node's tests the same way.
_SAME_SPLIT = 0.9
_MOST_RESAMPLES = 100_000
_MOST_TESTS_COMPARED = 500
_MOST_QUICK_SUBSAMPLES, _FEWEST_QUICK_SUBSAMPLES, _MOST_TESTS_DRAWN = 100, 20, 200_000
_LEAST_WORK_PILOTED = 500
# Enough to tell whether a p-value is below alpha, which is all that a subsample is asked.
_SHUFFLES_BEYOND_ALPHA = 12.5


@dataclass(frozen=True)
class _Cuts:
    """Every split of the regrown trees, each with the number of its subsample."""

    #: The trees, in parts, each with the positions of its splits.
    parts: list[tuple[Trees, np.ndarray]]
    feature: np.ndarray
    subsample: np.ndarray
    is_first: np.ndarray

    @classmethod
    def of(cls, parts: Iterable[Trees], resamples: int) -> "_Cuts":
        """`parts` run through the subsamples in order, once for each node that the machine grows from."""
        each = [(part, part.arrays()) for part in parts]
        sizes, feature = (
            np.concatenate([np.empty(0, int), *(arrays[name] for _, arrays in each)])
            for name in ("tree_sizes", "feature")
        )
        inner, tree = feature >= 0, np.repeat(np.arange(len(sizes)), sizes)
        is_first = np.arange(len(tree)) == (sizes.cumsum() - sizes)[tree]
        splits = [(part, np.flatnonzero(arrays["feature"] >= 0)) for part, arrays in each]
        return cls(splits, feature[inner], tree[inner] % resamples, is_first[inner])

    def frequency(self, chosen: np.ndarray, resamples: int) -> float:
        return len(np.unique(self.subsample[chosen])) / resamples

    def send_left(self, chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Values by the chosen splits."""
        sides, ends = [], np.cumsum([len(splits) for _, splits in self.parts])
        for (trees, splits), own in zip(self.parts, np.split(chosen, ends), strict=False):
            sides.append(trees.goes_left(splits[own], np.tile(values[:, None].astype(float), own.sum())))
        return np.hstack(sides)


def quick_stability(
    evidence: Evidence, nodes: Sequence[Node], growth: Growth, n_jobs: int | None
) -> Stability:
    """Coarser than `Hierarchy.stability`, so that a headline can afford it."""
    quick = growth.for_part(SAMPLE_FRACTION, nodes)
    shuffles = min(quick.options.n_permutations, ceil(_SHUFFLES_BEYOND_ALPHA / quick.options.alpha) + 5)
    quick = replace(quick, options=replace(quick.options, n_permutations=shuffles))
    levels = max(each.n_levels for each in quick.selection.attributes)
    work = evidence.n_rows * max(1, levels / MANY_LEVELS) ** 2
    count = int(np.clip(_MOST_TESTS_DRAWN // work, _FEWEST_QUICK_SUBSAMPLES, _MOST_QUICK_SUBSAMPLES))

    def drawn(count: int) -> Stability:
        return stability_of(evidence, nodes, quick, count, SAMPLE_FRACTION, growth.seed, n_jobs, False)

    # The splits of a large table are mostly firm, and a few subsamples then settle it.
    is_large = work >= _LEAST_WORK_PILOTED and count >= 2 * _FEWEST_QUICK_SUBSAMPLES
    return pilot if is_large and is_beyond_doubt(pilot := drawn(_FEWEST_QUICK_SUBSAMPLES)) else drawn(count)


def stability_of(
    evidence: Evidence,
    nodes: Sequence[Node],
    growth: Growth | None,
    resamples: int,
    fraction: float,
    random_state: Any,
    n_jobs: int | None,
    progress: bool,
) -> Stability:
    used = dict.fromkeys(node.attribute for node in nodes if node.attribute and (node.split or not growth))
    of_expert = growth is None
    # An expert's levels never change, so the question is how often the machine would split by them.
    growth = growth or Growth(
        Selection(list(used), {}), evidence.default_options, 0, (), evidence.fewest_articles
    )
    resamples = require_integer("resamples", resamples, 1, _MOST_RESAMPLES)
    if require_number("sample_fraction", fraction, 0, 1, above=True) == 1:
        raise ValueError("sample_fraction must be below 1, or every subsample is the whole evidence.")
    seed, attributes = seed_of(random_state), growth.selection.attributes
    cuts = _Cuts.of(growth.regrow(evidence, fraction, resamples, seed, n_jobs, progress), resamples)

    def frequencies(group: list[Attribute]) -> tuple[float, float, bool]:
        chosen = np.isin(cuts.feature, [attributes.index(each) for each in group])
        anywhere, first = (cuts.frequency(each, resamples) for each in (chosen, chosen & cuts.is_first))
        return anywhere, first, any(each in used for each in group)

    by_column = [
        (name, *frequencies([a for a in attributes if a.column == name])) for name in growth.selection.columns
    ]
    by_value = [
        (each.column, each.value, *frequencies([each])) for each in attributes if isinstance(each, Listed)
    ]
    splits = []
    for number, node in enumerate(nodes):
        if node.split:
            children = [child for child in nodes if child.parent == number]
            same = _same_cuts(cuts, attributes.index(node.split.attribute), node.split.attribute, children)
            label = min(children, key=lambda child: len(child.rows)).label()
            splits.append((number, node.split.attribute.column, label, cuts.frequency(same, resamples)))
    return Stability(
        _ranked(by_column, ["attribute"]),
        _ranked(by_value, ["attribute", "value"]),
        pd.DataFrame(splits, columns=["node", "attribute", "split", "frequency"]),
        cuts.frequency(cuts.is_first, resamples),
        resamples,
        float(fraction),
        f"{evidence.scale.noun}s" if evidence.articles is None else "articles",
        seed,
        of_expert,
    )


def _ranked(rows: Sequence[tuple[Any, ...]], names: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*names, "frequency", "first_frequency", "in_hierarchy"])
    return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)


def _same_cuts(cuts: _Cuts, feature: int, attribute: Attribute, children: list[Node]) -> np.ndarray:
    """Which regrown splits divide a node's tests as its own split does, whichever side is the left."""
    same = cuts.feature == feature
    values = attribute.values[np.concatenate([child.rows for child in children])]
    goes_left = np.arange(len(values)) < len(children[0].rows)
    known = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    known = known[:: -(-len(known) // _MOST_TESTS_COMPARED)]
    if same.any():
        left = cuts.send_left(same, values[known])
        agrees = left == goes_left[known, None]
        agrees ^= agrees.mean(axis=0) < 0.5
        # Without the second test, a small branch would match any cut that sets a few other tests apart.
        small = goes_left[known] == (goes_left[known].mean() < 0.5)
        same[same] = (agrees.mean(axis=0) >= _SAME_SPLIT) & (2 * agrees[small].sum(axis=0) > small.sum())
    return same
