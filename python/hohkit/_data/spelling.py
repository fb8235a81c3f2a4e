"""The one rule for when two spellings are one level."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))
_LETTER = r"[^\W\d_]"
# A hyphen beside a digit may be a sign, as in "day-1" or "CD4-CD8+", and a space between digits parts them.
_JOINTS = re.compile(
    rf"(?<={_LETTER})[-_ ]+(?={_LETTER})|(?<={_LETTER})[_ ]+(?=\d)|(?<=\d)[_ ]+(?={_LETTER})"
)
_SPACES_BY_MARKS = re.compile(r" ?([^\w ]) ?")
_MARKS = b" \t\n\r\v\f\x1c\x1d\x1e\x1f-_"
_GENOTYPE = re.compile(r"(?:([a-z])/?\1[;,/]?)+", re.IGNORECASE)
_SHORT_WORDS = frozenset({"no", "na", "ok", "on", "in", "up", "y", "n", "x"})
_TICKS = frozenset({"x", "y", "yes", "true", "1", "+", "*", "✓", "✔", "√", "☑", "checked", "present"})


def tidy(value: Any) -> str:
    """A cell as text, without stray spaces. 2 and 2.0 are both "2"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    elif isinstance(value, pd.Timestamp):
        value = str(value).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def loose_key(value: Any) -> str:
    """What is left of a cell without case, and without the spaces and hyphens that join its words."""
    return _joined(tidy(value)).casefold()


def level_keys(values: Iterable[Any]) -> list[str]:
    """A key for each of a column's distinct values. Those with one key are one level.

    Case counts only in codes that are known to use it: genotypes (AA, Aa, aa), symbols of two letters
    (Co, CO), and a column that holds nothing but one letter (A, a).
    """
    joined = [_joined(tidy(value)) for value in values]
    variants = defaultdict(set)
    for text in joined:
        variants[text.casefold()].add(text)
    coded = {
        key for key, texts in variants.items() if len(texts) > 1 and _uses_case(key, texts, len(variants))
    }
    return [text if text.casefold() in coded else text.casefold() for text in joined]


def surely_distinct(values: Collection[Any], others: Iterable[str] = ()) -> bool:
    """A quick look at many labels: true only if none spells the level of another, or of one of `others`."""
    try:
        keys, other_keys = (
            "\0".join(texts).encode("ascii").lower().translate(None, _MARKS).split(b"\0")
            for texts in (values, filter(str.isascii, others))
        )
    except (TypeError, UnicodeEncodeError):
        return False
    return len(distinct := set(keys)) == len(keys) == len(values) and distinct.isdisjoint(other_keys)


def usual_spellings(counts: Mapping[Any, int]) -> dict[Any, Any]:
    """For each distinct value, given how often it occurs, the commonest spelling of its level."""
    keys = dict(zip(counts, level_keys(counts), strict=True))
    usual: dict[str, Any] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value != tidy(value), str(value))):
        usual.setdefault(keys[value], value)
    return {value: usual[key] for value, key in keys.items()}


def respellings(values: pd.Series) -> dict[str, str]:
    """The texts of a column that are rarer spellings of a level, each with the usual one."""
    if values.dtype.kind not in "OU":
        return {}
    codes, distinct = pd.factorize(values)
    texts = distinct.tolist()
    if not all(isinstance(text, str) for text in texts) or len(set(level_keys(texts))) == len(texts):
        return {}
    counts = dict(zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    return {text: usual for text, usual in usual_spellings(counts).items() if text != usual}


def respelled(values: pd.Series, changes: Mapping[str, str] | None = None) -> pd.Series:
    """The column with one spelling for each level. `changes` are its `respellings`, if at hand."""
    changes = respellings(values) if changes is None else changes
    if not changes:
        return values
    merged = values.astype(object).replace(changes)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return merged.astype(values.cat.remove_categories(list(changes)).dtype)
    return merged.astype(values.dtype)


def respelling_note(name: Any, changes: Mapping[str, str]) -> str:
    pairs = [f"{text!r} as {usual!r}" for text, usual in changes.items()]
    more = f" and {len(pairs) - 5:,} more" if len(pairs) > 5 else ""
    return f"In {name}, hohkit took {', '.join(pairs[:5])}{more}."


def matching_level(wanted: Any, levels: Iterable[Any]) -> int | None:
    """The position of the level that `wanted` spells, if there is just one."""
    levels = list(levels)
    if wanted in levels:
        return levels.index(wanted)
    *keys, own = level_keys([*levels, wanted])
    return keys.index(own) if Counter(keys)[own] == 1 else None


def is_tick(value: Any, column: Any = None) -> bool:
    """A column that holds only such values and blanks is a list of ticks. Its own name is one too."""
    named = isinstance(value, str) and isinstance(column, str) and loose_key(value) == loose_key(column)
    return named or loose_key(value) in _TICKS


def _joined(text: str) -> str:
    if text.isalnum():
        return text
    return _JOINTS.sub("", _SPACES_BY_MARKS.sub(r"\1", text.translate(_DASHES)))


def _uses_case(key: str, texts: set[str], n_keys: int) -> bool:
    if key in _SHORT_WORDS:
        return False
    if len(key) == 1:
        return n_keys == 1
    mixed = any(not (text.islower() or text.isupper()) for text in texts)
    return bool(_GENOTYPE.fullmatch(key)) or (len(key) == 2 and mixed)
