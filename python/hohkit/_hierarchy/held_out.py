"""How well a hierarchy predicts the outcomes of articles that it has not seen."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from hohkit._base.parallel import progress_bar
from hohkit._data.adjustment import fixed_terms
from hohkit._data.metrics import brier_by_row

from .evidence import Evidence
from .nodes import Node, route
from .verdicts.evidence import VerdictEvidence

BASELINE = "no hierarchy"

# A node leans towards its parent as if it held this many more rows, so that no share is ever zero.
_PRIOR_ROWS = 3.0
# A regression may overshoot.
_LEAST_SHARE = 0.01

Builder = Callable[[np.ndarray], Sequence[Node]]


def held_out_scores(
    evidence: Evidence, builders: Mapping[str, Builder], folds: int, repeats: int, seed: int, progress: bool
) -> pd.DataFrame:
    """Each builder makes its nodes from a mask of the training rows. An article stays in one fold."""
    units = np.arange(evidence.n_rows) if evidence.articles is None else evidence.articles
    if units.max() < 1:
        raise ValueError(
            f"Held-out {evidence.scale.outcomes} need at least two rows, from different articles."
        )
    weights = np.ones(evidence.n_rows) if evidence.row_weights is None else evidence.row_weights
    builders = {BASELINE: lambda _: [Node(-1, 0, np.arange(evidence.n_rows))], **builders}
    of_verdicts = isinstance(evidence, VerdictEvidence)
    targets = evidence.outcomes[:, None]
    if isinstance(evidence, VerdictEvidence):
        targets = np.eye(len(evidence.scale.names))[evidence.outcomes]
    terms = fixed_terms(evidence.design) if evidence.adjusted_for else None
    totals: dict[tuple[str, str], np.ndarray] = {}
    splits = _folds(evidence.outcomes if of_verdicts else 0 * units, evidence.articles, folds, repeats, seed)
    with progress_bar(progress, "Folds", len(splits)) as report:
        for done, held in enumerate(splits, 1):
            training = np.ones(evidence.n_rows, bool)
            training[held] = False
            counted = weights * training
            known = 0 * targets if terms is None else _expected(terms, targets, counted)
            occurring = targets.any(axis=0)
            prior = occurring / occurring.sum() if of_verdicts else counted @ targets / counted.sum()
            for name, build in builders.items():
                found = _predict(build(training), targets - known, counted, prior, held) + known[held]
                if of_verdicts and terms is not None:
                    found = np.maximum(found, _LEAST_SHARE * occurring)
                    found /= found.sum(axis=1, keepdims=True)
                for metric, values in _scores(found, evidence.outcomes[held], of_verdicts).items():
                    totals.setdefault((name, metric), np.zeros(evidence.n_rows))[held] += values / repeats
            if report:
                report(done)
    rows = [
        (
            name,
            metric,
            *_mean(values, weights, units),
            *_mean(values - totals[BASELINE, metric], weights, units),
        )
        for (name, metric), values in totals.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "mean", "standard_error", "change", "change_error"])


def _folds(
    labels: np.ndarray, articles: np.ndarray | None, count: int, repeats: int, seed: int
) -> list[np.ndarray]:
    """The held-out rows of each fold of each repeat."""
    # It loads scikit-learn, which nothing else of a hierarchy needs.
    from hohkit._data.folds import deal_folds

    with warnings.catch_warnings():
        # A rare verdict need not be in every fold.
        warnings.filterwarnings("ignore", "The least populated class")
        count = min(count, len(labels))
        return [
            held
            for repeat in range(repeats)
            for _, held in deal_folds(labels, articles, count, seed + repeat)
        ]


def _expected(terms: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What the blocks and covariates add to the targets, by a ridge regression. Nodes get no credit."""
    centred = terms - np.average(terms, 0, weights)
    centred /= np.maximum(np.ptp(centred, axis=0), 1e-300)
    weighted = centred.T * weights
    return centred @ np.linalg.solve(weighted @ centred + np.eye(terms.shape[1]), weighted @ targets)


def _predict(
    nodes: Sequence[Node], targets: np.ndarray, weights: np.ndarray, prior: np.ndarray, held: np.ndarray
) -> np.ndarray:
    means = np.empty((len(nodes), targets.shape[1]))
    for number, node in enumerate(nodes):
        own, leaning = weights[node.rows], means[node.parent] if number else prior
        means[number] = (own @ targets[node.rows] + _PRIOR_ROWS * leaning) / (own.sum() + _PRIOR_ROWS)
    return means[route(nodes, len(held), lambda attribute: attribute.values[held])]


def _scores(found: np.ndarray, outcomes: np.ndarray, of_verdicts: bool) -> dict[str, np.ndarray]:
    """For each row, because standard errors must sum them by article. The leading metric comes first."""
    if not of_verdicts:
        return {
            "squared_error": (found[:, 0] - outcomes) ** 2,
            "absolute_error": np.abs(found[:, 0] - outcomes),
        }
    return {
        "brier": brier_by_row(outcomes, found),
        "log_loss": -np.log(found[np.arange(len(outcomes)), outcomes]),
        "accuracy": found.argmax(axis=1) == outcomes,
    }


def _mean(values: np.ndarray, weights: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The weighted mean, and its standard error from the spread between units."""
    mean = float(np.average(values, weights=weights))
    residuals = np.bincount(units, weights * (values - mean)) / weights.sum()
    return mean, float(np.sqrt((residuals**2).sum() * len(residuals) / (len(residuals) - 1)))
