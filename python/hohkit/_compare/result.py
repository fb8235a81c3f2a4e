"""What a comparison found."""

import warnings
from typing import TYPE_CHECKING, Self

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import listing
from hohkit._base.files import PathLike
from hohkit._render.report import Report, Reportable, as_text

from .report import describe
from .standings import Standings

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class ModelComparison(Standings, Saved, Reportable):
    """The result of `compare_models`. Its tables list the best model first.

    Attributes
    ----------
    scores : DataFrame
        `model`, `metric`, the `mean` over folds, and its `standard_error`, which allows for the training rows
        that folds share.
    fold_scores : DataFrame
        `model`, `fold`, `metric`, `score`.
    group_scores : DataFrame
        `model`, `group`, its `n` rows, and the `score` by `metric` on those rows while they were held out.
        The groups are those of the column `grouped_by`: the groups if there are up to 100, of 10 rows or more
        on average, or else the blocks.
    times : DataFrame
        `model`, and the `seconds` that it took to encode, tune and fit in a fold, on one thread.
    models : dict
        Each learner, tuned and fitted on all rows. They take tables like X. Empty with `refit=False`.
    settings : dict
        What tuning chose for each of `models`.
    best : str
        The model with the best mean `metric`.
    metric : str
    task : {"classification", "regression"}
    test_rows : list of ndarray
        The positions of each fold's held-out rows.
    cautions, notes : list of str
        What could make a score mislead. What was assumed, and the shortcuts taken on a large table.
    """

    def plot(self, path: PathLike | None = None, *, metric: str | None = None) -> "Picture":
        """Draw each model's score with its interval and its folds, beside its time.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        metric : str, optional
            By default the comparison's own.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .plot import draw

        return draw(self, metric or self.metric, path)

    def report(self) -> Report:
        return describe(self)

    def __repr__(self) -> str:
        return as_text(self.report())

    def for_archive(self, with_data: bool) -> Self:
        kept = {name: model for name, model in self.models.items() if isinstance(model, Saved)}
        if left_out := [name for name in self.models if name not in kept]:
            warnings.warn(
                f"The fitted models of scikit-learn are left out of the archive: {listing(left_out)}. Their "
                "scores are kept. Pickle keeps the models too.",
                stacklevel=2,
            )
        bare = self._replaced(models=kept)
        return bare if with_data else bare.without_rows()

    def without_rows(self) -> Self:
        """The support vector machine is made of training rows, so it is left out."""
        models = {name: model for name, model in self.models.items() if name != "svm"}
        return self._replaced(
            models={
                name: model.without_rows() if isinstance(model, Saved) else model
                for name, model in models.items()
            }
        )
