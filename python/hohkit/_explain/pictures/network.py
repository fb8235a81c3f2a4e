"""The network: size and width show importance, and colour shows influence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from hohkit._base.files import PathLike
from hohkit._render.figures import GREY, INK, Picture, finish, notice, styled
from hohkit._render.labels import short_labels

from ..selection import Selection
from ..subnetwork import Subnetwork
from ..wording import Names, why_empty
from .canvas import MARGIN, axes_at, colours_for, draw_colour_bar, label_width, picture, with_warning
from .layout import arrange

_FONT, _LINE = 7.5, 8.6
_KEY_WIDTH, _KEY_HEIGHT = 480, 78
_RADII, _WIDTHS = (3.5, 15.0), (0.9, 6.0)


@styled
def draw_network(
    selection: Selection, names: Names, warning: str, part: Subnetwork, path: PathLike | None
) -> Picture:
    if not part.nodes:
        reason = "The network has no edges." if len(selection) else " ".join(why_empty(selection))
        return finish(notice(warning or reason), path)
    nodes, edges = selection.nodes.iloc[part.nodes], selection.edges.iloc[part.edges]
    node_links, edge_links = selection.links("nodes"), selection.links("edges")
    place = {node_links[row][0]: position for position, row in enumerate(part.nodes)}
    ends = {row: (place[edge_links[row][0]], place[edge_links[row][1]]) for row in part.edges}

    labels = _labels([names[name] for name in nodes["feature"]], [selection.levels[at].text for at in place])
    radii = _scaled(nodes["importance"].to_numpy(), _RADII)
    sizes = np.array(
        [
            (max(2 * radius, label_width(label, _FONT)), 2 * radius + 2 + _LINE * (1 + label.count("\n")))
            for label, radius in zip(labels, radii, strict=True)
        ]
    )
    centres = arrange(sizes, list(ends.values()), _KEY_WIDTH)
    width = (
        max(_KEY_WIDTH, (centres + sizes / 2).max(axis=0)[0] + (centres - sizes / 2).min(axis=0)[0])
        + 2 * MARGIN
    )
    height = (centres + sizes / 2).max(axis=0)[1] + 2 * MARGIN
    points = centres + MARGIN + np.column_stack([np.zeros(len(radii)), radii - sizes[:, 1] / 2])

    figure = picture(width, height + _KEY_HEIGHT)
    axes = axes_at(figure, 0, 0, width, height + _KEY_HEIGHT)
    axes.set(xlim=(0, width), ylim=(height + _KEY_HEIGHT, 0))
    axes.set_axis_off()
    colours = colours_for(np.append(nodes["influence"], edges["influence"]))
    widths = _scaled(edges["importance"].to_numpy(), _WIDTHS)
    for (row, pair), edge, thickness in reversed(
        list(zip(ends.items(), edges.itertuples(), widths, strict=True))
    ):
        interacts = edge.p_interaction <= selection.thresholds.for_interactions
        line = _line(axes, points[list(pair), 0], points[list(pair), 1], thickness, dashed=not interacts)
        line.set(color=colours.to_rgba(edge.influence), gid=f"edge-{row}")
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.6}
    for row, (x, y), radius, label, influence in zip(
        part.nodes, points, radii, labels, nodes["influence"], strict=True
    ):
        _circle(axes, x, y, radius).set(facecolor=colours.to_rgba(influence), gid=f"node-{row}")
        text = axes.text(x, y + radius + 2, label, ha="center", va="top", bbox=backing, gid=f"node-{row}")
        text.set(fontsize=_FONT, color=INK, linespacing=1.1, zorder=4)

    left = (width - _KEY_WIDTH) / 2
    draw_colour_bar(axes_at(figure, left + 25, height + 30, 150, 7), colours, selection.candidates.outcome)
    _draw_key(axes, left + 215, height, nodes["importance"].max(), edges["importance"].max())
    if len(nodes) < len(selection.nodes) or len(edges) < len(selection.edges):
        note = (
            f"Shown: {len(nodes)} of {len(selection.nodes):,} nodes, "
            f"and {len(edges)} of {len(selection.edges):,} edges."
        )
        axes.text(left + 100, height + 66, note, fontsize=7, color=GREY, ha="center")
    return finish(with_warning(figure, warning), path)


def _labels(names: list[str], levels: list[Any]) -> list[str]:
    pairs = zip(short_labels(names, 22, 3), short_labels(map(str, levels), 22), strict=True)
    return [name + (": " if len(name + level) <= 18 else ":\n") + level for name, level in pairs]


def _scaled(importances: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    shares = importances / (importances.max(initial=0) or 1)
    return span[0] + (span[1] - span[0]) * np.sqrt(np.maximum(shares, 0))


def _circle(axes: Axes, x: float, y: float, radius: float) -> Circle:
    circle = Circle((x, y), radius, facecolor="white", edgecolor=INK, linewidth=0.5, zorder=3)
    axes.add_artist(circle)
    return circle


def _line(
    axes: Axes, x: np.ndarray | list[float], y: np.ndarray | list[float], width: float, dashed: bool
) -> Line2D:
    # Dashes of one length, whatever the width.
    style: Any = (0, (5 / width, 3 / width)) if dashed else "-"
    line = Line2D(x, y, linewidth=width, linestyle=style, color=GREY, solid_capstyle="butt", zorder=2)
    axes.add_artist(line)
    return line


def _draw_key(axes: Axes, left: float, top: float, node_most: float, edge_most: float) -> None:
    def write(x: float, y: float, text: str, size: float = 7.5, align: str = "center") -> None:
        axes.text(left + x, top + y, text, fontsize=size, ha=align, va="center")

    shares = np.array([1, 0.1])
    write(38, 10, "Node importance", 8.5)
    for x, share, radius in zip((20, 60), shares, _scaled(shares, _RADII), strict=True):
        _circle(axes, left + x, top + 36, radius)
        write(x, 60, f"{share * node_most:.2g}")
    if np.isnan(edge_most):
        write(170, 36, "No edges to show.")
        return
    write(175, 10, "Edge importance and kind", 8.5)
    for y, share, width, kind in zip(
        (29, 47), shares, _scaled(shares, _WIDTHS), ("interaction", "may be additive"), strict=True
    ):
        _line(axes, [left + 100, left + 118], [top + y] * 2, width, dashed=False)
        write(122, y, f"{share * edge_most:.2g}", align="left")
        _line(axes, [left + 166, left + 187], [top + y] * 2, 1.6, dashed=kind != "interaction")
        write(191, y, kind, align="left")
