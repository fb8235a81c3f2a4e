"""The result of `explain`."""

from collections.abc import Hashable, Iterable
from dataclasses import asdict, replace
from itertools import product
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.files import PathLike
from hohkit._base.parallel import running
from hohkit._data.columns import Columns
from hohkit._data.taxonomy import short_names
from hohkit._render.labels import printable
from hohkit._render.report import Report, Reportable

from .candidates import Candidates
from .report import describe
from .selection import Selection, Thresholds
from .subnetwork import most_important, readable
from .wording import Preamble, headline, notes

if TYPE_CHECKING:
    import networkx as nx

    from hohkit._render.figures import Picture


class Explanation(Saved, Reportable):
    """The stable decisions of a tree ensemble, and their network. Made by `explain`.

    Attributes
    ----------
    positive : label or None
        The class whose chance the decisions predict. None for a numeric response.
    model : estimator or None
        The model that the command explained. `explain` itself does not keep it.
    settings : dict
        The arguments that shaped the result, with the columns that served as groups, blocks and covariates.
    """

    def __init__(
        self,
        candidates: Candidates,
        thresholds: Thresholds,
        settings: dict[str, Any],
        preamble: Preamble,
        n_jobs: int | None,
        model: Any = None,
    ) -> None:
        self.positive = candidates.outcome.labels[1] if candidates.outcome.labels else None
        self.settings = settings | asdict(thresholds)
        self._preamble, self._n_jobs, self.model = preamble, n_jobs, model
        with running(n_jobs) as runner:
            self._selection = Selection.of(candidates, thresholds, settings, runner)

    @property
    def held_out(self) -> dict[str, float]:
        """A forest's scores on rows or groups that it has not seen, and the `p_value` against chance."""
        return self._preamble.scores

    @property
    def better_than_chance(self) -> bool | None:
        """Whether those scores are. None if too few rows could be held out."""
        return self._preamble.better_than_chance

    @property
    def decisions(self) -> pd.DataFrame:
        """One row a decision, by importance × multiplicity.

        A decision and its mirror image each have a row here, and a report shows one of them.
        `rule` is its text, and `conditions` its pairs of feature and level. `multiplicity` counts the paths
        that were pruned to it. `support` is the share of rows that it covers, and `prediction` their mean
        response. `stability` is the share of resamples that kept it, and `p_value` is adjusted.
        """
        return self._selection.decisions

    @property
    def distinct(self) -> list[int]:
        """The rows of `decisions` that a report shows: of two mirror images, the high or present one."""
        return list(self._selection.shown)

    @property
    def nodes(self) -> pd.DataFrame:
        """One row a level: `feature`, `level`, `importance`, `influence` on the prediction, and `range`."""
        return self._selection.nodes

    @property
    def edges(self) -> pd.DataFrame:
        """One row a pair of levels that act jointly. A small `p_interaction` says: not just additively.

        For classes it is the larger of `p_chance` and `p_log_odds`, which test the two scales.
        """
        return self._selection.edges

    @property
    def features(self) -> pd.DataFrame:
        """Each `feature` with the summed `importance` of its nodes, largest first."""
        return self._selection.features

    @property
    def interactions(self) -> pd.DataFrame:
        """The pairs of features that are not additive, with their edges' `importance`, largest first."""
        return self._selection.interactions

    @property
    def merged(self) -> pd.DataFrame:
        """Each `feature` that stands in for an `ancestor` in the taxonomy, and their levels' `overlap`."""
        return self._selection.candidates.merged

    @property
    def coverage(self) -> float:
        """The share of the rows that at least one decision covers."""
        return self._selection.coverage

    def select(
        self,
        *,
        expected_false: float | EllipsisType = ...,
        stability: float | EllipsisType = ...,
        significance: float | EllipsisType | None = ...,
    ) -> "Explanation":
        """Apply other thresholds, without pruning or resampling again.

        Parameters
        ----------
        expected_false, stability, significance : optional
            As for `explain`. Those not given stay as they are.

        Returns
        -------
        Explanation
            What `explain` would have returned with these thresholds. This one is unchanged.
        """
        given = {"expected_false": expected_false, "stability": stability, "significance": significance}
        values = {name: self.settings[name] if value is ... else value for name, value in given.items()}
        return Explanation(
            self._selection.candidates,
            Thresholds.checked(**values),
            self.settings,
            self._preamble,
            self._n_jobs,
            self.model,
        )

    def sweep(
        self, *, expected_false: Any = (1, 5, 20, 50, 100), stability: Any = ..., significance: Any = ...
    ) -> pd.DataFrame:
        """Count the decisions, and the rows that they cover, at each combination of thresholds.

        Parameters
        ----------
        expected_false, stability, significance : value or list of values, optional
            As for `select`.

        Returns
        -------
        DataFrame
            The three thresholds, the number of `decisions`, and their `coverage`.
        """
        grids = [
            grid if isinstance(grid, Iterable) else [grid]
            for grid in (expected_false, stability, significance)
        ]
        rows = []
        for false, stable, level in product(*grids):
            found = self.select(expected_false=false, stability=stable, significance=level)
            thresholds = {
                name: found.settings[name] for name in ("expected_false", "stability", "significance")
            }
            rows.append(thresholds | {"decisions": len(found.decisions), "coverage": found.coverage})
        return pd.DataFrame(rows)

    def predict(self, X: Any) -> np.ndarray:
        """Predict from the decisions alone.

        A row gets the mean prediction of the decisions that cover it, each weighted by importance ×
        multiplicity, or if none does, the mean of the rows that none covered in `explain`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            With the columns that `explain` was given.

        Returns
        -------
        ndarray
            Numbers, or the likelier of the positive class and the rest.
        """
        outcome, means = self._selection.candidates.outcome, self._means(X)
        if not outcome.labels:
            return outcome.centre + outcome.scale * means
        return pd.Series(outcome.labels).to_numpy()[(means > 0.5).astype(np.intp)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict chances from the decisions alone, as `predict` does classes.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix

        Returns
        -------
        ndarray of shape (rows, 2)
            The chance of any other class, and of the positive one.
        """
        if not self._selection.candidates.outcome.labels:
            raise TypeError("The response is a number, so there are no chances of classes. Use predict.")
        chance = self._means(X)
        return np.column_stack([1 - chance, chance])

    def covers(self, X: Any, decisions: Iterable[int] | None = None) -> np.ndarray:
        """Mark the rows that each decision covers.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        decisions : list of int, optional
            Rows of `decisions`. By default all.

        Returns
        -------
        ndarray of bool, of shape (rows, decisions)
        """
        return self._selection.covers(
            range(len(self._selection)) if decisions is None else decisions, self._features(X)
        )

    def _features(self, X: Any) -> Columns:
        folding = self._selection.candidates.folding
        return folding.fold(folding.columns.encode(X, "the explanation", allow_infinite=True))

    def _means(self, X: Any) -> np.ndarray:
        with running(self._n_jobs) as runner:
            return self._selection.predict(self._features(X), self.settings["balanced"], runner)

    def plot_features(self, path: PathLike | None = None, *, top: int = 100) -> "Picture":
        """Draw each feature's importance beside the influence of its levels.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        top : int, default 100
            The most features to show.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.features import draw_features

        return draw_features(self._selection, self._short_names(), self._preamble.warning, top, path)

    def plot_network(
        self, path: PathLike | None = None, *, top: int = 120, edges: int | None = None
    ) -> "Picture":
        """Draw the network. Size and width show importance, and colour shows influence.

        Solid edges are interactions. Dashed ones join conditions whose effects may merely add up.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.
        top : int, default 120
            The most nodes to show. At most three times as many edges are shown.
        edges : int, optional
            Draw only so many edges, interactions first, and only their nodes. A report draws 15.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .pictures.network import draw_network

        part = (
            most_important(self._selection, top) if edges is None else readable(self._selection, top, edges)
        )
        return draw_network(self._selection, self._short_names(), self._preamble.warning, part, path)

    def to_networkx(self) -> "nx.Graph":
        """Build the network as a graph, which `networkx.write_graphml` can save for Cytoscape.

        Returns
        -------
        networkx.Graph
            Nodes are named "feature: level". They and the edges carry their tables' figures, nodes also a
            short `label`, and edges whether they are an `interaction`.
        """
        import networkx as nx

        selection, labels = self._selection, self._short_names()
        graph = nx.Graph(predicts=printable(selection.candidates.outcome.quantity))
        if self._preamble.warning:
            graph.graph["caution"] = self._preamble.warning
        names: dict[int, str] = {}
        for (at, _), node in zip(selection.links("nodes"), self.nodes.to_dict("records"), strict=True):
            feature, level = node["feature"], node["level"]
            names[at] = printable(f"{feature}: {level}")
            while names[at] in graph:
                names[at] += "'"
            texts = {
                "feature": feature,
                "level": level,
                "label": f"{labels[feature]}: {selection.levels[at].text}",
            }
            graph.add_node(names[at], **node | {key: printable(text) for key, text in texts.items()})
        figures = self.edges.loc[:, "importance":].to_dict("records")
        for (a, b), edge in zip(selection.links("edges"), figures, strict=True):
            passes = edge["p_interaction"] <= selection.thresholds.for_interactions
            graph.add_edge(names[a], names[b], **edge, interaction=passes)
        return graph

    def report(self) -> Report:
        """The findings, figures and tables from which every display of this result is made."""
        return describe(self._selection, self._short_names(), self._preamble, self.settings)

    def without_rows(self) -> Self:
        candidates = replace(self._selection.candidates, core=None)
        model = None if self.model is None else self.model.without_rows()
        return self._replaced(_selection=replace(self._selection, candidates=candidates), model=model)

    def _short_names(self) -> dict[Hashable, str]:
        return short_names(self.features["feature"], self._selection.candidates.lineages)

    def __repr__(self) -> str:
        selection, preamble = self._selection, self._preamble
        cautions = [f"Caution: {caution}" for caution in preamble.cautions]
        return "\n".join(
            [*headline(selection, self._short_names(), preamble), *cautions, *notes(selection, preamble)]
        )
