"""Each learner's score in each study, site or other group that has a name worth printing."""

import numpy as np
import pandas as pd

from hohkit._data.design import Design, Partition

from .trials import Trial

_MOST_NAMED = 100
_SMALLEST_MEAN_SIZE = 10


def named_parts(design: Design) -> Partition | None:
    """The groups, unless they are many or small, as people are. Then the blocks."""
    for parts in design.groups, design.blocks:
        if parts and len(parts) <= min(_MOST_NAMED, len(parts.codes) / _SMALLEST_MEAN_SIZE):
            return parts
    return None


def group_scores(
    trials: list[Trial], names: list[str], test_rows: list[np.ndarray], parts: Partition | None, metric: str
) -> pd.DataFrame:
    """A part's score is the mean over the folds that hold some of it, each weighted by those rows."""
    if parts is None:
        return pd.DataFrame(columns=["model", "group", "n", "score"])
    sums, weights = np.zeros((2, len(names), len(parts)))
    for trial in trials:
        if trial.fold is None or trial.predictions is None:
            continue
        codes, model = parts.codes[test_rows[trial.fold]], names.index(trial.name)
        for part in np.unique(codes):
            rows = np.flatnonzero(codes == part)
            if not np.isnan(score := trial.predictions.take(rows).score(metric)):
                sums[model, part] += len(rows) * score
                weights[model, part] += len(rows)
    return pd.DataFrame(
        {
            "model": np.repeat(names, len(parts)),
            "group": list(parts.labels) * len(names),
            "n": np.tile(parts.sizes, len(names)),
            "score": (sums / np.where(weights > 0, weights, np.nan)).ravel(),
        }
    )
