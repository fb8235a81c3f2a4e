"""Chooses the part of a network that is drawn."""

from collections import Counter
from typing import NamedTuple

from hohkit._base.checks import require_integer

from .selection import Selection

_MOST_NODES = 300
# Beyond this, a node's dashed edges hide its interactions.
_MOST_ADDITIVE_AT_A_NODE = 3


class Subnetwork(NamedTuple):
    #: Rows of `nodes` and of `edges`, ascending.
    nodes: list[int]
    edges: list[int]


def most_important(selection: Selection, top: int) -> Subnetwork:
    levels = [at for at, _ in selection.links("nodes")[: require_integer("top", top, 1, _MOST_NODES)]]
    shown = set(levels)
    edges = [row for row, ends in enumerate(selection.links("edges")) if shown.issuperset(ends)]
    return Subnetwork(list(range(len(levels))), edges[: 3 * top])


def readable(selection: Selection, most_nodes: int, most_edges: int) -> Subnetwork:
    """The interactions, then the most important other edges, and no node without an edge."""
    require_integer("top", most_nodes, 2, _MOST_NODES)
    require_integer("edges", most_edges, 1)
    links, edges = selection.links("edges"), list[int]()
    interacts = (selection.edges["p_interaction"] <= selection.thresholds.for_interactions).tolist()
    degrees: Counter[int] = Counter()
    for row in sorted(range(len(links)), key=lambda row: not interacts[row]):
        has_room = interacts[row] or max(degrees[end] for end in links[row]) < _MOST_ADDITIVE_AT_A_NODE
        if has_room and len(edges) < most_edges and len({*degrees, *links[row]}) <= most_nodes:
            edges.append(row)
            degrees.update(links[row])
    nodes = [row for row, (at, _) in enumerate(selection.links("nodes")) if at in degrees]
    return Subnetwork(nodes, sorted(edges))
