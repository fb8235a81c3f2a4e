"""Everything that trees and forests learn from, checked and ready for the core."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_choice
from hohkit._data.adjustment import Adjusted, needs_regression
from hohkit._data.columns import Columns, ColumnType, as_series
from hohkit._data.design import Design
from hohkit._data.pairing import metadata_of, require_same_order
from hohkit._data.roles import find_design

from .response import Response

_LARGEST_TOTAL_FREQUENCY = 1e15


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of positive weight. Importance weights have mean 1; blocks and groups are numbered from 0."""

    columns: Columns
    response: Response
    ranked: np.ndarray
    weights: np.ndarray | None
    weights_are_frequencies: bool
    blocks: np.ndarray | None
    groups: np.ndarray | None
    #: Which of the caller's rows these are.
    kept: np.ndarray
    #: What tests take for the response's scores, where covariates or blocks had to be regressed out.
    residuals: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        columns: Columns,
        response: Response,
        scores: str = "rank",
        sample_weight: Any = None,
        *,
        weighting: str = "importance",
        design: Design | None = None,
    ) -> Self:
        require_choice("scores", scores, ("rank", "raw"))
        require_choice("weighting", weighting, ("importance", "counts"))
        design = design or Design()
        weights = None if sample_weight is None else _weights(sample_weight, columns.n_rows)
        kept = np.ones(columns.n_rows, bool) if weights is None else weights > 0
        if weights is not None and not kept.all():
            columns, response, weights = columns.take(kept), response.take(kept), weights[kept]
            design = design.take(kept)

        counts = weighting == "counts"
        if weights is not None and counts:
            _require_counts(weights, design)
        elif weights is not None:
            weights = np.maximum(weights / weights.max(), 1e-30)
            weights /= weights.mean()
        if weights is not None and (weights == 1).all():
            weights = None

        ranked = np.full(len(columns.names), scores == "rank")
        ranked[[j for j, type_ in columns.schema.types.items() if type_.kind == "ordered"]] = False
        blocks, groups = (None if part is None else part.codes for part in (design.blocks, design.groups))
        residuals = None
        if needs_regression(design):
            plain = response.scores(weights)
            matrix = np.eye(plain[1])[plain[0], 1:] if isinstance(plain, tuple) else plain
            adjusted = Adjusted.of(matrix, design)
            residuals, blocks = np.ascontiguousarray(adjusted.scores), adjusted.strata
        if design.groups and (unstated := design.groups.unstated).sum() > 1:
            # Rows of unknown groups can be compared neither as one group's nor as many. Alone in a block,
            # a row is compared with none.
            codes = np.where(unstated, ~np.arange(len(unstated)), 0 if blocks is None else blocks.astype(int))
            blocks = pd.factorize(codes)[0].astype(np.uint32)
        return cls(columns, response, ranked, weights, counts, blocks, groups, kept, residuals)

    @property
    def response_scores(self) -> tuple[np.ndarray, int] | np.ndarray:
        return self.response.scores(self.weights) if self.residuals is None else self.residuals


def design_of(X: Any, y: Any, response: Response, sample_weight: Any, *roles: Any) -> Design:
    """An estimator's groups, blocks and covariates. Those that are None are looked for in X's metadata."""
    require_same_order(X, y, "y")
    require_same_order(X, sample_weight, "sample_weight")
    if metadata_of(X) is None:
        return Design.of(X, len(response.values), *roles)
    design = find_design(X, response.first_column(), *roles, in_predictors=False)
    if design.guessed:
        # An estimator has no headline to say it in.
        warnings.warn(" ".join([design.sentence(), *design.notes()]), stacklevel=3)
    return design


def _require_counts(weights: np.ndarray, design: Design) -> None:
    if (weights % 1).any():
        examples = listing(weights[weights % 1 > 0], 3)
        raise ValueError(f"With weighting='counts' the weights must be whole numbers, not {examples}.")
    if weights.sum() > _LARGEST_TOTAL_FREQUENCY:
        raise ValueError(f"Weights that count rows may sum to {_LARGEST_TOTAL_FREQUENCY:g} at most.")
    if (design.groups or design.covariates is not None) and (weights != 1).any():
        raise ValueError(
            "Weights that count rows go with neither groups nor covariates. Repeat the rows instead."
        )


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    series = as_series(sample_weight, "sample_weight", n_rows)
    name = "sample_weight" if series.name == "sample_weight" else f"The weight column {series.name!r}"
    if ColumnType.of(series).kind not in ("number", "boolean"):
        raise TypeError(f"{name} must hold numbers.")
    weights = np.array(series.to_numpy(np.float64, na_value=np.nan))
    for problem, rows in (
        ("missing", np.isnan(weights)),
        ("infinite", np.isinf(weights)),
        ("negative", weights < 0),
    ):
        if rows.any():
            raise ValueError(f"{name} is {problem} in {rows.sum():,} rows. Weights must be zero or more.")
    if not weights.any():
        raise ValueError(f"{name} is zero in every row. At least one weight must be non-zero.")
    return weights
