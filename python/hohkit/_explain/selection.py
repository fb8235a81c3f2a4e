"""The cheap half of an explanation: the decisions that pass some thresholds, as tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.archive.saved import needs_rows
from hohkit._base.checks import require_number
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

from .candidates import Candidates
from .levels import Level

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
    #: Whether `support` and `prediction` are those of the rows themselves, and not means over resamples.
    own_rates: bool = False
    #: Whether `rule` says "present" and "absent", as all else that people read does.
    rules_in_words: bool = False

    @classmethod
    def of(
        cls, candidates: Candidates, thresholds: Thresholds, settings: dict[str, Any], runner: Runner
    ) -> Self:
        if candidates.core is None:
            raise needs_rows("Another threshold", "explanation")
        expected_false = None if settings["resamples"] is None else thresholds.expected_false
        arrays = candidates.core.select(expected_false, thresholds.stability, thresholds.significance, runner)
        drawn = settings["sample_fraction"] is not None
        return cls(candidates, thresholds, arrays, drawn and not settings["balanced"], True)

    def __len__(self) -> int:
        return len(self.arrays["rules"]["rule_ends"])

    @property
    def coverage(self) -> float:
        return 1 - self.arrays["rest"][0] / self.candidates.n_rows

    def predict(self, features: Columns, balanced: bool, runner: Runner) -> np.ndarray:
        """The decisions' mean prediction for each row, or else the mean of the rows that none covered."""
        figures, mean = self.arrays["decisions"], self.candidates.mean
        means = _core.predict_by_rules(
            features,
            self.candidates.levels.arrays,
            self.arrays["rules"],
            (figures["importance"] * figures["multiplicity"]).tolist(),
            figures["observed_mean" if self.own_rates else "prediction"].tolist(),
            runner,
        )
        n_rest, rest = self.arrays["rest"]
        rest = rest if n_rest else mean
        if balanced:
            rest = rest * (1 - mean) / (rest * (1 - mean) + (1 - rest) * mean)
        return np.nan_to_num(means, nan=rest)

    @cached_property
    def observed(self) -> dict[str, np.ndarray]:
        """For each row of `decisions`: the share of the rows that it covers, and their mean response."""
        candidates, figures = self.candidates, self._figures("decisions")
        return {
            "support": figures["observed_rows"] / candidates.n_rows,
            "prediction": candidates.outcome.centre + candidates.outcome.scale * figures["observed_mean"],
        }

    @cached_property
    def levels(self) -> dict[int, Level]:
        return self.candidates.levels.described(self.arrays["nodes"]["a"])

    @cached_property
    def rules(self) -> list[list[int]]:
        """Each row of `decisions`, as positions of levels."""
        ends, conditions = (self.arrays["rules"][name].tolist() for name in ("rule_ends", "conditions"))
        return [conditions[ends[rule - 1] if rule else 0 : ends[rule]] for rule in self._order("decisions")]

    @cached_property
    def shown_as(self) -> list[int]:
        """For each row of `decisions`, itself or its mirror image: of the two, the one on the upper level."""
        singles = {rule[0]: row for row, rule in enumerate(self.rules) if len(rule) == 1}
        rows = list(range(len(self)))
        for level, row in singles.items():
            if self.candidates.levels.is_lower_of_two(level):
                rows[row] = singles.get(level + 1, row)
        return rows

    @cached_property
    def shown(self) -> list[int]:
        """The rows of `decisions` that people see, the most important first."""
        return list(dict.fromkeys(self.shown_as))

    def covers(self, rows: Iterable[int], features: Columns) -> np.ndarray:
        """Samples by these rows of `decisions`."""
        rules, holds = [self.rules[row] for row in rows], self.candidates.levels.holds
        marks = [np.logical_and.reduce([holds(at, features) for at in rule]) for rule in rules]
        return np.array(marks, bool).reshape(len(rules), features.n_rows).T

    def links(self, table: str) -> list[tuple[int, int]]:
        """Each row of `nodes` or `edges`, as positions of levels."""
        ends = (self.arrays[table][end][self._order(table)].tolist() for end in "ab")
        return list(zip(*ends, strict=True))

    @cached_property
    def decisions(self) -> pd.DataFrame:
        outcome, figures = self.candidates.outcome, self._figures("decisions")
        phrases = {
            at: (level if self.rules_in_words else Level(*level[:3])).sentence(level.feature)
            for at, level in self.levels.items()
        }
        texts = {
            "rule": pd.Series([" and ".join(phrases[at] for at in rule) for rule in self.rules], dtype=str),
            "conditions": _objects([tuple(self.levels[at][:2] for at in rule) for rule in self.rules]),
        }
        figures["prediction"] = outcome.centre + outcome.scale * figures["prediction"]
        figures["error"] = self._squared_units(figures["error"])
        del figures["observed_rows"], figures["observed_mean"]
        return pd.DataFrame(texts | figures | (self.observed if self.own_rates else {}))

    @cached_property
    def nodes(self) -> pd.DataFrame:
        ranges = pd.Series([self.levels[at].range for at, _ in self.links("nodes")], dtype=str)
        return self._network_table("nodes", {"a": ""}).assign(range=ranges)

    @cached_property
    def edges(self) -> pd.DataFrame:
        table = self._network_table("edges", {"a": "_a", "b": "_b"})
        tests = ["p_interaction", *["p_chance", "p_log_odds"] * bool(self.candidates.outcome.labels)]
        return table.assign(
            **{name: values for name, values in self._figures("edges").items() if name in tests}
        )

    @cached_property
    def features(self) -> pd.DataFrame:
        return _largest_first(self.nodes.groupby("feature", sort=False, as_index=False)["importance"].sum())

    @cached_property
    def interactions(self) -> pd.DataFrame:
        pairs = self.edges.groupby(["feature_a", "feature_b"], sort=False, as_index=False).agg(
            importance=("importance", "sum"), p_interaction=("p_interaction", "min")
        )
        return _largest_first(pairs[pairs["p_interaction"] <= self.thresholds.for_interactions])

    @cached_property
    def merged(self) -> pd.DataFrame:
        """Those of the merged taxa that are in a decision."""
        return self.candidates.merged[self.candidates.merged["feature"].isin(list(self.features["feature"]))]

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
