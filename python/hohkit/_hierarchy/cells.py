"""A column of text as its distinct cells, and their levels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from hohkit._data.spelling import level_keys, surely_distinct, tidy, usual_spellings

NOT_REPORTED = "not reported"
_UNREPORTED = frozenset({"", NOT_REPORTED, "not-reported", "not_reported", "notreported"})

Level = TypeVar("Level")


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
        known = np.array([text.casefold() not in _UNREPORTED for text in texts] + [False])
        if not known[:-1].all():
            codes = np.where(known, known.cumsum() - 1, -1)[codes]
        return cls(codes, [text for text, keep in zip(texts, known, strict=False) if keep])

    @property
    def counts(self) -> list[int]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:].tolist()

    def usual(self, declared: Iterable[str] = ()) -> dict[str, str]:
        """For each text, and each of the `declared` ones, the commonest spelling of its level."""
        counts = Counter(dict.fromkeys([*declared, *self.texts], 0))
        if surely_distinct(counts):
            return {text: text for text in counts}
        for text, count in zip(self.texts, self.counts, strict=True):
            counts[text] += count
        return usual_spellings(counts)

    def expand(self, values: Sequence[float], missing: float = np.nan) -> np.ndarray:
        """One value for each row, from one for each text."""
        return np.array([*values, missing]).take(self.codes)


def _as_scalar(cell: Any) -> Any:
    return "; ".join(map(str, cell)) if isinstance(cell, list | tuple | set | np.ndarray) else cell


def alphabetical(texts: Iterable[str]) -> list[str]:
    return sorted(set(texts), key=lambda text: (text.casefold(), text))


def look_up(cells: Sequence[Any], known: Mapping[str, Level]) -> list[Level | None]:
    """For each cell, what `known` holds for its spelling, or else for another spelling of its level."""
    texts = [cell if isinstance(cell, str) and cell in known else tidy(cell) for cell in cells]
    found: dict[str, Level | None] = dict(known)
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        keys = level_keys([*known, *new])
        by_key = dict(zip(keys, known.values(), strict=False))
        found |= {text: by_key.get(key) for text, key in zip(new, keys[len(known) :], strict=True)}
    return [found[text] for text in texts]
