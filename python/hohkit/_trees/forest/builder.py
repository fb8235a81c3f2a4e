"""The data and settings that determine every tree of a forest, and the loss that judges it."""

from dataclasses import dataclass, replace
from math import isqrt
from numbers import Integral
from typing import Any

import numpy as np

from hohkit import _core
from hohkit._base.checks import require_choice, require_integer, require_number
from hohkit._base.parallel import Runner, running, spread
from hohkit._data.training import Training

_TRIAL_TREES = 150
_TRIAL_FACTOR = 2.5


@dataclass(frozen=True, eq=False)
class ForestBuilder:
    training: Training
    sample_fraction: float
    bootstrap: bool
    balanced: bool
    seed: int
    max_features: int
    min_samples_split: int
    min_samples_leaf: int
    max_depth: int | None

    @property
    def target(self) -> tuple[np.ndarray, int] | np.ndarray:
        """For the core: what leaves predict."""
        response = self.training.response
        return (response.values, len(response.classes)) if len(response.classes) else response.scores(None)

    def grow(self, n_trees: int, n_jobs: int | None, progress: bool, label: str = "Trees") -> _core.Forest:
        first, *others = spread(_grow_part, self, n_trees, n_jobs=n_jobs, progress=progress, label=label)
        return first.joined(others) if others else first

    def out_of_bag(self, forest: _core.Forest, n_jobs: int | None) -> np.ndarray:
        with running(n_jobs) as runner:
            return forest.predict_out_of_bag(self, runner).reshape(-1, forest.width)

    def channel_weights(self) -> np.ndarray:
        """What turns the core's squared errors into a Brier score, or into shares of variance."""
        target = self.target
        if isinstance(target, tuple):
            return np.ones(1) if target[1] <= 2 else np.full(target[1], 0.5)
        variances = target.var(axis=0)
        return np.divide(1 / len(variances), variances, out=np.zeros_like(variances), where=variances > 0)

    def loss(self, predicted: np.ndarray) -> float:
        target, weights = self.target, self.training.weights
        weights = np.ones(len(predicted)) if weights is None else weights
        if isinstance(target, tuple):
            labels, count = target
            target = labels[:, None] == np.arange(count)[-predicted.shape[1] :]
            weights = weights / np.bincount(labels, weights)[labels] if self.balanced else weights
        errors = (predicted - target) ** 2 @ self.channel_weights()
        known = ~np.isnan(errors)
        return float(np.average(errors[known], weights=weights[known])) if known.any() else np.nan

    def trials(self, n_trees: int, n_jobs: int | None, progress: bool) -> dict[int, float]:
        """The out-of-bag loss of small forests for sizes of feature subset, outwards from the square root."""
        n_features = len(self.training.columns.names)
        losses: dict[int, float] = {}
        for factor in (_TRIAL_FACTOR, 1 / _TRIAL_FACTOR):
            size, failures = isqrt(n_features), 0
            while failures < 2:
                if size not in losses:
                    # Other draws than the final forest's, whose out-of-bag score would be flattered.
                    trial = replace(self, max_features=size, seed=self.seed ^ 1 << 63)
                    forest = trial.grow(
                        min(n_trees, _TRIAL_TREES), n_jobs, progress, f"Trying {size} features"
                    )
                    losses[size] = trial.loss(trial.out_of_bag(forest, n_jobs))
                failures += losses[size] > min(losses.values())
                size, previous = min(n_features, max(1, round(size * factor))), size
                if size == previous:
                    break
        return dict(sorted(losses.items()))


def _grow_part(builder: ForestBuilder, start: int, stop: int, runner: Runner) -> _core.Forest:
    return _core.Forest.grow(builder, start, stop, runner)


def features_per_node(max_features: Any, n_features: int) -> int:
    """The count for any setting but "oob", which starts from "sqrt"."""
    if max_features is None or isinstance(max_features, str):
        root = isqrt(n_features)
        counts = {None: n_features, "sqrt": root, "log2": n_features.bit_length() - 1, "oob": root}
        require_choice("max_features", max_features, tuple(counts))
        return max(1, counts[max_features])
    if isinstance(max_features, Integral):
        return min(require_integer("max_features", max_features, 1), n_features)
    return max(1, int(require_number("max_features", max_features, 0, 1, above=True) * n_features))
