"""Finds the rows below a table that are not data."""

import re
import warnings

from hohkit._checks import listing

from .values import is_missing, is_number, tidy

_MOST_ROWS, _LOOKED_AT = 60, 100
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[#*†‡]+ ?[^\W\d]|(notes?|sources?|legend|abbreviations)\b ?[:.]", re.IGNORECASE)


def without_footer(text: str, first: int, separator: str, width: int) -> str:
    """Drops footnotes and a row of totals. The data start at `first`."""
    end = len(text)
    skipped: list[str] = []
    while (start := text.rfind("\n", first, end - 1) + 1) and len(skipped) < _MOST_ROWS:
        line = text[start:end].strip("\n")
        cells = [cell for cell in map(tidy, line.replace('"', "").split(separator, _LOOKED_AT)) if cell]
        if cells:
            above = text[text.rfind("\n", 0, start - 1) + 1 : start]
            set_apart = separator not in line or not above.strip(f"\n {separator}")
            # An odd quotation mark ends a cell that spans lines.
            if line.count('"') % 2 or not (
                _is_footnote(cells, width, set_apart) or _is_total(cells, text, first, start, separator)
            ):
                break
            skipped.insert(0, cells[0][:60])
        end = start
    if not skipped:
        return text
    warnings.warn(f"Skipped what stands below the table: {listing(skipped, 3)}.", stacklevel=2)
    return text[:end]


def _is_footnote(cells: list[str], width: int, set_apart: bool) -> bool:
    if _FOOTNOTE.match(cells[0]):
        return len(cells) <= width / 2
    n_words = len(cells[0].split())
    return len(cells) == 1 < width and (n_words > 1 if set_apart else n_words > 4 and width > 2)


def _is_total(cells: list[str], text: str, first: int, start: int, separator: str) -> bool:
    if not _TOTAL.fullmatch(cells[0]) or not all(
        is_number(cell) or is_missing(cell) for cell in cells[1:_LOOKED_AT]
    ):
        return False
    # As a level, such as a kind of cover, the word would also stand in other rows.
    edge = f'[\n"{re.escape(separator)}]'
    return not re.compile(f"{edge}{re.escape(cells[0])}{edge}").search(text, first - 1, start)
