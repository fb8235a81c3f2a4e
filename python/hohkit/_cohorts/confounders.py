"""How well each thing that is known about the samples predicts the response on its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import seed_of
from hohkit._data.adjustment import rank_scores
from hohkit._data.columns import Columns, ColumnType, Schema, as_frame
from hohkit._data.design import Design
from hohkit._data.metrics import auc, r2
from hohkit._data.pairing import paired
from hohkit._data.roles import find_design
from hohkit._explain.outcome import Outcome

from .effects import Effects
from .samples import Samples
from .scoring import metric_of

_FOLDS, _MOST_BINS, _MOST_LEVELS = 5, 10, 200


def confounding(
    metadata: Any,
    y: Any,
    groups: Any = None,
    blocks: Any = None,
    *,
    positive: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Score how well each column of the metadata alone predicts the response.

    A column that does so, and that also shapes the features, can pass its effect off as theirs.

    Parameters
    ----------
    metadata : DataFrame
        The response's own column and columns of identifiers are passed over.
    y : array-like
        Classes or numbers.
    groups, blocks : array-like, str or False, optional
        As for `associations`. They may name columns of `metadata`, and are looked for there unless False.
    positive : label, optional
    random_state : int, Generator or None, default 0
        Deals the five folds, which keep groups whole.

    Returns
    -------
    DataFrame
        The best first: each `column`, the `n` rows that have it, its held-out `auc` or `r2`, and a `p_value`
        that allows for the number of columns. With blocks, `within_blocks` and `p_within_blocks` compare rows
        only within one.
    """
    table = as_frame(metadata, "metadata")
    y = paired(table, y, "y", len(table))
    outcome, values = Outcome.of(y, None, None, positive)
    design = find_design(
        table, pd.Series(values, name=y.name), groups, blocks, False, metadata=table, in_predictors=False
    )
    return _scored(table, y, outcome, values, design, seed_of(random_state))


def confounding_of(samples: Samples, seed: int) -> pd.DataFrame:
    """For the metadata, the blocks and the covariates."""
    design = samples.design
    tables = [
        table.reset_index(drop=True) for table in (samples.metadata, design.covariates) if table is not None
    ]
    table = pd.concat([pd.DataFrame(index=range(len(samples.y))), *tables], axis=1)
    if design.blocks and design.blocks.name not in table:
        table[design.blocks.name] = pd.Categorical(design.blocks.codes)
    return _scored(table, samples.y, samples.outcome, samples.values, design, seed)


def _scored(
    table: pd.DataFrame, y: pd.Series, outcome: Outcome, values: np.ndarray, design: Design, seed: int
) -> pd.DataFrame:
    classes, groups, blocks = bool(outcome.labels), design.groups, design.blocks
    units = np.arange(len(values)) if groups is None else groups.codes
    folds = (np.random.default_rng(seed).permutation(units.max() + 1) % _FOLDS)[units]
    settings = {metric_of(classes): None} | ({"within_blocks": blocks} if blocks and len(blocks) > 1 else {})
    rows, tested = [], list[np.ndarray]()
    for name, column in table.loc[:, ~table.columns.duplicated()].items():
        is_response = name == y.name or (
            y.name not in table and column.astype(object).equals(y.astype(object).set_axis(column.index))
        )
        if (
            is_response
            or (groups and name in groups.columns)
            or (read := _read(column, blocks and name in blocks.columns)) is None
        ):
            continue
        scores = {
            key: _held_out(*read, values, classes, folds, within and within.codes)
            for key, within in settings.items()
        }
        rows.append({"column": name, "n": int(column.notna().sum()), **scores})
        tested += read
    found = pd.DataFrame(rows, columns=["column", "n", *settings])
    for key, within in zip(("p_value", "p_within_blocks"), settings.values(), strict=False):
        given = replace(design, blocks=within, covariates=None, set_aside=None)
        found[key] = _p_values(tested, values, given, classes) if rows else np.nan
    return found.sort_values(metric_of(classes), ascending=False, kind="stable", ignore_index=True)


def _read(column: pd.Series, is_block: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Its levels or bins, with one for gaps, and its ranks if it has an order. None if it cannot predict."""
    ranks = np.full(len(column), np.nan)
    if column.dtype.kind in "iufmM" and not is_block:
        ranks = rank_scores(ColumnType.of(column).encode(column))
        bins = np.clip(column.notna().sum() // 25, 2, _MOST_BINS)
        labels = ranks if column.nunique() <= bins else np.ceil(ranks * bins)
    else:
        labels = column.astype(str).where(column.notna())
    codes = pd.factorize(labels, use_na_sentinel=False)[0]
    return (codes, ranks) if 0 < codes.max() < min(len(codes) / 2, _MOST_LEVELS) else None


def _held_out(
    codes: np.ndarray, ranks: np.ndarray, values: np.ndarray, classes: bool, folds: np.ndarray, blocks: Any
) -> float:
    """The better of two learners: each level's mean, and a line through the ranks."""
    strata = np.zeros(len(values), np.intp) if blocks is None else blocks.astype(np.intp)
    ranks = np.nan_to_num(ranks, nan=0.5)
    target, ranks = (
        part - (np.bincount(strata, part) / np.bincount(strata))[strata] for part in (values, ranks)
    )
    if (codes == codes[np.unique(strata, return_index=True)[1]][strata]).all():
        return np.nan
    predicted = np.zeros((2, len(values)))
    for fold in range(_FOLDS):
        train, test = folds != fold, folds == fold
        means = np.bincount(codes, target * train) / (np.bincount(codes, train) + 1)
        slope = ranks[train] @ target[train] / (ranks[train] @ ranks[train] or 1)
        predicted[:, test] = means[codes[test]], slope * ranks[test]
    # Within a fold, since a fold that is rich in one class leaves the others poor in it.
    learners = predicted[: 1 + bool(np.ptp(ranks) > 0)]
    return max(
        auc(values == 1, own, strata * _FOLDS + folds) if classes else r2(target, own) for own in learners
    )


def _p_values(columns: list[np.ndarray], values: np.ndarray, design: Design, classes: bool) -> np.ndarray:
    """`columns` holds each one's levels and then its ranks."""
    types = {
        at: ColumnType("category", tuple(range(columns[at].max() + 1))) for at in range(0, len(columns), 2)
    }
    table = Columns(
        Schema(tuple(range(len(columns))), types=types), np.column_stack(columns).astype(np.float64)
    )
    effects = Effects.of(table, values, design, classes, by_block=False)
    least = np.nan_to_num(effects.p_value[:, 0], nan=1).reshape(-1, 2).min(axis=1)
    tests = effects.is_tested[:, 0].reshape(-1, 2).sum(axis=1)
    return np.where(tests > 0, np.minimum(1, least * tests * (tests > 0).sum()), np.nan)
