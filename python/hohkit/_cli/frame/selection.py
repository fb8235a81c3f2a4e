"""Finds the columns, levels and rows that the user's words name."""

import operator
import re
import warnings
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.spelling import matching_level, respelled, respelling_note, respellings

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_OPERATOR = re.compile("==|!=|<=|>=|[=<>]")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def columns_named(words: Iterable[str], columns: Sequence[str]) -> list[str]:
    """The columns for names, patterns, and lists with commas. A column's exact name always wins."""
    known = set(columns)
    found = []
    for word in words:
        for part in [word] if word in known else [part.strip() for part in word.split(",")]:
            matches = [part] if part in known else [name for name in columns if fnmatchcase(name, part)]
            if not matches:
                require_known(part, columns)
            found += matches
    return list(dict.fromkeys(found))


def level_named(word: str, values: pd.Series) -> Any:
    """The value of a column that a word stands for, in any spelling."""
    levels = values.dropna().unique().tolist()
    if values.dtype.kind in "iufM" or pd.api.types.infer_dtype(values) == "boolean":
        wanted = _in_type_of(word, values)
        matches = [level for level in levels if level == wanted]
    else:
        levels = respelled(values).dropna().unique().tolist()
        at = matching_level(word, [str(level) for level in levels])
        matches = [] if at is None else [levels[at]]
    if not matches:
        require_known(word, [str(level) for level in levels], f"{values.name} value")
    return matches[0]


def in_one_spelling(values: pd.Series) -> pd.Series:
    if changes := respellings(values):
        warnings.warn(respelling_note(values.name, changes), stacklevel=2)
    return respelled(values, changes)


def rows_where(condition: str, table: pd.DataFrame) -> np.ndarray:
    """Which rows meet a condition. One with a missing value never does."""
    splits = [
        (_unquoted(condition[: mark.start()]), mark[0], _unquoted(condition[mark.end() :]))
        for mark in _OPERATOR.finditer(condition)
    ]
    if not splits:
        raise ValueError(
            f"--where needs a condition such as 'Habitat=Marine' or 'Age>=18', not {condition!r}."
        )
    name, sign, word = next((split for split in splits if split[0] in table), splits[0])
    require_known(name, table.columns)
    values = in_one_spelling(table[name])
    if sign in _COMPARISONS:
        if values.dtype.kind not in "iufM":
            raise ValueError(f"--where {condition!r} needs numbers or dates, but {name!r} holds text.")
        met = _COMPARISONS[sign](values, _in_type_of(word, values))
    else:
        words = [word] if (table[name] == word).any() else [_unquoted(part) for part in word.split(",")]
        met = values.isin([level_named(part, values) for part in words]) != (sign == "!=")
    return (met & values.notna()).to_numpy(bool)


def _unquoted(word: str) -> str:
    word = word.strip()
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"`" else word


def _in_type_of(word: str, values: pd.Series) -> Any:
    try:
        if values.dtype.kind == "M":
            return pd.Timestamp(word, tz=values.dt.tz)
        return float(word) if values.dtype.kind in "iuf" else _TRUTHS[word.lower()]
    except (ValueError, KeyError):
        examples = listing(values.dropna().unique()[:3])
        hint = " Give each condition its own --where." if _OPERATOR.search(word[1:]) else ""
        raise ValueError(
            f"Column {values.name!r} holds values such as {examples}, not {word!r}.{hint}"
        ) from None
