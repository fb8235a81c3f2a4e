"""How values read in a table, on the page and in the terminal alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .document import Table


@dataclass(frozen=True)
class ShownColumn:
    heading: str
    texts: list[str]
    #: The unrounded values to sort by, or None for a column that sorts as text.
    numbers: list[float] | None


def shown_columns(table: Table, most_rows: int) -> list[ShownColumn]:
    frame = (table.frame if table.columns is None else table.frame[list(table.columns)]).head(most_rows)
    return [
        ShownColumn(
            table.headings.get(name, str(name)),
            [cell_text(value, table.formats.get(name)) for value in values.tolist()],
            values.to_numpy(float, na_value=np.nan).tolist() if values.dtype.kind in "iuf" else None,
        )
        for name, values in frame.items()
    ]


def cell_text(value: Any, specification: str | None = None) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {cell_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(cell_text(item) for item in value)
    if pd.isna(value) is True:
        return ""
    if specification:
        return format(value, specification)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 100 <= abs(float(value)) < 1e15 else f"{value + 0.0:.3g}"
    return str(value).removesuffix(" 00:00:00")


def setting_text(value: Any) -> str:
    """Settings are never rounded, so that they can be typed again."""
    return str(value) if isinstance(value, float) else cell_text(value) or "none"
