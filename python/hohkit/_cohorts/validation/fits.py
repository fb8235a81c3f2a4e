"""Fits a learner to some cohorts and predicts others: here, in local processes, or on a cluster."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import delayed, parallel_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from hohkit._base.parallel import Runner
from hohkit._base.processes import in_processes
from hohkit._data.columns import Columns, as_frame
from hohkit._data.columns.frames import is_frame
from hohkit._data.folds import deal_folds
from hohkit._trees.forest.base import ConditionalForest

from ..samples import Samples

_INNER_FOLDS = 5


class Fit(NamedTuple):
    #: Whether it learns from all parts but this one, or from only this cohort.
    kind: Literal["without", "only"]
    part: int


@dataclass(frozen=True, eq=False)
class Plan:
    learner: Any
    #: What the learner predicts from. A conditional forest learns from the typed `columns`.
    table: Any
    columns: Columns | None
    #: Classes as 0 and 1, or the user's own numbers.
    y: np.ndarray
    classes: bool
    #: Each row's cohort, the part of the cohorts with which it is held out, and its group.
    cohorts: np.ndarray
    parts: np.ndarray
    groups: np.ndarray | None
    seed: int
    fits: list[Fit]

    @classmethod
    def of(cls, learner: Any, samples: Samples, cohorts: np.ndarray, parts: np.ndarray, seed: int) -> Self:
        columns, X, classes = samples.columns, samples.X, bool(samples.outcome.labels)
        is_forest = isinstance(learner, ConditionalForest)
        if hasattr(X, "tocsr"):
            table = X.tocsr()
        elif is_forest and not columns.schema.types:
            table = columns.values
        else:
            table = pd.DataFrame(as_frame(X)).copy() if is_frame(X) else np.asarray(X)
        y = samples.values.astype(np.int64) if classes else samples.y.to_numpy(np.float64)
        groups = None if samples.design.groups is None else samples.design.groups.codes
        unseeded = [
            key
            for key, value in learner.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        learner = clone(learner).set_params(**dict.fromkeys(unseeded, seed % 2**31))
        return cls(
            learner, table, columns if is_forest else None, y, classes, cohorts, parts, groups, seed, []
        )

    def apart_from(self, rows: np.ndarray) -> np.ndarray:
        """The positions of the rows that are neither marked nor of the same group as a marked one."""
        return np.flatnonzero(~rows if self.groups is None else ~np.isin(self.groups, self.groups[rows]))


def run_fits(plan: Plan, start: int, stop: int, runner: Runner) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fit, the rows that it predicted and their predictions."""
    # A forest uses the threads itself. Others get processes, since some share one random stream in each.
    workers, threads = (1, runner.threads) if plan.columns else (min(runner.threads, stop - start), 1)
    calls = (delayed(_run)(replace(plan, fits=[]), fit, threads) for fit in plan.fits[start:stop])
    return in_processes(calls, workers, runner)


def _run(plan: Plan, fit: Fit, threads: int) -> tuple[np.ndarray, np.ndarray]:
    # Sums in BLAS depend on its threads.
    with threadpool_limits(None if plan.columns else 1), parallel_config("sequential"):
        if fit.kind == "without":
            held_out = np.flatnonzero(plan.parts == fit.part)
            model = _fitted(plan, plan.apart_from(plan.parts == fit.part), threads)
            return held_out, _predicted(plan, model, held_out)
        own, others = np.flatnonzero(plan.cohorts == fit.part), plan.apart_from(plan.cohorts == fit.part)
        try:
            model = _fitted(plan, own, threads)
            predicted = [_within(plan, model, own), _predicted(plan, model, others)]
        except ValueError:
            # This cohort is too small for the learner. Any other fault shows when the cohort is left out.
            predicted = [np.full(len(own) + len(others), np.nan)]
        return np.concatenate([own, others]), np.concatenate(predicted)


def _fitted(plan: Plan, rows: np.ndarray, threads: int) -> Any:
    """None if the response does not vary among these rows."""
    if not len(rows) or not np.ptp(y := plan.y[rows]):
        return None
    if plan.columns is None:
        return clone(plan.learner).fit(_safe_indexing(plan.table, rows), y)
    has_groups = plan.groups is not None and np.ptp(plan.groups[rows])
    groups = plan.groups[rows] if plan.groups is not None and has_groups else False
    forest = clone(plan.learner).set_params(n_jobs=threads, progress=False)
    return forest.fit(plan.columns.take(rows), y, groups=groups)


def _predicted(plan: Plan, model: Any, rows: np.ndarray) -> np.ndarray:
    if model is None or not len(rows):
        return np.full(len(rows), np.nan)
    X = _safe_indexing(plan.table, rows)
    if plan.classes and hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), np.float64)[:, 1]
    method = (
        model.decision_function if plan.classes and hasattr(model, "decision_function") else model.predict
    )
    return np.asarray(method(X), np.float64).reshape(len(rows))


def _within(plan: Plan, model: Any, rows: np.ndarray) -> np.ndarray:
    """A cohort's own rows, each predicted without its group: out of the bag, or by cross-validation."""
    predicted, groups = np.full(len(rows), np.nan), None if plan.groups is None else plan.groups[rows]
    if model is None or (groups is not None and not np.ptp(groups)):
        return predicted
    if plan.columns:
        return model.oob_decision_function_[:, 1] if plan.classes else model.oob_prediction_
    labels = plan.y[rows] if plan.classes else np.zeros(len(rows), np.intp)
    if len(rows) >= 2 * _INNER_FOLDS and np.bincount(labels).min() >= _INNER_FOLDS:
        for train, test in deal_folds(labels, groups, _INNER_FOLDS, plan.seed):
            predicted[test] = _predicted(plan, _fitted(plan, rows[train], 1), rows[test])
    return predicted
