"""How far the conditions of a map lie from those that the model was trained on."""

from collections.abc import Hashable

import numpy as np

from hohkit._base.checks import listing
from hohkit.sdm._glm.domain import Domain, has_levels

#: No change of climate scales a layer's size and its spread by this, or shifts it by two whole ranges.
_OTHER_SCALE, _OTHER_ZERO = 4, 2
_FAHRENHEIT_SCALE = 1.5, 2.2


def similarity(domain: Domain, values: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The MESS of Elith et al. (2010), and the number from 1 of the layer that sets it."""
    assert domain.percentiles is not None
    lowest, limiting = np.full(len(values), 100.0), np.ones(len(values))
    for feature, (cells, known) in enumerate(zip(values.T, domain.percentiles, strict=True)):
        if has_levels(domain.schema, feature) or not known[0] < known[-1]:
            found = np.where(outside[:, feature], -100.0, 100.0)
        else:
            knots, first, ties = np.unique(known, return_index=True, return_counts=True)
            below = np.interp(cells, knots, first + (ties - 1) / 2)
            margin = 100 * np.minimum(cells - known[0], known[-1] - cells) / (known[-1] - known[0])
            found = np.where(margin < 0, margin, 2 * np.minimum(below, 100 - below))
        limiting[found < lowest] = feature + 1
        np.minimum(lowest, found, out=lowest)
    return np.array([lowest, limiting])


class Novelty:
    """Sums up the windows of a map."""

    def __init__(self, domain: Domain) -> None:
        self._domain, count = domain, len(domain.lows)
        self.n_cells = self.n_outside = 0
        self._by_layer, self._sums = np.zeros(count, np.int64), np.zeros((2, count))

    def add(self, values: np.ndarray, outside: np.ndarray) -> None:
        self.n_cells += len(values)
        self.n_outside += int(outside.any(axis=1).sum())
        self._by_layer += outside.sum(axis=0)
        self._sums += values.sum(axis=0), np.einsum("ij,ij->j", values, values)

    @property
    def by_layer(self) -> dict[Hashable, int]:
        return dict(zip(self._domain.schema.names, self._by_layer.tolist(), strict=True))

    def cautions(self, whose: str) -> list[str]:
        names, found = self._domain.schema.names, []
        if strange := [feature for feature in self._domain.numbers if self._in_other_units(feature)]:
            first, (mean, _) = strange[0], self._moments(strange[0])
            found.append(
                f"In {whose}, {listing(names[at] for at in strange)} may be in other units than in training: "
                f"{names[first]!r} averages {mean:.4g}, against a training range of "
                f"{self._domain.lows[first]:.4g} to {self._domain.highs[first]:.4g}. If so, the map is "
                "meaningless until the units agree."
            )
        if self.n_outside > self.n_cells / 2:
            found.append(
                f"In {whose}, {self.n_outside / self.n_cells:.0%} of the cells are outside the training "
                f"range, most often in {names[self._by_layer.argmax()]!r}. The map is mostly extrapolation."
            )
        return found

    def _moments(self, feature: int) -> tuple[float, float]:
        mean, square = self._sums[:, feature] / self.n_cells
        return mean, max(0, square - mean**2) ** 0.5

    def _in_other_units(self, feature: int) -> bool:
        domain, (mean, deviation) = self._domain, self._moments(feature)
        low, high = domain.lows[feature], domain.highs[feature]
        if max(low - mean, mean - high) > _OTHER_ZERO * (high - low):
            return True
        if domain.percentiles is None or not (known := domain.percentiles[feature, 1:-1]).std():
            return False
        ratios = np.array(
            [np.hypot(mean, deviation) / np.hypot(known.mean(), known.std()), deviation / known.std()]
        )
        in_fahrenheit = _FAHRENHEIT_SCALE[0] < ratios[1] < _FAHRENHEIT_SCALE[1] and (
            abs((mean - 32) / 1.8 - known.mean()) < 8 < mean - known.mean() and max(-low, high) < 60
        )
        return bool((ratios > _OTHER_SCALE).all() or (ratios < 1 / _OTHER_SCALE).all() or in_fahrenheit)
