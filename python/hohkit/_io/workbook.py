"""Reads a sheet of a workbook, whose numbers, dates and truth values keep their types."""

import datetime
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known

from .cells import Cells, Options
from .footer import footer_length
from .layout import HEAD_ROWS, find_layout
from .values import as_written, cell_text, decimal_mark

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

#: The first and the last cell of a merged one, each as row and column.
Merge = tuple[tuple[int, int], tuple[int, int]]


def read_workbook(raw: bytes, suffix: str, options: Options) -> Cells:
    grid, merges = _sheet(raw, suffix, options.sheet)
    merges = [merge for merge in merges if merge[0][0] < len(grid) and merge[0][1] < grid.shape[1]]
    for (top, left), (bottom, _) in merges:
        grid[top : bottom + 1, left] = grid[top, left]
    filled = (grid != "").any(axis=1)
    n_head = min(len(grid), (options.header_row or int(filled.argmax())) + HEAD_ROWS)
    # A cell that reaches down from the column names makes them two rows high. A tall title does not.
    spans = [range(top, bottom + 1) for (top, _), (bottom, _) in merges if top < bottom < n_head]
    layout = find_layout([*map(_texts, grid[:n_head])], options.header_row, spans)
    body = grid[layout.first :]
    length = footer_length(map(_texts, body[::-1]), grid.shape[1], lambda word: (body == word).sum())
    # From the first column, a wide cell is a subheading. Elsewhere it holds for each of its columns.
    start = int((grid != "").any(axis=0).argmax())
    for (top, left), (bottom, right) in merges:
        if top >= layout.first and (left > start or top < bottom):
            grid[top : bottom + 1, left : right + 1] = grid[top, left]
    body = body[: len(body) - length][filled[layout.first : len(grid) - length]]
    if layout.comment:
        body = body[[not layout.comment.match(str(cell)) for cell in body[:, 0]]]

    def written(columns: list[int]) -> pd.DataFrame:
        return pd.DataFrame({j: as_written(pd.Series(body[:, j], dtype=object)) for j in columns})

    typed = {j: _typed(cells, options.conventions.missing_numbers) for j, cells in enumerate(body.T)}
    mixed = [j for j, column in typed.items() if column is None]
    stored = {cell for j in mixed for cell in body[:, j] if type(cell) in (int, float)}
    words = (cell for cell in body[:HEAD_ROWS, mixed].flat if isinstance(cell, str))
    conventions = replace(
        options.conventions,
        decimal=options.conventions.decimal or decimal_mark(words),
        stored=frozenset(_texts([*stored])),
    )
    return Cells(layout, pd.DataFrame(typed | dict(written(mixed).items())), written, conventions)


def _texts(cells: Any) -> list[str]:
    return [*map(cell_text, cells)]


def _typed(cells: np.ndarray, missing: list[float]) -> pd.Series | None:
    """A column whose cells all have one type, other than text."""
    column = pd.Series([None if cell == "" else cell for cell in cells], dtype=object)
    types = {*map(type, column)} - {type(None)}
    if types <= {int, float}:
        numbers = column.astype(float).mask(column.isin(missing))
        return numbers.astype(np.int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
    if types <= {datetime.date, datetime.datetime}:
        return column.astype("datetime64[us]")
    return pd.to_timedelta(column) if types == {datetime.timedelta} else None


def _sheet(raw: bytes, suffix: str, sheet: str | None) -> tuple[np.ndarray, list[Merge]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_filelike(BytesIO(raw)) as book:
            if sheet is not None:
                require_known(sheet, book.sheet_names, "sheet")
            shown = [
                entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible
            ]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods")
                for name in (shown if sheet is None else [sheet])
            }
    except CalamineError as error:
        raise ValueError(f"It is not a workbook, or is damaged ({error}).") from None
    filled = [name for name, cells in sheets.items() if cells.height]
    tables = [name for name in filled if sheets[name].height > 1 and sheets[name].width > 1] or filled
    if not tables:
        raise ValueError("It is empty.")
    if len(tables) > 1:
        raise ValueError(f"It has tables on the sheets {listing(tables)}. Choose one with sheet=.")
    chosen = sheets[tables[0]]
    merges = [*_open_document_merges(raw, tables[0])] if suffix == ".ods" else chosen.merged_cell_ranges
    return np.array(chosen.to_python(skip_empty_area=False), object), merges


def _open_document_merges(raw: bytes, sheet: str) -> Iterator[Merge]:
    """Calamine does not report these."""
    from xml.etree import ElementTree

    with zipfile.ZipFile(BytesIO(raw)) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return
    space = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{space}number-{name}", 1))

    for table in ElementTree.fromstring(content).iter(f"{space}table"):
        top = 0
        for row in table.iter(f"{space}table-row") if table.get(f"{space}name") == sheet else ():
            left = 0
            for cell in row:
                end = top + number(cell, "rows-spanned") - 1, left + number(cell, "columns-spanned") - 1
                if end != (top, left):
                    yield (top, left), end
                left += number(cell, "columns-repeated")
            top += number(row, "rows-repeated")
