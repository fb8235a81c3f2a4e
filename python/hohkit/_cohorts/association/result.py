"""The result of `associations`."""

from typing import TYPE_CHECKING

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit._render.report import Report, Reportable, as_text

from .report import TOP, describe
from .tested import Tested

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class Associations(Tested, Saved, Reportable):
    """Every feature's association with the response. Made by `associations`.

    Attributes
    ----------
    table : DataFrame
        One row a feature, in X's order.

        - `effect`, with its 95% interval from `low` to `high`, lies between −1 and 1. For classes it is
          2 × AUC − 1 within blocks (Cliff's delta), and for a number the slope of rank on rank.
        - `p_value`, and `q_value`: the false discovery rate at which the feature is found.
        - `prevalence` is the share of rows in which it is not zero. For classes, `prevalence_positive` and
          `prevalence_reference` give it by class, and abundances have a `log2_fold_change`.
        - With blocks: `blocks_tested` and `blocks_agreeing` count those in which it varies and those in which
          its effect has the same sign. `heterogeneity` is I², and `p_heterogeneity` tests it.
        - A category stands for its clearest `level`, against the others.
    by_block : DataFrame
        `feature`, `block`, `n`, `effect`, `low`, `high`, `p_value` and the prevalences, for up to 200 blocks.
    settings : dict
        The positive class, and the columns that served as groups, blocks and covariates.
    notes, cautions : tuple of str
    """

    def plot_volcano(self, path: PathLike | None = None, *, top: int = 10) -> "Picture":
        """Draw each feature's p-value over its effect.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        top : int, default 10
            The most features to name, up to 30.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.volcano import draw_volcano

        return draw_volcano(self, top, path)

    plot = plot_volcano

    def plot_forest(self, path: PathLike | None = None, *, top: int = TOP) -> "Picture":
        """Draw the leading features' effects with their intervals, over all rows and in each block.

        Parameters
        ----------
        path : str or path, optional
        top : int, default 12
            The most features to show, up to 30.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.forest import draw_forest

        return draw_forest(self, top, path)

    def plot_abundances(self, path: PathLike | None = None, *, top: int = TOP) -> "Picture":
        """Draw the leading features' raw values and prevalence by class, or by thirds of a number.

        Parameters
        ----------
        path : str or path, optional
        top : int, default 12
            The most features to show, up to 30.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.abundances import draw_abundances

        return draw_abundances(self, top, path)

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        return describe(self)

    def __repr__(self) -> str:
        return as_text(self.report())
