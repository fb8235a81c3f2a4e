"""Reads presence and absence from a response, however it is written."""

import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import as_series
from hohkit._data.labels import polarity
from hohkit._data.spelling import is_tick, loose_key, matching_level, respelled

#: Words that answer whether a species is there. "Not surveyed" and "no data" are no absences.
_ANSWER = re.compile(
    "(no[nt]?|un)?(pres(ent|ence)?|detect(ed|ion)|occupied|found|seen|observed)|(pseudo)?abs(ent|ence)?"
    "|background|vacant|none|yes|no|true|false|pos(itive)?|neg(ative)?|case|control|[ynpatf+-]"
)
#: A count as people write it: 3, 2.5, 10+, >100 or 1-5.
_COUNT = re.compile(r"[>~≥]? ?(\d+(?:\.\d+)?)(\+| ?[-–] ?\d+)?")


#: In the `attrs` of a response: whether its zeros are background sites.
BACKGROUND = "background"
_BACKGROUND_WORD = re.compile("background|pseudo", re.IGNORECASE)


def has_background(y: Any) -> bool | None:
    """Whether the response's zeros are background sites or absences, if it says."""
    if (known := getattr(y, "attrs", {}).get(BACKGROUND)) is not None:
        return known
    words = [level for level in as_series(y).dropna().unique() if isinstance(level, str)]
    if any(map(_BACKGROUND_WORD.search, words)):
        return True
    return False if any("absen" in word.casefold() for word in words) else None


def meaning_of(level: Any) -> bool | None:
    """Whether a count, a word or a tick stands for a presence or an absence, or None if that is unclear."""
    if isinstance(level, Real | np.bool_):
        return None if level < 0 else bool(level)
    word = str(level).strip().casefold()
    if count := _COUNT.fullmatch(word):
        return True if float(count[1]) else False if word == count[1] else None
    if answer := _ANSWER.fullmatch(loose_key(level)):
        return not answer[1] and polarity(level) >= 0
    return is_tick(level) or None


def presence_of(y: Any, positive: Any = None, n_rows: int | None = None) -> np.ndarray:
    """Whether each row is a presence: `positive`, or else a count above 0 or a word such as "present"."""
    response = as_series(y, n_rows=n_rows)
    if n_missing := response.isna().sum():
        raise ValueError(f"The response {response.name!r} is missing in {n_missing:,} rows. Leave them out.")
    codes, levels = pd.factorize(respelled(response))
    levels = levels.tolist()
    if positive is not None:
        if (position := matching_level(positive, levels)) is None:
            require_known(positive, levels, f"{response.name!r} of")
        return codes == position
    if all(isinstance(level, int | float) for level in levels):
        if set(levels) in ({1}, {-1, 1}) or min(levels, default=0) == 0:
            return np.array(levels)[codes] > 0
    elif None not in (meanings := [meaning_of(level) for level in levels]) and (
        len(levels) == 1 or not all(meanings) or not any(str(level).strip().isdecimal() for level in levels)
    ):
        return np.array(meanings)[codes]
    raise ValueError(
        f"The response {response.name!r} holds {listing(levels, 5)}, and it is unclear which is a presence. "
        "Use 0 for absences, or name the presence with positive=."
    )
