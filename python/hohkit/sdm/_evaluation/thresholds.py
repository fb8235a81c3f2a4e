"""Thresholds that turn suitability into a range."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

_OMITTED = 0.1


def best_threshold(present: np.ndarray, scores: np.ndarray) -> float:
    """Midway between the scores at which the true skill statistic peaks."""
    false_rate, true_rate, thresholds = roc_curve(present, scores, drop_intermediate=False)
    peak = 1 + int(np.argmax((true_rate - false_rate)[1:]))
    return float(thresholds[peak : peak + 2].mean())


def omission_threshold(present: np.ndarray, scores: np.ndarray) -> float:
    """Just below the score that all but a tenth of the presences reach."""
    ordered = np.sort(scores[present])
    return float(np.nextafter(ordered[int(_OMITTED * len(ordered))], -np.inf))


RULES = {"tss": best_threshold, "omission": omission_threshold}
RULES_CALLED = {"tss": "the highest true skill statistic", "omission": f"{_OMITTED:.0%} omission"}
COLUMNS = ["model", "rule", "threshold", "sensitivity", "specificity", "tss"]


def rates(present: np.ndarray, called: np.ndarray) -> dict[str, float]:
    sensitivity, specificity = called[present].mean(), 1 - called[~present].mean()
    return {"sensitivity": sensitivity, "specificity": specificity, "tss": sensitivity + specificity - 1}


def threshold_table(folded: pd.DataFrame, test: pd.DataFrame | None, names: list[str]) -> pd.DataFrame:
    """Thresholds come from the predictions in folds. No rate is of sites that chose its threshold."""
    present, folds, rows = folded["present"].to_numpy(), folded["fold"].to_numpy(), []
    for name in names:
        scores = folded[name].to_numpy()
        for rule, choose in RULES.items():
            threshold = choose(present, scores)
            if test is None:
                others = [folds != fold for fold in range(folds.max() + 1)]
                limits = np.array([choose(present[rest], scores[rest]) for rest in others])
                found = rates(present, scores > limits[folds])
            else:
                found = rates(test["present"].to_numpy(), test[name].to_numpy() > threshold)
            rows.append({"model": name, "rule": rule, "threshold": threshold, **found})
    return pd.DataFrame(rows, columns=COLUMNS)
