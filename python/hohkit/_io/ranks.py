"""Sums taxa to ranks, counting each read once though a table may list a taxon beside its ancestors."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from hohkit._taxonomy import Lineage, lineage_text


def is_cumulative(values: Any, lineages: Sequence[Lineage]) -> bool:
    """Whether a listed ancestor includes its descendants, as in MetaPhlAn, or only holds the rest."""
    parents = _listed_parents(lineages)
    children = [child for child, parent in enumerate(parents) if parent is not None]
    if not children or len(set(lineages)) < len(lineages):
        return False
    # Such a table lists every level between its top and each taxon.
    top, listed = min(len(lineage) for lineage in lineages if lineage), set(lineages)
    if np.mean([lineage[:-1] in listed for lineage in lineages if len(lineage) > top]) < 0.9:
        return False
    below = _sums(values, children, [parents[child] or 0 for child in children], len(lineages))
    # Profilers round their percentages.
    return bool((below - values * 1.01).max() <= 1e-4 * min(values.max(), 100))


def outermost(lineages: Sequence[Lineage]) -> list[int]:
    """The taxa without a listed ancestor. In a cumulative table they make up the whole sample."""
    return [taxon for taxon, parent in enumerate(_listed_parents(lineages)) if parent is None]


def summed(
    values: Any, lineages: Sequence[Lineage], ranks: Sequence[str], cumulative: bool
) -> tuple[Any, list[Lineage]]:
    """The abundance of each named taxon of `ranks`."""
    parents = _listed_parents(lineages) if cumulative else [None] * len(lineages)
    targets: dict[Lineage, int] = {}
    sources, destinations = [], []
    for rank in ranks:
        for taxon, lineage in enumerate(lineages):
            named = [step.rank for step in lineage]
            depth = named.index(rank) + 1 if rank in named else 0
            parent = parents[taxon]
            if depth and (parent is None or len(lineages[parent]) < depth):
                sources.append(taxon)
                destinations.append(targets.setdefault(lineage[:depth], len(targets)))
    if not targets:
        raise ValueError(f"No lineage names a taxon of the rank {' or '.join(ranks)}.")
    return _sums(values, sources, destinations, len(targets)), list(targets)


def _sums(values: Any, sources: list[int], destinations: list[int], width: int) -> Any:
    """Adds each source column to its destination."""
    from scipy.sparse import csc_array

    return values @ csc_array((np.ones(len(sources)), (sources, destinations)), (values.shape[1], width))


def column_names(lineages: Sequence[Lineage]) -> list[str]:
    """Each taxon's own name, with as many ancestors as it takes to tell namesakes apart."""
    names = [lineage_text(lineage[-1:]) for lineage in lineages]
    for depth in range(2, max(map(len, lineages)) + 1):
        counts = Counter(names)
        names = [
            lineage_text(lineage[-depth:]) if counts[name] > 1 or _is_epithet(name) else name
            for name, lineage in zip(names, lineages, strict=True)
        ]
    return names


def _is_epithet(name: str) -> bool:
    return name.startswith("s__") and name[3:].isalpha() and name.islower()


def _listed_parents(lineages: Sequence[Lineage]) -> list[int | None]:
    listed = {lineage: taxon for taxon, lineage in enumerate(lineages)}

    @cache
    def nearest(lineage: Lineage) -> int | None:
        return listed.get(lineage) if lineage in listed or len(lineage) == 1 else nearest(lineage[:-1])

    return [nearest(lineage[:-1]) if len(lineage) > 1 else None for lineage in lineages]
