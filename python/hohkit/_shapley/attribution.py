"""What `shapley` found, as its tables and figures read it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import needs_rows
from hohkit._base.checks import require_integer, require_known
from hohkit._data.taxonomy import Lineage, short_names

from .effects import BINS, Curve, curve_of
from .pairs import Pair
from .rows import Rows
from .target import Target

_CURVES_KEPT = 12


@dataclass(frozen=True, eq=False)
class Digest:
    """What stands in for the rows in a result that was saved without them."""

    mean_sizes: np.ndarray
    curves: dict[int, Curve]


@dataclass(frozen=True, eq=False)
class Attribution:
    """Features, rows and outputs are known by their positions."""

    features: tuple[Hashable, ...]
    pairs: tuple[Pair, ...]
    target: Target
    base_values: np.ndarray
    n_rows: int
    n_trees: int
    lineages: dict[Hashable, Lineage]
    source: Rows | Digest

    def rows_for(self, purpose: str) -> Rows:
        if isinstance(self.source, Digest):
            raise needs_rows(purpose, "set of Shapley values")
        return self.source

    @property
    def importances(self) -> np.ndarray:
        """Outputs by features: the mean absolute Shapley value."""
        return self.source.mean_sizes[:, : len(self.features)]

    def leading(self, output: int, top: int) -> list[int]:
        """The most important features, of those that have any importance."""
        sizes = self.importances[output]
        order = np.argsort(-sizes, kind="stable")[: require_integer("top", top, 1, 200)]
        return order[sizes[order] > 0].tolist()

    def outputs_by_importance(self) -> list[int]:
        return np.argsort(-self.importances.sum(axis=1), kind="stable").tolist()

    def output_at(self, output: Any) -> int:
        """By default the output that the features move most."""
        return self.outputs_by_importance()[0] if output is None else self.target.position(output)

    def features_at(self, names: Any) -> list[int]:
        positions = {name: at for at, name in enumerate(self.features)}
        is_one = not pd.api.types.is_list_like(names) or (isinstance(names, tuple) and names in positions)
        names = [names] if is_one else list(names)
        for name in names:
            require_known(name, positions)
        return [positions[name] for name in names]

    def row_at(self, row: Any) -> int:
        """A whole number is a position, as it is in `values`. Anything else is a label."""
        labels = self.rows_for("A waterfall").labels
        if isinstance(row, Integral):
            return require_integer("row", row, -self.n_rows, self.n_rows - 1) % self.n_rows
        require_known(row, labels, "row")
        if len(found := labels.get_indexer_for([row])) > 1:
            raise ValueError(f"{len(found):,} rows are called {row!r}. Give the position of one.")
        return int(found[0])

    def predictions(self) -> np.ndarray:
        return self.target.chosen_from(self.rows_for("The prediction").raw_outputs)

    def names(self, features: Sequence[int]) -> list[str]:
        """For people: taxa by their short names."""
        wanted = [self.features[at] for at in features]
        return list(map(short_names(wanted, self.lineages).__getitem__, wanted))

    @cached_property
    def _curves(self) -> dict[tuple[int, int], Curve]:
        kept = self.source.curves if isinstance(self.source, Digest) else {}
        return {(feature, BINS): curve for feature, curve in kept.items()}

    def curve(self, feature: int, bins: int = BINS) -> Curve:
        if (feature, require_integer("bins", bins, 1, 10_000)) not in self._curves:
            rows = self.rows_for(f"This curve of {self.features[feature]!r}")
            if (column := rows.column_of(feature)) is None:
                raise ValueError(f"The model does not take the column {self.features[feature]!r}.")
            self._curves[feature, bins] = curve_of(rows.subject, self.target, column, bins)
        return self._curves[feature, bins]

    def without_rows(self) -> Self:
        outputs = range(len(self.target.outputs))
        kept = sorted({feature for output in outputs for feature in self.leading(output, _CURVES_KEPT)})
        curves = {feature: self.curve(feature) for feature in kept}
        return replace(self, source=Digest(self.source.mean_sizes, curves))
