"""Everything that trees and forests learn from, checked and ready for the core."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._checks import require_choice
from hohkit._columns import Columns, ColumnType, as_series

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

    @classmethod
    def of(
        cls,
        columns: Columns,
        response: Response,
        scores: str = "rank",
        sample_weight: Any = None,
        *,
        importance: bool = False,
        blocks: Any = None,
        groups: Any = None,
    ) -> Self:
        """Whole-number weights are frequencies, unless `importance` says otherwise or there are groups."""
        require_choice("scores", scores, ("rank", "raw"))
        n_rows = columns.n_rows
        weights = None if sample_weight is None else _weights(sample_weight, n_rows)
        kept = np.ones(n_rows, bool) if weights is None else weights > 0
        if weights is not None and not kept.all():
            columns, response, weights = columns.take(kept), response.take(kept), weights[kept]

        frequencies = (
            not importance and groups is None and (weights is None or bool((weights % 1 == 0).all()))
        )
        if weights is not None and not frequencies:
            weights = np.maximum(weights / weights.max(), 1e-30)
            weights /= weights.mean()
        if weights is not None and weights.sum() > _LARGEST_TOTAL_FREQUENCY:
            raise ValueError(
                f"Whole-number weights count rows, and may sum to {_LARGEST_TOTAL_FREQUENCY:g} at most."
            )
        if weights is not None and (weights == 1).all():
            weights = None

        ranked = np.full(len(columns.names), scores == "rank")
        ranked[[j for j, type_ in columns.schema.types.items() if type_.kind == "ordered"]] = False
        codes = _codes(blocks, "blocks", kept), _codes(groups, "groups", kept)
        return cls(columns, response, ranked, weights, frequencies, *codes, kept)

    @property
    def response_scores(self) -> tuple[np.ndarray, int] | np.ndarray:
        return self.response.scores(self.weights)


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


def _codes(labels: Any, name: str, kept: np.ndarray) -> np.ndarray | None:
    if labels is None:
        return None
    series = as_series(labels, name, len(kept))
    codes = pd.factorize(series[kept])[0]
    if (codes < 0).any():
        source = name if series.name == name else f"{name} (column {series.name!r})"
        raise ValueError(f"{source} is missing in {(codes < 0).sum():,} rows. Give every row a label.")
    return codes.astype(np.uint32)
