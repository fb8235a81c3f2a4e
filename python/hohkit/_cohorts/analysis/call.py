"""The public call."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import require_choice, require_integer, seed_of
from hohkit._explain import Explanation, explain
from hohkit._explain.held_out import out_of_bag
from hohkit._explain.model_outputs import ModelOutputs
from hohkit._models import TreeEnsemble
from hohkit._trees.forest import ConditionalForestClassifier, ConditionalForestRegressor

from ..association.call import associations_of
from ..confounders import confounding_of
from ..samples import Samples
from ..validation.call import MOST_COHORTS, MOST_FOR_TRANSFER, NoModelError, validation_of
from ..validation.scored import Part, Scores
from .extras import Extras
from .holding import Checked
from .outside import Outside
from .result import Analysis
from .single_samples import shapley_values

_RATE = 0.05
# All the forests of a validation have about as many trees as five of the usual size, but none has too few.
_VALIDATION_TREES, _FEWEST_TREES = 2500, 100
_PARTS = 10


def analyse(
    X: Any,
    y: Any,
    groups: Any = None,
    blocks: Any = None,
    covariates: Any = None,
    *,
    test: Any = None,
    model: Any = None,
    trees: int = 500,
    validate: bool = True,
    positive: Any = None,
    metadata: pd.DataFrame | None = None,
    taxonomy: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
    **options: Any,
) -> Analysis:
    """Run all that `hohkit explain` does: a forest, its validation, associations, and its decisions.

    Parameters
    ----------
    X, y, groups, blocks, covariates, positive, taxonomy
        As for `associations`. The blocks are the cohorts that are left out in turn.
    test : pair of X and y, optional
        An outside cohort on which to score the model and its decisions. Taxa that it lacks are zeros.
    model : estimator, booster or path, optional
        A fitted model to explain, in place of a conditional forest.
    trees : int, default 500
        In the forest. With more than five cohorts, those that leave one out have fewer, down to 100.
    validate : bool, default True
        Whether to leave out each cohort in turn. More than 30 are left out in ten parts.
    metadata : DataFrame, optional
        What else is known of the samples, row by row. By default X's own.
    random_state : int, Generator or None, default 0
    n_jobs : int, default -1
        The number of threads; -1 uses all cores. The result does not depend on it.
    progress : bool, default True
    **options
        For `explain`, such as `bins` or `resamples`.

    Returns
    -------
    Analysis
    """
    require_choice("validate", validate, (True, False))
    trees, seed = require_integer("trees", trees, 1), seed_of(random_state)
    run: dict[str, Any] = {"random_state": seed, "n_jobs": n_jobs, "progress": progress}
    ensemble = None if model is None else TreeEnsemble.from_model(model)
    task = None if ensemble is None else ensemble.task
    samples = Samples.of(
        X, y, groups, blocks, covariates, positive, task=task, metadata=metadata, taxonomy=taxonomy
    ).comparable()
    outcome, design = samples.outcome, samples.design
    outside = None if test is None else Outside.of(test, samples)
    kind = ConditionalForestClassifier if outcome.labels else ConditionalForestRegressor

    y, notes = samples.y, list(samples.notes)
    fitted: Any = ensemble
    if ensemble is None:
        if len(outcome.positives) > 1:
            y = pd.Series(np.array(outcome.labels)[samples.values.astype(np.intp)], y.index, name=y.name)
            positive = outcome.labels[1]
        fitted = kind(trees, **run).fit(
            samples.columns, y, groups=design.groups.codes if design.groups else False
        )
    else:
        notes.append(
            "The saved model may have seen these rows, so their held-out scores are a fresh forest's."
        )
    found = explain(
        fitted,
        samples.X,
        y,
        positive=positive,
        groups=design,
        taxonomy=samples.taxonomy or None,
        **run,
        **options,
    )
    found.model = fitted

    confounding, validation = confounding_of(samples, seed), None
    if validate and 1 < (count := len(design.blocks or ())) <= MOST_COHORTS:
        n_parts = _PARTS if count > MOST_FOR_TRANSFER else None
        learner = kind(
            min(trees, max(_FEWEST_TREES, _VALIDATION_TREES // (n_parts or count))), random_state=seed
        )
        try:
            validation = validation_of(samples, learner, True, n_parts, confounding, seed, n_jobs, progress)
        except NoModelError as error:
            notes.append(str(error))
    by_cohort, in_test = _where_decisions_hold(found, samples, outside)
    single_samples, read = None, TreeEnsemble.from_model(fitted)
    # A model of noise has Shapley values too, and they look like findings.
    if found.better_than_chance:
        try:
            outputs = ModelOutputs.of(read, samples.X, y, outcome, n_jobs)
            single_samples = shapley_values(outputs, samples, seed, n_jobs, progress)
        except ValueError as error:
            notes.append(f"There are no Shapley values. {error}")
    test_scores = None
    if outside:
        outputs = ModelOutputs.of(read, samples.X, y, outcome, n_jobs)
        test_scores = outside.scores(found, outputs, outcome, n_jobs)
    extras = Extras(
        associations_of(samples, _RATE, n_jobs, progress),
        confounding,
        _out_of_bag(fitted, samples) if ensemble is None and validation is None else None,
        validation,
        test_scores,
        outside.n_lacking if outside else 0,
        by_cohort,
        in_test,
        single_samples,
        (*notes, *(outside.notes if outside else ())),
        outside.cautions if outside else (),
    )
    return Analysis(found, extras)


def _out_of_bag(forest: Any, samples: Samples) -> Scores:
    outcome, groups, blocks = samples.outcome, samples.design.groups, samples.design.blocks
    if len(outcome.positives) > 1:
        outcome = replace(outcome, sides=())
    actual, predicted = (
        outcome.centre + outcome.scale * part for part in (samples.values, out_of_bag(forest, outcome))
    )
    units = np.arange(len(actual)) if groups is None else groups.codes
    return Scores.of(
        outcome, "rows", [Part("Out of the bag", actual, predicted, units, blocks.codes if blocks else None)]
    )


def _where_decisions_hold(
    found: Explanation, samples: Samples, outside: Outside | None
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """In each cohort, and in the outside one."""
    if not len(found.decisions) or not (samples.design.blocks or outside):
        return None, None
    checked = Checked.of(found, samples.X, samples.values, samples.design)
    by_cohort = checked.table(samples.outcome, checked.directions) if checked.effects.by_block else None
    if outside is None:
        return by_cohort, None
    tested = Checked.of(found, outside.X, outside.values, outside.design, checked.decisions)
    return by_cohort, tested.table(samples.outcome, checked.directions, "test")
