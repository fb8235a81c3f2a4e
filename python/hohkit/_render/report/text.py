"""A report for the terminal, and for scripts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .cells import shown_columns
from .document import Printed, Report, Table


def as_text(report: Report) -> str:
    """The title, findings, cautions, printed blocks and notes."""
    parts = [report.title, "\n".join(report.findings), "\n".join(f"Caution: {c}" for c in report.cautions)]
    for block in report.blocks():
        if isinstance(block, Printed):
            parts.append(block.text.rstrip())
        elif isinstance(block, Table) and block.printed and len(block.frame):
            parts.append(_table_text(block))
    parts.append("\n".join(f"Note: {note}" for note in report.notes))
    return "\n\n".join(part for part in parts if part)


def as_data(report: Report) -> dict[str, Any]:
    """The report in the types of strict JSON, with each keyed table as a list of rows."""
    return _plain(
        {
            "title": report.title,
            "findings": report.findings,
            "cautions": report.cautions,
            "notes": report.notes,
            "p_value": report.p_value,
            **report.values,
            **report.keyed_tables(),
            "settings": report.all_settings(),
        }
    )


def _table_text(table: Table) -> str:
    columns = []
    for column in shown_columns(table, table.printed):
        cells = [" ".join(text.split()) for text in [column.heading, *column.texts]]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if column.numbers is None else cell.rjust(width) for cell in cells])
    lines = ["  ".join(["", *row]).rstrip() for row in zip(*columns, strict=True)]
    if (rest := len(table.frame) - table.printed) > 0:
        lines.append(f"  and {rest:,} more")
    return "\n".join([table.title, *lines] if table.title else lines)


def _plain(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        return [_plain(item) for item in value]
    return None if pd.isna(value) else str(value)
