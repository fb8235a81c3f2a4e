"""The share of each verdict in a node, with its interval."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from .evidence import Evidence

_Z = NormalDist().inv_cdf(0.975)


def shares_with_intervals(evidence: Evidence, nodes: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """By node and verdict: the weighted share, and Wilson's interval for the effective number of tests."""
    totals = counts if evidence.weights is None else np.array([evidence.totals(rows) for rows in nodes])
    shares = totals / totals.sum(axis=1, keepdims=True)
    size = np.array([_size(evidence, rows, each) for rows, each in zip(nodes, shares, strict=True)])
    centre = (shares + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * np.sqrt(shares * (1 - shares) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    return np.dstack([shares, np.clip(centre - reach, 0, shares), np.clip(centre + reach, shares, 1)])


def _size(evidence: Evidence, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    weights = None if evidence.weights is None else evidence.weights[rows]
    size = np.full(3, len(rows) if weights is None else _effective_size(weights), float)
    if evidence.articles is None:
        return size
    articles = pd.factorize(evidence.articles[rows])[0]
    cells = np.bincount(3 * articles + evidence.verdicts[rows], weights, 3 * (articles.max() + 1))
    return _size_given_articles(cells.reshape(-1, 3), shares, size)


def _effective_size(weights: np.ndarray) -> float:
    """Kish's: the number of equal weights that would be as precise."""
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights**2).sum())


def _size_given_articles(cells: np.ndarray, shares: np.ndarray, if_independent: np.ndarray) -> np.ndarray:
    """From the spread between articles: at most every test counts, and at least every article."""
    article_weights, n_articles = cells.sum(axis=1), len(cells)
    if_agreeing = _effective_size(article_weights)
    residuals = (cells - np.outer(article_weights, shares)) / article_weights.sum()
    variance = (residuals**2).sum(axis=0) * n_articles / max(n_articles - 1, 1)
    measured = np.divide(shares * (1 - shares), variance, out=np.zeros(3), where=variance > 1e-12)
    return np.clip(measured, if_agreeing, if_independent)
