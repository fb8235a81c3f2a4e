"""All that is said of a hierarchy, worked out. It holds no rows, so it is what a file keeps by default."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from .doubts import doubts
from .effects.checks import Checks
from .findings import assumptions, findings, leading_p_value
from .gaps import Crossing
from .methods import methods
from .nesting import Nesting
from .nodes import Node, without_rows
from .notes import cautions, notes
from .scale import Scale
from .stability import Stability


@dataclass(frozen=True, eq=False)
class Account:
    scale: Scale
    nodes: list[Node]
    by_expert: bool
    by_machine: bool
    table: pd.DataFrame
    runner_ups: pd.DataFrame
    split_tests: pd.DataFrame
    branch_tests: pd.DataFrame
    contrasts: pd.DataFrame
    checks: Checks | None
    #: Or why there is none.
    crossing: Crossing | str
    left_out: dict[Hashable, str]
    findings: list[str]
    #: Two parts of the headline, for a comparison to repeat.
    doubts: list[str]
    assumptions: list[str]
    cautions: list[str]
    notes: list[str]
    methods: str
    settings: dict[str, Any]
    p_value: float | None

    @classmethod
    def of(cls, nesting: Nesting, stability: Stability | None = None) -> Self:
        """Without a `stability`, a quick one serves the headline."""
        try:
            crossing: Crossing | str = nesting.crossing()
        except ValueError as error:
            crossing = str(error)
        return cls(
            nesting.scale,
            nesting.nodes,
            bool(nesting.steps),
            nesting.growth is not None,
            nesting.table,
            nesting.runner_ups,
            nesting.split_tests,
            nesting.branch_tests,
            nesting.contrasts,
            nesting.checks,
            crossing,
            nesting.left_out,
            findings(nesting, stability),
            list(doubts(nesting.evidence, nesting.nodes, stability or nesting.quick_stability)),
            list(assumptions(nesting.evidence)),
            cautions(nesting),
            notes(nesting),
            methods(nesting),
            nesting.settings(),
            leading_p_value(nesting),
        )

    def without_rows(self) -> Self:
        checks = self.checks and replace(self.checks, influential=None)
        return replace(self, nodes=without_rows(self.nodes), checks=checks)
