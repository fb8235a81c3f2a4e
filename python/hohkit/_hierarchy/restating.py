"""Columns that hold a test's result rather than its context, so that the verdicts follow from them."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from hohkit._data.identifiers import source_of, words_of
from hohkit._data.roles import is_context
from hohkit._data.spelling import loose_key

from .attributes import Attribute

RESULT, STATISTIC = "restates the verdict", "measures the result"

# The share of wrong guesses at a verdict that knowing an attribute must prevent.
_RESTATING = 0.75
_FEWEST_WRONG_GUESSES = 7
_BIN_COUNTS = 5, 8, 12, 20
# Bounds on `_disorder`. A context that parts 95% support from 5% still leaves 0.19.
_FOLLOWS, _ROUGHLY_FOLLOWS, _RELATED = 0.04, 0.25, 0.8
_FEWEST_NUMBERS, _MOST_TESTS_SORTED, _MOST_EFFECTS_PAIRED = 10, 2000, 5


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RESULT_WORDS = _words(
    "coefficient conclusion direction effect estimate finding observed outcome pvalue result sig sign "
    "signif significance significant support supported verdict"
)
_SHORT_RESULT_NAMES = _words("b beta d diff difference g or r response rho slope")
_RESULT_LEVELS = _words(
    "+ - 0 confirmed decrease decreased higher i inconsistent increase increased lower mixed neg negative "
    "neutral noeffect none nonsignificant notsignificant notsupported ns null pos positive q questioned "
    "rejected s sig significant supported undecided"
)
_STATISTICS = _words(
    "chisq ci cneg cohen cohens cpos effect effectsize es fisher fishers hedges hedgesg lcl lnor lnrr logor "
    "logrr lrr odds pval pvalue rr sd se sei sem smd statistic stderr tneg tpos tstat tval ucl variance vi "
    "yi zi zr zval"
)
_ARMS = _words("cont control ctl ctrl experimental i treat treated treatment trt")
# One word of each side names a statistic, as in "p value", "mean_control" or "n1i".
_STATISTIC_PAIRS = (
    (_words("f p t z"), _words("score stat val value")),
    (_words("events m mean n"), _ARMS),
    (_words("hazard response risk"), _words("ratio")),
    (_words("mean pct percent"), _words("change diff difference")),
    (_words("standard std"), _words("deviation err error")),
    (_words("correlation pearson"), _words("coefficient r")),
    (_words("confidence"), _words("interval limit")),
)
_QUALIFIERS = _words(
    "adjusted bound c d e g high l lb limit ln log low lower of pooled q r s sampling size standardised "
    "standardized test u ub upper v var"
).union(*(side for pair in _STATISTIC_PAIRS for side in pair))


def result_columns(attributes: Sequence[Attribute], verdicts: np.ndarray) -> dict[Hashable, str]:
    """The columns that hold results, each with the reason.

    The data alone cannot tell a result from a context that matters greatly, unless the verdicts follow from
    it without exception. Short of that, the name or the levels must agree.
    """
    found: dict[Hashable, str] = {}
    statistics = named_statistics(attributes)
    for each in attributes:
        statistic = each in statistics
        if (statistic or suggests_result(each)) and restates(each, verdicts):
            found[each.column] = RESULT
        elif statistic:
            found[each.column] = STATISTIC
    numbers = [each for each in attributes if each.type.kind == "number"]
    return found | dict.fromkeys(_deciding(numbers, verdicts, found), RESULT)


def named_statistics(attributes: Sequence[Attribute]) -> list[Attribute]:
    found = [each for each in attributes if _is_statistic(each)]
    # On its own, "N treatment" is a dose of nitrogen.
    return [each for each in found if len(found) > 1 or not words_of(each.column) & _ARMS]


def may_be_result(attribute: Attribute, verdicts: np.ndarray) -> bool:
    """For an attribute that is in use, whether by choice or in doubt."""
    if named_statistics([attribute]):
        return True
    named = is_context(attribute.column) or source_of(attribute.column) is not None
    plain_context = named and not suggests_result(attribute)
    return not plain_context and restates(attribute, verdicts)


def restates(attribute: Attribute, verdicts: np.ndarray) -> bool:
    """Judged on the tests that report it: in a pooled table, these may be those of one hypothesis."""
    known = ~np.isnan(attribute.values)
    values, verdicts = attribute.values[known], verdicts[known]
    if len(values) < 2 * _FEWEST_WRONG_GUESSES:
        return False
    if attribute.type.levels:
        return _gives_away(values, verdicts)
    distinct, levels = np.unique(values, return_inverse=True)
    if len(distinct) < _FEWEST_NUMBERS:
        return _gives_away(levels, verdicts)
    edges = (np.quantile(values, np.arange(1, count) / count) for count in _BIN_COUNTS)
    return any(_gives_away(np.searchsorted(each, values), verdicts) for each in edges)


def _is_statistic(attribute: Attribute) -> bool:
    """Numbers, or texts such as "<0.001", under a name such as yi, "Hedges' g", CI_lower or sd_control."""
    words = words_of(attribute.column)
    if not words <= _STATISTICS | _QUALIFIERS:
        return False
    named = words & _STATISTICS or any(words & one and words & other for one, other in _STATISTIC_PAIRS)
    with_digits = sum(any(map(str.isdigit, str(level))) for level in attribute.type.levels)
    return bool(named) and 2 * with_digits >= len(attribute.type.levels)


def suggests_result(attribute: Attribute) -> bool:
    words, levels = words_of(attribute.column), attribute.type.levels
    if any(word.removesuffix("s") in _RESULT_WORDS for word in words):
        return True
    if not levels:
        return len(words) == 1 and words <= _SHORT_RESULT_NAMES
    return all(loose_key(level) in _RESULT_LEVELS for level in levels)


def _deciding(
    numbers: Sequence[Attribute], verdicts: np.ndarray, results: dict[Hashable, str]
) -> Iterator[Hashable]:
    """The numbers whose thresholds give the verdicts: alone, or as an effect and its precision."""
    # At random, so that a table that is sorted by verdict gains nothing from ties.
    rows = np.random.default_rng(0).choice(len(verdicts), min(len(verdicts), _MOST_TESTS_SORTED), False)
    values, verdicts = {each: each.values[rows] for each in numbers}, verdicts[rows]
    effects = []
    for each in numbers:
        suspect = each.column in results or suggests_result(each)
        if is_context(each.column) and not suspect:
            continue
        if _is_recoding(values[each], verdicts):
            yield each.column
        elif len(np.unique(values[each])) >= _FEWEST_NUMBERS:
            overall, *by_verdict = _disorder(values[each], verdicts)
            if min(by_verdict) <= _FOLLOWS:
                yield each.column
            if overall > _FOLLOWS and (suspect or overall <= _RELATED):
                effects.append((overall, _ROUGHLY_FOLLOWS if suspect else _FOLLOWS, each))
    for alone, limit, effect in sorted(effects, key=lambda each: each[0])[:_MOST_EFFECTS_PAIRED]:
        for other in numbers:
            if other is effect or (values[other] <= 0).any():
                continue
            # A variance, a standard error, or a weight or sample size.
            with np.errstate(over="ignore", invalid="ignore"):
                ratios = [values[effect] * values[other] ** power for power in (-0.5, -1, 0.5)]
            if min(_disorder(ratio, verdicts)[0] for ratio in ratios) <= min(limit, alone / 2):
                yield from (effect.column, other.column)


def _is_recoding(values: np.ndarray, verdicts: np.ndarray) -> bool:
    """One number for each of three verdicts. Two may as well be a context that is present or not."""
    known = ~np.isnan(values)
    codes = [np.unique(values[known & (verdicts == verdict)], return_counts=True) for verdict in range(3)]
    return (
        all(len(code) == 1 and count[0] >= 3 for code, count in codes) and len(np.unique(values[known])) == 3
    )


def _disorder(values: np.ndarray, verdicts: np.ndarray) -> list[float]:
    """How often the verdict changes along the sorted values: 0 for thresholds, and about 1 by chance.

    First for all verdicts, and then for each against the rest.
    """
    ordered = verdicts[np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]]
    found = []
    for labels in ordered, ordered == 0, ordered == 1, ordered == 2:
        by_chance = len(labels) - (np.bincount(labels) ** 2).sum() / max(len(labels), 1)
        # Two thresholds are the rule itself.
        changes = max(0, np.count_nonzero(labels[1:] != labels[:-1]) - 2)
        found.append(changes / by_chance if by_chance >= 2 * _FEWEST_WRONG_GUESSES else 1.0)
    return found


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
