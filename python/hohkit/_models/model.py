"""What every reader returns: trees, and the way in which their library reads a table."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing
from hohkit._data.columns import Columns, ColumnType, Schema, as_frame
from hohkit._data.columns.frames import as_matrix, is_frame

from .binding import rebind, require_known_levels

Task = Literal["classification", "regression"]
#: What a model's raw output is. A score has no better name, as one class's part in a softmax has not.
Scale = Literal["probability", "log-odds", "prediction", "log of the prediction", "risk", "score"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    trees: _core.Trees
    #: None if the model was fitted without names.
    names: tuple[Hashable, ...] | None
    task: Task | None = None
    classes: np.ndarray | None = None
    #: The levels that the model numbers by itself, by feature.
    levels: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    #: The values and cover of the nodes, by position. They suit the trees from `view` and `bind` too.
    outputs: _core.Outputs | None = None
    why_no_outputs: str = ""
    #: The one output is the probability of the second of two classes.
    gives_two_shares: bool = False
    scale: Scale = "score"
    #: For several outputs that have names and are not `classes`.
    output_names: tuple[Hashable, ...] | None = None

    def with_outputs(self, read: Callable[[_core.Trees], _core.Outputs]) -> Self:
        """A model whose values cannot be read is still good for its splits."""
        try:
            return replace(self, outputs=read(self.trees))
        except ValueError as error:
            return replace(self, why_no_outputs=str(error))

    def require_outputs(self) -> _core.Outputs:
        if self.outputs is None:
            raise ValueError(f"This model has no leaf values to predict with: {self.why_no_outputs}.")
        return self.outputs

    def select(self, X: Any) -> Any:
        """The model's columns of X, in the model's order."""
        return select_columns(X, self.names, self.trees.n_features)

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        """The trees, and the numbers that they see in a table from `select`."""
        return self.trees, as_numbers(table, self.levels, allow_infinite)

    def bind(self, X: Any) -> tuple[_core.Trees, Columns]:
        """The trees over the user's own columns."""
        table = self.select(X)
        trees, seen = self.view(table, allow_infinite=False)
        require_known_levels(seen, table)
        if self.names and not seen.schema.named and not seen.schema.types:
            seen = Columns(Schema(self.names), seen.values)
        return rebind(trees, seen, table, None)

    def numbered(self, leaves: np.ndarray) -> np.ndarray:
        """The library's numbers for leaves that are given by their positions in their trees."""
        return leaves


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnModel(Model):
    """One of hohkit's trees or forests."""

    schema: Schema

    @classmethod
    def of(cls, estimator: Any, trees: _core.Trees, schema: Schema, outputs: _core.Outputs) -> Self:
        classes = getattr(estimator, "classes_", None)
        tasks: dict[str, Task] = {"classifier": "classification", "regressor": "regression"}
        task = tasks.get(estimator.__sklearn_tags__().estimator_type)
        is_survival = hasattr(estimator, "predict_risk")
        return cls(
            trees=trees,
            schema=schema,
            names=schema.names if schema.named else None,
            task=task,
            scale="risk" if is_survival else "prediction" if classes is None else "probability",
            classes=classes,
            outputs=outputs,
            gives_two_shares=classes is not None and len(classes) == 2,
        )

    def view(self, table: Any, *, allow_infinite: bool = True) -> tuple[_core.Trees, Columns]:
        return self.trees, self.schema.encode(table, allow_infinite=allow_infinite)

    def bind(self, X: Any) -> tuple[_core.Trees, Columns]:
        return self.view(self.select(X), allow_infinite=False)


def as_table(X: Any) -> Any:
    """A pandas frame, an array or a sparse matrix."""
    return as_frame(X) if is_frame(X) else X if hasattr(X, "tocsc") else as_matrix(X)


def select_columns(
    X: Any, names: Sequence[Hashable] | None, count: int, spell: Callable[[Any], str] = str
) -> Any:
    """A frame's columns by name, as `spell` writes names. Without names on either side, by position."""
    table = as_table(X)
    if names is not None and isinstance(table, pd.DataFrame):
        found, wanted = [spell(name) for name in table.columns.tolist()], [spell(name) for name in names]
        return table if found == wanted else table.iloc[:, positions_of(wanted, found)]
    if table.shape[1] != count:
        raise ValueError(f"X has {table.shape[1]:,} columns, but the model was fitted on {count:,}.")
    if names is not None and isinstance(table, np.ndarray):
        return pd.DataFrame(table, columns=list(names), copy=False)
    return table


def positions_of(wanted: Sequence[str], found: Sequence[str]) -> list[int]:
    position = {name: index for index, name in enumerate(found)}
    if absent := [name for name in wanted if name not in position]:
        raise ValueError(f"X lacks the column {listing(absent)}, which the model needs.")
    if twice := {name for index, name in enumerate(found) if position[name] != index}.intersection(wanted):
        raise ValueError(f"X has duplicate column names: {listing(sorted(twice))}.")
    return [position[name] for name in wanted]


def as_numbers(table: Any, levels: dict[int, tuple[Any, ...]], allow_infinite: bool) -> Columns:
    """Features with `levels` as positions among them, or missing for a new level. The rest as they are."""
    named = isinstance(table, pd.DataFrame)
    names = tuple(table.columns.tolist() if named else (f"x{j}" for j in range(table.shape[1])))
    for j in level_columns(table):
        if j not in levels and isinstance(table.dtypes.iloc[j], pd.CategoricalDtype):
            table = table.copy(deep=False)
            table.isetitem(j, np.asarray(table.iloc[:, j]))
    types = {j: ColumnType("ordered", known) for j, known in levels.items()}
    return Schema(names, named, types).encode(table, allow_infinite=allow_infinite)


def with_numbers_changed(
    table: Any, change: Callable[[np.ndarray], np.ndarray], but: Sequence[int] = ()
) -> Any:
    """A copy in which `change` has rewritten the columns of numbers, apart from some of a frame's."""
    if hasattr(table, "tocsc"):
        table = table.tocsc().astype(np.float64)
        table.data = change(table.data)
        return table
    if isinstance(table, np.ndarray):
        return change(table) if table.dtype.kind in "iuf" else table
    chosen = np.setdiff1d(np.flatnonzero([dtype.kind in "iuf" for dtype in table.dtypes]), but).astype(
        np.intp
    )
    before = table.iloc[:, chosen].to_numpy(np.float64, na_value=np.nan)
    after, table = change(before), table.copy(deep=False)
    if (changed := ((before != after) & ~np.isnan(before)).any(axis=0)).any():
        table.isetitem(chosen[changed].tolist(), after[:, changed])
    return table


def level_columns(table: Any) -> list[int]:
    """The positions of a frame's category and text columns."""
    if not isinstance(table, pd.DataFrame):
        return []
    candidates = (j for j, dtype in enumerate(table.dtypes.tolist()) if dtype.kind in "OUS")
    return [j for j in candidates if ColumnType.of(table.iloc[:, j]).kind in ("category", "ordered")]
