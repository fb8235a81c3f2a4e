"""Whether decisions hold in each cohort, and in new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.columns import Columns, Schema
from hohkit._data.design import Design
from hohkit._explain import Explanation
from hohkit._explain.outcome import Outcome

from ..effects import Effects

HOLDS, SAME_WAY, NOT, UNTESTED = "holds", "same way", "does not hold", "cannot tell"
_MOST_DECISIONS, _MOST_CELLS = 1000, 20_000_000
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Checked:
    """The leading decisions on some rows."""

    #: Their positions in `decisions`, and rows by those: whether each covers the row.
    decisions: np.ndarray
    covered: np.ndarray
    effects: Effects
    values: np.ndarray
    design: Design

    @classmethod
    def of(
        cls,
        found: Explanation,
        X: Any,
        values: np.ndarray,
        design: Design,
        decisions: np.ndarray | None = None,
    ) -> Self:
        if decisions is None:
            decisions = np.array(found.distinct[: min(_MOST_DECISIONS, _MOST_CELLS // len(values) or 1)])
        covered = found.covers(X, decisions)
        columns = Columns(Schema(tuple(range(len(decisions)))), covered.astype(np.float64))
        classes = found.positive is not None
        effects = Effects.of(columns, values, design, classes)
        # A decision about a covariate cannot hold given it.
        known = set(() if design.covariates is None else design.covariates.columns)
        named = [
            known.intersection(name for name, _ in rule) for rule in found.decisions["conditions"][decisions]
        ]
        if any(named):
            freed = Effects.of(columns, values, design.without_covariates(set().union(*named)), classes)
            own = np.array(list(map(bool, named)))
            effects.figures[own] = freed.figures[own]
        return cls(decisions, covered, effects, values, design)

    @property
    def directions(self) -> np.ndarray:
        return np.sign(self.effects.effect[:, 0])

    def table(self, outcome: Outcome, directions: np.ndarray, label: Any = None) -> pd.DataFrame:
        """For each block, or with a `label` for all rows."""
        blocks, parts = self.design.blocks, slice(1, None) if label is None else slice(1)
        labels: Sequence[Any] = [label]
        codes = np.zeros(len(self.values), np.intp)
        if label is None and blocks:
            labels, codes = blocks.labels, blocks.codes
        # Decisions by cohorts: the rows inside, and the sums of their responses.
        counts = np.array([np.bincount(codes, inside) for inside in self.covered.T])
        sums = np.array([np.bincount(codes, inside * self.values) for inside in self.covered.T])
        with np.errstate(invalid="ignore", divide="ignore"):
            inside, outside = (
                sums / counts,
                (np.bincount(codes, self.values) - sums) / (np.bincount(codes) - counts),
            )
        outside[np.bincount(codes) == counts] = np.nan
        tested, agrees = (
            self.effects.is_tested[:, parts],
            self.effects.effect[:, parts] * directions[:, None] > 0,
        )
        halves = self.effects.p_value[:, parts] / 2
        p_values = np.where(tested, np.where(agrees, halves, 1 - halves), np.nan)
        holds = p_values <= _LEVEL
        return pd.DataFrame(
            {
                "decision": np.repeat(self.decisions, len(labels)),
                "cohort": pd.Series(list(labels) * len(self.decisions), dtype=object),
                "n": counts.ravel().astype(np.int64),
                "prediction": outcome.centre + outcome.scale * inside.ravel(),
                "otherwise": outcome.centre + outcome.scale * outside.ravel(),
                "p_value": p_values.ravel(),
                "holds": holds.ravel(),
                "verdict": np.select(
                    [holds, tested & agrees, tested], [HOLDS, SAME_WAY, NOT], UNTESTED
                ).ravel(),
            }
        )
