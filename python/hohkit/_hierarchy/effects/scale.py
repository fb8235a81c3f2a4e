"""Effects in words, on their own scale and on the natural one."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hohkit._hierarchy.scale import Scale

from .measures import MEASURES, NaturalScale

ROBUST, MODEL_BASED = "robust", "model-based"


@dataclass(frozen=True)
class EffectScale(Scale):
    noun, outcomes = "effect", "effects"

    response: Hashable
    #: A key of `MEASURES`, if it is known.
    measure: str | None
    #: After the point, so that the root's interval shows.
    digits: int

    @property
    def quantity(self) -> str:
        return "the mean effect"

    @property
    def columns(self) -> tuple[str, str, str]:
        return "estimate", "low", "high"

    @property
    def predicted(self) -> list[str]:
        natural = ["natural_estimate", "natural_low", "natural_high"] if self.natural else []
        return [*self.columns, "prediction_low", "prediction_high", *natural]

    @property
    def name(self) -> str:
        return MEASURES[self.measure].name if self.measure else "effect"

    @property
    def natural(self) -> NaturalScale | None:
        return MEASURES[self.measure].natural if self.measure else None

    @property
    def axis_label(self) -> str:
        return self.name[0].upper() + self.name[1:] if self.measure else f"Effect size ({self.response})"

    @property
    def key(self) -> str:
        return "Brackets are 95% confidence intervals, and a new study's range is a 95% prediction interval."

    def number(self, value: float) -> str:
        return f"{value:z.{self.digits}f}" if self.digits <= 6 and abs(value) < 1e9 else f"{value:z.3g}"

    def span(self, low: float, high: float) -> str:
        # A limit that rounds to zero would hide on which side of it it lies.
        return " to ".join(
            f"{end:.1g}" if 0 < abs(end) < 0.5 * 10.0**-self.digits else self.number(end)
            for end in (low, high)
        )

    def natural_text(self, *values: float) -> str:
        """An effect and its limits. Empty without a natural scale."""
        if (natural := self.natural) is None:
            return ""
        with np.errstate(over="ignore"):
            estimate, low, high = (natural.text(natural.of(value), self.digits - 2) for value in values)
        return f"{estimate} ({low} to {high})"

    def overall_text(self, root: Any) -> str:
        interval = self.span(root["low"], root["high"])
        text = f"the mean {self.name} is {self.number(root['estimate'])} (95% CI {interval}){self._or(root)}."
        if root["articles"] == 1:
            return text
        new = self.span(root["prediction_low"], root["prediction_high"])
        return f"{text} A new study's true effect may be {new} (I² = {root['i2']:.0%})."

    def estimate_text(self, row: Any) -> str:
        return self.difference_text(row["estimate"], row["low"], row["high"])

    def outline_lines(self, row: Any) -> list[str]:
        model_based = f", {MODEL_BASED}" * (row["interval"] == MODEL_BASED)
        return [
            f"{self.size_text(row)}: {self.estimate_text(row)}{self._or(row)}{model_based}",
            f"a new study: {self.span(row['prediction_low'], row['prediction_high'])}; I² = {row['i2']:.0%}",
        ]

    def difference_text(self, difference: float, low: float, high: float) -> str:
        return f"{self.number(difference)} ({self.span(low, high)})"

    def _or(self, row: Any) -> str:
        limits = (row[column] for column in self.columns)
        return f", or {self.natural.phrase} {self.natural_text(*limits)}" if self.natural else ""
