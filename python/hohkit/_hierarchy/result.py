"""The result that expert-led and machine-led hierarchies share."""

import json
from collections.abc import Hashable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved, needs_rows
from hohkit._base.checks import require_integer
from hohkit._base.files import PathLike, write_csv, write_text
from hohkit._render.report import Report, Reportable, as_data, as_text

from .account import Account
from .drawing import Drawing
from .effects.checks import Checks, leave_one_out
from .effects.evidence import EffectEvidence
from .evidence import as_table, column_of
from .gaps import Crossing
from .look import Look
from .methods import methods
from .nesting import Nesting
from .nodes import route
from .notes import cautions, notes
from .report import Drawers, report_of
from .stability import Stability
from .subsampling import SAMPLE_FRACTION, stability_of

if TYPE_CHECKING:
    from hohkit._render.figures import Picture


class Hierarchy(Saved, Reportable):
    """Tests or effect sizes, nested by their contexts. `machine_hoh` and `expert_hoh` make one.

    Printing it shows the findings, the outline and the notes.
    """

    def __init__(self, source: Nesting | Account) -> None:
        #: An account is all that is left without the rows.
        self._source = source

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each node, the root first.

        ``id``, ``parent`` (-1 for the root) and ``depth`` place the node. ``label`` is the condition that
        leads to it, ``not_reported`` counts its rows that lack that attribute, and ``rule`` is the whole
        path. ``n`` counts rows, and ``articles`` their articles where known. Unless the node is a ``leaf``,
        ``feature`` is the column that splits it, with the split's ``p_value`` and ``statistic``.

        Each verdict, such as ``supported``, has a count, and a weighted ``_share`` with a 95% interval from
        ``_low`` to ``_high``.

        Effects have an ``estimate`` with its ``standard_error``, ``df``, ``low`` and ``high``, whose
        ``interval`` is robust or model-based; ``variance_between`` and ``variance_within`` articles, and
        ``i2`` as a share; ``prediction_low`` and ``prediction_high``; and, where the measure has a natural
        scale, ``natural_estimate``, ``natural_low`` and ``natural_high``.
        """
        return self._source.table.copy()

    @property
    def runner_ups(self) -> pd.DataFrame:
        """For each node that the machine tested, the three attributes that came closest to splitting it.

        The columns are ``node``, ``attribute``, ``statistic`` and ``p_value``.
        """
        return self._source.runner_ups.copy()

    @property
    def split_tests(self) -> pd.DataFrame:
        """For each of an expert's splits that could be tested, whether its branches differ at all.

        The columns are ``node``, ``attribute``, ``branches``, ``statistic``, ``df``, ``p_alone``, and
        ``p_value``, which allows for the number of splits.
        """
        return self._source.split_tests.copy()

    @property
    def contrasts(self) -> pd.DataFrame:
        """How far the branches of each split differ, in the mean effect or in the share of the first verdict.

        ``branch`` and ``against`` are two children of ``node``, the higher first, with their ``difference``
        from ``low`` to ``high``. An expert's have a ``p_value`` that allows for the other pairs and splits.
        The machine picks the largest contrast, so its own also have ``honest_difference``, ``honest_low`` and
        ``honest_high``, from articles that did not choose the cut.
        """
        return self._source.contrasts.copy()

    @property
    def branch_tests(self) -> pd.DataFrame:
        """For each of an expert's branches that could be tested, whether it differs from all other rows.

        The columns are ``node``, whether it is ``higher``, and ``p_value``, which allows for the number of
        branches and for articles. The machine's branches were chosen for their contrast, so a hierarchy with
        any of them has no rows here.
        """
        return self._source.branch_tests.copy()

    @property
    def small_studies(self) -> pd.DataFrame:
        """Egger's test of small-study effects in the three-level model, with errors robust by article.

        It has a row ``among`` all effects, and one within the leaves if there are several: the ``predictor``,
        and its ``slope`` with ``standard_error``, ``df``, ``low``, ``high`` and ``p_value``. It is empty with
        fewer than ten articles.
        """
        return self._checks("small_studies").small_studies.copy()

    @cached_property
    def cautions(self) -> list[str]:
        """What could make a finding wrong."""
        return [*self._source.cautions] if isinstance(self._source, Account) else cautions(self._source)

    @cached_property
    def notes(self) -> list[str]:
        """What was left out, levels that look alike and the like, and then the `cautions`."""
        return [
            *(self._source.notes if isinstance(self._source, Account) else notes(self._source)),
            *self.cautions,
        ]

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The columns that the machine did not consider, each with the reason."""
        return dict(self._source.left_out)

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
        return route(self._source.nodes, len(table), lambda each: each.encode(column_of(table, each.column)))

    def predict(self, evidence: Any) -> pd.DataFrame:
        """For each row: the id of its ``leaf``, as `apply` finds it, its ``rule``, and what to expect there.

        That is the share of each verdict, or the estimate with its confidence and prediction intervals.
        """
        table, columns = as_table(evidence), ["id", "rule", *self._source.scale.predicted]
        found = self._source.table[columns].iloc[self.apply(table)]
        return found.rename(columns={"id": "leaf"}).set_axis(table.index)

    def studies(self, node: int = 0) -> pd.DataFrame:
        """The rows of the evidence behind the node with this id."""
        return self.nesting("A list of studies").evidence.table.iloc[self._rows(node)].copy()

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
        own = self.nesting("Stability")
        return stability_of(
            own.evidence, own.nodes, own.growth, resamples, sample_fraction, random_state, n_jobs, progress
        )

    def leave_one_out(self, node: int = 0, *, n_jobs: int | None = -1, progress: bool = True) -> pd.DataFrame:
        """Refit a node's mean effect without each of its articles in turn.

        Returns
        -------
        DataFrame
            The largest ``change`` first: each ``article`` with its ``n`` effects, and without it the
            ``estimate``, ``low``, ``high``, ``variance_between`` and ``variance_within``.
        """
        return leave_one_out(self._effects("leave_one_out"), self._rows(node), n_jobs, progress)

    def methods(self) -> str:
        """A paragraph for a manuscript, written from the settings that were used."""
        return self._source.methods if isinstance(self._source, Account) else methods(self._source)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        title: str = "",
        colours: Any = None,
        width: Any = None,
        labels: Any = None,
        order: Any = None,
        node_numbers: bool = True,
    ) -> "Picture":
        """Draw the hierarchy beside its shares of verdicts, or beside an orchard plot of its effects.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        title : str, optional
        colours : list of colours, optional
            One for each verdict, or for effects the leaves' in turn. The default is safe for colour-blind
            readers.
        width : number or str, optional
            In inches, or such as "89mm". The text keeps its size.
        labels : dict, optional
            New words for columns, levels and verdicts. The response's name labels the axis, and a node's id
            its whole branch.
        order : list, dict or str, optional
            Levels in the order in which their branches are to stand, or such a list for each column; or
            "estimate" or "size", for the highest first.
        node_numbers : bool, default True
        """
        from .pictures.hierarchy import plot_hierarchies

        return plot_hierarchies(
            [self.drawing(title)], Look.of(width, labels, order, node_numbers, colours), path
        )

    def plot_gaps(
        self,
        path: PathLike | None = None,
        *,
        levels: Any = None,
        fewer_than: int = 5,
        width: Any = None,
        labels: Any = None,
        order: Any = None,
    ) -> "Picture":
        """Draw the number of tests in each combination. The options are those of `gaps` and `plot`."""
        from .pictures.maps import plot_gaps

        fewer_than, noun = require_integer("fewer_than", fewer_than, 1), self._source.scale.noun
        return plot_gaps(self._crossing(levels), fewer_than, noun, Look.of(width, labels, order), path)

    def plot_funnel(
        self, path: PathLike | None = None, *, width: Any = None, labels: Any = None
    ) -> "Picture":
        """Draw each effect against its standard error. The options are those of `plot`."""
        from .pictures.checks import plot_funnel

        self._effects("A funnel plot")
        return plot_funnel(self.drawing(), Look.of(width, labels), path)

    def plot_leave_one_out(
        self, path: PathLike | None = None, *, width: Any = None, labels: Any = None
    ) -> "Picture":
        """Draw the mean without each of the articles that move it most. The options are those of `plot`."""
        from .pictures.checks import plot_influence

        self._effects("plot_leave_one_out")
        influential = self._checks("plot_leave_one_out").influential
        return plot_influence(influential, self.drawing(), Look.of(width, labels), path)

    def to_csv(self, path: PathLike) -> None:
        """Write `nodes` for a spreadsheet."""
        write_csv(self.nodes, path)

    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write the findings, tables, notes, methods and settings, or return them without a path."""
        text = json.dumps(as_data(self.report()), indent=2)
        if path is None:
            return text
        write_text(text, path)
        return None

    def report(self, stability: Stability | None = None, **look: Any) -> Report:
        """The findings, figures and tables from which every display is made. `look` is for `plot`."""
        nesting = self._source if isinstance(self._source, Nesting) else None
        account = Account.of(nesting, stability) if nesting and stability else self.account
        labels, order = look.get("labels"), look.get("order")
        draw = Drawers(
            partial(self.plot, **look),
            partial(self.plot_gaps, labels=labels, order=order),
            partial(self.plot_funnel, labels=labels),
            partial(self.plot_leave_one_out, labels=labels),
        )
        return report_of(account, nesting, stability, draw)

    def without_rows(self) -> Self:
        return self._replaced(_source=self.account.without_rows())

    def __repr__(self) -> str:
        return as_text(self.report())

    # The next four serve the package's other results.
    @property
    def has_rows(self) -> bool:
        return isinstance(self._source, Nesting)

    @cached_property
    def account(self) -> Account:
        return self._source if isinstance(self._source, Account) else Account.of(self._source)

    def nesting(self, need: str) -> Nesting:
        if isinstance(self._source, Account):
            raise needs_rows(need, "hierarchy")
        return self._source

    def drawing(self, title: str = "") -> Drawing:
        source = self._source
        evidence = source.evidence if isinstance(source, Nesting) else None
        points = (evidence.outcomes, evidence.variances) if isinstance(evidence, EffectEvidence) else None
        return Drawing(title, source.scale, source.nodes, source.table, points)

    def _rows(self, node: int) -> np.ndarray:
        return self._source.nodes[require_integer("node", node, 0, len(self._source.nodes) - 1)].rows

    def _checks(self, need: str) -> Checks:
        if (checks := self._source.checks) is None:
            raise ValueError(f"{need} is for effect sizes, and this hierarchy is of verdicts.")
        return checks

    def _effects(self, need: str) -> EffectEvidence:
        if not isinstance(evidence := self.nesting(need).evidence, EffectEvidence):
            raise ValueError(f"{need} is for effect sizes, and this hierarchy is of verdicts.")
        return evidence

    def _crossing(self, levels: Any) -> Crossing:
        if isinstance(self._source, Nesting) or levels is not None:
            return self.nesting("Crossing other levels").crossing(levels)
        if isinstance(self._source.crossing, str):
            raise ValueError(self._source.crossing)
        return self._source.crossing
