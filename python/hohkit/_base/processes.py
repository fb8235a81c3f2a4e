"""Local processes of one thread each, for the learners of other libraries."""

import gc
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from joblib import Parallel, delayed, parallel_config

from .parallel import Runner, cluster, thread_count


def in_processes(calls: Iterable[Any], workers: int, runner: Runner) -> list[Any]:
    """The results of joblib's delayed calls, in order."""
    done = []
    with _backend(workers):
        for result in Parallel(workers, return_as="generator", batch_size=1)(calls):
            done.append(result)
            if runner.report:
                runner.report(len(done))
    return done


@contextmanager
def starting_processes(n_jobs: int | None) -> Iterator[None]:
    """Starts them for a later `in_processes`, so that they load scikit-learn while this process does."""
    workers = 1 if cluster() else thread_count(n_jobs)
    with _backend(workers):
        started = Parallel(workers, return_as="generator")([delayed(int)()])
    yield
    list(started)


def _backend(workers: int) -> parallel_config:
    if workers == 1:
        return parallel_config("sequential")
    return parallel_config("loky", inner_max_num_threads=1, initializer=_prepare)


def _prepare() -> None:
    # On Ctrl-C the calling process ends its workers, which would otherwise each print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Searching the libraries' objects for garbage, now and between tasks, takes as long as small fits do.
    gc.disable()
    import_module("sklearn.ensemble")
    gc.freeze()
    gc.enable()
