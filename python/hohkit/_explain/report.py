"""An explanation as a report."""

from collections import defaultdict
from functools import partial
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

from hohkit._conditions import counted
from hohkit._report import Figure, Link, Report, Section, Table

from .selection import Selection
from .wording import Names, cautions, headline, rule_texts

if TYPE_CHECKING:
    from .explanation import Explanation

_TOP_NODES, _TOP_FEATURES = 40, 30


def describe(explanation: "Explanation") -> Report:
    selection, names = explanation._selection, explanation._short_names()
    outcome, preamble = selection.candidates.outcome, explanation._preamble
    # A table that is saved on its own must not lose the warning.
    warned = {"caution": preamble.warning} if preamble.warning else {}
    decisions = Table(
        explanation.decisions.assign(decision=rule_texts(selection, names), **selection.observed, **warned),
        "Decisions",
        caption=f"Support is the share of rows that a decision covers, and its prediction the "
        f"{outcome.quantity} among them. Multiplicity counts the model's paths that reduce to it.",
        key="decisions",
        printed=8,
        columns=["decision", "support", "prediction", "importance", "multiplicity", "stability", "p_value"],
        headings={"p_value": "adjusted p"},
        formats={"support": ".0%", "stability": ".0%"} | ({"prediction": ".0%"} if outcome.labels else {}),
    )
    network = Figure(
        partial(explanation.plot_network, top=_TOP_NODES),
        caption="A node is a level of a feature, and an edge joins levels that share a decision.",
        links=_links(selection, names),
        table=decisions,
    )
    features = Figure(
        partial(explanation.plot_features, top=_TOP_FEATURES),
        caption="Influence is how far a level moves the prediction of the decisions that hold it.",
    )
    interactions = Table(
        explanation.interactions,
        "Interactions",
        caption="Pairs of features whose joint effect is not the sum of their own.",
        key="interactions",
        printed=5,
    )
    sections = [
        Section("Network", [network]),
        Section(
            "Features",
            [
                *([features] if len(selection) else []),
                Table(explanation.features, "Features", key="features", printed=10),
                interactions,
            ],
        ),
        Section(
            "Nodes and edges",
            [Table(explanation.nodes, "Nodes", key="nodes"), Table(explanation.edges, "Edges", key="edges")],
        ),
    ]
    notes = cautions(selection, preamble)
    merged = explanation.merged[explanation.merged["feature"].isin(list(names))]
    if len(merged):
        notes.append(
            f"{counted(len(merged), 'ancestor')} merged into descendants that carry the same signal."
        )
        caption = "Overlap is the least share of rows that a level has in common with the ancestor's."
        sections.append(Section("Merged taxa", [Table(merged, caption=caption, key="merged")]))
    if length := selection.candidates.cut_at:
        notes.append(f"The trees are large, so each path was read to its first {length} features.")
    return Report(
        title=f"What predicts {outcome.name}",
        findings=headline(selection, names, preamble),
        notes=notes,
        sections=sections,
        settings=({"positive": explanation.positive} if outcome.labels else {}) | explanation.settings,
        values={
            "held_out": explanation.held_out,
            "better_than_chance": explanation.better_than_chance,
            "coverage": explanation.coverage,
        },
        p_value=selection.arrays["least_p"],
    )


def _links(selection: Selection, names: Names) -> dict[str, Link]:
    """The decisions of each node and edge, by its name in the picture."""
    holders = defaultdict(list)
    for row, rule in enumerate(selection.rules):
        for pair in combinations_with_replacement(rule, 2):
            holders[pair].append(row)
    phrases = {at: level.sentence(names[level.feature]) for at, level in selection.levels.items()}
    return {
        f"{kind}-{row}": Link(" and ".join(phrases[at] for at in dict.fromkeys(pair)), holders[pair])
        for kind in ("node", "edge")
        for row, pair in enumerate(selection.links(f"{kind}s"))
    }
