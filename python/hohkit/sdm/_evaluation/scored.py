"""What an evaluation found, apart from how it is shown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.agreement import Agreement
from hohkit._data.design import Design
from hohkit.sdm._glm import BaggedGLM

from .folds import units_of_rarer_class
from .learners import BAGGED, LEARNERS, best_learner
from .scores import fold_areas, roc_curves

#: More than the usual two, because folds share their training sites.
CLEAR_ERRORS = 3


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
    has_blocks: bool
    #: How many test rows lie at a training site.
    n_revisited: int

    @classmethod
    def of(cls, rows: Rows, design: Design, *, folded: bool, has_blocks: bool, n_revisited: int) -> Self:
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
            has_blocks,
            n_revisited,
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

    @property
    def model(self) -> BaggedGLM:
        return self.models[BAGGED]

    @property
    def best(self) -> str:
        return best_learner(self.scores[self.scores["model"].isin(list(self.models))])

    @property
    def best_model(self) -> Any:
        return self.models[self.best]

    def balanced_scores(self) -> dict[str, Any]:
        """The row of `scores` of each model for which 0.5 means even odds."""
        return {row.model: row for row in self.scores.itertuples() if LEARNERS[row.model].balanced}

    def beats_guessing(self, name: str) -> bool:
        """Whether the model of this name was scored, and is clearly better than guessing."""
        row = self.balanced_scores().get(name)
        return bool(row and self._errors_above_guessing(row) > CLEAR_ERRORS and row.auc >= 0.55)

    @property
    def p_value(self) -> float:
        """That any model ranks better than guessing, allowing for their number."""
        from scipy.special import stdtr

        ratios = [self._errors_above_guessing(row) for row in self.balanced_scores().values()]
        freedom = self.settings.get("folds", self.tally.n_scored) - 1
        return float(np.fmin(1, len(ratios) * stdtr(freedom, -np.fmax.reduce(ratios))))

    def _errors_above_guessing(self, row: Any) -> float:
        """A few sites that happen to rank well also agree, so the error is at least that of a guess."""
        return float((row.auc - 0.5) / np.maximum(row.auc_standard_error, self.tally.guess_error))
