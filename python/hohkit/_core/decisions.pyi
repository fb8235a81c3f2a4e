from typing import Any

import numpy as np

from hohkit._columns import Columns
from hohkit._explain.study import Study
from hohkit._parallel import Runner

from .ensemble import Trees

def cut_levels(
    columns: Columns, bins: int, cuts: dict[int, list[float] | None], runner: Runner
) -> dict[str, np.ndarray]: ...
def level_rows(
    columns: Columns, levels: dict[str, np.ndarray], places: np.ndarray, runner: Runner
) -> np.ndarray: ...
def extract_rules(
    trees: Trees,
    sources: dict[str, np.ndarray],
    levels: dict[str, np.ndarray],
    sets: np.ndarray,
    budget: tuple[int, int, bool],
    runner: Runner,
) -> dict[str, Any]: ...
def rank_rules(
    study: Study, extracted: dict[str, Any], max_decay: float, start: int, stop: int, runner: Runner
) -> list[dict[str, Any]]: ...
def join_ranks(
    parts: list[dict[str, Any]], n_levels: int, n_resamples: int, runner: Runner
) -> dict[str, Any]: ...
def select_rules(
    study: Study,
    levels: dict[str, np.ndarray],
    ranked: dict[str, Any],
    thresholds: tuple[float | None, float, float | None],
    n_levels: int,
    runner: Runner,
) -> dict[str, Any]: ...
def vote(
    rules: dict[str, np.ndarray], weights: np.ndarray, sets: np.ndarray, n_rows: int, runner: Runner
) -> np.ndarray: ...
