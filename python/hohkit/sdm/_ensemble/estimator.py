"""The ensemble classifier."""

import warnings
from collections.abc import Hashable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hohkit._base.checks import require_choice, seed_of
from hohkit._base.files import PathLike
from hohkit._data.columns import Columns
from hohkit._data.estimator import TableClassifier, TableEstimator
from hohkit.sdm._glm import BaggedGLM
from hohkit.sdm._glm.domain import Domain
from hohkit.sdm._glm.summaries import curve_table
from hohkit.sdm._glm.survey import Survey
from hohkit.sdm._glm.transects import Transects

from .members import MEMBERS, Fitting
from .target_group import against_target_group

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class SpeciesEnsemble(TableClassifier, TableEstimator):
    """The mean of a balanced conditional forest and a smooth Bagging GLM.

    The forest finds interactions and sharp limits, and is flat beyond the training range. The GLM needs fewer
    records, and carries its trends on. Where the two differ, the data do not settle the suitability.

    Parameters
    ----------
    learners : sequence of "forest" and "smooth", default both
    random_state : int, generator or None, default 0
    n_jobs : int or None, default -1
        Threads. The result does not depend on them.
    progress : bool, default True

    Attributes
    ----------
    members_ : dict
        The fitted learners by name.
    notes_ : list of str
        What the fit guessed or found. `fit` also gives these as one warning.
    domain_, transects_, classes_, n_features_in_, feature_names_in_
        As for `BaggedGLM`.
    """

    notes_: list[str]

    def __init__(
        self,
        learners: Sequence[str] = ("forest", "smooth"),
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> None:
        self.learners = learners
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, target_group: Any = None, groups: Any = None) -> Self:
        """Fit the learners to the predictors `X` and to `y`, which marks the presences.

        Parameters
        ----------
        X, y, groups
            As for `BaggedGLM.fit`. The other rows are absences or background sites.
        target_group : frame or array, optional
            The predictors at the records of similar species, which show where people looked. It may include
            this species' own. Its distinct sites replace all but 300 of X's background sites.
        """
        if self.fit_quietly(X, y, target_group, groups).notes_:
            warnings.warn(" ".join(self.notes_), UserWarning, stacklevel=2)
        return self

    def fit_quietly(self, X: Any, y: Any, target_group: Any = None, groups: Any = None) -> Self:
        """`fit`, which leaves its `notes_` to the caller."""
        learners = [self.learners] if isinstance(self.learners, str) else list(self.learners)
        for learner in learners or [""]:
            require_choice("learners", learner, tuple(MEMBERS))
        seed = seed_of(self.random_state)
        survey = Survey.of(X, self._training_columns(X, y), y, groups)
        if target_group is not None:
            survey = against_target_group(survey, target_group, seed)
        running = {"random_state": seed, "n_jobs": self.n_jobs, "progress": self.progress}
        sites = Fitting(survey.columns, survey.present, survey.groups, running)
        members = {name: fit(sites) for name, fit in map(MEMBERS.__getitem__, learners)}
        domain = Domain.of(sites.columns)
        self.joining(members, domain, Transects.of(sites.columns, sites.present, domain))
        self.classes_, self._presence = survey.classes, survey.presence
        self.notes_ = [*survey.notes, *self.notes_]
        return self

    def joining(self, members: dict[str, Any], domain: Domain, transects: Transects | None) -> Self:
        """Takes learners that were fitted to ones and zeros, with a description of their sites."""
        self.members_, self.domain_, self.transects_ = members, domain, transects
        for member in members.values():
            if isinstance(member, BaggedGLM) and transects:
                member.transects_ = transects
        self.notes_ = transects.notes(domain.schema.names) if transects else []
        self.classes_, self._presence = np.arange(2), 1
        self._remember(domain.schema)
        return self

    def predict_members(self, X: Any) -> pd.DataFrame:
        """Each learner's suitability, one column a learner."""
        return self._by_member(self._new_columns(X), X.index if isinstance(X, pd.DataFrame) else None)

    def predict_suitability(self, X: Any) -> pd.DataFrame:
        """The learners' mean (`suitability`), and their standard deviation (`spread`): how they disagree."""
        return combined(self.predict_members(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column a class. The presence's is the suitability, for which 0.5 means even odds."""
        suitability = self.predict_suitability(X)["suitability"].to_numpy()
        columns = [1 - suitability, suitability]
        return np.column_stack(columns if self._presence else columns[::-1])

    def predict(self, X: Any) -> np.ndarray:
        """The presence label where the suitability is above 0.5, and otherwise the other label."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def outside_range(self, X: Any) -> pd.DataFrame:
        """For each row and predictor, whether the value is beyond the training range or a new level."""
        check_is_fitted(self)
        return self.domain_.outside(X)

    def response_curves(self, features: Sequence[Hashable] | None = None) -> pd.DataFrame:
        """As for `BaggedGLM`, with a column for each learner in place of the interval."""
        check_is_fitted(self)
        curves = []
        for head, sites in self.transects_.along(self.domain_, features) if self.transects_ else ():
            members = self._by_member(sites)
            curves.append(head | dict(combined(members).join(members).items()))
        return curve_table(curves)

    def plot_responses(
        self, path: PathLike | None = None, features: Sequence[Hashable] | None = None
    ) -> "Picture":
        """Draw the response curves of the ensemble and its learners, and save them if `path` is given."""
        from hohkit.sdm._glm.plots import plot_responses

        return plot_responses(self.response_curves(features), self._schema, path, list(self.members_))

    def without_rows(self) -> Self:
        if not hasattr(self, "members_"):
            return self
        return self._replaced(members_={name: each.without_rows() for name, each in self.members_.items()})

    def _by_member(self, columns: Columns, index: pd.Index | None = None) -> pd.DataFrame:
        running = {"n_jobs": self.n_jobs, "progress": self.progress}
        found = {
            name: copy(each).set_params(**running).predict_proba(columns)[:, 1]
            for name, each in self.members_.items()
        }
        return pd.DataFrame(found, index=index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def combined(members: pd.DataFrame) -> pd.DataFrame:
    """The `suitability` and `spread` of the learners' columns. One learner has no spread."""
    values = members.to_numpy()
    spread = values.std(axis=1) if values.shape[1] > 1 else np.nan
    return pd.DataFrame({"suitability": values.mean(axis=1), "spread": spread}, index=members.index)
