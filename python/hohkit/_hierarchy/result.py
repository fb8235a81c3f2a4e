"""The result that expert-led and machine-led hierarchies share."""

import json
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import require_integer
from hohkit._base.files import PathLike, write_csv, write_text
from hohkit._render.report import Report, Reportable, as_data, as_text

from . import wording
from .axes import Readers
from .cautions import cautions
from .contrasts import branch_tests
from .doubts import quick_stability
from .evidence import Evidence, as_table, column_of
from .gaps import Crossing, steps_of_splits
from .nodes import Node, node_table, route
from .plan import Step, steps_of
from .report import report_of
from .stability import SAMPLE_FRACTION, Stability, stability_of

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

    from .growth import Growth


class Hierarchy(Saved, Reportable):
    """The tests of a hypothesis, nested into sub-hypotheses. `machine_hoh` and `expert_hoh` make one.

    Printing it shows the findings, the outline and the notes.
    """

    # For hierarchies that were saved without them.
    _readers: Readers = None
    _seed: int = 0
    _n_jobs: int | None = -1

    def __init__(
        self,
        evidence: Evidence,
        nodes: list[Node],
        steps: Sequence[Step] = (),
        growth: "Growth | None" = None,
        readers: Readers = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._evidence, self._nodes, self._steps, self._growth = evidence, nodes, steps, growth
        self._readers, self._seed, self._n_jobs = readers, seed, n_jobs

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each node, the root first.

        ``id``, ``parent`` (-1 for the root) and ``depth`` place the node. ``label`` is the condition that
        leads to it, ``not_reported`` counts its tests that lack that attribute, and ``rule`` is the whole
        path. ``n``, ``supported``, ``inconsistent`` and ``questioned`` count tests, and ``articles`` their
        articles where known. Each verdict has a weighted ``_share`` with a 95% interval from ``_low`` to
        ``_high``. Unless the node is a ``leaf``, ``feature`` is the column that splits it, with ``p_value``
        and ``statistic`` where the machine chose it.
        """
        return node_table(self._nodes, self._evidence)

    @cached_property
    def runner_ups(self) -> pd.DataFrame:
        """For each node that the machine tested, the three attributes that came closest to splitting it.

        The columns are ``node``, ``attribute``, ``statistic`` and ``p_value``.
        """
        rows = [
            (number, trial.attribute.name, trial.statistic, trial.p_value)
            for number, node in enumerate(self._nodes)
            for trial in node.trials[node.split is not None :][:3]
        ]
        return pd.DataFrame(rows, columns=["node", "attribute", "statistic", "p_value"])

    @property
    def branch_tests(self) -> pd.DataFrame:
        """For each of an expert's branches that could be tested, whether its support differs from the rest.

        The columns are ``node``, whether support is ``higher`` there, and ``p_value``, which allows for the
        number of branches and for articles. The machine's branches were chosen for their contrast, so a
        hierarchy with any of them has no rows here: see the ``p_value`` of `nodes`.
        """
        by_expert = self._steps and not any(node.split for node in self._nodes)
        return self._branch_tests.copy() if by_expert else pd.DataFrame(columns=["node", "higher", "p_value"])

    @cached_property
    def notes(self) -> list[str]:
        """What was left out, levels that look alike, and other reasons for caution."""
        return cautions(self)

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The columns that the machine did not consider, each with the reason."""
        return dict(self._growth.selection.left_out) if self._growth else {}

    def apply(self, evidence: Any) -> np.ndarray:
        """The id of the leaf that each row reaches.

        Parameters
        ----------
        evidence : data frame
            Needs only the columns that split a node. At the machine's splits, a missing value or a new
            level follows the larger branch. Where an expert's node has no branch for a row, the row stays
            at that node.
        """
        table = as_table(evidence)
        return route(self._nodes, len(table), lambda each: each.encode(column_of(table, each.column)))

    def studies(self, node: int = 0) -> pd.DataFrame:
        """The rows of the evidence behind the node with this id."""
        require_integer("node", node, 0, len(self._nodes) - 1)
        return self._evidence.table.iloc[self._nodes[node].rows].copy()

    def gaps(self, levels: Any = None, fewer_than: int = 5) -> pd.DataFrame:
        """The combinations of attributes with no or few tests, the emptiest first.

        Parameters
        ----------
        levels : list, optional
            The attributes to cross, as in `expert_hoh`. By default these are the expert's levels, or else
            the three attributes nearest to the root.
        fewer_than : int, default 5
            A combination with fewer tests is a gap.

        Returns
        -------
        DataFrame
            A column for each attribute, and ``n``. A test counts for each value that its cell lists, and not
            at all if it leaves an attribute unreported. Where an attribute was never coded, there is no gap.
        """
        return self._crossing(levels).gaps(require_integer("fewer_than", fewer_than, 1))

    def stability(
        self,
        resamples: int = 1000,
        sample_fraction: float = SAMPLE_FRACTION,
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        progress: bool = True,
    ) -> Stability:
        """Regrow the hierarchy on subsamples, and count how often each attribute and split returns.

        For an expert's hierarchy, the machine grows with its default settings over the expert's attributes.

        Parameters
        ----------
        resamples : int, default 1000
        sample_fraction : float, default 0.632
            The share of the articles, or else of the tests, drawn without replacement.
        random_state : int, default 0
        n_jobs : int, default -1
        progress : bool, default True
        """
        return stability_of(self, resamples, sample_fraction, random_state, n_jobs, progress, self._growth)

    def methods(self) -> str:
        """A paragraph for a manuscript, written from the settings that were used."""
        return wording.methods(self)

    def plot(self, path: PathLike | None = None, *, title: str = "", colours: Any = None) -> "Picture":
        """Draw the hierarchy.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        title : str, optional
        colours : three colours, optional
            For supported, inconsistent and questioned. The default is safe for colour-blind readers.
        """
        from .pictures.boxes import plot_hierarchies

        return plot_hierarchies([(title, self)], path, colours)

    def plot_gaps(
        self, path: PathLike | None = None, *, levels: Any = None, fewer_than: int = 5
    ) -> "Picture":
        """Draw a map of the number of tests in each combination. The options are those of `gaps`."""
        from .pictures.gap_map import plot_gaps

        fewer_than = require_integer("fewer_than", fewer_than, 1)
        return plot_gaps(self._crossing(levels), fewer_than, path)

    def to_csv(self, path: PathLike) -> None:
        """Write `nodes` for a spreadsheet."""
        write_csv(self.nodes, path)

    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write the nodes, runner-ups, gaps, notes, methods and settings, or return them without a path."""
        text = json.dumps(as_data(self.report()), indent=2)
        if path is None:
            return text
        write_text(text, path)
        return None

    def report(self, stability: Stability | None = None) -> Report:
        """The findings, figures and tables from which every display is made."""
        return report_of(self, stability)

    def __repr__(self) -> str:
        return as_text(self.report())

    # These two are worked out only when a headline is asked for.
    @cached_property
    def _branch_tests(self) -> pd.DataFrame:
        return branch_tests(self._evidence, self._nodes, self._seed, self._n_jobs)

    @cached_property
    def _quick_stability(self) -> Stability | None:
        return quick_stability(self)

    def _crossing(self, levels: Any = None) -> Crossing:
        evidence = self._evidence
        if levels is None:
            return Crossing(self._steps or steps_of_splits(self._nodes), evidence.n_rows, self._readers)
        return Crossing(steps_of(levels, evidence.table, evidence.response), evidence.n_rows, self._readers)
