"""Reads the pairs of features whose interaction values are wanted."""

import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from hohkit._base.checks import listing, require_known
from hohkit._data.columns import Columns, as_frame
from hohkit._data.columns.frames import is_frame

Pair = tuple[Hashable, Hashable]
_ENDS = ["feature_a", "feature_b"]


def read_pairs(pairs: Any, features: Sequence[Hashable]) -> list[Pair]:
    """By name, each once whichever way round it is given."""
    pairs = getattr(pairs, "edges", pairs)
    if is_frame(pairs):
        table = as_frame(pairs)
        if not {*_ENDS} <= {*table.columns}:
            raise ValueError(f"A table of pairs needs the columns {listing(_ENDS)}.")
        # An edge may join two levels of one feature.
        pairs = [(a, b) for a, b in table[_ENDS].itertuples(index=False) if a != b]
    elif isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise TypeError(
            f"pairs must be a list of pairs of features, or an explanation's edges, not {pairs!r}."
        )
    known = set(features)
    found: dict[frozenset[Hashable], Pair] = {}
    for pair in pairs:
        if not pd.api.types.is_list_like(pair) or len(pair) != 2:
            raise ValueError(f"Each of pairs must be two features, as in [('a', 'b')], not {pair!r}.")
        a, b = (_named(end, features, known) for end in pair)
        if a == b:
            raise ValueError(f"A pair needs two different features, not {a!r} twice.")
        found.setdefault(frozenset((a, b)), (a, b))
    return list(found.values())


def _named(end: Any, features: Sequence[Hashable], known: set[Hashable]) -> Hashable:
    if not isinstance(end, Hashable):
        raise TypeError(f"A feature is given by its name or its position, not as {end!r}.")
    if end not in known and isinstance(end, Integral) and 0 <= int(end) < len(features):
        return features[int(end)]
    return end.item() if isinstance(end, np.generic) else end


def core_pairs(
    pairs: Sequence[Pair], features: Sequence[Hashable], places: Sequence[int], columns: Columns
) -> list[tuple[tuple[int, int], int]]:
    """Pairs of the model's columns, each with the result's column that it adds to."""
    if not pairs:
        return []
    # A column that the model was not given interacts with nothing.
    members: dict[Hashable, list[int]] = {name: [] for name in features}
    members |= {features[place]: [column] for column, place in enumerate(places)}
    for name in [name for pair in pairs for name in pair]:
        if name not in members and (group := _one_hot_columns(name, columns)):
            members[name] = group
        require_known(name, members)
    return [
        ((a, b), place)
        for place, (first, second) in enumerate(pairs, len(features))
        for a, b in product(members[first], members[second])
        if a != b
    ]


def _one_hot_columns(name: Hashable, columns: Columns) -> list[int]:
    """An explanation calls the columns "soil_clay" and "soil_sand" by the one name "soil"."""
    start = re.compile(f"{re.escape(str(name))}[-_=:. ].")
    named = [at for at, column in enumerate(columns.names) if start.match(str(column))]
    found = [at for at in named if np.isin(np.nan_to_num(columns.column(at)), (0, 1)).all()]
    return found if len(found) > 1 else []
