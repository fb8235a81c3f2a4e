"""An expert's hierarchy against the machine's."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hohkit._base.archive.saved import Saved
from hohkit._base.checks import require_integer, seed_of
from hohkit._base.files import PathLike
from hohkit._base.words import p_text, series
from hohkit._render import MOST_DRAWN_LEAVES
from hohkit._render.report import Figure, Printed, Report, Reportable, Section, Table, as_text

from .held_out import BASELINE, Builder, held_out_scores
from .look import Look
from .nesting import Nesting
from .report import links_of, outline_of, studies_table
from .result import Hierarchy

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_MODELS = {"expert": "The expert's hierarchy", "machine": "The machine's", "combined": "Their combination"}
_METRICS = {"brier": "Brier score", "log_loss": "log loss", "squared_error": "squared error"}
_METRICS |= {"absolute_error": "absolute error"}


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
        For held-out outcomes. The machine's hierarchy is regrown for each fold, and an article stays in one.
    repeats : int, default 5
        How often the folds are drawn anew.
    random_state : int, default 0
    n_jobs : int, default -1
    progress : bool, default True

    Returns
    -------
    HierarchyComparison
    """
    planned, grown = (
        each.nesting("A comparison") if isinstance(each, Hierarchy) else None for each in (expert, machine)
    )
    if planned is None or planned.growth is not None:
        raise TypeError("The first argument must be a hierarchy from expert_hoh.")
    if grown is None or grown.growth is None:
        raise TypeError("The second argument must be a hierarchy from machine_hoh.")
    evidence, growth, seed = grown.evidence, grown.growth, seed_of(random_state)
    evidence.require_same_tests(planned.evidence, "The two hierarchies")
    folds, repeats = require_integer("folds", folds, 2, 1000), require_integer("repeats", repeats, 1, 1000)
    grown_on = replace(growth, start=planned.nodes)
    nodes = grown_on.grow(evidence, None, n_jobs, progress)
    combined = replace(grown, nodes=nodes, steps=planned.steps, growth=grown_on, is_tested=planned.is_tested)
    builders: dict[str, Builder] = {
        "expert": lambda _: planned.nodes,
        "machine": partial(growth.grow, evidence, n_jobs=n_jobs),
        "combined": partial(grown_on.grow, evidence, n_jobs=n_jobs),
    }
    return HierarchyComparison(
        expert,
        machine,
        Hierarchy(combined),
        _attributes(planned, grown),
        pd.crosstab(planned.leaves(), grown.leaves(), rownames=["expert"], colnames=["machine"]),
        held_out_scores(evidence, builders, folds, repeats, seed, progress),
        _within(planned, combined),
        grown.settings() | {"folds": folds, "repeats": repeats, "seed of the folds": seed},
    )


def _attributes(expert: Nesting, machine: Nesting) -> pd.DataFrame:
    used: list[list[Hashable]] = [each.table["feature"].dropna().tolist() for each in (expert, machine)]
    rows = [(name, name in used[0], name in used[1]) for name in dict.fromkeys(used[0] + used[1])]
    return pd.DataFrame(rows, columns=["attribute", "expert", "machine"])


def _within(expert: Nesting, combined: Nesting) -> pd.DataFrame:
    nodes = combined.nodes
    kept = [node for node in nodes if node.parent < 0 or not nodes[node.parent].split]
    rows = []
    for node, row in zip(kept, expert.table.itertuples(), strict=True):
        if row.leaf:
            strongest = (
                (node.candidates[0].attribute.name, node.candidates[0].p_value)
                if node.candidates
                else (None, np.nan)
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
        For each ``model`` and ``metric``: the held-out ``mean`` and its ``standard_error``, and its
        ``change`` from having no hierarchy, with ``change_error``. The metrics are brier, log_loss and
        accuracy, or for effects squared_error and absolute_error.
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

        counts = self.overlap.to_numpy()
        return float(
            adjusted_rand_score(*np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1))
        )

    def plot(
        self,
        path: PathLike | None = None,
        *,
        colours: Any = None,
        width: Any = None,
        labels: Any = None,
        order: Any = None,
        node_numbers: bool = True,
    ) -> "Picture":
        """Draw the two hierarchies on one axis. The options are those of `Hierarchy.plot`."""
        from .pictures.hierarchy import plot_hierarchies

        drawings = [each.drawing(title) for title, each in self._titled()]
        return plot_hierarchies(drawings, Look.of(width, labels, order, node_numbers, colours), path)

    def predict(self, evidence: Any) -> pd.DataFrame:
        """The `Hierarchy.predict` of the two combined."""
        return self.combined.predict(evidence)

    def without_rows(self) -> Self:
        return self._replaced(**{name: getattr(self, name).without_rows() for name in _MODELS})

    def report(self, **look: Any) -> Report:
        """The findings, figure and tables from which every display is made. `look` is for `plot`."""
        picture, accounts = Figure(partial(self.plot, **look)), (self.expert.account, self.machine.account)
        if self.expert.has_rows and self.machine.has_rows:
            planned, grown = (each.nesting("A list of studies") for _, each in self._titled())
            links = links_of(planned) | links_of(grown, "node-beside")
            picture = replace(picture, links=links, table=studies_table(grown))
        drawable = max(self.overlap.shape) <= MOST_DRAWN_LEAVES
        cells = self.overlap.stack().rename("n").reset_index().query("n > 0")
        for name, hierarchy in ("expert", self.expert), ("machine", self.machine):
            cells[name] = hierarchy.nodes["rule"].to_numpy()[cells[name]]
        means = self.scores.pivot_table("mean", "model", "metric", sort=False).reset_index()
        headings = _METRICS | {"standard_error": "±", "change_error": "±"}
        formats = dict.fromkeys([*headings, "mean", "change"], "#.3g") | {"accuracy": ".0%"}
        title = f"Held-out {self.machine.account.scale.outcomes}"
        scores = [
            Table(means, title, printed=len(means), headings=headings, formats=formats),
            Table(
                self.scores, "The change from no hierarchy", key="scores", headings=headings, formats=formats
            ),
        ]
        outlines = [Printed(f"{name}\n{outline_of(each.account)}") for name, each in self._titled()]
        sections = [
            Section("Hierarchies", [*outlines, *([picture] if drawable else [])]),
            Section("Prediction", ["Lower is better, except for the accuracy.", *scores]),
            Section("Attributes", [Table(self.attributes, key="attributes")]),
            Section("Overlap of the leaves", [Table(cells, key="overlap")]),
            Section(
                "Within the expert's leaves", [Table(self.within, key="within", headings={"p_value": "p"})]
            ),
        ]
        notes = list(dict.fromkeys(note for each in accounts for note in each.notes))
        notes.append(
            "The expert's levels are taken as given. If these outcomes inspired them, their score is "
            "flattering."
        )
        cautions = list(dict.fromkeys(caution for each in accounts for caution in each.cautions))
        found, title = list(self._findings()), "Expert against machine"
        return Report(
            title, found, notes, sections, self.settings, p_value=self._p_value(), cautions=cautions
        )

    def __repr__(self) -> str:
        return as_text(self.report())

    def _titled(self) -> list[tuple[str, Hierarchy]]:
        return [("Expert-led", self.expert), ("Machine-led", self.machine)]

    def _p_value(self) -> float | None:
        """The machine searches twice: from the root, and from the expert's leaves (Bonferroni)."""
        found = [p for each in (self.machine, self.combined) if (p := each.account.p_value) is not None]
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
        machine, blocks = self.machine.account, self.settings.get("blocks")
        yield " ".join([*headline, *machine.doubts, *machine.assumptions])
        known = [*([] if blocks is None else [blocks]), *(self.settings.get("covariates") or ())]
        baseline, metric = series(known) + " alone" if known else BASELINE, self.scores["metric"].iloc[0]
        outcomes, leading = (
            machine.scale.outcomes,
            self.scores[self.scores["metric"] == metric].set_index("model"),
        )
        for model, subject in _MODELS.items():
            mean, change, error = leading.loc[model, ["mean", "change", "change_error"]]
            how = (
                "about as well as"
                if abs(change) <= 2 * error
                else "better than"
                if change < 0
                else "worse than"
            )
            yield (
                f"{subject} predicts held-out {outcomes} {how} {baseline} ({_METRICS[metric]} {mean:#.3g} "
                f"against {leading.loc[BASELINE, 'mean']:#.3g}; change {change:+.2g} ± {error:.2g})."
            )
        if splits.empty or by_chance:
            yield "The machine finds nothing further within the expert's leaves."
            return
        for row in splits.itertuples():
            yield (
                f"The {outcomes} differ by {row.attribute} ({p_text(row.p_value)}) "
                f"within the expert's leaf [{row.node}] {row.rule}."
            )
        if doubted := " ".join(self.combined.account.doubts):
            yield f"In their combination: {doubted}"
