"""The features that figures show, and their raw values by class."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hohkit._data.taxonomy import Lineage, is_taxon_name, parse_lineage

from ..effects import Effects
from ..samples import Samples

MOST_LEADERS = 30
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
# An ancestor adds nothing to a descendant that has this share of its log p-value.
_AS_CLEAR = 0.7


@dataclass(frozen=True, eq=False)
class Leaders:
    """The clearest come first, led by those that replicate, from both directions while both have any."""

    features: np.ndarray
    #: The classes, or the thirds of a number, in rising order.
    classes: tuple[str, ...]
    #: Features by classes: the share of rows in which each is not zero, and its `QUANTILES`. Those of an
    #: abundance are among the rows where it is present. A category has only the share at its level.
    shares: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def of(cls, samples: Samples, effects: Effects, is_found: np.ndarray) -> Self:
        features, (classes, codes) = _chosen(samples, effects, is_found), _classes(samples)
        shares = np.full((len(features), len(classes)), np.nan)
        quantiles = np.full((*shares.shape, len(QUANTILES)), np.nan)
        is_abundance, levels = np.isin(features, samples.abundances)[:, None], effects.levels[features, None]
        columns = np.array([samples.columns.column(at) for at in features]).reshape(-1, len(codes))
        for at in np.unique(codes).astype(np.intp):
            known = ~np.isnan(values := columns[:, codes == at])
            marked = known & np.where(levels >= 0, values == levels, values != 0)
            with np.errstate(invalid="ignore"):
                shares[:, at] = marked.sum(axis=1) / known.sum(axis=1)
            quantiles[:, at] = _quantiles(values, np.where(is_abundance, marked, known) & (levels < 0))
        return cls(features, classes, shares, quantiles)


def _quantiles(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Of each row's counted values, or NaN. This is many times as quick as NumPy's `nanquantile`."""
    ordered = np.sort(np.where(counted, values, np.nan), axis=1)
    places = np.outer(np.maximum(counted.sum(axis=1) - 1, 0), QUANTILES)
    low, high = (np.take_along_axis(ordered, end(places).astype(np.intp), 1) for end in (np.floor, np.ceil))
    return low + places % 1 * (high - low)


def lineage_of(name: Hashable, taxonomy: dict[Hashable, str]) -> Lineage:
    return parse_lineage(taxonomy.get(name, name if is_taxon_name(name) else ""))


def _chosen(samples: Samples, effects: Effects, is_found: np.ndarray) -> np.ndarray:
    log_p, rises, names = effects.log_p[:, 0], effects.effect[:, 0] > 0, samples.columns.names
    order = np.flatnonzero(effects.is_tested[:, 0])
    replicates = is_found.copy()
    replicates[is_found] = effects.take(is_found).is_repeated
    order = order[np.lexsort((log_p[order], ~replicates[order]))]
    turns = np.full(len(log_p), np.inf)
    for side in order[rises[order]], order[~rises[order]]:
        side = side[: 2 * MOST_LEADERS]
        lineages = {at: lineage_of(names[at], samples.taxonomy) for at in side}
        below: dict[Lineage, float] = {}
        for at, lineage in lineages.items():
            for depth in range(1, len(lineage)):
                below[lineage[:depth]] = min(log_p[at], below.get(lineage[:depth], 1))
        side = np.array([at for at in side if below.get(lineages[at], 1) > _AS_CLEAR * log_p[at]], np.intp)
        turns[side] = np.where(is_found[side], np.arange(len(side)), len(log_p))
    order = order[np.isfinite(turns[order])]
    return order[np.argsort(turns[order], kind="stable")][:MOST_LEADERS]


def _classes(samples: Samples) -> tuple[tuple[str, ...], np.ndarray]:
    outcome, values = samples.outcome, samples.values
    if outcome.labels:
        return outcome.captions, values
    raw = samples.y.to_numpy(np.float64)
    cuts = np.unique(np.quantile(raw, [1 / 3, 2 / 3], method="lower"))
    cuts = cuts[cuts < raw.max()] if cuts[0] < raw.max() else raw[raw < raw.max()].max(keepdims=True)
    return (*(f"up to {cut:.3g}" for cut in cuts), f"above {cuts[-1]:.3g}"), cuts.searchsorted(raw)
