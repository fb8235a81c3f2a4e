"""Each command from its start to its report, in a process of its own."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hohkit import datasets


def evidence(n_rows):
    return datasets.make_evidence(n_rows // 2), ["--response=Response", "--study=Article"]


def labelled(make):
    def table(n_rows):
        data = make(n_rows)
        return data.X.join(data.y), [f"--response={data.y.name}"]

    return table


#: For each command, its table, and the rows of a small and of a large one.
COMMANDS = {
    "hoh": (evidence, 200, 20_000),
    "explain": (labelled(datasets.make_interactions), 200, 20_000),
    "sdm": (labelled(lambda n_rows: datasets.make_occurrences(n_rows // 10, n_rows * 9 // 10)), 300, 20_000),
    "compare": (labelled(datasets.make_interactions), 100, 1_000),
}


# A child's `ru_maxrss` starts from its parent's, so the command reads its own peak as it exits.
COMMAND = """
import atexit, pathlib, sys
from hohkit.__main__ import run

if sys.platform == "linux":
    atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
run()
"""


def hohkit(*words, folder):
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, *words], cwd=folder, check=True, capture_output=True
    )
    peak = re.search(rb"VmHWM:\s*(\d+)", done.stdout)
    return SimpleNamespace(child_mebibytes=int(peak[1]) / 1024 if peak else float("nan"))


@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.parametrize("command", COMMANDS)
def test_command(race, tmp_path, command, size):
    make, small, large = COMMANDS[command]
    table, options = make(small if size == "small" else large)
    table.to_csv(tmp_path / "table.csv", index=False)
    race(lambda: hohkit(command, "table.csv", *options, "--out=report.html", folder=tmp_path), {})


@pytest.mark.parametrize("words", [["--help"], ["demo", "--out=demo.html"]], ids=["help", "demo"])
def test_without_a_file(race, tmp_path, words):
    race(lambda: hohkit(*words, folder=tmp_path), {})
