"""The result of `analyse`."""

from dataclasses import replace
from typing import Self

import pandas as pd

from hohkit._base.archive.kinds import fields_of
from hohkit._explain import Explanation
from hohkit._explain.report import Parts
from hohkit._render.report import Report, as_text
from hohkit._shapley import ShapleyValues

from ..association.result import Associations
from ..validation.result import Validation
from .extras import Extras
from .report import describe


class Analysis(Explanation):
    """An explanation of a forest, with all that says how far it replicates. Made by `analyse`.

    It has all that an `Explanation` has, and its `model` is the forest.
    """

    def __init__(self, explanation: Explanation, extras: Extras) -> None:
        vars(self).update(fields_of(explanation))
        self._extras = extras

    @property
    def associations(self) -> Associations:
        """Every feature's test against the response."""
        return self._extras.associations

    @property
    def validation(self) -> Validation | None:
        """The scores with each cohort left out. None without cohorts."""
        return self._extras.validation

    @property
    def confounding(self) -> pd.DataFrame:
        """What `hohkit.confounding` gives for the metadata, the blocks and the covariates."""
        return self._extras.confounding

    @property
    def test_scores(self) -> pd.DataFrame | None:
        """The outside cohort's `auc` or `r2` by each `predictor`: the model, and its decisions alone."""
        return None if self._extras.test is None else self._extras.test.table

    @property
    def decisions_by_cohort(self) -> pd.DataFrame | None:
        """Whether each of the first 1,000 `distinct` decisions holds in each cohort. None without either.

        `decision` is its row in `decisions`. It covers `n` rows of the `cohort`, whose mean response is
        `prediction`, against `otherwise`. It `holds` if the one-sided `p_value` is at most 0.05. `verdict`
        is "holds", "same way", "does not hold" or "cannot tell". These cohorts chose the decisions, so this
        shows their consistency, and is no independent test.
        """
        return self._extras.by_cohort

    @property
    def decisions_in_test(self) -> pd.DataFrame | None:
        """The same for the outside cohort, which is an independent test."""
        return self._extras.in_test

    @property
    def shapley(self) -> ShapleyValues | None:
        """The model's Shapley values, of up to 1,000 of the rows. None if it is no better than chance."""
        return self._extras.shapley

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        parts = Parts(self._selection, self._short_names(), self._preamble.warning)
        return describe(parts, self._preamble, self.settings, self._extras)

    def without_rows(self) -> Self:
        validation = self.validation and self.validation.without_rows()
        extras = replace(
            self._extras, validation=validation, shapley=self.shapley and self.shapley.without_rows()
        )
        return type(self)(super().without_rows(), extras)

    def __repr__(self) -> str:
        return as_text(self.report())
