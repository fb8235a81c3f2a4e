"""Scores of predictions. With strata, rows are only compared within one."""

import numpy as np


def ranks_within(scores: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Mid-ranks from 1, in each stratum apart."""
    order = np.lexsort((scores, strata))
    scores, strata = scores[order], strata[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (scores[1:] != scores[:-1]) | (strata[1:] != strata[:-1])
    starts = np.flatnonzero(is_first)
    ties, ranks = np.diff(starts, append=len(order)), np.empty(len(order))
    ranks[order] = np.repeat(starts + (ties + 1) / 2, ties) - strata.searchsorted(strata)
    return ranks


def auc(is_positive: np.ndarray, scores: np.ndarray, strata: np.ndarray | None = None) -> float:
    """The share of pairs of a positive and another row in which the positive scores higher, or NaN."""
    strata = np.zeros(len(scores), np.intp) if strata is None else strata
    ranks = ranks_within(scores, strata)
    positives = np.bincount(strata, is_positive)
    pairs = positives @ (np.bincount(strata) - positives)
    return float((ranks @ is_positive - positives @ (positives + 1) / 2) / pairs) if pairs else np.nan


def r2(
    actual: np.ndarray, predicted: np.ndarray, strata: np.ndarray | None = None, mean: float | None = None
) -> float:
    """The share of the squares around `mean` that is explained. An error that a stratum shares is none."""
    errors, spread = actual - predicted, actual - (actual.mean() if mean is None else mean)
    if strata is not None:
        sizes = np.maximum(np.bincount(strata), 1)
        errors, spread = (part - (np.bincount(strata, part) / sizes)[strata] for part in (errors, spread))
    return float(1 - errors @ errors / total) if (total := spread @ spread) > 0 else np.nan


def brier(labels: np.ndarray, chances: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Half the summed squared error of rows by classes of chances, which for two is the usual score."""
    return float(np.average(brier_by_row(labels, chances), weights=weights))


def brier_by_row(labels: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return ((chances - (labels[:, None] == np.arange(chances.shape[1]))) ** 2).sum(axis=1) / 2
