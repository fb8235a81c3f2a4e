"""Columns that hold an effect or its precision in another form, or what it was computed from."""

from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from hohkit._data.metrics import ranks_within
from hohkit._data.roles import is_context
from hohkit._hierarchy.attributes import Attribute
from hohkit._hierarchy.restating import STATISTIC, named_statistics, restates, suggests_result

RESULT, PRECISION = "restates the effect", "restates the variance"

# Rank correlations. A rounded copy passes the first, and no real context does.
_COPIES, _ROUGHLY_COPIES = 0.99, 0.85
_FEWEST_VALUES, _MOST_ROWS, _MOST_PAIRED = 8, 2000, 40
_FEWEST_OF_A_SIGN = 4


def result_columns(
    attributes: Sequence[Attribute], effects: np.ndarray, variances: np.ndarray
) -> dict[Hashable, str]:
    rows = slice(None, None, -(-len(effects) // _MOST_ROWS))
    z = effects / np.sqrt(variances)
    found = dict.fromkeys((each.column for each in named_statistics(attributes)), STATISTIC)
    # By significance, and by sign.
    verdicts = [1 - np.sign(z).astype(int) * (np.abs(z) > limit) for limit in (1.96, 0)]
    targets = _ranks(np.array([effects, z, np.abs(z), variances])[:, rows])
    numbers = []
    for each in (each for each in attributes if each.column not in found):
        suspect, values = suggests_result(each), each.values[rows]
        if suspect and (each.type.levels or _n_values(values) < _FEWEST_VALUES):
            if any(restates(each, codes) for codes in verdicts):
                found[each.column] = RESULT
        elif each.type.kind == "number" and (suspect or not is_context(each.column)):
            if _n_values(values) < _FEWEST_VALUES:
                continue
            *of_effects, of_variances = _correlations(values, targets)
            if max(of_effects) >= (_ROUGHLY_COPIES if suspect else _COPIES):
                found[each.column] = RESULT
            elif of_variances >= _COPIES:
                found[each.column] = PRECISION
            else:
                numbers.append(each)
    for one, other in combinations(numbers[:_MOST_PAIRED], 2):
        if _are_the_means(one.values[rows], other.values[rows], effects[rows], targets[:1]):
            found |= dict.fromkeys((one.column, other.column), STATISTIC)
    return found


def _are_the_means(one: np.ndarray, other: np.ndarray, effects: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether their difference has the effects' signs, or their ratio the effects' order."""
    known = ~np.isnan(one - other)
    signs, agreement = np.sign(effects[known]), np.sign((one - other) * effects)[known]
    if not len(signs) or abs(agreement.sum()) < 0.98 * np.abs(signs).sum():
        return False
    if min((signs > 0).sum(), (signs < 0).sum()) >= _FEWEST_OF_A_SIGN and len(signs) >= 20:
        return True
    with np.errstate(all="ignore"):
        return bool(_correlations(one / other, ranks)[0] >= _COPIES)


def _n_values(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _ranks(vectors: np.ndarray) -> np.ndarray:
    strata = np.repeat(np.arange(len(vectors)), vectors.shape[1])
    return ranks_within(vectors.ravel(), strata).reshape(vectors.shape)


def _correlations(values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Spearman's, without their signs, with each of the ranked `targets`."""
    known = ~np.isnan(values)
    ranks = np.vstack([_ranks(values[None, known]), targets if known.all() else _ranks(targets[:, known])])
    ranks -= (known.sum() + 1) / 2
    lengths = np.linalg.norm(ranks, axis=1)
    return np.abs(ranks[1:] @ ranks[0]) / np.maximum(lengths[1:] * lengths[0], 1e-9)
