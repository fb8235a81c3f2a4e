"""A model behind transformers."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hohkit import _core
from hohkit._base.checks import listing
from hohkit._data.columns import Columns

from .binding import rebind, same_leaves
from .cuts import Cuts
from .model import Model, as_table, select_columns
from .nodes import Nodes
from .scikit_learn import names_of
from .steps import transform, undo, unused_inputs


@dataclass(frozen=True)
class Preparation:
    """The steps of a pipeline before its model."""

    steps: list[Any]

    @property
    def names(self) -> tuple[str, ...] | None:
        """The columns that the steps read."""
        names, unused = names_of(self.steps[0]), unused_inputs(self.steps[0])
        return names and tuple(name for j, name in enumerate(names) if j not in unused)

    def view(self, model: Model, X: Any) -> tuple[_core.Trees, Columns]:
        return model.view(model.select(transform(self.steps, self._input(self._select(X)))))

    def bind(self, model: Model, X: Any) -> tuple[_core.Trees, Columns]:
        table = self._select(X)
        given, own = self._input(table), self.view(model, table)

        def to_columns(cuts: Cuts) -> None:
            undo(self.steps, cuts, given)
            if self.names:
                cuts.feature = pd.Index(self.names).get_indexer(names_of(self.steps[0]))[cuts.feature]

        bound = rebind(*own, table, to_columns)
        if not same_leaves(own, bound):
            steps = listing(type(step).__name__ for step in self.steps)
            cause = (
                "the model takes the zeros that they produce for missing values, as XGBoost does in sparse "
                "output. Make the output dense (sparse_threshold=0), or transform"
                if Nodes.of(own[0]).zero_is_missing.any()
                else "they do not treat each column on its own. Transform"
            )
            raise ValueError(
                f"Cannot look through the pipeline's {steps} exactly: {cause} X yourself "
                "and pass the result with the pipeline's last step."
            )
        return bound

    def _select(self, X: Any) -> Any:
        table, first = as_table(X), self.steps[0]
        if isinstance(table, pd.DataFrame) and self.names:
            return select_columns(table, self.names, len(self.names))
        table = select_columns(table, names_of(first), getattr(first, "n_features_in_", table.shape[1]))
        return table[list(self.names)] if isinstance(table, pd.DataFrame) and self.names else table

    def _input(self, table: Any) -> Any:
        """The table with the column labels that the first step was fitted on."""
        if not isinstance(table, pd.DataFrame):
            return table
        if self.names is None:
            return table.set_axis(range(table.shape[1]), axis=1)
        return table.set_axis(self.names, axis=1).reindex(columns=names_of(self.steps[0]))
