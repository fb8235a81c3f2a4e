"""Scores of held-out predictions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from hohkit._data.design import Partition
from hohkit._data.metrics import auc

from .learners import LEARNERS
from .thresholds import rates

FIXED, BEST = "fixed", "best in training"

_BOYCE_WIDTH, _BOYCE_WINDOWS = 0.1, 101


def scorable_folds(predictions: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The folds that hold both classes."""
    return (fold for _, fold in predictions.groupby("fold") if fold["present"].nunique() == 2)


def fold_areas(predictions: pd.DataFrame) -> pd.DataFrame:
    """The AUC of each model in each fold that can be scored."""
    models = [name for name in LEARNERS if name in predictions]
    return pd.DataFrame(
        {name: auc(fold["present"].to_numpy(), fold[name].to_numpy()) for name in models}
        for fold in scorable_folds(predictions)
    )


def roc_curves(predictions: pd.DataFrame) -> pd.DataFrame:
    """Each model's sensitivity along 1 − specificity, averaged over folds."""
    grid, folds = np.linspace(0, 1, 401), list(scorable_folds(predictions))
    curves = {
        name: np.mean(
            [np.interp(grid, *roc_curve(fold["present"], fold[name])[:2]) for fold in folds], axis=0
        )
        for name in LEARNERS
        if name in predictions
    }
    return pd.DataFrame(curves, grid)


def score_table(
    predictions: pd.DataFrame,
    best_thresholds: dict[str, list[float]],
    units: Partition | None,
    has_background: bool,
) -> pd.DataFrame:
    """Every model at 0.5, and those with `best_thresholds` also at each fold's own."""
    present, folds = predictions["present"].to_numpy(), list(scorable_folds(predictions))
    if not folds:
        raise ValueError("No set of held-out sites has both presences and absences, so none can be scored.")
    rows = []
    for model, areas in fold_areas(predictions).items():
        # A few folds can agree by luck, so the error is never below what the number of sites allows.
        error = np.fmax(areas.sem(), _delong_error(predictions["present"], predictions[model], units))
        scores = predictions[model].to_numpy()
        rules = {FIXED: np.full(predictions["fold"].max() + 1, 0.5)}
        if model in best_thresholds:
            rules[BEST] = np.array(best_thresholds[model])
        for rule, thresholds in rules.items():
            called = scores > thresholds[predictions["fold"]]
            rows.append(
                {
                    "model": model,
                    "auc": areas.mean(),
                    "auc_standard_error": error,
                    "threshold": thresholds.mean(),
                    "threshold_rule": rule,
                    **rates(present, called),
                    "boyce": boyce_index(scores[present], scores[~present] if has_background else scores),
                }
            )
    return pd.DataFrame(rows)


def boyce_index(at_presences: np.ndarray, available: np.ndarray) -> float:
    """The rank correlation of suitability with presences for each available site (Hirzel et al. 2006)."""
    sides = np.sort(at_presences), np.sort(available)
    low, high = min(side[0] for side in sides), max(side[-1] for side in sides)
    width = _BOYCE_WIDTH * (high - low)
    starts, ends = (np.linspace(*span, _BOYCE_WINDOWS) for span in ((low, high - width), (low + width, high)))
    found, expected = (side.searchsorted(ends, "right") - side.searchsorted(starts) for side in sides)
    ratios = pd.Series(found[expected > 0] / expected[expected > 0])
    return float(ratios.rank().corr(ratios.index.to_series())) if ratios.nunique() > 1 else np.nan


def _delong_error(present: pd.Series, scores: pd.Series, units: Partition | None) -> float:
    """The standard error of one AUC, from the share of the other class that each site outranks.

    The rows of a unit are summed before they are squared, after Obuchowski (1997).
    """
    rows, scores = present.to_numpy(), scores.reset_index(drop=True)
    outranked = (scores.rank() - scores.groupby(rows).rank()).to_numpy()
    codes = units.codes if units else np.arange(len(rows))
    influences = np.zeros(codes.max() + 1)
    for side, sign in (rows, 1), (~rows, -1):
        if (count := len(np.unique(codes[side]))) < 2:
            return np.nan
        sums = np.bincount(codes[side], outranked[side] - outranked[side].mean(), len(influences))
        influences += sign * sums * np.sqrt(count / (count - 1))
    return float(np.linalg.norm(influences) / rows.sum() / (~rows).sum())
