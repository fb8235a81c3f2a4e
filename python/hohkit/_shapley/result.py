"""The result of `shapley`."""

from collections.abc import Hashable
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit._render.report import Report, Reportable, as_text

from .attribution import Attribution
from .effects import BINS
from .report import describe
from .tables import effect_table, importance_table, interaction_table

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class ShapleyValues(Saved, Reportable):
    """Each feature's share in each row's prediction. Made by `shapley`.

    `base_value + values.sum(axis=1)` is `prediction`. Where several `outputs` are explained, all three have a
    last axis for them, and a method's `output` names one: by default the one that the features move most.
    """

    def __init__(self, found: Attribution) -> None:
        self._found = found

    @property
    def values(self) -> np.ndarray:
        """Rows by features, in the order of X. A column that the model does not use has zeros."""
        return self._by_row(self._found.rows_for("`values`").cells[:, : len(self._found.features)].T)

    @property
    def interaction_values(self) -> np.ndarray:
        """Rows by `pairs`. As in the shap package, each is half of the pair's joint effect."""
        cells = self._found.rows_for("`interaction_values`").cells
        return self._by_row(cells[:, len(self._found.features) :].T)

    @property
    def base_value(self) -> Any:
        """The model's output when no feature is known: its mean over the training rows."""
        bases = self._found.base_values
        return bases.copy() if len(bases) > 1 else float(bases[0])

    @property
    def prediction(self) -> np.ndarray:
        """The model's raw output for each row, from its leaves and not from the values."""
        return self._by_row(self._found.predictions())

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        return values if values.shape[-1] > 1 else values[..., 0]

    @property
    def features(self) -> list[Hashable]:
        """The names of the columns of `values`."""
        return list(self._found.features)

    @property
    def pairs(self) -> list[tuple[Hashable, Hashable]]:
        """The names of the columns of `interaction_values`: the pairs as given, each once."""
        return list(self._found.pairs)

    @property
    def outputs(self) -> list[Any] | None:
        """The classes or outputs along the last axis, or None where only one is explained."""
        return list(labels) if len(labels := self._found.target.labels) > 1 else None

    @property
    def positive(self) -> Any:
        """The class that is explained, if that is just one."""
        return labels[0] if len(labels := self._found.target.labels) == 1 else None

    @property
    def scale(self) -> str:
        """One of "probability", "log-odds", "prediction", "log of the prediction", "risk" and "score"."""
        return self._found.target.scale

    @property
    def importance(self) -> pd.DataFrame:
        """Each `feature` with its mean absolute value as `importance`, largest first."""
        return importance_table(self._found)

    @property
    def interactions(self) -> pd.DataFrame:
        """The same for each pair, `feature_a` and `feature_b`."""
        return interaction_table(self._found)

    def to_frame(self, output: Any = None) -> pd.DataFrame:
        """Label `values` with the rows and columns of X.

        Parameters
        ----------
        output : label, optional
            One of several classes or outputs. Without it, their columns stand side by side under their names.

        Returns
        -------
        DataFrame
        """
        found, rows = self._found, self._found.rows_for("`to_frame`")
        cells = rows.cells[:, : len(found.features)]
        if output is None and (outputs := self.outputs):
            names = pd.MultiIndex.from_tuples(product(outputs, found.features))
            return pd.DataFrame(cells.reshape(-1, found.n_rows).T, rows.labels, names)
        return pd.DataFrame(
            cells[0 if output is None else found.output_at(output)].T, rows.labels, self.features
        )

    def local_effects(
        self, features: Any = None, *, top: int = 6, output: Any = None, bins: int = BINS
    ) -> pd.DataFrame:
        """Compute accumulated local effects: how the output changes as a feature moves through its values.

        Parameters
        ----------
        features : name or list of names, optional
            By default the `top` most important.
        top : int, default 6
        output : label, optional
        bins : int, default 20
            The most steps in a number's curve, which lie between its quantiles.

        Returns
        -------
        DataFrame
            `feature`, its raw `value`, the `effect` against the mean, and the `n` rows at that value or since
            the one before. A missing value has a row of its own.
        """
        at = self._found.output_at(output)
        return effect_table(self._found, self._chosen(features, at, top), at, bins)

    def _chosen(self, features: Any, output: int, top: int) -> list[int]:
        return self._found.leading(output, top) if features is None else self._found.features_at(features)

    def plot_beeswarm(self, path: PathLike | None = None, *, top: int = 15, output: Any = None) -> "Picture":
        """Draw a point for each row and leading feature, coloured by the feature's own value.

        A result that was saved without its rows draws each feature's importance as a bar.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        top : int, default 15
            The most features to show.
        output : label, optional

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.beeswarm import draw_beeswarm

        return draw_beeswarm(self._found, self._found.output_at(output), top, path)

    plot = plot_beeswarm

    def plot_waterfall(
        self, row: Any = None, path: PathLike | None = None, *, top: int = 10, output: Any = None
    ) -> "Picture":
        """Draw how one row's features lead from the base value to its prediction.

        Parameters
        ----------
        row : int or label, optional
            Its position, or its label in X's index if that is no whole number. By default the row with the
            highest prediction.
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        top : int, default 10
            The most features to show apart from the rest.
        output : label, optional
            Of several classes, by default the row's likeliest.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.waterfall import draw_waterfall

        found = self._found
        position, at = None if row is None else found.row_at(row), found.output_at(output)
        if position is not None and output is None and found.target.are_classes:
            at = int(found.predictions()[position].argmax())
        return draw_waterfall(found, at, position, top, path)

    def plot_effects(
        self,
        path: PathLike | None = None,
        *,
        features: Any = None,
        top: int = 6,
        output: Any = None,
        bins: int = BINS,
    ) -> "Picture":
        """Draw the accumulated local effects of the leading features over their raw values.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        features, top, output, bins
            As for `local_effects`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.effects import draw_effects

        at = self._found.output_at(output)
        return draw_effects(self._found, at, self._chosen(features, at, top), bins, path)

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        return describe(self._found)

    def without_rows(self) -> Self:
        """Keeps the importances, and the curves of the twelve leading features."""
        return self._replaced(_found=self._found.without_rows())

    def __repr__(self) -> str:
        return as_text(self.report())
