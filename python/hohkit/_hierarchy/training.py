"""What the tree engine takes, for effects and for some of the rows."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from hohkit._data.training import Training


@dataclass(frozen=True, eq=False)
class Effects:
    """Effect sizes as the core reads them."""

    values: np.ndarray
    variances: np.ndarray
    #: Numbered from 0.
    articles: np.ndarray
    #: Rows by terms: what a finding must hold given.
    terms: np.ndarray
    #: On each side of a cut.
    fewest_articles: int = 0

    @property
    def flat_terms(self) -> np.ndarray:
        return self.terms.ravel("F")

    def take(self, rows: np.ndarray) -> Self:
        articles, terms = numbered(self.articles[rows]), np.asfortranarray(self.terms[rows])
        return type(self)(self.values[rows], self.variances[rows], articles, terms, self.fewest_articles)


@dataclass(frozen=True, eq=False)
class EffectTraining(Training):
    """Each node fits a model to its `effects`, which takes the place of the response's scores."""

    effects: Effects = field(kw_only=True)


def rows_of(training: Training, rows: np.ndarray) -> Training:
    """Verdicts keep the adjustment for blocks and covariates that all of the tests gave."""
    if len(rows) == training.columns.n_rows:
        return training
    if isinstance(training, EffectTraining):
        training = replace(training, effects=training.effects.take(rows))
    return replace(
        training,
        columns=training.columns.take(rows),
        response=training.response.take(rows),
        weights=None if training.weights is None else training.weights[rows],
        blocks=None if training.blocks is None else numbered(training.blocks[rows]),
        groups=None if training.groups is None else numbered(training.groups[rows]),
        kept=training.kept[rows],
        residuals=None if training.residuals is None else training.residuals[rows],
    )


def numbered(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(codes)[0].astype(np.uint32)
