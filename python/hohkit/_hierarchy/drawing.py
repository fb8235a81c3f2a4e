"""What a figure shows of a hierarchy, and in which order and words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hohkit._models.conditions import headed

from .look import BY_ESTIMATE, BY_SIZE, Look
from .nodes import Node, children_of
from .scale import Scale


@dataclass(frozen=True, eq=False)
class Drawing:
    title: str
    scale: Scale
    nodes: Sequence[Node]
    table: pd.DataFrame
    #: Each row's effect and variance, where the hierarchy has them.
    points: tuple[np.ndarray, np.ndarray] | None

    def ordered(self, look: Look) -> list[int]:
        """The nodes from the top of the page down."""
        column = {BY_ESTIMATE: self.scale.columns[0], BY_SIZE: "n"}.get(str(look.order))

        def place(number: int) -> float:
            if column:
                return -float(self.table[column].iloc[number])
            condition = self.nodes[number].condition
            levels = [condition.type.levels[at] for at in condition.levels or ()] if condition else []
            return look.rank(levels)

        children, order, waiting = children_of(self.nodes), [], [0]
        while waiting:
            order.append(waiting.pop())
            waiting += sorted(children[order[-1]], key=place)[::-1]
        return order

    def label(self, number: int, look: Look, most_levels: int | None, *, short: bool = False) -> str:
        """With `short`, a branch of levels does not repeat its attribute."""
        node = self.nodes[number]
        if number in look.labels:
            return str(look.labels[number])
        if (condition := node.condition) is None:
            return look.name(node.label(noun=self.scale.noun))
        type_, name = (
            replace(condition.type, levels=(*map(look.name, condition.type.levels),)),
            look.name(condition.name),
        )
        text = replace(node, condition=replace(condition, name=name, type=type_)).label(most_levels)
        return text.removeprefix(headed(name, "")) if short else text
