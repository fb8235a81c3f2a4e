"""How far a response agrees within groups of rows."""

from dataclasses import dataclass
from math import erfc, sqrt
from typing import Self

import numpy as np
import pandas as pd

from .design import Partition

_MOST_CLASSES = 10


def response_scores(y: pd.Series) -> np.ndarray:
    """Rows by channels: the ranks of numbers, or the indicators of the commonest classes."""
    if y.dtype.kind in "iufb":
        return y.rank(pct=True).fillna(0.5).to_numpy(float)[:, None]
    codes = pd.factorize(y, use_na_sentinel=False)[0]
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CLASSES]
    return (codes[:, None] == commonest[: max(1, len(commonest) - 1)]).astype(np.float64)


@dataclass(frozen=True)
class Agreement:
    """The likeness of the rows of one group, against that of any two rows."""

    #: The intraclass correlation. It is exactly 1 if the response never varies within a group.
    correlation: float = 0.0
    #: The evidence, as a normal deviate.
    z: float = 0.0
    #: The log-likelihood that a random effect of the groups gains, by which groupings can be compared.
    gain: float = 0.0

    @classmethod
    def of(cls, scores: np.ndarray, groups: Partition) -> Self:
        n_rows, sizes, n_groups = len(scores), groups.sizes, len(groups)
        total = ((scores - scores.mean(axis=0)) ** 2).sum()
        if not 1 < n_groups < n_rows or total < 1e-18:
            return cls()
        within = _within(scores, groups)
        between = max(0.0, total - within * (n_rows - n_groups)) / (n_groups - 1)
        size = (n_rows - sizes @ sizes / n_rows) / (n_groups - 1)
        correlation = 1.0 if within < 1e-18 else (between - within) / (between + (size - 1) * within)
        # A few repeats may agree wholly by luck, which the F ratio overrates. Counting the pairs does not.
        by_pairs = correlation * sqrt(sizes @ (sizes - 1) / 2)
        z = min(_deviate(between, within, n_groups - 1, n_rows - n_groups), by_pairs)
        return cls(correlation, z, _gain(scores, groups, within, min(max(correlation, 0), 0.99)))

    @classmethod
    def beyond_trend(cls, scores: np.ndarray, groups: Partition) -> Self:
        """For groups that are labelled by numbers: against what the two neighbouring numbers predict."""
        order = np.argsort([label if isinstance(label, int | float) else np.inf for label in groups.labels])
        means, variances = groups.means(scores)[order], 1 / groups.sizes[order]
        gaps = means[1:-1] - (means[:-2] + means[2:]) / 2
        between = ((gaps**2).sum(axis=1) / (variances[1:-1] + (variances[:-2] + variances[2:]) / 4)).mean()
        # Against all the variance, lest one sharp step count. Gaps overlap, which halves their number.
        return cls(0.0, _deviate(between, scores.var(axis=0).sum(), len(gaps) / 2, len(scores)))

    @property
    def p_value(self) -> float:
        return erfc(self.z / sqrt(2)) / 2


def _within(scores: np.ndarray, groups: Partition) -> float:
    return float(((scores - groups.means(scores)[groups.codes]) ** 2).sum() / (len(scores) - len(groups)))


def _gain(scores: np.ndarray, groups: Partition, within: float, correlation: float) -> float:
    centred, spare = scores - scores.mean(axis=0), len(scores) - len(groups)
    inflation = 1 + (groups.sizes - 1) * correlation
    squares = within * spare / (1 - correlation) + groups.sizes / inflation @ (
        groups.means(centred) ** 2
    ).sum(axis=1)
    determinant = np.log(inflation).sum() + spare * np.log1p(-correlation)
    return float(-(determinant + len(scores) * np.log(squares / (centred**2).sum())) / 2)


def _deviate(between: float, within: float, df_between: float, df_within: float) -> float:
    """An F ratio as a normal deviate, by Paulson's approximation, which needs no SciPy."""
    a, b, u, v = 2 / (9 * df_between), 2 / (9 * df_within), np.cbrt(between), np.cbrt(within)
    return float(((1 - b) * u - (1 - a) * v) / (sqrt(b * u * u + a * v * v) or 1))
