"""Reads dates as people write them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

_TIME = r"([ T]\d{1,2}:\d\d.*)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d:?\d\d)$", re.MULTILINE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}(-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?|(\d\d?(-\d\d?-|/\d\d?/|\.\d\d?\.|[ -]{_MONTH}[ -])"
    rf"|{_MONTH} \d\d?,? )(\d{{4}}|\d\d)){_TIME}",
    re.IGNORECASE,
)


def as_dates(cells: list[str], order: str | None) -> Any:
    """An array of dates, or None if not all cells are dates."""
    if not _DATE.fullmatch(cells[0]):
        return None
    # Most files have one form of ISO 8601, which needs no look at each cell.
    if _ISO.fullmatch(cells[0]) and len({*map(len, cells)}) == 1:
        with suppress(ValueError):
            return pd.to_datetime(np.array(cells, object), format="ISO8601", cache=False).array
    if not all(map(_DATE.fullmatch, cells)):
        return None
    parts = [*filter(None, map(_YEAR_LAST.fullmatch, cells))]
    # Codes such as 1.2.10 are no dates.
    if any(len(part[4]) == 2 and part[2] != "/" and len(part[1] + part[3]) < 4 for part in parts):
        return None
    if order is None and parts:
        fitting = [
            name for name, month in (("dmy", 3), ("mdy", 1)) if all(int(p[month]) <= 12 for p in parts)
        ]
        unclear = next((part[0] for part in parts if int(part[1]) != int(part[3])), None)
        if not fitting or (len(fitting) == 2 and unclear and parts[0][2] != "."):
            raise ValueError(
                f"The date {unclear!r} could have its day or month first. Say which with --date-order."
            )
        order = fitting[0]
    spelled = [_year_first(cell, order) for cell in cells] if parts else cells
    zoned = bool(_ZONE.search("\n".join(spelled)))
    dates = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=zoned)
    if dates.isna().any():
        wrong = cells[int(dates.isna().argmax())]
        raise ValueError(f"{wrong!r} is no date. Correct the file, or use --date-order or --text.")
    return dates.array


def _year_first(cell: str, order: str | None) -> str:
    if not (match := _YEAR_LAST.fullmatch(cell)):
        return cell
    day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
    # As in spreadsheets, two-digit years run from 1950 to 2049.
    year = match[4] if len(match[4]) == 4 else ("20" if match[4] < "50" else "19") + match[4]
    return f"{year}-{month:0>2}-{day:0>2}{match[5] or ''}" if int(month) <= 12 else "?"
