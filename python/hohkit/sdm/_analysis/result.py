"""The result of a whole analysis."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._render.report import Figure, Report, Reportable, Section, Table, as_text
from hohkit.sdm._evaluation import Evaluation
from hohkit.sdm._evaluation.learners import BAGGED, LEARNERS
from hohkit.sdm._maps import SuitabilityMap


@dataclass(frozen=True, eq=False, repr=False)
class SpeciesAnalysis(Saved, Reportable):
    """An evaluation, the `model` that is mapped and predicted with, and its `map`."""

    evaluation: Evaluation
    model: Any
    model_name: str
    scored_best: bool
    map: SuitabilityMap | None
    #: The file of predictions, and its number of sites.
    predicted: tuple[str, int] | None
    notes: list[str]
    left_out: pd.DataFrame | None

    def __repr__(self) -> str:
        return as_text(self.report())

    def without_rows(self) -> Self:
        return replace(self, evaluation=self.evaluation.without_rows(), left_out=None)

    def report(self) -> Report:
        report, name = self.evaluation.report(), self.model_name
        findings, sections, values = [*report.findings], [*report.sections], {**report.values}
        if self.left_out is not None:
            formats = dict.fromkeys(self.left_out.select_dtypes(float), ".12g")
            sections.append(
                Section("Records left out", [Table(self.left_out, key="left_out", formats=formats)])
            )
        whose, remark = f"the {LEARNERS[name].called}'s suitability", ""
        if name in self.evaluation.models and not self.evaluation.beats_guessing(name):
            remark = " Do not rely on it."
        elif self.scored_best and name != BAGGED:
            remark = " That model scored best; map_model= chooses another."
        if self.predicted:
            findings.append(f"{self.predicted[0]} holds {whose} for {self.predicted[1]:,} sites.{remark}")
        if drawn := self.map:
            findings.append(f"{drawn.path} holds {whose} for {drawn.n_cells:,} cells.{remark}")
            if drawn.n_outside:
                worst = max(drawn.outside_by_layer, key=drawn.outside_by_layer.__getitem__)
                findings[-1] += (
                    f" Its third band marks {drawn.n_outside:,} outside the training range, most often "
                    f"in {worst!r}."
                )
            sections.insert(0, Section("Suitability", [Figure(drawn.plot)]))
            values["map"] = {"cells": drawn.n_cells, "outside_range": drawn.n_outside, "model": name}
        return replace(
            report, findings=findings, notes=[*report.notes, *self.notes], sections=sections, values=values
        )
