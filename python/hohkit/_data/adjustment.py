"""Turns blocks and covariates into what the core's tests take: residual scores, and strata."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hohkit._data.columns import ColumnType

from .design import Design, Partition
from .spelling import respelled

_MOST_CELLS = 200_000_000
_UNITS_PER_TERM = 25
_MOST_PIECES = 5
_SMALLEST_STRATUM = 10


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A response without what its blocks and covariates predict.

    The regression removes the trend. The strata, which are blocks cut by the fitted value, remove what it
    misses and hold rows of like variance together. A group lies in one stratum.
    """

    scores: np.ndarray
    strata: np.ndarray | None
    groups: np.ndarray | None

    @classmethod
    def of(cls, scores: np.ndarray, design: Design) -> Self:
        """`scores` is a vector, or a matrix with a column for each class or number."""
        groups, blocks = design.groups, design.blocks
        group_codes = None if groups is None else groups.codes
        if design.set_aside is not None and design.covariates is not None:
            # Those rows have no residual, and a stratum to themselves.
            kept = np.flatnonzero(~design.set_aside)
            residuals, strata = np.zeros_like(scores), np.zeros(len(scores), np.uint32)
            if len(kept):
                rest = cls.of(scores[kept], replace(design.take(kept), set_aside=None))
                residuals[kept], strata[kept] = rest.scores, 1 if rest.strata is None else rest.strata + 1
            return cls(residuals, strata, group_codes)
        if not needs_regression(design):
            return cls(scores, None if blocks is None else blocks.codes, group_codes)
        crossing = bool(groups and blocks and not groups.lies_within(blocks))
        units = groups or Partition("rows", np.arange(len(scores), dtype=np.uint32), (None,) * len(scores))
        terms = [] if design.covariates is None else _terms(design.covariates, len(units))
        if blocks and crossing:
            terms.append(_indicators(blocks))
        outer = blocks if blocks and not crossing else Partition("", np.zeros_like(units.codes), (None,))
        outer = outer.take(units.first_rows)

        # Between units and within them apart: a covariate's effect may differ, as does its precision.
        values, matrix = scores.reshape(len(scores), -1), np.column_stack(terms)
        means, term_means = units.means(values), units.means(matrix)
        between = _residuals(_centred(means, outer), _centred(term_means, outer))
        residuals = between[units.codes]
        if units.repeats:
            residuals += _residuals(_centred(values, units), _centred(matrix, units))
        residuals[np.abs(residuals) < 1e-9 * values.std(axis=0)] = 0
        strata = _cut(outer, _centred(means, outer) - between)[units.codes]
        return cls(residuals.reshape(scores.shape), strata, group_codes)

    def take(self, rows: np.ndarray) -> Self:
        strata, groups = (None if codes is None else codes[rows] for codes in (self.strata, self.groups))
        return type(self)(self.scores[rows], strata, groups)


def needs_regression(design: Design) -> bool:
    """Otherwise, comparing the rows or groups of each block is all that it takes."""
    groups, blocks = design.groups, design.blocks
    return design.covariates is not None or bool(groups and blocks and not groups.lies_within(blocks))


def fixed_terms(design: Design) -> np.ndarray:
    """Rows by terms: what a regression on the blocks and covariates takes. There must be one of the two."""
    terms = [_indicators(design.blocks)] if design.blocks else []
    if design.covariates is not None:
        terms += _terms(design.covariates, len(design.groups or design.covariates))
    return np.column_stack(terms)


def _terms(covariates: pd.DataFrame, n_units: int) -> list[np.ndarray]:
    """Indicators of levels, and a broken line through each number. A gap has a term of its own."""
    pieces = int(np.clip(n_units // (_UNITS_PER_TERM * covariates.shape[1]), 1, _MOST_PIECES))
    terms = []
    for name, column in covariates.items():
        type_ = ColumnType.of(column := respelled(column))
        values = type_.encode(column)
        known = ~np.isnan(values)
        if np.isinf(values).any():
            raise ValueError(f"The covariate {name!r} contains infinity.")
        if type_.levels or not known.any():
            levels = Partition(name, np.where(known, values + 1, 0).astype(int), (None, *type_.levels))
            if len(levels := levels.take(slice(None))) > max(2, n_units / 2):
                raise ValueError(
                    f"The covariate {name!r} has {len(levels):,} levels among {n_units:,} units, which "
                    "leaves nothing to compare. If it names units or sites, pass it as groups= or blocks=."
                )
            terms.append(_indicators(levels))
            continue
        values = np.where(known, values, np.median(values[known])) / (np.abs(values[known]).max() or 1)
        knots = np.unique(np.quantile(values[known], np.arange(pieces) / pieces))
        terms += [np.maximum(values[:, None] - knots, 0), ~known]
    return terms


def _indicators(partition: Partition) -> np.ndarray:
    if len(partition) * len(partition.codes) > _MOST_CELLS:
        raise ValueError(
            f"Adjusting {len(partition.codes):,} rows for the {len(partition):,} values of "
            f"{partition.name!r} is past the limit of {_MOST_CELLS:,} for their product. Merge the rare ones."
        )
    return (partition.codes[:, None] == np.arange(len(partition))).astype(np.float64)


def _centred(values: np.ndarray, partition: Partition) -> np.ndarray:
    # From each part's first row, so that equal values become exactly zero.
    shifted = values - values[partition.first_rows][partition.codes]
    return shifted - partition.means(shifted)[partition.codes]


def _residuals(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(terms, axis=0)
    terms = terms[:, lengths > 1e-12] / lengths[lengths > 1e-12]
    return values - terms @ np.linalg.lstsq(terms, values, rcond=1e-9)[0]


def _cut(blocks: Partition, fitted: np.ndarray) -> np.ndarray:
    """Cuts each block into the cube root of its size, by the leading direction of the fitted values."""
    leading = fitted @ np.linalg.eigh(fitted.T @ fitted)[1][:, -1]
    # Rounding must not part units whose covariates are equal.
    leading = np.round(leading / (np.abs(leading).max() or 1), 9)
    sizes = blocks.sizes[blocks.codes]
    counts = np.maximum(1, np.minimum(np.cbrt(sizes), sizes / _SMALLEST_STRATUM).astype(np.int64))
    below = pd.Series(leading).groupby(blocks.codes).rank().to_numpy() - 0.5
    bins = (below / sizes * counts).astype(np.int64)
    return pd.factorize(blocks.codes * counts.max() + bins)[0].astype(np.uint32)


def rank_scores(values: np.ndarray) -> np.ndarray:
    """Mid-ranks, between 0 and 1."""
    return pd.Series(values).rank(pct=True).to_numpy(np.float64)
