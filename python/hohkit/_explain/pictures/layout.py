"""Places the boxes of a network's nodes so that neighbours are near and no two overlap."""

import networkx as nx
import numpy as np

_PADDING = 9


def arrange(sizes: np.ndarray, edges: list[tuple[int, int]], least_width: float) -> np.ndarray:
    """The centre of each box, with y downwards. Connected parts stand in rows, the largest first."""
    graph: nx.Graph = nx.empty_graph(len(sizes))
    graph.add_edges_from(edges)
    parts = sorted((sorted(part) for part in nx.connected_components(graph)), key=len, reverse=True)
    sizes, centres, extents = sizes + _PADDING, np.zeros_like(sizes), []
    for part in parts:
        placed = _place(graph.subgraph(part), part, sizes[part])
        centres[part] = placed - (placed - sizes[part] / 2).min(axis=0)
        extents.append((centres[part] + sizes[part] / 2).max(axis=0))
    width = max(
        least_width, np.sqrt(1.5 * np.prod(extents, axis=1).sum()), *(extent[0] for extent in extents)
    )
    rows: list[list[int]] = [[]]
    for index, extent in enumerate(extents):
        if sum(extents[other][0] for other in rows[-1]) + extent[0] > width:
            rows.append([])
        rows[-1].append(index)
    top = 0.0
    for row in rows:
        height = max(extents[index][1] for index in row)
        gap = (width - sum(extents[index][0] for index in row)) / len(row)
        left = gap / 2
        for index in row:
            centres[parts[index]] += left, top + (height - extents[index][1]) / 2
            left += extents[index][0] + gap
        top += height + _PADDING
    return centres


def _place(graph: nx.Graph, nodes: list[int], sizes: np.ndarray) -> np.ndarray:
    if len(nodes) <= 2:
        # Side by side, so that the edge crosses no label.
        return np.column_stack([np.cumsum(sizes[:, 0]) - sizes[:, 0] / 2, sizes[:, 1] / 2])
    layout = nx.kamada_kawai_layout(graph)
    points = np.array([layout[node] for node in nodes])
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    # The longer axis lies flat, and the boxes fill about a third of the area.
    spans = np.maximum(np.ptp(points, axis=0), 0.4 * np.ptp(points))
    return _parted(points * np.sqrt(2.4 * sizes.prod(axis=1).sum() / spans.prod()), sizes)


def _parted(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Pushes overlapping boxes apart the shorter way, and widens the whole where they jam."""
    reach = (sizes[:, None] + sizes) / 2
    order = np.sign(np.subtract.outer(np.arange(len(points)), np.arange(len(points))))[..., None]
    for step in range(1, 3000):
        offsets = points[:, None] - points
        overlaps = (reach - np.abs(offsets)) * np.abs(order)
        if not (clashes := (overlaps > 0.5).all(axis=2, keepdims=True)).any():
            break
        along = np.arange(2) == overlaps.argmin(axis=2)[..., None]
        pushes = np.where(offsets == 0, order, np.sign(offsets)) * (overlaps + 1) * (clashes & along)
        points = (points + pushes.sum(axis=1) / 2) * (1.03 if step % 15 == 0 else 1)
    return points
