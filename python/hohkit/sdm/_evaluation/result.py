"""The result of an evaluation."""

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved, needs_rows
from hohkit._base.files import PathLike
from hohkit._render.report import Report, Reportable

from .findings import findings_of
from .methods import methods_of
from .report import report_of
from .scored import Rows, Scored

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class Evaluation(Scored, Saved, Reportable):
    """How well the models tell presences from other sites that they were not fitted to.

    Attributes
    ----------
    scores : DataFrame
        `model`, `auc`, `auc_standard_error`, `threshold`, `threshold_rule`, `sensitivity`, `specificity`,
        `tss` and `boyce`. AUC is the mean over folds, and the others count all held-out sites together.
    p_spatial : float or None
        The share of null species, this one included, that are predicted as well. None without coordinates.
    thresholds : DataFrame
        For each `model` and `rule`, "tss" or "omission": the `threshold` and its held-out rates.
    importance : DataFrame
        `predictors`, alone or as a correlated set; the held-out AUC that the best model loses when they are
        shuffled, as `importance`; and its `standard_error` over folds.
    predictions : DataFrame
        One row a held-out site: its `fold`, whether it is `present`, and each model's score.
    model : BaggedGLM
        Fitted to all the training sites. Its intervals count whole sites, or whole blocks of the map.
    models : dict
        Every model by its name in `scores`, fitted to all the training sites.
    best, best_model
        The name of the model to map and to predict with, and that model: the ensemble, or without a
        forest the Bagging GLM.
    present : ndarray
        Whether each training site is a presence.
    coordinates : DataFrame or None
        Those of the training sites.
    """

    @property
    def predictions(self) -> pd.DataFrame:
        return self._rows_for("The table of predictions").predictions

    @property
    def present(self) -> np.ndarray:
        return self._rows_for("The response").present

    @property
    def coordinates(self) -> pd.DataFrame | None:
        return self._rows_for("The table of coordinates").coordinates

    def __repr__(self) -> str:
        return "\n".join([*findings_of(self), self.scores.round(3).to_string(index=False)])

    def plot_roc(self, path: PathLike | None = None) -> "Picture":
        """Draw each model's ROC curve, averaged over folds, and save it if `path` is given."""
        from .plots import plot_roc

        return plot_roc(self, path)

    def plot_sites(self, path: PathLike | None = None) -> "Picture":
        """Map the sites, with their held-out suitability and folds if there are folds."""
        from .plots import plot_sites

        self._rows_for("A map of the sites")
        return plot_sites(self, path)

    def plot_importance(self, path: PathLike | None = None) -> "Picture":
        """Draw the held-out importance of each predictor or correlated set."""
        from .plots import plot_importance

        return plot_importance(self, path)

    def plot_null_species(self, path: PathLike | None = None) -> "Picture":
        """Draw the AUC of the species among those of the null species."""
        from .plots import plot_null_species

        return plot_null_species(self, path)

    def methods(self) -> str:
        """A paragraph for a paper."""
        return methods_of(self)

    def report(self) -> Report:
        return report_of(self)

    def without_rows(self) -> Self:
        return self._replaced(
            rows=None, models={name: each.without_rows() for name, each in self.models.items()}
        )

    def _rows_for(self, purpose: str) -> Rows:
        if self.rows is None:
            raise needs_rows(purpose, "evaluation")
        return self.rows
