"""Scores every learner on held-out sites."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_choice, require_integer, require_number, seed_of
from hohkit._data.design import Design, Partition
from hohkit._data.pairing import require_same_order
from hohkit._data.sites import Sites
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._places.coordinates import length_text, split_coordinates
from hohkit.sdm._records.presence import has_background, presence_of

from .folds import Blocks, spatial_folds, stratified_folds, units_of_rarer_class
from .held_out import HeldOut, predictor_sets
from .learners import BAGGED, GLMS, LEARNERS, fit_all, predict_all
from .null_species import FEWEST_NULL_SPECIES, MOST_NULL_SPECIES, NullTest
from .result import Evaluation
from .sample import Sample
from .scored import Rows, Tally
from .scores import score_table
from .thresholds import threshold_table

#: Enough for a threshold.
_FEW_MODELS = 200
_MOST_FOLDS = 100
_MOST_NAMED = 8


def evaluate(
    X: Any,
    y: Any,
    *,
    coordinates: Any = "auto",
    target_group: Any = None,
    background: bool | None = None,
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
    n_null: int = 99,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Evaluation:
    """Set the GLMs, the balanced forest and the ensemble side by side, and test them against null species.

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
    target_group : frame or array, optional
        As for `SpeciesEnsemble.fit`, with coordinates if X has any. All learners are fitted to it and
        scored against it.
    background : bool, optional
        Whether the zeros are background sites, and not absences. The response of a `SiteTable` says so.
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
        Whether to include the forest, the smooth GLM and their ensemble.
    n_null : int, default 99
        Null species for `p_spatial`, from 19 to 9,999, where there are coordinates. 0 leaves the test out.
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
    require_choice("background", background, (None, True, False))
    if require_integer("n_null", n_null, 0, MOST_NULL_SPECIES):
        require_integer("n_null", n_null, FEWEST_NULL_SPECIES)
    background = has_background(y) if background is None else background
    sample = land = Sample.of(X, present, places, groups, [keep] if isinstance(keep, str) else keep)
    if target_group is not None:
        if background is False:
            raise ValueError("A target group stands in for background sites, but these sites have absences.")
        sample, background = land.against(target_group, seed), True

    blocks = None
    if places is not None and spatial and (test is None or places.notna().all(axis=None)):
        blocks = Blocks.of(sample.present, sample.places, sample.design.groups, folds, block_size)
    elif groups is not False:
        sample = sample.by_place()
    design, units = sample.design, blocks.partition if blocks else sample.design.groups
    if test is not None:
        require_same_order(test[0], test[1], "the test's y")
        truth = presence_of(test[1], positive, np.shape(test[0])[0])
    numbers = _folds(sample, blocks, folds, seed, required=test is None)

    glm = {"n_models": n_models, "ratio": ratio, "terms": terms}
    settings = glm | {"seed": seed, "groups": design.settings()["groups"]}
    running = {"random_state": seed, "n_jobs": n_jobs, "progress": progress}
    sites = replace(sample.fitting(running), described=True, units=units)
    models = fit_all(LEARNERS if forest else GLMS, sites, glm)
    balanced = [name for name in models if LEARNERS[name].balanced]
    sets = predictor_sets(models[BAGGED].transects_.correlated, len(sites.columns.names))
    notes = [*sample.notes, *models[BAGGED].notes_, *_gap_notes(sample.X, "sites")]
    if test is None:
        assert numbers is not None
        held = HeldOut.in_folds([*models], glm, sample, numbers, sets, running)
        settings |= {"folds": int(numbers.max()) + 1, "block_size": blocks.size if blocks else None}
        notes += _fold_notes(int(numbers.max()) + 1, folds, blocks, places)
        folded = held.predictions
    else:
        held = HeldOut.on_test(models, sites, test[0], truth, sets)
        units = None if groups is False else _test_units(test[0], truth, design)
        notes += _gap_notes(test[0], "test sites", models[BAGGED])
        if numbers is None:
            folded = pd.DataFrame(
                {"fold": 0, "present": sample.present, **predict_all(models, sites.columns)}
            )
        else:
            few = glm | {"n_models": min(n_models, _FEW_MODELS)}
            folded = HeldOut.in_folds(balanced, few, sample, numbers, [], running).predictions
    null = None
    if places is not None and numbers is not None and n_null:
        null = NullTest.of(sample, sites.columns, land, numbers, n_null, running)
    if places is not None and null is None:
        notes.append("There was no test against null species, so a mere cluster of records may score well.")

    scored = sample.X if test is None else test[0]
    predictions = (
        held.predictions.set_axis(scored.index) if isinstance(scored, pd.DataFrame) else held.predictions
    )
    rows = Rows(predictions, sample.present, sample.places)
    tally = replace(
        Tally.of(rows, design, folded=test is None),
        block_side=_side_text(blocks, places),
        n_revisited=_revisited(test[0], places, design.groups) if test else 0,
        has_background=background,
        n_target=sample.n_target,
    )
    return Evaluation(
        score_table(predictions, held.tuned, units, bool(background) and test is None),
        models,
        name,
        notes,
        settings,
        tally,
        rows,
        threshold_table(folded, None if test is None else predictions, balanced),
        held.importance(sites.columns.names, sets),
        null,
    )


def _folds(sample: Sample, blocks: Blocks | None, count: int, seed: int, required: bool) -> np.ndarray | None:
    if (
        not required
        and units_of_rarer_class(sample.present, blocks.partition if blocks else sample.design.groups) < 2
    ):
        return None
    if blocks and units_of_rarer_class(sample.present, None) > 1:
        return spatial_folds(sample.present, blocks, count, seed)
    return stratified_folds(sample.present, sample.design.groups, count, seed)


def _side_text(blocks: Blocks | None, places: pd.DataFrame | None) -> str:
    if not blocks:
        return ""
    return length_text(blocks.size, places) + (", shrunk to fit the records" if blocks.shrunk_from else "")


def _fold_notes(count: int, wanted: int, blocks: Blocks | None, places: pd.DataFrame | None) -> list[str]:
    notes = []
    if blocks and blocks.shrunk_from:
        notes.append(
            f"The records lie in too few blocks of side {length_text(blocks.shrunk_from, places)}, so the "
            "blocks were shrunk. Held-out sites are then near the training sites, which flatters the scores."
        )
    if count != wanted:
        notes.append(f"The rarer class has sites or blocks for only {count} folds, not {wanted}.")
    return notes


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
