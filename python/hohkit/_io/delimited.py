"""Reads text with a mark between its cells."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .cells import Cells, Options
from .footer import footer_length
from .layout import HEAD_ROWS, Layout, find_layout
from .quotes import with_strays_quoted
from .values import CODE, MISSING, PLACE_HEADING, Conventions, decimal_mark, heads_codes

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LINEAGE = re.compile(r'\b(sk|[dk]|D_0)__[^;,\t"]*(; ?\w*__[^;,\t"]*)+')
# What is left of 1,5;2,5 when it is cut at its commas.
_CUT_NUMBERS = re.compile(r"\d+;.*|.*;-?\d+")
_HEAD_CELLS, _SAMPLE_WIDTH = 200, 400
# Older releases round the last digit unless told otherwise.
_EXACT: dict[str, Any] = (
    {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}
)


def read_delimited(text: str, options: Options) -> Cells:
    separator = options.separator
    if fenced := re.match(r"\s*```\w*(\n.*\n)```\s*\Z", text, re.DOTALL):
        text = fenced[1]
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):
        separator, text = separator or hint[1], text[hint.end() :]
    mark = _SEPARATOR_NAMES.get(separator, separator) if separator else _separator_of(text)
    if len(mark) != 1 or not mark.isascii() or mark in '"\n\r':
        raise ValueError(f"The separator must be one ASCII character, or 'tab', not {mark!r}.")
    text = with_strays_quoted(text if text.endswith("\n") else f"{text}\n", mark)
    text = re.sub(rf'\n(?:""|[ {re.escape(mark)}])++(?=\n)', "\n", text)

    rows, starts = _first_rows(text, mark, options.header_row or 0)
    layout = find_layout(rows, options.header_row)
    if not separator and ";" in "".join(layout.names) and any(map(_CUT_NUMBERS.fullmatch, layout.head[0])):
        raise ValueError("Commas or semicolons could separate its cells. Choose with separator=.")
    body = _without_footer(text[starts[layout.first] :], mark, len(layout.names))
    if layout.comment and "#" in body:
        body = layout.comment.sub("", body)

    conventions = options.conventions
    if conventions.decimal is None:
        decimal = decimal_mark(cell for row in layout.head for cell in row)
        # Semicolons suggest a decimal comma. Between tabs, 1.200 is suspect for its last zero.
        doubted = None if decimal else {";": "", "\t": "0"}.get(mark)
        conventions = replace(conventions, decimal=decimal, doubted_ending=doubted)
    return _split(body, mark, layout, conventions)


def _separator_of(text: str) -> str:
    lines = [line[:_SAMPLE_WIDTH] for line in text[:200_000].split("\n", 30)[:30] if line.strip()]
    lines = [line for line in lines if line[0] != "#"] or lines
    lines = [_LINEAGE.sub("taxon", line) for line in lines[:4] + lines[4:][-5:]]
    usual = [mark for mark in "\t,;|" if sum(mark in line for line in lines) > len(lines) / 2]
    marks = usual or [mark for mark in "\t,;" if any(mark in line for line in lines)]
    if not usual and all(" " in line.strip() for line in lines):
        return " "
    # Lineages and lists put bars inside cells, but no tabs. Only a real choice loads the detector.
    if not {",", ";"} <= {*marks} or "\t" in marks:
        return marks[0] if marks else "\t"
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=[",", ";"])
    if dialect is None or not dialect.delimiter:
        raise ValueError("It is unclear what separates its cells. Name the mark with separator=.")
    return dialect.delimiter


def _first_rows(text: str, separator: str, n_skipped: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each starts."""
    position = n_cells = 0

    def lines() -> Iterator[str]:
        nonlocal position
        while position < len(text):
            start, position = position, text.index("\n", position) + 1
            yield text[start:position]

    rows: list[list[str]] = []
    starts, n_filled = [0], 0
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            rows.append([*map(str.strip, row)])
            starts.append(position)
            if len(rows) > n_skipped and any(row) and not row[0].startswith("#"):
                n_filled, n_cells = n_filled + 1, n_cells + len(row) - rows[-1].count("")
            if n_filled >= HEAD_ROWS or (n_filled > 12 and n_cells > _HEAD_CELLS):
                break
    finally:
        csv.field_size_limit(limit)
    return rows, starts


def _without_footer(body: str, separator: str, width: int) -> str:
    ends = [len(body)]

    def upwards() -> Iterator[list[str]]:
        while ends[-1]:
            ends.append(body.rfind("\n", 0, ends[-1] - 1) + 1)
            line = body[ends[-1] : ends[-2] - 1]
            if line.count('"') % 2:  # It ends a cell that spans lines.
                yield ["0"] * width
                return
            yield line.replace('"', "").split(separator)

    def count(word: str) -> int:
        edge = f'\n"{re.escape(separator)}'
        return len(re.findall(f"{re.escape(word)}(?<![^{edge}]{re.escape(word)})[{edge}]", body))

    length = footer_length(upwards(), width, count)
    return body[: ends[length]]


def _split(body: str, separator: str, layout: Layout, conventions: Conventions) -> Cells:
    width = len(layout.names)

    def parse(raw: bytes, **options: Any) -> pd.DataFrame:
        return pd.read_csv(
            BytesIO(raw),
            sep=separator,
            names=range(max(width, len(layout.head[0]))),
            index_col=False,
            skipinitialspace=separator == " " or '"' in body,
            keep_default_na=False,
            low_memory=False,
            **options,
        )

    missing = [*MISSING, *conventions.missing, *conventions.missing_numbers]
    typed: Callable[[bytes], pd.DataFrame] = partial(
        parse, na_values=missing, decimal=conventions.decimal or ".", **_EXACT
    )
    try:
        try:
            table = typed(raw := body.encode())
        except pd.errors.ParserError:
            # Spreadsheets pad some rows with empty cells.
            table = typed(raw := "\n".join(s.rstrip(f"{separator} ") for s in body.split("\n")).encode())
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise ValueError(_too_many_cells(layout.first + int(line[1]), width, separator)) from None
        raise ValueError(f"It cannot be split into cells ({error}).") from None
    if table.shape[1] > width:
        if len(longer := np.flatnonzero(table.iloc[:, width:].notna().any(axis=1))):
            raise ValueError(_too_many_cells(layout.first + longer[0] + 1, width, separator))
        table = table.iloc[:, :width].copy()

    def written(columns: list[int]) -> pd.DataFrame:
        # A last row of full width, since pandas picks columns only from those that some row fills.
        padded = raw + f"{separator.join('0' * width)}\n".encode()
        return parse(padded, usecols=columns, dtype=str, na_values=[""]).iloc[:-1]

    if doubtful := _doubtful(table, raw, layout, conventions):
        for j, column in written(sorted(doubtful)).items():
            if doubtful[j] or column.str.fullmatch(f" *({CODE.pattern}) *").any():
                table.isetitem(j, column)
    return Cells(layout, table, written, conventions)


def _too_many_cells(row: int, width: int, separator: str) -> str:
    return (
        f"Row {row} has more cells than the {width} column names. Put quotation marks around cells that "
        f"hold {separator!r}, or use separator= or header_row=."
    )


def _doubtful(table: pd.DataFrame, raw: bytes, layout: Layout, conventions: Conventions) -> dict[int, bool]:
    """The columns that parsing may have changed: for certain, or else if they hold codes such as 007."""
    dtypes = table.dtypes.tolist()
    kinds = np.array([dtype.kind for dtype in dtypes])
    padded = [row for row in layout.head if re.search(r"\n0\d\d", "\n".join(["", *row]))]
    doubtful = {j: False for row in padded for j, cell in enumerate(row) if CODE.fullmatch(cell)}
    headed = [j for j, name in enumerate(layout.names) if heads_codes(name) and kinds[j] in "iuf"]
    if headed and ("f" in kinds[headed] or _has_leading_zeros(raw)):
        doubtful |= dict.fromkeys(headed, False)
    doubtful = {j: False for j in doubtful if kinds[j] in "iuf"}
    for j in np.flatnonzero(kinds == "O").tolist():
        # Whole numbers beyond 64 bits, and NA among places.
        is_mixed = dtypes[j] == np.dtype(object) and infer_dtype(table[j]) not in ("string", "boolean")
        is_place = PLACE_HEADING.search(layout.names[j]) and table[j].hasnans
        if is_mixed or (is_place and table[j].dropna().astype(str).str.len().max() <= 3):
            doubtful[j] = True
    if len(floats := np.flatnonzero(kinds == "f")):
        values = (table if len(floats) == len(kinds) else table.iloc[:, floats]).to_numpy()
        changed = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values)) >= 2**53
        if conventions.doubted_ending is not None:
            small = (np.abs(values) >= 1) & (np.abs(values) < 1000)
            changed |= small.any(axis=0) & (np.isnan(values) | (values.round(3) == values)).all(axis=0)
        doubtful |= dict.fromkeys(floats[changed].tolist(), True)
    return doubtful


def _has_leading_zeros(raw: bytes) -> bool:
    codes = np.frombuffer(b"\n" + raw, np.uint8)
    is_digit = codes - ord("0") < 10
    starts = (codes[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2]
    return bool((starts & (codes[:-2] != ord("."))).any())
