from typing import Any

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns
from hohkit._explain.candidates import Request

from .ensemble import Trees

class Candidates:
    def __init__(self, state: dict[str, Any]) -> None: ...
    def state(self) -> dict[str, Any]: ...
    @staticmethod
    def extract(trees: Trees, parts: Request, runner: Runner) -> tuple[Candidates, dict[str, Any]]: ...
    def rank(self, max_decay: float, start: int, stop: int, runner: Runner) -> list[object]: ...
    def join(self, parts: list[object], runner: Runner) -> None: ...
    def select(
        self, expected_false: float | None, stability: float, significance: float | None, runner: Runner
    ) -> dict[str, Any]: ...

def predict_by_rules(
    features: Columns,
    levels: dict[str, np.ndarray],
    rules: dict[str, np.ndarray],
    weights: list[float],
    predictions: list[float],
    runner: Runner,
) -> np.ndarray: ...
