"""What covariates can and cannot be adjusted for: those with gaps, and those that tell the response."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._base.words import counted, series

from .adjustment import Adjusted, rank_scores
from .columns import ColumnType
from .design import Design
from .spelling import respelled

_LEVEL = 0.05
# A block that knows a covariate in fewer of its rows does not record it.
_LEAST_RECORDED = 0.25
_MOST_LEVELS_TESTED = 20


@dataclass(frozen=True, eq=False)
class Gaps:
    """What is done about the gaps of covariates.

    Taking a gap as one more level leaves its rows confounded. So where a covariate goes with the response,
    tests pass over the rows that lack it. Blocks that never record it would be lost whole, and stay.
    """

    design: Design
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @classmethod
    def of(cls, design: Design, values: np.ndarray) -> Self:
        if design.covariates is None:
            return cls(design)
        blocks = np.zeros(len(values), np.intp) if design.blocks is None else design.blocks.codes
        aside, notes, cautions = np.zeros(len(values), bool), [], []
        for name, column in design.covariates.items():
            if not (gaps := column.isna().to_numpy()).any():
                continue
            if not _goes_with(column, values, design):
                notes.append(f"A missing {name} counts as one more level, in {counted(gaps.sum(), 'row')}.")
                continue
            recorded = np.bincount(blocks, ~gaps) >= _LEAST_RECORDED * np.bincount(blocks)
            if count := (gaps & recorded[blocks]).sum():
                aside |= gaps & recorded[blocks]
                notes.append(f"Tests pass over {counted(count, 'row')} with no {name}, which could confound.")
            if count := (gaps & ~recorded[blocks]).sum():
                lacking = (
                    [design.blocks.labels[at] for at in np.flatnonzero(~recorded)] if design.blocks else []
                )
                where = f" (of {series(lacking)})" if 0 < len(lacking) <= 3 else ""
                cautions.append(
                    f"{name} goes with the response, but is not known for {counted(count, 'row')}{where}. "
                    "There, findings are not adjusted for it."
                )
        return cls(replace(design, set_aside=aside if aside.any() else None), tuple(notes), tuple(cautions))


def require_comparable(
    design: Design, values: np.ndarray, response: object, predictors: Collection[Hashable]
) -> list[str]:
    """Refuse a design that leaves no two rows with different responses to compare.

    A covariate among the `predictors` that does so is a finding itself, and gets a caution instead.
    """
    cautions = []
    if design.groups and len(design.groups) == 1:
        raise ValueError(f"All rows have the same {design.groups.name!r}, and one unit can show nothing.")
    if design.blocks and _is_constant_within(values, design.blocks.codes):
        raise ValueError(
            f"The response {response!r} never varies within a value of {design.blocks.name!r}, so its effect "
            "cannot be told from theirs. If those are many units that were sampled, name them with groups=. "
            "To compare across them all the same, use blocks=False."
        )
    for name, column in () if design.covariates is None else design.covariates.items():
        encoded, n_levels = _encoded(column)
        if not (known := ~np.isnan(encoded)).any():
            raise ValueError(f"The covariate {name!r} is missing in every row, and so adjusts nothing.")
        own, outcome = encoded[known], values[known]
        if known.mean() < 0.9 or not np.ptp(outcome) or n_levels > len(own) / 2:
            continue
        steps = np.diff(outcome[np.argsort(own, kind="stable")])
        if _is_constant_within(outcome, own) and (n_levels or (steps >= 0).all() or (steps <= 0).all()):
            problem = (
                f"The covariate {name!r} tells the response {response!r} exactly, so nothing is left to "
                "compare given it."
            )
            if name not in predictors:
                raise ValueError(f"{problem} Name others with covariates=, or use covariates=False.")
            cautions.append(f"{problem} If it only restates the response, leave it out.")
    return cautions


def _is_constant_within(values: np.ndarray, labels: np.ndarray) -> bool:
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return bool((values == values[first][codes]).all())


def _encoded(column: pd.Series) -> tuple[np.ndarray, int]:
    """Its numbers, and how many levels they stand for."""
    type_ = ColumnType.of(column := respelled(column))
    return type_.encode(column), len(type_.levels)


def _goes_with(column: pd.Series, values: np.ndarray, design: Design) -> bool:
    encoded, n_levels = _encoded(column)
    known = ~np.isnan(encoded)
    commonest = pd.Series(encoded).value_counts().index[:_MOST_LEVELS_TESTED]
    scores = [encoded == level for level in commonest] if n_levels > 2 else [rank_scores(encoded)]
    response = vars(Adjusted.of(rank_scores(values), replace(design, covariates=None)))
    # Either way round, since a feature without a test gets 1 in both.
    tails = [
        _core.p_rises_with(response, np.where(known, sign * score, np.nan), Runner())
        for score in scores
        for sign in (1.0, -1.0)
    ]
    return min(tails) * len(tails) <= _LEVEL
