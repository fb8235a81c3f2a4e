"""Attributes that give the verdict away, as the measurement from which it was derived does."""

import numpy as np

from hohkit._identifiers import words_of

from .attributes import Attribute

# The share of wrong guesses at a verdict that knowing an attribute must prevent.
_RESTATING = 0.75
_FEWEST_WRONG_GUESSES = 7
_BIN_COUNTS = 5, 8, 12, 20
_RESULT_WORDS = frozenset(
    {"coefficient", "conclusion", "effect", "estimate", "finding", "observed", "outcome", "pvalue", "result"}
    | {"significance", "significant", "support", "supported", "verdict"}
)


def is_result(attribute: Attribute, verdicts: np.ndarray) -> bool:
    """The numbers cannot tell a test's result from a context that matters greatly, so the name must agree."""
    words = {word.removesuffix("s") for word in words_of(attribute.column)}
    return bool(words & _RESULT_WORDS or words == {"p", "value"}) and restates(attribute, verdicts)


def restates(attribute: Attribute, verdicts: np.ndarray) -> bool:
    known = ~np.isnan(attribute.values)
    values, verdicts = attribute.values[known], verdicts[known]
    if 2 * len(values) < len(known):
        return False
    if attribute.type.levels:
        return _gives_away(values, verdicts)
    edges = (np.quantile(values, np.arange(1, count) / count) for count in _BIN_COUNTS)
    return any(_gives_away(np.searchsorted(each, values), verdicts) for each in edges)


def _gives_away(values: np.ndarray, verdicts: np.ndarray) -> bool:
    cells = 3 * values.astype(int) + verdicts
    supported, inconsistent, questioned = (
        np.bincount(cells, minlength=cells.max() // 3 * 3 + 3).reshape(-1, 3).T
    )
    contrasts = (
        (supported, questioned),
        (supported, inconsistent + questioned),
        (questioned, supported + inconsistent),
    )
    for one, other in contrasts:
        blind = min(one.sum(), other.sum())
        # Each test is guessed from the others of its level, and a tie is a coin's toss.
        wrong = (one * (1 + np.sign(other - one + 1)) + other * (1 + np.sign(one - other + 1))).sum() / 2
        if blind >= _FEWEST_WRONG_GUESSES and wrong <= (1 - _RESTATING) * blind:
            return True
    return False
