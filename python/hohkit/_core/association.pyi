from typing import Any

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

def p_rises_with(adjusted: dict[str, Any], values: np.ndarray, runner: Runner) -> float: ...
def rank_effects(
    columns: Columns, rows: dict[str, Any], start: int, stop: int, runner: Runner
) -> np.ndarray: ...
