"""Reads cells as people write them: missing values, numbers, truth values and dates."""

import re
import string
import unicodedata
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hohkit._checks import listing

#: Missing in any column. pandas is told of these, so that most number columns need no second look.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A")
_MISSING = re.compile(
    r"|n/a|n\.a\.?|nan|null|<na>|#(n/a|nv|div/0!|value!|ref!|num!|name\?|null!)|\?|\.", re.I
)
# Among words these can be levels: "None" may be a treatment, and "-" a test's result.
_NO_NUMBER = re.compile(
    r"[-–—]+|na|n\.?d\.?|none|missing|unknown|no data|not (available|applicable|collected|provided|reported)",
    re.I,
)
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\u200b\ufeff\u00ad]")
_NUMBERS = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, group in (".,", ",.")
}
_TIME = r"([ T]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NAMED = re.compile(rf"(\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )(\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
# No-break spaces, and the full-width letters and digits of East Asian keyboards.
_PLAIN_FORMS = {0xA0: " "} | {ord(c) + 0xFEE0: c for c in string.ascii_letters + string.digits}
_BOUNDS = "<>=≤≥ "
_FEWEST_MEASURES = 10
_TRUTHS = {"true": True, "false": False}


def tidy(cell: str) -> str:
    """Without stray or invisible spaces, and with each letter in one form."""
    if cell.isascii() and "\x1b" not in cell:
        return cell.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).translate(_PLAIN_FORMS).strip()


def is_missing(cell: str) -> bool:
    """Whether a cell would be missing among numbers."""
    return bool(_MISSING.fullmatch(cell) or _NO_NUMBER.fullmatch(cell))


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_bare(cell)) for pattern in _NUMBERS.values())


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The one decimal mark that the cells prove, if they do."""
    marked = {_bare(cell) for cell in cells if "." in cell or "," in cell}
    fits = {mark: {cell for cell in marked if pattern.fullmatch(cell)} for mark, pattern in _NUMBERS.items()}
    proven = [mark for mark, other in (".,", ",.") if fits[mark] - fits[other]]
    # Semicolons suggest a decimal comma. Between tabs, 1.200 is suspect for its last zero.
    endings = {";": "", "\t": "0"}
    if not proven and separator in endings:
        unclear = [cell for cell in fits["."] if "." in cell and cell.endswith(endings[separator])]
        if unclear:
            raise ValueError(_unclear_number(min(unclear)))
    return proven[0] if len(proven) == 1 else None


@dataclass(frozen=True)
class Conventions:
    """How one file writes its values."""

    decimal: str | None = None
    date_order: str | None = None
    missing: Collection[str] = ()
    #: Whether a column that cannot be settled stays text, with a warning.
    lenient: bool = False

    def typed(self, column: pd.Series, *, as_text: bool = False) -> pd.Series:
        """A column of text in its true type. Each distinct cell is read once."""
        codes, distinct = pd.factorize(column)
        cells = [tidy(str(cell)) for cell in distinct.tolist()]
        present = {
            position: cell
            for position, cell in enumerate(cells)
            if cell
            and cell not in self.missing
            and (as_text or not (cell == "NA" or _MISSING.fullmatch(cell)))
        }
        values = None
        if not as_text:
            try:
                values = self._values(column.name, present, np.bincount(codes[codes >= 0]))
            except ValueError as error:
                if not self.lenient:
                    raise ValueError(f"Column {column.name!r}: {error}") from None
                warnings.warn(f"Column {column.name!r} is read as text. {error}", stacklevel=2)
        if values is None:
            values = pd.Series(present)
            if not as_text and "+" not in present.values():
                values = values[~values.isin(["-", "–", "—"])]
        return values.reindex(codes).set_axis(column.index).rename(column.name)

    def _values(self, name: object, cells: dict[int, str], counts: np.ndarray) -> pd.Series | None:
        solid = {position: cell for position, cell in cells.items() if not _NO_NUMBER.fullmatch(cell)}
        if not solid:
            return None if any(cell[0].isalpha() for cell in cells.values()) else pd.Series(dtype=float)
        if all(cell.lower() in _TRUTHS for cell in solid.values()) and len(solid) == len(cells):
            return pd.Series({position: _TRUTHS[cell.lower()] for position, cell in solid.items()})
        numbers = {position: cell for position, cell in solid.items() if is_number(cell)}
        if len(numbers) == len(solid):
            return pd.Series(self._numbers([*numbers.values()]), index=[*numbers])
        if (dates := self._dates([*solid.values()])) is not None:
            return dates.set_axis([*solid])
        if counts[[*numbers]].sum() <= counts[[*solid]].sum() / 2:
            return None
        words = [cell for position, cell in solid.items() if position not in numbers]
        if len(numbers) >= _FEWEST_MEASURES and all(is_number(word.lstrip(_BOUNDS)) for word in words):
            warnings.warn(f"In column {name!r}, {listing(words, 3)} counts as its bound.", stacklevel=2)
            return pd.Series(self._numbers([cell.lstrip(_BOUNDS) for cell in solid.values()]), [*solid])
        problem = f"It holds numbers, but also {listing(words, 3)}."
        # Classes such as 1, 2 and "3+" are few, and each comes several times.
        if len(solid) < min(_FEWEST_MEASURES, counts.sum() / 3) and all(map(str.isdigit, numbers.values())):
            warnings.warn(f"Column {name!r} is read as categories. {problem} See --missing.", stacklevel=2)
            return None
        raise ValueError(
            f"{problem} Correct the file, name what means a missing value with --missing, "
            "or read the column as categories with --text."
        )

    def _numbers(self, cells: list[str]) -> np.ndarray:
        bare = [_bare(cell) for cell in cells]
        marks = [mark for mark, pattern in _NUMBERS.items() if all(map(pattern.fullmatch, bare))]
        if not marks:
            examples = [next(cell for cell in bare if not fit.fullmatch(cell)) for fit in _NUMBERS.values()]
            raise ValueError(f"It mixes decimal marks, as in {listing(examples)}. Correct the file.")
        if len({cell.endswith("%") for cell in cells if cell != "0"}) > 1:
            raise ValueError("Only some of its numbers are percentages. Correct the file, or use --text.")
        unclear = next((cell for cell in bare if "," in cell), None)
        if len(marks) == 2 and self.decimal is None and unclear:
            raise ValueError(_unclear_number(unclear))
        mark = self.decimal if self.decimal in marks else marks[0]
        plain = str.maketrans({**dict.fromkeys(".,'’ "), mark: "."})
        return pd.to_numeric([cell.translate(plain) for cell in bare])

    def _dates(self, cells: list[str]) -> pd.Series | None:
        if not all(
            _YEAR_FIRST.fullmatch(c) or _YEAR_LAST.fullmatch(c) or _MONTH_NAMED.fullmatch(c) for c in cells
        ):
            return None
        parts = [match for cell in cells if (match := _YEAR_LAST.fullmatch(cell))]
        # Codes such as 1.2.10 are no dates.
        if any(len(part[4]) == 2 and part[2] != "/" and len(part[1] + part[3]) < 4 for part in parts):
            return None
        order = self.date_order
        if order is None and parts:
            fitting = [
                name for name, month in (("dmy", 3), ("mdy", 1)) if all(int(p[month]) <= 12 for p in parts)
            ]
            unclear = next((part[0] for part in parts if int(part[1]) != int(part[3])), None)
            if not fitting or (len(fitting) == 2 and unclear and parts[0][2] != "."):
                raise ValueError(
                    f"The date {unclear!r} could have its day or month first. Say which with --date-order."
                )
            order = fitting[0]
        spelled = pd.Series([_year_first(cell, order) for cell in cells])
        zoned = bool(spelled.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d\d)$").any())
        dates = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=zoned)
        if dates.isna().any():
            wrong = cells[int(dates.isna().argmax())]
            raise ValueError(f"{wrong!r} is no date. Correct the file, or use --date-order or --text.")
        return dates


def _year_first(cell: str, order: str | None) -> str:
    if not (match := _YEAR_LAST.fullmatch(cell)):
        return cell
    day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
    # As in spreadsheets, two-digit years run from 1950 to 2049.
    year = match[4] if len(match[4]) == 4 else ("20" if match[4] < "50" else "19") + match[4]
    return f"{year}-{month:0>2}-{day:0>2}{match[5] or ''}" if int(month) <= 12 else "?"


def _bare(cell: str) -> str:
    """A number in plain digits, with its sign in front and no percent sign."""
    if not cell.isascii():
        cell = re.sub(
            "[−–]", "-", cell if re.search("[²³¹⁰-⁹]", cell) else unicodedata.normalize("NFKC", cell)
        )
    cell = cell.removesuffix("%").strip()
    if cell[:1] == "(" and cell[-1:] == ")":
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell[-1:] == "-" and len(cell) > 2 else cell


def _unclear_number(cell: str) -> str:
    return f"{cell!r} could have a decimal mark or a thousands mark. Name the decimal mark with --decimal."
