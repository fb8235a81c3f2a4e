"""The two classes of a response, and which of them is the presence."""

from typing import Any

import numpy as np

from hohkit._base.checks import listing
from hohkit._data.labels import positive_position
from hohkit._data.training import Response


def two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The two labels in order, the position of the presence, and for each row whether it is one."""
    response = Response.of_classes(y, n_rows)
    response.require_two_classes()
    if len(response.classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The response {response.names[0]!r} holds "
            f"{listing(response.classes)}."
        )
    position = positive_position(list(response.classes))
    return response.classes, position, response.values == position
