"""How well a hierarchy predicts the verdicts of tests that it has not seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hohkit._base.parallel import progress_bar
from hohkit._data.adjustment import fixed_terms

from .evidence import Evidence
from .nodes import Node, route

BASELINE = "no hierarchy"
_METRICS = ("brier", "log_loss", "accuracy")

# A node's shares lean towards its parent's as if it held this many more tests, so that none is ever zero.
_PRIOR_TESTS = 3.0
# A regression may overshoot.
_LEAST_SHARE = 0.01

Builder = Callable[[np.ndarray], Sequence[Node]]


def held_out_scores(
    evidence: Evidence, builders: Mapping[str, Builder], folds: int, repeats: int, seed: int, progress: bool
) -> pd.DataFrame:
    """Each builder makes its nodes from a mask of the training tests. An article stays in one fold."""
    units = np.arange(evidence.n_rows) if evidence.articles is None else evidence.articles
    if (n_units := units.max() + 1) < 2:
        raise ValueError("Held-out verdicts need at least two tests, from different articles.")
    folds, random = min(folds, n_units), np.random.default_rng(seed)
    builders = {BASELINE: lambda _: [Node(-1, 0, np.arange(evidence.n_rows))], **builders}
    totals = {name: np.zeros((len(_METRICS), evidence.n_rows)) for name in builders}
    terms = fixed_terms(evidence.design) if evidence.adjusted_for else None
    with progress_bar(progress, "Folds", repeats * folds) as report:
        splits = (held for _ in range(repeats) for held in _deal(units, evidence.verdicts, folds, random))
        for done, held in enumerate(splits, 1):
            expected = None if terms is None else _expected(terms, evidence, ~held)
            for name, build in builders.items():
                shares = _predict(build(~held), evidence, ~held, expected)
                totals[name][:, held] += _scores(shares, evidence.verdicts[held])
            if report:
                report(done)
    weights = np.ones(evidence.n_rows) if evidence.weights is None else evidence.weights
    scores = {name: dict(zip(_METRICS, total / repeats, strict=True)) for name, total in totals.items()}
    rows = [
        (
            name,
            metric,
            *_mean(values, weights, units),
            *_mean(values - scores[BASELINE][metric], weights, units),
        )
        for name, metrics in scores.items()
        for metric, values in metrics.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "mean", "standard_error", "change", "change_error"])


def _deal(
    units: np.ndarray, verdicts: np.ndarray, folds: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """A mask of each fold's tests. Units are dealt in order of their mean verdict, for balance."""
    means = np.bincount(units, verdicts) / np.bincount(units)
    places = np.lexsort((random.random(len(means)), means)).argsort()
    return (places[units] % folds == fold for fold in range(folds))


def _expected(terms: np.ndarray, evidence: Evidence, training: np.ndarray) -> np.ndarray:
    """By test and verdict: what the blocks and covariates add to the shares, by a ridge regression."""
    weights = np.where(training, 1.0 if evidence.weights is None else evidence.weights, 0)
    centred = terms - np.average(terms, 0, weights)
    centred /= np.maximum(np.ptp(centred, axis=0), 1e-300)
    weighted = centred.T * weights
    squares = weighted @ centred + np.eye(terms.shape[1])
    return centred @ np.linalg.solve(squares, weighted @ np.eye(3)[evidence.verdicts])


def _predict(
    nodes: Sequence[Node], evidence: Evidence, training: np.ndarray, expected: np.ndarray | None
) -> np.ndarray:
    """A node gets credit only for what it adds to the `expected` part."""
    occurring = np.bincount(evidence.verdicts, minlength=3) > 0
    shares = np.empty((len(nodes), 3))
    for number, node in enumerate(nodes):
        prior, rows = (
            shares[node.parent] if number else occurring / occurring.sum(),
            node.rows[training[node.rows]],
        )
        totals = evidence.totals(rows) + _PRIOR_TESTS * prior
        if expected is not None:
            totals -= (
                expected[rows].sum(axis=0)
                if evidence.weights is None
                else evidence.weights[rows] @ expected[rows]
            )
        shares[number] = totals / totals.sum()
    found = shares[route(nodes, int((~training).sum()), lambda attribute: attribute.values[~training])]
    if expected is None:
        return found
    found = np.maximum(found + expected[~training], _LEAST_SHARE * occurring)
    return found / found.sum(axis=1, keepdims=True)


def _scores(shares: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """`_METRICS` for each test, because standard errors must sum them by article."""
    brier = ((shares - np.eye(3)[verdicts]) ** 2).sum(axis=1)
    return np.array(
        [brier, -np.log(shares[np.arange(len(verdicts)), verdicts]), shares.argmax(axis=1) == verdicts]
    )


def _mean(values: np.ndarray, weights: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The weighted mean, and its standard error from the spread between units."""
    mean = float(np.average(values, weights=weights))
    residuals = np.bincount(units, weights * (values - mean)) / weights.sum()
    return mean, float(np.sqrt((residuals**2).sum() * len(residuals) / (len(residuals) - 1)))
