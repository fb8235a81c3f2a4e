"""What a tree's leaves say about each kind of response. Arrays are by node."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hohkit._data.training import Response
from hohkit._data.training.survival import kaplan_meier, logrank_scores, median_time

QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95
_MOST_MEANS = 4
_TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class LeafRows:
    """The training rows, each with its leaf."""

    response: Response
    weights: np.ndarray | None
    leaves: np.ndarray
    n_nodes: int

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """The weighted sum of `values`, or of ones."""
        weights = values if self.weights is None else self.weights * (1 if values is None else values)
        return np.bincount(self.leaves, weights, self.n_nodes)

    def by_leaf(self) -> list[tuple[int, np.ndarray, np.ndarray | None]]:
        """Each leaf with the responses and the weights of its rows."""
        return [
            (int(leaf), self.response.values[rows], None if self.weights is None else self.weights[rows])
            for leaf, rows in pd.Series(self.leaves).groupby(self.leaves).indices.items()
        ]


@dataclass(frozen=True, eq=False)
class ClassLeaves:
    name: Hashable
    classes: np.ndarray
    #: The places in `classes` in their own order, if they have one.
    order: np.ndarray | None
    shares: np.ndarray

    @classmethod
    def of(cls, rows: LeafRows) -> Self:
        response = rows.response
        shape = rows.n_nodes, len(response.classes)
        cells = np.ravel_multi_index((rows.leaves, response.values), shape)
        sums = np.bincount(cells, rows.weights, shape[0] * shape[1]).reshape(shape)
        order = None if response.positions is None else response.positions.argsort()
        shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), _TINY)
        return cls(response.names[0], response.classes, order, shares)

    @property
    def shown_order(self) -> np.ndarray:
        return np.arange(len(self.classes)) if self.order is None else self.order

    @property
    def outputs(self) -> np.ndarray:
        return self.shares[:, 1:] if len(self.classes) == 2 else self.shares

    def columns(self, nodes: np.ndarray) -> dict[str, Any]:
        shares = self.shares[nodes]
        each = {f"share_{self.classes[at]}": shares[:, at] for at in self.shown_order}
        return {"prediction": self.classes[shares.argmax(axis=1)], **each}

    def text(self, leaf: int) -> str:
        commonest = self.classes[self.shares[leaf].argmax()]
        return f"{'' if isinstance(commonest, str) else 'class '}{commonest} ({self.shares[leaf].max():.0%})"


@dataclass(frozen=True, eq=False)
class NumberLeaves:
    names: tuple[Hashable, ...]
    means: np.ndarray
    #: Only a picture needs the quantiles, so the rows stay until it or saving asks for them.
    spread: LeafRows | np.ndarray

    @classmethod
    def of(cls, rows: LeafRows) -> Self:
        response, weights = rows.response, np.maximum(rows.sums(), _TINY)
        scale = response.scale
        means = [rows.sums(column) / weights for column in scale.to_scores(response.values).T]
        return cls(response.names, scale.from_scores(np.column_stack(means)), rows)

    @property
    def quantiles(self) -> np.ndarray:
        """Nodes by `QUANTILES` by responses."""
        if isinstance(self.spread, np.ndarray):
            return self.spread
        found = np.full((len(self.means), len(QUANTILES), len(self.names)), np.nan)
        for leaf, values, weights in self.spread.by_leaf():
            found[leaf] = np.quantile(values, QUANTILES, axis=0, weights=weights, method="inverted_cdf")
        return found

    def without_rows(self) -> Self:
        return replace(self, spread=self.quantiles)

    @property
    def outputs(self) -> np.ndarray:
        return self.means

    def columns(self, nodes: np.ndarray) -> dict[str, Any]:
        means = self.means[nodes]
        if len(self.names) == 1:
            return {"prediction": means[:, 0]}
        each = {f"mean_{name}": column for name, column in zip(self.names, means.T, strict=True)}
        return {"prediction": list(map(tuple, means.tolist())), **each}

    def text(self, leaf: int) -> str:
        means = self.means[leaf]
        shown = [*(f"{mean:.4g}" for mean in means[:_MOST_MEANS]), *["..."] * (len(means) > _MOST_MEANS)]
        return f"{'mean' if len(means) == 1 else 'means'} {', '.join(shown)}"


@dataclass(frozen=True, eq=False)
class SurvivalLeaves:
    name: Hashable
    #: By leaf: the times, and the share that survives each.
    curves: dict[int, tuple[np.ndarray, np.ndarray]]
    medians: np.ndarray
    events: np.ndarray
    #: The events over those expected from the hazard of all rows.
    risks: np.ndarray

    @classmethod
    def of(cls, rows: LeafRows) -> Self:
        time, event = rows.response.values.T
        curves = {leaf: kaplan_meier(own[:, 0], own[:, 1], weights) for leaf, own, weights in rows.by_leaf()}
        medians, events = np.full(rows.n_nodes, np.nan), rows.sums(event)
        medians[list(curves)] = [median_time(*curve) for curve in curves.values()]
        expected = rows.sums(event - logrank_scores(time, event, rows.weights))
        return cls(rows.response.names[0], curves, medians, events, events / np.maximum(expected, _TINY))

    @property
    def outputs(self) -> np.ndarray:
        # Not the median, which can be infinite.
        return self.risks[:, None]

    def columns(self, nodes: np.ndarray) -> dict[str, Any]:
        return {"prediction": self.medians[nodes], "events": self.events[nodes].astype(np.int64)}

    def text(self, leaf: int) -> str:
        return f"median {self.medians[leaf]:.4g}" if np.isfinite(self.medians[leaf]) else "median not reached"


Leaves = ClassLeaves | NumberLeaves | SurvivalLeaves


def leaves_of(rows: LeafRows) -> Leaves:
    if rows.response.kind == "survival":
        return SurvivalLeaves.of(rows)
    return NumberLeaves.of(rows) if rows.response.kind == "numbers" else ClassLeaves.of(rows)
