"""Deals rows into the folds of a cross-validation."""

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

#: The positions of the training rows, and of the held-out ones.
Split = tuple[np.ndarray, np.ndarray]


def deal_folds(labels: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[Split]:
    """Classes, numbered from 0, are spread evenly, and groups stay whole. Fewer groups give fewer folds."""
    stratify = labels.any() and np.bincount(labels).max() >= count
    if groups is None or not np.ptp(groups):
        kind, groups = StratifiedKFold if stratify else KFold, None
    else:
        kind, count = StratifiedGroupKFold if stratify else GroupKFold, min(count, len(np.unique(groups)))
    splits = kind(count, shuffle=True, random_state=seed % 2**32).split(labels, labels, groups)
    return [(train, test) for train, test in splits if len(train) and len(test)]
