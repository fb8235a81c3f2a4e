"""Ctrl-C, Python threads and fork."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest

import hohkit as hk
from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._base.processes import in_processes, starting_processes
from mixed_tables import mixed_table

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")


def long_call(name, n_jobs):
    """A call that would take many seconds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 30))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    forest = hk.ConditionalForestClassifier(300).fit(X, y).set_params(n_jobs=n_jobs)
    levels = pd.DataFrame({"site": pd.Categorical(rng.integers(950, size=15 * len(X)))})
    many = np.broadcast_to(X[0], (5_000_000, 30))
    evidence = pd.DataFrame(X[:, :9] > 0).add_prefix("x").assign(verdict=np.where(y, "S", "Q"))
    return {
        "independence": lambda: hk.independence_test(X, y, n_permutations=10**7, n_jobs=n_jobs),
        "blocks": lambda: hk.independence_test(
            levels, np.tile(y, 15), "permutation", "rank", 10**6, np.tile(X[:, 1] > 0, 15), n_jobs=n_jobs
        ),
        "tree": lambda: hk.ConditionalTreeClassifier(n_permutations=10**7, n_jobs=n_jobs).fit(X, y),
        "forest": lambda: hk.ConditionalForestClassifier(100_000, n_jobs=n_jobs).fit(X, y),
        "prediction": lambda: forest.predict(many),
        "explain": lambda: hk.explain(forest, X, y, resamples=5000, n_jobs=n_jobs),
        "bagging": lambda: hk.BaggedGLM(n_models=100_000, terms="quadratic", n_jobs=n_jobs).fit(
            X, X[:, 1] > 1
        ),
        "null species": lambda: hk.sdm.evaluate(
            X[:, 2:], y, coordinates=X[:, :2], n_models=1, forest=False, n_null=9999, n_jobs=n_jobs
        ),
        "associations": lambda: hk.associations(
            np.tile(np.where(X > 2, np.nan, X), 100), y, blocks=np.arange(len(X)) % 200, n_jobs=n_jobs
        ),
        "validation": lambda: hk.validate(X, y, np.arange(len(X)) % 500, n_jobs=n_jobs),
        "stability": lambda: hk.machine_hoh(evidence, "verdict").stability(100_000, n_jobs=n_jobs),
    }[name]


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "name",
    [
        "independence",
        "blocks",
        "tree",
        "forest",
        "prediction",
        "explain",
        "bagging",
        "null species",
        "stability",
        "associations",
        "validation",
    ],
)
def test_ctrl_c_stops_a_long_call(name, n_jobs):
    call = long_call(name, n_jobs)
    alarm = threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT))
    previous, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    try:
        alarm.start()
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        alarm.cancel()
        signal.signal(signal.SIGINT, previous)
    # Generous, since this only tells a stopped call from a finished one on a busy machine.
    assert time.monotonic() - start < 5


def test_workers_that_start_early_do_the_work_and_leave_ctrl_c_to_their_caller():
    with starting_processes(2):
        started = {child.pid for child in multiprocessing.active_children()}
    state = joblib.delayed(lambda: (os.getpid(), signal.getsignal(signal.SIGINT)))
    pids, handlers = zip(*in_processes([state()] * 4, 2, Runner()), strict=True)
    assert set(pids) <= started
    assert set(handlers) == {signal.SIG_IGN}


def forest_predictions(seed):
    X, y = mixed_table(seed)
    return hk.ConditionalForestRegressor(50, n_jobs=2).fit(X, y).predict(X).tolist()


def test_python_threads_get_the_same_results():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(forest_predictions, range(8))) == list(map(forest_predictions, range(8)))


@posix_only
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_threads_work_after_fork():
    before = forest_predictions(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(forest_predictions, (0,)).get(60) == before


SHARES = """
import os, sys
from distributed import Client

def threads():
    from hohkit._base.parallel import thread_count
    return thread_count(-1)

def main():
    {before}
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        print(threads(), client.submit(threads).result())

if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    ("environment", "before", "keeps_to_one"),
    [
        ({}, "", False),
        ({}, "import hohkit", False),
        ({"OMP_NUM_THREADS": "1"}, "", True),
        ({}, "os.environ['OMP_NUM_THREADS'] = '1'; import hohkit", True),
    ],
)
def test_a_local_cluster_limits_only_its_workers(environment, before, keeps_to_one, tmp_path):
    (tmp_path / "shares.py").write_text(SHARES.format(before=before))
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    done = subprocess.run(
        [sys.executable, "shares.py"],
        cwd=tmp_path,
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [str(1 if keeps_to_one else _core.available_cores()), "1"], done.stderr


def test_a_backend_that_returns_no_generator():
    class Plain(joblib.parallel.ThreadingBackend):
        supports_return_generator = False
        client = "not Dask's"

        def effective_n_jobs(self, n_jobs):
            return 2

    expected = forest_predictions(0)
    with joblib.parallel_config(backend=Plain()):
        assert forest_predictions(0) == expected
