"""A batch as a whole: its analyses, and which of their findings survive their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._base.discoveries import false_discovery_rates
from hohkit._base.words import p_text
from hohkit._render.report import Figure

from .outcome import Outcome

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_LEVEL, _LEAST_DRAWN_P = 0.05, 1e-6
_MOST_NAMED = 12
_SHORT_FINDING = 100
_FIGURE_WIDTH = 6.7 * 72


@dataclass(frozen=True)
class Standing:
    """An analysis's leading p-value, on its own and adjusted over the batch."""

    alone: float
    adjusted: float

    @property
    def survives(self) -> bool:
        return self.adjusted <= _LEVEL

    @property
    def is_lost(self) -> bool:
        """It would pass for a finding on its own."""
        return self.alone <= _LEVEL < self.adjusted

    def text(self) -> str:
        if self.alone > _LEVEL:
            return f"No finding ({p_text(self.alone)})."
        verdict = "Survives" if self.survives else "Does not survive"
        return f"{verdict} the number of analyses ({p_text(self.alone)}; adjusted, {p_text(self.adjusted)})."


class Index:
    """With `related=False` the analyses answer different questions, and nothing is adjusted."""

    def __init__(
        self, title: str, notes: Sequence[str], outcomes: Sequence[Outcome], *, related: bool = True
    ) -> None:
        self.title, self.notes, self.outcomes, self.related = title, list(notes), outcomes, related
        tested = {
            each.name: each.data["p_value"] for each in outcomes if each.data.get("p_value") is not None
        }
        # Under Holm's adjustment, shuffles could never pass in a large batch.
        adjusted = false_discovery_rates(np.array([*tested.values()], float)).tolist()
        self.standings = (
            dict(zip(tested, map(Standing, tested.values(), adjusted), strict=True)) if related else {}
        )

    def findings(self) -> list[str]:
        count = len(self.standings)
        if not count or len(self.outcomes) == 1:
            return []
        ranked = sorted(self.standings.items(), key=lambda item: item[1].alone)
        kept = [name for name, standing in ranked if standing.survives]
        lost = [name for name, standing in ranked if standing.is_lost]
        number = f"the number of analyses ({count:,}), at a false discovery rate of {_LEVEL:.0%}"
        if not kept:
            found = [f"No finding survives {number}."]
        else:
            subject = "1 finding survives" if len(kept) == 1 else f"{len(kept):,} findings survive"
            found = [f"{subject} {number}: {_named(kept)}."]
        if lost:
            found.append(f"Significant only when taken alone, and so not to be reported: {_named(lost)}.")
        if untested := [o.name for o in self.outcomes if o.error is None and o.name not in self.standings]:
            found.append(f"Not counted, as nothing was tested: {_named(untested)}.")
        return found

    def verdict(self, outcome: Outcome) -> str:
        standing = self.standings.get(outcome.name)
        return standing.text() if standing and len(self.outcomes) > 1 else ""

    def summary(self, outcome: Outcome) -> str:
        """Its error, or its first finding, and the second if the first is short."""
        if outcome.error is not None:
            return outcome.error
        findings = outcome.data["findings"]
        return " ".join(findings[: 1 if findings and len(findings[0]) > _SHORT_FINDING else 2])

    def figure(self) -> Figure | None:
        """All analyses, sorted by their overall estimates if these share a scale, or else by p-value."""
        done = [each for each in self.outcomes if each.error is None]
        overall = {each.name: each.data["overall"] for each in done if each.data.get("overall")}
        if (
            self.related
            and len(overall) == len(done) > 1
            and len({each["label"] for each in overall.values()}) == 1
        ):
            return Figure(partial(self._draw_estimates, overall))
        return Figure(self._draw_p_values) if len(self.standings) > 1 else None

    def _draw_estimates(self, overall: dict[str, dict[str, Any]]) -> "Picture":
        from hohkit._render.intervals import plot_intervals

        names = sorted(overall, key=lambda name: -overall[name]["estimate"])
        values = np.array(
            [[overall[name][part] for part in ("estimate", "low", "high")] for name in names], float
        )
        first, filled = (
            overall[names[0]],
            [name in self.standings and self.standings[name].survives for name in names],
        )
        caption = (
            "Each analysis as a whole, with its 95% interval. A filled point has a split that survives the "
            "number of analyses."
        )
        scale: dict[str, Any] = {"ticks": "{:.0%}".format} if first["is_share"] else {"line": 0}
        return plot_intervals(
            names, values, first["label"], caption, width=_FIGURE_WIDTH, filled=filled, **scale
        )

    def _draw_p_values(self) -> "Picture":
        from hohkit._render.intervals import plot_intervals

        names, standings = zip(*sorted(self.standings.items(), key=lambda item: item[1].alone), strict=True)
        values = np.maximum(
            [[each.adjusted, each.alone, each.adjusted] for each in standings], _LEAST_DRAWN_P
        )
        caption = (
            "Each line runs from an analysis's own p-value to the point, which allows for the number of "
            f"analyses. A filled point survives. Values below {_LEAST_DRAWN_P:g} stand there."
        )
        filled = [each.survives for each in standings]
        return plot_intervals(
            names,
            values,
            "p-value",
            caption,
            width=_FIGURE_WIDTH,
            filled=filled,
            line=_LEVEL,
            logarithmic=True,
        )

    def data(self) -> dict[str, Any]:
        results = [
            {"name": outcome.name, "error": outcome.error, **self._entries(outcome), **outcome.data}
            for outcome in self.outcomes
        ]
        return {"title": self.title, "findings": self.findings(), "notes": self.notes, "results": results}

    def rows(self) -> pd.DataFrame:
        """Every main table, between its labels and its standing."""
        tables = []
        for outcome in self.outcomes:
            rows = outcome.rows()
            for position, (name, value) in enumerate(outcome.labels.items()):
                rows.insert(position, f"by {name}" if name in rows else name, value)
            tables.append(rows.assign(**self._entries(outcome)) if self.standings else rows)
        table = pd.concat(tables)
        # Columns that only later tables have come before the standing too.
        last = list(self._entries(self.outcomes[0])) if self.standings else []
        return table[[*table.columns.drop(last), *last]]

    def _entries(self, outcome: Outcome) -> dict[str, Any]:
        standing = self.standings.get(outcome.name)
        return {"p_batch": standing and standing.adjusted, "survives": standing and standing.survives}


def _named(names: list[str]) -> str:
    rest = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + rest
