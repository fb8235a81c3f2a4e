"""The score of held-out predictions, with its interval and its curve."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hohkit._data.metrics import r2, ranks_within

_MOST_POINTS, _BINS = 200, 10
_SMALL_CLASS = 15


def metric_of(classes: bool) -> str:
    return "auc" if classes else "r2"


def score(
    actual: np.ndarray,
    predicted: np.ndarray,
    classes: bool,
    units: np.ndarray,
    strata: np.ndarray | None = None,
) -> dict[str, Any]:
    """`n`, the AUC or R² among the rows that have a prediction, and its 95% interval over the `units`."""
    known = ~np.isnan(predicted)
    n_positive, actual, predicted = int(actual.sum()) if classes else 0, actual[known], predicted[known]
    units = pd.factorize(units[known])[0]
    codes = np.zeros(len(actual), np.intp) if strata is None else pd.factorize(strata[known])[0]
    if classes:
        area, low, high = _auc(actual == 1, predicted, units, codes)
        return {"n": len(known), "auc": area, "low": low, "high": high, "n_positive": n_positive}
    share, low, high = _r2(actual, predicted, units, None if strata is None else codes)
    within = r2(actual, predicted, codes) if len(actual) else np.nan
    return {"n": len(known), "r2": share, "low": low, "high": high, "r2_recentred": within}


def _auc(
    positive: np.ndarray, scores: np.ndarray, units: np.ndarray, strata: np.ndarray
) -> tuple[float, ...]:
    """DeLong's variance, summed by unit after Obuchowski, in Wilson's interval."""
    sides = 2 * strata + positive
    rivals = np.bincount(sides, minlength=2 * strata.max(initial=0) + 2)[sides ^ 1]
    if not (pairs := rivals[positive].sum()):
        return np.nan, np.nan, np.nan
    below = ranks_within(scores, strata) - ranks_within(scores, sides)
    area = below[positive].sum() / pairs
    influences = (np.where(positive, below, rivals - below) - area * rivals) / pairs
    counts = [len(np.unique(units[positive == side])) for side in (False, True)]
    corrections = np.sqrt([count / max(count - 1, 1) for count in counts])[positive.astype(np.intp)]
    variance = np.sum(np.bincount(units, influences * corrections) ** 2)
    # The AUC counts as a share of so many trials. A small class or perfect ranks hide the variance, so
    # Newcombe's formula, which needs only the numbers of units, is a limit.
    shape = (1 - area) / (2 - area) + area / (1 + area)
    trials = counts[0] * counts[1] / (1 + (sum(counts) / 2 - 1) * shape)
    if variance > 1e-20:
        trials = min(area * (1 - area) / variance, trials * max(1, min(counts) / _SMALL_CLASS))
    pull = special.stdtrit(max(sum(counts) - 2, 1), 0.975) ** 2 / trials
    margin = np.sqrt(pull * area * (1 - area) + pull**2 / 4)
    low, high = (area + pull / 2 + np.array([-margin, margin])) / (1 + pull)
    return area, max(0, min(low, area)), min(1, max(high, area))


def _r2(
    actual: np.ndarray, predicted: np.ndarray, units: np.ndarray, strata: np.ndarray | None
) -> tuple[float, ...]:
    """By the delta method, on the logarithm of the share that is not explained."""
    if not len(actual) or np.isnan(share := r2(actual, predicted, strata)):
        return np.nan, np.nan, np.nan
    if share == 1 or (count := units.max() + 1) < 3:
        return (1.0, 1.0, 1.0) if share == 1 else (share, np.nan, np.nan)
    errors, spread = actual - predicted, actual - actual.mean()
    if strata is not None:
        errors, spread = (
            part - (np.bincount(strata, part) / np.bincount(strata))[strata] for part in (errors, spread)
        )
    influences = np.bincount(units, errors**2 / (errors @ errors) - spread**2 / (spread @ spread))
    margin = special.stdtrit(count - 2, 0.975) * np.sqrt(influences @ influences * count / (count - 2))
    return share, 1 - (1 - share) * np.exp(margin), 1 - (1 - share) * np.exp(-margin)


def curve(actual: np.ndarray, predicted: np.ndarray, classes: bool) -> dict[str, np.ndarray]:
    """The ROC curve, or for a number the means of ten equal parts of the rows, by their prediction."""
    order = np.argsort(-predicted, kind="stable")[: (~np.isnan(predicted)).sum()]
    actual, predicted = actual[order], predicted[order]
    if not classes:
        parts = (np.arange(len(order)) * np.clip(len(order) // 5, 1, _BINS) // max(len(order), 1))[::-1]
        means = [np.bincount(parts, values) / np.bincount(parts) for values in (predicted, actual)]
        return {"predicted": means[0], "observed": means[1]}
    rates = np.zeros((2, 0))
    if 0 < actual.sum() < len(actual):
        ends = np.flatnonzero(np.append(predicted[1:] != predicted[:-1], True))
        ends = ends[::-1][:: -(-len(ends) // _MOST_POINTS)][::-1]
        rates = np.array([np.append(0, np.cumsum(side)[ends] / side.sum()) for side in (1 - actual, actual)])
    return {"false_positive_rate": rates[0], "true_positive_rate": rates[1]}
