"""An explanation as a report, and as sections of a larger one."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from hohkit._render.report import Figure, Link, Report, Section, Table

from .selection import Selection
from .subnetwork import Subnetwork, readable
from .wording import Names, Preamble, headline, methods, notes, rule_texts

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_TOP_FEATURES, _MOST_NODES, _MOST_EDGES = 20, 16, 15
_FEWEST_ADDITIVE_EDGES = 3


def describe(selection: Selection, names: Names, preamble: Preamble, settings: dict[str, Any]) -> Report:
    outcome, parts = selection.candidates.outcome, Parts(selection, names, preamble.warning)
    paragraph = methods(selection, settings)
    return Report(
        title=f"What predicts {outcome.name}",
        findings=headline(selection, names, preamble),
        cautions=preamble.cautions,
        notes=notes(selection, preamble),
        sections=[
            Section("Features", parts.features()),
            Section("Decisions", [parts.decisions]),
            *parts.network(),
            Section("Methods", [paragraph]),
        ],
        settings=({"positive": outcome.labels[1]} if outcome.labels else {}) | settings,
        values={
            "held_out": preamble.scores,
            "better_than_chance": preamble.better_than_chance,
            "coverage": selection.coverage,
            "methods": paragraph,
        },
        p_value=selection.arrays["least_p"],
    )


@dataclass(frozen=True)
class Parts:
    """The tables and figures of an explanation. JSON and CSV keep each decision's mirror image."""

    selection: Selection
    names: Names
    warning: str

    @cached_property
    def decisions(self) -> Table:
        selection, outcome = self.selection, self.selection.candidates.outcome
        # A table that is saved on its own must not lose the warning.
        warned = {"caution": self.warning} if self.warning else {}
        whole = selection.decisions.assign(
            decision=rule_texts(selection, self.names), **selection.observed, **warned
        )
        overall, support = outcome.centre + outcome.scale * selection.candidates.mean, whole["support"]
        otherwise = overall + (overall - whole["prediction"]) * support / (1 - support.where(support < 1))
        rates = ["prediction", "otherwise"] if outcome.labels else []
        return Table(
            whole.assign(otherwise=otherwise.clip(0, 1) if rates else otherwise).iloc[selection.shown],
            "Decisions",
            caption=f"Support is the share of rows that a decision covers. Its prediction is the "
            f"{outcome.quantity} among them, and otherwise among the rest. Mirror images are left out.",
            key="decisions",
            printed=8,
            columns=["decision", "support", "prediction", "otherwise", "importance", "stability", "p_value"],
            headings={"p_value": "adjusted p"},
            formats=dict.fromkeys(["support", "stability", *rates], ".0%") | {"p_value": ".2g"},
            data=whole,
            is_main=True,
        )

    def features(self, printed: int = 10) -> list[Figure | Table]:
        features = self.selection.features
        figure = Figure(
            self._draw_features,
            "The features in the decisions",
            caption="Influence is how far a level moves the prediction of the decisions that hold it.",
        )
        table = Table(
            self._for_people(features),
            "Importance of the features",
            key="features",
            printed=printed,
            folded=bool(len(features)),
            data=features,
        )
        return [figure, table] if len(features) else [table]

    def network(self) -> list[Section]:
        selection = self.selection
        interactions = Table(
            self._for_people(selection.interactions),
            "Interactions",
            caption="Pairs of features whose joint effect is not the sum of their own.",
            key="interactions",
            printed=5,
            folded=selection.interactions.empty,
            data=selection.interactions,
        )
        tables = [
            Table(self._for_people(table, name), name.title(), key=name, data=table, folded=True)
            for name, table in (("nodes", selection.nodes), ("edges", selection.edges))
        ]
        sections = [Section("Network", [self._picture_or_reason(), interactions, *tables])]
        if len(selection.merged):
            caption = "Overlap is the least share of rows that a level has in common with the ancestor's."
            sections.append(
                Section(
                    "Merged taxa",
                    [
                        Table(
                            selection.merged,
                            "Taxa and their ancestors",
                            caption=caption,
                            key="merged",
                            folded=True,
                        )
                    ],
                )
            )
        return sections

    def _for_people(self, table: Any, name: str = "") -> Any:
        """With short names, and for the `name` "nodes" or "edges" with the levels as people read them."""
        levels, shown = self.selection.levels, {}
        for end, suffix in ((0, ""), (0, "_a"), (1, "_b")):
            if f"feature{suffix}" in table:
                shown[f"feature{suffix}"] = [self.names[feature] for feature in table[f"feature{suffix}"]]
            if f"level{suffix}" in table:
                shown[f"level{suffix}"] = [str(levels[ends[end]].text) for ends in self.selection.links(name)]
        return table.assign(**shown)

    def _picture_or_reason(self) -> Figure | str:
        selection = self.selection
        part = readable(selection, _MOST_NODES, _MOST_EDGES)
        if selection.interactions.empty and len(part.edges) < _FEWEST_ADDITIVE_EDGES:
            return "No network is drawn: no features interact, and few or none act jointly."
        holders = defaultdict(set)
        for row, rule in zip(selection.shown_as, selection.rules, strict=True):
            for pair in combinations_with_replacement(rule, 2):
                holders[pair].add(row)
        drawn = {
            f"{kind}-{row}": links[row]
            for kind, rows in (("node", part.nodes), ("edge", part.edges))
            for links in [selection.links(f"{kind}s")]
            for row in rows
        }
        listed = np.array(sorted(set().union(*(holders[pair] for pair in drawn.values()))))
        phrases = {at: level.sentence(self.names[level.feature]) for at, level in selection.levels.items()}
        return Figure(
            lambda: self._draw_network(part),
            caption="A node is a level of a feature, and an edge joins levels that share a decision. The "
            "interactions are drawn, and the strongest other edges that leave it readable.",
            links={
                name: Link(
                    " and ".join(phrases[at] for at in dict.fromkeys(pair)),
                    listed.searchsorted(sorted(holders[pair])),
                )
                for name, pair in drawn.items()
            },
            is_main=True,
            table=replace(
                self.decisions,
                frame=self.decisions.frame.loc[listed],
                title="The decisions in this picture",
                caption="",
                key=None,
                printed=0,
            ),
        )

    # matplotlib is slow to load, so that waits until a picture is wanted.
    def _draw_features(self) -> "Picture":
        from .pictures.features import draw_features

        return draw_features(self.selection, self.names, self.warning, _TOP_FEATURES, None)

    def _draw_network(self, part: Subnetwork) -> "Picture":
        from .pictures.network import draw_network

        return draw_network(self.selection, self.names, self.warning, part, None)
