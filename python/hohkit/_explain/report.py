"""An explanation as a report."""

from collections import defaultdict
from functools import partial
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

from hohkit._base.words import counted
from hohkit._render.report import Figure, Link, Report, Section, Table

from .selection import Selection
from .wording import Names, Preamble, cautions, headline, rule_texts

if TYPE_CHECKING:
    from hohkit._render.figures import Picture

_TOP_NODES, _TOP_FEATURES = 40, 30


def describe(selection: Selection, names: Names, preamble: Preamble, settings: dict[str, Any]) -> Report:
    outcome = selection.candidates.outcome
    # A table that is saved on its own must not lose the warning.
    warned = {"caution": preamble.warning} if preamble.warning else {}
    decisions = Table(
        selection.decisions.assign(decision=rule_texts(selection, names), **selection.observed, **warned),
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
        partial(_draw, "network", selection, names, preamble.warning, _TOP_NODES),
        caption="A node is a level of a feature, and an edge joins levels that share a decision.",
        links=_links(selection, names),
        table=decisions,
    )
    features = Figure(
        partial(_draw, "features", selection, names, preamble.warning, _TOP_FEATURES),
        caption="Influence is how far a level moves the prediction of the decisions that hold it.",
    )
    interactions = Table(
        selection.interactions,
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
                Table(selection.features, "Features", key="features", printed=10),
                interactions,
            ],
        ),
        Section(
            "Nodes and edges",
            [Table(selection.nodes, "Nodes", key="nodes"), Table(selection.edges, "Edges", key="edges")],
        ),
    ]
    notes = cautions(selection, preamble)
    merged = selection.candidates.merged[selection.candidates.merged["feature"].isin(list(names))]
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
        settings=({"positive": outcome.labels[1]} if outcome.labels else {}) | settings,
        values={
            "held_out": preamble.scores,
            "better_than_chance": preamble.better_than_chance,
            "coverage": selection.coverage,
        },
        p_value=selection.arrays["least_p"],
    )


def _draw(what: str, selection: Selection, names: Names, warning: str, top: int) -> "Picture":
    # Only now, since matplotlib is slow to load.
    from .pictures.features import draw_features
    from .pictures.network import draw_network

    return (draw_network if what == "network" else draw_features)(selection, names, warning, top, None)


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
