"""Where work runs: on this process's threads, or on the workers of a joblib backend."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from hohkit import _core

from .checks import require_integer
from .thread_share import stated_share

Data = TypeVar("Data")
Part = TypeVar("Part")

_MOST_THREADS = 1024
_PARTS_PER_WORKER = 4


@dataclass(frozen=True)
class Runner:
    """What the core needs to run a loop: a thread count, and whom to tell how many steps are done."""

    threads: int = 1
    report: Callable[[int], object] | None = None


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`, read as scikit-learn does: None is one, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if require_integer("n_jobs", n_jobs, -_MOST_THREADS, _MOST_THREADS) == 0:
        raise ValueError("n_jobs must not be 0. Use -1 for all cores.")
    if n_jobs > 0:
        return int(n_jobs)
    cores = _cores(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count())
    if share := stated_share():
        cores = min(cores, share)
    elif getattr(_active_backend(), "nesting_level", 0):
        cores = 1
    return max(1, cores + 1 + int(n_jobs))


@cache
def _cores(affinity: int | None) -> int:
    """Asked once for each affinity: reading a container's quota takes as long as predicting a row."""
    return _core.available_cores()


@contextmanager
def running(
    n_jobs: int | None, progress: bool = False, label: str = "", total: int | None = None
) -> Iterator[Runner]:
    """A runner for one call of the core, with a progress bar once the call has taken a second."""
    with progress_bar(progress, label, total) as report:
        try:
            yield Runner(thread_count(n_jobs), report)
        except TypeError as error:
            # PyO3 reports whatever goes wrong while it reads an argument's properties as a wrong type.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, MemoryError | KeyboardInterrupt):
                raise cause from None
            raise


@contextmanager
def progress_bar(show: bool, label: str, total: int | None) -> Iterator[Callable[[int], object] | None]:
    """Yields a function that takes the number of steps done so far, or None where nobody would see it."""
    if not show or not ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, delay=1, leave=False, unit="", miniters=0) as bar:
        yield lambda done: bar.update(done - bar.n)


def spread(
    task: Callable[[Data, int, int, Runner], Part],
    data: Data,
    count: int,
    *,
    n_jobs: int | None,
    progress: bool,
    label: str,
) -> list[Part]:
    """Run `task(data, start, stop, runner)` over consecutive parts of `range(count)`.

    That is one part on local threads, unless `joblib.parallel_config` names a cluster's backend and `n_jobs`
    is not 1. The task's result for an index must not depend on the part that the index is in.
    """
    backend = cluster()
    n_workers = backend.effective_n_jobs(-1) if backend and n_jobs != 1 else 1
    if n_workers <= 1:
        with running(n_jobs, progress, label, count) as runner:
            return [task(data, 0, count, runner)]

    from joblib import Parallel, delayed

    n_parts = max(1, min(count, _PARTS_PER_WORKER * n_workers))
    spans = list(pairwise(count * part // n_parts for part in range(n_parts + 1)))
    shipment = _Shipment(data)
    if any(kind.__name__ == "DaskDistributedBackend" for kind in type(backend).__mro__):
        # Every Dask worker gets its copy at the start, so that none is the only holder if it dies.
        shipment = backend.client.scatter(shipment, broadcast=True, hash=False)
    calls = (delayed(_run_part)(task, shipment, start, stop) for start, stop in spans)
    # A backend that hands over no part before all are done can show no progress.
    form = "generator" if backend.supports_return_generator else "list"
    parts = []
    with progress_bar(progress and form == "generator", label, count) as report:
        for (_, stop), part in zip(spans, Parallel(-1, return_as=form)(calls), strict=True):
            parts.append(part)
            if report:
                report(stop)
    return parts


@dataclass
class _Shipment:
    """Travels as one string of bytes. Dask's own transport can leave arrays misaligned in memory."""

    data: Any

    def __reduce__(self) -> tuple[Callable[[bytes], "_Shipment"], tuple[bytes]]:
        return _unpack, (pickle.dumps(self.data, pickle.HIGHEST_PROTOCOL),)


def _unpack(packed: bytes) -> _Shipment:
    return _Shipment(pickle.loads(packed))


def _run_part(
    task: Callable[[Any, int, int, Runner], Part], shipment: _Shipment, start: int, stop: int
) -> Part:
    return task(shipment.data, start, stop, Runner())


def cluster() -> Any:
    """The joblib backend in use, unless it is one of joblib's own local ones."""
    backend = _active_backend()
    return None if type(backend).__module__.startswith("joblib._parallel_backends") else backend


def _active_backend() -> Any:
    # No backend can have been chosen unless joblib is loaded, and loading it takes time.
    joblib = sys.modules.get("joblib.parallel")
    return joblib.get_active_backend()[0] if joblib else None
