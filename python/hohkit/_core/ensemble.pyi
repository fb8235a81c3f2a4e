import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

class Split:
    feature: int
    left: int
    right: int
    threshold: float
    missing_left: bool
    def left_levels(self, n_levels: int) -> list[int]: ...

class Trees:
    n_features: int
    def __new__(cls, arrays: dict[str, np.ndarray], n_features: int) -> Trees: ...
    def __len__(self) -> int: ...
    def arrays(self) -> dict[str, np.ndarray]: ...
    def split(self, node: int, tree: int = 0) -> Split | None: ...
    def goes_left(self, splits: np.ndarray, values: np.ndarray) -> np.ndarray: ...
    def apply(self, columns: Columns, runner: Runner) -> np.ndarray: ...
    def missing_to_heavier(self, columns: Columns, runner: Runner) -> Trees: ...

class Outputs:
    base: list[float]
    scale: list[float]
    median_weights: list[float]
    has_cover: bool
    def __new__(
        cls,
        trees: Trees,
        arrays: dict[str, np.ndarray],
        base: list[float],
        scale: list[float],
        median_weights: list[float],
    ) -> Outputs: ...
    def arrays(self) -> dict[str, np.ndarray]: ...
    def predict(self, trees: Trees, columns: Columns, runner: Runner) -> np.ndarray: ...
