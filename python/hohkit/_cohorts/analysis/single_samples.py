"""The Shapley values of the model under study."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._explain.model_outputs import ModelOutputs
from hohkit._shapley import ShapleyValues, shapley

from ..samples import Samples

# A beeswarm shows no more.
_MOST_ROWS, _MOST_CELLS = 1000, 10_000_000


def shapley_values(
    model: ModelOutputs, samples: Samples, seed: int, n_jobs: int | None, progress: bool
) -> ShapleyValues:
    """Of a large table's rows, only some."""
    ensemble, positives, X = model.ensemble, model.positives, samples.X
    n_rows, n_features = samples.columns.values.shape
    if n_rows > (count := min(_MOST_ROWS, max(100, _MOST_CELLS // n_features))):
        rows = np.sort(np.random.default_rng(seed).permutation(n_rows)[:count])
        X = _safe_indexing(as_frame(X) if is_frame(X) else X.tocsr() if hasattr(X, "tocsr") else X, rows)
    positive = None
    if positives and ensemble.classes is not None:
        # Several classes together are explained by their control's values.
        control = next(at for at in range(len(ensemble.classes)) if at not in positives)
        positive = ensemble.classes[positives[0] if len(positives) == 1 else control]
    options: dict[str, Any] = {"random_state": seed, "n_jobs": n_jobs, "progress": progress}
    return shapley(
        ensemble,
        X,
        positive=positive,
        response=samples.outcome.name,
        taxonomy=samples.taxonomy or None,
        **options,
    )
