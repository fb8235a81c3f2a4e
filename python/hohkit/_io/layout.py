"""Finds the table in delimited text: its separator, its header, and the rows that are not data."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from hohkit._checks import listing

from .values import is_missing, is_number, tidy

_SEPARATORS = ("\t", ",", ";", "|")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_HEAD_ROWS = 60
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    #: One a column, empty where the header has none.
    names: list[str]
    #: The text of the data rows, the cells of the first few, and how many lines stand above them.
    body: str
    head: list[list[str]]
    lines_above: int


def find_layout(text: str, separator: str | None, header_row: int | None) -> Layout:
    text = re.sub(r"\A\s*```\w*(\n.*\n)```\s*\Z", r"\1", text, flags=re.DOTALL)
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):
        separator, text = separator or hint[1], text[hint.end() :]
    n_rows = _HEAD_ROWS + (header_row or 0)
    separator = _SEPARATOR_NAMES.get(separator, separator) if separator else _separator_of(text, n_rows)
    if len(separator) != 1:
        raise ValueError(f"The separator must be one character, or 'tab', not {separator!r}.")
    rows, ends = _first_rows(text, separator, n_rows)
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise ValueError("It is empty.")
    header = header_row - 1 if header_row else filled[_header_among([rows[number] for number in filled])]
    if header not in filled:
        raise ValueError(f"Row {header_row} holds no column names.")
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
    if below and _describes_columns(rows[below[0]], [rows[number] for number in below[1:]]):
        last_above = below.pop(0)
        units = listing(filter(None, rows[last_above]), 4)
        warnings.warn(f"Skipped row {last_above + 1}, which holds units or types: {units}.", stacklevel=2)
    if not below:
        raise ValueError("It has column names, but no rows.")
    names, head = rows[header], [rows[number] for number in below]
    # R writes no heading above its row names.
    if all(len(row) == len(names) + 1 and row[0] for row in head) and any(row[-1] for row in head):
        names = ["", *names]
    body = _without_total(text[ends[last_above] :], separator)
    return Layout(separator, names, body, head, text.count("\n", 0, ends[last_above]))


def _first_rows(text: str, separator: str, n_rows: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each ends."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        while position < len(text):
            start, position = position, text.find("\n", position) + 1 or len(text)
            yield text[start:position]

    rows, ends = [], []
    try:
        for row in islice(csv.reader(lines(), delimiter=separator, skipinitialspace=True), n_rows):
            rows.append([cell.strip() for cell in row])
            ends.append(position)
            # A few rows of a very wide table say enough.
            if len(rows) > n_rows - _HEAD_ROWS + 12 and len(row) > 300:
                break
    except csv.Error:
        raise ValueError(f"A quotation mark opens in row {len(rows) + 1} and never closes.") from None
    return rows, ends


def _separator_of(text: str, n_rows: int) -> str:
    """The mark that cuts most of the first rows into the same number of cells."""
    sample = text[:200_000]
    regular = {}
    for mark in (mark for mark in _SEPARATORS if mark in sample):
        rows = [row for row in _first_rows(sample, mark, n_rows)[0] if any(row)]
        widths = Counter(len(row) for row in rows)
        # Ragged rows count for little. A mark that the first lines lack is part of the values.
        if rows and (len(rows[0]) > 1 or _header_among(rows) > 0) and widths[1] <= len(rows) / 2:
            regular[mark] = (max(widths.values()) - widths[1]) / len(rows) + (mark == "\t" and 0.5)
            if len(rows[0]) == 1 and all(map(is_number, rows[_header_among(rows)])):
                del regular[mark]
    best = [mark for mark, share in regular.items() if share == max(regular.values())]
    if len(best) <= 1:
        return best[0] if best else " " if _is_spaced(sample) else "\t"
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(sample.split("\n")[:12]), delimiters=best)
    if dialect is None or dialect.delimiter not in best:
        raise ValueError(f"Either of {listing(best)} could separate its cells. Choose with --separator.")
    return dialect.delimiter


def _is_spaced(sample: str) -> bool:
    """Whether spaces stand between cells, as R's write.table has it, and not between words."""
    rows = [row for row in _first_rows(sample, " ", 10)[0] if any(row)]
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    return all(len(row) - len(rows[0]) in (0, 1) and any(map(is_number, row)) for row in rows[1:])


def _header_among(rows: list[list[str]]) -> int:
    """The first row that names most columns, unless it only groups the names in the next."""
    counts = [sum(map(bool, row)) for row in rows]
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


def _number_columns(rows: list[list[str]], width: int) -> list[int]:
    columns = ([row[j] for row in rows[:10] if j < len(row) and not is_missing(row[j])] for j in range(width))
    return [j for j, cells in enumerate(columns) if cells and all(map(is_number, cells))]


def _heads_numbers(row: list[str], below: list[list[str]]) -> bool:
    return any(not is_missing(row[j]) for j in _number_columns(below, len(row)))


def _describes_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row below the header holds units or types, and so no data."""
    if row[0].startswith("#q2:") or not any(cell.strip("-–— ") for cell in row):
        return True
    if any(map(is_number, row)) or len(below) < 2:
        return False
    words = [row[j] for j in _number_columns(below, len(row)) if not is_missing(row[j])]
    bracketed = all(cell[0] in "([" for cell in row if cell)
    unlike_data = (len(words) > 1 or not row[0]) and not any(re.match(r"[<>~≤≥\d]", word) for word in words)
    return bool(words) and (bracketed or unlike_data)


def _without_total(body: str, separator: str) -> str:
    end = len(body.rstrip(f"\n {separator}"))
    start = body.rfind("\n", 0, end) + 1
    last = [tidy(cell).strip('"') for cell in body[start:end].split(separator)]
    label = next(filter(None, last), "")
    if not start or not _TOTAL.fullmatch(label):
        return body
    # As a level, such as a kind of cover, the word would also stand in other rows.
    edge = f'[\n"{re.escape(separator)}]'
    is_level = re.search(f"{edge}{re.escape(label)}{edge}", f"\n{body[:start]}")
    if is_level or not all(cell == label or is_number(cell) or is_missing(cell) for cell in last):
        return body
    warnings.warn(f"Skipped the last row, which is headed {label!r}.", stacklevel=2)
    return body[:start]
