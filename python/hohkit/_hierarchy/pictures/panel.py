"""What stands beside the tree: bars of verdicts, or an orchard of effects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from hohkit._hierarchy.drawing import Drawing
from hohkit._hierarchy.look import Look
from hohkit._render import diagram
from hohkit._render.diagram import LINE, PAD, SIZE

#: Of the table of nodes.
Row = dict[str, Any]


@dataclass
class Place:
    """Where a node's row lies on the page."""

    #: A position among the figure's drawings.
    drawing: int
    row: Row
    top: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def height(self) -> float:
        return self.bottom - self.top


class Panel(ABC):
    #: Over the column of numbers, and under the figure.
    heading: str
    caption: str
    axis_label: str
    height_above: float

    @abstractmethod
    def __init__(self, drawings: Sequence[Drawing], look: Look, is_wide: bool) -> None:
        """A wide figure has a column for the `numbers`. In a narrow one the `details` hold the estimate."""

    @abstractmethod
    def details(self, row: Row) -> list[str]:
        """Lines under a node's label."""

    @abstractmethod
    def numbers(self, row: Row) -> list[str]:
        """Its estimate, and perhaps a second line."""

    @abstractmethod
    def row_height(self, row: Row) -> float: ...

    @abstractmethod
    def draw(self, axes: Axes, places: Sequence[Place], length: float) -> None:
        """The axes count points down the page, and are `length` points wide."""

    @abstractmethod
    def legend_height(self, width: float) -> float: ...

    @abstractmethod
    def draw_legend(self, page: Axes, left: float, top: float, width: float) -> None: ...

    def height_below(self, length: float) -> float:
        return LINE * (1 + len(self._label_lines(length))) + 3 * PAD

    def label_axis(self, axes: Axes, length: float) -> None:
        axes.set_xlabel("\n".join(self._label_lines(length)), size=SIZE, labelpad=2)

    def _label_lines(self, length: float) -> list[str]:
        return diagram.wrapped(self.axis_label, length + 2 * PAD, most_lines=3)
