from collections.abc import Sequence

import numpy as np

from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns
from hohkit.sdm._glm.draws import Draws
from hohkit.sdm._glm.terms import Term

def glm_collinear(columns: Columns, terms: Sequence[Term], runner: Runner) -> list[bool]: ...
def glm_fit(
    columns: Columns,
    terms: Sequence[Term],
    draws: Draws,
    precisions: list[float] | None,
    start: int,
    stop: int,
    runner: Runner,
) -> tuple[np.ndarray, np.ndarray]: ...
def glm_covariance(
    columns: Columns,
    terms: Sequence[Term],
    sample: Draws,
    n_drawn: int,
    groups: np.ndarray | None,
    models: tuple[np.ndarray, list[float] | None],
    runner: Runner,
) -> list[np.ndarray]: ...
def glm_held_out(
    columns: Columns,
    terms: Sequence[Term],
    precisions: list[float],
    present: list[bool],
    folds: list[int],
    arrangements: np.ndarray,
    runner: Runner,
) -> np.ndarray: ...
def glm_terms(columns: Columns, terms: Sequence[Term], runner: Runner) -> np.ndarray: ...
def glm_draw(draws: Draws, model: int) -> np.ndarray: ...
def glm_predict(
    columns: Columns, terms: Sequence[Term], coefs: np.ndarray, runner: Runner
) -> tuple[np.ndarray, np.ndarray]: ...
