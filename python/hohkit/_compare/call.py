"""The public call."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from hohkit._base.checks import require_choice, require_integer, seed_of
from hohkit._base.parallel import spread
from hohkit._data.folds import Split
from hohkit._data.pairing import notes_of, paired
from hohkit._data.roles import split_off_design

from . import learners
from .inputs import read_inputs
from .metrics import FOR_CLASSES, FOR_NUMBERS
from .result import ModelComparison
from .trials import Plan, Trial, quiet_and_serial, run_trials

_FEW_ROWS, _FEW_CELLS = 2000, 100_000


def compare_models(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    blocks: Any = None,
    covariates: Any = None,
    models: str | Iterable[str] | None = None,
    task: str = "auto",
    metric: str | None = None,
    folds: int = 5,
    repeats: int | None = None,
    refit: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> ModelComparison:
    """Find out which learner suits a table, by cross-validation against a trivial baseline.

    Every learner gets the same folds. Imputing, encoding, scaling and tuning see only a fold's training rows.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        Numbers, dates, booleans, text and categories, with or without missing values.
    y : Series or array
        Classes or numbers.
    groups : Series, array, str or False, optional
        Each row's person, site or study. A group stays in one fold.
    blocks : Series, array, str or False, optional
        Each row's study, cohort or batch. AUC and R² then compare rows only within one, and the baseline
        knows each one's mean.
    covariates : DataFrame, Series, list of str or False, optional
        Known causes, such as age, whose bands count as blocks do. Those among X's columns stay predictors.

        Each of these three may name columns of X or of its `metadata`, and is looked for there unless False.
    models : list of str, optional
        Some of "glm", "svm", "cart", "conditional_tree", "bagging", "random_forest", "conditional_forest",
        "gradient_boosting" and "neural_network". By default all. The baseline always runs.
    task : {"auto", "classification", "regression"}
        "auto" takes whole numbers as classes if there are two, or up to ten with a row for each fold.
    metric : str, optional
        What to rank by: "auc" (the default), "accuracy", "balanced_accuracy", "brier" or "log_loss" for
        classes, and "r2" (the default), "rmse" or "mae" for numbers. All are computed.
    folds : int, default 5
    repeats : int, optional
        How often the rows are dealt into folds, which steadies the scores. By default twice for a table of up
        to 2,000 rows and 100,000 cells, and otherwise once.
    refit : bool, default True
        Whether to tune and fit each learner on all rows too.
    random_state : int, Generator or None, default 0
    n_jobs : int, default -1
        The number of processes; -1 uses all cores. Under `joblib.parallel_config(backend="dask")`, the
        cluster does the work. The result is the same either way.
    progress : bool, default True

    Returns
    -------
    ModelComparison
    """
    names = learners.chosen(models)
    folds, seeds = require_integer("folds", folds, 2, 1000), np.random.SeedSequence(seed_of(random_state))
    y = paired(X, y, "y", np.shape(X)[0] if hasattr(X, "shape") else len(X))
    X, design = split_off_design(X, y, groups, blocks, covariates)
    design = design.without_covariates(set(getattr(X, "columns", ())))
    sample, schema, notes, cautions = read_inputs(X, y, design, task, folds, int(seeds.generate_state(1)[0]))
    if repeats is None:
        repeats = 2 if len(sample) <= _FEW_ROWS and np.prod(sample.X.shape) <= _FEW_CELLS else 1
    fold_seeds = seeds.generate_state(1 + require_integer("repeats", repeats, 1, 1000))[1:].tolist()
    metrics = tuple(FOR_CLASSES if sample.classify else FOR_NUMBERS)
    require_choice("metric", metric or metrics[0], metrics)
    with quiet_and_serial():
        deals = [sample.folds(folds, seed) for seed in fold_seeds]
    splits = _distinct([split for deal in deals for split in deal])
    if (
        sample.classify
        and metric in (None, "auc")
        and sum(sample.varies_among(test) for _, test in splits) < 2
    ):
        metric = "brier"
        notes.append(
            "The folds, or their blocks, hold one class each, so there is no AUC. Models are ranked by the "
            "Brier score."
        )
    for note in learners.shortcuts(names, sample, schema):
        # Now, rather than after the wait.
        warnings.warn(note, stacklevel=2)
        notes.append(note)

    # Fold by fold, so that each worker's share mixes quick and slow learners.
    trials = [
        Trial(name, fold) for fold in [*[None] * refit, *range(len(splits))] for name in reversed(names)
    ]
    plan = Plan(sample, schema, splits, len(deals[0]), trials)
    parts = spread(run_trials, plan, len(trials), n_jobs=n_jobs, progress=progress, label="Comparing models")
    return ModelComparison(
        [trial for part in parts for trial in part],
        plan,
        response=str(y.name),
        metric=metric or metrics[0],
        seed=random_state if isinstance(random_state, int | np.integer) else None,
        notes=[*notes_of(X), *design.notes(), *notes, *learners.scale_notes(names, sample)],
        cautions=cautions,
        design=design,
    )


def _distinct(splits: list[Split]) -> list[Split]:
    """With few groups a fold can come up twice, and would then count as fresh evidence."""
    return list({test.tobytes(): (train, test) for train, test in splits}.values())
