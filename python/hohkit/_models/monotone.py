"""Undoes a transformer that keeps or reverses each column's order, into exact thresholds on its input.

An inverse formula would be off by rounding. So each threshold is found by bisection with the transformer's
own arithmetic, between the two neighbouring values of X that the split separates.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .cuts import Cuts, groups_of
from .model import as_table

# How far past the values of X, in multiples of their size, a threshold is sought. Powers overflow beyond.
_REACH = 1e3


def undo_monotone(step: Any, cuts: Cuts, table: Any) -> None:
    if getattr(step, "func", step) is None:
        return
    output = as_table(step.transform(table.copy()))
    if output.shape != table.shape:
        raise _refusal(step, "it changes the number of columns")
    chosen = np.flatnonzero(~cuts.by_level)
    before, after = _floats(table), _floats(output)
    # A step that handles text can only pass the numbers beside it along, which binding checks.
    if before is None or after is None or not len(chosen):
        return
    searches, slots, count = [], np.empty(len(chosen), np.intp), 0
    for feature, members in groups_of(cuts.feature[chosen]).items():
        here = chosen[members]
        limits, slot = np.unique(cuts.threshold[here], return_inverse=True)
        inputs, outputs = _column(before, feature), _column(after, feature)
        brackets = _brackets(inputs, outputs, limits)
        if brackets is None:
            name = table.columns[feature] if isinstance(table, pd.DataFrame) else feature
            raise _refusal(step, f"it does not keep the order of the values in its column {name!r}")
        low, high, falls = brackets
        searches.append((np.arange(len(limits)), *np.broadcast_arrays(feature, limits, low, high, falls)))
        slots[members], count = count + slot, count + len(limits)
        cuts.reversed[here] ^= falls
        cuts.zero_is_missing[here] &= np.array_equal(inputs == 0, outputs == 0)
    rows, features, limits, low, high, falling = map(np.concatenate, zip(*searches, strict=True))
    if getattr(step, "method", None) == "box-cox":
        low = np.where(low > 0, low, high / _REACH)
    evaluate = _evaluator(step, table, before, rows, features)

    def is_low(values: np.ndarray) -> np.ndarray:
        results = evaluate(values)
        # Logarithms and roots have no value below their domain.
        return ((results <= limits) ^ falling) | np.isnan(results)

    with np.errstate(all="ignore"):
        found = _last_low(is_low, low, high)
        # A split that parts missing values from all others has no boundary within reach.
        unbounded = [is_low(high), ~is_low(low)]
    cuts.threshold[chosen] = np.select(unbounded, [np.inf, -np.inf], found)[slots]


def _brackets(
    inputs: np.ndarray, outputs: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool] | None:
    """The inputs on either side of each limit, and whether outputs fall. None if they rise and fall."""
    order = np.argsort(inputs)[: np.count_nonzero(~np.isnan(inputs))]
    if not len(order):
        return np.ones_like(limits), np.ones_like(limits), False
    inputs, outputs = inputs[order].astype(np.float64), outputs[order]
    falling = bool(outputs[0] > outputs[-1])
    # Only the order that the splits can see matters.
    ranks = np.searchsorted(limits, outputs)
    steps = np.diff(-ranks if falling else ranks)
    if np.isnan(outputs).any() or (steps < 0).any() or steps[np.diff(inputs) == 0].any():
        return None
    n_at_most = np.bincount(ranks, minlength=len(limits)).cumsum()[: len(limits)]
    n_low = len(inputs) - n_at_most if falling else n_at_most
    reach = _REACH * max(1, -inputs[0], inputs[-1])
    bounds = np.concatenate([[-reach], inputs, [reach]])
    return bounds[n_low], bounds[n_low + 1], falling


def _last_low(is_low: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Bisects down to neighbouring floats, by way of integers that have the floats' order."""

    def reordered(bits: np.ndarray) -> np.ndarray:
        return bits ^ (bits >> 63 & np.iinfo(np.int64).max)

    low, high = reordered(low.view(np.int64)), reordered(high.view(np.int64))
    while ((middle := (low & high) + ((low ^ high) >> 1)) > low).any():
        passes = is_low(reordered(middle).view(np.float64))
        low, high = np.where(passes, middle, low), np.where(passes, high, middle)
    return reordered(low).view(np.float64)


def _evaluator(
    step: Any, table: Any, numbers: Any, rows: np.ndarray, features: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Transforms one value a search, all at once, laid out as a table like the step's input."""
    shape = (rows.max() + 1, table.shape[1])
    filler = None if sparse.issparse(numbers) else np.broadcast_to(numbers[0], shape)
    as_frame = isinstance(table, pd.DataFrame) and hasattr(step, "func")
    if not as_frame:
        # Checking a frame's columns would take longer than transforming them.
        step = copy(step)
        vars(step).pop("feature_names_in_", None)

    def evaluate(values: np.ndarray) -> np.ndarray:
        if filler is None:
            probe = type(numbers)((values.astype(numbers.dtype), (rows, features)), shape)
        else:
            probe = filler.copy()
            probe[rows, features] = values
        if as_frame:
            probe = pd.DataFrame(probe, columns=table.columns, copy=False)
        return np.asarray(_floats(as_table(step.transform(probe)))[rows, features]).ravel()

    return evaluate


def _floats(table: Any) -> Any:
    """An array or compressed columns, in the precision that scikit-learn would use. None if it holds text."""
    numbers = table.tocsc() if sparse.issparse(table) else np.asarray(table)
    if numbers.dtype == object:
        numbers = np.where(pd.isna(numbers), np.nan, numbers)
    try:
        return numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)
    except (TypeError, ValueError):
        return None


def _column(numbers: Any, feature: int) -> np.ndarray:
    return numbers[:, [feature]].toarray().ravel() if sparse.issparse(numbers) else numbers[:, feature]


def _refusal(step: Any, cause: str) -> ValueError:
    return ValueError(
        f"Cannot look through the pipeline's {type(step).__name__}: {cause}. "
        "Transform X yourself, and pass the result with the pipeline's last step."
    )
