"""What an evaluation found, apart from how it is shown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._base.checks import require_choice
from hohkit._data.agreement import Agreement
from hohkit._data.design import Design
from hohkit.sdm._glm import BaggedGLM

from .folds import units_of_rarer_class
from .learners import BAGGED, LEARNERS, best_of
from .null_species import NullTest
from .scores import fold_areas, roc_curves
from .thresholds import RULES

#: More than the usual two, because folds share their training sites.
CLEAR_ERRORS = 3
_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Rows:
    """All that an evaluation holds about single sites."""

    predictions: pd.DataFrame
    present: np.ndarray
    coordinates: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Tally:
    """What a report needs of the rows, and can keep without them."""

    n_presences: int
    n_others: int
    n_scored: int
    #: The sites that hold the rarer class.
    n_rarer: int
    #: The standard error of the AUC of a random ranking.
    guess_error: float
    #: One row a fold, and one column a model.
    fold_areas: pd.DataFrame
    #: Each model's sensitivity, by 1 − specificity.
    roc: pd.DataFrame
    #: Which rows count as one unit.
    units: str
    #: With its unit, or empty without blocks.
    block_side: str = ""
    #: How many test rows lie at a training site.
    n_revisited: int = 0
    #: Whether the other sites are a background, if that is known, and how many are a target group's.
    has_background: bool | None = None
    n_target: int = 0

    @property
    def others(self) -> str:
        """What the sites that are no presences are called."""
        return {True: "background sites", False: "absences", None: "other sites"}[self.has_background]

    @classmethod
    def of(cls, rows: Rows, design: Design, *, folded: bool) -> Self:
        truth = rows.predictions["present"].to_numpy()
        n, m = truth.sum(), (~truth).sum()
        if folded and (groups := design.groups):
            likeness = max(0, Agreement.of(truth.astype(float)[:, None], groups).correlation)
            n, m = np.divide([n, m], 1 + likeness * (groups.sizes[groups.codes].mean() - 1))
        return cls(
            int(rows.present.sum()),
            int((~rows.present).sum()),
            len(truth),
            units_of_rarer_class(rows.present, design.groups),
            float((n + m + 1) / (12 * n * m)) ** 0.5,
            fold_areas(rows.predictions),
            roc_curves(rows.predictions),
            design.sentence(),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    scores: pd.DataFrame
    models: dict[str, Any]
    species: Any
    notes: list[str]
    settings: dict[str, Any]
    tally: Tally
    rows: Rows | None
    thresholds: pd.DataFrame
    importance: pd.DataFrame
    null: NullTest | None

    @property
    def p_spatial(self) -> float | None:
        return self.null.p_value if self.null else None

    @property
    def model(self) -> BaggedGLM:
        return self.models[BAGGED]

    @property
    def best(self) -> str:
        return best_of(self.models)

    @property
    def best_model(self) -> Any:
        return self.models[self.best]

    def balanced_scores(self) -> dict[str, Any]:
        """The row of `scores` of each model for which 0.5 means even odds."""
        return {row.model: row for row in self.scores.itertuples() if LEARNERS[row.model].balanced}

    def beats_guessing(self, name: str | None = None) -> bool:
        """Whether this model, or the best, is above chance, and the species beats the null species."""
        return self.is_above_chance(name or self.best) and (not self.null or self.null.p_value <= _ALPHA)

    def is_above_chance(self, name: str) -> bool:
        """Whether its AUC is clearly above 0.5, as that of any cluster of records is."""
        row = self.balanced_scores().get(name)
        return bool(row and self._errors_above_guessing(row) > CLEAR_ERRORS and row.auc >= 0.55)

    @property
    def p_value(self) -> float:
        """That the best model only guesses, or does no better than for null species."""
        from scipy.special import stdtr

        freedom = self.settings.get("folds", self.tally.n_scored) - 1
        ratio = self._errors_above_guessing(self.balanced_scores()[self.best])
        # Doubled, because folds share their training sites and so agree too well.
        chance = np.fmin(1, 2 * stdtr(freedom, -ratio))
        return float(max(chance, self.p_spatial or 0))

    def threshold(self, rule: str = "tss", name: str | None = None) -> float:
        """The suitability above which this model, or the best, calls a site suitable."""
        require_choice("threshold", rule, tuple(RULES))
        found = self.thresholds.set_index(["model", "rule"])["threshold"].get((name or self.best, rule))
        if found is None:
            raise ValueError(f"This evaluation has no thresholds for {name or self.best!r}.")
        return float(found)

    def _errors_above_guessing(self, row: Any) -> float:
        """A few sites that happen to rank well also agree, so the error is at least that of a guess."""
        return float((row.auc - 0.5) / np.maximum(row.auc_standard_error, self.tally.guess_error))
