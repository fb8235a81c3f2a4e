"""The Bagging GLM classifier."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hohkit import _core
from hohkit._base.archive.saved import needs_rows
from hohkit._base.checks import require_choice, require_integer, require_number, seed_of
from hohkit._base.files import PathLike
from hohkit._base.parallel import Runner, running, spread
from hohkit._data.columns import Columns
from hohkit._data.design import Partition
from hohkit._data.estimator import TableClassifier, TableEstimator

from .domain import Domain
from .draws import Draws
from .intervals import Sampling
from .notes import METHODS, method_notes, term_notes
from .summaries import coefficient_table, curve_of, curve_table
from .survey import Survey
from .terms import KINDS, Term, fitted, in_own_units, plain_terms, precisions_of, smooth_terms
from .transects import Transects

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

MOST_MODELS = 100_000
MOST_DRAW_CELLS = 100_000_000


class BaggedGLM(TableClassifier, TableEstimator):
    """The mean of many logistic regressions, each on all presences and a fresh draw of absences.

    The presence is the second of the two classes in sorted order, unless that is a word such as "absent" or
    "undetected". If presences outnumber absences, the roles are swapped in the draws. A missing value, or a
    level not seen in training, contributes the average effect of its predictor: each of its terms takes its
    training mean.

    Parameters
    ----------
    n_models : int, default 5000
        The number of draws, at most 100,000.
    ratio : float or None, default 1.0
        Rows drawn from the larger class for each row of the smaller, as far as there are any. None takes
        all rows, which gives the ordinary GLM.
    terms : {"linear", "quadratic", "smooth"}, default "linear"
        "quadratic" adds the square of each number, so that a species can have an optimum. "smooth" adds eight
        ramps between its quantiles, for a curve of any shape, and shrinks all coefficients towards 0.
    even_odds : bool, default False
        Shift the suitability so that 0.5 means even odds whatever the ratio, as it does with a ratio of 1.
    random_state : int, generator or None, default 0
    n_jobs : int or None, default -1
        Threads. The result does not depend on them.
    progress : bool, default True

    Attributes
    ----------
    coefs_ : ndarray of shape (n_models, n_terms)
        In X's own units. A term that was left out has 0.
    intercepts_ : ndarray of shape (n_models,)
    term_names_ : list of str
        The predictors in order, with ``name=level`` for each level after the first, and then ``name^2``.
        A smooth model has every level, and after each number its ramps, as ``name from 2 to 5``.
    methods_ : pandas.Categorical of length n_models
        How each model was fitted: "maximum likelihood", "reduced" (without the terms that its draw cannot
        estimate), "firth" or "ridge".
    notes_ : list of str
        What the fit guessed or had to work around. `fit` also gives these as one warning.
    prevalence_ : float
        The share of presences in the training rows.
    domain_ : Domain
        The range of each predictor in training, against which maps are checked.
    transects_ : Transects
        The sites along which response curves are drawn.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    notes_: list[str]

    def __init__(
        self,
        n_models: int = 5000,
        ratio: float | None = 1.0,
        terms: str = "linear",
        *,
        even_odds: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> None:
        self.n_models = n_models
        self.ratio = ratio
        self.terms = terms
        self.even_odds = even_odds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the models to the predictors `X` and the presence or absence `y`.

        `groups` gives the site of each row, as values or as a column's name, where sites were visited more
        than once. The intervals then count sites, not rows. None looks for a repeated site code in X, and
        False says that the rows are independent. Such a code is never a predictor.
        """
        if self.fit_quietly(X, y, groups).notes_:
            warnings.warn(" ".join(self.notes_), UserWarning, stacklevel=2)
        return self

    def fit_quietly(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`fit`, which leaves its `notes_` to the caller."""
        survey = Survey.of(X, self._training_columns(X, y), y, groups)
        self.fit_columns(survey.columns, survey.present, survey.groups)
        self.classes_, self._presence = survey.classes, survey.presence
        self.notes_ = [*survey.notes, *self.notes_]
        return self

    def fit_columns(
        self, columns: Columns, present: np.ndarray, groups: Partition | None, *, intervals: bool = True
    ) -> Self:
        """`fit_quietly` for predictors that are already typed, and units that are already known.

        Without `intervals`, the model only predicts.
        """
        n_models = require_integer("n_models", self.n_models, 1, MOST_MODELS)
        ratio = None if self.ratio is None else require_number("ratio", self.ratio, 0, above=True)
        require_choice("terms", self.terms, KINDS)
        require_choice("even_odds", self.even_odds, (False, True))
        draws = Draws.of(present, ratio, seed_of(self.random_state))
        with running(self.n_jobs) as runner:
            smooth = self.terms == "smooth"
            terms = (
                smooth_terms(columns) if smooth else plain_terms(columns, self.terms == "quadratic", runner)
            )
        if sum(draws.counts) * len(terms) > MOST_DRAW_CELLS:
            raise ValueError(
                f"A draw would have {sum(draws.counts):,} rows of {len(terms)} terms, and the limit is "
                f"{MOST_DRAW_CELLS:,} cells. Use fewer rows, fewer terms or a lower ratio."
            )
        work = columns, fitted(terms), draws, precisions_of(terms) if smooth else None
        parts = spread(_fit_part, work, n_models, n_jobs=self.n_jobs, progress=self.progress, label="Models")
        coefs, methods = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        coefs, sampling = coefs.reshape(n_models, -1), None
        if intervals:
            with running(self.n_jobs) as runner:
                sampling = Sampling.of(*work, groups, coefs.mean(axis=0), runner)

        self.domain_, self._terms, self._draws = Domain.of(columns), terms, draws
        self._shift = draws.intercept_shift(0.5) if self.even_odds else 0.0
        self._standardised, self._sampling = coefs, sampling
        self.intercepts_, self.coefs_ = in_own_units(terms, self._standardised)
        self.term_names_ = [term.name for term in terms]
        self.methods_ = pd.Categorical.from_codes(methods, METHODS)
        self.notes_ = term_notes(terms) + ([] if smooth else method_notes(methods))
        if intervals:
            self.transects_ = Transects.of(columns, present, self.domain_)
            self.notes_ += self.transects_.notes(columns.names)
        self.classes_, self._presence, self.prevalence_ = np.arange(2), 1, float(present.mean())
        self._remember(columns.schema)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the models' probabilities, one column a class.

        The presence's column is the suitability. It is on the scale of the draws, not at the real prevalence.
        """
        suitability, _ = self._average(self._new_columns(X), self._shift)
        columns = [1 - suitability, suitability]
        return np.column_stack(columns if self._presence else columns[::-1])

    def predict(self, X: Any) -> np.ndarray:
        """The presence label where the suitability is above 0.5, and otherwise the absence label."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def predict_suitability(self, X: Any) -> pd.DataFrame:
        """The mean (`suitability`) and standard deviation (`spread`) of the models' probabilities.

        The spread shows how much the draws matter. `summary` and `response_curves` give intervals.
        """
        suitability, deviation = self._average(self._new_columns(X), self._shift)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame({"suitability": suitability, "spread": deviation}, index=index, copy=False)

    def predict_at_prevalence(self, X: Any, prevalence: float | None = None) -> np.ndarray:
        """The probability of presence at each row, with every intercept shifted to the real prevalence.

        `prevalence` is the share of occupied sites. The default, that of the training rows, is right for a
        survey with true absences and means nothing for background cells.
        """
        columns = self._new_columns(X)
        share = self.prevalence_ if prevalence is None else prevalence
        if require_number("prevalence", share, 0, 1, above=True) == 1:
            raise ValueError("prevalence must be below 1.")
        return self._average(columns, self._draws.intercept_shift(share))[0]

    def outside_range(self, X: Any) -> pd.DataFrame:
        """For each row and predictor, whether the value is beyond the training range or a new level."""
        check_is_fitted(self)
        return self.domain_.outside(X)

    def draw(self, i: int) -> np.ndarray:
        """The positions of the training rows that model `i` was fitted to, in ascending order."""
        check_is_fitted(self)
        if self._draws.present is None:
            raise needs_rows("A draw", "BaggedGLM")
        return _core.glm_draw(self._draws, require_integer("i", i, 0, len(self.intercepts_) - 1))

    def summary(self) -> pd.DataFrame:
        """One row a term: `term` and its coefficient, with its 95% interval from `low` to `high`.

        `mean` is the mean coefficient in X's own units, and the interval counts the sampling of presences
        and absences alike. `effect`, `effect_low` and `effect_high` are the same for the predictor in
        standard deviations from its median, which compares across terms. `spread`, `effect_spread` and
        `sign_agreement` describe only the scatter between draws. `left_out` says why a term is in no model.
        """
        check_is_fitted(self)
        return coefficient_table(self._terms, self.coefs_, self._standardised, self._sampling)

    def response_curves(self, features: Sequence[Hashable] | None = None) -> pd.DataFrame:
        """Suitability along each predictor: `feature`, `value`, `suitability`, `spread`, `low`, `high`.

        `low` and `high` are a 95% interval at each value. The predictors in `moves_with` are collinear with
        the feature, and change with it as they do among the sites. The others are held at a typical presence.
        """
        check_is_fitted(self)
        return curve_table(
            head | self.curve(sites) for head, sites in self.transects_.along(self.domain_, features)
        )

    def curve(self, sites: Columns) -> dict[str, np.ndarray]:
        """The columns of a response curve, at the sites of a transect."""
        return curve_of(sites, self._average(sites, self._shift), self._terms, self._sampling, self._shift)

    def plot_coefficients(self, path: PathLike | None = None) -> "Picture":
        """Draw each standardised coefficient with its 95% interval, and save it if `path` is given."""
        from .plots import plot_coefficients

        return plot_coefficients(self.summary(), path)

    def plot_responses(
        self, path: PathLike | None = None, features: Sequence[Hashable] | None = None
    ) -> "Picture":
        """Draw the response curves with their 95% bands, and save them if `path` is given."""
        from .plots import plot_responses

        return plot_responses(self.response_curves(features), self._schema, path)

    def without_rows(self) -> Self:
        return self._replaced(_draws=replace(self._draws, present=None)) if hasattr(self, "_draws") else self

    def _average(self, columns: Columns, shift: float) -> tuple[np.ndarray, np.ndarray]:
        terms, coefs = fitted(self._terms), np.array(self._standardised, np.float64)
        if coefs.shape[1:] != (1 + len(terms),):
            raise ValueError("This BaggedGLM is damaged: its coefficients do not fit its terms.")
        coefs = coefs[:1] if self._draws.all_alike else coefs
        coefs[:, 0] += shift
        with running(self.n_jobs, self.progress, "Sites", columns.n_rows) as runner:
            return _core.glm_predict(columns, terms, coefs.ravel(), runner)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _fit_part(
    work: tuple[Columns, list[Term], Draws, list[float] | None], start: int, stop: int, runner: Runner
) -> tuple[np.ndarray, np.ndarray]:
    return _core.glm_fit(*work, start, stop, runner)
