"""Finds the shared data sets and expected results, which are kept beside the repository."""

import os
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(name):
    """The path of a shared file. Without it the test skips, or fails in CI."""
    path = SHARED / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs ../shared/{name}, which is not part of the repository")
    return path


@cache
def _read(name):
    return pd.read_csv(shared_path(f"data/{name}"))


def shared_table(name):
    return _read(name).copy()


def shared_xy(name, response):
    table = shared_table(name)
    return table.drop(columns=response), table[response]
