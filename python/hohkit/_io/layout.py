"""Finds the header among a table's first rows, and the rows around it that are not data."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from hohkit._base.checks import listing

from .values import is_missing, is_number

# The top left corner of a table shows its layout.
HEAD_ROWS, LOOKED_AT = 60, 100
_QIIME_HEADING = re.compile(r"#(sample|otu) ?id|(sample|feature)-id", re.IGNORECASE)
# Not an identifier such as #12.
_COMMENT = re.compile(r'^"?#(?!\d|N/A).*', re.MULTILINE)
_ANY_COMMENT = re.compile(r'^"?#.*', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    #: One a column, empty where the header has none.
    names: list[str]
    #: The number of the first row of data, from 0, and the first few of these rows.
    first: int = 0
    head: list[list[str]] = field(default_factory=list)
    #: QIIME 2's rows "#q2:types" and "#q2:missing", by that name, with a cell for each column.
    directives: dict[str, list[str]] = field(default_factory=dict)
    #: What the comments among the rows of QIIME's files look like.
    comment: re.Pattern[str] | None = None

    def declared(self, directive: str, column: int) -> str:
        cells = self.directives.get(f"#q2:{directive}", [])
        return cells[column].lower() if 0 < column < len(cells) else ""


def find_layout(rows: list[list[str]], header_row: int | None, spans: Sequence[range] = ()) -> Layout:
    """`spans` are the rows of each merged cell."""
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise ValueError("It is empty.")
    if header_row == 0:
        filled = [number for number in filled if not _is_comment(rows[number])]
        return Layout([""] * max(map(len, rows)), filled[0], [rows[number] for number in filled])
    header = header_row - 1 if header_row else _found_header(rows, filled, spans)
    if header not in filled:
        raise ValueError(f"Row {header_row} holds no column names.")
    names, below = rows[header], [number for number in filled if number > header]
    directives = {rows[n][0]: rows[n] for n in below if rows[n][0].startswith("#q2:")}
    comment = _ANY_COMMENT if directives else _COMMENT if _QIIME_HEADING.fullmatch(names[0]) else None
    below = [number for number in below if not (comment and comment.match(rows[number][0]))]
    if below and not directives and _describes_columns(*[rows[n][:LOOKED_AT] for n in below[:11]]):
        units = listing(filter(None, rows[number := below.pop(0)]), 4)
        warnings.warn(f"Skipped row {number + 1}, which holds units or types: {units}.", stacklevel=2)
    if not below:
        raise ValueError("It has column names, but no rows.")
    head = [rows[number] for number in below]
    # R writes no heading above its row names.
    if all(len(row) == len(names) + 1 and row[0] for row in head) and any(row[-1] for row in head):
        names = ["", *names]
    return Layout(names, below[0], head, directives, comment)


def _is_comment(row: list[str]) -> bool:
    return bool(_COMMENT.match(row[0]))


def _found_header(rows: list[list[str]], filled: list[int], spans: Sequence[range]) -> int:
    header = filled[_header_among([rows[number][:LOOKED_AT] for number in filled])]
    header = max((span[-1] for span in spans if header in span), default=header)
    # Years or positions can be names, but only at the very top.
    if all(map(is_number, rows[header])) and not (header == filled[0] and "".join(rows[header]).isdigit()):
        raise ValueError(
            f"Row {header + 1} holds numbers where column names should be. Use separator= or header_row=."
        )
    if above := [rows[n] for n in filled if n < header and not _is_comment(rows[n])]:
        warnings.warn(
            f"Took row {header + 1} as the column names, and skipped what stands above it: "
            f"{listing([next(filter(None, row))[:60] for row in above], 2)}. header_row= names another row.",
            stacklevel=2,
        )
    return header


def _header_among(rows: list[list[str]]) -> int:
    """The first row that names most columns, unless it only groups the names in the next."""
    counts = [len(row) - row.count("") for row in rows]
    of_data = sorted([n for n, row in zip(counts, rows, strict=True) if not _is_comment(row)] or counts)
    width = of_data[len(of_data) * 3 // 4]
    for number, row in enumerate(rows[:-1]):
        is_qiime = _QIIME_HEADING.fullmatch(row[0]) and counts[number] >= width
        if is_qiime or rows[number + 1][0].startswith("#q2:"):
            return number
        if not _is_comment(row):
            break
    header = next(
        number
        for number, (row, count) in enumerate(zip(rows, counts, strict=True))
        if count > width / 2 or (width == 2 and row[0] == "" and rows[min(number + 1, len(rows) - 1)][0])
    )
    for number in range(header + 1, min(header + 10, len(rows) - 1)):
        if counts[number] > counts[header] or (_is_comment(rows[header]) and counts[number] >= width):
            if not any(map(is_number, rows[number])) and _heads_numbers(rows[number], rows[number + 1 :]):
                header = number
            break
        if counts[number] >= width:
            break
    return header


def _number_columns(rows: Sequence[list[str]], width: int) -> list[int]:
    columns = ([row[j] for row in rows[:10] if j < len(row) and not is_missing(row[j])] for j in range(width))
    return [j for j, cells in enumerate(columns) if cells and all(map(is_number, cells))]


def _heads_numbers(row: list[str], below: list[list[str]]) -> bool:
    return any(not is_missing(row[j]) for j in _number_columns(below, len(row)))


def _describes_columns(row: list[str], *below: list[str]) -> bool:
    """Whether the row below the header holds units or types, and so no data."""
    # The second is MetaPhlAn 2's.
    if not any(cell.strip("-–— ") for cell in row) or row[0] == "#SampleID":
        return True
    if any(map(is_number, row)) or len(below) < 2:
        return False
    words = [row[j] for j in _number_columns(below, len(row)) if not is_missing(row[j])]
    # A level that comes again below marks a row of data.
    if any(
        cell == other[j]
        for other in below
        for j, cell in enumerate(row[: len(other)])
        if not is_missing(cell)
    ):
        return False
    bracketed = all(cell[0] in "([" for cell in row if cell)
    unlike_data = (len(words) > 1 or not row[0]) and not any(re.match(r"[<>~≤≥\d]", word) for word in words)
    return bool(words) and (bracketed or unlike_data)
