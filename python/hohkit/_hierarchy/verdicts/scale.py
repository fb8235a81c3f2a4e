"""Shares of verdicts in words."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from hohkit._base.words import series
from hohkit._hierarchy.scale import Scale

from .words import USUAL


@dataclass(frozen=True)
class VerdictScale(Scale):
    noun, outcomes = "test", "verdicts"

    response: Hashable
    #: Branches are compared by their share of the first.
    names: tuple[str, ...] = USUAL
    weighted_by: Hashable | None = None

    @property
    def quantity(self) -> str:
        return "support" if self.names == USUAL else f"the share {self.names[0]}"

    @property
    def columns(self) -> tuple[str, str, str]:
        return f"{self.names[0]}_share", f"{self.names[0]}_low", f"{self.names[0]}_high"

    @property
    def predicted(self) -> list[str]:
        return [f"{name}_share" for name in self.names]

    @property
    def axis_label(self) -> str:
        return f"Share {self.names[0]}"

    @property
    def key(self) -> str:
        weighted = "" if self.weighted_by is None else f" Percentages are weighted by {self.weighted_by}."
        return f"Counts are {' / '.join(self.names)}, and brackets are 95% intervals.{weighted}"

    def overall_text(self, root: Any) -> str:
        shares = series(f"{root[f'{name}_share']:.0%} {name}" for name in self.names)
        return f"{shares}{'' if self.weighted_by is None else ', by weight'}."

    def estimate_text(self, row: Any) -> str:
        share, low, high = (row[column] for column in self.columns)
        return f"{share:.0%} {self.names[0]} ({100 * low:.0f}-{100 * high:.0f})"

    def counts_text(self, row: Any) -> str:
        return " / ".join(f"{row[name]:,}" for name in self.names)

    def outline_lines(self, row: Any) -> list[str]:
        return [f"{self.size_text(row)}: {self.counts_text(row)}; {self.estimate_text(row)}"]

    def difference_text(self, difference: float, low: float, high: float) -> str:
        return f"{100 * difference:z.0f} points ({100 * low:z.0f} to {100 * high:z.0f})"
