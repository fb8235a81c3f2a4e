"""The evidence in its nodes, and every table that follows from them. Each is worked out when first needed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from . import contrasts
from .axes import Readers
from .effects.checks import Checks
from .effects.evidence import EffectEvidence
from .evidence import Evidence
from .gaps import Crossing, steps_of_splits
from .growth import Growth
from .nodes import Node, rules
from .plan import Step, steps_of
from .scale import Scale
from .stability import Stability
from .subsampling import quick_stability

_SPLIT_TESTS = ["node", "attribute", "branches", "statistic", "df", "p_alone", "p_value"]
_BRANCH_TESTS = ["node", "higher", "p_value"]


@dataclass(frozen=True, eq=False)
class Nesting:
    evidence: Evidence
    nodes: list[Node]
    #: The expert's plan, and the machine's settings. One of them, or both.
    steps: Sequence[Step]
    growth: Growth | None
    readers: Readers
    seed: int
    n_jobs: int | None
    #: Whether the expert's levels are tested.
    is_tested: bool

    @property
    def scale(self) -> Scale:
        return self.evidence.scale

    @property
    def is_machine_split(self) -> bool:
        return any(node.split for node in self.nodes)

    @property
    def left_out(self) -> dict[Hashable, str]:
        return dict(self.growth.selection.left_out) if self.growth else {}

    @cached_property
    def table(self) -> pd.DataFrame:
        nodes, noun = self.nodes, self.scale.noun
        summaries = self.evidence.summaries([node.rows for node in nodes], self.n_jobs)
        tests = np.array(
            [(node.split.p_value, node.split.statistic) if node.split else (nan, nan) for node in nodes]
        )
        if self.steps and self.is_tested:
            tests[self.split_tests["node"].to_numpy(int)] = self.split_tests[["p_value", "statistic"]]
        # Counts of verdicts come before the split, and all else after it.
        counts = {name: summaries.pop(name) for name in getattr(self.scale, "names", ())}
        return pd.DataFrame(
            {
                "id": np.arange(len(nodes)),
                "parent": [node.parent for node in nodes],
                "depth": [node.depth for node in nodes],
                "label": [node.label(noun=noun) for node in nodes],
                "n": [len(node.rows) for node in nodes],
                **counts,
                "feature": np.array(
                    [node.attribute and node.attribute.column for node in nodes], dtype=object
                ),
                "p_value": tests[:, 0],
                "statistic": tests[:, 1],
                "leaf": np.array([node.attribute is None for node in nodes]),
                "not_reported": [node.n_missing for node in nodes],
                **summaries,
                "rule": rules(nodes, noun),
            }
        )

    @cached_property
    def runner_ups(self) -> pd.DataFrame:
        rows = [
            (number, candidate.attribute.name, candidate.statistic, candidate.p_value)
            for number, node in enumerate(self.nodes)
            for candidate in node.candidates[node.split is not None :][:3]
        ]
        return pd.DataFrame(rows, columns=["node", "attribute", "statistic", "p_value"])

    @cached_property
    def split_tests(self) -> pd.DataFrame:
        if not (self.steps and self.is_tested):
            return pd.DataFrame(columns=_SPLIT_TESTS)
        return contrasts.split_tests(self.evidence, self.nodes, self.seed, self.n_jobs)

    @cached_property
    def all_branch_tests(self) -> pd.DataFrame:
        """Also of the machine's branches, which were chosen for their contrast."""
        if not (self.is_tested or self.is_machine_split):
            return pd.DataFrame(columns=_BRANCH_TESTS)
        return contrasts.branch_tests(self.evidence, self.nodes, self.seed, self.n_jobs)

    @property
    def branch_tests(self) -> pd.DataFrame:
        by_expert = self.steps and not self.is_machine_split
        return self.all_branch_tests if by_expert else pd.DataFrame(columns=_BRANCH_TESTS)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return contrasts.contrasts(
            self.evidence, self.nodes, self.growth, self.split_tests, self.seed, self.n_jobs
        )

    @cached_property
    def quick_stability(self) -> Stability | None:
        if self.growth is None or not self.is_machine_split:
            return None
        return quick_stability(self.evidence, self.nodes, self.growth, self.n_jobs)

    @cached_property
    def checks(self) -> Checks | None:
        if not isinstance(self.evidence, EffectEvidence):
            return None
        leaves = [node.rows for node in self.nodes if node.attribute is None]
        return Checks.of(self.evidence, leaves, self.table.iloc[0], self.n_jobs)

    def crossing(self, levels: Any = None) -> Crossing:
        evidence = self.evidence
        own = self.steps or steps_of_splits(self.nodes)
        steps = own if levels is None else steps_of(levels, evidence.table, evidence.response)
        return Crossing.of(steps, evidence.n_rows, self.readers, self.scale.noun)

    def leaves(self) -> np.ndarray:
        """Each row's."""
        leaves = np.zeros(self.evidence.n_rows, int)
        for number, node in enumerate(self.nodes):
            leaves[node.rows] = number
        return leaves

    def settings(self) -> dict[str, Any]:
        evidence = self.evidence
        columns: dict[str, Any] = {**evidence.roles, "study": evidence.study}
        if isinstance(evidence, EffectEvidence):
            columns["measure"] = evidence.scale.measure
        columns |= {role: names for role, names in evidence.design.settings().items() if role != "groups"}
        return columns | (self.growth.settings() if self.growth else {"seed": self.seed})
