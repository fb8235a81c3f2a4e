"""Fits every learner in every fold: here, in local processes, or on a cluster."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from threading import Lock
from time import perf_counter
from typing import Any

from joblib import delayed, parallel_config
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from hohkit._base.parallel import Runner
from hohkit._base.processes import in_processes
from hohkit._data.columns import Schema
from hohkit._data.folds import Split

from .learners import BASELINE, LEARNERS
from .metrics import Predictions
from .sample import Sample
from .tuning import Settings


@dataclass(frozen=True, eq=False)
class Trial:
    """One learner, tuned and fitted on one fold's training rows, or on all rows if it has no fold."""

    name: str
    fold: int | None
    seconds: float = 0.0
    predictions: Predictions | None = None
    model: Any = None
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Plan:
    sample: Sample
    schema: Schema
    splits: list[Split]
    #: The folds in one deal of the rows.
    n_folds: int
    trials: list[Trial]


def run_trials(plan: Plan, start: int, stop: int, runner: Runner) -> list[Trial]:
    # Processes, because scikit-learn's small fits hold the interpreter's lock for much of their time.
    workers = min(runner.threads, stop - start)
    calls = (
        delayed(_run)(
            trial, plan.sample, plan.schema, None if trial.fold is None else plan.splits[trial.fold]
        )
        for trial in plan.trials[start:stop]
    )
    return in_processes(calls, workers, runner)


def _run(trial: Trial, sample: Sample, schema: Schema, split: Split | None) -> Trial:
    train = sample if split is None else sample.take(split[0])
    # OpenMP's limit and joblib's backend belong to this thread.
    with (
        quiet_and_serial(),
        _thread_pools().limit(limits=1, user_api="openmp"),
        parallel_config("sequential"),
        config_context(
            transform_output="default", enable_metadata_routing=False, skip_parameter_validation=True
        ),
    ):
        began = perf_counter()
        model, settings = LEARNERS[trial.name].fit(train, schema)
        trial = replace(trial, seconds=perf_counter() - began, settings=settings)
        if split is None:
            return replace(trial, model=model)
        by_stratum = trial.name == BASELINE and sample.strata is not None
        test = sample.take(split[1])
        return replace(trial, predictions=Predictions.of(None if by_stratum else model, train, test))


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding them takes as long as a small fit. All that the learners use are loaded with this module."""
    return ThreadpoolController()


class _ProcessSettings:
    """One BLAS thread, for the same bits anywhere, and no warnings from the settings that tuning rejects.

    Both belong to the whole process, so among threads the first in sets them and the last out restores them.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._restore = Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
                self._restore.enter_context(warnings.catch_warnings())
                # scikit-learn applies every filter anew for each tree of a forest.
                warnings.resetwarnings()
                warnings.simplefilter("ignore")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


quiet_and_serial = _ProcessSettings()
