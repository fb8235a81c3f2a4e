"""A model with the rows to explain, and the calls of the core."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hohkit import _core
from hohkit._base.parallel import Runner, running, spread
from hohkit._data.columns import Columns
from hohkit._models import TreeEnsemble
from hohkit._models.nodes import starts_of

# Rows times trees that are routed at once, which bounds the memory.
_BLOCK = 1 << 22


@dataclass(frozen=True, eq=False)
class Subject:
    """Trees that test the user's own columns."""

    trees: _core.Trees
    outputs: _core.Outputs
    columns: Columns
    n_jobs: int | None

    def predict(self) -> np.ndarray:
        with running(self.n_jobs) as runner:
            return self.outputs.predict(self.trees, self.columns, runner)

    def changes(self, feature: int, before: np.ndarray, after: np.ndarray | float) -> np.ndarray:
        """Rows by outputs: what happens as each row's feature goes from one value to another."""
        moves = np.column_stack(np.broadcast_arrays(before, after))
        with running(self.n_jobs) as runner:
            return _core.output_changes(self.trees, self.outputs, self.columns, feature, moves, runner)


@dataclass(frozen=True)
class Request:
    """See `Request` in rust/core/src/shapley/mod.rs."""

    outputs: Sequence[int]
    factor: float
    places: Sequence[int]
    pairs: Sequence[tuple[tuple[int, int], int]]
    n_columns: int


def shapley_cells(subject: Subject, request: Request, progress: bool) -> np.ndarray:
    """Outputs by columns by rows. A column that no tree tests is never written, and so takes no memory."""
    data, n_rows = (subject, request), subject.columns.n_rows
    parts = spread(_part, data, n_rows, n_jobs=subject.n_jobs, progress=progress, label="Shapley values")
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _part(data: tuple[Subject, Request], start: int, stop: int, runner: Runner) -> np.ndarray:
    (subject, request), columns = data, data[0].columns
    if stop - start < columns.n_rows:
        columns = columns.take(np.arange(start, stop))
    cells = np.zeros((len(request.outputs), request.n_columns, stop - start))
    _core.add_shapley_values(subject.trees, subject.outputs, columns, request, cells, runner)
    return cells


def explainable_outputs(ensemble: TreeEnsemble, cover_from: Any, n_jobs: int | None) -> _core.Outputs:
    """The model's leaf values and cover, or an error that says why it has no Shapley values."""
    model = ensemble.flat_model()
    if (outputs := model.outputs) is None:
        raise ValueError(f"This model has no leaf values to share out: {model.why_no_outputs}.")
    if outputs.median_weights:
        raise ValueError(
            "This model takes the median of its trees, as AdaBoostRegressor does. Exact Shapley values "
            "need one that adds them up, such as a forest or gradient boosting."
        )
    if cover_from is not None:
        return _recounted(outputs, *ensemble.bind(cover_from), n_jobs)
    if not outputs.has_cover:
        raise ValueError(
            "This model does not say how much training data reached its leaves, which Shapley values need. "
            "Pass the training rows as cover_from=, or give a node table the column 'n'."
        )
    return outputs


def _recounted(
    outputs: _core.Outputs, trees: _core.Trees, rows: Columns, n_jobs: int | None
) -> _core.Outputs:
    nodes = trees.arrays()
    starts, cover = starts_of(nodes["tree_sizes"]), np.where(nodes["feature"] < 0, 0.0, np.nan)
    with running(n_jobs) as runner:
        for block in np.array_split(np.arange(rows.n_rows), 1 + rows.n_rows * len(trees) // _BLOCK):
            cover += np.bincount((trees.apply(rows.take(block), runner) + starts).ravel(), None, len(cover))
    return _core.Outputs(trees, outputs.arrays() | {"cover": cover}, outputs.base, outputs.scale, [])
