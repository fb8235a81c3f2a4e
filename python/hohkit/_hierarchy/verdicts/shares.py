"""The share of each verdict in a node, with its interval."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

_Z = NormalDist().inv_cdf(0.975)


def shares_with_intervals(
    verdicts: np.ndarray,
    n_verdicts: int,
    weights: np.ndarray | None,
    articles: np.ndarray | None,
    sets: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """By set of rows and verdict: the count; and the weighted share, with Wilson's interval for the effective
    number of tests. Also each set's number of articles, if they are known.
    """
    counts = np.empty((len(sets), n_verdicts), int)
    shares, size, n_articles = np.empty(counts.shape), np.empty(counts.shape), []
    for number, rows in enumerate(sets):
        own, own_weights = verdicts.take(rows), None if weights is None else weights[rows]
        totals = counts[number] = np.bincount(own, minlength=n_verdicts)
        if own_weights is not None:
            totals = np.bincount(own, own_weights, n_verdicts)
        shares[number] = totals / totals.sum()
        size[number] = len(rows) if own_weights is None else _effective_size(own_weights)
        if articles is not None:
            cells = _by_article(articles.take(rows), own, n_verdicts, own_weights)
            size[number] = _size_given_articles(cells, shares[number], size[number])
            n_articles.append(cells.shape[1])
    centre = (shares + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * np.sqrt(shares * (1 - shares) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    low, high = np.clip(centre - reach, 0, shares), np.clip(centre + reach, shares, 1)
    return counts, np.dstack([shares, low, high]), n_articles


def _by_article(
    articles: np.ndarray, verdicts: np.ndarray, n_verdicts: int, weights: np.ndarray | None
) -> np.ndarray:
    """Verdicts by the articles that occur: the weight of their tests."""
    steps = np.diff(articles, prepend=articles[0])
    # Most tables keep an article's tests together, which spares the hashing.
    numbers = (steps > 0).cumsum() if steps.min() >= 0 else pd.factorize(articles)[0]
    count = numbers.max() + 1
    return (
        np.bincount(count * verdicts + numbers, weights, n_verdicts * count).reshape(-1, count).astype(float)
    )


def _effective_size(weights: np.ndarray) -> float:
    """Kish's: the number of equal weights that would be as precise."""
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights @ weights))


def _size_given_articles(cells: np.ndarray, shares: np.ndarray, if_independent: np.ndarray) -> np.ndarray:
    """From the spread between articles: at most every test counts, and at least every article."""
    article_weights, n_articles = cells.sum(axis=0), cells.shape[1]
    if_agreeing = _effective_size(article_weights)
    residuals = cells - np.outer(shares, article_weights)
    variance = (
        np.vecdot(residuals, residuals) / article_weights.sum() ** 2 * n_articles / max(n_articles - 1, 1)
    )
    measured = np.divide(shares * (1 - shares), variance, out=np.zeros(len(shares)), where=variance > 1e-12)
    return np.clip(measured, if_agreeing, if_independent)
