"""Whether there is anything to explain: how well a forest predicts rows that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt, sqrt
from typing import Any, Self

import numpy as np
from scipy import special

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._base.words import series
from hohkit._data.adjustment import Adjusted, rank_scores
from hohkit._data.columns import Columns
from hohkit._data.design import Design
from hohkit._data.metrics import auc, r2
from hohkit._trees.forest import ConditionalForestClassifier, ConditionalForestRegressor
from hohkit._trees.forest.base import ConditionalForest

from .outcome import Outcome

# Out-of-bag predictions share their training rows, which spreads their score more than the test assumes.
_LEVEL = 0.01
_FRESH_TREES, _FRESH_ROWS = 100, 5000
_NOTHING = "There is nothing to explain"


@dataclass(frozen=True)
class HeldOut:
    scores: dict[str, float]
    p_value: float
    #: The score in a sentence, and the warning that goes first if it is no better than chance.
    summary: str
    warning: str

    @classmethod
    def of(
        cls,
        model: Any,
        own_scores: Callable[[], np.ndarray | None],
        columns: Columns,
        outcome: Outcome,
        values: np.ndarray,
        design: Design,
        seed: int,
        n_jobs: int | None,
    ) -> Self | None:
        """By the model's own out-of-bag predictions if they hold out whole groups, or else a fresh forest's.

        The data may hold more than this model learnt, so then its `own_scores` must beat chance too. None if
        too few rows were held out to tell.
        """
        own = isinstance(model, ConditionalForest) and model.holds_out(columns, design.groups)
        own = own and model.oob_prediction_.ndim == 1
        if own:
            predicted = out_of_bag(model, outcome)
        else:
            predicted = _by_a_fresh_forest(columns, outcome, values, design, seed, n_jobs)
        known = ~np.isnan(predicted)
        if len(np.unique(values[known])) < 2:
            return None
        # The model may use the covariates that are among its predictors.
        design = design.without_covariates(set(columns.names))
        p_value = p_beats_chance(predicted, values, design)

        blocks = None if design.blocks is None else design.blocks.codes[known]
        scores, clause = (_of_chances if outcome.labels else _of_numbers)(
            values[known], predicted[known], blocks
        )
        forest = "the forest" if own else "a fresh forest"
        unit = (
            f"values of {design.groups.name}"
            if design.groups and design.groups.name != "groups"
            else "groups"
        )
        within = f" within each {design.blocks.name}".replace(" blocks", " block") if design.blocks else ""
        given = "" if design.covariates is None else f", given {series(design.covariates.columns)}"
        warning = ""
        if p_value >= _LEVEL:
            warning = f"{_NOTHING}: {forest} predicts {outcome.name} no better than chance{within}{given}."
        elif not own and _is_chance(own_scores(), values, design):
            warning = (
                f"{_NOTHING}: this model predicts {outcome.name} no better than chance{within}{given}, "
                "though a fresh forest does. Was it fitted to these columns and this response?"
            )
        return cls(
            scores,
            p_value,
            f"On held-out {unit if design.groups else 'rows'}, {forest} {clause}{within}.",
            warning,
        )


def p_beats_chance(predicted: np.ndarray, values: np.ndarray, design: Design) -> float:
    """One-sided, among the rows that have a prediction, and for a model that has seen none of them."""
    return _core.p_rises_with(
        vars(Adjusted.of(rank_scores(values), design)), rank_scores(predicted), Runner()
    )


def _is_chance(scores: np.ndarray | None, values: np.ndarray, design: Design) -> bool:
    return scores is not None and p_beats_chance(scores, values, design) >= _LEVEL


def allowing_for_shared_rows(p_value: float) -> float:
    """Where the rows that are scored also train each other's models, each pair of rows counts twice.

    That doubles the variance of the statistic.
    """
    return float(special.ndtr(special.ndtri(p_value) / sqrt(2)))


def out_of_bag(forest: Any, outcome: Outcome) -> np.ndarray:
    if not outcome.labels:
        return (forest.oob_prediction_ - outcome.centre) / outcome.scale
    return outcome.chances(forest.oob_decision_function_, forest.classes_)


def _by_a_fresh_forest(
    columns: Columns, outcome: Outcome, values: np.ndarray, design: Design, seed: int, n_jobs: int | None
) -> np.ndarray:
    """NaN for the rows that it did without. Of a large table it takes some groups, if they suffice."""
    units = np.arange(columns.n_rows) if design.groups is None else design.groups.codes
    draws = np.random.default_rng(seed).random(len(values))[units]
    rows, predicted = np.flatnonzero(draws * len(values) < _FRESH_ROWS), np.full(len(values), np.nan)
    if (
        len(rows) < len(values)
        and min(np.sum(values[rows] != values[rows[:1]]), len(np.unique(units[rows]))) < 50
    ):
        rows = np.arange(len(values))
    if len(np.unique(values[rows])) < 2:
        return predicted
    n_features = len(columns.names)
    options: dict[str, Any] = {
        "min_samples_split": 10,
        "random_state": seed,
        "n_jobs": n_jobs,
        "progress": False,
    }
    kind = ConditionalForestClassifier if outcome.labels else ConditionalForestRegressor
    forest: Any = kind(_FRESH_TREES, max(isqrt(n_features), min(n_features // 2, 10)), **options)
    some = columns if len(rows) == len(values) else columns.take(rows)
    forest.fit(some, values[rows], groups=None if design.groups is None else units[rows])
    predicted[rows] = forest.oob_decision_function_[:, 1] if outcome.labels else forest.oob_prediction_
    return predicted


def _of_chances(
    actual: np.ndarray, chances: np.ndarray, blocks: np.ndarray | None
) -> tuple[dict[str, float], str]:
    accuracy, baseline = (
        float(np.mean((chances > 0.5) == actual)),
        float(max(actual.mean(), 1 - actual.mean())),
    )
    scores = {"accuracy": accuracy, "baseline_accuracy": baseline, "auc": auc(actual == 1, chances, blocks)}
    area = "no AUC, as only one class occurs" if np.isnan(scores["auc"]) else f"an AUC of {scores['auc']:.2f}"
    if blocks is None:
        return scores, f"has an accuracy of {accuracy:.0%} (always guessing: {baseline:.0%}) and {area}"
    return scores | {"auc_across_blocks": auc(actual == 1, chances)}, f"has {area}"


def _of_numbers(
    actual: np.ndarray, predicted: np.ndarray, blocks: np.ndarray | None
) -> tuple[dict[str, float], str]:
    share = r2(actual, predicted, blocks)
    return {"r2": share}, f"explains {share if share > 0 else 0:.0%} of the variance (R² = {share:.2f})"
