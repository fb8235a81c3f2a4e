"""Checks of arguments, with messages that name the cause."""

from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from secrets import randbits
from typing import Any

import numpy as np


def listing(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def as_list(values: Any) -> list[Any]:
    """An argument that takes none, one or several."""
    if values is None:
        return []
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]


def require_known(name: Hashable, known: Collection[Hashable], what: str = "column") -> None:
    """Raise unless `name` is one of `known`, and suggest what was meant."""
    if name in known:
        return
    spellings = {str(other).casefold(): other for other in known}
    close = get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f"Did you mean {listing([spellings[close[0]]])}?" if close else f"Choose from {listing(known)}."
    raise ValueError(f"There is no {what} {name!r}. {hint}")


def require_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def require_integer(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    return int(require_number(name, value, low, high))


def require_number(name: str, value: Any, low: float, high: float = inf, *, above: bool = False) -> float:
    """Raise unless `value` is finite and from `low` to `high`. With `above`, `low` itself is refused."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not low <= number <= high or abs(number) == inf or (above and number == low):
        limit = f" and at most {high:,}" if high < inf else ""
        raise ValueError(f"{name} must be {'above' if above else 'at least'} {low:,}{limit}, not {value}.")
    return number


def seed_of(random_state: Any) -> int:
    """The core's 64-bit seed for a whole number, a NumPy generator, or None for a fresh one."""
    if random_state is None:
        return randbits(64)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    require_integer("random_state", random_state, 0, 2**64)
    return int(random_state) % 2**64
