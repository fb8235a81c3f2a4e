"""Reads dates as people write them."""

import re
import warnings
from contextlib import suppress
from datetime import date
from typing import Any

import pandas as pd

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    rf"(?i){form}(?P<time>[ T]\d{{1,2}}:\d\d(?!.*/).*)?"
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # Codes such as 1.2.10 are no dates.
        rf"(?!\d[-.]\d\d?[-.]\d\d$|\d\d[-.]\d[-.]\d\d$)(?P<one>\d\d?)([-/.])(?P<two>\d\d?)\2{_YEAR}",
        rf"(?P<day>\d\d?)[ -]{_MONTH}[ -]{_YEAR}",
        rf"{_MONTH} (?P<day>\d\d?),? {_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$")


def iso_dates(column: pd.Series) -> pd.Series | None:
    """Most files have one form of ISO 8601, which needs no look at each cell."""
    first = column.array[0]
    if isinstance(first, str) and _ISO.fullmatch(first) and column.str.len().min() == len(first):
        with suppress(ValueError):
            return pd.to_datetime(column, format="ISO8601", cache=False)
    return None


def as_dates(cells: list[str], order: str | None) -> Any:
    """An array of dates, or None if not all cells are dates."""
    if not cells[0][-2:].isdigit() and ":" not in cells[0]:
        return None
    parts = []
    for cell in cells:
        if not (match := next(filter(None, (re.fullmatch(form, cell) for form in _FORMS)), None)):
            return None
        parts.append(match.groupdict(""))
    order = order or _order_of({cell: part for cell, part in zip(cells, parts, strict=True) if "one" in part})
    # Records are of the past, so a two-digit year is the latest that fits, up to next year.
    last = date.today().year + 1
    if any(len(part["year"]) == 2 for part in parts):
        warnings.warn(f"Two-digit years are read as {last - 99} to {last}.", stacklevel=2)
    spelled = [_year_first(part, order, last) for part in parts]
    dates = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=any(map(_ZONE.search, spelled)))
    if dates.isna().any():
        raise ValueError(f"{cells[int(dates.isna().argmax())]!r} is no date. See date_order=.")
    return dates.array


def _order_of(dates: dict[str, dict[str, str]]) -> str:
    months = {"dmy": "two", "mdy": "one"}
    fitting = [order for order, key in months.items() if all(int(part[key]) <= 12 for part in dates.values())]
    unclear = next((cell for cell, part in dates.items() if int(part["one"]) != int(part["two"])), None)
    if not fitting or (len(fitting) == 2 and unclear and "." not in unclear[:3]):
        raise ValueError(
            f"The date {unclear!r} could have its day or month first. Say which with date_order=."
        )
    return fitting[0]


def _year_first(part: dict[str, str], order: str, last_year: int) -> str:
    if "one" in part:
        day, month = (part["one"], part["two"]) if order == "dmy" else (part["two"], part["one"])
    else:
        day, month = part["day"], part["month"]
    number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
    year = part["year"] if len(part["year"]) == 4 else last_year - (last_year - int(part["year"])) % 100
    # The parser would swap the day with a month above 12.
    return f"{year}-{number:02}-{day:0>2}{part['time']}" if number <= 12 else "?"
