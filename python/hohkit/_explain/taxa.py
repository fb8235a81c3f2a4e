"""What a taxonomy adds: merged taxa, and short names."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from hohkit._checks import listing
from hohkit._taxonomy import Lineage, is_taxon_name, lineage_text, lineages_of, short_name

from .levels import Levels

# Two features carry the same signal if each level of one shares this much of its rows with the other's.
SAME_SIGNAL = 0.9


def lineages_by_feature(taxonomy: Any, names: tuple[Hashable, ...]) -> dict[int, Lineage]:
    if taxonomy is None:
        return {}
    known = lineages_of(taxonomy)
    found = {feature: known[name] for feature, name in enumerate(names) if known.get(name)}
    if not found:
        raise ValueError(
            f"The taxonomy names none of the columns. It has {listing(known, 3) or 'no lineages'}, "
            f"and X has {listing(names, 3)}."
        )
    return found


def mergers(lineages: dict[int, Lineage], levels: Levels, sets: np.ndarray) -> dict[int, tuple[int, float]]:
    """For each ancestor that can be merged, the descendant that stands in for it, and their overlap."""
    descendants: dict[Lineage, list[int]] = defaultdict(list)
    merged = {}
    # From the finest rank up, so that a stand-in is never merged itself.
    for feature in sorted(lineages, key=lambda feature: -len(lineages[feature])):
        lineage, count = lineages[feature], levels.counts[feature]
        candidates = [other for other in descendants[lineage] if levels.counts[other] == count > 1]
        if candidates:
            own = sets[levels.starts[feature] + np.arange(count)]
            theirs = sets[levels.starts[candidates][:, None] + np.arange(count)]
            shared, either = (np.bitwise_count(bits).sum(axis=2) for bits in (own & theirs, own | theirs))
            overlaps = (shared / either).min(axis=1)
            if overlaps.max() >= SAME_SIGNAL:
                merged[feature] = candidates[overlaps.argmax()], float(overlaps.max())
                continue
        for depth in range(1, len(lineage)):
            descendants[lineage[:depth]].append(feature)
    return merged


def short_names(names: Iterable[Hashable], lineages: dict[Hashable, Lineage]) -> dict[Hashable, str]:
    """Labels for pictures. Features that would share one keep their full names."""

    def label(name: Hashable) -> str:
        if name not in lineages:
            return short_name(name)
        taxon = short_name(lineage_text(lineages[name]))
        says_the_same = is_taxon_name(name) or str(name).replace("_", " ") in taxon
        return taxon if says_the_same else f"{taxon}, {name}"

    labels = {name: label(name) for name in names}
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else str(name) for name, label in labels.items()}
