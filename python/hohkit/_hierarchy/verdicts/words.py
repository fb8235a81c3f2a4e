"""Reads a column of verdicts: in the usual words, or in the user's own."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import as_list, listing
from hohkit._data.spelling import loose_key, tidy
from hohkit._hierarchy.cells import Cells

USUAL: tuple[str, ...] = ("supported", "inconsistent", "questioned")
NO_VERDICT = -1

_MOST_VERDICTS = 7
_NODE_COLUMNS = {"id", "parent", "depth", "label", "n", "feature", "statistic", "leaf", "articles", "rule"}


def _places(*groups: str) -> dict[str, int]:
    return {loose_key(word): place for place, words in enumerate(groups) for word in words.split(", ")}


_SPELLINGS = _places(
    "s, supported, support, supports, supporting, confirmed",
    "i, u, inconsistent, undecided, mixed, inconclusive",
    "q, questioned, questioning, not supported, unsupported, rejected, refuted, contradicted",
)
# These tell an order, but are other things than support, so they keep their own words.
_DIRECTIONS = _places(
    "positive, positive effect, pos, +, increase, increased, increasing, higher, beneficial, supported",
    "neutral, no effect, none, null, 0, no change, unchanged, no difference, ns, n.s., non-significant, "
    "not significant",
    "mixed, inconsistent, inconclusive, undecided, unclear, variable",
    "negative, negative effect, neg, -, decrease, decreased, decreasing, lower, harmful, detrimental, "
    "questioned",
)
_BLANKS = dict.fromkeys(["na", "n/a"], NO_VERDICT)


def read_verdicts(column: pd.Series, stated: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's position among the verdicts, or `NO_VERDICT`; and the verdicts."""
    cells = Cells.of(column)
    names, exact, loose = _found(column, cells) if stated is None else _stated(stated)
    found = [exact.get(text, loose.get(loose_key(text))) for text in cells.texts]
    if unknown := [text for text, verdict in zip(cells.texts, found, strict=True) if verdict is None]:
        raise ValueError(
            f"Column {column.name!r} holds {listing(unknown, 5)}, which is not a known verdict. With "
            f"verdicts=, list your own in their order, or say whether each means {', '.join(names)} or none."
        )
    if len(names) > _MOST_VERDICTS:
        raise ValueError(f"There are {len(names)} verdicts, and the limit is {_MOST_VERDICTS}. Merge some.")
    if taken := _NODE_COLUMNS.intersection(names):
        raise ValueError(f"A verdict cannot be called {listing(taken)}, as the nodes have such a column.")
    return cells.expand([verdict or 0 for verdict in found], NO_VERDICT), names


#: The verdicts; and their positions by spelling, and by its loose key.
Vocabulary = tuple[tuple[str, ...], dict[str, int], dict[str, int]]


def _found(column: pd.Series, cells: Cells) -> Vocabulary:
    counts = Counter(dict(zip(cells.texts, cells.counts, strict=True)))
    keys = {text: key for text, _ in counts.most_common() if (key := loose_key(text)) not in _BLANKS}
    if not {*keys.values()} <= _SPELLINGS.keys():
        if (
            isinstance(column.dtype, pd.CategoricalDtype)
            and column.cat.ordered
            and not ({*keys.values()} <= _DIRECTIONS.keys())
        ):
            return _stated(column.cat.categories.tolist())
        places = {text: _DIRECTIONS.get(key) for text, key in keys.items()}
        if None not in places.values() and {0, 3} & {*places.values()}:
            usual: dict[Any, str] = {}
            for text, place in places.items():
                usual.setdefault(place, text)
            order = sorted(usual)
            exact = {text: order.index(place) for text, place in places.items()}
            return tuple(usual[place] for place in order), exact, _BLANKS
    return USUAL, {}, _SPELLINGS | _BLANKS


def _stated(stated: Any) -> Vocabulary:
    if isinstance(stated, Mapping):
        meanings = dict(stated)
    elif np.iterable(stated) and not isinstance(stated, str | set) and len(words := as_list(stated)) > 1:
        meanings = dict(zip(words, words, strict=True))
    else:
        raise TypeError(
            "verdicts must list your verdicts in order, or map each value to its verdict, as in "
            "['positive', 'neutral', 'negative'] or {'yes': 'supported'}."
        )
    listed = not isinstance(stated, Mapping)
    named = {loose_key(word): tidy(word) for word in meanings.values() if listed or loose_key(word) != "none"}
    names, places, usual = USUAL, _SPELLINGS, _SPELLINGS | _BLANKS
    # One unknown word among the usual ones is more likely a slip.
    if listed or len(strange := named.keys() - _SPELLINGS.keys()) > 1:
        names, places = tuple(named.values()), {key: place for place, key in enumerate(named)}
        usual = _BLANKS | places
    elif strange:
        value = next(value for value, word in meanings.items() if loose_key(word) in strange)
        raise ValueError(
            f"verdicts maps {value!r} to {meanings[value]!r}, but each value must map to one of "
            f"{listing([*USUAL, 'none'])}, or all to words of your own."
        )
    exact = {tidy(value): places.get(loose_key(word), NO_VERDICT) for value, word in meanings.items()}
    return names, exact, usual | {loose_key(text): place for text, place in exact.items()}
