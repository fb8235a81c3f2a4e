"""Finds the predictors that vary together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hohkit._data.columns import Columns

from .domain import Domain

#: The correlation from which Dormann et al. (2013) find that collinearity distorts a model.
_STRONG = 0.7
#: Inflations of the variance: of a predictor that is half explained by others, and of one that is so but for
#: rounding.
_INFLATED, _EXACT = 2, 1000
#: The least partial correlation of a predictor with one of those that explain it.
_A_PART = 0.3
_ENOUGH_ROWS = 2000
_ROWS_A_PREDICTOR = 5

Sets = list[list[int]]


@dataclass(frozen=True, eq=False)
class Collinearity:
    """Among the numbers that vary. Sets are of positions in the table."""

    features: list[int]
    correlations: np.ndarray
    partial: np.ndarray
    inflations: np.ndarray

    @classmethod
    def of(cls, columns: Columns, domain: Domain) -> Self:
        features = domain.numbers
        sample = sample_of(columns, features) / np.maximum(-domain.lows, domain.highs)[features]
        sample = (sample - sample.mean(axis=0)) / np.where(np.ptp(sample, axis=0), sample.std(axis=0), np.inf)
        correlations = np.einsum("ij,ik->jk", sample, sample) / len(sample)
        if len(sample) < _ROWS_A_PREDICTOR * len(features):
            # So few rows would make any predictor a mixture of the others.
            return cls(features, correlations, np.zeros_like(correlations), np.ones(len(features)))
        inverse = np.linalg.inv(correlations + 1e-7 * np.eye(len(features)))
        inflations = np.diag(inverse) * np.diag(correlations)
        return cls(
            features, correlations, abs(inverse) / np.outer(*[np.diag(inverse) ** 0.5] * 2), inflations
        )

    def linked(self) -> Sets:
        """Those of which one cannot change while the others stay as they are."""
        explained = (self.inflations >= _INFLATED)[:, None] & (self.partial >= _A_PART)
        return self._components(explained | (abs(self.correlations) >= _STRONG))

    def exact(self) -> Sets:
        """Those of which one follows from the others, as bio7 does from bio5 and bio6."""
        return self._components(self._exact_links())

    def correlated(self) -> Sets:
        """Those that are strongly correlated on average, joined where they hold an exact set."""
        from scipy.cluster.hierarchy import fcluster, linkage

        if len(self.features) < 2:
            return []
        distances = 1 - abs(self.correlations[np.triu_indices(len(self.features), 1)]).clip(max=1)
        clusters = fcluster(linkage(distances, "average"), 1 - _STRONG, "distance")
        return self._components((clusters[:, None] == clusters) | self._exact_links())

    def _exact_links(self) -> np.ndarray:
        exact = self.inflations >= _EXACT
        return np.outer(exact, exact) & (self.partial >= _A_PART)

    def _components(self, links: np.ndarray) -> Sets:
        if not np.any(links & ~np.eye(len(links), dtype=bool)):
            return []
        from scipy.sparse.csgraph import connected_components

        count, labels = connected_components(links, directed=False)
        sets = (np.compress(labels == label, self.features).tolist() for label in range(count))
        return [members for members in sets if len(members) > 1]


def sample_of(columns: Columns, features: list[int], rows: np.ndarray | None = None) -> np.ndarray:
    """These columns at evenly spaced ones of the `rows`, with each gap filled by its column's median."""
    rows = np.arange(columns.n_rows) if rows is None else rows
    some = columns.take(rows[np.linspace(0, len(rows) - 1, min(len(rows), _ENOUGH_ROWS)).astype(int)])
    sample = np.empty((some.n_rows, len(features)))
    for values, feature in zip(sample.T, features, strict=True):
        values[:] = some.column(feature)
        if (gaps := np.isnan(values)).any():
            values[gaps] = np.nanmedian(columns.column(feature))
    return sample
