"""Recognises the numbers that programs write into cells without data, where a file does not declare them."""

from collections.abc import Iterable

import numpy as np

_NINES = [10.0**digits - 10.0**-decimals for digits in range(2, 10) for decimals in range(4)]
# Products with several kinds of gap count down from the limit of their type.
_LIMITS = [2.0**bits - less for bits in (8, 15, 16, 31, 32) for less in range(8)]
_SIZES = np.array([*_NINES, *_LIMITS, 127, 128, 888, 8888, 88888, 9.99e8, *10.0 ** np.arange(6, 15)])
_CODES = np.unique([sign * _SIZES.astype(kind) for sign in (1, -1) for kind in (np.float32, np.float64)])
#: From here on, any number may be a code: 1e20, NetCDF's 9.97e36 and so on.
_HUGE = 1e15
#: These are codes also among a layer's true values, such as depths, if far too many cells hold them.
_INLIERS = np.array([-999, -9999, -32767, -32768])
_TAIL = 100
_NEAR = 5


def may_hold_fill(cells: np.ndarray) -> bool:
    """A quick look at some cells, which says whether the whole layer needs a closer one."""
    low, high = np.fmin.reduce(cells, axis=None), np.fmax.reduce(cells, axis=None)
    return bool(low <= _INLIERS.max() or _are_codes(np.array([low, high])).any())


def evident_fill_values(windows: Iterable[np.ndarray]) -> list[float]:
    """The usual codes that stand apart from all other values of a layer, or that pile up among them."""
    values, total = np.empty(0), 0
    counts: np.ndarray = np.empty(0)
    for cells in windows:
        more, more_counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        total += more_counts.sum()
        values, places = np.unique(np.r_[values, more], return_inverse=True)
        counts = np.bincount(places, np.r_[counts, more_counts])
        wanted = (abs(values - _INLIERS[:, None]) <= _NEAR).any(axis=0)
        wanted[:_TAIL] = wanted[-_TAIL:] = True
        values, counts = values[wanted], counts[wanted]
    found = {*_apart(values, counts), *(-_apart(-values[::-1], counts[::-1]))}
    for code in _INLIERS:
        count, around = counts[values == code].sum(), counts[abs(values - code) <= _NEAR].sum()
        if count > max(total / 100, 0.9 * around, 10):
            found.add(code)
    return sorted(map(float, found))


def _are_codes(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _CODES) | (abs(values) >= _HUGE)


def _apart(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The codes at the top of ascending values that a wide gap divides from the rest."""
    ordinary = np.flatnonzero(~_are_codes(values))
    for first in range(max(ordinary.max(initial=0) + 1, len(values) - _TAIL + 1), len(values)):
        code, rest = values[first], values[:first]
        gap, size = code - rest[-1], abs(code)
        if code <= 0 or gap <= (0.999 if size >= _HUGE else 0.1) * size:
            continue
        if size > 256:
            return values[first:]
        # Small codes need more proof: a lone 255 may be a peak, and 0, 128 and 255 may be classes.
        if len(rest) > 1 and counts[first:].sum() >= 5 and gap > 10 * np.median(np.diff(rest[-_TAIL // 2 :])):
            return values[first:]
    return values[:0]
