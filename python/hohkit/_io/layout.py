"""Finds the table in delimited text: its separator, its header, and the rows that are not data."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hohkit._checks import listing

from .footer import without_footer
from .values import is_missing, is_number

# Lineages and lists put the later marks inside cells, so these count only where most lines lack the earlier.
_SEPARATORS = ("\t", ",;", "|")
_LINEAGE = re.compile(r'\b(sk|[dk]|D_0)__\w*(; ?\w*__[^;,\t"]*)+')
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
# The top left corner of a table shows its layout.
_HEAD_ROWS, _HEAD_CELLS, _LOOKED_AT, _SAMPLE_WIDTH = 60, 200, 100, 400
# What is left of 1,5;2,5 when it is cut at its commas.
_CUT_NUMBERS = re.compile(r"\d+;.*|.*;-?\d+")


@dataclass(frozen=True)
class Layout:
    separator: str
    #: One a column, empty where the header has none.
    names: list[str]
    #: The text down to the last row of data, how many lines stand above the first, and the first few.
    text: str
    lines_above: int
    head: list[list[str]]


def find_layout(text: str, separator: str | None, header_row: int | None) -> Layout:
    if fenced := re.match(r"\s*```\w*(\n.*\n)```\s*\Z", text, re.DOTALL):
        text = fenced[1]
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):
        separator, text = separator or hint[1], text[hint.end() :]
    is_guess = not separator
    separator = _SEPARATOR_NAMES.get(separator, separator) if separator else _separator_of(text)
    if len(separator) != 1 or not separator.isascii() or separator in '"\n\r':
        raise ValueError(f"The separator must be one ASCII character, or 'tab', not {separator!r}.")
    # Padding would hide the quotation mark that opens a cell, and would count as cells between spaces.
    mark = re.escape(separator)
    if separator == " " or ('"' in text and re.search(rf' "(?<=[ {mark}] ")[^"\n{mark}]', text)):
        text = re.sub(rf'(?<![^\n{mark}]) *("(?:[^"]++|"")*+")?', lambda match: match[1] or "", text)
    rows, ends = _first_rows(text, separator, header_row or 0)
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise ValueError("It is empty.")
    header = header_row - 1 if header_row else filled[_header_among([rows[n][:_LOOKED_AT] for n in filled])]
    if header not in filled:
        raise ValueError(f"Row {header_row} holds no column names.")
    # Years or positions can be names, but only at the very top.
    numbered = header == filled[0] and all(map(str.isdigit, rows[header]))
    if not header_row and not numbered and all(map(is_number, rows[header])):
        raise ValueError(
            f"Row {header + 1} holds numbers where column names should be. Use --separator or --header-row."
        )
    if not header_row and (
        above := [rows[n] for n in filled if n < header and not rows[n][0].startswith("#")]
    ):
        warnings.warn(
            f"Took row {header + 1} as the column names, and skipped what stands above it: "
            f"{listing([next(filter(None, row))[:60] for row in above], 2)}. --header-row names another row.",
            stacklevel=2,
        )
    below = [number for number in filled if number > header]
    last_above = header
    if below and _describes_columns(*[rows[number][:_LOOKED_AT] for number in below[:11]]):
        last_above = below.pop(0)
        units = listing(filter(None, rows[last_above]), 4)
        warnings.warn(f"Skipped row {last_above + 1}, which holds units or types: {units}.", stacklevel=2)
    if not below:
        raise ValueError("It has column names, but no rows.")
    names, head = rows[header], [rows[number] for number in below]
    if is_guess and any(";" in name for name in names) and any(map(_CUT_NUMBERS.fullmatch, head[0])):
        raise ValueError("Commas or semicolons could separate its cells. Choose with --separator.")
    # R writes no heading above its row names.
    if all(len(row) == len(names) + 1 and row[0] for row in head) and any(row[-1] for row in head):
        names = ["", *names]
    start = ends[last_above]
    text = without_footer(text, start, separator, len(names))
    return Layout(separator, names, text, text.count("\n", 0, start), head)


def _first_rows(text: str, separator: str, n_skipped: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each ends."""
    position = n_cells = 0

    def lines() -> Iterator[str]:
        nonlocal position
        while position < len(text):
            start, position = position, text.find("\n", position) + 1 or len(text)
            yield text[start:position]

    rows, ends = [], []
    try:
        for row in islice(csv.reader(lines(), delimiter=separator), n_skipped + _HEAD_ROWS):
            rows.append([*map(str.strip, row)])
            ends.append(position)
            n_cells += len(row) - rows[-1].count("")
            if len(rows) > n_skipped + 12 and n_cells > _HEAD_CELLS:
                break
    except csv.Error:
        raise ValueError(f"A quotation mark opens in row {len(rows) + 1} and never closes.") from None
    return rows, ends


def _separator_of(text: str) -> str:
    import clevercsv

    lines = [line[:_SAMPLE_WIDTH] for line in text[:200_000].split("\n", 30)[:30] if line.strip()]
    lines = [_LINEAGE.sub("taxon", line) for line in lines[:4] + lines[4:][-5:]]
    usual = (
        marks
        for marks in _SEPARATORS
        if sum(any(m in line for m in marks) for line in lines) > len(lines) / 2
    )
    marks = next(usual, " " if all(" " in line for line in lines) else "\t,;")
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=[*marks])
    if dialect is None:
        raise ValueError("It is unclear what separates its cells. Name the mark with --separator.")
    return dialect.delimiter or "\t"


def _header_among(rows: list[list[str]]) -> int:
    """The first row that names most columns, unless it only groups the names in the next."""
    counts = [len(row) - row.count("") for row in rows]
    width = sorted(counts)[len(counts) * 3 // 4]
    header = next(
        number
        for number, (row, count) in enumerate(zip(rows, counts, strict=True))
        if count > width / 2 or (width == 2 and row[0] == "" and rows[min(number + 1, len(rows) - 1)][0])
    )
    for number in range(header + 1, min(header + 10, len(rows) - 1)):
        if counts[number] > counts[header]:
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
    if row[0].startswith("#q2:") or not any(cell.strip("-–— ") for cell in row):
        return True
    if any(map(is_number, row)) or len(below) < 2:
        return False
    words = [row[j] for j in _number_columns(below, len(row)) if not is_missing(row[j])]
    bracketed = all(cell[0] in "([" for cell in row if cell)
    unlike_data = (len(words) > 1 or not row[0]) and not any(re.match(r"[<>~≤≥\d]", word) for word in words)
    return bool(words) and (bracketed or unlike_data)
