"""Scores the ordinary GLM, the Bagging GLM and the balanced forest on held-out sites."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hohkit._base.checks import listing, require_integer, require_number, seed_of
from hohkit._base.parallel import progress_bar
from hohkit._data.columns import Columns
from hohkit._data.design import Design, Partition
from hohkit._data.pairing import require_same_order
from hohkit._data.sites import Sites
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._glm.domain import without_unused_levels
from hohkit.sdm._glm.notes import code_notes
from hohkit.sdm._places.coordinates import are_compact, split_coordinates
from hohkit.sdm._records.presence import presence_of
from hohkit.sdm._records.tables import restating_columns

from .folds import Blocks, spatial_folds, stratified_folds, units_of_rarer_class
from .learners import BAGGED, FOREST, LEARNERS, Learner
from .result import Evaluation
from .scored import Rows, Tally
from .scores import best_threshold, score_table

_MOST_FOLDS = 100
_MOST_NAMED = 8


def evaluate(
    X: Any,
    y: Any,
    *,
    coordinates: Any = "auto",
    groups: Any = None,
    keep: Collection[Hashable] = (),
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
    groups : values, column name, None or False
        The site of each row, where sites were visited more than once. A site is held out whole, and counts
        once in errors and intervals. None looks in X for a repeated site code, and False says that the rows
        are independent. A site code is never a predictor.
    keep : list of column names
        Predictors, though they look like a site code or restate the response.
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
    require_same_order(X, y, "y")
    X, places = split_coordinates(X, coordinates)
    present = presence_of(y, positive, np.shape(X)[0])
    name = getattr(y, "name", None)
    if present.all() or not present.any():
        raise ValueError(
            f"The response {name or 'y'!r} has no {'absences' if present.any() else 'presences'}."
        )
    if block_size and (places is None or not spatial or test is not None):
        raise ValueError("block_size is for spatial folds, which need coordinates and no test sites.")
    X, design, notes = _predictors(X, present, places, groups, [keep] if isinstance(keep, str) else keep)

    blocks = None
    if places is not None and spatial and (test is None or places.notna().all(axis=None)):
        blocks = Blocks.of(present, places, design.groups, folds, block_size)
    elif places is not None and groups is not False and not design.groups:
        design = _repeated_places(places)
    units = blocks.partition if blocks else design.groups
    settings = {"n_models": n_models, "ratio": ratio, "terms": terms, "seed": seed}
    settings["groups"] = design.settings()["groups"]
    if test is not None:
        require_same_order(test[0], test[1], "the test's y")
        truth = presence_of(test[1], positive, np.shape(test[0])[0])
    elif blocks and units_of_rarer_class(present, None) > 1:
        numbers = spatial_folds(present, blocks, folds, seed)
    else:
        numbers = stratified_folds(present, design.groups, folds, seed)

    model = BaggedGLM(n_models, ratio, terms, random_state=seed, n_jobs=n_jobs, progress=progress)
    model.fit_columns(without_unused_levels(Columns.of(X), X), present, units)
    learners = [learner for learner in LEARNERS.values() if forest or learner.name != FOREST]
    models = {
        learner.name: model if learner.name == BAGGED else learner.fit(model, X, present, design.groups)
        for learner in learners
    }
    notes += [*model.notes_, *_gap_notes(X, "sites")]
    if test is None:
        predictions, thresholds = _cross_validated(learners, model, X, present, design.groups, numbers)
        settings |= {"folds": int(numbers.max()) + 1, "block_size": blocks.size if blocks else None}
        if settings["folds"] != folds:
            notes.append(
                f"The rarer class has sites or blocks for only {settings['folds']} folds, not {folds}."
            )
    else:
        scores, best = _held_out(models, X, present, test[0])
        predictions = pd.DataFrame({"fold": 0, "present": truth, **scores})
        thresholds = {name: [threshold] for name, threshold in best.items()}
        units = None if groups is False else _test_units(test[0], truth, design)
        notes += _gap_notes(test[0], "test sites", model)
    scored = X if test is None else test[0]
    predictions.index = scored.index if isinstance(scored, pd.DataFrame) else predictions.index
    rows, revisited = (
        Rows(predictions, present, places),
        _revisited(test[0], places, design.groups) if test else 0,
    )
    table = score_table(predictions, thresholds, units)
    tally = Tally.of(rows, design, folded=test is None, has_blocks=blocks is not None, n_revisited=revisited)
    return Evaluation(table, models, name, notes, settings, tally, rows)


def _predictors(
    X: Any, present: np.ndarray, places: pd.DataFrame | None, groups: Any, keep: Collection[Hashable]
) -> tuple[Any, Design, list[str]]:
    """X without its site codes and whatever restates the response, the units, and notes on both."""
    sites = Sites.of(X, present, groups, keep)
    X, design = sites.predictors(X), sites.design
    if design.guessed and design.groups and places is not None and not are_compact(design.groups, places):
        design = Design()
    notes = [*design.notes(), *code_notes(design, sites.codes)]
    if isinstance(X, pd.DataFrame) and (
        leaks := [name for name in restating_columns(X, present) if name not in keep]
    ):
        X = X.drop(columns=leaks)
        notes.append(f"Left out, as they restate the response: {listing(leaks)}. keep= brings a column back.")
    if isinstance(X, pd.DataFrame) and X.columns.empty and notes:
        raise ValueError(f"No column is left to serve as a predictor. {' '.join(notes)}")
    return X, design, notes


def _test_units(X: Any, present: np.ndarray, design: Design) -> Partition | None:
    name = design.settings()["groups"]
    if isinstance(X, pd.DataFrame) and name in X and X[name].notna().any():
        return Partition.of(X[name], mend=True)
    return Sites.of(X, present).groups


def _revisited(X: Any, places: pd.DataFrame | None, groups: Partition | None) -> int:
    """How many test rows have a training site's coordinates or, for want of those, its code."""
    if not isinstance(X, pd.DataFrame):
        return 0
    if places is not None and places.columns.isin(X.columns).all():
        new = X[places.columns].apply(pd.to_numeric, errors="coerce").dropna()
        return int(pd.MultiIndex.from_frame(new).isin(pd.MultiIndex.from_frame(places)).sum())
    return int(X[groups.name].isin(groups.labels).sum()) if groups and groups.name in X else 0


def _repeated_places(places: pd.DataFrame) -> Design:
    """Rows with the same coordinates are one site."""
    east, north = places.to_numpy().T
    # A row without coordinates gets a place of its own.
    points = np.where(np.isnan(east + north), np.inf + 1j * np.arange(len(east)), east + 1j * north)
    groups = replace(Partition.of(pd.Series(points, name="coordinates")), columns=())
    return Design(groups, guessed=("groups",)) if groups.repeats else Design()


def _cross_validated(
    learners: list[Learner],
    like: BaggedGLM,
    X: Any,
    present: np.ndarray,
    groups: Partition | None,
    folds: np.ndarray,
) -> tuple[pd.DataFrame, dict[str, list[float]]]:
    X = _with_categories(X) if isinstance(X, pd.DataFrame) else X.tocsr() if hasattr(X, "tocsr") else X
    scores, thresholds = {learner.name: np.empty(len(present)) for learner in learners}, defaultdict(list)
    quiet, count = clone(like).set_params(progress=False), folds.max() + 1
    with progress_bar(like.progress, "Folds", count) as report:
        for fold in range(count):
            held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if present[kept].all() or not present[kept].any():
                raise ValueError(
                    "One fold holds all of a class. Choose a smaller block_size=, or fewer folds."
                )
            known = _safe_indexing(X, kept), present[kept]
            models = {each.name: each.fit(quiet, *known, groups and groups.take(kept)) for each in learners}
            found, best = _held_out(models, *known, _safe_indexing(X, held))
            for name, values in found.items():
                scores[name][held] = values
            for name, threshold in best.items():
                thresholds[name].append(threshold)
            if report:
                report(fold + 1)
    return pd.DataFrame({"fold": folds, "present": present, **scores}), thresholds


def _held_out(
    models: dict[str, Any], X: Any, present: np.ndarray, new: Any
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Each model's predictions for the new sites, and the best threshold on the old where it needs one."""
    scores = {name: model.predict_proba(new)[:, 1] for name, model in models.items()}
    unbalanced = (name for name in models if not LEARNERS[name].balanced)
    return scores, {name: best_threshold(present, models[name].predict_proba(X)[:, 1]) for name in unbalanced}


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
