"""Reads one table from CSV, TSV, a workbook or Parquet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._checks import listing, require_choice, require_integer, require_known
from hohkit._files import PathLike
from hohkit._parallel import Runner, thread_count

from .formats import WORKBOOKS, file_text, sheet_text
from .layout import Layout, find_layout
from .values import MISSING, Conventions, decimal_mark, tidy

_WHOLE, _REAL, _TEXT = range(3)


def read_table(
    path: PathLike,
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    missing: str | Iterable[str] = (),
    text: str | int | Iterable[str | int] = (),
    strict: bool = True,
) -> pd.DataFrame:
    """Read a table as people save it: CSV or TSV (also compressed), a workbook, or Parquet.

    The options are needed only where a file is ambiguous, and the error then names the one to use. It does
    so in the command line's spelling: `--date-order` is `date_order`.

    Parameters
    ----------
    path : str or path
    sheet : str, optional
        The sheet of a workbook that has several tables.
    header_row : int, optional
        The row of column names, counted from 1.
    separator : str, optional
        The character between cells, or "tab".
    decimal : {".", ","}, optional
    encoding : str, optional
    date_order : {"dmy", "mdy"}, optional
        How to read 01/02/2024.
    missing : str or list of str
        Further spellings of a missing value.
    text : str, int or list of these
        Columns to read as text, by name or by position from 0.
    strict : bool
        If false, a column whose type is unclear is read as text with a warning.

    Returns
    -------
    pandas.DataFrame
        With columns of numbers, dates, booleans or text.
    """
    require_choice("decimal", decimal, (None, ".", ","))
    require_choice("date_order", date_order, (None, "dmy", "mdy"))
    if header_row is not None:
        require_integer("header_row", header_row, 1)
    path = Path(path).expanduser()
    missing, text = [*map(str, as_list(missing))], as_list(text)
    with naming(path):
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path, missing, text)
        if is_workbook := path.suffix.lower() in WORKBOOKS:
            layout = find_layout(sheet_text(path, sheet), "\t", header_row)
        else:
            layout = find_layout(file_text(path, encoding), separator, header_row)
        names = _column_names(layout.names)
        chosen = _named(text, names)
        as_text = [name in chosen for name in names]
        sample = (cell for row in layout.head for skip, cell in zip(as_text, row, strict=False) if not skip)
        conventions = Conventions(
            decimal or decimal_mark(sample, layout.separator), date_order, missing, lenient=not strict
        )
        # A workbook's own numbers always come with a point, whatever its text cells use.
        mark = "." if is_workbook else conventions.decimal or "."
        table = _columns(layout, names, as_text, mark, conventions)
        blank = [name for name, given in zip(names, layout.names, strict=True) if not given]
        return table.drop(columns=[name for name in blank if table[name].isna().all()]) if blank else table


def as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | float) else list(given)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}. {error}") from None


def _read_parquet(path: Path, missing: list[str], text: list[str | int]) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install 'hohkit[parquet]'.") from None
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    table.columns = names = _column_names([*map(str, table.columns)])
    if missing:
        table = table.mask(table.isin([*missing, *_numbers_among(missing)]))
    for name in _named(text, names):
        table[name] = table[name].map(str, na_action="ignore")
    return table


def _named(columns: list[str | int], names: list[str]) -> set[str]:
    for name in columns:
        require_known(name, range(len(names)) if isinstance(name, int) else names)
    return {names[name] if isinstance(name, int) else name for name in columns}


def _numbers_among(words: Iterable[str]) -> list[float]:
    """So that -999 also stands for -999.0."""
    return [float(word.replace(",", ".")) for word in words if re.fullmatch(r"-?\d+([.,]\d+)?", word)]


def _column_names(header: list[str]) -> list[str]:
    names = [" ".join(tidy(name).split()) or f"Unnamed: {position}" for position, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"It has duplicate column names: {listing(repeated)}. Rename them, or, if the names are in "
            "another row, give it with --header-row."
        )
    return names


def _columns(
    layout: Layout, names: list[str], as_text: list[bool], decimal: str, conventions: Conventions
) -> pd.DataFrame:
    marks, missing = (ord(layout.separator), ord(decimal)), [*MISSING, *conventions.missing]
    values, n_rows, kinds, cells = _core.split_columns(
        layout.text, layout.lines_above, marks, missing, as_text, Runner(thread_count(-1))
    )
    if not n_rows:
        raise ValueError("It has column names, but no rows.")
    values = values[:, :n_rows]
    whole, real, text = (
        np.flatnonzero(np.frombuffer(kinds, np.uint8) == kind) for kind in (_WHOLE, _REAL, _TEXT)
    )
    for number in _numbers_among(conventions.missing):
        values[real] = np.where(values[real] == number, np.nan, values[real])
    typed = {
        j: conventions.typed(
            names[j], values[j].astype(np.intp), distinct.decode().split("\0")[:-1], as_text=as_text[j]
        )
        for j, distinct in zip(text.tolist(), cells, strict=True)
    }
    parts = [
        pd.DataFrame(_rows(values, columns).astype(dtype, copy=False).T, copy=False)
        for columns, dtype in ((whole, np.int64), (real, float))
        if len(columns)
    ]
    table = pd.concat(
        [*parts, *([pd.DataFrame(typed, copy=False)] if typed else [])], axis=1, ignore_index=True
    )
    table = table.take(np.argsort(np.concatenate([whole, real, text])), axis=1)
    table.columns = pd.Index(names)
    return table


def _rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Without a copy where they are adjacent."""
    return values[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else values[rows]
