"""Sums taxa to ranks, counting each read once though a table may list a taxon beside its ancestors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hohkit._data.taxonomy import RANKS, Lineage, lineage_text, named


@dataclass(frozen=True, eq=False)
class Clades:
    """Taxa, some of which include their listed descendants, while others hold only the rest."""

    values: Any
    #: With their unnamed steps, since "g__Blautia;s__" is a part of "g__Blautia".
    lineages: Sequence[Lineage]
    #: For each taxon, the nearest that includes it, or -1.
    covers: np.ndarray

    @classmethod
    def of(cls, values: Any, lineages: Sequence[Lineage], nested: bool | None) -> Self:
        """With `nested=None`, each taxon's own numbers show whether it includes its descendants."""
        covers = np.full(len(lineages), -1)
        children = {} if nested is False else _children(lineages)
        if not children:
            return cls(values, lineages, covers)
        inclusive = {*children} if nested else _inclusive(values, children)
        for parent in reversed(children):
            covers[children[parent]] = parent if parent in inclusive else covers[parent]
        return cls(values, lineages, covers)

    @property
    def n_inclusive(self) -> int:
        return len(np.unique(self.covers[self.covers >= 0]))

    def totals(self, counted: np.ndarray) -> np.ndarray:
        """Each sample's total, of the taxa that are `counted`."""
        if all(len(lineage) <= 1 for lineage in self.lineages):
            # Without lineages, ranks that stand side by side show in their sums, which never rise downwards.
            ranks = np.array([lineage[0].rank if lineage else "" for lineage in self.lineages])
            sums = np.array([self.values @ (ranks == rank).astype(float) for rank in RANKS if rank in ranks])
            if len(sums) > 1 and (sums[1:] <= sums[:-1] * 1.001).all() and (sums[1] >= sums[0] / 2).all():
                counted = counted & np.isin(ranks, ["", next(rank for rank in RANKS if rank in ranks)])
        return self.values @ (counted & (self.covers < 0)).astype(float)

    def summed(self, ranks: Sequence[str]) -> tuple[Any, list[Lineage]]:
        """The abundance of each named taxon of `ranks`."""
        from scipy.sparse import csc_array

        targets: dict[Lineage, int] = {}
        sources, destinations = [], []
        for rank in ranks:
            for taxon, (lineage, cover) in enumerate(zip(self.lineages, self.covers.tolist(), strict=True)):
                depth = next((at for at, step in enumerate(lineage, 1) if step.rank == rank), 0)
                if depth and lineage[depth - 1].name and (cover < 0 or len(self.lineages[cover]) < depth):
                    sources.append(taxon)
                    destinations.append(targets.setdefault(named(lineage[:depth]), len(targets)))
        if not targets:
            raise ValueError(f"No lineage names a taxon of the rank {' or '.join(ranks)}.")
        shape = len(self.lineages), len(targets)
        return self.values @ csc_array((np.ones(len(sources)), (sources, destinations)), shape), [*targets]


def _children(lineages: Sequence[Lineage]) -> dict[int, list[int]]:
    """For each listed ancestor, the taxa next below it. The lowest ancestors come first."""
    # A lineage that is listed twice belongs to two features, neither of which is the whole taxon.
    counts = Counter(lineages)
    listed = {lineage: taxon for taxon, lineage in enumerate(lineages) if counts[lineage] == 1}

    @cache
    def nearest(lineage: Lineage) -> int | None:
        return listed[lineage] if lineage in listed else nearest(lineage[:-1]) if len(lineage) > 1 else None

    children: dict[int, list[int]] = {}
    for taxon, lineage in enumerate(lineages):
        if len(lineage) > 1 and (parent := nearest(lineage[:-1])) is not None:
            children.setdefault(parent, []).append(taxon)
    return dict(sorted(children.items(), key=lambda item: -len(lineages[item[0]])))


def _inclusive(values: Any, children: dict[int, list[int]]) -> set[int]:
    """The ancestors that include their descendants.

    One that is smaller than they are does not, and one that equals them does. One that is always larger
    could be either, and goes with the table's other ancestors.
    """
    whole = np.asarray(values.sum(axis=1)).ravel()
    if any(np.allclose(whole[whole > 0], full, rtol=1e-4) for full in (1, 100)):
        return set()
    most = values.max()
    are_counts = bool((whole == np.floor(whole)).all())
    rounding = 0 if are_counts else 1e-4 * min(most, 100)
    clade: dict[int, np.ndarray] = {}
    equal, larger, n_smaller, evident = set(), set(), 0, not are_counts and most <= 100.01 < np.median(whole)
    for parent, taxa in children.items():
        own = _column(values, parent)
        below = np.sum([clade.pop(taxon) if taxon in clade else _column(values, taxon) for taxon in taxa], 0)
        seen = below > 0
        same = seen & np.isclose(own, below, rtol=0 if are_counts else 2e-3, atol=rounding / 100)
        fits = (below <= own * (1 if are_counts else 1.01) + rounding).all()
        # A few reads can agree by chance.
        if same.sum() > seen.sum() * (0.5 if fits else 0.9) and (not are_counts or own[same].sum() >= 30):
            equal.add(parent)
        elif fits:
            larger.add(parent)
            evident = evident or _keeps_above(own, below) or (same.any() and same.sum() == seen.sum())
        else:
            n_smaller += 1
        clade[parent] = own if fits or parent in equal else own + below
    if not n_smaller or len(equal) + len(larger) >= n_smaller:
        return equal | larger if equal or evident else set()
    # Mostly remainders, as from a classifier that assigns each read to one taxon.
    return equal


def _keeps_above(own: np.ndarray, below: np.ndarray) -> bool:
    """Whether it would seldom exceed its descendants in every sample, were the samples paired at random."""
    shares = 1 - np.searchsorted(np.sort(own), below * 0.98) / len(own)
    return bool(np.log(np.maximum(shares, 1e-9)).sum() < np.log(0.01))


def _column(values: Any, taxon: int) -> np.ndarray:
    return values[:, taxon] if isinstance(values, np.ndarray) else values[:, [taxon]].toarray().ravel()


def column_names(lineages: Sequence[Lineage]) -> list[str]:
    """Each taxon's own name, with as many ancestors as it takes to tell namesakes apart."""
    names = [lineage_text(lineage[-1:]) for lineage in lineages]
    for depth in range(2, max(map(len, lineages)) + 1):
        counts = Counter(names)
        names = [
            lineage_text(lineage[-depth:]) if counts[name] > 1 or (depth == 2 and _is_epithet(name)) else name
            for name, lineage in zip(names, lineages, strict=True)
        ]
    return names


def _is_epithet(name: str) -> bool:
    return name.startswith("s__") and name[3:].isalpha() and name.islower()
