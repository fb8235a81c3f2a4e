"""The options that every figure of a hierarchy takes."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from hohkit._base.checks import as_list, require_choice, require_number
from hohkit._data.spelling import loose_key

_POINTS = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0, "pt": 1.0, "": 72.0}
_WIDTH = re.compile(r"(\d+(?:\.\d*)?) ?(mm|cm|in|pt|)")
_NARROWEST, _WIDEST = 2.5, 30.0
#: What else an order can be.
BY_ESTIMATE, BY_SIZE = "estimate", "size"


@dataclass(frozen=True)
class Look:
    #: In points.
    width: float | None = None
    labels: Mapping[Any, Any] = field(default_factory=dict)
    #: Loose keys of levels, or one of the two words.
    order: Sequence[str] | str = ()
    node_numbers: bool = True
    colours: Any = None

    @classmethod
    def of(
        cls,
        width: Any = None,
        labels: Any = None,
        order: Any = None,
        node_numbers: bool = True,
        colours: Any = None,
    ) -> Self:
        if not isinstance(labels, Mapping | None):
            raise TypeError("labels must map each name to a new one, such as {'ANGIO': 'Broadleaves'}.")
        require_choice("node_numbers", node_numbers, (True, False))
        lists = order.values() if isinstance(order, Mapping) else [order]
        levels = [loose_key(level) for each in lists for level in as_list(each)]
        by_word = isinstance(order, str) and order in (BY_ESTIMATE, BY_SIZE)
        return cls(_points(width), labels or {}, order if by_word else levels, node_numbers, colours)

    def name(self, name: Hashable) -> str:
        """Of a column, a level or a verdict."""
        return str(self.labels.get(name if isinstance(name, str) else str(name), name))

    def rank(self, levels: Sequence[Any]) -> int:
        """Where a branch with these levels, in their old or new words, stands. Unlisted ones come last."""
        keys = {loose_key(word) for level in levels for word in (level, self.name(level))}
        listed = () if isinstance(self.order, str) else self.order
        return next((place for place, key in enumerate(listed) if key in keys), len(listed))


def _points(width: Any) -> float | None:
    if width is None:
        return None
    if isinstance(width, str):
        if not (found := _WIDTH.fullmatch(width.strip().lower())):
            raise ValueError(f"width must be inches, or a length such as '89mm', not {width!r}.")
        points = float(found[1]) * _POINTS[found[2]]
    else:
        points = 72 * require_number("width", width, 0)
    if not _NARROWEST <= points / 72 <= _WIDEST:
        raise ValueError(
            f"width must be from {_NARROWEST:g} to {_WIDEST:g} inches, not {points / 72:.3g}. "
            "For another unit, name it, as in '89mm'."
        )
    return points
