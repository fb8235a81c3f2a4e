"""Cells that list several values, such as "Europe, Asia"."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

from hohkit._data.spelling import loose_key as key
from hohkit._data.spelling import tidy

_BRACKETED = re.compile(r"\[\s*(['\"]).*\1\s*\]")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_CERTAIN = re.compile(r"[;|]")
# These also occur within values: "Survival, growth and/or reproduction".
_DOUBTFUL = (re.compile(r"(?<! and)/"), re.compile(r",(?! ?and or )|&| and (?!or )", re.IGNORECASE))
_COMMA = re.compile(r",(?! ?and or )", re.IGNORECASE)
_ANY = re.compile(r"[;|/,&]| and ", re.IGNORECASE)


@dataclass(frozen=True)
class ListReader:
    """Splits the cells of one column into their values."""

    column: Hashable
    #: The keys of the column's own values, which vouch for a doubtful separator. None trusts them all.
    known: frozenset[str] | None = None
    #: Splits here and nowhere else.
    separator: str | None = None

    @classmethod
    def detect(cls, column: Hashable, texts: Sequence[str]) -> Self | None:
        """A reader if some cell plainly lists a value that the column also holds in other cells."""
        if not any(_ANY.search(text) or text.startswith("[") for text in texts):
            return None
        certain = [_certain_parts(text) for text in texts]
        whole = [key(part) for parts in certain for part in set(parts)]
        alone = {key(parts[0]) for parts in certain if len(parts) == 1}
        moving = {value for mark in (_CERTAIN, _COMMA, _DOUBTFUL[0]) for value in _moving(texts, mark)}
        reader = cls(column, frozenset(whole) | moving)
        for text, parts in zip(texts, certain, strict=True):
            values = {key(value) for value in reader.split(text)}
            if _BRACKETED.fullmatch(text) or (len(parts) > 1 and values & alone):
                return reader
            # One known value vouches for a comma, but not for the stroke of "N/A".
            if len(values) > 1 and (
                values <= alone or values & moving or (_COMMA.search(text) and values & alone)
            ):
                return reader
        return None

    def split(self, text: str) -> list[str]:
        """The values that a cell names. One that stands for all of them names none."""
        if self.exceptions(text) is not None:
            return []
        if self.separator is not None:
            return _stripped(text.split(self.separator))
        parts = _certain_parts(text)
        for separator in _DOUBTFUL:
            parts = [value for part in parts for value in self._split_if_vouched(part, separator)]
        return parts

    def is_list(self, text: str) -> bool:
        return self.split(text) != [text]

    def _split_if_vouched(self, text: str, separator: re.Pattern[str]) -> list[str]:
        parts = _stripped(separator.split(text))
        if self.known is None or any(key(part) in self.known and not part.isdigit() for part in parts):
            return parts
        return [text]

    def exceptions(self, text: str) -> list[str] | None:
        """For "All continents except Antarctica" in the column Continent, the values left out."""
        if text[:3].casefold() != "all":
            return None
        noun = re.escape(tidy(self.column).casefold().removesuffix("s"))
        match = re.fullmatch(rf"all(?: {noun}s?)?(?: (?:except|but) (.+))?", text, re.IGNORECASE)
        return _stripped(_ANY.split(match[1] or "")) if match else None


def _moving(texts: Sequence[str], separator: re.Pattern[str]) -> set[str]:
    """The words that lead one list and follow in another. They are values, though none may stand alone."""
    lists = [[*map(key, parts)] for text in texts if len(parts := _stripped(separator.split(text))) > 1]
    following = {value for first, *rest in lists for value in rest if value != first}
    return {first for first, *_ in lists if first in following and first.isalpha() and len(first) > 1}


def _certain_parts(text: str) -> list[str]:
    if _BRACKETED.fullmatch(text):
        return _stripped([single or double for single, double in _QUOTED.findall(text)])
    return _stripped(_CERTAIN.split(text))


def _stripped(parts: list[str]) -> list[str]:
    return [part.strip() for part in parts if part.strip()]
