"""Which features descend from others in a taxonomy."""

from collections import defaultdict

from hohkit._data.taxonomy import Lineage


def clades(lineages: dict[int, Lineage]) -> list[tuple[int, list[int]]]:
    """Each feature that has descendants, with them, from the finest rank up."""
    descendants: dict[Lineage, list[int]] = defaultdict(list)
    order = sorted(lineages, key=lambda feature: -len(lineages[feature]))
    for feature in order:
        for depth in range(1, len(lineages[feature])):
            descendants[lineages[feature][:depth]].append(feature)
    return [
        (feature, descendants[lineages[feature]]) for feature in order if lineages[feature] in descendants
    ]
