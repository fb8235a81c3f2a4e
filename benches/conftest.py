"""Races hohkit against its peers in one run, and prints the ratios."""

import time

import pytest
from threadpoolctl import threadpool_limits

RESULTS = []


def best_time(call, budget=1.5):
    """The fastest of as many calls as fit in the budget, in seconds."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@pytest.fixture
def race(benchmark, request):
    """`race(ours, {"peer": call}, target=2)` times each call, with the peers' libraries on one thread.

    A peer that times itself, as one in R does, is given as its seconds, or as None where it is not installed.
    """

    def run(ours, peers, target=2.0):
        with threadpool_limits(1):
            first = best_time(ours, budget=1e-9)
            benchmark.pedantic(ours, rounds=max(1, min(200, int(1.5 / first))))
            seconds = {
                name: best_time(peer) if callable(peer) else peer for name, peer in peers.items() if peer
            }
        benchmark.extra_info.update(peers=seconds, target=target)
        RESULTS.append((request.node.name, min(first, benchmark.stats.stats.min), seconds, target))

    return run


def pytest_terminal_summary(terminalreporter):
    for name, ours, peers, target in RESULTS:
        against = ", ".join(
            f"{peer} {seconds:.4g} s ({seconds / ours:.1f}x)" for peer, seconds in peers.items()
        )
        terminalreporter.write_line(f"{name}: {ours:.4g} s; {against}; target {target:g}x")
