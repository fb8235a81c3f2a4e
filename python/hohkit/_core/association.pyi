from typing import Any

import numpy as np

from hohkit._base.parallel import Runner

def p_rises_with(adjusted: dict[str, Any], values: np.ndarray, runner: Runner) -> float: ...
