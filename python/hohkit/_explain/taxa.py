"""What a taxonomy adds: merged taxa, and short names."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from hohkit._base.checks import listing
from hohkit._data.taxonomy import Lineage, is_taxon_name, lineage_text, lineages_of, short_name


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
