"""Scores of held-out predictions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

ORDINARY, BAGGED, FOREST = MODELS = "Ordinary GLM", "Bagging GLM", "Balanced forest"
FIXED, BEST = "fixed", "best in training"


def best_threshold(present: np.ndarray, scores: np.ndarray) -> float:
    """Midway between the scores at which the true skill statistic peaks."""
    false_rate, true_rate, thresholds = roc_curve(present, scores, drop_intermediate=False)
    peak = 1 + int(np.argmax((true_rate - false_rate)[1:]))
    return float(thresholds[peak : peak + 2].mean())


def scorable_folds(predictions: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The folds that hold both classes."""
    return (fold for _, fold in predictions.groupby("fold") if fold["present"].nunique() == 2)


def score_table(predictions: pd.DataFrame, best_thresholds: np.ndarray) -> pd.DataFrame:
    """Every model at 0.5, and the ordinary GLM also at each fold's own best threshold."""
    present, folds = predictions["present"].to_numpy(), list(scorable_folds(predictions))
    if not folds:
        raise ValueError("No set of held-out sites has both presences and absences, so none can be scored.")
    rows = []
    for model in (name for name in MODELS if name in predictions):
        areas = pd.Series([roc_auc_score(fold["present"], fold[model]) for fold in folds])
        # A few folds can agree by luck, so the error is never below what the number of sites allows.
        error = np.fmax(areas.sem(), _delong_error(predictions["present"], predictions[model]))
        rules = {FIXED: np.full_like(best_thresholds, 0.5)} | (
            {BEST: best_thresholds} if model == ORDINARY else {}
        )
        for rule, thresholds in rules.items():
            called = predictions[model].to_numpy() > thresholds[predictions["fold"]]
            sensitivity, specificity = called[present].mean(), 1 - called[~present].mean()
            rows.append(
                {
                    "model": model,
                    "auc": areas.mean(),
                    "auc_standard_error": error,
                    "threshold": thresholds.mean(),
                    "threshold_rule": rule,
                    "sensitivity": sensitivity,
                    "specificity": specificity,
                    "tss": sensitivity + specificity - 1,
                }
            )
    return pd.DataFrame(rows)


def _delong_error(present: pd.Series, scores: pd.Series) -> float:
    """The standard error of one AUC, from the share of the other class that each site outranks."""
    outranked = scores.rank() - scores.groupby(present).rank()
    return float(
        np.hypot(outranked[present].sem() / (~present).sum(), outranked[~present].sem() / present.sum())
    )
