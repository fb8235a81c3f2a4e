"""The contrast of a split of the machine's, on articles that did not choose it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._trees.tree import engine

from .evidence import Evidence, Pair
from .growth import Growth
from .nodes import Node
from .training import rows_of

MOST_HALVINGS = 30
_FEWEST_HALVINGS, _MOST_ROWS_DRAWN = 10, 100_000
_FEWEST_AGREEING = 3


def honest_contrasts(
    evidence: Evidence,
    nodes: Sequence[Node],
    growth: Growth | None,
    numbers: Sequence[int],
    n_jobs: int | None,
) -> np.ndarray:
    """For these nodes: the difference, and the ends of its interval. NaN for an expert's split.

    Half of a node's articles choose an attribute, its cut and the higher side, and the other half estimate.
    That is averaged over the halvings that choose the split's own attribute.
    """
    found = np.full((len(numbers), 3), np.nan)
    if growth is None or not any(node.split for node in nodes):
        return found
    half = growth.for_part(0.5, nodes)
    options = replace(
        half.options, alpha=1, adjust=False, test="asymptotic", max_depth=1, min_samples_split=2
    )
    whole = half.training(evidence)
    count = int(np.clip(_MOST_ROWS_DRAWN // evidence.n_rows, _FEWEST_HALVINGS, MOST_HALVINGS))
    for place, node in enumerate(nodes[number] for number in numbers):
        if node.split is None:
            continue
        data, seed = rows_of(whole, node.rows), (growth.seed + numbers[place]) % 2**64
        feature = half.selection.attributes.index(node.split.attribute)
        known = ~np.isnan(node.split.attribute.values[node.rows])
        halves, pairs = iter(engine.subsamples(data, count, 0.5, seed)), list[Pair]()
        for trees in engine.regrow(data, options, count, 0.5, seed, n_jobs):
            arrays = trees.arrays()
            chosen = arrays["feature"][arrays["tree_sizes"].cumsum() - arrays["tree_sizes"]]
            for leaves, own, drawn in zip(
                trees.apply(data.columns, Runner()).T, chosen, halves, strict=False
            ):
                chooses = np.zeros(len(node.rows), bool)
                chooses[drawn] = True
                sets = [
                    node.rows[known & part & (leaves == leaf)]
                    for part in (chooses, ~chooses)
                    for leaf in (1, 2)
                ]
                if own == feature and all(map(len, sets)):
                    pairs += [(sets[0], sets[1]), (sets[2], sets[3])]
        if len(pairs) >= 2 * _FEWEST_AGREEING:
            differences = evidence.differences(pairs, n_jobs)
            choosing, held = differences[::2, :1], differences[1::2]
            held = np.where(choosing < 0, -held[:, [0, 2, 1]], held)[~np.isnan(held + choosing).any(axis=1)]
            found[place] = held.mean(axis=0) if len(held) >= _FEWEST_AGREEING else np.nan
    return found
