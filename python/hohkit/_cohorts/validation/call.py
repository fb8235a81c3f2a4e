"""The public call."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from hohkit._base.checks import listing, require_choice, seed_of
from hohkit._base.parallel import spread
from hohkit._data.design import Partition
from hohkit._data.metrics import auc, r2, ranks_within
from hohkit._data.pairing import paired
from hohkit._explain.held_out import allowing_for_shared_rows, p_beats_chance
from hohkit._trees.forest import ConditionalForestClassifier, ConditionalForestRegressor
from hohkit._trees.forest.base import ConditionalForest

from ..confounders import confounding_of
from ..samples import Samples
from .fits import Fit, Plan, run_fits
from .result import Validation
from .scored import Part, Scores

MOST_COHORTS, MOST_FOR_TRANSFER = 1000, 30


class NoModelError(ValueError):
    """No cohort can be left out with rows left to learn from."""


def validate(
    X: Any,
    y: Any,
    cohorts: Any = None,
    model: Any = None,
    *,
    groups: Any = None,
    covariates: Any = None,
    positive: Any = None,
    transfer: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Validation:
    """Leave out each cohort in turn, and score on it a model of all the others.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
    y : array-like
        Classes or numbers.
    cohorts : array-like or str, optional
        Each row's study, or the name of a column of X or of its `metadata`. By default it is looked for
        there. There may be 2 to 1,000.
    model : estimator, optional
        Any scikit-learn classifier, regressor or pipeline, of which copies are fitted. A classifier gets the
        positive class as 1 and the rest as 0. By default it is the conditional forest.
    groups : array-like, str or False, optional
        The unit that was sampled, such as each row's person. Intervals count each once, and one that is in
        the held-out cohort is left out of training too.
    covariates : DataFrame, Series, list of str or False, optional
        Known causes. They change no score, but `p_value` asks whether the model predicts more than they do.

        Both are looked for in X and its `metadata` unless False.
    positive : label, optional
        As for `associations`.
    transfer : bool, default True
        Whether to fit each cohort alone too, if there are at most 30.
    random_state : int, Generator or None, default 0
        Seeds the default forest, and any part of `model` that has no seed.
    n_jobs : int, default -1
        The number of threads or processes; -1 uses all cores. Under a cluster's joblib backend, its workers
        share the fits. The result is the same either way.
    progress : bool, default True

    Returns
    -------
    Validation
    """
    require_choice("transfer", transfer, (True, False))
    seed, task = seed_of(random_state), None if model is None else _task_of(model)
    if cohorts is not None and not isinstance(cohorts, str | bool):
        cohorts = paired(X, cohorts, "cohorts", np.shape(X)[0] if hasattr(X, "shape") else len(X))
        Partition.of(cohorts, "cohorts")
        # It would be a predictor with a new level in every test.
        if isinstance(X, pd.DataFrame) and cohorts.name in X and cohorts.equals(X[cohorts.name]):
            cohorts = cohorts.name if isinstance(cohorts.name, str) else cohorts
    samples = Samples.of(X, y, groups, cohorts, covariates, positive, task=task)
    _require_cohorts(samples)
    if model is None:
        kind = ConditionalForestClassifier if samples.outcome.labels else ConditionalForestRegressor
        model = kind(random_state=seed)
    confounding = confounding_of(samples, seed)
    return validation_of(samples, model, transfer, None, confounding, seed, n_jobs, progress)


def validation_of(
    samples: Samples,
    learner: Any,
    transfer: bool,
    n_parts: int | None,
    confounding: pd.DataFrame,
    seed: int,
    n_jobs: int | None,
    progress: bool,
) -> Validation:
    """With `n_parts`, the cohorts are dealt into so many, which are left out in turn."""
    design, outcome, cohorts = samples.design, samples.outcome, _require_cohorts(samples)
    parts = (
        np.random.default_rng(seed).permutation(len(cohorts)) % n_parts
        if n_parts
        else np.arange(len(cohorts))
    )
    plan = Plan.of(learner, samples, cohorts.codes, parts[cohorts.codes], seed)
    n_left_out, transfer = n_parts or len(cohorts), transfer and len(cohorts) <= MOST_FOR_TRANSFER
    fits = [Fit("without", part) for part in range(n_left_out)]
    fits += [Fit("only", cohort) for cohort in range(len(cohorts) * transfer)]
    spans = spread(
        run_fits, replace(plan, fits=fits), len(fits), n_jobs=n_jobs, progress=progress, label="Cohorts"
    )
    results, predicted = [result for span in spans for result in span], np.full(len(plan.y), np.nan)
    for rows, own in results[:n_left_out]:
        predicted[rows] = own
    if np.isnan(predicted).all():
        raise NoModelError(
            f"No value of {cohorts.name!r} can be left out: without it and the groups in it, no rows are "
            "left whose responses differ."
        )

    units = np.arange(len(predicted)) if plan.groups is None else plan.groups
    members = np.split(np.argsort(cohorts.codes, kind="stable"), np.cumsum(cohorts.sizes)[:-1])
    by_cohort = [
        Part(label, plan.y[rows], predicted[rows], units[rows])
        for label, rows in zip(cohorts.labels, members, strict=True)
    ]
    # Each cohort has a model of its own, and so a scale of its own.
    ranks = np.where(
        np.isnan(predicted),
        np.nan,
        ranks_within(predicted, cohorts.codes) / (cohorts.sizes + 1)[cohorts.codes],
    )
    p_value = p_beats_chance(ranks, samples.values, design.without_covariates(set(samples.columns.names)))
    is_forest = isinstance(learner, ConditionalForest)
    settings = {"model": " ".join(repr(learner).split()), **samples.settings, "seed": seed}
    return Validation(
        Scores.of(outcome, "cohort", by_cohort),
        _transfer(samples, cohorts, results[n_left_out:]) if transfer else None,
        confounding,
        allowing_for_shared_rows(p_value),
        "a conditional forest"
        if is_forest
        else type(learner[-1] if hasattr(learner, "steps") else learner).__name__,
        n_parts,
        outcome.pooling + _shared_groups(samples, cohorts),
        settings | ({"trees": learner.n_estimators} if is_forest else {}),
        samples.notes,
        (),
        pd.Series(
            predicted, samples.X.index if isinstance(samples.X, pd.DataFrame) else None, name="prediction"
        ),
    )


def _task_of(model: Any) -> str | None:
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "get_params")):
        raise TypeError(
            f"model must be a scikit-learn estimator, such as LogisticRegression(), not {model!r}."
        )
    return "classification" if is_classifier(model) else "regression" if is_regressor(model) else None


def _require_cohorts(samples: Samples) -> Partition:
    cohorts = samples.design.blocks
    if cohorts is None:
        raise ValueError("No column of studies was found. Give each row's study with cohorts=.")
    if len(cohorts) == 1:
        raise ValueError(
            f"There is only one cohort, {listing(cohorts.labels)}, so none can be left out. Within one, "
            "compare_models gives held-out scores."
        )
    if len(cohorts) > MOST_COHORTS:
        raise ValueError(
            f"{cohorts.name!r} has {len(cohorts):,} values, and the limit is {MOST_COHORTS:,} cohorts. If "
            "they are people, name them with groups=."
        )
    if (samples.values == samples.values[cohorts.first_rows][cohorts.codes]).all():
        raise ValueError(
            f"The response {samples.outcome.name!r} never varies within a cohort, so none can be scored: it "
            f"cannot be told from {cohorts.name!r}."
        )
    return cohorts


def _shared_groups(samples: Samples, cohorts: Partition) -> str:
    if not (groups := samples.design.groups) or not groups.repeats:
        return ""
    sentence = replace(
        samples.design,
        blocks=None,
        covariates=None,
        guessed=("groups",) * ("groups" in samples.design.guessed),
    ).sentence()
    shared = (
        "" if groups.lies_within(cohorts) else " Those in the held-out cohort are left out of training too."
    )
    return " " * bool(samples.outcome.pooling) + sentence + shared


def _transfer(
    samples: Samples, cohorts: Partition, results: list[tuple[np.ndarray, np.ndarray]]
) -> pd.DataFrame:
    outcome, scores = samples.outcome, np.full((len(cohorts), len(cohorts)), np.nan)
    for trained, (rows, predicted) in enumerate(results):
        rows, predicted = (
            rows[known := ~np.isnan(predicted)],
            (predicted[known] - outcome.centre) / outcome.scale,
        )
        for tested in np.unique(codes := cohorts.codes[rows]):
            actual, own = samples.values[rows[codes == tested]], predicted[codes == tested]
            scores[trained, tested] = auc(actual == 1, own) if outcome.labels else r2(actual, own)
    labels = pd.Index(cohorts.labels, tupleize_cols=False)
    return pd.DataFrame(scores, labels.rename("trained on"), labels.rename("tested on"))
