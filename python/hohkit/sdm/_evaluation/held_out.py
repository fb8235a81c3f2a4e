"""Predicts sites with models that never saw them, and finds what those predictions rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from hohkit._base.parallel import progress_bar
from hohkit._data.columns import Columns
from hohkit._data.metrics import auc
from hohkit.sdm._ensemble.members import Fitting
from hohkit.sdm._glm.collinearity import Sets

from .learners import LEARNERS, Models, best_of, fit_all, predict_all
from .sample import Sample, some_of_each
from .thresholds import best_threshold

#: The rows that are predicted for all importances in one fold, and the least and the most of a class.
_SHUFFLED_ROWS, _FEWEST_A_CLASS, _MOST_A_CLASS = 8_000, 100, 500
_MOST_SHUFFLES = 5


@dataclass(frozen=True, eq=False)
class HeldOut:
    predictions: pd.DataFrame
    #: For each model that is not balanced: its best threshold on each fold's training sites.
    tuned: dict[str, list[float]]
    #: One row a fold: the AUC that the best model loses when each set of predictors is shuffled.
    losses: np.ndarray

    @classmethod
    def on_test(cls, models: Models, sites: Fitting, X: Any, truth: np.ndarray, sets: Sets) -> Self:
        columns = sites.columns.schema.encode(X, "the test")
        tuned = {
            name: [best_threshold(sites.present, model.predict_proba(sites.columns)[:, 1])]
            for name, model in models.items()
            if not LEARNERS[name].balanced
        }
        predictions = pd.DataFrame({"fold": 0, "present": truth, **predict_all(models, columns)})
        losses = _losses(models[best_of(models)], columns, truth, sets, sites.running["random_state"])
        return cls(predictions, tuned, losses[None])

    @classmethod
    def in_folds(
        cls,
        names: Sequence[str],
        settings: dict[str, Any],
        sample: Sample,
        folds: np.ndarray,
        sets: Sets,
        running: dict[str, Any],
    ) -> Self:
        sample, count, parts = sample.with_categories(), folds.max() + 1, []
        with progress_bar(running["progress"], "Folds", count) as report:
            for fold in range(count):
                held, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
                if sample.present[kept].all() or not sample.present[kept].any():
                    raise ValueError(
                        "One fold holds all of a class. Choose a smaller block_size=, or fewer folds."
                    )
                sites = sample.fitting(running | {"progress": False}, kept)
                new = _safe_indexing(sample.X, held), sample.present[held]
                parts.append(cls.on_test(fit_all(names, sites, settings), sites, *new, sets))
                if report:
                    report(fold + 1)
        predictions = pd.concat([part.predictions for part in parts]).set_axis(folds.argsort(kind="stable"))
        return cls(
            predictions.sort_index().assign(fold=folds).reset_index(drop=True),
            {name: [part.tuned[name][0] for part in parts] for name in parts[0].tuned},
            np.concatenate([part.losses for part in parts]),
        )

    def importance(self, names: Sequence[Any], sets: Sets) -> pd.DataFrame:
        losses = pd.DataFrame(self.losses)
        labels = [", ".join(str(names[feature]) for feature in members) for members in sets]
        table = pd.DataFrame(
            {"predictors": labels, "importance": losses.mean(), "standard_error": losses.sem()}
        )
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def predictor_sets(correlated: Sets, n_features: int) -> Sets:
    """Every predictor, alone or with those that could stand in for it."""
    joined = {feature for members in correlated for feature in members}
    return sorted(correlated + [[feature] for feature in range(n_features) if feature not in joined])


def _losses(model: Any, columns: Columns, present: np.ndarray, sets: Sets, seed: int) -> np.ndarray:
    if not sets or present.all() or not present.any():
        return np.full(len(sets), np.nan)
    random, each = np.random.default_rng(seed), _SHUFFLED_ROWS // len(sets)
    most = int(np.clip(each // 2, _FEWEST_A_CLASS, _MOST_A_CLASS))
    rows = some_of_each(present, (most, most), random)
    some, present = columns.take(rows), present[rows]
    values = np.column_stack([some.column(feature) for feature in range(len(some.names))])
    whole = auc(present, model.predict_proba(Columns(some.schema, values))[:, 1])
    repeats = int(np.clip(each // len(rows), 1, _MOST_SHUFFLES))
    donors = np.concatenate([random.permutation(len(rows)) for _ in range(repeats)])
    losses = []
    for members in sets:
        shuffled = np.tile(values, (repeats, 1))
        shuffled[:, members] = values[:, members][donors]
        scores = model.predict_proba(Columns(some.schema, shuffled))[:, 1]
        losses.append(whole - auc(np.tile(present, repeats), scores))
    return np.array(losses)
