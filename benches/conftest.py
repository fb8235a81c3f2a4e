"""Races hohkit against its peers in one run, and prints a table of ratios and peak memory."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

BUDGET = 1.0
ROWS = []


def best_time(call, budget=BUDGET):
    """The fastest of as many calls as fit in the budget, in seconds."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def time_and_memory(call):
    """One call's seconds, and the MiB by which it raises this process's peak memory (on Linux)."""
    if sys.platform != "linux":
        return best_time(call, 1e-9), float("nan")

    def mebibytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = mebibytes("VmRSS")
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    if hasattr(result, "child_mebibytes"):
        return seconds, result.child_mebibytes
    return seconds, max(0, mebibytes("VmHWM") - before)


@pytest.fixture
def race(request):
    """`race(ours, {"peer": call}, target=2)` times each call, with the peers' libraries on one thread.

    A peer that times itself, as one in R does, is given as its seconds, or as None where it is not installed.
    """

    def run(ours, peers, target=2.0):
        with threadpool_limits(1):
            seconds, memory = time_and_memory(ours)
            if seconds < BUDGET:
                benchmark = request.getfixturevalue("benchmark")
                benchmark.pedantic(ours, rounds=min(200, int(BUDGET / seconds)))
                seconds = min(seconds, benchmark.stats.stats.min)
            timed = {
                name: best_time(peer) if callable(peer) else peer for name, peer in peers.items() if peer
            }
        name = f"{request.path.stem}: {request.node.name}".replace("test_", "").replace("_", " ")
        ROWS.append((name, seconds, memory, timed, target))

    return run


@pytest.fixture
def r_seconds(tmp_path):
    """`r_seconds("partykit", "ctree(y ~ ., d)", frame)` times a call in R, if that is installed."""

    def run(package, call, frame, setup=""):
        if shutil.which("Rscript") is None:
            return None
        pd.DataFrame(frame).rename(columns=str).to_csv(tmp_path / "d.csv", index=False)
        script = f"""
            if (!suppressMessages(require({package}))) quit()
            d <- read.csv("d.csv", stringsAsFactors = TRUE, na.strings = ""); {setup}
            times <- c()
            while (sum(times) < {BUDGET} && length(times) < 20)
                times <- c(times, system.time({call})[["elapsed"]])
            cat("seconds", min(times))"""
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        (tmp_path / "peer.R").write_text(script)
        done = subprocess.run(
            ["Rscript", "peer.R"], cwd=tmp_path, env=one_thread, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return float(done.stdout.split()[-1]) if "seconds" in done.stdout else None

    return run


@pytest.fixture
def onedal():
    """Intel's oneDAL on one thread. Without it the benchmark is skipped, as other peers would flatter us."""
    daal4py = pytest.importorskip("daal4py", reason="needs the bench extra")
    daal4py.daalinit(1)
    return daal4py


def pytest_configure(config):
    config.option.benchmark_quiet = True


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("| work | hohkit (s) | peak (MiB) | peers (s) | ratio to the fastest | target |")
    write("| --- | ---: | ---: | --- | ---: | ---: |")
    for name, ours, memory, peers, target in ROWS:
        ratio = min(peers.values(), default=float("nan")) / ours
        against = ", ".join(f"{peer} {seconds:.3g}" for peer, seconds in peers.items())
        verdict = f"{ratio:.3g}{' (missed)' * (ratio < target)} | {target:.3g}" if peers else "|"
        write(f"| {name} | {ours:.3g} | {memory:.0f} | {against} | {verdict} |")
