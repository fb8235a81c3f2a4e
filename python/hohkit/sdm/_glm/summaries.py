"""Tables that describe the fitted models."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hohkit import _core
from hohkit._base.parallel import Runner
from hohkit._data.columns import Columns

from .intervals import Sampling
from .terms import Term, fitted, in_own_units


def coefficient_table(
    terms: Sequence[Term], coefs: np.ndarray, standardised: np.ndarray, sampling: Sampling | None
) -> pd.DataFrame:
    used = np.array([not term.dropped for term in terms])
    effects = np.zeros_like(coefs)
    effects[:, used] = standardised[:, 1:]
    with np.errstate(over="ignore", invalid="ignore"):
        means, spreads = coefs.mean(axis=0), coefs.std(axis=0)
    table = pd.DataFrame(
        {
            "term": [term.name for term in terms],
            "mean": means,
            "spread": spreads,
            "sign_agreement": np.where(used, (np.sign(coefs) == np.sign(means)).mean(axis=0), np.nan),
            "effect": effects.mean(axis=0),
            "effect_spread": effects.std(axis=0),
            "left_out": [term.dropped for term in terms],
        }
    )
    if sampling is None:
        return table
    identity = np.eye(standardised.shape[1])
    in_units = in_own_units(terms, identity)[1].T[used]
    for prefix, centre, contrasts in ("effect_", "effect", identity[1:]), ("", "mean", in_units):
        limits = _around(table[centre].to_numpy()[used], *sampling.limits(contrasts))
        for name, values in zip(("low", "high"), limits, strict=True):
            table[prefix + name] = pd.Series(values, table.index[used])
    return table


def _around(estimates: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small draws inflate their coefficients, so an interval is stretched to hold the models' mean."""
    return np.minimum(low, estimates), np.maximum(high, estimates)


def curve_of(
    sites: Columns,
    average: tuple[np.ndarray, np.ndarray],
    terms: Sequence[Term],
    sampling: Sampling | None,
    shift: float,
) -> dict[str, np.ndarray]:
    """The models' mean and spread at these sites, and a 95% interval with `shift` on the log-odds."""
    from scipy.special import expit

    curve = dict(zip(("suitability", "spread"), average, strict=True))
    if sampling:
        contrasts = _core.glm_terms(sites, fitted(terms), Runner()).reshape(sites.n_rows, -1)
        curve["low"], curve["high"] = _around(average[0], *expit(np.add(sampling.limits(contrasts), shift)))
    return curve


def curve_table(curves: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """One predictor's curve after another, with `moves_with` last."""
    tables = [pd.DataFrame(curve | {"value": pd.Series(curve["value"], dtype=object)}) for curve in curves]
    if not tables:
        return pd.DataFrame(columns=["feature", "value", "suitability", "spread", "moves_with"])
    table = pd.concat(tables, ignore_index=True).infer_objects()
    return table.assign(moves_with=table.pop("moves_with"))
