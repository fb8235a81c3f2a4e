"""Rows to learn from, and their division into folds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import _safe_indexing

from hohkit._data.folds import Split, deal_folds

_INNER_FOLDS = 3
#: With more rows than this, one inner fold judges a setting well enough.
PLENTY = 3000
#: With fewer, inner folds hardly tell a flexible learner's settings apart, and its usual ones do as well.
FEW = 120


@dataclass(frozen=True, eq=False)
class Sample:
    X: Any
    #: Numbers, or the user's own class labels.
    y: np.ndarray
    groups: np.ndarray | None
    classify: bool
    seed: int
    #: Each row's block and band of covariates, within which scores compare rows.
    strata: np.ndarray | None = None
    #: The positions of the columns that are abundances.
    abundances: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_few(self) -> bool:
        return len(self) < FEW

    def take(self, rows: np.ndarray) -> Self:
        groups, strata = (None if codes is None else codes[rows] for codes in (self.groups, self.strata))
        return replace(self, X=_safe_indexing(self.X, rows), y=self.y[rows], groups=groups, strata=strata)

    def varies_among(self, rows: np.ndarray) -> bool:
        """Whether two of these rows can be compared, and have different responses."""
        strata = np.zeros(len(rows)) if self.strata is None else self.strata[rows]
        return len(set(zip(strata, self.y[rows], strict=True))) > len(set(strata))

    def at_most(self, n_rows: int) -> Self:
        """About `n_rows` random rows, in which classes keep their shares and none is lost."""
        if len(self) <= n_rows:
            return self
        order = np.random.default_rng(self.seed).permutation(len(self))
        strata = self._labels()[order]
        quotas = np.ceil(np.bincount(strata) * n_rows / len(self)).astype(int)
        kept = [order[strata == stratum][: max(quota, _INNER_FOLDS)] for stratum, quota in enumerate(quotas)]
        return self.take(np.sort(np.concatenate(kept)))

    def folds(self, count: int, seed: int) -> list[Split]:
        return deal_folds(self._labels(), self.groups, count, seed)

    def inner_folds(self) -> list[Split]:
        """Folds for tuning. A class too rare to be on both sides is lent to the training rows."""
        labels = self._labels()
        return [
            (np.union1d(train, np.flatnonzero(~np.isin(labels, labels[train]))), test)
            for train, test in self.folds(_INNER_FOLDS, self.seed)
        ]

    def tuning_folds(self) -> list[Split]:
        return self.inner_folds()[: 1 if len(self) > PLENTY else None]

    def _labels(self) -> np.ndarray:
        return np.unique(self.y, return_inverse=True)[1] if self.classify else np.zeros(len(self), np.intp)
