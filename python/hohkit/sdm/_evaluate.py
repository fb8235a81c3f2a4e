"""Scores the ordinary GLM, the Bagging GLM and the balanced forest on held-out sites."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hohkit._checks import require_integer, require_number, seed_of
from hohkit._glm import BaggedGLM
from hohkit._parallel import progress_bar

from ._coordinates import split_coordinates
from ._evaluation import Evaluation
from ._folds import Folds, spatial_folds, stratified_folds
from ._presence import presence_of
from ._scores import BAGGED, FOREST, ORDINARY, best_threshold, score_table

_MOST_FOLDS = 100
_MOST_NAMED = 8


def evaluate(
    X: Any,
    y: Any,
    *,
    coordinates: Any = "auto",
    folds: int = 5,
    spatial: bool = True,
    block_size: float | None = None,
    test: tuple[Any, Any] | None = None,
    positive: Any = None,
    n_models: int = 5000,
    ratio: float | None = 1.0,
    terms: str = "linear",
    forest: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Evaluation:
    """Set the ordinary GLM, the Bagging GLM and the balanced conditional forest side by side.

    Every score comes from sites that the model was not fitted to, and no threshold is chosen on them.

    Parameters
    ----------
    X : frame, array or sparse matrix
        The predictors at each site.
    y : array-like
        0 for an absence and a count for a presence, booleans, or words such as "present" and "absent".
    coordinates : "auto", None, two column names, or a table with two columns
        East, then north. They are never predictors. "auto" looks in X for names such as x and y, or
        longitude and latitude.
    folds : int, default 5
        Fewer are used if there are too few presences.
    spatial : bool, default True
        Where there are coordinates, keep each square block of the map in one fold. Otherwise folds are
        stratified.
    block_size : float, optional
        The side of a block, in the units of the coordinates. The default is a tenth of the longer extent,
        or less if the presences are clustered.
    test : (X, y), optional
        Independent sites to score on, in place of folds.
    positive : optional
        The value of `y` that is a presence.
    n_models, ratio, terms
        As for `BaggedGLM`. The ordinary GLM has the same terms.
    forest : bool, default True
        Whether to include the forest.
    random_state, n_jobs, progress
        As for `BaggedGLM`.

    Returns
    -------
    Evaluation
    """
    folds, seed = require_integer("folds", folds, 2, _MOST_FOLDS), seed_of(random_state)
    block_size = None if block_size is None else require_number("block_size", block_size, 0, above=True)
    X, places = split_coordinates(X, coordinates)
    present = presence_of(y, positive, np.shape(X)[0])
    name = getattr(y, "name", None)
    if present.all() or not present.any():
        raise ValueError(
            f"The response {name or 'y'!r} has no {'absences' if present.any() else 'presences'}."
        )
    if block_size and (places is None or not spatial or test is not None):
        raise ValueError("block_size is for spatial folds, which need coordinates and no test sites.")

    split, truth = None, present
    if test is not None:
        truth = presence_of(test[1], positive, np.shape(test[0])[0])
    elif places is not None and spatial and min(present.sum(), (~present).sum()) > 1:
        split = spatial_folds(present, places, folds, block_size, seed)
    else:
        split = stratified_folds(present, folds, seed)

    model = BaggedGLM(n_models, ratio, terms, random_state=seed, n_jobs=n_jobs, progress=progress)
    learners = _learners(model, forest)
    model._fit_quietly(X, present.astype(int))
    if split is None:
        assert test is not None
        scores, threshold = _held_out({**learners, BAGGED: model}, X, present, test[0])
        predictions, thresholds = pd.DataFrame({"fold": 0, "present": truth, **scores}), [threshold]
    else:
        predictions, thresholds = _cross_validated(learners, X, present, split, progress)
    scored = X if test is None else test[0]
    predictions.index = scored.index if isinstance(scored, pd.DataFrame) else predictions.index

    notes = [
        *model.notes_,
        *_gap_notes(X, "sites"),
        *(_gap_notes(test[0], "test sites", model) if test else []),
    ]
    if split and split.count < folds:
        notes.append(f"The rarer class has sites or blocks for only {split.count} folds, not {folds}.")
    settings = {"n_models": n_models, "ratio": ratio, "terms": terms, "seed": seed}
    settings |= {"folds": split.count, "block_size": split.block_size} if split else {}
    table = score_table(predictions, np.array(thresholds))
    return Evaluation(table, predictions, model, present, places, name, notes, settings)


def balanced_forest(model: BaggedGLM) -> Any:
    """An unfitted forest with the seed and threads of `model`."""
    from hohkit._forest import ConditionalForestClassifier

    return ConditionalForestClassifier(
        balanced=True, random_state=model.random_state, n_jobs=model.n_jobs, progress=model.progress
    )


def _learners(model: BaggedGLM, forest: bool) -> dict[str, Any]:
    bagged = clone(model).set_params(progress=False)
    learners = {ORDINARY: clone(bagged).set_params(n_models=1, ratio=None), BAGGED: bagged}
    return learners | ({FOREST: balanced_forest(bagged)} if forest else {})


def _cross_validated(
    learners: dict[str, Any], X: Any, present: np.ndarray, folds: Folds, progress: bool
) -> tuple[pd.DataFrame, list[float]]:
    X = _with_categories(X) if isinstance(X, pd.DataFrame) else X.tocsr() if hasattr(X, "tocsr") else X
    scores, thresholds = {name: np.empty(len(present)) for name in learners}, []
    with progress_bar(progress, "Folds", folds.count) as report:
        for fold in range(folds.count):
            held, kept = np.flatnonzero(folds.numbers == fold), np.flatnonzero(folds.numbers != fold)
            if present[kept].all() or not present[kept].any():
                raise ValueError("One fold holds all of a class. Choose a smaller block_size (--block-size).")
            fresh = {name: clone(learner) for name, learner in learners.items()}
            found, threshold = _held_out(
                fresh, _safe_indexing(X, kept), present[kept], _safe_indexing(X, held)
            )
            thresholds.append(threshold)
            for name, values in found.items():
                scores[name][held] = values
            if report:
                report(fold + 1)
    return pd.DataFrame({"fold": folds.numbers, "present": present, **scores}), thresholds


def _held_out(
    learners: dict[str, Any], X: Any, present: np.ndarray, new: Any
) -> tuple[dict[str, np.ndarray], float]:
    """Each learner's predictions for the new sites, and the ordinary GLM's best threshold on the old."""
    scores = {}
    for name, learner in learners.items():
        if not hasattr(learner, "classes_"):
            (learner.fit if name == FOREST else learner._fit_quietly)(X, present)
        scores[name] = learner.predict_proba(new)[:, 1]
    return scores, best_threshold(present, learners[ORDINARY].predict_proba(X)[:, 1])


def _with_categories(X: pd.DataFrame) -> pd.DataFrame:
    """A column of text keeps its type even in a fold that has none of its values."""
    text = [name for name, values in X.items() if pd.api.types.infer_dtype(values) == "string"]
    return X.astype(dict.fromkeys(text, "category")) if text else X


def _gap_notes(X: Any, what: str, model: BaggedGLM | None = None) -> list[str]:
    if not isinstance(X, pd.DataFrame):
        return []
    gaps = X[[name for name in getattr(model, "feature_names_in_", X.columns) if name in X]].isna()
    if not (count := gaps.any(axis=1).sum()):
        return []
    worst = gaps.sum().loc[lambda counts: counts > 0].nlargest(_MOST_NAMED)
    where = ", ".join(f"{name} at {missing:,}" for name, missing in worst.items())
    return [
        f"{count:,} of {len(X):,} {what} have missing values ({where}). The GLMs use the predictor's "
        "average effect there."
    ]
