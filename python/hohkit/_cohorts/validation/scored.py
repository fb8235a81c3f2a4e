"""The scores of held-out predictions, by cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._explain.outcome import Outcome

from ..scoring import curve, metric_of, score


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows with their predictions, in the user's own unit."""

    label: Any
    actual: np.ndarray
    predicted: np.ndarray
    units: np.ndarray
    strata: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Scores:
    outcome: Outcome
    #: The first column of each names the cohort, or whatever else was scored.
    table: pd.DataFrame
    curves: pd.DataFrame

    @classmethod
    def of(cls, outcome: Outcome, heading: str, parts: Sequence[Part]) -> Self:
        classes = bool(outcome.labels)
        rows = [
            {heading: part.label, **score(*_standard(outcome, part), classes, part.units, part.strata)}
            for part in parts
        ]
        points = [curve(part.actual, part.predicted, classes) for part in parts]
        labels = [
            part.label for part, own in zip(parts, points, strict=True) for _ in next(iter(own.values()))
        ]
        curves = {name: np.concatenate([own[name] for own in points]) for name in points[0]}
        return cls(
            outcome, pd.DataFrame(rows), pd.DataFrame({heading: pd.Series(labels, dtype=object), **curves})
        )

    @property
    def metric(self) -> str:
        return metric_of(bool(self.outcome.labels))

    @property
    def title(self) -> str:
        return "AUC" if self.outcome.labels else "R²"

    @property
    def chance(self) -> float:
        return 0.5 if self.outcome.labels else 0.0

    def text(self, row: int) -> str:
        """One score with its interval."""
        value, low, high = self.table[[self.metric, "low", "high"]].iloc[row]
        return f"{value:.2f}" + ("" if np.isnan(low) else f" ({low:.2f} to {high:.2f})")


def _standard(outcome: Outcome, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Squares of the raw values could overflow or vanish."""
    return (part.actual - outcome.centre) / outcome.scale, (part.predicted - outcome.centre) / outcome.scale


@dataclass(frozen=True, eq=False, repr=False)
class Validated:
    """What leaving out each cohort showed."""

    held_out: Scores
    transfer: pd.DataFrame | None
    confounding: pd.DataFrame
    p_value: float
    #: The learner as a sentence names it.
    learner: str
    #: Into how many parts the cohorts were dealt, if they were too many to leave out one by one.
    n_parts: int | None
    design: str
    settings: dict[str, Any]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    by_row: pd.Series | None
