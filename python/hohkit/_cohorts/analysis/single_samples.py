"""What the model under study says of single rows: its predictions, and their Shapley values."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.utils import _safe_indexing

from hohkit._data.columns import as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.labels import positive_position
from hohkit._data.spelling import respelled
from hohkit._models import TreeEnsemble
from hohkit._shapley import ShapleyValues, shapley

from ..samples import Samples

# A beeswarm shows no more.
_MOST_ROWS, _MOST_CELLS = 1000, 10_000_000


def predictions(model: Any, X: Any, samples: Samples) -> np.ndarray:
    """Numbers, or scores that rise with the chance of the positive class."""
    ensemble = TreeEnsemble.from_model(model)
    raw = ensemble.predict(X, progress=False)
    scale = ensemble.flat_model().scale
    if not samples.outcome.labels:
        return np.exp(raw) if scale == "log of the prediction" else raw
    positives = _positive_classes(ensemble, samples)
    if raw.ndim == 1:
        return raw if positives == [1] else -raw
    return (raw if scale == "probability" else special.softmax(raw, axis=1))[:, positives].sum(axis=1)


def shapley_values(
    model: Any, samples: Samples, seed: int, n_jobs: int | None, progress: bool
) -> ShapleyValues:
    """Of a large table's rows, only some."""
    ensemble, X, (n_rows, n_features) = (
        TreeEnsemble.from_model(model),
        samples.X,
        samples.columns.values.shape,
    )
    if n_rows > (count := min(_MOST_ROWS, max(100, _MOST_CELLS // n_features))):
        rows = np.sort(np.random.default_rng(seed).permutation(n_rows)[:count])
        X = _safe_indexing(as_frame(X) if is_frame(X) else X.tocsr() if hasattr(X, "tocsr") else X, rows)
    positive = None
    if samples.outcome.labels and ensemble.classes is not None:
        # Several classes together are explained by their control's values.
        positives = _positive_classes(ensemble, samples)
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


def _positive_classes(ensemble: TreeEnsemble, samples: Samples) -> list[int]:
    """Their positions among the model's classes."""
    outcome, present = samples.outcome, respelled(samples.y).drop_duplicates().sort_values().tolist()
    classes = present if ensemble.classes is None else ensemble.classes.tolist()
    # XGBoost and others are fitted on classes numbered from 0.
    classes = present if classes == list(range(len(present))) else classes
    wanted = outcome.labels[1:] if outcome.labels[1] in classes else outcome.positives
    return [positive_position(classes, label) for label in wanted]
