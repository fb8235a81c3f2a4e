"""Reads one table from CSV, TSV, a workbook or Parquet."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pandas as pd

from hohkit._checks import listing, require_choice, require_integer, require_known
from hohkit._files import PathLike

from .formats import WORKBOOKS, file_text, sheet_text
from .layout import Layout, find_layout
from .values import MISSING, Conventions, decimal_mark, tidy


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
    missing = [missing] if isinstance(missing, str) else [*map(str, missing)]
    text = [text] if isinstance(text, str | int) else list(text)
    with naming(path):
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        if is_workbook := path.suffix.lower() in WORKBOOKS:
            layout = find_layout(sheet_text(path, sheet), "\t", header_row)
        else:
            layout = find_layout(file_text(path, encoding), separator, header_row)
        names = _column_names(layout.names)
        for name in text:
            require_known(name, range(len(names)) if isinstance(name, int) else names)
        as_text = {names[name] if isinstance(name, int) else name for name in text}
        sample = (
            cell for row in layout.head for name, cell in zip(names, row, strict=False) if name not in as_text
        )
        decimal = decimal or decimal_mark(sample, layout.separator)
        # A workbook's own numbers always come with a point, whatever its text cells use.
        table = _cells(layout, names, "." if is_workbook else decimal, missing, as_text)
        conventions = Conventions(decimal, date_order, missing, lenient=not strict)
        typed = {
            name: conventions.typed(table[name], as_text=name in as_text)
            for name, dtype in table.dtypes.items()
            if dtype.kind not in "iufb"
        }
        if typed:
            table = pd.concat([table.drop(columns=[*typed]), pd.DataFrame(typed)], axis=1)[names]
        blank = [name for name, given in zip(names, layout.names, strict=True) if not given]
        return table.drop(columns=[name for name in blank if table[name].isna().all()])


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}. {error}") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install 'hohkit[parquet]'.") from None
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    return table.set_axis(_column_names([*map(str, table.columns)]), axis=1)


def _column_names(header: list[str]) -> list[str]:
    names = [" ".join(tidy(name).split()) or f"Unnamed: {position}" for position, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"It has duplicate column names: {listing(repeated)}. Rename them, or, if the names are in "
            "another row, give it with --header-row."
        )
    return names


def _cells(
    layout: Layout, names: list[str], decimal: str | None, missing: list[str], as_text: set[str]
) -> pd.DataFrame:
    """The body, with the columns of plain numbers already read."""
    mark = re.escape(layout.separator)
    body = re.sub(rf'\n(?:[ \t{mark}]|"")++(?=\n|\Z)', "\n", f"\n{layout.body}")
    with warnings.catch_warnings():
        # pandas only warns where it drops the cells that lie beyond the header.
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            return pd.read_csv(
                BytesIO(body.encode()),
                sep=layout.separator,
                names=names,
                index_col=False,
                decimal=decimal or ".",
                dtype=dict.fromkeys(as_text, str) or None,
                na_values={name: [""] if name in as_text else [*MISSING, *missing] for name in names}
                if as_text
                else [*MISSING, *missing],
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            if "EOF inside string" in str(error):
                raise ValueError("A quotation mark opens and never closes.") from None
            line = re.search(r"in line (\d+)", str(error))
            where = f"Row {int(line[1]) - 1 + layout.lines_above}" if line else "Its first row of data"
            raise ValueError(
                f"{where} has more cells than the {len(names)} column names. Put quotation marks around "
                f"cells that hold {layout.separator!r}, or use --separator or --header-row."
            ) from None
