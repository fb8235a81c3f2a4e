from typing import Any

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

from .ensemble import Outputs, Trees

def base_values(trees: Trees, outputs: Outputs) -> list[float]: ...
def add_shapley_values(
    trees: Trees, outputs: Outputs, columns: Columns, wanted: Any, result: np.ndarray, runner: Runner
) -> None: ...
def output_changes(
    trees: Trees, outputs: Outputs, columns: Columns, feature: int, moves: np.ndarray, runner: Runner
) -> np.ndarray: ...
