"""The maps of a projection, and what they say."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import require_choice, require_known
from hohkit._base.files import PathLike
from hohkit._base.words import series
from hohkit._render.report import Figure, Report, Reportable, Section, Table, as_text
from hohkit.sdm._evaluation.learners import LEARNERS
from hohkit.sdm._maps import SuitabilityMap
from hohkit.sdm._maps.panels import CHANGE, KINDS, RANGE, SIMILARITY, SPREAD, SUITABILITY, Panel

from .scenarios import PRESENT, Files

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_HEADINGS = {
    "scenario": "Scenario",
    "model": "Model",
    "loss": "Lost",
    "present_km2": "Present km²",
    "loss_km2": "Lost km²",
    "gain_km2": "Gained km²",
    "stable_km2": "Stable km²",
}
_FORMATS = {name: ",.0f" if name.endswith("km2") else ".0%" for name in list(_HEADINGS)[2:]}
_CAPTIONS = {
    SPREAD: "Where this is high, the data do not settle the suitability.",
    SIMILARITY: "Below 0, some layer is outside its training range, by that percentage of the range.",
    CHANGE: "The change is in suitable conditions. Whether the species can follow them is not modelled.",
}
#: Beyond this many scenarios, pages and overviews show only their changes.
_MOST_IN_FULL = 3
_MOST_IN_OVERVIEW = 6


@dataclass(frozen=True, eq=False, repr=False)
class Projection(Saved, Reportable):
    """A species' range today and under scenarios.

    Attributes
    ----------
    maps : dict
        The `SuitabilityMap` of "present" and of each scenario.
    suitable_km2 : dict
        The range in each, over all of its own cells.
    areas_by_learner : DataFrame
        As `areas`, with further rows for the learners of an ensemble.
    model_name : str
    threshold : float
        The suitability above which a cell is in the range.
    """

    files: Files
    maps: dict[str, SuitabilityMap]
    suitable_km2: dict[str, float]
    areas_by_learner: pd.DataFrame
    model_name: str
    threshold: float
    #: How the threshold was chosen, unless it was given.
    rule: str
    clamped: bool

    def __repr__(self) -> str:
        return as_text(self.report())

    @property
    def areas(self) -> pd.DataFrame:
        """One row a scenario, over the cells that it shares with the present.

        `cells`; `compared_km2`, `present_km2`, `future_km2`, `loss_km2`, `gain_km2` and `stable_km2`; and
        `loss` and `gain` as shares of the present range.
        """
        table = self.areas_by_learner
        return table[table["model"] == self.model_name].reset_index(drop=True)

    @property
    def cautions(self) -> list[str]:
        return [caution for drawn in self.maps.values() for caution in drawn.cautions]

    def path(self, period: Any = PRESENT, kind: str = SUITABILITY) -> Path:
        """The GeoTIFF of a period's "suitability", "spread", "range", "change" or "similarity"."""
        require_known(period := str(period), self.maps, "period")
        require_choice("kind", kind, KINDS)
        if kind == CHANGE and not self._has_change(period):
            raise ValueError(f"There is no map of change for {period!r}.")
        return self.files.named(period, "" if kind in (SUITABILITY, SPREAD) else kind)

    def plot(self, path: PathLike | None = None, period: Any = None, kind: str | None = None) -> "Picture":
        """Draw one map, or without a `period` and a `kind` an overview. Save it if `path` is given."""
        from hohkit.sdm._maps.plots import plot_panels

        shown = [(str(period or PRESENT), kind or SUITABILITY)] if period or kind else self._overview()
        return plot_panels([self._panel(*each) for each in shown], path)

    def save_pictures(self) -> None:
        """Write the overview, and each map of suitability or change, as a PNG beside the GeoTIFFs."""
        self.plot(self.files.named("overview", suffix=".png"))
        for period, kind in self._shown():
            if kind in (SUITABILITY, CHANGE):
                self.plot(self.path(period, kind).with_suffix(".png"), period, kind)

    def findings(self) -> list[str]:
        rule = f" ({self.rule})" if self.rule else ""
        present = (
            f"At a threshold of {self.threshold:.2f}{rule}, {_km2(self.suitable_km2[PRESENT])} km² are "
            "suitable at present."
        )
        return [present, *map(self._change_text, list(self.maps)[1:])]

    def methods(self) -> str:
        rule = f", the threshold of {self.rule} in cross-validation" if self.rule else ""
        whose = f"the {_called(self.model_name)}'s suitability"
        text = f"The range is where {whose} is above {self.threshold:.2f}{rule}."
        if len(self.maps) > 1:
            text += (
                f" We projected it to {', '.join(list(self.maps)[1:])}, "
                f"{'with' if self.clamped else 'without'} clamping, compared areas over the cells that both "
                "periods have, and measured extrapolation by the multivariate environmental similarity "
                "surface (Elith et al. 2010)."
            )
        return text

    def report(self) -> Report:
        blocks: dict[str, list[Any]] = {period: [] for period in self.maps}
        for period, kind in self._shown():
            blocks[period].append(
                Figure(partial(self.plot, None, period, kind), caption=_CAPTIONS.get(kind, ""))
            )
        sections = [
            Section("Suitability" if period == PRESENT else f"Scenario {period}", figures)
            for period, figures in blocks.items()
            if figures
        ]
        if len(areas := self.areas_by_learner):
            formats = _FORMATS if areas["present_km2"].max() >= 100 else {"loss": ".0%"}
            table = Table(areas, key="areas", columns=[*_HEADINGS], headings=_HEADINGS, formats=formats)
            sections.append(Section("Areas", ["Over the cells that both periods have.", table]))
        periods = {
            period: {
                "cells": drawn.n_cells,
                "outside_range": drawn.n_outside,
                "suitable_km2": self.suitable_km2[period],
            }
            for period, drawn in self.maps.items()
        }
        return Report(
            title=self.maps[PRESENT].title,
            findings=[*self.cautions, *self.findings()],
            sections=sections,
            values={"threshold": self.threshold, "periods": periods},
        )

    def without_rows(self) -> Self:
        return replace(self, maps={period: drawn.without_rows() for period, drawn in self.maps.items()})

    @property
    def _has_spread(self) -> bool:
        return self.maps[PRESENT].has_spread

    def _has_change(self, period: str) -> bool:
        return period in set(self.areas_by_learner["scenario"])

    def _shown(self) -> list[tuple[str, str]]:
        spread, scenarios = [SPREAD] * self._has_spread, list(self.maps)[1:]
        shown = [(PRESENT, kind) for kind in (SUITABILITY, RANGE, *spread)]
        for period in scenarios:
            second = CHANGE if self._has_change(period) else RANGE
            kinds = (
                [SUITABILITY, second, *spread, SIMILARITY] if len(scenarios) <= _MOST_IN_FULL else [second]
            )
            shown += [(period, kind) for kind in kinds]
        return shown

    def _overview(self) -> list[tuple[str, str]]:
        shown, last = self._shown(), list(self.maps)[-1]
        if len(self.maps) > 2:
            return [shown[0], *(each for each in shown[1:] if each[1] in (RANGE, CHANGE))][:_MOST_IN_OVERVIEW]
        of_last = [each for each in shown if each[0] == last]
        return of_last[:2] if last == PRESENT else [shown[0], *of_last[:3]]

    def _panel(self, period: str, kind: str) -> Panel:
        file, drawn = self.path(period, kind), self.maps[period]
        parts = "draws" if "GLM" in self.model_name else "learners"
        titles = {
            SUITABILITY: drawn.title,
            SPREAD: f"Where the {parts} disagree, {period}",
            RANGE: f"Range, {period} ({_called(self.model_name)} above {self.threshold:.2f})",
            CHANGE: f"Change from present to {period} ({_called(self.model_name)})",
            SIMILARITY: f"Similarity to the training sites, {period}",
        }
        records = drawn.records if kind in (SUITABILITY, RANGE) else None
        return Panel(kind, file, titles[kind], None if kind == SIMILARITY else drawn.path, records)

    def _change_text(self, period: str) -> str:
        rows, drawn = self.areas_by_learner[self.areas_by_learner["scenario"] == period], self.maps[period]
        if rows.empty:
            area = _km2(self.suitable_km2[period])
            text = f"In {period}, which shares no cell with the present, {area} km² are suitable."
        else:
            own, losses = rows.iloc[0], rows["loss"][1:].dropna()
            share = "" if pd.isna(own["loss"]) else f" ({own['loss']:.0%})"
            text = (
                f"In {period}, over the {own['cells']:,} cells that both periods have, "
                f"{_km2(own['loss_km2'])} km² of the range{share} are lost, "
                f"{_km2(own['stable_km2'])} km² stay suitable and {_km2(own['gain_km2'])} km² are gained."
            )
            if len(losses) > 1:
                each = (f"{loss:.0%} by the {_called(rows['model'][at])}" for at, loss in losses.items())
                text += f" The loss is {series(each)} alone."
        return text if drawn.n_outside > drawn.n_cells / 2 else f"{text} {drawn.outside_text()}".strip()


def _called(name: str) -> str:
    return LEARNERS[name].called if name in LEARNERS else name


def _km2(area: float) -> str:
    return f"{float(f'{area:.3g}'):,.0f}" if area >= 100 else f"{area:.3g}"
