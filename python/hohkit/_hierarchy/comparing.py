"""An expert's hierarchy against the machine's."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import require_integer, seed_of
from hohkit._base.files import PathLike
from hohkit._base.words import p_text, series
from hohkit._render import MOST_DRAWN_LEAVES
from hohkit._render.report import Figure, Printed, Report, Reportable, Section, Table, as_text

from .doubts import doubts
from .findings import design_sentences, leading_p_value
from .held_out import BASELINE, Builder, held_out_scores
from .report import links_of, settings_of, studies_table
from .result import Hierarchy
from .wording import outline_of

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_MODELS = {"expert": "The expert's hierarchy", "machine": "The machine's", "combined": "Their combination"}


def compare_hierarchies(
    expert: Hierarchy,
    machine: Hierarchy,
    *,
    folds: int = 10,
    repeats: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> "HierarchyComparison":
    """Compare an expert's hierarchy with the machine's, on the same evidence.

    Parameters
    ----------
    expert : Hierarchy
        From `expert_hoh`.
    machine : Hierarchy
        From `machine_hoh`. Its settings, weights, articles, blocks and covariates serve the whole comparison.
    folds : int, default 10
        For held-out verdicts. The machine's hierarchy is regrown for each fold, and an article stays in one.
    repeats : int, default 5
        How often the folds are drawn anew.
    random_state : int, default 0
    n_jobs : int, default -1
    progress : bool, default True

    Returns
    -------
    HierarchyComparison
    """
    if not isinstance(expert, Hierarchy) or expert._growth is not None:
        raise TypeError("The first argument must be a hierarchy from expert_hoh.")
    if not isinstance(machine, Hierarchy) or machine._growth is None:
        raise TypeError("The second argument must be a hierarchy from machine_hoh.")
    evidence, growth, seed = machine._evidence, machine._growth, seed_of(random_state)
    evidence.require_same_tests(expert._evidence, "The two hierarchies")
    folds, repeats = require_integer("folds", folds, 2, 1000), require_integer("repeats", repeats, 1, 1000)
    grown_on = replace(growth, start=expert._nodes)
    nodes = grown_on.grow(evidence, None, n_jobs, progress)
    combined = Hierarchy(evidence, nodes, expert._steps, grown_on, machine._readers, growth.seed, n_jobs)
    builders: dict[str, Builder] = {
        "expert": lambda _: expert._nodes,
        "machine": partial(growth.grow, evidence, n_jobs=n_jobs),
        "combined": partial(grown_on.grow, evidence, n_jobs=n_jobs),
    }
    overlap = pd.crosstab(_leaves(expert), _leaves(machine), rownames=["expert"], colnames=["machine"])
    scores = held_out_scores(evidence, builders, folds, repeats, seed, progress)
    attributes = _attributes(expert, machine)
    settings = settings_of(machine) | {"folds": folds, "repeats": repeats, "seed of the folds": seed}
    return HierarchyComparison(
        expert, machine, combined, attributes, overlap, scores, _within(expert, combined), settings
    )


def _leaves(hierarchy: Hierarchy) -> np.ndarray:
    leaves = np.zeros(hierarchy._evidence.n_rows, int)
    for number, node in enumerate(hierarchy._nodes):
        leaves[node.rows] = number
    return leaves


def _attributes(expert: Hierarchy, machine: Hierarchy) -> pd.DataFrame:
    used: list[list[Hashable]] = [each.nodes["feature"].dropna().tolist() for each in (expert, machine)]
    rows = [(name, name in used[0], name in used[1]) for name in dict.fromkeys(used[0] + used[1])]
    return pd.DataFrame(rows, columns=["attribute", "expert", "machine"])


def _within(expert: Hierarchy, combined: Hierarchy) -> pd.DataFrame:
    nodes = combined._nodes
    kept = [node for node in nodes if node.parent < 0 or not nodes[node.parent].split]
    rows = []
    for node, row in zip(kept, expert.nodes.itertuples(), strict=True):
        if row.leaf:
            strongest = (
                (node.trials[0].attribute.name, node.trials[0].p_value) if node.trials else (None, np.nan)
            )
            rows.append((row.id, row.rule, row.n, *strongest, node.split is not None))
    return pd.DataFrame(rows, columns=["node", "rule", "n", "attribute", "p_value", "splits"])


@dataclass(frozen=True, eq=False, repr=False)
class HierarchyComparison(Saved, Reportable):
    """What an expert's hierarchy and the machine's share, and which predicts better.

    Attributes
    ----------
    expert, machine : Hierarchy
    combined : Hierarchy
        The machine's growth from the expert's leaves.
    attributes : DataFrame
        Each ``attribute`` in use, and whether the ``expert`` and the ``machine`` use it.
    overlap : DataFrame
        The number of tests in each of the expert's leaves (rows) and the machine's (columns), by id.
    scores : DataFrame
        For each ``model`` and ``metric`` (brier, log_loss, accuracy): the held-out ``mean`` and its
        ``standard_error``, and its ``change`` from having no hierarchy, with ``change_error``.
    within : DataFrame
        For each of the expert's leaves: ``node``, ``rule``, ``n``, the strongest ``attribute`` there, its
        ``p_value``, and whether it ``splits`` the leaf.
    """

    expert: Hierarchy
    machine: Hierarchy
    combined: Hierarchy
    attributes: pd.DataFrame
    overlap: pd.DataFrame
    scores: pd.DataFrame
    within: pd.DataFrame
    settings: dict[str, Any]

    @property
    def agreement(self) -> float:
        """The adjusted Rand index of the two sets of leaves: 1 if they are the same, and near 0 by chance."""
        from sklearn.metrics import adjusted_rand_score

        return float(adjusted_rand_score(_leaves(self.expert), _leaves(self.machine)))

    def plot(self, path: PathLike | None = None, *, colours: Any = None) -> "Picture":
        """Draw the two hierarchies side by side. The options are those of `Hierarchy.plot`."""
        from .pictures.boxes import plot_hierarchies

        return plot_hierarchies(self._titled(), path, colours)

    def report(self) -> Report:
        """The findings, figure and tables from which every display is made."""
        links = links_of(self.expert) | links_of(self.machine, "node-beside")
        drawable = max(self.overlap.shape) <= MOST_DRAWN_LEAVES
        picture = Figure(self.plot, links=links, table=studies_table(self.machine))
        cells = self.overlap.stack().rename("n").reset_index().query("n > 0")
        for name, hierarchy in ("expert", self.expert), ("machine", self.machine):
            cells[name] = hierarchy.nodes["rule"].to_numpy()[cells[name]]
        means = self.scores.pivot_table("mean", "model", "metric", sort=False).reset_index()
        headings = {
            "brier": "Brier score",
            "log_loss": "log loss",
            "standard_error": "±",
            "change_error": "±",
        }
        formats = dict.fromkeys([*headings, "mean", "change"], ".3f") | {"accuracy": ".0%"}
        scores = [
            Table(means, "Held-out verdicts", printed=len(means), headings=headings, formats=formats),
            Table(
                self.scores, "The change from no hierarchy", key="scores", headings=headings, formats=formats
            ),
        ]
        outlines = [Printed(f"{name}\n{outline_of(each)}") for name, each in self._titled()]
        sections = [
            Section("Hierarchies", [*outlines, *([picture] if drawable else [])]),
            Section("Prediction", ["Lower is better for the Brier score and the log loss.", *scores]),
            Section("Attributes", [Table(self.attributes, key="attributes")]),
            Section("Overlap of the leaves", [Table(cells, key="overlap")]),
            Section(
                "Within the expert's leaves", [Table(self.within, key="within", headings={"p_value": "p"})]
            ),
        ]
        notes = list(dict.fromkeys([*self.expert.notes, *self.machine.notes]))
        notes.append(
            "The expert's levels are taken as given. If these verdicts "
            "inspired them, their score is flattering."
        )
        found = list(self._findings())
        return Report(
            "Expert against machine", found, notes, sections, self.settings, p_value=self._p_value()
        )

    def __repr__(self) -> str:
        return as_text(self.report())

    def _titled(self) -> list[tuple[str, Hierarchy]]:
        return [("Expert-led", self.expert), ("Machine-led", self.machine)]

    def _p_value(self) -> float | None:
        """The machine searches twice: from the root, and from the expert's leaves (Bonferroni)."""
        found = [p for p in map(leading_p_value, (self.machine, self.combined)) if p is not None]
        return min(1.0, len(found) * min(found)) if found else None

    def _findings(self) -> Iterator[str]:
        uses = self.attributes
        groups = {
            "Both use": uses["expert"] & uses["machine"],
            "Only the expert uses": ~uses["machine"],
            "Only the machine uses": ~uses["expert"],
        }
        headline = [
            f"{words} {series(uses['attribute'][rows])}." for words, rows in groups.items() if rows.any()
        ]
        p_value, splits = self._p_value(), self.within[self.within["splits"]]
        by_chance = p_value is not None and p_value >= self.settings["alpha"] and self.settings["adjust"]
        if by_chance and (uses["machine"].any() or len(splits)):
            headline.append(
                "But the machine searched twice, from the root and from the expert's leaves, so its splits "
                f"may be chance ({p_text(p_value or 1)})."
            )
        yield " ".join(
            [
                *headline,
                *doubts(self.machine, self.machine._quick_stability),
                *design_sentences(self.machine._evidence),
            ]
        )
        baseline = series(known) + " alone" if (known := self.machine._evidence.adjusted_for) else BASELINE
        brier = self.scores[self.scores["metric"] == "brier"].set_index("model")
        for model, subject in _MODELS.items():
            mean, change, error = brier.loc[model, ["mean", "change", "change_error"]]
            how = (
                "about as well as"
                if abs(change) <= 2 * error
                else "better than"
                if change < 0
                else "worse than"
            )
            yield (
                f"{subject} predicts held-out verdicts {how} {baseline} "
                f"(Brier score {mean:.3f} against "
                f"{brier.loc[BASELINE, 'mean']:.3f}; change {change:+.3f} ± {error:.3f})."
            )
        if splits.empty or by_chance:
            yield "The machine finds nothing further within the expert's leaves."
            return
        for row in splits.itertuples():
            yield (
                f"The verdicts differ by {row.attribute} ({p_text(row.p_value)}) "
                f"within the expert's leaf [{row.node}] {row.rule}."
            )
        if doubted := " ".join(doubts(self.combined, self.combined._quick_stability)):
            yield f"In their combination: {doubted}"
