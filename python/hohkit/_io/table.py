"""Reads one table from CSV, TSV, a workbook or Parquet."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from hohkit._base.checks import as_list, listing, require_choice, require_integer, require_known
from hohkit._base.files import PathLike

from .cells import Cells, Options
from .dates import iso_dates
from .delimited import read_delimited
from .errors import UnclearColumnsError, naming
from .layout import Layout
from .opening import decoded, unpacked
from .shapes import SHAPE_FILES, read_shapes
from .values import INSDC, MISSING, Conventions, as_written, trimmed
from .workbook import WORKBOOKS, read_workbook

_PARQUET = (".parquet", ".pq")


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, in which a column that could mean more than one thing has stayed text."""

    table: pd.DataFrame
    #: Such columns, each with the reason.
    unclear: dict[str, str]
    #: For each repeated heading, the names that its columns were given.
    twins: dict[str, list[str]]
    #: Gives some columns as the file spells them, since the identifier 007 is not 7.
    written: Callable[[list[str]], pd.DataFrame]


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
    zero: str | Iterable[str] = (),
    text: str | int | Iterable[str | int] = (),
    strict: bool = True,
) -> pd.DataFrame:
    """Read a table as people save it: CSV or TSV (also packed), a workbook, Parquet, or a GIS file of points.

    The options are needed only where a file is ambiguous, and the error then names the one to use.

    Parameters
    ----------
    path : str or path
    sheet : str, optional
        The sheet of a workbook, or the layer of a GeoPackage, that has several.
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
    zero : str or list of str
        Words that mean zero among numbers, such as "ND".
    text : str, int or list of these
        Columns to read as text, by name or by position from 0.
    strict : bool
        If false, a column whose type is unclear is read as text, and a repeated heading is numbered, with
        a warning. Commands do so for the columns that they do not use.

    Returns
    -------
    pandas.DataFrame
        With columns of numbers, dates, booleans or text.
    """
    if header_row is not None:
        require_integer("header_row", header_row, 1)
    path = Path(path).expanduser()
    reading = read_leniently(
        path,
        sheet=sheet,
        header_row=header_row,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        date_order=date_order,
        missing=missing,
        zero=zero,
        text=text,
    )
    if strict and reading.unclear:
        raise UnclearColumnsError(reading.unclear, path.name)
    warn_of(reading.unclear)
    return reading.table


def holds_only_abundances(path: Path) -> bool:
    """Whether it is a profiler's folder or file, which only `read_abundance` reads."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    return bool(suffixes & {".biom", ".qza", ".shared"}) or (path.is_dir() and suffixes.isdisjoint(_PARQUET))


def read_leniently(path: Path, *, text: Any = (), **given: Any) -> Reading:
    """Takes the options of `read_table`."""
    options = options_of(**given)
    with naming(path):
        if path.suffix.lower() in SHAPE_FILES:
            points = read_shapes(path, "Point", options.sheet).as_points()
            return settled(frame_cells(points, options.conventions), as_list(text))
        # Parquet may be a folder of parts.
        suffix, raw = (".pq", b"") if path.suffix.lower() in _PARQUET else unpacked(path)
        if suffix in _PARQUET:
            cells = _read_parquet(BytesIO(raw) if raw else path, options.conventions)
        elif suffix in WORKBOOKS:
            cells = read_workbook(raw, suffix, options)
        else:
            cells = read_delimited(decoded(raw, options.encoding), options)
        return settled(cells, as_list(text))


def options_of(
    decimal: str | None = None, date_order: str | None = None, missing: Any = (), zero: Any = (), **rest: Any
) -> Options:
    require_choice("decimal", decimal, (None, ".", ","))
    require_choice("date_order", date_order, (None, "dmy", "mdy"))
    missing, zero = ([*map(str, as_list(given))] for given in (missing, zero))
    return Options(conventions=Conventions(decimal, date_order, missing, zero), **rest)


def warn_of(unclear: Mapping[str, str]) -> None:
    for name, reason in unclear.items():
        warnings.warn(f"Column {name!r} is unclear, and stays as it is written. {reason}", stacklevel=3)


def settled(cells: Cells, text: list[str | int]) -> Reading:
    """Names the columns, and gives those of text their types."""
    layout, table, conventions = cells.layout, cells.parsed, cells.conventions or Conventions()
    names, twins = _column_names(layout.names)
    for name in text:
        require_known(name, range(len(names)) if isinstance(name, int) else names)
    chosen = {name if isinstance(name, int) else names.index(name) for name in text}
    declared = set(range(len(names))) if layout.directives else set()
    again = dict(cells.written(sorted(chosen | declared)).items()) if chosen or declared else {}
    words = _unsettled(table, chosen | declared, conventions) if cells.conventions else {}
    unclear = {}
    for j, column in sorted({**words, **again}.items()):
        try:
            typed = conventions.text(column) if j in chosen else _typed(names[j], column, j, cells)
        except ValueError as error:
            unclear[names[j]], typed = str(error), conventions.text(column, MISSING)
        table.isetitem(j, typed)
    for heading, columns in twins.items():
        reason = f"The file has duplicate column names: {heading!r}. Rename them, or see header_row=."
        unclear |= dict.fromkeys(columns, reason)
    table.columns = pd.Index(names)
    if blank := [
        n for n, given in zip(names, layout.names, strict=True) if not given and not table[n].count()
    ]:
        table = table.drop(columns=blank)

    def written(wanted: list[str]) -> pd.DataFrame:
        places = {name: j for j, name in enumerate(names)}
        # Text without gaps is as it was written, and need not be split again.
        ready = {name: table[name] for name in wanted if infer_dtype(table[name], skipna=False) == "string"}
        ready = {name: column for name, column in ready.items() if not column.hasnans}
        found = cells.written(rest) if (rest := sorted(places[n] for n in {*wanted} - {*ready})) else {}
        return pd.DataFrame(
            {n: ready[n] if n in ready else Conventions().text(found[places[n]]) for n in wanted}
        )

    return Reading(table, unclear, twins, written)


def _unsettled(table: pd.DataFrame, skipped: set[int], conventions: Conventions) -> dict[int, pd.Series]:
    """The columns of text that need a look at each cell. Those of plain dates get their type here."""
    words = {}
    for j in [j for j, dtype in enumerate(table.dtypes) if dtype.kind == "O" and j not in skipped]:
        column = table[j]
        if not conventions.missing and (dates := iso_dates(column)) is not None:
            table.isetitem(j, dates)
        elif column.dtype != object or infer_dtype(column) == "string":
            words[j] = column
        elif not column.count():
            table.isetitem(j, column.astype(float))
    plain = conventions.are_plain([*words.values()]) if words else ()
    return {j: column for (j, column), is_plain in zip(words.items(), plain, strict=True) if not is_plain}


def _typed(name: str, column: pd.Series, j: int, cells: Cells) -> pd.Series:
    """By the cells alone, or as the directives of QIIME 2 declare."""
    layout, conventions = cells.layout, cells.conventions or Conventions()
    if not layout.directives:
        return conventions.typed(name, column)
    kind, scheme = layout.declared("types", j), layout.declared("missing", j)
    column = conventions.text(column, INSDC if scheme == "insdc:missing" else ())
    if j == 0 or kind == "categorical":
        return column if j == 0 or scheme else conventions.text(column, MISSING)
    typed = conventions.typed(name, column)
    if kind == "numeric" and typed.dtype.kind not in "iuf":
        raise ValueError(f"It is declared numeric, but holds {listing(typed.dropna().unique(), 3)}.")
    return typed


def _column_names(header: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    names = [
        " ".join(trimmed(name).split()) or f"Unnamed: {position}" for position, name in enumerate(header)
    ]
    twins: dict[str, list[str]] = {name: [] for name, count in Counter(names).items() if count > 1}
    taken = set(names)
    for j, name in enumerate(names):
        if name in twins:
            number = len(twins[name])
            while twins[name] and names[j] in taken:
                names[j] = f"{name} ({(number := number + 1)})"
            taken.add(names[j])
            twins[name].append(names[j])
    return names, twins


def _read_parquet(source: Path | BytesIO, conventions: Conventions) -> Cells:
    try:
        table = pd.read_parquet(source)
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install pyarrow.") from None
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    if conventions.missing:
        table = table.mask(table.isin([*conventions.missing, *conventions.missing_numbers]))
    return frame_cells(table, None)


def frame_cells(frame: pd.DataFrame, conventions: Conventions | None) -> Cells:
    table = frame.set_axis(range(frame.shape[1]), axis=1)
    layout = Layout([*map(str, frame.columns)])
    return Cells(
        layout, table, lambda some: pd.DataFrame({j: as_written(frame.iloc[:, j]) for j in some}), conventions
    )
