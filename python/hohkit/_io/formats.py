"""Brings text files and workbooks to one form: delimited text."""

import bz2
import csv
import gzip
import lzma
import warnings
import zlib
from collections.abc import Callable
from io import StringIO
from pathlib import Path

from hohkit._checks import listing, require_known

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# A few accented letters cannot tell one code page from another, so only the commonest is on offer.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def file_text(path: Path, encoding: str | None) -> str:
    """With one kind of line end, and no null character."""
    raw = path.read_bytes()
    try:
        raw = _UNPACK.get(path.suffix.lower(), bytes)(raw)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"It is damaged or incomplete ({error}).") from None
    try:
        text = raw.decode(encoding or _encoding_of(raw))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"It cannot be decoded ({error}). Name its encoding with --encoding.") from None
    return _plain(text.removeprefix("\ufeff"))


def _plain(text: str) -> str:
    text = text.replace("\0", "") if "\0" in text else text
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _encoding_of(raw: bytes) -> str:
    import chardet

    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("It is not text. Save it as CSV, TSV, Excel or Parquet, with the matching suffix.")
    if not encoding.lower().startswith(("utf", "ascii")):
        warnings.warn(
            f"Read as {encoding}. If letters look wrong, name another with --encoding.", stacklevel=2
        )
    return encoding


def sheet_text(path: Path, sheet: str | None) -> str:
    """The cells of a sheet, with tabs between them."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            if sheet is not None:
                require_known(sheet, workbook.sheet_names, "sheet")
            names = workbook.sheet_names if sheet is None else [sheet]
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise ValueError(f"It is not a workbook, or is damaged ({error}).") from None
    filled = [name for name, cells in sheets.items() if cells.height]
    tables = [name for name in filled if sheets[name].height > 1 and sheets[name].width > 1] or filled
    if len(tables) > 1:
        raise ValueError(f"It has tables on the sheets {listing(tables)}. Choose one with --sheet.")
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [
            int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
            for cell in row
        ]
        for name in tables
        for row in sheets[name].to_python(skip_empty_area=False)
    )
    return _plain(text.getvalue())
