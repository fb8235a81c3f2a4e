"""The result of a whole analysis."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._render.report import Figure, Report, Reportable, Section, Table, as_text
from hohkit.sdm._evaluation import Evaluation
from hohkit.sdm._evaluation.learners import LEARNERS
from hohkit.sdm._evaluation.report import report_of
from hohkit.sdm._maps import SuitabilityMap
from hohkit.sdm._projection import Projection


@dataclass(frozen=True, eq=False, repr=False)
class SpeciesAnalysis(Saved, Reportable):
    """An `evaluation`, the `model` that is mapped and predicted with, its `map` and its `projection`."""

    evaluation: Evaluation
    model: Any
    model_name: str
    map: SuitabilityMap | None
    projection: Projection | None
    #: The file of predictions, and its number of sites.
    predicted: tuple[str, int] | None
    #: Sentences: which layers the scenarios chose, and how the sites were made.
    choice: str
    preparation: str
    notes: list[str]
    left_out: pd.DataFrame | None

    def __repr__(self) -> str:
        return as_text(self.report())

    def without_rows(self) -> Self:
        return replace(
            self,
            evaluation=self.evaluation.without_rows(),
            map=self.map and self.map.without_rows(),
            projection=self.projection and self.projection.without_rows(),
            left_out=None,
        )

    def methods(self) -> str:
        """A paragraph for a paper."""
        parts = self.preparation, self.evaluation.methods(), self.projection and self.projection.methods()
        return " ".join(part for part in parts if isinstance(part, str) and part)

    def report(self) -> Report:
        report, name = report_of(self.evaluation, self.model_name, self.methods()), self.model_name
        sections, values, cautions = [*report.sections], {**report.values}, []
        if self.left_out is not None:
            formats = dict.fromkeys(self.left_out.select_dtypes(float), ".12g")
            sections.append(
                Section("Records left out", [Table(self.left_out, key="left_out", formats=formats)])
            )
        whose, written = f"the {LEARNERS[name].called}'s suitability", []
        if self.predicted:
            written.append(f"{self.predicted[0]} holds {whose} for {self.predicted[1]:,} sites.")
        if drawn := self.map:
            written.append(
                f"{drawn.path} holds {whose} for {drawn.n_cells:,} cells. {drawn.outside_text()}".strip()
            )
            values["map"] = {"cells": drawn.n_cells, "outside_range": drawn.n_outside, "model": name}
            maps, cautions = [Section("Suitability", [Figure(drawn.plot)])], drawn.cautions
            if self.projection:
                projected, cautions = self.projection.report(), self.projection.cautions
                written += self.projection.findings()
                maps, values = [*projected.sections], values | {**projected.values}
            # The first table is the one that a CSV file gets, and that stays the scores.
            areas = [section for section in maps if section.title == "Areas"]
            sections = [*maps[: len(maps) - len(areas)], sections[0], *areas, *sections[1:]]
        verdict = 1 + bool(self.evaluation.null and self.evaluation.is_above_chance(name))
        lead, rest = report.findings[:verdict], report.findings[verdict:]
        return replace(
            report,
            findings=list(filter(None, [*cautions, *lead, *written, self.choice, *rest])),
            notes=[*report.notes, *self.notes],
            sections=sections,
            values=values,
        )
