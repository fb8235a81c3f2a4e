"""Reads presence and absence from a response, however it is written."""

import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hohkit._checks import listing, require_known
from hohkit._columns import as_series
from hohkit._glm.labels import means_presence

TICKS = frozenset({"x", "+", "✓", "✔"})
#: A count as people write it: 3, 2.5, 10+, >100 or 1-5.
_COUNT = re.compile(r"[>~≥]? ?(\d+(?:\.\d+)?)(\+| ?[-–] ?\d+)?")


def meaning_of(level: Any) -> bool | None:
    """Whether a count, a word or a tick stands for a presence or an absence, or None if that is unclear."""
    if isinstance(level, Real | np.bool_):
        return None if level < 0 else bool(level)
    word = str(level).strip().casefold()
    if count := _COUNT.fullmatch(word):
        return True if float(count[1]) else False if word == count[1] else None
    return word in TICKS or means_presence(word)


def presence_of(y: Any, positive: Any = None, n_rows: int | None = None) -> np.ndarray:
    """Whether each row is a presence: `positive`, or else a count above 0 or a word such as "present"."""
    response = as_series(y, n_rows=n_rows)
    if n_missing := response.isna().sum():
        raise ValueError(f"The response {response.name!r} is missing in {n_missing:,} rows. Leave them out.")
    codes, levels = pd.factorize(response)
    levels = levels.tolist()
    if positive is not None:
        require_known(positive, levels, f"{response.name!r} of")
        return codes == levels.index(positive)
    if all(isinstance(level, int | float) for level in levels):
        if set(levels) in ({1}, {-1, 1}) or min(levels, default=0) == 0:
            return np.array(levels)[codes] > 0
    elif None not in (meanings := [meaning_of(level) for level in levels]) and (
        len(levels) == 1 or not all(meanings) or all(map(means_presence, levels))
    ):
        return np.array(meanings)[codes]
    raise ValueError(
        f"The response {response.name!r} holds {listing(levels, 5)}, and it is unclear which is a presence. "
        "Use 0 for absences, or name the presence with positive=."
    )


def with_background(presences: pd.DataFrame, background: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Both tables in one, with the columns of the first, and whether each row is a presence."""
    if absent := [name for name in presences if name not in background]:
        raise ValueError(f"The background lacks the column {listing(absent)}. Add it there, or leave it out.")
    table = pd.concat([presences, background[presences.columns]], ignore_index=True)
    return table, np.arange(len(table)) < len(presences)
