"""When two cells say the same thing, and when they only seem to."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

NOT_REPORTED = "not reported"

_SHORTEST_WORD_WITH_TYPOS = 6
_LONGEST_LEVEL_WITH_TYPOS = 80
_NUMERAL = re.compile(r"\d|(ii|iv|vi)$")


def tidy(value: Any) -> str:
    """A cell as text, without stray spaces."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, pd.Timestamp):
        value = str(value).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def key(value: Any) -> str:
    """What the spellings of one level share: they differ only in case and spaces."""
    return tidy(value).casefold()


@dataclass(frozen=True)
class Cells:
    """A column as its distinct texts, so that work on text is done once for each."""

    #: For each row, a position in `texts`, or -1 for a cell that is missing, blank or "not reported".
    codes: np.ndarray
    texts: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        try:
            codes, distinct = column.array.factorize()
        except (TypeError, NotImplementedError):  # Cells that hold lists.
            codes, distinct = column.map(_as_scalar).array.factorize()
        texts = [tidy(_as_scalar(value)) for value in distinct.tolist()]
        known = np.array([text.casefold() not in ("", NOT_REPORTED) for text in texts] + [False])
        if not known[:-1].all():
            codes = np.where(known, known.cumsum() - 1, -1)[codes]
        return cls(codes, [text for text, keep in zip(texts, known, strict=False) if keep])

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:].tolist()

    def spellings(self) -> dict[str, str]:
        """`usual_spellings`, without counting the rows unless two spellings compete."""
        competing = len({text.casefold() for text in self.texts}) < len(self.texts)
        return usual_spellings(self.texts, self.counts if competing else [1] * len(self.texts))

    def expand(self, values: Sequence[float], missing: float = np.nan) -> np.ndarray:
        """One value for each row, from one for each text."""
        return np.array([*values, missing]).take(self.codes)


def _as_scalar(cell: Any) -> Any:
    return "; ".join(map(str, cell)) if isinstance(cell, list | tuple | set | np.ndarray) else cell


def usual_spellings(texts: Sequence[str], counts: Sequence[int]) -> dict[str, str]:
    """For each key, in alphabetical order, its most frequent spelling."""
    ranked = sorted(zip(counts, texts, strict=True), key=lambda pair: (-pair[0], pair[1]), reverse=True)
    return dict(sorted({text.casefold(): text for _, text in ranked}.items()))


def near_duplicates(levels: Sequence[str]) -> list[list[str]]:
    """Groups of levels that differ only in punctuation, the order of a list, or one slip of the keys."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(_skeleton(level), []).append(level)
    for skeleton in sorted(groups, key=len, reverse=True):
        twin = next((slip for slip in _slips(skeleton) if slip != skeleton and slip in groups), None)
        if twin is not None:
            groups[twin] += groups.pop(skeleton)
    return [group for group in groups.values() if len(group) > 1]


def _skeleton(level: str) -> str:
    if re.search(r"\d", level):
        return level.casefold().replace(" ", "")
    items = re.split(r"[,;/&]| and ", level.casefold())
    return ",".join(sorted(re.sub(r"(?<=\w)[-_](?=\w)|[\s.'\"\[\]()]", "", item) for item in items))


def _slips(text: str) -> Iterator[str]:
    """With a letter dropped, two swapped, or a short ending cut. A changed letter is often another word."""
    if not _SHORTEST_WORD_WITH_TYPOS <= len(text) <= _LONGEST_LEVEL_WITH_TYPOS or _NUMERAL.search(text):
        return
    # A first letter is spared, for "biotic" and "abiotic".
    for at in range(1, len(text)):
        if text[at].isalpha():
            yield text[:at] + text[at + 1 :]
            yield text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :]
    if text.endswith(("al", "es")):
        yield text[:-2]
