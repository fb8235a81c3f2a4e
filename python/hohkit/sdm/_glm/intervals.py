"""95% intervals that count the sampling of every site, presences included."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns
from hohkit._data.design import Partition

from .draws import Draws
from .terms import Term

#: Beyond this many rows or cells, further rows of the larger class hardly narrow an interval.
_ENOUGH_ROWS, _ENOUGH_CELLS = 50_000, 4_000_000


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the intercept and the standardised coefficients would vary between surveys.

    The fields are those of the core's `Covariance`.
    """

    centre: np.ndarray
    jackknife: np.ndarray
    model: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(
        cls,
        columns: Columns,
        terms: Sequence[Term],
        draws: Draws,
        precisions: list[float] | None,
        groups: Partition | None,
        bagged: np.ndarray,
        runner: Runner,
    ) -> Self:
        size = len(bagged)
        wanted = max(2 * draws.n_drawn, min(_ENOUGH_ROWS, _ENOUGH_CELLS // size))
        sample = replace(draws, n_drawn=min(wanted, draws.n_larger))
        codes = None if groups is None else groups.codes
        centre, jackknife, model, freedom = _core.glm_covariance(
            columns, terms, sample, draws.n_drawn, codes, (bagged, precisions), runner
        )
        return cls(centre, jackknife.reshape(size, size), model.reshape(size, size), freedom)

    def limits(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high end for each row of weights of the coefficients."""
        from scipy.special import stdtrit

        # Each row is brought near 1, so that its square neither overflows nor vanishes.
        sizes = np.abs(contrasts).max(axis=1, initial=0)
        with np.errstate(all="ignore"):
            units = contrasts / sizes[:, None]
            jackknife, model = (
                ((units @ matrix) * units).sum(axis=1) for matrix in (self.jackknife, self.model)
            )
            # Residuals say too little where a level has no presences, and the model is wrong for groups.
            error = np.sqrt(np.maximum(jackknife, (jackknife + model) / 2))
            # Each term's degrees of freedom count by its part in the variance.
            parts = units**2 * np.diag(self.jackknife + self.model)
            freedom = parts.sum(axis=1) ** 2 / (parts**2 / self.freedom).sum(axis=1)
            freedom = np.minimum(freedom, np.where(units != 0, self.freedom, 0).max(axis=1))
            reach = np.nan_to_num(stdtrit(freedom, 0.975) * error, nan=np.inf, posinf=np.inf)
            middle = units @ self.centre
            return (middle - reach) * sizes, (middle + reach) * sizes
