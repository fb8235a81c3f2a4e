"""Finds the rows below a table that are not data."""

import re
import warnings
from collections.abc import Callable, Iterable
from itertools import pairwise

from hohkit._base.checks import listing

from .layout import HEAD_ROWS, LOOKED_AT
from .values import is_missing, is_number, trimmed

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[#*†‡]+ ?[^\W\d]|(notes?|sources?|legend|abbreviations)\b ?[:.]", re.IGNORECASE)


def footer_length(upwards: Iterable[list[str]], width: int, count: Callable[[str], int]) -> int:
    """How many of the last rows are footnotes, totals or empty. `count` tells how many cells hold a word."""
    skipped: list[str] = []
    length = 0
    for row, above in pairwise(upwards):
        if cells := [cell for cell in map(trimmed, row[:LOOKED_AT]) if cell]:
            set_apart = len(row) == 1 or not "".join(above).strip()
            # As a level, such as a kind of cover, "Total" would also stand in other rows.
            is_total = _is_total(cells) and count(cells[0]) <= 1
            if len(skipped) == HEAD_ROWS or not (is_total or _is_footnote(cells, width, set_apart)):
                break
            skipped.insert(0, cells[0][:60])
        length += 1
    if skipped:
        warnings.warn(f"Skipped what stands below the table: {listing(skipped, 3)}.", stacklevel=2)
    return length


def _is_footnote(cells: list[str], width: int, set_apart: bool) -> bool:
    if _FOOTNOTE.match(cells[0]):
        return len(cells) <= width / 2
    n_words = len(cells[0].split())
    return len(cells) == 1 < width and (n_words > 1 if set_apart else n_words > 4 and width > 2)


def _is_total(cells: list[str]) -> bool:
    return bool(_TOTAL.fullmatch(cells[0])) and all(is_number(cell) or is_missing(cell) for cell in cells[1:])
