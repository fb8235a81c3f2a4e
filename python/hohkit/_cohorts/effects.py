"""Each feature's effect, interval and p-value: over all rows, and in each block."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse, special

from hohkit import _core
from hohkit._base.parallel import Runner, spread
from hohkit._data.adjustment import Adjusted
from hohkit._data.columns import Columns, Schema
from hohkit._data.design import Design
from hohkit._data.metrics import ranks_within

#: With more blocks, as of matched pairs, there is no effect for each.
MOST_NAMED_BLOCKS = 200
_MOST_EFFECTS = 20_000_000
_N_FIGURES = 10


@dataclass(frozen=True, eq=False)
class Effects:
    """Each array is features by parts: all rows first, and then each block, if they are `by_block`."""

    #: Features by parts by the figures of the core's `Effect`.
    figures: np.ndarray
    #: A class that always ranks above the other is half the ranks above it, and has an effect of 1.
    scale: float
    #: By feature, the position of the level that stands for a category, or -1, and how many were tested.
    levels: np.ndarray
    n_tests: np.ndarray

    @classmethod
    def of(
        cls,
        columns: Columns,
        values: np.ndarray,
        design: Design,
        classes: bool,
        n_jobs: int | None = 1,
        progress: bool = False,
        *,
        by_block: bool = True,
    ) -> Self:
        """Covariates among the columns are tested given the other covariates only."""
        n_features = len(columns.names)
        n_blocks = len(design.blocks or ())
        by_block = by_block and 1 < n_blocks <= min(MOST_NAMED_BLOCKS, _MOST_EFFECTS // n_features)

        def measured(table: Columns, given: Design) -> np.ndarray:
            work = table, _rows(values, given, classes) | {"by_block": by_block}
            count = len(table.names)
            parts = spread(_measure, work, count, n_jobs=n_jobs, progress=progress, label="Features")
            return np.concatenate(parts).reshape(count, -1, _N_FIGURES)

        figures, levels, n_tests = measured(columns, design), np.full(n_features, -1), np.ones(n_features)
        known = set(() if design.covariates is None else design.covariates.columns)
        own = {at for at, name in enumerate(columns.names) if name in known} if known else set()
        for at in sorted({*own, *np.flatnonzero(columns.level_counts).tolist()}):
            given = design.without_covariates({columns.names[at]}) if at in own else design
            found = measured(_as_numbers(columns.column(at), int(columns.level_counts[at])), given)
            best = int(np.argmin(np.nan_to_num(found[:, 0, 4])))
            figures[at], n_tests[at] = found[best], max(1, (found[:, 0, 1] > 0).sum())
            if count := int(columns.level_counts[at]):
                levels[at] = best if count > 2 else count - 1
        return cls(figures, 2.0 if classes else 1.0, levels, n_tests)

    def take(self, features: np.ndarray) -> Self:
        return replace(
            self, figures=self.figures[features], levels=self.levels[features], n_tests=self.n_tests[features]
        )

    @property
    def by_block(self) -> bool:
        return self.figures.shape[1] > 1

    @property
    def effect(self) -> np.ndarray:
        return np.clip(self.scale * self.figures[..., 0], -1, 1)

    @property
    def is_tested(self) -> np.ndarray:
        return self.figures[..., 1] > 0

    @property
    def log_p(self) -> np.ndarray:
        """Over all rows, it allows for the choice of a category's level."""
        logs = self.figures[..., 4].copy()
        logs[:, 0] = np.minimum(0, logs[:, 0] + np.log(self.n_tests))
        return logs

    @property
    def p_value(self) -> np.ndarray:
        return np.exp(self.log_p)

    @property
    def log2_fold_change(self) -> np.ndarray:
        return self.figures[..., 5]

    @property
    def n_rows(self) -> np.ndarray:
        return self.figures[..., 6].astype(np.int64)

    @property
    def prevalences(self) -> np.ndarray:
        """Of all rows, of the positive ones and of the rest, along the first axis."""
        return np.moveaxis(self.figures[..., 7:], -1, 0)

    @property
    def is_repeated(self) -> np.ndarray:
        """Whether each is significant in more than one block taken alone, on the side of its whole effect."""
        agrees = self.effect[:, 1:] * self.effect[:, :1] > 0
        return np.asarray((agrees & (self.p_value[:, 1:] / 2 <= 0.05)).sum(axis=1) > 1)

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The wider of two 95% intervals: the robust one, and the one that the p-value implies.

        The first is too short if a rare class never has a sparse taxon, and the second if it often does.
        """
        slope, null, robust, freedom, log_p = np.moveaxis(self.figures[..., :5], -1, 0)
        tails = np.full(slope.shape, 0.025)
        tails[:, 0] /= self.n_tests
        deviate = -special.ndtri_exp(log_p - np.log(2))
        implied = np.divide(
            np.abs(slope), deviate, out=null.copy(), where=(deviate > 0.1) & (deviate < np.inf)
        )
        # Beyond significance, the part of the variance that the effect explains is no error.
        implied *= np.sqrt(np.clip(1 - (deviate**2 - 4) / np.maximum(self.n_rows, 1), 0.25, 1))
        # Few pairs differ, and Student's quantile is slow.
        pairs, places = np.unique(np.nan_to_num(freedom, nan=1) + 1j * tails, return_inverse=True)
        student = special.stdtrit(pairs.real, pairs.imag)[places].reshape(slope.shape)
        margin = self.scale * np.maximum(-special.ndtri(tails) * implied, -student * robust)
        return np.maximum(self.effect - margin, -1), np.minimum(self.effect + margin, 1)

    def heterogeneity(self) -> tuple[np.ndarray, np.ndarray]:
        """I² and the p-value of Cochran's Q, among the blocks in which a feature can be tested."""
        slope, null, robust = np.moveaxis(np.nan_to_num(self.figures[:, 1:, :3]), -1, 0)
        tested = null > 0
        weights = tested / np.where(tested, np.maximum(null, robust), 1) ** 2
        freedom = np.where(tested.sum(axis=1) > 1, tested.sum(axis=1) - 1, np.nan)
        mean = (weights * slope).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
        q = (weights * (slope - mean[:, None]) ** 2).sum(axis=1)
        return 1 - freedom / np.maximum(q, freedom), special.chdtrc(freedom, q)


def _rows(values: np.ndarray, design: Design, classes: bool) -> dict[str, Any]:
    """For the core. A number is ranked within blocks, as the features are."""
    blocks = np.zeros(len(values), np.uint32) if design.blocks is None else design.blocks.codes
    response = values if classes else (ranks_within(values, blocks) - 0.5) / np.bincount(blocks)[blocks]
    return {"adjusted": vars(Adjusted.of(response, design)), "response": response, "blocks": blocks}


def _measure(work: tuple[Columns, dict[str, Any]], start: int, stop: int, runner: Runner) -> np.ndarray:
    return _core.rank_effects(*work, start, stop, runner)


def _as_numbers(column: np.ndarray, n_levels: int) -> Columns:
    """The column itself, or an indicator for each of three or more levels. A gap is at none of them."""
    if n_levels <= 2:
        return Columns(Schema((0,)), column[:, None])
    rows = np.flatnonzero(column >= 0)
    cells = sparse.csc_array(
        (np.ones(len(rows)), (rows, column[rows].astype(np.intp))), (len(column), n_levels)
    )
    return Columns(Schema(tuple(range(n_levels))), cells)
