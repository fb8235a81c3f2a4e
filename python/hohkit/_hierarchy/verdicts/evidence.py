"""Tests that each have a verdict, and perhaps a weight."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.agreement import Agreement
from hohkit._data.columns import Columns
from hohkit._data.design import Design, Partition
from hohkit._data.training import Response, Training
from hohkit._hierarchy import restating
from hohkit._hierarchy.attributes import Attribute
from hohkit._hierarchy.evidence import (
    Evidence,
    Excerpt,
    Pair,
    as_table,
    column_of,
    design_of,
    named_or_given,
    numbers_of,
    rows_text,
)

from .scale import VerdictScale
from .shares import shares_with_intervals
from .words import NO_VERDICT, read_verdicts


@dataclass(frozen=True, eq=False)
class VerdictEvidence(Evidence):
    """The tests with a verdict, and with a weight above zero."""

    scale: VerdictScale
    #: With a mean of 1.
    weights: np.ndarray | None

    @classmethod
    def of(cls, evidence: Any, response: Hashable, given: dict[str, Any], skip: Collection[Hashable]) -> Self:
        table = as_table(evidence)
        codes, names = _verdicts_of(evidence, column_of(table, response), given["verdicts"])
        judged = kept = codes != NO_VERDICT
        if not judged.any():
            raise ValueError(f"Column {response!r} holds no verdicts.")
        weighted_by = quality = None
        if given["weights"] is not None:
            column = named_or_given(table, given["weights"], "weights")
            weighted_by, quality = column.name, _read_weights(column, judged)
            kept = judged & (quality > 0)
            quality = quality[kept] / quality[kept].max()
            quality /= quality.mean()
        design = design_of(evidence, kept, response, given, (weighted_by, *skip))
        dropped = {"no verdict": int((~judged).sum()), "a weight of 0": int((judged & ~kept).sum())}
        table, scale = table.copy() if kept.all() else table[kept], VerdictScale(response, names, weighted_by)
        return cls(table, response, codes[kept], scale, design, dropped, given, quality)

    @property
    def roles(self) -> dict[str, Hashable]:
        return {"response": self.response, "weights": self.scale.weighted_by}

    @property
    def row_weights(self) -> np.ndarray | None:
        return self.weights

    def training(self, columns: Columns, scores: str, fewest_articles: int = 0) -> Training:
        return self._training(columns, self.outcomes, scores)

    def contrast_training(self, columns: Columns) -> Training:
        return self._training(columns, self.outcomes == 0, "raw")

    def summaries(self, sets: Sequence[np.ndarray], n_jobs: int | None) -> dict[str, np.ndarray]:
        counts, shares, n_articles = self._shares(sets)
        found = dict(zip(self.scale.names, counts.T, strict=True))
        if self.articles is not None:
            found["articles"] = np.array(n_articles)
        for position, verdict in enumerate(self.scale.names):
            for name, values in zip(("share", "low", "high"), shares[:, position].T, strict=True):
                found[f"{verdict}_{name}"] = values
        return found

    def differences(self, pairs: Sequence[Pair], n_jobs: int | None) -> np.ndarray:
        """Newcombe's (1998) interval, from the two shares' own."""
        shares = self._shares([rows for pair in pairs for rows in pair])[1][:, 0]
        (one, one_low, one_high), (other, other_low, other_high) = shares[::2].T, shares[1::2].T
        down, up = np.hypot(one - one_low, other_high - other), np.hypot(one_high - one, other - other_low)
        return np.column_stack([one - other, one - other - down, one - other + up])

    def directions(self, training: Training, n_jobs: int | None) -> np.ndarray:
        """The plain shares may lack that sign: it holds within blocks, and with articles discounted."""
        support = training.response.values if training.residuals is None else training.residuals[:, 0]
        support, sides = support.astype(float), training.columns.values
        weights = np.ones(len(support)) if training.weights is None else training.weights
        if training.blocks is not None:
            support = support - _partition(training.blocks).means(support)[training.blocks]
        if training.groups is not None:
            articles = _partition(training.groups)
            means = articles.means(support)
            alike = np.clip(Agreement.of(support[:, None], articles).correlation, 0, 0.75)
            worth = (1 - alike) / (1 + (articles.sizes - 1) * alike)
            support = support + (worth * (means - means.mean()) - means)[articles.codes]
        return (weights * support) @ (sides - weights @ sides / weights.sum())

    def leanings(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        shares = self._shares([one, other])[1][:, :, 0]
        return (shares[0] - shares[1])[self.outcomes[np.concatenate([one, other])]]

    def result_columns(self, attributes: Sequence[Attribute]) -> dict[Hashable, str]:
        return restating.result_columns(attributes, self._ends)

    def may_be_result(self, attribute: Attribute) -> bool:
        return restating.may_be_result(attribute, self._ends)

    @cached_property
    def _ends(self) -> np.ndarray:
        """0 for the first verdict, 2 for the last, and 1 for any between."""
        return np.sign(self.outcomes) + (self.outcomes == len(self.scale.names) - 1)

    def _shares(self, sets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        return shares_with_intervals(self.outcomes, len(self.scale.names), self.weights, self.articles, sets)

    def _training(self, columns: Columns, outcomes: np.ndarray, scores: str) -> Training:
        classes, labels = np.unique(outcomes, return_inverse=True)
        response = Response("classes", (self.response,), labels.astype(np.uint32), classes)
        design, groups = self.design, self.design.groups
        if len(classes) < 2:
            design = Design(groups)
        elif groups and not groups.repeats:
            design = replace(design, groups=None)
        return Training.of(columns, response, scores, self.weights, design=design)


def _verdicts_of(evidence: Any, column: pd.Series, stated: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    """The parts of one table share their words, though a part may lack one of them."""
    if isinstance(evidence, Excerpt):
        with suppress(ValueError):
            if (key := repr((column.name, stated))) not in evidence.shared:
                evidence.shared[key] = read_verdicts(evidence.whole[column.name], stated)
            codes, names = evidence.shared[key]
            return codes[evidence.rows], names
    return read_verdicts(column, stated)


def _read_weights(column: pd.Series, judged: np.ndarray) -> np.ndarray:
    name, weights = f"Column {column.name!r}", numbers_of(column, "weights", judged)
    for faulty, fault in (
        (np.isnan(weights), "missing"),
        (np.isinf(weights), "infinite"),
        (weights < 0, "negative"),
    ):
        if (rows := judged & faulty).any():
            raise ValueError(f"{name} has {fault} weights, in {rows_text(column.index, rows)}.")
    if not weights[judged].any():
        raise ValueError(f"{name} has no weight above zero.")
    return weights


def _partition(codes: np.ndarray) -> Partition:
    return Partition("", codes, (None,) * (int(codes.max()) + 1))
