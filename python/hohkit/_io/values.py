"""Reads cells as people write them: missing values, numbers, truth values and dates."""

import re
import string
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing

from .dates import as_dates


def _in_each_case(words: str) -> frozenset[str]:
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    return frozenset(case(word) for word in words.split("|") for case in cases)


MISSING = {"", "NA"} | _in_each_case(
    "n/a|n.a|n.a.|NaN|null|<na>|#n/a|#nv|#div/0!|#value!|#ref!|#num!|#name?|#null!|?|."
)
#: The sequence archives' terms for a missing value.
INSDC = _in_each_case("missing|not applicable|not collected|not provided|restricted access")
_DASHES = frozenset({"-", "--", "---", "–", "—"})
# Among words these can be levels: "unknown" may be a sex, and "-" a test's result.
_NO_NUMBER = _DASHES | INSDC | _in_each_case("na|unknown|no data|not available|not reported")
_MAY_BE_ZERO = _in_each_case("nd|n.d|n.d.|n/d|none|nil|absent|not detected|bdl")
_NO_VALUE = MISSING | _NO_NUMBER | _MAY_BE_ZERO
_TRUTHS = {"true": True, "false": False}

PLACE_HEADING = re.compile(r"countr|continent|region|nation|iso", re.IGNORECASE)
CODE = re.compile(r"0\d\d+|\d+[eE]\d+")
_CODE_WORDS = ("id", "code", "barcode", "sample", "site", "plot", "well", "tag", "zip")
_CODE_HEADING = re.compile(rf"(\b|_|(?<=[a-z])(?=[A-Z]))(?i:{'|'.join(_CODE_WORDS)})\Z")
_NUMBERS = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, group in (".,", ",.")
}
# No-break spaces, and the full-width letters and digits of East Asian keyboards.
_PLAIN_FORMS = {"\xa0": " "} | {chr(ord(c) + 0xFEE0): c for c in string.ascii_letters + string.digits}
_ODD = re.compile(f"[\u200b\ufeff\u00ad{''.join(_PLAIN_FORMS)}]")
# A cell that may be missing or need tidying, and one that may be a value.
_UNTIDY = "^[- #<?.–—]|^[nN](?:[aA][nN]?|[./][aA].?|ull|ULL)$| $|[^ -~¡-¬®-˿\u2010-\u2027]"
_NO_WORD = (
    rf"(?i)^(?:{'|'.join(sorted({word.lower() for word in _NO_NUMBER | _MAY_BE_ZERO}))}|true|false|.?inf.*)$"
    r"|^[^a-df-z]*$|^[0-9].*:[0-9]|^(?:[0-9]+[ -][a-z.]+[ -]|[a-z.]+ [0-9]+,? )[0-9]+$"
)
_BOUNDS = "<>=≤≥ "
_FEWEST_MEASURES, _MOST_CLASSES, _MOST_CLUES = 10, 30, 100


def trimmed(cell: str) -> str:
    """Without stray or invisible spaces, and with each letter in one form."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", _ODD.sub(lambda odd: _PLAIN_FORMS.get(odd[0], ""), cell)).strip()


def is_missing(cell: str) -> bool:
    """Whether a cell could stand in for a number that is not there."""
    return cell in _NO_VALUE


def is_number(cell: str) -> bool:
    if cell[:1].isalpha() and cell[0] not in "iI":
        return False
    bare = _bare(cell)
    return bool(_NUMBERS["."].fullmatch(bare) or _NUMBERS[","].fullmatch(bare))


def heads_codes(name: str) -> bool:
    return name.lower().endswith(_CODE_WORDS) and bool(_CODE_HEADING.search(name))


def cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def as_written(column: pd.Series) -> pd.Series:
    """Typed values as text, in which 2.0 is "2"."""
    cells = column.astype(object).where(column.notna(), "")
    return pd.Series([cell_text(cell) or None for cell in cells], column.index, name=column.name)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one decimal mark that the cells prove, if they do."""
    marked = (cell for cell in cells if ("." in cell or "," in cell) and not cell[0].isalpha())
    fits = [_fitting_marks([cell]) for cell in map(_bare, islice(marked, _MOST_CLUES))]
    proven = {marks[0] for marks in fits if len(marks) == 1}
    return proven.pop() if len(proven) == 1 else None


@dataclass(frozen=True)
class Conventions:
    """How one file writes its values."""

    decimal: str | None = None
    date_order: str | None = None
    missing: Collection[str] = ()
    zero: Collection[str] = ()
    #: If no decimal mark is known, a number such as 1.200 is unclear if it ends in this.
    doubted_ending: str | None = None
    #: In a workbook, the cells that hold a number and not text.
    stored: Collection[str] | None = None

    @property
    def missing_numbers(self) -> list[float]:
        """So that -999 also stands for -999.0."""
        return [float(w.replace(",", ".")) for w in self.missing if re.fullmatch(r"-?\d+([.,]\d+)?", w)]

    def text(self, column: pd.Series, absent: Collection[str] = ()) -> pd.Series:
        """A column of text, tidied. Only `absent` and the user's own words are missing."""
        return _as_text(*_distinct(column), {*absent, *self.missing})

    def are_plain(self, columns: list[pd.Series]) -> np.ndarray:
        """Which columns hold trimmed words, and so need no look at each cell. One pass serves them all."""
        codes, cells = pd.factorize(pd.concat(columns, ignore_index=True))
        untidy = cells.str.contains(_UNTIDY) | cells.isin([*self.missing, *self.zero])
        # The last entries are for missing cells.
        votes = np.append(np.where(untidy, -len(codes), np.where(cells.str.contains(_NO_WORD), -1, 1)), 0)
        return votes[codes].reshape(len(columns), -1).sum(axis=1) > 0

    def typed(self, name: str, column: pd.Series) -> pd.Series:
        """A column of text in its true type. A ValueError says why that is unclear."""
        codes, cells = _distinct(column)
        counts: Counter[str] = Counter()
        for cell, count in zip(cells, np.bincount(codes[codes >= 0]).tolist(), strict=True):
            counts[cell] += count
        absent = (MISSING - {"NA"} if _is_place(name, cells) else MISSING) | {*self.missing}
        unsure = [cell for cell in counts if cell in _NO_VALUE and cell not in absent]
        solid = [cell for cell in counts if cell not in absent and cell not in _NO_VALUE]
        if (values := self._values(name, solid, unsure, counts)) is not None:
            return _in_rows(*values, codes, cells)
        return _as_text(codes, cells, absent if "+" in counts else absent | _DASHES)

    def _values(
        self, name: str, cells: list[str], unsure: list[str], counts: Counter[str]
    ) -> tuple[list[str], Any] | None:
        """The cells that have a value, and these values; or None if the column holds words."""
        # Alone, or beside true and false, words such as "unknown" are levels.
        if all(cell.lower() in _TRUTHS for cell in cells) and _DASHES.issuperset(unsure):
            return cells, np.array([_TRUTHS[cell.lower()] for cell in cells], bool if cells else float)
        if cells and (dates := as_dates(cells, self.date_order)) is not None:
            return cells, dates
        zeros = [cell for cell in cells + unsure if cell in self.zero]
        cells = [cell for cell in cells if cell not in self.zero]
        words = [cell for cell in cells if not is_number(cell)]
        n_rows, n_numbers = sum(counts[cell] for cell in cells + zeros), len(cells) - len(words)
        if 2 * sum(counts[word] for word in words) >= n_rows:
            return None
        bounds = n_numbers >= _FEWEST_MEASURES and all(is_number(word.lstrip(_BOUNDS)) for word in words)
        if words and not bounds:
            problem = f"It holds numbers, but also {listing(words, 3)}."
            if not _are_classes(name, cells, words, n_rows):
                raise ValueError(problem)
            warnings.warn(f"Column {name!r} is read as categories. {problem} See missing=.", stacklevel=2)
            return None
        if doubts := [cell for cell in unsure if cell in _MAY_BE_ZERO and cell not in self.zero]:
            raise ValueError(
                f"Among its numbers, {listing(doubts, 3)} could mean zero or a missing value. "
                "Say which with zero= or missing=."
            )
        if self._are_codes(name, cells):
            return None
        if words:
            warnings.warn(f"In column {name!r}, {listing(words, 3)} counts as its bound.", stacklevel=2)
        numbers = self._numbers([cell.lstrip(_BOUNDS) for cell in cells]) + [0] * len(zeros)
        if all(isinstance(number, int) for number in numbers) and max(map(abs, numbers)) >= 2**53:
            return None  # Floats would run these identifiers together.
        if self.missing_numbers and any(gone := np.isin(numbers, self.missing_numbers)):
            return cells + zeros, np.where(gone, np.nan, numbers)
        return cells + zeros, np.array(numbers, float if float in map(type, numbers) else np.int64)

    def _numbers(self, cells: list[str]) -> list[float]:
        stored = self.stored or ()
        bare = {cell: _bare(cell) for cell in cells if cell not in stored}
        if not (marks := _fitting_marks(bare.values())):
            examples = [next(c for c in bare.values() if not fit.fullmatch(c)) for fit in _NUMBERS.values()]
            raise ValueError(f"It mixes decimal marks, as in {listing(examples)}.")
        if len({cell.endswith("%") for cell in cells if cell != "0"}) > 1:
            raise ValueError("Only some of its numbers are percentages.")
        for cell in bare.values() if len(marks) == 2 and self.decimal is None else ():
            if "," in cell or ("." in cell and self.doubted_ending in ("", cell[-1])):
                raise ValueError(
                    f"{cell!r} could have a decimal mark or a thousands mark. "
                    "Name the decimal mark with decimal=."
                )
        mark = self.decimal if self.decimal in marks else marks[0]
        plain = str.maketrans({**dict.fromkeys(".,'’ "), mark: "."})
        spelled = (bare[cell].translate(plain) if cell in bare else cell for cell in cells)
        return [int(cell) if cell.lstrip("+-").isdigit() else float(cell) for cell in spelled]

    def _are_codes(self, name: str, cells: list[str]) -> bool:
        """Whether numbers are labels, of which 007 is not 7, nor 1E5 100000."""
        code = next(filter(CODE.fullmatch, cells), None)
        if code is None or not all(map(str.isalnum, cells)):
            return False
        if self.stored is not None or heads_codes(name):
            warnings.warn(f"Column {name!r} is read as text, to keep codes such as {code!r}.", stacklevel=2)
            return True
        warnings.warn(
            f"In column {name!r}, {code!r} is read as a number. text= keeps it as it is.", stacklevel=2
        )
        return False


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, cells = pd.factorize(column)
    return codes, [*map(trimmed, cells.tolist())]


def _as_text(codes: np.ndarray, cells: list[str], absent: Collection[str]) -> pd.Series:
    present = [cell for cell in cells if cell and cell not in absent]
    return _in_rows(present, pd.Index(present).values, codes, cells)


def _in_rows(known: list[str], values: Any, codes: np.ndarray, cells: list[str]) -> pd.Series:
    """Gives each row the value of its cell, which is missing unless it is `known`."""
    places = {cell: place for place, cell in enumerate(known)}
    positions = np.array([*(places.get(cell, -1) for cell in cells), -1])
    return pd.Series(pd.api.extensions.take(values, positions[codes], allow_fill=True))


def _are_classes(name: str, cells: list[str], words: list[str], n_rows: int) -> bool:
    """Whether numbers and words are labels alike: 12 and 12b, or 1, 2 and 3+, or sizes and named kinds."""
    repeated = len(cells) < min(_MOST_CLASSES, n_rows / 3)
    if repeated and len(words) > 1 and all(word.isalpha() and word.isupper() for word in words):
        return True
    whole = all(cell.isalnum() for cell in {*cells} - {*words})
    return whole and (heads_codes(name) or (repeated and len(cells) < _FEWEST_MEASURES))


def _is_place(name: str, cells: list[str]) -> bool:
    """Whether NA is Namibia or North America."""
    if not PLACE_HEADING.search(name) or "NA" not in cells or len(cells) < 2:
        return False
    if coded := all(re.fullmatch("([A-Z]{2})?", cell) for cell in cells):
        warnings.warn(
            f"In column {name!r}, NA is read as a place. If it is none, name it with missing=.", stacklevel=2
        )
    return coded


def _fitting_marks(cells: Collection[str]) -> list[str]:
    return [mark for mark, pattern in _NUMBERS.items() if all(map(pattern.fullmatch, cells))]


def _bare(cell: str) -> str:
    """A number in plain digits, with no percent sign."""
    if not cell.isascii():
        cell = re.sub(
            "[−–]", "-", cell if re.search("[²³¹⁰-⁹]", cell) else unicodedata.normalize("NFKC", cell)
        )
    return cell.removesuffix("%").strip()
