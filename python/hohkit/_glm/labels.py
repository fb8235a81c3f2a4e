"""The two classes of a response, and which of them is the presence."""

from typing import Any

import numpy as np

from hohkit._checks import listing
from hohkit._training import Response

_PRESENT = frozenset(
    {"present", "presence", "pres", "p", "yes", "y", "true", "t", "1", "detected", "occupied"}
)
_ABSENT = frozenset(
    {"absent", "absence", "abs", "a", "no", "n", "false", "f", "0", "not detected", "undetected"}
    | {"unoccupied", "background", "pseudo-absence", "pseudoabsence"}
)


def means_presence(label: Any) -> bool | None:
    """Whether a word stands for a presence or an absence, or None if it is unknown."""
    word = str(label).strip().casefold()
    return True if word in _PRESENT else False if word in _ABSENT else None


def presence_position(classes: np.ndarray) -> int:
    """The second of two sorted classes, unless they are words such as "detected" and "undetected"."""
    first, second = map(means_presence, classes)
    return 0 if (first, second) == (True, False) else 1


def two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two labels in order, and for each row whether it is a presence."""
    response = Response.of_classes(y, n_rows)
    response.require_two_classes()
    if len(response.classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The response {response.names[0]!r} holds "
            f"{listing(response.classes)}."
        )
    return response.classes, response.values == presence_position(response.classes)
