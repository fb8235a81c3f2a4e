"""The cheap half of an explanation: the decisions that pass some thresholds, as tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._checks import require_number
from hohkit._parallel import Runner

from .levels import Level
from .study import Candidates

# Judges interactions where `significance` is None.
USUAL_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Thresholds:
    expected_false: float
    stability: float
    significance: float | None

    @classmethod
    def checked(cls, expected_false: Any, stability: Any, significance: Any) -> Self:
        return cls(
            require_number("expected_false", expected_false, 0, above=True),
            require_number("stability", stability, 0.5, 1),
            None if significance is None else require_number("significance", significance, 0, 1, above=True),
        )

    @property
    def for_interactions(self) -> float:
        return self.significance or USUAL_SIGNIFICANCE


@dataclass(frozen=True, eq=False)
class Selection:
    """The core's arrays, in its own order and units, from which each table is made when first asked for."""

    candidates: Candidates
    thresholds: Thresholds
    arrays: dict[str, Any]

    @classmethod
    def of(cls, candidates: Candidates, thresholds: Thresholds, resampled: bool, runner: Runner) -> Self:
        limits = (
            thresholds.expected_false if resampled else None,
            thresholds.stability,
            thresholds.significance,
        )
        arrays = _core.select_rules(
            candidates.study, candidates.levels.arrays, candidates.ranked, limits, candidates.n_levels, runner
        )
        return cls(candidates, thresholds, arrays)

    def __len__(self) -> int:
        return len(self.arrays["rules"]["rule_ends"])

    def votes(self, weights: np.ndarray, sets: np.ndarray, n_rows: int) -> np.ndarray:
        """For each row, the sum of `weights` over the decisions that cover it."""
        return _core.vote(self.arrays["rules"], weights, sets, n_rows, Runner())

    @cached_property
    def covered(self) -> np.ndarray:
        """Whether any decision covers each of the study's rows."""
        study = self.candidates.study
        return self.votes(np.ones(len(self)), study.sets, len(study.values)) > 0

    @property
    def coverage(self) -> float:
        return float(self.covered.mean())

    @cached_property
    def levels(self) -> dict[int, Level]:
        return self.candidates.levels.described(self.arrays["nodes"]["a"])

    @cached_property
    def rules(self) -> list[list[int]]:
        """Each row of `decisions`, as positions of levels."""
        ends, conditions = (self.arrays["rules"][name].tolist() for name in ("rule_ends", "conditions"))
        return [conditions[ends[rule - 1] if rule else 0 : ends[rule]] for rule in self._order("decisions")]

    def links(self, table: str) -> list[tuple[int, int]]:
        """Each row of `nodes` or `edges`, as positions of levels."""
        ends = (self.arrays[table][end][self._order(table)].tolist() for end in "ab")
        return list(zip(*ends, strict=True))

    @cached_property
    def decisions(self) -> pd.DataFrame:
        outcome, figures = self.candidates.outcome, self._figures("decisions")
        phrases = {at: level.sentence(level.feature) for at, level in self.levels.items()}
        texts = {
            "rule": pd.Series([" and ".join(phrases[at] for at in rule) for rule in self.rules], dtype=str),
            "conditions": _objects([tuple(self.levels[at][:2] for at in rule) for rule in self.rules]),
        }
        figures["prediction"] = outcome.centre + outcome.scale * figures["prediction"]
        figures["error"] = self._squared_units(figures["error"])
        return pd.DataFrame(texts | figures)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        ranges = pd.Series([self.levels[at].range for at, _ in self.links("nodes")], dtype=str)
        return self._network_table("nodes", {"a": ""}).assign(range=ranges)

    @cached_property
    def edges(self) -> pd.DataFrame:
        table = self._network_table("edges", {"a": "_a", "b": "_b"})
        return table.assign(p_interaction=self._figures("edges")["p_interaction"])

    @cached_property
    def features(self) -> pd.DataFrame:
        return _largest_first(self.nodes.groupby("feature", sort=False, as_index=False)["importance"].sum())

    @cached_property
    def interactions(self) -> pd.DataFrame:
        pairs = self.edges.groupby(["feature_a", "feature_b"], sort=False, as_index=False).agg(
            importance=("importance", "sum"), p_interaction=("p_interaction", "min")
        )
        return _largest_first(pairs[pairs["p_interaction"] <= self.thresholds.for_interactions])

    def _order(self, table: str) -> np.ndarray:
        figures = self.arrays[table]
        return np.argsort(-figures["importance"] * figures.get("multiplicity", 1), kind="stable")

    def _figures(self, table: str) -> dict[str, np.ndarray]:
        order = self._order(table)
        return {name: values[order] for name, values in self.arrays[table].items()}

    def _squared_units(self, values: np.ndarray) -> np.ndarray:
        return values * self.candidates.outcome.scale * self.candidates.outcome.scale

    def _network_table(self, table: str, suffixes: dict[str, str]) -> pd.DataFrame:
        figures, columns = self._figures(table), {}
        for end, suffix in suffixes.items():
            levels = [self.levels[at] for at in figures[end].tolist()]
            columns[f"feature{suffix}"] = _objects([level.feature for level in levels])
            columns[f"level{suffix}"] = _objects([level.label for level in levels])
        return pd.DataFrame(columns).assign(
            importance=self._squared_units(figures["importance"]),
            influence=figures["influence"] * self.candidates.outcome.scale,
        )


def _objects(values: list[Any]) -> pd.Series:
    """The user's names and levels, each with its own type."""
    return pd.Series(values, dtype=object)


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
