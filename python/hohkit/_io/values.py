"""Reads cells as people write them: missing values, numbers, truth values and dates."""

import re
import string
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing

from .dates import as_dates


def _in_each_case(words: str) -> frozenset[str]:
    return frozenset(
        case(word)
        for word in words.split("|")
        for case in (str, str.lower, str.upper, str.title, str.capitalize)
    )


#: The core is told of these, so that most number columns need no second look.
MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A")
_MISSING = {"", "NA"} | _in_each_case(
    "n/a|n.a|n.a.|NaN|null|<na>|#n/a|#nv|#div/0!|#value!|#ref!|#num!|#name?|#null!|?|."
)
_DASHES = frozenset({"-", "--", "---", "–", "—"})
# Among words these can be levels: "None" may be a treatment, and "-" a test's result.
_NO_NUMBER = _DASHES | _in_each_case(
    "na|nd|n.d|n.d.|none|missing|unknown|no data"
    "|not available|not applicable|not collected|not provided|not reported"
)
_PLACE_HEADING = re.compile(r"countr|continent|region|nation|iso", re.IGNORECASE)
_CODE_HEADING = re.compile(r"(\b|_|(?<=[a-z])(?=[A-Z]))(?i:id|code|barcode|sample|site|plot|well|tag|zip)\Z")
_CODE = re.compile(r"0\d\d+|\d+[eE]\d+")
_NUMBER_START = re.compile(r"[-+−–(.,\d]|inf", re.IGNORECASE)
_NUMBERS = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, group in (".,", ",.")
}
_ANY_NUMBER = re.compile("|".join(pattern.pattern for pattern in _NUMBERS.values()), re.IGNORECASE | re.ASCII)
# No-break spaces, and the full-width letters and digits of East Asian keyboards.
_PLAIN_FORMS = {"\xa0": " "} | {chr(ord(c) + 0xFEE0): c for c in string.ascii_letters + string.digits}
_ODD = re.compile(f"[\u200b\ufeff\u00ad{''.join(_PLAIN_FORMS)}]")
_BOUNDS = "<>=≤≥ "
_FEWEST_MEASURES, _MOST_CLUES = 10, 100
_TRUTHS = {"true": True, "false": False}


def tidy(cell: str) -> str:
    """Without stray or invisible spaces, and with each letter in one form."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", _ODD.sub(lambda odd: _PLAIN_FORMS.get(odd[0], ""), cell)).strip()


def is_missing(cell: str) -> bool:
    """Whether a cell would be missing among numbers."""
    return cell in _MISSING or cell in _NO_NUMBER


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(_bare(cell)))


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The one decimal mark that the cells prove, if they do."""
    fits: dict[str, set[str]] = {".": set(), ",": set()}
    for cell in map(_bare, islice((cell for cell in cells if "." in cell or "," in cell), _MOST_CLUES)):
        for mark, pattern in _NUMBERS.items():
            if pattern.fullmatch(cell):
                fits[mark].add(cell)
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

    def typed(self, name: str, codes: np.ndarray, cells: list[str], *, as_text: bool = False) -> Any:
        """A column of text as an array of its true type. `codes` are positions in its distinct `cells`."""
        if not all(map(str.isascii, cells)):
            cells = [*map(tidy, cells)]
        absent = {"", *self.missing}
        if not as_text:
            absent |= _MISSING - ({"NA"} if _is_place(name, cells) else set())
            solid = ~_among(cells, absent | _NO_NUMBER)
            try:
                values = self._values(name, _chosen(cells, solid), np.bincount(codes)[solid])
                # Beside true and false, or alone, words such as "unknown" are levels.
                if values is not None and (
                    (len(values) and values.dtype != bool)
                    or set(cells) - absent - _DASHES <= {*compress(cells, solid)}
                ):
                    return _in_rows(values, solid, codes)
            except ValueError as error:
                if not self.lenient:
                    raise ValueError(f"Column {name!r}: {error}") from None
                warnings.warn(f"Column {name!r} is read as text. {error}", stacklevel=2)
            if "+" not in cells:
                absent |= _DASHES
        present = ~_among(cells, absent)
        return _in_rows(pd.Index(_chosen(cells, present)).values, present, codes)

    def _values(self, name: str, cells: list[str], counts: np.ndarray) -> Any:
        """What the cells stand for, or None if they are words."""
        if not cells:
            return np.empty(0)
        if all(cell.lower() in _TRUTHS for cell in cells):
            return np.array([_TRUTHS[cell.lower()] for cell in cells])
        if (dates := as_dates(cells, self.date_order)) is not None:
            return dates
        numbers = {cell for cell in filter(_NUMBER_START.match, cells) if is_number(cell)}
        if not numbers:
            return None
        words = [cell for cell in cells if cell not in numbers]
        if not words:
            return None if _are_codes(name, cells) else self._numbers(cells)
        if counts[_among(cells, numbers)].sum() <= counts.sum() / 2:
            return None
        if len(numbers) >= _FEWEST_MEASURES and all(is_number(word.lstrip(_BOUNDS)) for word in words):
            warnings.warn(f"In column {name!r}, {listing(words, 3)} counts as its bound.", stacklevel=2)
            return self._numbers([cell.lstrip(_BOUNDS) for cell in cells])
        problem = f"It holds numbers, but also {listing(words, 3)}."
        # Classes such as 1, 2 and "3+" are few, and each comes several times.
        classes = len(cells) < min(_FEWEST_MEASURES, counts.sum() / 3)
        if (classes or _CODE_HEADING.search(name)) and all(map(str.isalnum, numbers)):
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


def _among(cells: list[str], words: Set[str]) -> np.ndarray:
    if words.isdisjoint(cells):
        return np.zeros(len(cells), bool)
    return np.fromiter(map(words.__contains__, cells), bool, len(cells))


def _chosen(cells: list[str], wanted: np.ndarray) -> list[str]:
    return cells if wanted.all() else [*compress(cells, wanted.tolist())]


def _in_rows(values: Any, present: np.ndarray, codes: np.ndarray) -> Any:
    """Spreads the values of the distinct cells that are `present` over the rows."""
    positions = np.where(present, present.cumsum() - 1, -1)
    return pd.api.extensions.take(values, positions[codes], allow_fill=True)


def _is_place(name: str, cells: list[str]) -> bool:
    """Whether NA is Namibia or North America."""
    if not _PLACE_HEADING.search(name) or "NA" not in cells or len(cells) < 2:
        return False
    if coded := all(re.fullmatch("([A-Z]{2})?", cell) for cell in cells):
        warnings.warn(
            f"In column {name!r}, NA is read as a place. If it is none, use --missing NA.", stacklevel=2
        )
    return coded


def _are_codes(name: str, cells: list[str]) -> bool:
    """Whether numbers are labels, of which 007 is not 7, nor 1E5 100000."""
    code = next(filter(_CODE.fullmatch, cells), None)
    if code is None or not all(map(str.isalnum, cells)):
        return False
    if _CODE_HEADING.search(name):
        warnings.warn(f"Column {name!r} is read as text, to keep codes such as {code!r}.", stacklevel=2)
        return True
    warnings.warn(
        f"In column {name!r}, {code!r} is read as a number. --text keeps it as it is.", stacklevel=2
    )
    return False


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
