"""The result of `validate`."""

from typing import TYPE_CHECKING, Self

import pandas as pd

from hohkit._base.archive.saved import Saved, needs_rows
from hohkit._base.files import PathLike
from hohkit._render.report import Report, Reportable, as_text

from .report import describe
from .scored import Validated

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class Validation(Validated, Saved, Reportable):
    """A learner's scores on cohorts that it has not seen. Made by `validate`.

    Attributes
    ----------
    transfer : DataFrame or None
        The score of a model of each row's cohort alone, on each column's. On the diagonal it is out of the
        bag for a conditional forest, and otherwise by five-fold cross-validation.
    confounding : DataFrame
        What `hohkit.confounding` gives for X's `metadata`, the cohorts and the covariates.
    p_value : float
        Against predicting no better than chance within cohorts, given the covariates.
    settings : dict
    notes : tuple of str
    """

    @property
    def scores(self) -> pd.DataFrame:
        """One row a `cohort`: its `n` rows, its `auc` or `r2`, and the 95% interval from `low` to `high`.

        Classes also have `n_positive`. A number has `r2_recentred`, which forgives an error that the whole
        cohort shares. A cohort whose response never varies has no score.
        """
        return self.held_out.table

    @property
    def curves(self) -> pd.DataFrame:
        """Each `cohort`'s `false_positive_rate` and `true_positive_rate`, at up to 200 thresholds.

        For a number, the mean `predicted` and `observed` response in up to ten equal parts of its rows.
        """
        return self.held_out.curves

    @property
    def predictions(self) -> pd.Series:
        """Each row's prediction while its cohort was left out: a number, or the positive class's score."""
        if self.by_row is None:
            raise needs_rows("`predictions`", "validation")
        return self.by_row

    def plot_scores(self, path: PathLike | None = None) -> "Picture":
        """Draw each cohort's score with its interval.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures import draw_scores

        return draw_scores(self.held_out, "", path)

    plot = plot_scores

    def plot_roc(self, path: PathLike | None = None) -> "Picture":
        """Draw each cohort's ROC curve, or for a number its observed over its predicted means.

        Parameters
        ----------
        path : str or path, optional

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures import draw_curves

        return draw_curves(self.held_out, "", path)

    def plot_transfer(self, path: PathLike | None = None) -> "Picture":
        """Draw the matrix of transfer, above the scores of the models of all other cohorts.

        Parameters
        ----------
        path : str or path, optional

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures import draw_transfer

        if self.transfer is None:
            raise ValueError(
                "There is no matrix of transfer: it takes transfer=True, and at most 30 cohorts."
            )
        return draw_transfer(self.held_out, self.transfer, path)

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        return describe(self)

    def without_rows(self) -> Self:
        return self._replaced(by_row=None)

    def __repr__(self) -> str:
        return as_text(self.report())
